use std::sync::Arc;

use arrow::array::{ArrayBuilder, ArrayRef, ListArray, StringArray, StringBuilder};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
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
}

impl RowOutcomes {
    /// The records that fail something with this action, whatever else they fail.
    pub fn rows_with(&self, action: Action) -> BooleanBuffer {
        self.failing(|info| info.action == action)
    }

    /// All that a record fails: rules by their text, then expectations by their name.
    pub fn failed(&self, row: usize) -> Vec<&str> {
        let fails = |verdicts: &Option<Verdicts>| verdicts.as_ref().is_some_and(|it| it.failed.value(row));
        let outcomes = self.infos.iter().zip(&self.verdicts);
        outcomes.filter(|(_, verdicts)| fails(verdicts)).map(|(info, _)| info.name.as_str()).collect()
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
        let names = self.infos.iter().map(|info| info.name.as_str());
        let marks = self.verdicts.iter().map(|verdicts| match (verdicts, fails) {
            (Some(verdicts), Some(true)) => verdicts.failed.clone(),
            (Some(verdicts), Some(false)) => &verdicts.passed & &!&verdicts.failed,
            (Some(verdicts), None) => !&(&verdicts.passed | &verdicts.failed),
            (None, Some(_)) => BooleanBuffer::new_unset(self.rows),
            (None, None) => BooleanBuffer::new_set(self.rows),
        });
        let marked = Vec::from_iter(names.zip(marks));
        let any = marked.iter().fold(BooleanBuffer::new_unset(self.rows), |any, (_, rows)| &any | rows);
        let (mut names, mut offsets) = (StringBuilder::new(), Vec::with_capacity(self.rows + 1));
        for row in any.set_indices() {
            offsets.resize(row + 1, names.len() as i32);
            marked.iter().filter(|(_, rows)| rows.value(row)).for_each(|(name, _)| names.append_value(name));
        }
        offsets.resize(self.rows + 1, names.len() as i32);
        let element = Arc::new(Field::new("element", DataType::Utf8, true));
        Arc::new(ListArray::new(element, OffsetBuffer::new(offsets.into()), Arc::new(names.finish()), None))
    }

    fn failing(&self, counts: impl Fn(&RuleInfo) -> bool) -> BooleanBuffer {
        let failures = self.infos.iter().zip(&self.verdicts).filter(|(info, _)| counts(info));
        failures
            .filter_map(|(_, verdicts)| Some(&verdicts.as_ref()?.failed))
            .fold(BooleanBuffer::new_unset(self.rows), |all, failed| &all | failed)
    }
}
