//! What the owner of a dataset wants done with failing records.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a violation does to its record. Ordered by strength: the strongest decides the record's outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Count it and load the record.
    Warn,
    Drop,
    Quarantine,
    /// Hold the whole object.
    Fail,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warn => "warn",
            Self::Drop => "drop",
            Self::Quarantine => "quarantine",
            Self::Fail => "fail",
        })
    }
}

/// `on_row_failure`: what becomes of a record that fails a row-level DQDL rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowPolicy {
    #[default]
    Quarantine,
    Drop,
    /// Load it, and add Glue's four `DataQuality*` columns to every record.
    Tag,
    /// Load it.
    Keep,
}

impl RowPolicy {
    /// The key in the config, and the label by which a rule chooses for itself.
    pub const KEY: &str = "on_row_failure";

    pub const NAMES: [(&str, Self); 4] =
        [("quarantine", Self::Quarantine), ("drop", Self::Drop), ("tag", Self::Tag), ("keep", Self::Keep)];

    /// The same treatment in the words of expectations.
    pub fn action(self) -> Action {
        match self {
            Self::Quarantine => Action::Quarantine,
            Self::Drop => Action::Drop,
            Self::Tag | Self::Keep => Action::Warn,
        }
    }
}

/// The settings that change what rules mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RuleOptions {
    pub composite_rules: CompositeRules,
    pub filtered_rows: FilteredRows,
    pub anomaly_sensitivity: Sensitivity,
}

/// Glue's `compositeRuleEvaluation.method`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CompositeRules {
    /// Each part is judged on all records, and the outcomes are combined.
    #[default]
    Column,
    /// The rule passes if every record does.
    Row,
}

/// Glue's `filteredRowLabel`: how a record is tagged that a rule's `where` leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FilteredRows {
    #[default]
    Passed,
    Skipped,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sensitivity {
    Low,
    #[default]
    Medium,
    High,
}

/// A named SQL predicate on one record. Anything but TRUE violates it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expectation {
    /// Unique in its dataset.
    pub name: String,
    /// The predicate, as it would stand after `WHERE`.
    pub sql: String,
    pub action: Action,
}

/// `on_new_column`: what to do with a column that the dataset does not have yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnNewColumn {
    #[default]
    Add,
    /// Load the records without it.
    Ignore,
    Hold,
}
