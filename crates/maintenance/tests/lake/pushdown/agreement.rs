//! The same rules on the same records, here and in Trino.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lakegate_audit::pushdown::{SqlEngine, Trino, evaluate};
use lakegate_dqdl::Ruleset;
use lakegate_model::services::{ServiceError, SqlDialect, SqlRow};
use lakegate_model::{DeclaredColumn, Location, Outcome, ReadOptions, RowPolicy, SourceText};
use lakegate_reader::{ReadError, Records, SchemaHints};
use lakegate_rules::{Checks, Context, Evaluator, Report};
use lakegate_store::MemoryObject;

use super::{table, trino};

const RECORDS: &str = r#"{"id":1,"n":1,"x":0.0,"price":10.10,"s":"it's","raw":"1.5","ok":true,"day":"2026-03-10","at":"2026-03-10 10:00:00","stamp":"2026-03-10T12:30:00+02:00","who":{"city":"Oslo"},"it's \"odd\"":1}
{"id":2,"n":2,"x":-0.0,"price":0.01,"s":"","raw":" 7 ","ok":false,"day":"2026-03-09","at":"2026-03-10 08:59:59.999999","stamp":"2026-3-9","who":{"city":null}}
{"id":3,"n":2,"x":2.5,"price":99.99,"s":"  ","raw":"1e3","ok":true,"day":"2026-01-01","at":"2026-03-09 23:00:00","stamp":"29/02"}
{"id":4,"n":3,"x":-1e19,"s":"é٣","raw":"yes","stamp":"2026-02-30","who":{"city":"Oslo"}}
{"id":9007199254740992,"x":7.25,"raw":"1d","stamp":"2026-03-10 11:30"}
{"id":9007199254740993,"raw":".5","stamp":"2026"}"#;

/// Each column with its type here and in Trino.
const COLUMNS: [(&str, &str, &str); 12] = [
    ("id", "bigint", "bigint"),
    ("n", "int", "integer"),
    ("x", "double", "double"),
    ("price", "decimal(6,2)", "decimal(6,2)"),
    ("s", "string", "varchar"),
    ("raw", "string", "varchar"),
    ("ok", "boolean", "boolean"),
    ("day", "date", "date"),
    ("at", "timestamp", "timestamp(6)"),
    ("stamp", "string", "varchar"),
    ("who", "struct<city:string>", "row(city varchar)"),
    ("it's \"odd\"", "bigint", "bigint"),
];

fn records() -> Records {
    let declare =
        |(name, kind, _): (&str, &str, _)| DeclaredColumn { path: name.into(), kind: kind.parse().unwrap() };
    let known = SchemaHints { declared: COLUMNS.map(declare).into(), ..SchemaHints::default() };
    let object = MemoryObject::new(Location::Local("/lake/data.jsonl".into()), RECORDS.to_owned());
    Records::open(vec![Arc::new(object)], &ReadOptions::default(), &known).unwrap()
}

/// Trino with the records in a table, which notes the statements that it is sent from then on.
struct Loaded(Trino, Mutex<Vec<String>>);

impl Loaded {
    fn new(name: &str) -> Self {
        let trino = trino();
        let column = |(name, _, kind): (&str, &str, &str)| {
            let path = format!("'$[{}]'", serde_json::json!(name)).replace("it's", "it''s");
            let value = if kind.starts_with("row") {
                format!("json_extract(line, {path})")
            } else {
                format!("json_extract_scalar(line, {path})")
            };
            format!("CAST({value} AS {kind}) AS \"{}\"", name.replace('"', "\"\""))
        };
        let lines: Vec<_> = RECORDS.lines().map(|line| format!("'{}'", line.replace('\'', "''"))).collect();
        let (columns, lines) = (COLUMNS.map(column).join(", "), lines.join(", "));
        let create = format!(
            "CREATE TABLE IF NOT EXISTS default.{name} AS SELECT {columns} FROM (VALUES {lines}) t(line)"
        );
        trino.query(&create).unwrap();
        Self(trino, Mutex::default())
    }
}

impl SqlEngine for Loaded {
    fn dialect(&self) -> SqlDialect {
        self.0.dialect()
    }

    fn query_while(&self, sql: &str, is_wanted: &dyn Fn() -> bool) -> Result<Vec<SqlRow>, ServiceError> {
        self.1.lock().unwrap().push(sql.to_owned());
        self.0.query_while(sql, is_wanted)
    }
}

fn ruleset(text: &str) -> Ruleset {
    lakegate_dqdl::parse(&SourceText::new("rules.dqdl", text)).unwrap()
}

fn in_context<T>(work: impl FnOnce(&Context) -> T) -> T {
    let now = "2026-03-10T12:00:00Z".parse().unwrap();
    work(&Context { reference: &|alias| Ok((alias == "other").then(records)), ..Context::isolated(now) })
}

fn locally(ruleset: &Ruleset, context: &Context) -> Report {
    let checks =
        Checks { ruleset: Some(ruleset.clone()), on_row_failure: RowPolicy::Keep, ..Checks::default() };
    let records = records();
    let evaluator = Evaluator::prepare(&checks, &records, context).unwrap();
    let mut tally = evaluator.empty_state();
    let summary = records.scan(
        |batch| Ok::<_, ReadError>(evaluator.evaluate(&batch.records).1),
        |part| {
            tally.merge(part);
            Ok(())
        },
    );
    evaluator.finish(tally, &summary.unwrap().source_columns)
}

