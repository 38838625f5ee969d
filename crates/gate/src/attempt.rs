//! One try at the next commit of a key: evaluate, stage, grow the schema, commit.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_model::{Hold, HoldCause, Location, stored};
use lakegate_records::Known;
use lakegate_store::Object;

use crate::data::{Surroundings, event_time};
use crate::layout::Layout;
use crate::ledger::{Commit, UNREAD, key_id, run_id, stamp_id};
use crate::objects::Watched;
use crate::output::{Finished, Outputs, Staging};
use crate::selection::Selection;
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
    /// The commit that is being replayed.
    pub(crate) earlier: Option<&'a Commit>,
    pub(crate) scope: Scope<'a>,
    /// Nothing is to be written.
    pub(crate) is_dry: bool,
}

/// Which records of the object an attempt decides on.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    All,
    Among(&'a Selection),
    /// The object is the quarantine file of the earlier commit.
    SetAside,
}

pub(crate) enum Prepared {
    Ready(Box<Commit>, Vec<Sample>),
    /// Another attempt has changed the schema, so the records have to be typed again.
    SchemaMoved,
    /// As the object is read today, it does not have the selected records.
    OtherRecords,
}

impl Attempt<'_> {
    /// The commit, if this attempt won it. `None` means that the world has moved on: look again.
    pub(crate) fn commit(&self) -> Result<Option<(Commit, Vec<Sample>)>> {
        let staging = self.staging();
        let Prepared::Ready(commit, samples) = self.prepare(&staging)? else { return Ok(None) };
        Ok(self.create(&commit, &staging)?.then_some((*commit, samples)))
    }

    pub(crate) fn staging(&self) -> Staging {
        let folder = self.layout.staging(&key_id(self.key), self.sequence).join(&attempt_id());
        Staging::new(&self.gate.environment.store, &self.gate.config.lake, folder, self.is_dry)
    }

    /// False if another attempt came first. After an error the put may have taken effect, so the staged files stay.
    pub(crate) fn create(&self, commit: &Commit, staging: &Staging) -> Result<bool> {
        let has_won = commit.create(&*self.gate.environment.store, self.layout)?;
        if !has_won {
            staging.discard();
        }
        Ok(has_won)
    }

    /// Only a commit that is ready leaves anything in `staging`.
    pub(crate) fn prepare(&self, staging: &Staging) -> Result<Prepared> {
        let prepared = self.evaluate(staging);
        if !matches!(&prepared, Ok(Prepared::Ready(commit, _)) if commit.result.loaded) {
            staging.discard();
        }
        prepared
    }

    fn evaluate(&self, staging: &Staging) -> Result<Prepared> {
        let Self { gate: Gate { environment, config }, dataset, key, earlier, scope, .. } = *self;
        let mut heading = Heading::new(environment.now(), Some(dataset), &dataset.source.join(key));
        let landed_at =
            earlier.and_then(|earlier| earlier.result.landed_at).unwrap_or_else(|| self.landing_time());
        heading.event_time = event_time(dataset, key, landed_at);
        let loaded_before = earlier.filter(|earlier| earlier.result.loaded);

        let table = Table::load(environment, self.layout, dataset)?;
        let set_aside =
            earlier.and_then(|earlier| earlier.dialect.clone()).filter(|_| matches!(scope, Scope::SetAside));
        let sorting = Sorting {
            surroundings: Surroundings {
                environment,
                config: Some(config),
                dataset,
                base: config.location.parent(),
                data_time: heading.event_time.unwrap_or(landed_at),
                replayed: earlier.map(|earlier| earlier.result.run_id.as_str()),
            },
            objects: vec![self.object.clone()],
            known: Known { set_aside, ..known_columns(dataset, Some(&table)) },
            now: heading.started_at,
            hold: self.hold.clone().or(self.doubt_about_copies()?),
            selection: if let Scope::Among(selection) = scope { Some(selection) } else { None },
            is_loaded: loaded_before.is_some(),
        };
        let (mut verdict, outputs) =
            sorting.run(|schema, tags| Outputs::new(staging, dataset, schema, tags, key, landed_at))?;
        if matches!(scope, Scope::Among(selection) if selection.len() != verdict.rows.read) {
            return Ok(Prepared::OtherRecords);
        }

        if matches!(scope, Scope::SetAside) {
            verdict.notices.push("the quarantined text was judged without the rest of its object, which a rule such as `IsUnique` then does not see".into());
        }
        let (content, stamp) = match earlier.filter(|earlier| earlier.content != UNREAD) {
            Some(earlier) => (earlier.content.clone(), earlier.stamp.clone()),
            None => (self.object.content_hash()?, stamp_id(self.object.entry())),
        };
        heading.run_id = run_id(&dataset.name, key, &content);
        heading.landed_at = Some(landed_at);
        heading.generation =
            earlier.map_or(0, |earlier| earlier.result.generation + u32::from(earlier.result.was_judged()));

        let mut finished = Finished::default();
        if let Some(outputs) = outputs.filter(|_| verdict.hold.is_none()) {
            finished = outputs.finish(&heading, &mut verdict.notices)?;
            // Until a record is curated nothing depends on the types, and a bad first object should not fix them.
            let grows = verdict.rows.curated > 0 && !self.is_dry;
            if grows
                && !table.grow_to(
                    &*environment.store,
                    &verdict.schema,
                    verdict.dialect.as_ref(),
                    finished.is_tagged,
                )?
            {
                return Ok(Prepared::SchemaMoved);
            }
        }

        let samples = std::mem::take(&mut verdict.samples).into_iter();
        let samples = samples.map(|sample| Sample { source: dataset.source.join(key), ..sample }).collect();
        let published = finished.outputs.iter().map(|output| Ok(output.target(&config.lake)?.to_string()));
        let commit = Commit {
            version: stored::VERSION,
            key: key.to_owned(),
            sequence: self.sequence,
            content,
            stamp,
            attempt: staging.attempt(),
            committed_at: Utc::now(),
            has_released: loaded_before.is_some_and(|earlier| earlier.has_released)
                || (verdict.hold.is_none() && verdict.rows.curated + verdict.rows.dropped > 0),
            dialect: verdict.dialect.take().filter(|_| finished.quarantine_hash.is_some()),
            removes: loaded_before
                .and_then(Commit::quarantine_output)
                .map(|output| output.place())
                .into_iter()
                .collect(),
            result: verdict.into_result(heading, published.collect::<Result<_>>()?),
            quarantine_hash: finished.quarantine_hash,
            outputs: finished.outputs,
        };
        Ok(Prepared::Ready(Box::new(commit), samples))
    }

    /// Without its object, nothing says whether a record that `dedupe_by` never saw has a copy in curated.
    fn doubt_about_copies(&self) -> Result<Option<Hold>> {
        let is_in_doubt = matches!(self.scope, Scope::SetAside)
            && !self.dataset.dedupe_by.is_empty()
            && self.earlier.is_some_and(|earlier| earlier.has_released)
            && !Selection::of(&*self.object, true)?.has_only_firsts();
        let reason = "`dedupe_by` cannot tell whether a copy of these records was loaded, since their object is \
                      gone or reads differently; restore it, or replay without `dedupe_by`";
        Ok(is_in_doubt.then(|| Hold { cause: HoldCause::CannotJudge, reason: reason.to_owned() }))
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
