//! Random operations against a model of which records should be where.

mod bucket;
mod changes;
mod deliveries;
mod folder;
mod mishap;
mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lakegate_context::{DatasetContext, Result, hex_128, run_id};
use lakegate_ingest::{RunOptions, replay, replayable, retract, run_with};
use lakegate_maintenance::{Compaction, Erasure, MigrateOptions, compact, erase, migrate};

use crate::lake::{expectation, run_all};

const KEYS: u64 = 2;
const VERSIONS: u64 = 3;

/// A key, and one of the contents that may land under it.
type Object = (u64, u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Work {
    Run,
    /// The event of a key.
    Gate(u64),
    Replay,
    Compact {
        has_no_readers: bool,
    },
    Migrate {
        is_from_landing: bool,
    },
    Retract(Object),
    Reprocess(u64),
    Erase(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Curated,
    Quarantine,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Hash)]
struct Model {
    landed: BTreeMap<u64, u64>,
    /// A retracted object is here too, without records.
    gated: BTreeMap<Object, BTreeMap<u64, Place>>,
    retracted: BTreeSet<Object>,
    /// A migration has taken their records out. They are held until a run or a replay finds them in landing.
    reopened: BTreeSet<Object>,
    erased: BTreeSet<u64>,
    /// A record passes if its last digit is at least this.
    least: u64,
    replaces: bool,
    is_flat: bool,
    is_iceberg: bool,
}

/// The second version of a key widens `n`, and the last has a partition that the others lack.
fn content(object: Object) -> String {
    let part = |id: u64| if object.1 == VERSIONS - 1 { id % 2 + 1 } else { id % 2 };
    let n = if object.1 == 1 { "1.5" } else { "1" };
    ids(object).fold("id,_part,n\n".to_owned(), |text, id| format!("{text}{id},p{},{n}\n", part(id)))
}

fn ids((key, version): Object) -> impl Iterator<Item = u64> {
    (0..4).map(move |number| (key + 1) * 100 + version * 10 + number)
}

fn perform(cx: DatasetContext, work: Work) -> Result<()> {
    let gate = |key, reprocess| {
        let options = RunOptions { reprocess, ..RunOptions::default() };
        run_with(cx, &cx.dataset.source.join(&format!("{key}.csv")), options).map(drop)
    };
    match work {
        Work::Run => run_all(cx).map(drop),
        Work::Gate(key) => gate(key, false),
        Work::Reprocess(key) => gate(key, true),
        Work::Replay => replayable(cx, None)?.iter().try_for_each(|run| replay(cx, run, false).map(drop)),
        Work::Compact { has_no_readers } => {
            compact(cx, Compaction { target_bytes: 1 << 20, has_no_readers, dry_run: false }).map(drop)
        }
        Work::Migrate { is_from_landing } => {
            migrate(cx, MigrateOptions { is_from_landing, has_no_readers: true, dry_run: false }).map(drop)
        }
        Work::Retract(object) => {
            let content = hex_128(blake3::hash(content(object).as_bytes()));
            retract(cx, &run_id("d", &format!("{}.csv", object.0), &content), false).map(drop)
        }
        Work::Erase(id) => {
            erase(cx, Erasure { condition: &format!("id = {id}"), ..Erasure::default() }).map(drop)
        }
    }
}

/// The seeds that `variable` names, as in `0..5000`.
fn seeds(variable: &str, default: Range<u64>) -> Range<u64> {
    let Ok(seeds) = std::env::var(variable) else { return default };
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

impl Model {
    fn settings(&self) -> String {
        let policy = if self.replaces { "replace" } else { "append" };
        let rule = expectation("enough", &format!("id % 10 >= {}", self.least), "quarantine");
        let format = if self.is_iceberg { "iceberg" } else { "parquet" };
        let keys = if self.is_flat { "" } else { "'_part'" };
        format!(
            "table_format = '{format}'\non_overwrite = '{policy}'\npartition_by = [{keys}]\ncolumns.id = 'bigint'\nhold_above = '100%'\n{rule}"
        )
    }

    fn place_of(least: u64, id: u64) -> Place {
        if id % 10 >= least { Place::Curated } else { Place::Quarantine }
    }

    fn load(&mut self, object: Object) {
        self.retracted.remove(&object);
        self.reopened.retain(|other| other.0 != object.0);
        if self.replaces {
            self.gated.retain(|other, _| other.0 != object.0 || self.retracted.contains(other));
        }
        let wanted = ids(object).filter(|id| !self.erased.contains(id));
        self.gated.insert(object, wanted.map(|id| (id, Self::place_of(self.least, id))).collect());
    }

    fn gate(&mut self, object: Object) {
        if !self.gated.contains_key(&object) {
            self.load(object);
        }
    }

    fn reopen(&mut self, object: Object) {
        if !self.retracted.contains(&object) && self.gated.remove(&object).is_some() {
            self.reopened.insert(object);
        }
    }

    fn replay(&mut self, object: Object) {
        if self.reopened.contains(&object) && self.landed[&object.0] == object.1 {
            self.load(object);
        }
        let records = self.gated.get_mut(&object).into_iter().flatten();
        let waiting = records.filter(|(_, place)| **place == Place::Quarantine);
        waiting.for_each(|(id, place)| *place = Self::place_of(self.least, *id));
    }

    fn apply(&mut self, work: Work) {
        match work {
            Work::Run => self.landed.clone().into_iter().for_each(|object| self.gate(object)),
            Work::Gate(key) => self.gate((key, self.landed[&key])),
            Work::Replay => Vec::from_iter(self.gated.keys().chain(&self.reopened).copied())
                .into_iter()
                .for_each(|it| self.replay(it)),
            Work::Compact { .. } | Work::Migrate { .. } => {}
            Work::Retract(object) => {
                if let Some(records) = self.gated.get_mut(&object) {
                    records.clear();
                    self.retracted.insert(object);
                }
            }
            Work::Reprocess(key) => self.load((key, self.landed[&key])),
            Work::Erase(id) => {
                self.erased.insert(id);
                self.gated.values_mut().for_each(|records| _ = records.remove(&id));
            }
        }
    }

    fn ids_in(&self, wanted: Place) -> Vec<u64> {
        self.gated.values().flatten().filter(|(_, place)| **place == wanted).map(|(id, _)| *id).collect()
    }
}
