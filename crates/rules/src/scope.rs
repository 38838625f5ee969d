//! Which records a check is about.

use lakegate_dqdl::{Check, Rule, RuleKind, RuleType, Ruleset};

use crate::error::RuleError;
use crate::linter::Linter;
use crate::types::is_row_level;

const SCOPE: &str = "scope";
const DATASET: &str = "dataset";

/// A check on keys with `labels=["scope"="dataset"]`.
pub struct DatasetCheck<'a> {
    pub check: &'a Check,
    pub columns: Vec<String>,
    /// SQL that is true of the records whose keys count.
    pub filter: Option<String>,
}

pub fn dataset_checks<'a>(ruleset: &'a Ruleset, delete_when: Option<&str>) -> Vec<DatasetCheck<'a>> {
    let checks = ruleset.rules.iter().flat_map(|rule| scoped(rule, false));
    checks
        .map(|check| DatasetCheck {
            check,
            columns: check.arguments.iter().map(|it| it.value()).collect(),
            filter: filter_of(check, delete_when),
        })
        .collect()
}

fn is_on_keys(check: &Check) -> bool {
    matches!(check.rule_type, RuleType::IsUnique | RuleType::IsPrimaryKey)
}

fn scoped(rule: &Rule, is_inherited: bool) -> Vec<&Check> {
    let is_scoped = rule.label(SCOPE).map_or(is_inherited, |label| label.value.eq_ignore_ascii_case(DATASET));
    match &rule.kind {
        RuleKind::Check(check) => Vec::from_iter((is_scoped && is_on_keys(check)).then_some(&**check)),
        RuleKind::Composite(_, parts) => parts.iter().flat_map(|part| scoped(part, is_scoped)).collect(),
    }
}

/// Its `where`, which for a check of single records lets no delete through.
pub(crate) fn filter_of(check: &Check, delete_when: Option<&str>) -> Option<String> {
    let own = check.filter.as_ref().map(|filter| filter.sql());
    // The line ends keep a comment from swallowing what follows.
    let no_delete =
        delete_when.filter(|_| is_row_level(check)).map(|sql| format!("NOT coalesce(({sql}\n), false)"));
    match (own, no_delete) {
        (Some(own), Some(no_delete)) => Some(format!("({own}\n) AND {no_delete}")),
        (own, no_delete) => own.or(no_delete),
    }
}

/// Labels are free text, so only one that seems meant as a scope is worth a word.
pub(crate) fn lint_scope(rule: &Rule, linter: &mut Linter) {
    let Some(label) = rule.label(SCOPE).filter(|label| rule.span.contains(&label.span.start)) else { return };
    let message = match (&*label.value.to_lowercase(), rule.checks().into_iter().any(is_on_keys)) {
        (DATASET, false) => "only `IsUnique` and `IsPrimaryKey` can look at the whole dataset; use an audit",
        (DATASET | "object", _) | (_, false) => return,
        _ => "this rule sees one object at a time; with the scope `dataset` it also sees what is loaded",
    };
    linter.warn(&label.span, RuleError::new(message));
}
