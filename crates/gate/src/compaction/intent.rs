//! A compaction that is decided, and how it is carried out.

use bytes::Bytes;
use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_model::Location;
use lakegate_store::{PutMode, Store};
use serde::{Deserialize, Serialize};

use super::retype::Retyped;
use crate::layout::{Layout, read_document};
use crate::output::{Content, Output, Place};
use crate::{Error, Gate, Result};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub(super) version: u32,
    pub(super) attempt: String,
    pub(super) committed_at: DateTime<Utc>,
    pub(super) retyped: Vec<Retyped>,
    pub(crate) merges: Vec<Merge>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Merge {
    pub(crate) inputs: Vec<Place>,
    pub(crate) output: Output,
    /// The output's rows in order, by where they came from.
    pub(crate) segments: Vec<Segment>,
}

/// Consecutive rows of a file that came from one run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) run_id: String,
    pub(crate) source: String,
    pub(crate) rows: u64,
    /// Of their values. A file of one run has none, since the hash of its bytes says as much.
    pub(crate) hash: Option<String>,
}

impl Intent {
    /// The names count down, so that the latest is the first in a listing.
    fn stem(sequence: u32) -> String {
        format!("{:010}", u32::MAX - sequence)
    }

    pub(super) fn location(layout: &Layout, sequence: u32) -> Location {
        layout.compactions().join(&format!("log/{}.json", Self::stem(sequence)))
    }

    pub(super) fn staging(layout: &Layout, sequence: u32) -> Location {
        layout.compactions().join(&format!("staging/{sequence:06}"))
    }

    /// The number of the latest intent, and whether it is finished. All before it are.
    pub(crate) fn latest(store: &dyn Store, layout: &Layout) -> Result<Option<(u32, bool)>> {
        let first = store.list_first(&layout.compactions().join("log"), 1)?;
        Ok(first.first().and_then(|entry| {
            let name = entry.location.name();
            let (stem, extension) = name.split_once('.')?;
            Some((u32::MAX - stem.parse::<u32>().ok()?, extension == "done"))
        }))
    }

    pub(crate) fn load(store: &dyn Store, layout: &Layout, sequence: u32) -> Result<Self> {
        let location = Self::location(layout, sequence);
        Ok(read_document(store, &location)?.ok_or(lakegate_store::Error::NotFound(location))?.0)
    }
}

impl Gate<'_> {
    /// Carries out a compaction that was interrupted after it was decided, if there is one.
    pub fn finish_compaction(&self, dataset: &Dataset) -> Result<()> {
        let (store, layout, lake) = (&*self.environment.store, self.layout(dataset), &self.config.lake);
        let Some((sequence, false)) = Intent::latest(store, &layout)? else { return Ok(()) };
        let (intent, staging) = (Intent::load(store, &layout, sequence)?, Intent::staging(&layout, sequence));
        let is_over = || Ok(Intent::latest(store, &layout)? != Some((sequence, false)));

        self.retype(dataset, &intent.retyped, &is_over)?;
        for Merge { inputs, output, .. } in &intent.merges {
            let Content::Staged(name) = &output.content else { continue };
            let staged = staging.join(&intent.attempt).join(name);
            // The inputs go only when the output is there: for a moment rows are doubled, but never missing.
            if !self.move_into_place(&staged, &output.target(lake)?)? {
                if is_over()? {
                    break;
                }
                return Err(Error::Refused(format!(
                    "`{staged}` was deleted before a compaction could use it; restore it. Its inputs are still in place"
                )));
            }
            inputs.iter().try_for_each(|input| Ok::<_, Error>(store.delete(&input.locate(lake)?)?))?;
        }
        if is_over()? {
            return self.remove_merged(dataset, &mut intent.merges.iter().map(|merge| &merge.output));
        }
        store.delete_all(&staging).ok();
        let mark = layout.compactions().join(&format!("log/{}.done", Intent::stem(sequence)));
        Ok(store.put(&mark, Bytes::new(), PutMode::Overwrite)?)
    }

    /// For a worker that was overtaken: deletes those of its `outputs` that have been merged into others since.
    pub(crate) fn remove_merged(
        &self,
        dataset: &Dataset,
        outputs: &mut dyn Iterator<Item = &Output>,
    ) -> Result<()> {
        let (store, layout) = (&*self.environment.store, self.layout(dataset));
        self.finish_compaction(dataset)?;
        let finished = Intent::latest(store, &layout)?
            .map_or(0, |(sequence, is_finished)| sequence - u32::from(!is_finished));
        let own: Vec<_> = outputs.map(Output::place).collect();
        for sequence in 1..=finished {
            let inputs =
                Intent::load(store, &layout, sequence)?.merges.into_iter().flat_map(|merge| merge.inputs);
            for input in inputs.filter(|input| own.contains(input)) {
                store.delete(&input.locate(&self.config.lake)?)?;
            }
        }
        Ok(())
    }

    /// The files that an unfinished compaction has already put others in place of.
    pub(crate) fn being_replaced(
        &self,
        dataset: &Dataset,
        is_present: impl Fn(&Location) -> bool,
    ) -> Result<Vec<Location>> {
        let (store, layout, lake) = (&*self.environment.store, self.layout(dataset), &self.config.lake);
        let Some((sequence, false)) = Intent::latest(store, &layout)? else { return Ok(Vec::new()) };
        let merges = Intent::load(store, &layout, sequence)?.merges;
        let moved =
            merges.iter().filter(|merge| merge.output.target(lake).is_ok_and(|target| is_present(&target)));
        moved.flat_map(|merge| &merge.inputs).map(|input| input.locate(lake)).collect()
    }
}
