//! The pass over the records that a run and a check share: each record is judged and meets one fate.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use chrono::{DateTime, Utc};
use lakegate_engine::{Checks, Context, Evaluator, Verdicts};
use lakegate_model::{Action, Hold, HoldCause, Location, OnNewColumn, Rows, Schema};
use lakegate_records::{Batch, JsonRows, Known, Records};
use lakegate_store::Object;

use crate::Result;
use crate::data::Surroundings;
use crate::error::Stop;
use crate::selection::Selection;
use crate::verdict::Verdict;

pub(crate) const SAMPLES: usize = 5;

/// A failing record, to show to a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sample {
    /// The object that it is in.
    pub source: Location,
    /// Where it starts.
    pub line: u64,
    /// The rules that it failed, or why it is malformed.
    pub failed: Vec<String>,
    /// Its text; for a format without text, its values as JSON.
    pub text: String,
}

impl Sample {
    fn new(batch: &Batch, line: u64, failed: Vec<String>, text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(&text[..text.len().min(1024)]).into_owned();
        Self { source: batch.source().clone(), line, failed, text }
    }

    /// The first few malformed records of a batch.
    pub(crate) fn of_rejected(batch: &Batch) -> Vec<Self> {
        let rejected = batch.rejected.iter().take(SAMPLES);
        rejected.map(|record| Self::new(batch, record.line, record.reasons.clone(), &record.raw)).collect()
    }
}

/// A batch with the fate of each record.
pub(crate) struct Sorted<'a> {
    pub(crate) batch: &'a Batch,
    pub(crate) verdicts: &'a Verdicts,
    selected: BooleanBuffer,
    pub(crate) curated: BooleanBuffer,
    pub(crate) quarantined: BooleanBuffer,
}

/// Where sorted records go, in two halves: one that works on any thread, and one that keeps their order.
pub(crate) trait Destination {
    type Encoder: Sync;
    type Encoded: Send;

    fn encoder(&self) -> Self::Encoder;
    fn encode(encoder: &Self::Encoder, sorted: &Sorted) -> Result<Self::Encoded>;
    fn write(&mut self, encoded: Self::Encoded) -> Result<()>;

    /// A reason why what was written cannot be loaded.
    fn hold(&self) -> Option<Hold> {
        None
    }
}

pub(crate) struct Sorting<'a> {
    pub(crate) surroundings: Surroundings<'a>,
    pub(crate) objects: Vec<Arc<dyn Object>>,
    pub(crate) known: Known,
    pub(crate) now: DateTime<Utc>,
    /// With a hold from the start the records are only counted.
    pub(crate) hold: Option<Hold>,
    /// Only these records meet a fate. The rules still see the others.
    pub(crate) selection: Option<&'a Selection>,
    /// The object was loaded before, and some of its records get another chance.
    pub(crate) is_loaded: bool,
}

