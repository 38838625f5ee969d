//! A run whose good records go back to its caller, and not into the table. All else is as in any run.

mod shape;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use lakegate_context::Result;
use lakegate_pipeline::RoutedBatch;
use lakegate_store::Object;

pub(crate) use self::shape::Shape;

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
    /// Those with a record of which quarantine gets only the beginning.
    pub cut: BTreeSet<u64>,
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

impl Verdicts {
    pub(crate) fn of(routed: &RoutedBatch, shape: &Shape) -> Result<Self> {
        let batch = routed.batch;
        let passed = routed.curated.set_indices().map(|row| batch.line(row)).zip(shape.texts(routed)?);
        let failed = routed.quarantined.set_indices().map(|row| batch.line(row));
        Ok(Self {
            passed: passed.collect(),
            quarantined: failed.chain(batch.rejected.iter().map(|record| record.line)).collect(),
            cut: batch.rejected.iter().filter(|record| record.cut).map(|record| record.line).collect(),
        })
    }

    pub(crate) fn add(&mut self, next: Self) {
        self.passed.extend(next.passed);
        self.quarantined.extend(next.quarantined);
        self.cut.extend(next.cut);
    }
}
