//! The result of a run or a check: what `--json` prints and what a run stores.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Action, GroupResult};

/// The verdict on one object, or on the data of one check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub version: u32,
    /// The same for every attempt at one content under one key of one dataset.
    pub run_id: String,
    /// 0 for the first verdict on that content, and one more for each replay, reprocess or return of it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub generation: u32,
    /// The dataset; a check may have none.
    pub dataset: Option<String>,
    /// The audit that this is a result of. `source` is then a whole table, whose records all count as curated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<String>,
    pub source: String,
    pub state: State,
    /// Whether the good records reached curated, or in a check would have.
    pub loaded: bool,
    /// The share of the rules and expectations that passed, without those that only warn. None without any.
    pub score: Option<f64>,
    pub rows: Rows,
    /// The commonest reasons why records are malformed, the commonest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// The DQDL rules in order, then the expectations.
    pub rules: Vec<RuleResult>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub analyzers: BTreeMap<String, f64>,
    /// What the owner should know. These may quote record values, so they stay out of events and alerts.
    pub notices: Vec<String>,
    /// The curated and quarantine files.
    pub outputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// The ruleset failed under `on_ruleset_failure = "fail_after_load"`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_after_load: bool,
    /// `alert_above` or `hold_above` was exceeded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub over_budget: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub backfill: bool,
    /// What was taken out of the lake to make way for this run, or by its retraction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Withdrawn>,
    /// The columns of the table that got a wider type for its sake.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub widened: Vec<Widened>,
    /// A person has decided that this content stays out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed: Option<Closed>,
    /// Who hears of failures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Names the config and the rules that judged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed_at: Option<DateTime<Utc>>,
    /// The day that its key has under `source_layout`, at the time of day when it landed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_time: Option<DateTime<Utc>>,
    /// The clock of the run, which is `now()` in its rules.
    pub started_at: DateTime<Utc>,
    /// The time from opening the object to the verdict.
    pub duration_ms: u64,
}

pub(crate) fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl RunResult {
    /// False if the object was held before the question of its quality arose, and will come again as new; or if
    /// a person has closed it.
    pub fn was_evaluated(&self) -> bool {
        use HoldCause::{Archived, Config, Duplicate, Overwrite, TooLarge};
        let waits = |hold: &Hold| matches!(hold.cause, Overwrite | Duplicate | Archived | TooLarge | Config);
        self.closed.is_none() && !self.hold.as_ref().is_some_and(waits)
    }

    /// True for one result of each object: it has the object's place in history, and counts its violations.
    pub fn is_first_evaluation(&self) -> bool {
        self.generation == 0 && self.was_evaluated()
    }

    /// The ids of the runs that this result took out of the lake.
    pub fn withdrawn_runs(&self) -> &[String] {
        self.withdrawn.as_ref().map_or(&[], |withdrawn| &withdrawn.runs)
    }

    /// Whether it has values of records outside of its metrics' numbers: in notices, groups or categories.
    pub fn quotes_records(&self) -> bool {
        !self.notices.is_empty()
            || self.rules.iter().any(|rule| !rule.groups.is_empty())
            || self.analyzers.keys().any(|name| crate::binned_column(name).is_some())
    }

    /// Where the object stands in the history of its metrics.
    pub fn data_time(&self) -> DateTime<Utc> {
        self.event_time.or(self.landed_at).unwrap_or(self.started_at)
    }

    /// Whether whatever started the run should stop: exit status 1 for `run`.
    pub fn stops_pipeline(&self) -> bool {
        self.hold.is_some() || self.failed_after_load
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Widened {
    /// A dotted path.
    pub column: String,
    pub from: String,
    pub to: String,
}

/// The earlier runs of a key whose records have been taken out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withdrawn {
    pub runs: Vec<String>,
    /// The records that they had loaded.
    pub curated: u64,
    /// The records that they still had in quarantine.
    pub quarantined: u64,
    /// The other objects that had records with their keys, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub duplicates: Vec<Duplicates>,
    /// A later snapshot has taken their place. They were not wrong, so they stay in the history.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

/// The records of one object whose keys another run had loaded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Duplicates {
    pub source: String,
    /// By `dedupe_within`.
    pub dropped: u64,
    /// They failed a rule on the keys of the whole dataset.
    pub failed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closed {
    /// It was loaded, and its records were taken out.
    Retracted,
    /// It was held, and is not to be loaded.
    Dismissed,
}

/// The verdict on the data, in Glue's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    /// Nothing is wrong, warnings aside.
    Succeeded,
    /// The object is held, a budget is exceeded, a record is malformed, or a rule did not pass.
    Failed,
}

/// Records by outcome. `read = curated + quarantined + dropped + held`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rows {
    pub read: u64,
    pub curated: u64,
    pub quarantined: u64,
    pub dropped: u64,
    /// Waiting in landing, because the object is held.
    pub held: u64,
    /// The part of `quarantined` that could not be parsed or typed.
    pub malformed: u64,
}

