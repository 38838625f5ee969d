//! The normal form, and text that has been damaged at random.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{parse, rule};

/// Rules as written, and their normal forms.
const FORMS: &[(&str, &str)] = &[
    ("RowCount>-1.50", "RowCount > -1.50"),
    ("RowCount ! = avg( last( 3 ) )*( 1-0.1 )", "RowCount != avg(last(3)) * (1 - 0.1)"),
    (
        r#"ColumnCorrelation of a and "b c" not between 0 and 1"#,
        r#"ColumnCorrelation a "b c" not between 0 and 1"#,
    ),
    (r#"ColumnValues "a" not in [ "x\"" , null, empty ]"#, r#"ColumnValues "a" not in ["x\"",NULL,EMPTY]"#),
    (r#"ColumnValues a not matches"\d+"where"b""#, r#"ColumnValues a not matches "\d+" where "b""#),
    (
        r#"ColumnValues a between"2024-01-31"and( now()-3 days )"#,
        r#"ColumnValues a between "2024-01-31" and (now() - 3 days)"#,
    ),
    (r#"CustomSQL "select 1"=1"#, r#"CustomSql "select 1" = 1"#),
    (
        r#"FileSize > 5 labels = [ "a" = "\2024-01-31" ] with filterOrder=[ "x", "y" ] with THRESHOLD>0.5"#,
        r#"FileSize > 5 B with threshold > 0.5 with filterOrder = ["x","y"] labels=["a"="\2024-01-31"]"#,
    ),
    (
        "RowCount > 0 or RowCount > 1 and (IsComplete a) or ((IsUnique a) or (IsUnique b))",
        "(RowCount > 0) OR ((RowCount > 1) AND (IsComplete a)) OR (IsUnique a) OR (IsUnique b)",
    ),
    (
        r#"((IsUnique a) and (IsUnique b) labels=["x"="\""]) labels=["y"=""]"#,
        r#"((IsUnique a) AND (IsUnique b labels=["x"="\""])) labels=["y"=""]"#,
    ),
];

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "", " ", "\"", "\\", "(", ")", "[", "]", ",", "$", "$c", "#", "\r", "-", ".", "é", "\u{feff}", "\0", "=", "9",
    "99999999999999999999", " and ", " or ", " not ", " in ", " with ", " where ", " null ", "now()", " days ",
    "\"12:00\"", "Rules", " labels=",
];

#[test]
fn the_normal_form_is_canonical() {
    for (written, normal) in FORMS {
        assert_eq!(rule(written).to_string(), *normal);
        assert_eq!(rule(normal).to_string(), *normal);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(3_000)
    })]

    #[test]
    fn mangled_text_is_explained_or_has_a_normal_form(
        (written, _) in select(FORMS),
        edits in prop::collection::vec((any::<Index>(), 0..4_usize, select(SCRAPS)), 1..4),
    ) {
        let mut text = format!(r#"c = "x" Rules = [ {written} ] Analyzers = [ Sum $c ]"#);
        for (position, length, scrap) in edits {
            let start = text.floor_char_boundary(position.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + length), scrap);
        }
        match parse(&text) {
            Ok(ruleset) => {
                for normal in ruleset.rules.iter().map(ToString::to_string) {
                    prop_assert_eq!(rule(&normal).to_string(), normal);
                }
            }
            Err(errors) => prop_assert_eq!(errors.to_string().matches("= help: ").count(), errors.0.len()),
        }
    }
}