/// To twelve digits, since floats are added in another order.
fn rounded(metrics: &BTreeMap<String, f64>) -> Vec<String> {
    metrics.iter().map(|(name, value)| format!("{name}={:.11e}", value + 0.0)).collect()
}

#[test]
#[ignore = "needs Trino: make test-trino"]
fn every_rule_that_compiles_agrees_with_the_local_engine_in_two_scans() {
    let (trino, ruleset) = (Loaded::new("agreement"), ruleset(include_str!("agreement.dqdl")));
    let (local, (remote, rows)) = in_context(|context| {
        (
            locally(&ruleset, context),
            evaluate(&trino, &table("default", "agreement"), &BTreeMap::new(), &ruleset, context).unwrap(),
        )
    });
    let summary = |report: &Report| -> Vec<String> {
        let rules = report.rules.iter();
        rules
            .map(|rule| {
                format!("{}: {:?} {} {:?}", rule.rule, rule.outcome, rule.failed_rows, rounded(&rule.metrics))
            })
            .collect()
    };
    let differences: Vec<_> =
        summary(&local).into_iter().zip(summary(&remote)).filter(|(here, there)| here != there).collect();
    assert!(differences.is_empty(), "{differences:#?}");
    let errors = remote.rules.iter().filter(|rule| rule.outcome == Outcome::Error);
    assert_eq!(errors.map(|rule| &rule.rule).collect::<Vec<_>>(), [r#"RowCount > 9 where "nope = 1""#]);
    assert_eq!((rows, remote.rules.len()), (6, ruleset.rules.len()));
    assert_eq!(rounded(&remote.analyzers), rounded(&local.analyzers));
    assert_eq!(remote.notices, local.notices);
    assert_eq!(trino.1.lock().unwrap().iter().filter(|sql| sql.contains("\"agreement\"")).count(), 2);
}

#[test]
#[ignore = "needs Trino: make test-trino"]
fn an_empty_table_has_nothing_to_measure() {
    let trino = trino();
    trino.query("CREATE TABLE IF NOT EXISTS default.empty (n bigint)").unwrap();
    let ruleset =
        ruleset(r#"Rules = [IsPrimaryKey "n", Variance "n" < 1, Sum "n" = 0, ColumnValues "n" > 0]"#);
    let (report, rows) = in_context(|context| {
        evaluate(&trino, &table("default", "empty"), &BTreeMap::new(), &ruleset, context)
    })
    .unwrap();
    let messages: Vec<_> = report.rules.iter().map(|rule| rule.message.as_deref()).collect();
    assert_eq!((rows, messages), (0, vec![Some("there are no records"); 4]));
}

#[test]
#[ignore = "needs Trino: make test-trino"]
fn a_rule_that_cannot_run_there_is_an_error_of_its_own() {
    let ruleset = ruleset(
        r#"Rules = [
            FileSize > 1 KB, ReferentialIntegrity "id" "other.id" = 1, IsComplete "id" where "sha1(s) = 'a'",
            CustomSql "select count(*) from primary group by n" > 0, IsComplete "id" where "ok = day",
            CustomSql "select max(id) as id from primary", IsComplete "id"
        ]"#,
    );
    let trino = Loaded::new("refusals");
    let (report, _) = in_context(|context| {
        evaluate(&trino, &table("default", "refusals"), &BTreeMap::new(), &ruleset, context)
    })
    .unwrap();
    let (passing, errors) = report.rules.split_last().unwrap();
    assert_eq!(passing.outcome, Outcome::Pass);
    let reasons = [
        "`FileSize` cannot",
        "`other` is no table",
        "`sha1(s)` cannot",
        "a query with more",
        "the engine rejects",
        "an aggregate with no",
    ];
    for (rule, reason) in errors.iter().zip(reasons) {
        assert_eq!(rule.outcome, Outcome::Error);
        assert!(rule.message.as_ref().unwrap().starts_with(reason), "{rule:?}");
    }
}

#[test]
#[ignore = "needs Trino: make test-trino"]
fn joins_with_a_reference_agree_with_the_local_engine() {
    let ruleset = ruleset(
        r#"Rules = [
            ReferentialIntegrity "n" "other.id" = 1, ReferentialIntegrity "id" "other.n" > 0.1 where "x > 1",
            ReferentialIntegrity "id,n" "other.{n,n}" = 1, ReferentialIntegrity "x" "primary.n" = 1,
            ReferentialIntegrity "id" "other.nope" = 1, ReferentialIntegrity "day" "other.stamp" = 1,
            DatasetMatch "other" "id" = 1, DatasetMatch "other" "id" "n->id,s" = 1, DatasetMatch "other" "n->id" "s" = 1,
            DatasetMatch "other" "id->n" "s" = 1, (DatasetMatch "other" "id" "id->n" = 1) or (IsComplete "s")
        ]"#,
    );
    let (trino, name) = (Loaded::new("joins"), table("default", "joins"));
    let references = [("other".to_owned(), name.clone())].into();
    in_context(|context| {
        let (remote, _) = evaluate(&trino, &name, &references, &ruleset, context).unwrap();
        assert_eq!(remote.rules.len(), ruleset.rules.len());
        locally(&ruleset, context)
            .rules
            .iter()
            .zip(&remote.rules)
            .for_each(|(here, there)| assert_eq!(here, there));
    });
}
