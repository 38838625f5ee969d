//! What a version of the table is made of. A property of the table names the document.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Doc, Error, Result};
use lakegate_iceberg::Metadata;
use lakegate_ledger::{AttemptId, Control, Ledger, Sequence};
use lakegate_model::Location;
use lakegate_model::stored::Versioned;
use lakegate_store::{Entry, par_map};
use serde::{Deserialize, Serialize};

pub(crate) const PROPERTY: &str = "lakegate.upsert-state";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) version: u32,
    /// All that decides which record wins. With any other, the table is built again.
    pub(crate) definition: String,
    /// How many of the dataset's purges and migrations it has followed.
    pub(crate) purges: u32,
    pub(crate) migrations: u32,
    /// By the slot of the commit that loaded it.
    pub(crate) runs: BTreeMap<String, Run>,
    /// The files with the deletes that have won, by name, with their sizes.
    pub(crate) tombstones: BTreeMap<String, u64>,
    /// Some row has values from an earlier change than its own.
    pub(crate) has_placeholders: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) id: String,
    landed_at: DateTime<Utc>,
    /// Its last commit. A replay adds records.
    through: Sequence,
    pub(crate) unkeyed: u64,
}

/// How the ledgers differ from a state, by run id. A run that was gated again is in both.
#[derive(Default)]
pub(crate) struct News {
    /// All their records compete, also those that have done so before.
    pub(crate) offered: BTreeSet<String>,
    pub(crate) withdrawn: BTreeSet<String>,
}

impl Versioned for State {
    const VERSION: u32 = 1;
}

impl State {
    /// Of a table that has no rows yet.
    pub(crate) fn initial(dataset: &Dataset, control: &Control, purges: u32) -> Self {
        let order = dataset.upsert.as_ref().map(|upsert| (&upsert.key, &upsert.latest_by));
        let definition = serde_json::json!([order, dataset.delete_when()]).to_string();
        Self { version: Self::VERSION, definition, purges, migrations: control.migrations, ..Self::default() }
    }

    pub(crate) fn location(cx: DatasetContext, metadata: &Metadata) -> Option<Location> {
        Some(cx.paths().upsert().join(&format!("{}.json", metadata.properties.get(PROPERTY)?)))
    }

    pub(crate) fn of(cx: DatasetContext, metadata: &Metadata) -> Result<Option<Self>> {
        Self::location(cx, metadata).map_or(Ok(None), |location| Doc::new(cx.store(), location).get())
    }

    pub(crate) fn store(&self, cx: DatasetContext, metadata: &mut Metadata) -> Result<Location> {
        let name = AttemptId::random().as_str().to_owned();
        let location = cx.paths().upsert().join(&format!("{name}.json"));
        Doc::new(cx.store(), location.clone()).overwrite(self)?;
        metadata.properties.insert(PROPERTY.to_owned(), name);
        Ok(location)
    }

    pub(crate) fn tombstone_files(&self, cx: DatasetContext) -> Vec<Entry> {
        let entry = |(name, size): (&String, &u64)| Entry {
            location: cx.paths().upsert().join(name),
            size: *size,
            modified: DateTime::UNIX_EPOCH,
            stamp: String::new(),
        };
        self.tombstones.iter().map(entry).collect()
    }

    /// Takes over the runs that the ledgers have published.
    pub(crate) fn catch_up(&mut self, cx: DatasetContext) -> Result<News> {
        let (ledger, mut before) = (Ledger::of(cx), std::mem::take(&mut self.runs));
        let mut changed = Vec::new();
        for (key_id, state) in ledger.all()? {
            for (first, through) in state.loads() {
                let slot = Ledger::slot(&key_id, first);
                match before.remove(&slot).filter(|run| run.through == through) {
                    Some(run) => drop(self.runs.insert(slot, run)),
                    None => changed.push((key_id.clone(), first, through)),
                }
            }
        }
        let changed = par_map(&changed, |(key_id, first, through)| {
            let result = ledger.read(key_id, *first)?.result;
            let landed_at = result.landed_at.unwrap_or(result.started_at);
            Ok::<_, Error>((
                Ledger::slot(key_id, *first),
                Run { id: result.run_id, landed_at, through: *through, unkeyed: 0 },
            ))
        })?;
        let offered = changed.iter().map(|(_, run)| run.id.clone()).collect();
        self.runs.extend(changed);
        Ok(News { offered, withdrawn: before.into_values().map(|run| run.id).collect() })
    }

    /// By run id, its place in the order of landing, from 1.
    pub(crate) fn ranks(&self) -> HashMap<String, u32> {
        let mut runs: Vec<_> = self.runs.values().collect();
        runs.sort_by_key(|run| (run.landed_at, &run.id));
        runs.into_iter().map(|run| run.id.clone()).zip(1..).collect()
    }

    pub(crate) fn unkeyed(&self) -> u64 {
        self.runs.values().map(|run| run.unkeyed).sum()
    }
}
