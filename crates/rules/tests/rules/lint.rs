use lakegate_dqdl::RuleType;
use lakegate_model::Severity::{self, Error, Warning};

use crate::trial::ruleset;

fn findings(text: &str) -> Vec<(Severity, &str)> {
    lakegate_rules::lint(&ruleset(text))
        .into_iter()
        .map(|found| (found.severity, &text[found.span]))
        .collect()
}

#[test]
fn a_rule_that_would_be_an_error_gets_a_warning_at_the_place() {
    for (rule, place) in [
        (r#"IsComplete a where "b = \"x\" and sum(c) > 1""#, "sum"),
        (r#"CustomSql "select lenght(a) from primary" > 1"#, "lenght"),
        (r#"ColumnValues a matches "[a-""#, "[a-"),
        (r#"ColumnDataType a = "TEXT""#, r#"ColumnDataType a = "TEXT""#),
        ("ColumnValues a > last()", "ColumnValues a > last()"),
        ("DetectAnomalies Mean", "DetectAnomalies Mean"),
        (r#"DetectAnomalies "CustomSQL" "select lenght(a) from primary""#, "lenght"),
        ("RowCount > last(5)", "RowCount > last(5)"),
        (r#"RowCount > 5 labels=["on_row_failure"="drop"]"#, r#""on_row_failure"="drop""#),
    ] {
        assert_eq!(findings(&format!("Rules = [{rule}]")), [(Warning, place)]);
    }
}

#[test]
fn an_unknown_policy_is_one_error_however_many_rules_inherit_it() {
    let text = r#"DefaultLabels = ["on_row_failure"="skip"] Rules = [IsComplete a, IsComplete b]"#;
    assert_eq!(findings(text), [(Error, r#""on_row_failure"="skip""#)]);
}

#[test]
fn the_example_of_each_rule_is_clean() {
    for rule_type in RuleType::ALL.iter().filter(|rule_type| rule_type.signature().is_rule) {
        let text = format!("Rules = [{}]", rule_type.signature().example);
        assert_eq!(findings(&text), [], "{text}");
    }
}

#[test]
fn a_regex_with_the_doubled_backslashes_of_python_gets_a_warning() {
    for (regex, count) in [
        (r"\\d{5}", 1),
        (r"[\\w]+", 1),
        (r".*\\.org", 1),
        (r"\\+1", 1),
        (r"\\(0\\)", 1),
        (r"a\\-b", 1),
        (r"\\p{L}", 1),
        (r"\d{5}", 0),
        (r"C:\\data\\.*", 0),
        (r"\w\\d", 0),
    ] {
        let text = format!(r#"Rules = [ColumnValues a matches "{regex}"]"#);
        assert_eq!(findings(&text).len(), count, "{regex}");
    }
}
