//! One try at the next commit of a key: evaluate, stage, grow the schema, commit.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_model::{Hold, Location, stored};
use lakegate_store::Object;

use crate::data::Surroundings;
use crate::layout::Layout;
use crate::ledger::{Commit, key_id, run_id, stamp_id};
use crate::objects::Watched;
use crate::output::{Outputs, Staging};
use crate::sorting::{Sample, Sorting};
use crate::table::{Table, known_columns};
use crate::verdict::Heading;
use crate::{Gate, Result};

pub(crate) struct Attempt<'a> {
    pub(crate) gate: Gate<'a>,
    pub(crate) dataset: &'a Dataset,
    pub(crate) layout: &'a Layout,
    pub(crate) key: &'a str,
    pub(crate) sequence: u32,
    pub(crate) object: Arc<Watched>,
    /// A reason to hold the object whatever its records are.
    pub(crate) hold: Option<Hold>,
}

impl Attempt<'_> {
    /// The commit, if this attempt won it. `None` means that the world has moved on: look again.
    pub(crate) fn commit(&self) -> Result<Option<(Commit, Vec<Sample>)>> {
        let store = &self.gate.environment.store;
        let key_id = key_id(self.key);
        let attempt = attempt_id();
        let staging = Staging::new(
            store,
            &self.gate.config.lake,
            self.layout.staging(&key_id, self.sequence).join(&attempt),
        );

        let (commit, samples) = match self.prepare(&staging, attempt) {
            Ok(Some(prepared)) => prepared,
            abandoned => {
                staging.discard();
                return abandoned;
            }
        };

        // After an error the put may have taken effect, so the staged files must stay.
        if !commit.create(&**store, self.layout)? {
            staging.discard();
            return Ok(None);
        }
        Ok(Some((commit, samples)))
    }

    fn prepare(&self, staging: &Staging, attempt: String) -> Result<Option<(Commit, Vec<Sample>)>> {
        let Self { gate: Gate { environment, config }, dataset, key, .. } = *self;
        let store = &environment.store;
        let entry = self.object.entry();
        let mut heading = Heading::new(environment.now(), Some(dataset), &entry.location);
        let landed_at = self.landing_time();

        let table = Table::load(environment, self.layout, dataset)?;
        let sorting = Sorting {
            surroundings: Surroundings {
                environment,
                config: Some(config),
                dataset,
                base: config.location.parent(),
            },
            objects: vec![self.object.clone()],
            known: known_columns(dataset, Some(&table)),
            now: heading.started_at,
            hold: self.hold.clone(),
        };
        let (mut verdict, outputs) =
            sorting.run(|schema, tags| Outputs::new(staging, dataset, schema, tags, key, landed_at))?;

        let content = self.object.content_hash()?;
        heading.run_id = run_id(&dataset.name, key, &content);
        heading.landed_at = Some(landed_at);

        let mut staged = Vec::new();
        match outputs.filter(|_| verdict.hold.is_none()) {
            Some(outputs) => {
                let is_tagged = outputs.is_tagged;
                staged = outputs.finish(&heading, &mut verdict.notices)?;
                // Until a record is curated nothing depends on the types, and a bad first object should not fix them.
                if verdict.rows.curated > 0
                    && !table.grow_to(&**store, &verdict.schema, verdict.dialect.as_ref(), is_tagged)?
                {
                    return Ok(None);
                }
            }
            None => staging.discard(),
        }

        let samples = std::mem::take(&mut verdict.samples);
        let published = staged.iter().map(|output| Ok(output.target(&config.lake)?.to_string()));
        let commit = Commit {
            version: stored::VERSION,
            key: key.to_owned(),
            sequence: self.sequence,
            content,
            stamp: stamp_id(entry),
            attempt,
            committed_at: Utc::now(),
            result: verdict.into_result(heading, published.collect::<Result<_>>()?),
            outputs: staged,
        };
        Ok(Some((commit, samples)))
    }

    fn landing_time(&self) -> DateTime<Utc> {
        let entry = self.object.entry();
        let is_local = matches!(entry.location, Location::Local(_));
        self.gate.environment.now.filter(|_| is_local).unwrap_or(entry.modified)
    }
}

/// A name that no other attempt has, on any machine: the standard hasher's keys come from the system's entropy.
pub(crate) fn attempt_id() -> String {
    let random = || RandomState::new().hash_one(Utc::now());
    format!("{:016x}{:016x}", random(), random())
}
