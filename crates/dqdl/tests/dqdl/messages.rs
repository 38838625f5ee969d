//! What a user is told of each kind of mistake.

use insta::assert_snapshot;
use lakegate_dqdl::Ruleset;
use lakegate_model::Diagnostics;

use crate::{parse, parse_rules};

/// Each text, then each of its errors or warnings: the text at its place, the message and the help.
fn report(parse: fn(&str) -> Result<Ruleset, Diagnostics>, texts: &[&str]) -> String {
    let mut report = String::new();
    for text in texts {
        report += &format!("{text}\n");
        for found in parse(text).map_or_else(|errors| errors.0, |ruleset| ruleset.warnings) {
            let place = &found.source.text[found.span];
            report += &format!(
                "  {:?} at <{place}>: {}\n  {}\n",
                found.severity,
                found.message,
                found.help.unwrap()
            );
        }
    }
    report
}

#[test]
fn one_mistake_does_not_hide_the_next() {
    let text = "Rules = [\n  IsComplet \"id\",\n  RowCount > 0,\n  Completeness \"email\" > 95%\n]";
    assert_snapshot!(parse(text).unwrap_err(), @r#"
    error: unknown rule type `IsComplet`
     --> orders.dqdl:2:3
      |
    2 |   IsComplet "id",
      |   ^^^^^^^^^
      |
      = help: did you mean `IsComplete`?

    error: expected `,` or `]`, found `%`
     --> orders.dqdl:4:28
      |
    4 |   Completeness "email" > 95%
      |                            ^
      |
      = help: a share is a number from 0 to 1: write 95% as `0.95`
    "#);
}

#[test]
fn slips_from_other_languages() {
    let rules = [
        "IsComplete 'id'",
        "IsComplete “id”",
        "RowCount == 5",
        "RowCount > 1e3",
        "RowCount > 0,",
        "RowCount > 0 // why",
        "ColumnValues a in (1, 2)",
        "ColumnValues a = true",
        "ColumnValues a > now() - 1 days",
        "DataFreshness a < 1 day",
        "FileSize < 5MB",
    ];
    assert_snapshot!(report(parse_rules, &rules), @r#"
    IsComplete 'id'
      Error at <'>: `IsComplete` takes 1 argument, but has 0
      strings and names take double quotes: `"…"`
    IsComplete “id”
      Error at <“>: `IsComplete` takes 1 argument, but has 0
      replace the typographic quotes with straight ones: `"…"`
    RowCount == 5
      Error at <=>: expected a value, found `=`
      write a single `=`
    RowCount > 1e3
      Error at <1e3>: expected a value, found `1e3`
      write the number as `1000`
    RowCount > 0,
      Error at <]>: expected a rule, found `]`
      remove the last comma
    RowCount > 0 // why
      Error at </>: expected a value, found `/`
      a comment begins with `#`
    ColumnValues a in (1, 2)
      Error at <(>: expected `[`, found `(`
      a list takes square brackets: `in [1, 2]`
    ColumnValues a = true
      Error at <true>: expected a value, found `true`
      DQDL has no boolean values; write `"true"`
    ColumnValues a > now() - 1 days
      Error at <->: expected `,` or `]`, found `-`
      put it in parentheses: `(now() - 3 days)`
    DataFreshness a < 1 day
      Error at <day>: expected a unit or the end of the condition, found `day`
      write `1 days`
    FileSize < 5MB
      Error at <5MB>: expected a value, found `5MB`
      write `5 MB`
    "#);
}

#[test]
fn rules_that_do_not_fit_their_type() {
    let rules = [
        r#"IsComplete "a" and IsUnique "a""#,
        r#"IsComplete "a" IsUnique "a""#,
        r#"IsComplete "a" > 0.9"#,
        r#"Completeness "a""#,
        r#"Completeness "a" = "1.0""#,
        r#"Mean "a" > 1 with threshold > 0.9"#,
        r#"ColumnCount = 1 where "a""#,
        r#"ColumnValues "a" > "2024-01-31 10:00:00""#,
        r#"ColumnValues "a" in ["2024-01-31", "n/a"]"#,
        r#"FileFreshness > "25:30""#,
        r#"FileFreshness > "9:30 AM" with timeZone = "Mars""#,
    ];
    assert_snapshot!(report(parse_rules, &rules), @r#"
    IsComplete "a" and IsUnique "a"
      Error at <IsUnique>: `IsComplete` takes 1 argument, but has 3
      put each rule in parentheses: `(IsComplete "a") and (IsUnique "a")`
    IsComplete "a" IsUnique "a"
      Error at <IsUnique>: `IsComplete` takes 1 argument, but has 3
      put a comma before `IsUnique`
    IsComplete "a" > 0.9
      Error at <>>: `IsComplete` takes no condition
      remove the condition, or use `Completeness`
    Completeness "a"
      Error at <]>: expected a condition for `Completeness`, found `]`
      for example: `Completeness "email" > 0.9`
    Completeness "a" = "1.0"
      Error at <= "1.0">: `Completeness` compares with a number, not a string
      for example: `Completeness "email" > 0.9`
    Mean "a" > 1 with threshold > 0.9
      Error at <with threshold>: `Mean` takes no threshold
      remove it; only `ColumnLength`, `ColumnValues`, `ColumnDataType`, `CustomSql`, `FileFreshness`, `FileSize` take one
    ColumnCount = 1 where "a"
      Error at <where>: `ColumnCount` takes no `where`
      remove it
    ColumnValues "a" > "2024-01-31 10:00:00"
      Error at <"2024-01-31 10:00:00">: strings have no order
      a number takes no quotes, and a date is exactly `"2026-01-31"`; to compare strings or timestamps, use SQL
    ColumnValues "a" in ["2024-01-31", "n/a"]
      Error at <"n/a">: a string stands beside a date or time
      DQDL takes a string of this shape for a date or a time; as a value, `"\2024-01-31"` is plain text
    FileFreshness > "25:30"
      Error at <"25:30">: there is no time `25:30`
      write `"00:00"` to `"23:59"`, or `"12:00 AM"` to `"11:59 PM"`
    FileFreshness > "9:30 AM" with timeZone = "Mars"
      Error at <with timeZone = "Mars">: unknown time zone `Mars`
      use an IANA name, such as `"Europe/Paris"`
    "#);
}

#[test]
fn documents_of_the_wrong_shape() {
    let documents = [
        "rules = [ RowCount > 0 ]",
        "Rules = []",
        "Rules = [ RowCount > 0",
        r#"Rules = [ IsComplete "a, IsUnique "b" ]"#,
        "Analyzers = [ RowCount ] Rules = [ RowCount > 0 ]",
        "Analyzers = [ RowCount > 0 ]",
        r#"states = ["NY"] Rules = [ ColumnValues a in $state, IsComplete $states ]"#,
    ];
    assert_snapshot!(report(parse, &documents), @r#"
    rules = [ RowCount > 0 ]
      Error at <rules>: expected `Rules`, found `rules`
      letter case counts; write `Rules`
    Rules = []
      Error at <Rules = []>: the ruleset has no rule and no analyzer
      a ruleset looks like this: `Rules = [ IsComplete "id", RowCount > 0 ]`
    Rules = [ RowCount > 0
      Error at <>: expected `,` or `]`, found the end of the text
      close the section with `]`
    Rules = [ IsComplete "a, IsUnique "b" ]
      Error at <">: this string is not closed
      end it with `"`; inside a string, write a quote as `\"` and a last backslash as `\\`
    Analyzers = [ RowCount ] Rules = [ RowCount > 0 ]
      Error at <Rules>: `Rules` is out of place
      each section stands once, in the order `Metadata`, `DataSources`, constants, `DefaultLabels`, `Rules`, `Analyzers`
    Analyzers = [ RowCount > 0 ]
      Error at <>>: an analyzer takes nothing but its arguments
      remove the rest, or move it to `Rules`
    states = ["NY"] Rules = [ ColumnValues a in $state, IsComplete $states ]
      Error at <$state>: unknown constant `$state`
      did you mean `$states`?
      Error at <$states>: `$states` is a list
      a list can only follow `in`: `in $states`
    "#);
}

#[test]
fn valid_rules_that_may_surprise() {
    let rules = [
        "RowCount > 2 + 3 * 4",
        "RowCount > 2 * 3 + 4",
        r#"IsUnique "a" and IsComplete "b""#,
        "FileSize > 1 B with recentfiles = 1",
        r#"(IsComplete a) or (IsComplete b) labels=["on_row_failure"="keep"]"#,
    ];
    assert_snapshot!(report(parse_rules, &rules), @r#"
    RowCount > 2 + 3 * 4
      Warning at <2 + 3 * 4>: this is 20, not 14: DQDL works from left to right
      say what you mean with parentheses: `a + (b * c)` or `(a + b) * c`
    RowCount > 2 * 3 + 4
    IsUnique "a" and IsComplete "b"
      Warning at <IsComplete>: `IsComplete` is taken as an argument of `IsUnique`
      put each rule in parentheses: `(IsComplete "a") and (IsUnique "a")`; or, if it is an argument, put it in double quotes
    FileSize > 1 B with recentfiles = 1
      Warning at <recentfiles>: `FileSize` ignores the tag `recentfiles`
      did you mean `recentFiles`?
    (IsComplete a) or (IsComplete b) labels=["on_row_failure"="keep"]
      Warning at <"on_row_failure"="keep">: `on_row_failure` has no effect on a part of a composite
      label the whole rule: `((A) or (B)) labels=[…]`
    "#);
}

#[test]
fn a_ruleset_that_was_pasted_with_its_wrapping_is_told_so() {
    for (text, message) in [
        ("import sys\nruleset = \"\"\"\nRules = [ IsComplete \"a\" ]\n\"\"\"", "this is Python"),
        ("'''Rules = [ RowCount > 0 ]'''", "this is Python"),
        (r#"{"Name": "a", "Ruleset": "Rules = [ IsComplete \"a\" ]"}"#, "this is JSON"),
        (r#""Rules = [ IsComplete \"a\" ]""#, "this is JSON"),
        (r#"Rules = [ IsComplete \"a\" ]"#, "this quote is escaped"),
    ] {
        let errors = lakegate_dqdl::parse(&lakegate_model::SourceText::new("a", text)).unwrap_err();
        assert!(errors.0[0].message.starts_with(message), "{errors}");
    }
}
