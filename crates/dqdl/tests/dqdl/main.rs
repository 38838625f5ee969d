//! Rulesets as a user writes them, and the messages as a user sees them.
#![cfg(test)]

mod grammar;
mod limits;
mod messages;
mod round_trip;

use lakegate_dqdl::{Rule, Ruleset};
use lakegate_model::{Diagnostics, SourceText};

fn parse(text: &str) -> Result<Ruleset, Diagnostics> {
    lakegate_dqdl::parse(&SourceText::new("orders.dqdl", text))
}

fn parse_rules(rules: &str) -> Result<Ruleset, Diagnostics> {
    parse(&format!("Rules = [ {rules} ]"))
}

fn rule(text: &str) -> Rule {
    parse_rules(text).unwrap_or_else(|errors| panic!("{errors}")).rules.remove(0)
}
