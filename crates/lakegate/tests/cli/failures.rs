//! What keeps `status` red besides objects that wait, and how an exit status of 2 is told to a program.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CONFIG: &str = "lake = 'lake'
[datasets.d]
rules = 'd.dqdl'
on_ruleset_failure = 'fail_after_load'
[audits.whole]
dataset = 'd'
rules = 'whole.dqdl'
";

fn lake() -> Sandbox {
    Sandbox::with(&[
        ("lakegate.toml", CONFIG),
        ("d.dqdl", r#"Rules = [ColumnValues "id" > 0]"#),
        ("whole.dqdl", "Rules = [RowCount > 1]"),
    ])
}

fn gate(sandbox: &Sandbox, name: &str, ids: &str) -> String {
    sandbox.write(&format!("lake/landing/d/{name}.csv"), &format!("id\n{ids}\n"));
    sandbox.lakegate(&["run", "--json"]).documents()[0]["run_id"].as_str().unwrap().to_owned()
}

/// The run ids under `failed`, which the exit status has to agree with.
#[track_caller]
fn failed(sandbox: &Sandbox) -> Vec<String> {
    let ran = sandbox.lakegate(&["status", "--json"]);
    let failed = ran.documents()[0]["failed"].as_array().unwrap().clone();
    assert_eq!(ran.status, i32::from(!failed.is_empty()), "{}", ran.stdout);
    failed.iter().map(|failure| failure["run_id"].as_str().unwrap().to_owned()).collect()
}

fn dismiss(sandbox: &Sandbox, name: &str, run: &str) {
    let ran = sandbox.lakegate(&["dismiss", name, "--run", &run[..8], "--reason", "known"]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

#[test]
fn a_failure_after_load_is_open_until_it_is_dismissed_or_retracted_or_a_later_run_passes() {
    let sandbox = lake();
    let runs = [("a", "1\n-1"), ("b", "2\n-2"), ("c", "3\n-3")].map(|(name, ids)| gate(&sandbox, name, ids));
    assert_eq!(sandbox.lakegate(&["run"]).status, 0);
    assert_eq!(failed(&sandbox), runs);
    assert_eq!(sandbox.lakegate(&["status", "--run", &runs[0]]).status, 1);
    assert!(sandbox.lakegate(&["status"]).stdout.contains(r#"ColumnValues "id" > 0"#));

    sandbox.lakegate(&["dismiss", "d", "--run", &runs[0], "--dry-run"]);
    assert_eq!(failed(&sandbox), runs);
    (0..2).for_each(|_| dismiss(&sandbox, "d", &runs[0]));
    assert_eq!(sandbox.lakegate(&["status", "--run", &runs[0]]).status, 0);
    sandbox.lakegate(&["retract", "d", "--run", &runs[2]]);
    assert_eq!(failed(&sandbox), runs[1..2]);

    sandbox.write("d.dqdl", r#"Rules = [ColumnValues "id" > -2]"#);
    sandbox.lakegate(&["replay", "d"]);
    assert_eq!(failed(&sandbox), runs[1..2]);
    let count = sandbox.lakegate(&["sql", "SELECT count(*) n FROM d", "--json"]).documents();
    assert_eq!(count, [json!({"n": 3})]);
    gate(&sandbox, "d", "4");
    assert_eq!(failed(&sandbox), [""; 0]);
}

#[test]
fn a_failed_audit_is_open_until_it_is_dismissed_or_passes() {
    let sandbox = lake();
    let audit =
        || sandbox.lakegate(&["audit", "--json"]).documents()[0]["run_id"].as_str().unwrap().to_owned();
    gate(&sandbox, "a", "1");
    for name in ["d", "audits.whole"] {
        let [_, latest] = [audit(), audit()];
        assert_eq!(failed(&sandbox), [latest.as_str()]);
        assert_eq!(sandbox.lakegate(&["status", name]).status, 1);
        dismiss(&sandbox, name, &latest);
        assert_eq!(failed(&sandbox), [""; 0]);
    }
    audit();
    gate(&sandbox, "b", "2");
    assert_eq!(failed(&sandbox).len(), 1);
    audit();
    assert_eq!(failed(&sandbox), [""; 0]);
}

#[test]
fn unfinished_work_of_any_kind_needs_attention() {
    for work in [lakegate::Unfinished::Compaction, lakegate::Unfinished::Erasure] {
        let objects = lakegate::DatasetStatus { unfinished: vec![work], ..Default::default() };
        let subject =
            lakegate::SubjectStatus { name: "d".to_owned(), objects, failed: Vec::new(), shards: Vec::new() };
        assert!(lakegate::LakeStatus { subjects: vec![subject], errors: Vec::new() }.needs_attention());
    }
}

#[test]
fn under_json_the_last_line_of_an_error_is_a_document() {
    let sandbox = lake();
    sandbox.write("broken.toml", "lake = 'lake'\n[datasets.d]\nrules = 'gone.dqdl'");
    for (command, kind, in_message, in_help) in [
        ("run --config none.toml", "config", "there is no config", "lakegate init"),
        ("run --config broken.toml", "config", "broken.toml:3:9: cannot read", "DQDL"),
        ("validate --config broken.toml", "config", "broken.toml:3:9: cannot read", "DQDL"),
        ("audit --config broken.toml", "usage", "has no audits", "[audits.NAME]"),
        ("status dd", "not_found", "no dataset `dd`", "`d`"),
        ("retract d", "usage", "<OBJECT>", "--help"),
    ] {
        let ran = sandbox.lakegate(&Vec::from_iter(command.split(' ').chain(["--json"])));
        let last: Value = serde_json::from_str(ran.stderr.lines().last().unwrap()).unwrap();
        let says = |field: &str, words| last["error"][field].as_str().unwrap().contains(words);
        assert_eq!((ran.status, &last["error"]["kind"]), (2, &json!(kind)), "{command}: {last}");
        assert!(says("message", in_message) && says("help", in_help), "{command}: {last}");
    }
    assert!(!sandbox.lakegate(&["status", "dd"]).stderr.contains("\"kind\""));
}