/// `1,000 records: 990 curated, 10 quarantined (1 malformed)`.
impl std::fmt::Display for Rows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::text::{counted, grouped};
        let malformed = if self.malformed > 0 {
            format!(" ({} malformed)", grouped(self.malformed))
        } else {
            String::new()
        };
        let quarantined = format!("quarantined{malformed}");
        let parts = [
            (self.curated, "curated"),
            (self.quarantined, &quarantined),
            (self.dropped, "dropped"),
            (self.held, "held"),
        ];
        f.write_str(&counted(self.read, "record"))?;
        for (place, (count, outcome)) in parts.into_iter().filter(|(count, _)| *count > 0).enumerate() {
            write!(f, "{} {} {outcome}", if place == 0 { ':' } else { ',' }, grouped(count))?;
        }
        Ok(())
    }
}

impl std::ops::AddAssign for Rows {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.curated += other.curated;
        self.quarantined += other.quarantined;
        self.dropped += other.dropped;
        self.held += other.held;
        self.malformed += other.malformed;
    }
}

/// Why some records could not be parsed or typed. A record counts for its first reason only.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// None if the fault is with the record as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// What is wrong, and the fix. Free of record values.
    pub reason: String,
    pub records: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub cause: HoldCause,
    /// The cause and the fix, for people. Free of record values.
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldCause {
    /// The object cannot be read to its end, or is past a limit.
    Unreadable,
    /// The object can be read in more than one way, and a setting has to say which.
    Ambiguous,
    /// Its columns are not those of the dataset.
    SchemaChange,
    /// Most of its records are malformed, or all are quarantined, and `hold_above` is not set.
    MostlyFailed,
    /// A rule that decides the outcome of records could not be evaluated.
    CannotJudge,
    /// An expectation with `on_violation = "fail"` was violated.
    Expectation,
    /// The ruleset failed under `on_ruleset_failure = "fail"`.
    Ruleset,
    /// `hold_above` was exceeded.
    Budget,
    /// The object has a new column under `on_new_column = "hold"`.
    NewColumn,
    /// Its key was loaded before with other content, under `on_overwrite = "hold"`.
    Overwrite,
    /// Its bytes are loaded under another key, under `on_duplicate = "hold"`.
    Duplicate,
    /// A delivery is not as its manifest says.
    Incomplete,
    /// Its records cannot be put into partitions.
    Partitioning,
    /// It is in an archive storage class.
    Archived,
    /// A function cannot read it in the time that it has.
    TooLarge,
    /// The dataset's config contradicts its table.
    Config,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleResult {
    /// `Rule_1`, `Rule_2` and so on, or the expectation's name.
    pub name: String,
    /// The rule in its normal form, or the expectation's SQL.
    pub rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimension: Option<Dimension>,
    /// An expectation's action. DQDL rules have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Action>,
    pub outcome: Outcome,
    /// Records that failed it. A rule with a threshold may pass although some did.
    pub failed_rows: u64,
    /// What was measured, under Glue's names. Always finite.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// What `DetectAnomalies` expected of each metric that has enough history.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expected: BTreeMap<String, ExpectedRange>,
    /// Why it did not pass; from `DetectAnomalies`, also why it did. Free of record values, but for the names of groups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Under the label `by`, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<GroupResult>,
}

impl RuleResult {
    /// Whether this is an expectation that only warns, and so has no part in the state or the score.
    pub fn only_warns(&self) -> bool {
        self.action == Some(Action::Warn)
    }

    /// Its metrics, under the names that their histories have. What was measured under a `where` or by a query is
    /// stored under the plain name too, but is not that series.
    pub fn series(&self) -> impl Iterator<Item = (&String, &f64)> {
        self.metrics.iter().filter(|(name, value)| {
            !self.metrics.iter().any(|(other, same)| {
                same == *value && other.strip_prefix(*name).is_some_and(|rest| rest.starts_with('@'))
            })
        })
    }
}

/// The values of a metric that are no anomaly, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ExpectedRange {
    pub low: f64,
    pub high: f64,
}

impl ExpectedRange {
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Pass,
    Fail,
    Error,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Error => "ERROR",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Completeness,
    Accuracy,
    Consistency,
    Validity,
    Uniqueness,
    Timeliness,
    Integrity,
}
