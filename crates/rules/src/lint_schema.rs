use std::cell::Cell;

use chrono::{DateTime, Utc};
use lakegate_dqdl::Ruleset;
use lakegate_model::{Diagnostic, Outcome};
use lakegate_reader::Records;

use crate::analyzer;
use crate::binder::Binder;
use crate::check::BoundCheck;
use crate::context::Context;
use crate::error::{BindError, EvaluationError, RuleError};
use crate::groups::Grouping;
use crate::sensitive::{exposed_column, without_history};
use crate::types::{definition, watched};

/// Warns of each rule and analyzer that cannot work on the columns of `empty`, a table without records. What a
/// rule says of references and files is not looked at.
pub fn lint_schema(
    ruleset: &Ruleset,
    empty: &Records,
    now: DateTime<Utc>,
    is_sensitive: &dyn Fn(&str) -> bool,
) -> Result<Vec<Diagnostic>, EvaluationError> {
    let wants_reference = Cell::new(false);
    let context = Context {
        is_backfill: true,
        reference: &|_| {
            wants_reference.set(true);
            Ok(None)
        },
        is_sensitive,
        ..Context::isolated(now)
    };
    let mut binder = Binder::new(empty, &context);
    let of_rules = ruleset.rules.iter().flat_map(|rule| rule.checks()).map(|check| (check.clone(), true));
    let of_analyzers = ruleset.analyzers.iter().flat_map(|each| analyzer::checks(each, &binder.primary));
    let checks: Vec<_> = of_rules.chain(of_analyzers.map(|check| (check, false))).collect();

    let mut findings = Vec::new();
    for rule in &ruleset.rules {
        // What no column could cure is for `lint` to tell.
        if let Err(RuleError { outcome: Outcome::Fail, message }) = Grouping::of(rule, &binder.primary) {
            findings.push(Diagnostic::warning(&ruleset.source, rule.span.clone(), message));
        }
    }
    for (check, is_rule) in checks {
        wants_reference.set(false);
        let measured = watched(&check).ok().flatten().unwrap_or_else(|| check.clone());
        let definition = definition(measured.rule_type);
        let fault = match definition.lint_schema {
            _ if check.reads_history()
                && let Some(column) = exposed_column(&measured, &binder) =>
            {
                Some(without_history(&column).message)
            }
            Some(lint) => lint(&measured, &binder)?,
            None if is_rule => {
                BindError::split(BoundCheck::bind(&check, &mut binder))?.err().map(|why| why.message)
            }
            None => BindError::split((definition.bind_analyzer)(&check, &mut binder))?
                .err()
                .map(|why| why.message),
        };
        let fault = fault.filter(|_| !wants_reference.get());
        findings.extend(fault.map(|message| Diagnostic::warning(&ruleset.source, check.span, message)));
    }
    Ok(findings)
}
