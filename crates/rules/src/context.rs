use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use arrow::error::ArrowError;
use chrono::{DateTime, Utc};
use lakegate_dqdl::{Check, Ruleset};
use lakegate_model::{Expectation, HistoryPoint, RowPolicy, RuleOptions};
use lakegate_reader::{ReadError, Records};
use lakegate_store::Object;

#[derive(Clone, Default)]
pub struct Checks {
    pub ruleset: Option<Ruleset>,
    pub expectations: Vec<Expectation>,
    /// For each row-level rule that has no label of this name.
    pub on_row_failure: RowPolicy,
    /// SQL that is true of the records that delete a row. What judges single records passes over them.
    pub delete_when: Option<String>,
    /// The checks whose scope is the dataset.
    pub loaded: Vec<(Check, IsLoaded)>,
    /// Records were dropped since the table has them, so it is no fault if none is left.
    pub may_be_empty: bool,
}

/// Finds the records whose key the table has.
pub type IsLoaded = Arc<dyn Fn(&RecordBatch) -> Result<BooleanBuffer, ArrowError> + Send + Sync>;

type Lookup<'a, T> = &'a dyn Fn(&str) -> Result<T, ReadError>;

/// The world beyond the records. It is asked only for what a rule needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub options: RuleOptions,
    /// What `now()` is.
    pub now: DateTime<Utc>,
    /// Where the records stand in the history of their metrics.
    pub data_time: DateTime<Utc>,
    /// The records are from another time than the history, so checks that rest on it only measure.
    pub is_backfill: bool,
    /// The dataset behind an alias, if there is one.
    pub reference: Lookup<'a, Option<Records>>,
    /// The object at a path, or those below it.
    pub files: Lookup<'a, Vec<Arc<dyn Object>>>,
    /// At most so many earlier runs, newest first.
    pub history: &'a dyn Fn(usize) -> Result<Vec<HistoryPoint>, ReadError>,
    /// Whether no value of this column may be stored, so that some of its metrics have no history.
    pub is_sensitive: &'a dyn Fn(&str) -> bool,
}

impl Context<'_> {
    /// With no other data, no history, and nothing sensitive.
    pub fn isolated(now: DateTime<Utc>) -> Self {
        Self {
            options: RuleOptions::default(),
            now,
            data_time: now,
            is_backfill: false,
            reference: &|_| Ok(None),
            files: &|_| Ok(Vec::new()),
            history: &|_| Ok(Vec::new()),
            is_sensitive: &|_| false,
        }
    }
}
