//! What each command prints, and how it exits.

use std::fs;
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::sandbox::{BINARY, Ran, Sandbox};

const ORDERS: &str = "id,zip,total\n1,01234,9.5\n2,99501,\n3,10001,-1,oops\n4,60601,-2\n";
const CONFIG: &str = "lake = 'lake'\n[datasets.orders]\nrules = 'orders.dqdl'\n";
const RULES: &str = "Rules = [ IsComplete \"total\", RowCount > 1 ]";

fn project() -> Sandbox {
    Sandbox::with(&[("lakegate.toml", CONFIG), ("orders.dqdl", RULES), ("orders.csv", ORDERS)])
}

#[test]
fn check_shows_the_rules_and_the_first_failing_records_and_stores_nothing() {
    let sandbox = project();
    assert_snapshot!(sandbox.transcript(&[
        "check",
        "orders.csv",
        "--rules",
        "orders.dqdl",
        "--expect",
        "total > 0"
    ]));
    assert_eq!(sandbox.files(".").len(), 3);
}

#[test]
fn rows_out_has_every_record_in_order() {
    let sandbox = project();
    sandbox.lakegate(&["check", "orders.csv", "--rules", "orders.dqdl", "--rows-out", "rows.jsonl"]);
    let rows = fs::read_to_string(sandbox.path("rows.jsonl")).unwrap();
    let verdict = |line| serde_json::from_str::<Value>(line).unwrap()["DataQualityEvaluationResult"].clone();
    assert_eq!(rows.lines().map(verdict).collect::<Vec<_>>(), ["Passed", "Failed", "Failed", "Passed"]);
}

#[test]
fn peek_shows_how_a_file_is_read() {
    let sandbox = project();
    assert_snapshot!(sandbox.transcript(&["peek", "orders.csv"]));
    assert_eq!(
        sandbox.lakegate(&["peek", "orders.csv", "--json", "--rows", "2"]).documents(),
        [json!({"id": 1, "zip": "01234", "total": 9.5}), json!({"id": 2, "zip": "99501", "total": null})]
    );
}

#[test]
fn control_characters_in_data_do_not_reach_the_terminal() {
    let sandbox = Sandbox::with(&[("a.csv", "id,na\x1b[2Jme\n1,\x1b]0;title\x07\n2,b\n3,c,\x1b[31m\n")]);
    for command in [&["peek", "a.csv"][..], &["check", "a.csv", "--expect", "id > 1"]] {
        let shown = sandbox.transcript(command);
        assert!(shown.contains("title") && !shown.contains(['\x1b', '\x07']), "{shown:?}");
    }
}

#[test]
fn mistakes_point_at_their_place() {
    let sandbox = project();
    let in_sql = sandbox.transcript(&["check", "orders.csv", "--expect", "sum(total) > 0"]);
    sandbox.write("orders.dqdl", "Rules = [\n  IsCompleat \"total\"\n]");
    let in_rules = sandbox.transcript(&["validate"]);
    sandbox.write("lakegate.toml", "lake = 'lake'\n[datasets.orders]\non_row_failur = 'drop'\n");
    assert_snapshot!([in_sql, in_rules, sandbox.transcript(&["run"])].join("\n\n"));

    let finding = &sandbox.lakegate(&["validate", "--json"]).documents()[0]["diagnostics"][0];
    assert_eq!((&finding["line"], &finding["column"]), (&json!(3), &json!(1)));
}

#[test]
fn wrong_arguments_get_the_way_out() {
    let sandbox = project();
    let mistakes = [
        &["run", "order"][..],
        &["run", "lake/landing/orders/a.csv"],
        &["run", "orders", "orders.csv"],
        &["run", "--config", "missing.toml"],
        &["check", "missing.csv"],
        &["check", "orders.csv", "--rows-out", "rows.txt"],
        &["peek", "orders.csv", "--delimiter", "ab"],
    ];
    assert_snapshot!(mistakes.map(|arguments| sandbox.transcript(arguments)).join("\n"));
}

#[test]
fn run_gates_once_and_gives_a_named_object_its_stored_result() {
    let sandbox = project();
    sandbox.write("lake/landing/orders/a.csv", ORDERS);
    let first = sandbox.lakegate(&["run", "--json", "--now", "2025-03-31T09:00:00Z"]);
    let [result] = &first.documents()[..] else { panic!("{}", first.stdout) };
    assert_eq!(
        (first.status, &result["state"], &result["landed_at"]),
        (0, &json!("FAILED"), &json!("2025-03-31T09:00:00Z"))
    );
    assert_eq!(
        result["rows"],
        json!({"read": 4, "curated": 2, "quarantined": 2, "dropped": 0, "held": 0, "malformed": 1})
    );

    let files = sandbox.files("lake");
    assert_eq!(sandbox.transcript(&["run"]), "note: nothing new to gate\n[exit 0]");
    assert_eq!(
        sandbox.lakegate(&["run", "orders", "lake/landing/orders/a.csv", "--json"]).stdout,
        first.stdout
    );
    assert_eq!(sandbox.files("lake"), files);
}

