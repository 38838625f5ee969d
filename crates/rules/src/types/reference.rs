//! Writes the reference in `docs/rules.md` from the definitions.

use std::{env, fs};

use lakegate_dqdl::RuleType;
use lakegate_model::text::listed;

use super::definition;
use crate::definition::Definition;

const MARK: &str =
    "<!-- The rest is generated. To renew it: UPDATE_DOCS=1 cargo test --workspace reference -->\n";

fn section(rule_type: RuleType) -> String {
    let (Definition { dimension, measures, record_passes, metrics, .. }, signature) =
        (definition(rule_type), rule_type.signature());
    let takes_by = signature.is_rule && definition(rule_type).takes_groups;
    let clauses =
        [(signature.takes_where, "where"), (signature.takes_threshold, "threshold"), (takes_by, "by")];
    let clauses = clauses.into_iter().filter_map(|(takes, clause)| takes.then_some(clause));
    let places = [(signature.is_rule, "Rules"), (signature.is_analyzer, "Analyzers")];
    let facts = [
        ("A record passes if", record_passes.unwrap_or_default().to_owned()),
        ("Metrics:", listed(metrics.split_whitespace())),
        ("Takes:", listed(clauses.chain(rule_type.tags().iter().copied()))),
        ("Appears in:", listed(places.into_iter().filter_map(|(stands, place)| stands.then_some(place)))),
        (
            "Dimension:",
            if signature.is_rule { format!("{dimension:?}").to_lowercase() } else { String::new() },
        ),
    ];
    let facts =
        facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(name, fact)| format!("- {name} {fact}\n"));
    format!("\n### {rule_type}\n\n`{}`\n\n{measures}\n\n{}", signature.example, facts.collect::<String>())
}

#[test]
fn the_reference_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");
    let page = fs::read_to_string(path).unwrap();
    let (prose, written) = page.split_once(MARK).unwrap();
    let reference: String = RuleType::ALL.iter().copied().map(section).collect();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, format!("{prose}{MARK}{reference}")).unwrap();
    } else {
        assert!(written == reference, "docs/rules.md is stale; run this test with `UPDATE_DOCS=1`");
    }
}
