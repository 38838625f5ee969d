use std::sync::Arc;

use arrow::array::{ArrayRef, ListBuilder, StringArray, StringBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field};
use lakegate_dqdl::Connective;
use lakegate_model::Action;

#[derive(Debug)]
pub(crate) struct RuleInfo {
    /// A rule's text, or an expectation's name.
    pub(crate) name: String,
    pub(crate) action: Action,
}

#[derive(Debug)]
pub struct RowOutcomes {
    pub(crate) rows: usize,
    pub(crate) infos: Arc<[RuleInfo]>,
    /// For each rule or expectation; `None` if it has no outcome on records.
    pub(crate) verdicts: Vec<Option<Verdicts>>,
}

/// A record that does neither is skipped.
#[derive(Debug)]
pub(crate) struct Verdicts {
    pub(crate) passed: BooleanBuffer,
    pub(crate) failed: BooleanBuffer,
}

impl Verdicts {
    pub(crate) fn failing(failed: BooleanBuffer) -> Self {
        Self { passed: !&failed, failed }
    }

    /// As SQL combines true, false and null.
    pub(crate) fn join(connective: Connective, a: &Self, b: &Self) -> Self {
        match connective {
            Connective::And => Self { passed: &a.passed & &b.passed, failed: &a.failed | &b.failed },
            Connective::Or => Self { passed: &a.passed | &b.passed, failed: &a.failed & &b.failed },
        }
    }

    fn fails(&self, row: usize) -> Option<bool> {
        (self.failed.value(row) || self.passed.value(row)).then(|| self.failed.value(row))
    }
}

impl RowOutcomes {
    /// The records that fail something with this action, whatever else they fail.
    pub fn rows_with(&self, action: Action) -> BooleanBuffer {
        self.failing(|info| info.action == action)
    }

    /// All that a record fails: rules by their text, then expectations by their name.
    pub fn failed(&self, row: usize) -> Vec<&str> {
        self.names(row, Some(true)).collect()
    }

    pub fn tag_columns(&self) -> Vec<ArrayRef> {
        let lists = [Some(false), Some(true), None].map(|fails| self.name_lists(fails));
        let failing = self.failing(|_| true);
        let results = failing.iter().map(|fails| if fails { "Failed" } else { "Passed" });
        lists.into_iter().chain([Arc::new(StringArray::from_iter_values(results)) as ArrayRef]).collect()
    }

    /// The second of those columns alone.
    pub fn failure_column(&self) -> ArrayRef {
        self.name_lists(Some(true))
    }

    fn name_lists(&self, fails: Option<bool>) -> ArrayRef {
        let element = Field::new("element", DataType::Utf8, true);
        let mut lists = ListBuilder::with_capacity(StringBuilder::new(), self.rows).with_field(element);
        (0..self.rows).for_each(|row| lists.append_value(self.names(row, fails).map(Some)));
        Arc::new(lists.finish())
    }

    fn failing(&self, counts: impl Fn(&RuleInfo) -> bool) -> BooleanBuffer {
        let failures = self.infos.iter().zip(&self.verdicts).filter(|(info, _)| counts(info));
        failures
            .filter_map(|(_, verdicts)| Some(&verdicts.as_ref()?.failed))
            .fold(BooleanBuffer::new_unset(self.rows), |all, failed| &all | failed)
    }

    fn names(&self, row: usize, fails: Option<bool>) -> impl Iterator<Item = &str> {
        let outcomes = self.infos.iter().zip(&self.verdicts);
        outcomes
            .filter(move |(_, verdicts)| verdicts.as_ref().and_then(|it| it.fails(row)) == fails)
            .map(|(info, _)| info.name.as_str())
    }
}
