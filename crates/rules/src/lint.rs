use lakegate_dqdl::{Check, Rule, RuleKind, Ruleset};
use lakegate_model::text::listed;
use lakegate_model::{Diagnostic, RowPolicy};
use lakegate_sql::check_predicate;

use crate::dynamic::{self, IMAGINED_RUNS};
use crate::error::{BindError, RuleError};
use crate::linter::Linter;
use crate::rule::{is_row_level, policy_named};
use crate::types::{definition, target_of, watched};

/// Finds the rules that would end as `ERROR`. Glue accepts such a ruleset, so these are warnings; only an
/// `on_row_failure` label that names no policy is an error.
pub fn lint(ruleset: &Ruleset) -> Vec<Diagnostic> {
    let mut linter = Linter { ruleset, findings: Vec::new() };
    for rule in &ruleset.rules {
        lint_policy(rule, &mut linter);
        crate::scope::lint_scope(rule, &mut linter);
        linter.expect(&rule.span, crate::groups::columns_of(rule));
        rule.checks().into_iter().for_each(|check| lint_check(check, &mut linter));
    }
    for analyzer in &ruleset.analyzers {
        (definition(analyzer.rule_type).lint_analyzer)(analyzer, &mut linter);
    }
    linter.findings
}

/// An error for each rule that needs more than one record, as a dataset that Firehose feeds has none to give.
pub fn lint_record_wise(ruleset: &Ruleset) -> Vec<Diagnostic> {
    let is_record_wise =
        |check: &&Check| definition(check.rule_type).is_record_wise && !check.reads_history();
    let refusal = |check: &Check| {
        let message = "this rule needs a whole object, and Firehose hands over single records";
        Diagnostic::error(&ruleset.source, check.span.clone(), message)
            .with_help("move it to an audit of the table that Firehose writes")
    };
    ruleset.rules.iter().flat_map(Rule::checks).filter(|check| !is_record_wise(check)).map(refusal).collect()
}

fn lint_policy(rule: &Rule, linter: &mut Linter) {
    if let Some(label) = rule.label(RowPolicy::KEY) {
        // A default label stands outside the rule, and is meant for whichever rules it suits.
        let is_own = rule.span.contains(&label.span.start);
        match policy_named(&label.value) {
            None => {
                let message = format!("`{}` is no value of `{}`", label.value, RowPolicy::KEY);
                let help = format!("use one of {}", listed(RowPolicy::NAMES.map(|(name, _)| name)));
                linter.add(
                    Diagnostic::error(&linter.ruleset.source, label.span.clone(), message).with_help(help),
                );
            }
            Some(RowPolicy::Quarantine | RowPolicy::Drop) if is_own && !is_row_level(rule) => {
                let message = "this rule fails no single record; use `on_ruleset_failure` to act on it";
                linter.warn(&label.span, RuleError::new(message));
            }
            Some(_) => {}
        }
    }
    lint_inner_policies(rule, linter);
}

fn lint_inner_policies(rule: &Rule, linter: &mut Linter) {
    let RuleKind::Composite(_, parts) = &rule.kind else { return };
    for part in parts {
        if let Some(label) = part.label(RowPolicy::KEY) {
            let message =
                "this label has no effect on a part of a rule; put it after parentheses around the whole";
            linter.warn(&label.span, RuleError::new(message));
        }
        lint_inner_policies(part, linter);
    }
}

fn lint_check(check: &Check, linter: &mut Linter) {
    if let Some(filter) = &check.filter {
        linter.sql(filter, check_predicate(&filter.sql()));
    }
    match watched(check) {
        Ok(Some(watched)) => lint_check(&watched, linter),
        Ok(None) => (definition(check.rule_type).lint)(check, linter),
        Err(error) => linter.warn(&check.span, error),
    }
    for number in target_of(check).iter().flat_map(|target| target.operands()) {
        let imagined = dynamic::evaluate(number, &mut |count| Ok(vec![1.0; count.min(IMAGINED_RUNS)]));
        if let Err(BindError::Rule(error)) = imagined {
            linter.warn(&check.span, error);
        }
    }
}
