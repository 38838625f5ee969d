//! `labels=["by"=…]`, as far as it needs no history.

use lakegate_model::Outcome::{Error, Fail, Pass};
use serde_json::json;

use crate::trial::Trial;

const BY: &str = r#"labels=["by"="g"]"#;

fn records(seed: u64, count: usize) -> Vec<(u8, String)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut record = |id| {
        let (g, n, x) =
            (rng.u8(..4), (rng.u8(..5) > 0).then(|| rng.u8(..12)), f64::from(rng.u8(..)) / 4.0 + 0.125);
        (g, format!("{}\n", json!({"id": id, "g": g, "n": n, "x": x, "s": "abc"[..rng.usize(1..=3)]})))
    };
    (0..count).map(&mut record).collect()
}

#[test]
fn a_group_is_judged_as_its_records_would_be_alone() {
    let rules = [
        "RowCount > 10",
        r#"RowCount > 5 where "x > 30""#,
        "Completeness n > 0.8",
        "IsUnique n",
        "IsPrimaryKey n s",
        "UniqueValueRatio n > 0.5",
        "DistinctValuesCount n > 8",
        "Entropy n > 2",
        "Mean n > 5",
        "Sum x > 300",
        "Variance x > 300",
        "ColumnCorrelation n x > 0",
        "ColumnLength s > 1 with threshold > 0.6",
        "ColumnValues n > 2 with threshold > 0.6",
        r#"ReferentialIntegrity "n" "other.id" > 0.8"#,
        r#"RowCountMatch "other" > 1"#,
        r#"AggregateMatch "sum(x)" "sum(other.x)" > 1"#,
        r#"CustomSql "select id from primary where x > 20" with threshold > 0.7"#,
        "((Mean n > 6) or (RowCount > 12))",
    ];
    let (ours, theirs) = (records(1, 48), records(2, 44));
    let text = |records: &[(u8, String)], group: Option<u64>| -> String {
        records
            .iter()
            .filter(|(g, _)| group.is_none_or(|group| u64::from(*g) == group))
            .map(|(_, line)| line.as_str())
            .collect()
    };
    for rule in rules {
        let report =
            Trial::on(text(&ours, None)).beside(text(&theirs, None)).rules(&format!("{rule} {BY}")).report;
        let (result, mut failed_rows) = (&report.rules[0], 0);
        assert_eq!(result.groups.len(), 4, "{result:?}");
        for group in &result.groups {
            let g = group.group["g"].as_u64();
            let reference = text(&theirs, g.filter(|_| !rule.starts_with("Referential")));
            let alone = Trial::on(text(&ours, g)).beside(reference).rules(rule).report.rules.remove(0);
            assert_eq!((group.outcome, &group.metrics), (alone.outcome, &alone.metrics), "{rule}");
            failed_rows += alone.failed_rows;
        }
        let is_fine = result.groups.iter().all(|group| group.outcome == Pass);
        assert_eq!((result.outcome == Pass, result.failed_rows), (is_fine, failed_rows), "{rule}");
    }
}

#[test]
fn the_message_names_the_worst_and_a_reference_shows_what_is_missing() {
    let trial = Trial::on("g,h,n\na,1,4\nb,1,1\nc,,9\n").beside("g,h\na,1\nb,1\nc,\nd,2\n");
    assert_eq!(
        trial.rules(r#"RowCountMatch "other" = 1 labels=["by"="g, h"]"#).message(),
        "1 of 4 groups did not pass; the worst: g = \"d\" and h = 2 (found 0 records, and `other` has 1; the rule wants `= 1`)"
    );
    let groups = trial.rules(&format!("Sum n > 5 {BY}")).report.rules.remove(0).groups;
    assert_eq!(Vec::from_iter(groups.iter().map(|it| it.group["g"].clone())), ["b", "a", "c"]);
}

#[test]
fn what_has_no_groups_says_so() {
    let trial = Trial::on("g,n\na,1\n");
    trial.rules(r#"RowCount > 0 labels=["by"="nope"]"#).assert(Fail, &[]);
    for rule in ["ColumnCount > 0", r#"CustomSql "select 1" = 1"#] {
        trial.rules(&format!("{rule} {BY}")).assert(Error, &[]);
        trial.run(Some(&format!(r#"DefaultLabels = ["by"="g"] Rules = [{rule}]"#)), &[]).assert(Pass, &[]);
    }
    trial.rules(&format!("(RowCount > 0 {BY}) or (RowCount > 1)")).assert(Error, &[]);
    Trial::on("g,n\n").rules(&format!("RowCount > 0 {BY}")).assert(Fail, &[]);
}

#[test]
fn groups_add_up_over_batches_and_have_a_limit() {
    let judged = |groups: usize| {
        let lines = (0..groups * 3).flat_map(|row| [(row % groups).to_string(), ",1\n".to_owned()]);
        Trial::on(format!("g,n\n{}", String::from_iter(lines))).rules(&format!("Sum n = 3 {BY}"))
    };
    judged(20_000).assert(Pass, &[]);
    assert!(judged(20_001).message().contains("more than 20,000 groups"));
}
