//! The files that a dataset should have, by its ledgers and its compactions.

use std::collections::{BTreeMap, HashSet};

use lakegate_config::Dataset;
use lakegate_model::{Location, Rows};

use crate::compaction::{Intent, Segment};
use crate::ledger::{Commit, Ledger};
use crate::{Gate, Result};

#[derive(Debug)]
pub(crate) struct Expected {
    /// Of its bytes.
    pub(crate) hash: String,
    pub(crate) segments: Vec<Segment>,
}

#[derive(Default)]
pub(crate) struct Inventory {
    pub(crate) files: BTreeMap<Location, Expected>,
    /// Files that a replay or a compaction has put others in place of.
    pub(crate) replaced: HashSet<Location>,
    /// Files that are on their way in or out.
    pub(crate) in_flight: HashSet<Location>,
    pub(crate) ledgers: BTreeMap<String, Ledger>,
    /// The fates of each object's records, after all its replays, by run id.
    pub(crate) runs: BTreeMap<String, Rows>,
    /// Grows with each commit, mark and compaction, so that a change can be noticed.
    pub(crate) progress: usize,
}

impl Inventory {
    /// A listing that is taken before this has no file of lakegate's that it does not know.
    pub(crate) fn take(gate: Gate, dataset: &Dataset) -> Result<Self> {
        let (store, layout, lake) = (&*gate.environment.store, gate.layout(dataset), &gate.config.lake);
        // The compactions come first: each names only files that the ledgers, read later, know of.
        let (latest, is_compacting) = Intent::latest(store, &layout)?
            .map_or((0, false), |(sequence, is_finished)| (sequence, !is_finished));
        let intents = (1..=latest)
            .map(|sequence| Intent::load(store, &layout, sequence))
            .collect::<Result<Vec<_>>>()?;
        let mut inventory =
            Self { progress: intents.len() * 2 - usize::from(is_compacting), ..Self::default() };

        let ledgers = Ledger::load_all(store, &layout)?;
        for (key_id, ledger) in &ledgers {
            for sequence in 1..ledger.next_sequence() {
                inventory.add(
                    Commit::load(store, &layout, key_id, sequence)?,
                    ledger.unpublished() != Some(sequence),
                    lake,
                )?;
            }
        }
        let last = intents.len();
        for (number, intent) in (1..).zip(intents) {
            for merge in intent.merges {
                let (output, inputs) = (
                    merge.output.target(lake)?,
                    merge.inputs.iter().map(|input| input.locate(lake)).collect::<Result<Vec<_>>>()?,
                );
                inputs.iter().for_each(|input| drop(inventory.files.remove(input)));
                if is_compacting && number == last {
                    inventory.in_flight.extend(inputs.into_iter().chain([output]));
                } else {
                    inventory.replaced.extend(inputs);
                    inventory
                        .files
                        .insert(output, Expected { hash: merge.output.hash, segments: merge.segments });
                }
            }
        }
        Ok(Self { ledgers, ..inventory })
    }

    fn add(&mut self, commit: Commit, is_published: bool, lake: &Location) -> Result<()> {
        let Commit { result, outputs, removes, .. } = commit;
        self.progress += 1 + usize::from(is_published);
        for removed in removes {
            let file = removed.locate(lake)?;
            self.files.remove(&file);
            if is_published { &mut self.replaced } else { &mut self.in_flight }.insert(file);
        }
        for output in outputs {
            let segment = Segment {
                run_id: result.run_id.clone(),
                source: result.source.clone(),
                rows: output.rows,
                hash: None,
            };
            match (output.target(lake)?, is_published) {
                (file, true) => {
                    drop(self.files.insert(file, Expected { hash: output.hash, segments: vec![segment] }))
                }
                (file, false) => drop(self.in_flight.insert(file)),
            }
        }
        if is_published && result.was_judged() {
            let rows = self.runs.entry(result.run_id).or_default();
            // A replay decides anew on what was held or quarantined.
            let settled = Rows {
                read: rows.curated + rows.dropped,
                curated: rows.curated,
                dropped: rows.dropped,
                ..Rows::default()
            };
            *rows = settled;
            *rows += result.rows;
        }
        Ok(())
    }
}
