//! `composite_rules`, `filtered_rows`, and the corners of DQDL.

use arrow::array::AsArray;
use lakegate_model::Outcome::{Fail, Pass};
use lakegate_model::{CompositeRules, FilteredRows, RuleOptions};

use crate::trial::{Trial, column};

#[test]
fn by_row_a_composite_passes_if_every_record_does() {
    let options = RuleOptions { composite_rules: CompositeRules::Row, ..RuleOptions::default() };
    let by_row = Trial { options, ..Trial::on(column(&["1", "9"])) };
    let either = "(ColumnValues v < 2) or (ColumnValues v > 8)";
    Trial::on(column(&["1", "9"])).rules(either).assert(Fail, &[]);
    by_row.rules(either).assert(Pass, &[]);
    by_row.rules("(ColumnValues v < 1) or (ColumnValues v > 8)").assert(Fail, &[0]);
    // These fall back to the outcomes of their parts.
    by_row.rules("(ColumnValues v < 2 with threshold > 0.9) or (ColumnValues v > 8)").assert(Fail, &[]);
    by_row.rules("(RowCount > 2) or (ColumnValues v > 8)").assert(Fail, &[]);
    by_row.rules("(IsComplete \"nope\") or (ColumnValues v > 8)").assert(Fail, &[]);
}

#[test]
fn a_filtered_record_may_be_tagged_as_skipped() {
    let options = RuleOptions { filtered_rows: FilteredRows::Skipped, ..RuleOptions::default() };
    let trial = Trial { options, ..Trial::on(column(&["1", "2", "3"])) };
    let skipped = |rule| {
        let tags = trial.rules(rule).verdicts[0].tag_columns();
        Vec::from_iter((0..3).filter(|row| tags[2].as_list::<i32>().value_length(*row) == 1))
    };
    assert_eq!(skipped(r#"ColumnValues v > 2 where "v > 1""#), [0]);
    assert_eq!(skipped(r#"(ColumnValues v > 0 where "v > 2") or (ColumnValues v = 2)"#), [0]);
    assert_eq!(skipped(r#"(ColumnValues v > 0 where "v > 2") and (ColumnValues v = 2)"#), [1]);
}

#[test]
fn lengths_take_a_threshold_references_a_filter_and_types_their_other_names() {
    let trial = Trial::on(column(&[r#""1""#, r#""2.5""#, r#""x""#])).beside(column(&[r#""1""#]));
    trial.rules("ColumnLength v = 1 with threshold > 0.6").assert(Pass, &[1]);
    trial.rules("ColumnLength v = 1 with threshold > 0.7").assert(Fail, &[1]);
    trial.rules(r#"ReferentialIntegrity "v" "other.v" >= 0.5 where "v <> 'x'""#).assert(Pass, &[1]);
    trial.rules(r#"ColumnDataType v = "string""#).assert(Pass, &[]);
    for kind in ["int", "numeric"] {
        trial.rules(&format!(r#"ColumnDataType v = "{kind}""#)).assert(Fail, &[2]);
    }
}

#[test]
fn a_distribution_counts_each_record_once() {
    let bins = |analyzers: &str| {
        let trial = Trial::on("n,s\n0,a\n5,a\n10,b\n,\"x]\"\n4.9,a\n");
        let report = trial.run(Some(&format!("Analyzers = [{analyzers}]")), &[]).report;
        Vec::from_iter(
            report.analyzers.iter().map(|(name, count)| format!("{} {count}", name.replace("Column.", ""))),
        )
    };
    assert_eq!(
        bins("Distribution AllColumns with bins = 2, rebin = false, RowCount"),
        [
            "n.Distribution[0, 5) 2",
            "n.Distribution[5, 10] 2",
            "n.Distribution[null] 1",
            r#"s.Distribution["a"] 3"#,
            r#"s.Distribution["b"] 1"#,
            r#"s.Distribution["x]"] 1"#,
            "Dataset.*.RowCount 5",
        ]
    );
    assert_eq!(bins(r#"Distribution "n""#).len(), 21);
}
