//! Each bound, from both sides.

use lakegate_dqdl::Ruleset;
use lakegate_model::Diagnostics;

use crate::{parse, parse_rules};

#[track_caller]
fn assert_bound(most: usize, words: &str, sized: impl Fn(usize) -> Result<Ruleset, Diagnostics>) {
    assert_eq!(sized(most).err().map(|errors| errors.0[0].message.clone()), None);
    let message = &sized(most + 1).map(drop).unwrap_err().0[0].message;
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_size_of_the_text() {
    let start = "Rules = [ RowCount > 0 ] #";
    assert_bound(4 << 20, "larger than 4 MiB", |bytes| {
        parse(&(start.to_owned() + &"x".repeat(bytes - start.len())))
    });
}

#[test]
fn the_number_of_rules() {
    assert_bound(20_000, "more than 20,000", |count| parse_rules(&vec!["RowCount > 0"; count].join(",")));
}

#[test]
fn the_depth_of_every_kind_of_nesting() {
    for (before, open, core) in [
        ("", "(", "RowCount > 0"),
        ("", "RowCount > 0 or RowCount > 1 and (", "RowCount > 2"),
        ("RowCount > ", "(1 + ", "1"),
        ("RowCount > ", "abs(", "1"),
    ] {
        let nested =
            |depth| parse_rules(&format!("{before}{}{core}{}", open.repeat(depth), ")".repeat(depth)));
        assert_bound(64, "nested more than 64", nested);
        assert!(nested(10_000).is_err());
    }
}

#[test]
fn a_long_run_of_operators_is_no_nesting() {
    for text in
        [vec!["(RowCount > 0)"; 20_000].join(" OR "), format!("RowCount > 0{}", " + 1".repeat(20_000))]
    {
        assert!(parse_rules(&text).unwrap().rules[0].to_string() == text);
    }
}

#[test]
fn what_constants_expand_to() {
    let constant = "x".repeat(1 << 20);
    assert_bound(63, "expand to more than 64 MiB", |uses| {
        parse(&format!("a = \"{constant}\" Rules = [ {} ]", vec!["IsComplete $a"; uses].join(",")))
    });
}

#[test]
fn labels() {
    let pairs = |count| (0..count).map(|key| format!(r#""{key}"="""#)).collect::<Vec<_>>().join(",");
    let labelled = |pairs: String| parse_rules(&format!("RowCount > 0 labels=[{pairs}]"));
    assert_bound(10, "more than 10 labels", |count| labelled(pairs(count)));
    assert_bound(128, "key is empty or too long", |length| {
        labelled(format!(r#""{}"="""#, "é".repeat(length)))
    });
    assert_bound(256, "value is too long", |length| labelled(format!(r#""a"="{}""#, "é".repeat(length))));
    assert_bound(9, "more than 10 labels in all", |count| {
        parse(&format!(r#"DefaultLabels = [{}] Rules = [ RowCount > 0 labels=["own"=""] ]"#, pairs(count)))
    });
}

#[test]
fn the_number_of_messages() {
    let many = |rule| parse_rules(&[rule; 500].join(","));
    assert_eq!(many("Nonsense").unwrap_err().0.len(), 20);
    assert_eq!(many("RowCount > 0 with a = 1").unwrap().warnings.len(), 100);
}