#[test]
fn a_held_object_exits_with_1_each_time_it_is_named() {
    let sandbox = project();
    sandbox.write("lakegate.toml", &format!("{CONFIG}on_ruleset_failure = 'fail'"));
    sandbox.write("lake/landing/orders/a.csv", ORDERS);
    assert_snapshot!(sandbox.transcript(&["run"]));
    assert_eq!(sandbox.lakegate(&["run", "orders", "lake/landing/orders/a.csv"]).status, 1);
}

#[test]
fn init_writes_a_project_that_accepts_its_sample_and_overwrites_nothing() {
    let sample = "id;\"Net \"\"Total\"\"\";note\n1;9,5;NA\n2;1,25;late\n";
    let sandbox = Sandbox::with(&[("March Orders.csv", sample)]);
    let init = ["init", "March Orders.csv", "--null", "NA", "--delimiter", ";", "--header", "true"];
    assert_eq!(sandbox.lakegate(&init).status, 0);
    fs::write(sandbox.path("lake/landing/march_orders/a.csv"), sample).unwrap();
    let result = &sandbox.lakegate(&["run", "--json"]).documents()[0];
    assert_eq!((&result["state"], &result["rows"]["curated"]), (&json!("SUCCEEDED"), &json!(2)));
    assert_eq!(sandbox.lakegate(&init).status, 2);

    let empty = Sandbox::with(&[]);
    assert_eq!((empty.lakegate(&["init"]).status, empty.lakegate(&["validate"]).status), (0, 0));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with(&[("a.csv", &format!("id,name\n{}", "1,abcdefgh\n".repeat(20_000)))]);
    let mut peek = sandbox.program(BINARY, &["peek", "a.csv", "--rows", "all", "--json"]);
    let mut peek = peek.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(peek.stdout.take());
    let ran = Ran::from(peek.wait_with_output().unwrap());
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
}

#[test]
fn every_command_has_examples_and_completions() {
    let sandbox = Sandbox::with(&[]);
    let help = sandbox.lakegate(&["--help"]).stdout;
    let listed = help.lines().take_while(|line| *line != "Options:").filter(|line| line.starts_with("  "));
    let names: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"run"));

    // The groups of the help are written out, and the completions are not.
    let completions = sandbox.lakegate(&["completions", "fish"]).stdout;
    let commands = completions
        .lines()
        .filter_map(|line| line.split_once("needs_command\" -f -a \"")?.1.split('"').next());
    let mut unlisted: Vec<_> = commands.filter(|command| !names.contains(command)).collect();
    assert_eq!((unlisted.pop(), unlisted), (Some("help"), vec![]));
    for name in names {
        assert!(
            sandbox.lakegate(&[name, "--help"]).stdout.contains(&format!("Examples:\n  lakegate {name}")),
            "{name}"
        );
        assert!(completions.contains(name), "{name}");
    }
}

#[test]
fn a_published_config_is_complete_and_outlives_its_original() {
    let config =
        "lake = 'lake' # kept\n[datasets.orders]\nrules = 'rules/a.dqdl'\nreferences.db.ids = 'ids.csv'\n";
    let rules = r#"Rules = [ReferentialIntegrity "id" "db.ids.id" = 1]"#;
    let sandbox =
        Sandbox::with(&[("lakegate.toml", config), ("rules/a.dqdl", rules), ("ids.csv", "id\n1\n")]);
    assert_eq!(sandbox.lakegate(&["publish", "live/"]).status, 0);
    let published = std::fs::read_to_string(sandbox.path("live/lakegate.toml")).unwrap();
    assert!(published.contains("# kept"));

    sandbox.write("ids.csv", "id\n2\n");
    sandbox.write("rules/a.dqdl", "Rules = [Broken");
    assert_eq!(sandbox.lakegate(&["publish", "live/"]).status, 2);
    sandbox.write("lake/landing/orders/a.csv", "id\n1\n1\n2\n");
    let ran = sandbox.lakegate(&["run", "--json", "--config", "live/lakegate.toml"]);
    assert_eq!(ran.documents()[0]["rows"]["curated"], 2);
}