impl Sorting<'_> {
    /// Sorts every record into a destination, which `start` makes for a schema and for whether rules tag.
    /// A pass that outgrows its schema begins again with a new one. There is none if the pass broke off.
    pub(crate) fn run<D: Destination>(
        mut self,
        start: impl Fn(&Schema, bool) -> D,
    ) -> Result<(Verdict, Option<D>)> {
        let dataset = self.surroundings.dataset;
        let mut rows = Rows::default();
        let sorted =
            Records::open(self.objects.clone(), &dataset.read, &self.known).map_err(Stop::from).and_then(
                |records| records.settled(Stop::is_outgrown, |records| self.pass(records, &start, &mut rows)),
            );
        let hold = match sorted {
            Ok((verdict, destination)) => return Ok((verdict, Some(destination))),
            Err(stop) => stop.into_hold(&dataset.name)?,
        };
        if hold.cause != HoldCause::NewColumn {
            return Ok((Verdict::broken_off(hold, rows), None));
        }
        // The object is held, but its owner still wants to know how many records wait and how good they are.
        self.known.on_new_column = OnNewColumn::Add;
        self.hold.get_or_insert(hold);
        self.run(start)
    }

    fn pass<D: Destination>(
        &self,
        records: &Records,
        start: &impl Fn(&Schema, bool) -> D,
        rows: &mut Rows,
    ) -> Result<(Verdict, D), Stop> {
        let dataset = self.surroundings.dataset;
        let checks = Checks {
            ruleset: dataset.ruleset.clone(),
            expectations: dataset
                .expectations
                .iter()
                .map(|configured| configured.expectation.clone())
                .collect(),
            on_row_failure: dataset.on_row_failure,
        };
        let context = Context {
            now: self.now,
            data_time: self.surroundings.data_time,
            reference: &|alias| self.surroundings.reference(alias),
            files: &|path| self.surroundings.files(path),
            history: &|limit| self.surroundings.history(limit),
        };
        let evaluator = Evaluator::prepare(&checks, records, &context)?;

        let mut destination = start(records.schema(), evaluator.tags());
        let encoder = self.hold.is_none().then(|| destination.encoder());
        let (mut tally, mut samples) = (evaluator.tally(), Vec::new());
        *rows = Rows::default();
        let summary = records.scan(
            |mut batch| {
                let all = BooleanBuffer::new_set(batch.records.num_rows());
                let selected = self.selection.map_or(all, |selection| selection.narrow(&mut batch));
                let (verdicts, tally) = evaluator.judge(&batch.records);
                let sorted = Sorted::new(&batch, &verdicts, selected);
                let encoded = encoder.as_ref().map(|encoder| D::encode(encoder, &sorted)).transpose()?;
                Ok::<_, Stop>((sorted.rows(), tally, sorted.samples()?, encoded))
            },
            |(batch_rows, batch_tally, batch_samples, encoded)| {
                *rows += batch_rows;
                tally.merge(batch_tally);
                samples.extend(batch_samples.into_iter().take(SAMPLES - samples.len()));
                Ok(encoded.map_or(Ok(()), |encoded| destination.write(encoded))?)
            },
        )?;

        let report = evaluator.finish(tally, &summary.source_columns);
        let mut verdict = Verdict::reach(
            dataset,
            *rows,
            report,
            self.hold.clone().or_else(|| destination.hold()),
            self.is_loaded,
        );
        verdict.notices.splice(0..0, summary.notices);
        verdict.schema = records.schema().clone();
        verdict.dialect = records.dialect().cloned();
        verdict.samples = samples;
        Ok((verdict, destination))
    }
}

impl<'a> Sorted<'a> {
    fn new(batch: &'a Batch, verdicts: &'a Verdicts, selected: BooleanBuffer) -> Self {
        // One violation of a `fail` expectation holds the object, so where its record is counted makes no difference.
        let quarantined =
            &(&verdicts.rows_with(Action::Quarantine) | &verdicts.rows_with(Action::Fail)) & &selected;
        let curated = &!&(&quarantined | &verdicts.rows_with(Action::Drop)) & &selected;
        Self { batch, verdicts, selected, curated, quarantined }
    }

    fn rows(&self) -> Rows {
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

    fn samples(&self) -> Result<Vec<Sample>> {
        let Self { batch, verdicts, .. } = *self;
        let mut samples = Sample::of_rejected(batch);
        for row in (&self.selected ^ &self.curated).set_indices().take(SAMPLES) {
            let mut json = Vec::new();
            if batch.raw(row).is_none() {
                JsonRows::new(&batch.records)?.write(row, &mut json);
            }
            let failed = verdicts.failed(row).into_iter().map(str::to_owned).collect();
            samples.push(Sample::new(batch, batch.line(row), failed, batch.raw(row).unwrap_or(&json)));
        }
        samples.sort_by_key(|sample| sample.line);
        Ok(samples)
    }
}
