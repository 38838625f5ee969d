use lakegate_model::Outcome::{Error, Fail, Pass};
use lakegate_model::{HistoryPoint, Rows, RunResult, State};

use crate::trial::{Judged, Trial, column, now};

fn after(row_counts: &[Option<f64>]) -> Trial {
    let past = |count: &Option<f64>| HistoryPoint {
        at: now(),
        metrics: count.map(|count| ("Dataset.*.RowCount".to_owned(), count)).into_iter().collect(),
        ..HistoryPoint::default()
    };
    Trial { history: row_counts.iter().map(past).collect(), ..Trial::on(column(&["1", "2", "3", "4"])) }
}

fn stored(judged: Judged) -> HistoryPoint {
    HistoryPoint::of(&RunResult {
        version: 1,
        run_id: String::new(),
        dataset: None,
        audit: None,
        source: String::new(),
        state: State::Succeeded,
        loaded: true,
        score: None,
        rows: Rows::default(),
        causes: Vec::new(),
        rules: judged.report.rules,
        analyzers: judged.report.analyzers,
        notices: Vec::new(),
        widened: Vec::new(),
        outputs: Vec::new(),
        hold: None,
        failed_after_load: false,
        over_budget: false,
        backfill: false,
        withdrawn: None,
        closed: None,
        owner: None,
        config_version: None,
        landed_at: None,
        event_time: None,
        generation: 0,
        started_at: now(),
        duration_ms: 0,
    })
}

#[test]
fn functions_see_the_latest_values_of_the_metric() {
    let trial = after(&[Some(2.0), None, Some(6.0), Some(1.0), Some(11.0)]);
    for four in [
        "last() * 2",
        "avg(last(2))",
        "median(last(99))",
        "std(last(2)) * 2",
        "index(last(3), 1) - 2",
        "abs(min(last(3)) - 5)",
        "sum(last(3)) + max(last(4)) / 5",
    ] {
        trial.rules(&format!("RowCount = {four}")).assert(Pass, &[]);
    }
    for wrong in ["last(2)", "index(last(2), 2)", "last(0)", "mean(last(2))", "NULL"] {
        trial.rules(&format!("RowCount != {wrong}")).assert(Error, &[]);
    }
}

#[test]
fn a_first_run_compares_with_zero() {
    let judged = after(&[]).rules("RowCount < last(), RowCount > avg(last(3))");
    assert_eq!(judged.outcomes(), [Fail, Pass]);
    assert_eq!(judged.message(), "found 4 records; the rule wants `< 0`");
}

#[test]
fn no_more_history_is_read_than_is_needed() {
    let trial = after(&[Some(1.0); 50]);
    trial.rules("RowCount > 1");
    assert_eq!(trial.longest_history_asked.get(), 0);
    trial.rules("RowCount > avg(last(3))");
    assert_eq!(trial.longest_history_asked.get(), 3);
}

#[test]
fn rules_that_share_a_metric_name_keep_their_own_history() {
    let rules = r#"RowCount = last(), RowCount = last() where "v > 1", RowCount = last() where "v > 2",
        CustomSql "select min(v) from primary" = last(), CustomSql "select max(v) from primary" = last(),
        ColumnValues v > 1 with threshold = last(), ColumnValues v > 3 with threshold = last()"#;
    let mut trial = after(&[]);
    let first = trial.rules(rules);
    assert_eq!(first.outcomes(), [Fail; 7]);
    trial.history = vec![stored(first)];
    assert_eq!(trial.rules(rules).outcomes(), [Pass; 7]);
}

#[test]
fn every_type_can_be_watched_and_fails_no_record() {
    let usual = "n,m,s\n1,2,a\n2,4,b\n3,6,c\n4,8,d\n";
    let odd = format!("n,m,s,new\n{}9,5,longer,x\n", ",1,a,x\n70,3,a,x\n".repeat(9));
    for watched in [
        "RowCount",
        "ColumnCount",
        "Completeness n",
        "Uniqueness s",
        "UniqueValueRatio s",
        "DistinctValuesCount s",
        "Mean n",
        "Sum n",
        "StandardDeviation n",
        "Entropy s",
        "ColumnLength s",
        "ColumnValues n",
        "ColumnCorrelation n m",
        r#""CustomSQL" "select max(n) from primary""#,
    ] {
        let rule = format!("DetectAnomalies {watched}");
        let first = Trial::on(usual).rules(&rule);
        first.assert(Pass, &[]);
        assert!(first.message().contains("history is too short"), "{}", first.message());
        let history = vec![stored(first); 3];
        Trial { history: history.clone(), ..Trial::on(usual) }.rules(&rule).assert(Pass, &[]);
        let judged = Trial { history, ..Trial::on(&odd) }.rules(&rule);
        judged.assert(Fail, &[]);
        assert!(!stored(judged).incidents.is_empty());
    }
}

#[test]
fn the_range_is_reported_and_later_points_have_no_part_in_it() {
    let mut trial = after(&[Some(1000.0); 5]);
    let judged = trial.rules("DetectAnomalies RowCount");
    assert_eq!(
        judged.message(),
        "`Dataset.*.RowCount` is 4, below the expected range of 951.2 to 1,051 (from 5 earlier values)"
    );
    assert!(judged.report.rules[0].expected["Dataset.*.RowCount"].contains(960.0));
    trial.history[..3].iter_mut().for_each(|past| past.at += chrono::TimeDelta::days(1));
    assert!(trial.rules("DetectAnomalies RowCount").message().ends_with("2 of 3 earlier values"));
}
