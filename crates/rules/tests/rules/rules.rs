use arrow::array::AsArray;
use lakegate_model::Outcome::{Error, Fail, Pass};
use lakegate_model::{Action, RowPolicy};

use crate::trial::{Trial, column};

#[test]
fn a_null_passes_only_inequality_and_its_own_keyword() {
    let trial = Trial::on(column(&["1", "5", "null"]));
    for (condition, failed) in [
        ("> 0", &[2][..]),
        ("between 1 and 6", &[0, 2]),
        ("not between 1 and 6", &[1, 2]),
        ("!= 1", &[0]),
        ("not in [5]", &[1]),
        ("in [5, NULL]", &[0]),
        ("not in [5, NULL]", &[1, 2]),
        ("= NULL", &[0, 1]),
        ("!= NULL", &[2]),
        (r#"in ["1", "5.5", "x"]"#, &[1, 2]),
    ] {
        trial.rules(&format!(r#"ColumnValues "v" {condition}"#)).assert(Fail, failed);
    }
}

#[test]
fn texts_compare_exactly_and_regexes_cover_the_whole_value() {
    let trial = Trial::on(column(&[r#""ab""#, r#""""#, r#""  ""#, "null", r#""ABé""#]));
    trial.rules(r#"ColumnValues "v" in ["ab", EMPTY]"#).assert(Fail, &[2, 3, 4]);
    trial.rules(r#"ColumnValues "v" != WHITESPACES_ONLY"#).assert(Fail, &[2]);
    trial.rules(r#"ColumnValues "v" matches "a|\s*""#).assert(Fail, &[0, 3, 4]);
    trial.rules(r#"ColumnValues "v" not matches "a.""#).assert(Fail, &[0, 3]);
    let lengths = trial.rules(r#"ColumnLength "v" in [0, 3]"#);
    lengths.assert(Fail, &[0, 2]);
    assert_eq!(
        ["Minimum", "Maximum"].map(|end| lengths.metric(&format!("Column.v.{end}Length"))),
        [0.0, 3.0]
    );
}

#[test]
fn long_ids_are_not_rounded() {
    let trial = Trial::on(column(&["9007199254740992", "9007199254740993"]));
    trial.rules(r#"ColumnValues "v" = 9007199254740993"#).assert(Fail, &[0]);
    trial.rules(r#"ColumnValues "v" = "9007199254740993""#).assert(Fail, &[0]);
    trial.rules(r#"IsUnique "v""#).assert(Pass, &[]);
}

#[test]
fn a_threshold_changes_the_outcome_and_no_record() {
    let trial = Trial::on(column(&["1", "2", "3", "-4"]));
    trial.rules(r#"ColumnValues "v" > 0 with threshold >= 0.75"#).assert(Pass, &[3]);
    trial.rules(r#"ColumnValues "v" > 0 with threshold > 0.75"#).assert(Fail, &[3]);
}

#[test]
fn dates_compare_by_day_and_times_by_instant() {
    let trial = Trial::on(column(&[
        r#""2026-03-09""#,
        r#""2026-03-09 11:00""#,
        r#""2026-03-09 13:00""#,
        r#""soon""#,
    ]));
    trial.rules(r#"ColumnValues "v" = "2026-03-09""#).assert(Fail, &[3]);
    trial.rules(r#"ColumnValues "v" >= (now() - 1 days)"#).assert(Fail, &[1, 3]);
    trial.rules(r#"DataFreshness "v" <= 24 hours"#).assert(Fail, &[0, 1, 3]);
    trial.rules(r#"ColumnValues "v" > "2026-02-30""#).assert(Error, &[]);
}

#[test]
fn a_data_type_is_about_casts() {
    let trial = Trial::on(column(&[r#"" 7""#, r#""1.5""#, r#""3000000000""#, r#""29/02""#, "null"]));
    trial.rules(r#"ColumnDataType "v" = "integer""#).assert(Fail, &[2, 3, 4]);
    trial.rules(r#"ColumnDataType "v" != "LONG""#).assert(Fail, &[0, 1, 2]);
    trial.rules(r#"ColumnDataType "v" = "DATE" with format = "dd/MM""#).assert(Fail, &[0, 1, 2, 4]);
    trial.rules(r#"ColumnDataType "v" = "STRING""#).assert(Fail, &[4]);
    trial.rules(r#"ColumnDataType "v" = "TEXT""#).assert(Error, &[]);
}

#[test]
fn every_copy_of_a_key_fails() {
    let trial = Trial::on(column(&["0.0", "-0.0", "2.5", "null"]));
    let unique = trial.rules(r#"IsUnique "v""#);
    unique.assert(Fail, &[0, 1]);
    assert_eq!(unique.metric("Column.v.Uniqueness"), 1.0 / 3.0);
    trial.rules(r#"IsPrimaryKey "v" where "v is null or v > 1""#).assert(Fail, &[3]);
    trial.rules(r#"UniqueValueRatio "v" = 0.5"#).assert(Pass, &[0, 1]);
    trial.rules(r#"DistinctValuesCount "v" = 3"#).assert(Pass, &[]);
    Trial::on(column(&["1", "null", "null"])).rules(r#"IsUnique "v""#).assert(Pass, &[1, 2]);
    Trial::on("a,b\nx,yz\nxy,z\n").rules(r#"IsUnique "a" "b""#).assert(Pass, &[]);
    Trial::on(column(&["[1]", "[2]", "[1]"])).rules(r#"IsUnique "v""#).assert(Fail, &[0, 2]);
}

#[test]
fn statistics_leave_out_nulls() {
    let judged = Trial::on("x,y,same\n2,9,0.1\n4,5,0.1\n,1,0.1\n6,1,0.1\n").rules(
        r#"Sum "x" = 12, Mean "x" = 4, Variance "x" > 2, StandardDeviation "same" = 0, ColumnCorrelation "x" "y" = -1,
           ColumnCorrelation "x" "same" != 5, Entropy "y" > 1"#,
    );
    assert_eq!(judged.outcomes(), [Pass, Pass, Pass, Pass, Pass, Fail, Pass]);
    assert_eq!(judged.metric("Column.x.Variance"), 8.0 / 3.0);
    assert!((judged.metric("Column.y.Entropy") - 1.5 * 2_f64.ln()).abs() < 1e-12);
    assert!(judged.report.rules[5].metrics.is_empty());
}

#[test]
fn a_sum_neither_wraps_nor_loses_small_terms() {
    let largest = i64::MAX.to_string();
    assert_eq!(
        Trial::on(column(&[&largest, &largest])).rules("Sum v > 0").metric("Column.v.Sum"),
        2_f64.powi(64)
    );
    Trial::on(column(&["1e20", "1.5", "-1e20"])).rules("Sum v = 1.5").assert(Pass, &[]);
}

#[test]
fn nothing_to_measure_fails_unless_a_filter_is_the_cause() {
    let rules = r#"RowCount = 0, IsComplete "a", IsUnique "a", DataFreshness "a" < 1 days, ColumnCount = 2"#;
    assert_eq!(Trial::on("a,b\n").rules(rules).outcomes(), [Pass, Fail, Fail, Pass, Pass]);
    let rules = r#"Mean "v" > 0, Mean "v" > 0 where "true", IsComplete "v" where "false", RowCount > 0 where "false""#;
    assert_eq!(Trial::on(column(&["null"])).rules(rules).outcomes(), [Fail, Pass, Pass, Fail]);
}

#[test]
fn a_composite_combines_outcomes_and_records_separately() {
    let trial = Trial::on("id,a,b\n1,1,\n2,,2\n3,,\n");
    trial.rules("(IsComplete a) or (IsComplete b)").assert(Fail, &[2]);
    trial.rules("((IsComplete a) or (IsComplete b)) and (ColumnValues b != 2)").assert(Fail, &[1, 2]);
    trial.rules("(IsComplete a) or (RowCount = 3)").assert(Pass, &[]);
    trial.rules(r#"(IsComplete a) or (IsComplete b where "nope")"#).assert(Error, &[]);
}

#[test]
fn names_ignore_case_and_reach_into_structs() {
    let trial = Trial::on("{\"Buyer\":{\"zip\":\"1\"}}\n{\"Buyer\":null}\n");
    trial.rules(r#"IsComplete "buyer.ZIP""#).assert(Fail, &[1]);
    let exists =
        trial.rules(r#"ColumnExists "Buyer.zip", ColumnExists "buyer", ColumnNamesMatchPattern "^[a-z]""#);
    assert_eq!(exists.outcomes(), [Pass, Fail, Fail]);
}

#[test]
fn only_a_rule_that_decides_fates_is_reported_as_unjudged() {
    let judged = Trial::on(column(&["1"])).rules(
        r#"IsComplete "w", IsComplete "x" labels=["on_row_failure"="keep"], Mean "y" > 0, DetectAnomalies "Rows""#,
    );
    assert_eq!(judged.outcomes(), [Fail, Fail, Fail, Error]);
    assert_eq!(
        judged.report.unevaluated,
        [r#"`IsComplete "w"` cannot evaluate records: there is no column `w`; the columns are `v`"#]
    );
}

#[test]
fn a_label_overrides_the_policy_and_tags_name_each_rule_once() {
    let trial = Trial { on_row_failure: RowPolicy::Drop, ..Trial::on(column(&["null", "2"])) };
    let tagging = r#"ColumnValues v != 2 labels=["on_row_failure"="tag"]"#;
    let judged = trial.rules(&format!("IsComplete v, {tagging}, RowCount = 0"));
    let verdicts = &judged.verdicts[0];
    let rows = |action| Vec::from_iter(verdicts.rows_with(action).set_indices());
    assert_eq!([Action::Drop, Action::Warn, Action::Quarantine].map(rows), [vec![0], vec![1], vec![]]);
    assert!(judged.tags && !trial.rules("IsComplete v").tags);

    let columns = verdicts.tag_columns();
    let only = |list: usize| {
        columns[list].as_list::<i32>().value(0).as_string::<i32>().iter().flatten().collect::<String>()
    };
    assert_eq!([0, 1, 2].map(only), [&judged.report.rules[1].rule, "IsComplete v", "RowCount = 0"]);
    let kinds =
        lakegate_model::tag_columns().into_iter().map(|column| lakegate_reader::arrow_type(&column.kind));
    assert!(kinds.eq(columns.iter().map(|column| column.data_type().clone())));
}

#[test]
fn analyzers_record_metrics_and_judge_nothing() {
    let judged = Trial::on("n,t\n1,ab\n,ab\n3,c\n")
        .run(Some("Analyzers = [AllStatistics n, ColumnValues t, Mean nope]"), &[]);
    let metric = |name: &str| judged.report.analyzers[name];
    let names = ["Dataset.*.RowCount", "Column.n.Maximum", "Column.n.Mean", "Column.t.MinimumLength"];
    assert_eq!(names.map(metric), [3.0, 3.0, 2.0, 1.0]);
    assert!(judged.report.rules.is_empty() && judged.failed().is_empty());
    assert!(
        judged.report.notices[0].starts_with("the analyzer `Mean nope` recorded nothing: there is no column")
    );
}
