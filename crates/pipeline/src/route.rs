use std::collections::HashMap;

use arrow::buffer::BooleanBuffer;
use lakegate_config::ConfiguredExpectation;
use lakegate_context::Result;
use lakegate_model::{Action, Hold, Rows};
use lakegate_privacy::{Mask, SAMPLES, Sample};
use lakegate_reader::{Batch, JsonRows};
use lakegate_rules::RowOutcomes;

use crate::row_filter::RowFilter;

pub struct RoutedBatch<'a> {
    pub batch: &'a Batch,
    pub outcomes: &'a RowOutcomes,
    selected: BooleanBuffer,
    pub curated: BooleanBuffer,
    pub quarantined: BooleanBuffer,
    /// For each quarantined row, how many duplicates of it `dedupe_by` has dropped.
    pub(crate) copies: HashMap<usize, u64>,
    selection: Option<&'a RowFilter>,
}

/// Where routed records go, in two halves: one that works on any thread, and one that keeps their order.
pub trait Sink {
    type Encoder: Sync;
    type Encoded: Send;

    fn encoder(&self) -> Self::Encoder;
    fn encode(encoder: &Self::Encoder, routed: &RoutedBatch) -> Result<Self::Encoded>;
    fn write(&mut self, encoded: Self::Encoded) -> Result<()>;

    fn hold(&self) -> Option<Hold> {
        None
    }
}

impl<'a> RoutedBatch<'a> {
    pub fn new(
        batch: &'a Batch,
        outcomes: &'a RowOutcomes,
        selected: BooleanBuffer,
        selection: Option<&'a RowFilter>,
    ) -> Self {
        // One violation of a `fail` expectation holds the object, so where its record is counted makes no difference.
        let quarantined =
            &(&outcomes.rows_with(Action::Quarantine) | &outcomes.rows_with(Action::Fail)) & &selected;
        let curated = &!&(&quarantined | &outcomes.rows_with(Action::Drop)) & &selected;
        Self { batch, outcomes, selected, curated, quarantined, copies: HashMap::new(), selection }
    }

    /// How many duplicates were dropped in favour of a quarantined row, if it is known as the first of its key.
    pub fn copies_of(&self, row: usize) -> Option<u64> {
        let earlier = || self.earlier_copies(self.batch.line(row), self.batch.raw(row).unwrap_or_default());
        self.copies.get(&row).copied().or_else(earlier)
    }

    /// What quarantine said of that before this replay, which must outlast a replay that cannot tell.
    pub fn earlier_copies(&self, line: u64, text: &[u8]) -> Option<u64> {
        self.selection?.find(self.batch.source(), line, text)?
    }

    pub fn rows(&self) -> Rows {
        let typed = self.selected.count_set_bits() as u64;
        let malformed = self.batch.rejected.len() as u64;
        let curated = self.curated.count_set_bits() as u64;
        let quarantined = self.quarantined.count_set_bits() as u64;
        Rows {
            read: typed + malformed,
            curated,
            quarantined: quarantined + malformed,
            dropped: typed - curated - quarantined,
            held: 0,
            malformed,
        }
    }

    pub fn samples(&self, mask: &Mask, expectations: &[ConfiguredExpectation]) -> Result<Vec<Sample>> {
        let Self { batch, outcomes, .. } = *self;
        let mut samples = Sample::of_rejected(batch, mask);
        for row in (&self.selected ^ &self.curated).set_indices().take(SAMPLES) {
            let mut json = Vec::new();
            if batch.raw(row).is_none_or(Sample::is_long) || !mask.is_empty() {
                JsonRows::new(batch.arrived())?.write(row, &mut json);
            }
            let failed = outcomes.failed(row).into_iter().map(str::to_owned).collect();
            let sample = Sample::new(batch, batch.line(row), failed, batch.raw(row).unwrap_or(&json));
            samples.push(mask.sample(sample, str::from_utf8(&json).ok(), expectations));
        }
        samples.sort_by_key(|sample| sample.line);
        Ok(samples)
    }
}
