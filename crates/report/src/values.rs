//! The one way by which the values of records reach a page.
//!
//! The page's types hold such values only as the types of this module, which nothing else can make. So what is
//! left out here is not in the file at all.

use lakegate_model::RuleResult;
use lakegate_privacy::Sample;
use lakegate_profile::{ColumnProfile, Profile, Relations, Skew};
use serde::Serialize;

use crate::{Error, Options, explained};

#[derive(Clone, Copy)]
pub(crate) struct Values {
    are_shown: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Quotes {
    samples: Vec<ShownSample>,
    notices: Vec<String>,
}

#[derive(Serialize)]
struct ShownSample {
    file: String,
    line: u64,
    /// Why a record is malformed may quote it too.
    failed: Vec<String>,
    text: String,
}

#[derive(Serialize)]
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
        histogram: Vec<Bar>,
        approximate: Vec<&'static str>,
    },
}

#[derive(Serialize)]
struct Bar {
    count: u64,
}

impl Values {
    pub(crate) fn new(options: &Options) -> Self {
        Self { are_shown: options.samples }
    }

    pub(crate) fn are_shown(self) -> bool {
        self.are_shown
    }

    pub(crate) fn quotes(self, samples: Vec<Sample>, notices: Vec<String>) -> Quotes {
        if !self.are_shown {
            return Quotes::default();
        }
        let shown =
            |Sample { source, line, failed, text }| ShownSample { file: source.name(), line, failed, text };
        Quotes { samples: samples.into_iter().map(shown).collect(), notices }
    }

    /// The least and the greatest of a column are each some record's value.
    pub(crate) fn shows_metric(self, name: &str) -> bool {
        let is_extreme = |end: &str| name.ends_with(end) || name.contains(&format!("{end}@"));
        self.are_shown || !(is_extreme(".Minimum") || is_extreme(".Maximum"))
    }

    pub(crate) fn rule(self, mut rule: RuleResult) -> ShownRule {
        if !rule.metrics.keys().all(|name| self.shows_metric(name)) {
            rule.message = None;
            rule.metrics.retain(|name, _| self.shows_metric(name));
            rule.expected.retain(|name, _| self.shows_metric(name));
        }
        // The message names the worst.
        if !std::mem::take(&mut rule.groups).is_empty() && !self.are_shown {
            rule.message = None;
        }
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
        let bins = numbers.into_iter().flat_map(|numbers| numbers.histogram);
        let histogram = bins.map(|bin| Bar { count: bin.count }).collect();
        ShownColumn::Counts {
            name,
            kind: kind.to_string(),
            count,
            nulls,
            blanks,
            distinct,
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
