//! The one way by which the values of records reach a page.
//!
//! The page's types hold such values only as the types of this module, which nothing else can make. So what is
//! left out here is not in the file at all.

use lakegate_model::{Hold, HoldCause, Location, Outcome, RuleResult, binned_column};
use lakegate_privacy::Sample;
use lakegate_profile::{ColumnProfile, Profile, Relations, Skew};
use serde::Serialize;

use crate::{Error, Options, explained};

const GROUPS: usize = 50;

#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    are_shown: bool,
    /// The folder below which objects are named.
    source: Option<&'a Location>,
}

#[derive(Clone, Default, Serialize)]
pub(crate) struct Quotes {
    samples: Vec<ShownSample>,
    notices: Vec<String>,
}

#[derive(Clone, Serialize)]
struct ShownSample {
    file: String,
    line: u64,
    /// Why a record is malformed may quote it too.
    failed: Vec<String>,
    text: String,
}

#[derive(Clone, Serialize)]
pub(crate) struct ShownRule(RuleResult);

#[derive(Serialize)]
pub(crate) struct ShownProfile {
    rows: u64,
    malformed: u64,
    is_sample: bool,
    columns: Vec<ShownColumn>,
    relations: Option<Relations>,
    skew: Option<Skew>,
    notices: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ShownColumn {
    Whole(Box<ColumnProfile>),
    /// The histogram keeps its shape, and loses its scale.
    Counts {
        name: String,
        #[serde(rename = "type")]
        kind: String,
        count: u64,
        nulls: u64,
        blanks: u64,
        distinct: u64,
        not_finite: u64,
        histogram: Vec<Bar>,
        approximate: Vec<&'static str>,
    },
}

#[derive(Serialize)]
struct Bar {
    count: u64,
}

impl Values<'_> {
    pub(crate) fn new(options: &Options) -> Self {
        Self { are_shown: options.samples, source: None }
    }

    pub(crate) fn below(self, source: &Location) -> Values<'_> {
        Values { are_shown: self.are_shown, source: Some(source) }
    }

    /// The path of an object below the source, or else its name.
    pub(crate) fn file(self, path: &str) -> String {
        let below = |source: &Location| {
            path.strip_prefix(source.to_string().trim_end_matches('/'))?.strip_prefix('/')
        };
        self.source.and_then(below).or_else(|| path.rsplit('/').next()).unwrap_or_default().to_owned()
    }

    /// What a reader says of an object may name its keys, and those of a map are values.
    pub(crate) fn hold(self, hold: Hold) -> Hold {
        use HoldCause::*;
        let reason = match hold.cause {
            _ if self.are_shown => return hold,
            Expectation | Ruleset | Budget | Overwrite | Duplicate | Incomplete | Archived | TooLarge => {
                return hold;
            }
            Unreadable => "it cannot be read",
            Ambiguous => "it can be read in more than one way",
            SchemaChange | NewColumn => "its columns are not those of the dataset",
            MostlyFailed => "most of its records have failed",
            CannotJudge => "a rule cannot be evaluated on it",
            Partitioning => "its records cannot be put into partitions",
            Config => "the config contradicts the table",
        };
        Hold {
            reason: format!("{reason}; `lakegate status` has the details, which may quote a record"),
            ..hold
        }
    }

    pub(crate) fn are_shown(self) -> bool {
        self.are_shown
    }

    pub(crate) fn quotes(self, samples: Vec<Sample>, notices: Vec<String>) -> Quotes {
        if !self.are_shown {
            return Quotes::default();
        }
        let shown = |Sample { source, line, failed, text }: Sample| ShownSample {
            file: self.file(&source.to_string()),
            line,
            failed,
            text,
        };
        Quotes { samples: samples.into_iter().map(shown).collect(), notices }
    }

    /// The least and the greatest of a column are each some record's value.
    pub(crate) fn shows_metric(self, name: &str) -> bool {
        let is_extreme = |end: &str| name.ends_with(end) || name.contains(&format!("{end}@"));
        self.are_shown || !(is_extreme(".Minimum") || is_extreme(".Maximum") || binned_column(name).is_some())
    }

    pub(crate) fn rule(self, mut rule: RuleResult) -> ShownRule {
        if !rule.metrics.keys().all(|name| self.shows_metric(name)) {
            rule.message = None;
            rule.metrics.retain(|name, _| self.shows_metric(name));
            rule.expected.retain(|name, _| self.shows_metric(name));
        }
        // The message names the worst group, or the columns that there are.
        if !self.are_shown && (!rule.groups.is_empty() || rule.outcome == Outcome::Error) {
            rule.message = None;
        }
        rule.groups.truncate(if self.are_shown { GROUPS } else { 0 });
        ShownRule(rule)
    }

    pub(crate) fn profile(self, profile: Profile) -> ShownProfile {
        let Profile { rows, malformed, sample, columns, relations, mut skew, mut notices, .. } = profile;
        if !self.are_shown {
            notices.clear();
            skew.iter_mut().for_each(|skew| skew.hot_keys.clear());
        }
        let columns = columns.into_iter().map(|column| self.column(column)).collect();
        ShownProfile { rows, malformed, is_sample: sample.is_some(), columns, relations, skew, notices }
    }

    fn column(self, column: ColumnProfile) -> ShownColumn {
        if self.are_shown {
            return ShownColumn::Whole(Box::new(column));
        }
        let ColumnProfile { name, kind, count, nulls, blanks, distinct, numbers, approximate, .. } = column;
        let not_finite = numbers.as_ref().map_or(0, |numbers| numbers.not_finite);
        let bins = numbers.into_iter().flat_map(|numbers| numbers.histogram);
        let histogram = bins.map(|bin| Bar { count: bin.count }).collect();
        ShownColumn::Counts {
            name,
            kind: kind.to_string(),
            count,
            nulls,
            blanks,
            distinct,
            not_finite,
            histogram,
            approximate,
        }
    }

    /// Why records cannot be read, which may quote one.
    pub(crate) fn read_error(self, error: &Error) -> String {
        if self.are_shown {
            explained(error)
        } else {
            "the cause may quote a record; write the report without `--no-samples` to see it".to_owned()
        }
    }
}
