//! A run whose good records go back to its caller, and not into the table. All else is as in any run.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::buffer::BooleanBuffer;
use lakegate_config::Dataset;
use lakegate_context::Result;
use lakegate_model::{OnNewColumn, Schema};
use lakegate_pipeline::RoutedBatch;
use lakegate_reader::JsonRows;
use lakegate_store::Object;
use lakegate_table::Projection;

/// An object in memory, which stands for the one at its location.
pub struct Forward {
    pub(crate) object: Arc<dyn Object>,
    verdicts: Mutex<Option<Verdicts>>,
}

#[derive(Default)]
pub struct Verdicts {
    /// The line and the text of each good record, in order.
    pub passed: Vec<(u64, Vec<u8>)>,
    /// The lines that have a record for quarantine.
    pub quarantined: BTreeSet<u64>,
}

/// The form in which good records go on.
#[derive(Clone)]
pub(crate) enum Shape {
    AsSent,
    Typed,
    Tagged(Projection),
}

impl Forward {
    pub fn new(object: Arc<dyn Object>) -> Self {
        Self { object, verdicts: Mutex::default() }
    }

    /// Those of the last attempt that judged every record, whether or not its commit was made.
    pub fn into_verdicts(self) -> Option<Verdicts> {
        self.verdicts.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn set(&self, verdicts: Verdicts) {
        *self.verdicts.lock().unwrap_or_else(PoisonError::into_inner) = Some(verdicts);
    }
}

impl fmt::Debug for Forward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Forward").field(&self.object.entry().location).finish()
    }
}

impl Shape {
    pub(crate) fn of(dataset: &Dataset, schema: &Schema, tags: bool) -> Self {
        let keeps_columns = dataset.clean.is_empty()
            && dataset.ignore_columns.is_empty()
            && dataset.aliases.0.is_empty()
            && dataset.on_new_column != OnNewColumn::Ignore;
        match (tags, keeps_columns) {
            (true, _) => Self::Tagged(Projection::tagged(schema)),
            (false, true) => Self::AsSent,
            (false, false) => Self::Typed,
        }
    }
}

impl Verdicts {
    pub(crate) fn of(routed: &RoutedBatch, shape: &Shape) -> Result<Self> {
        let batch = routed.batch;
        let typed = match shape {
            Shape::AsSent => None,
            Shape::Typed => Some(batch.records.clone()),
            Shape::Tagged(projection) => {
                let all = BooleanBuffer::new_set(routed.curated.len());
                Some(projection.select(batch, || routed.outcomes.tag_columns(), &all)?)
            }
        };
        let mut rows = typed.as_ref().map(JsonRows::new).transpose()?;
        let passed = routed.curated.set_indices().map(|row| {
            let mut text = Vec::new();
            match &mut rows {
                Some(rows) => rows.write(row, &mut text),
                None => text.extend_from_slice(batch.raw(row).unwrap_or_default()),
            }
            (batch.line(row), text)
        });
        let failed = routed.quarantined.set_indices().map(|row| batch.line(row));
        Ok(Self {
            passed: passed.collect(),
            quarantined: failed.chain(batch.rejected.iter().map(|record| record.line)).collect(),
        })
    }

    pub(crate) fn add(&mut self, next: Self) {
        self.passed.extend(next.passed);
        self.quarantined.extend(next.quarantined);
    }
}
