//! Upserts and change logs, as the commands show them.

use crate::sandbox::Sandbox;

const EVENT: &str = r#"{"op":"c","source":{"lsn":1},"after":{"id":1,"email":"ada@example.org"}}"#;

#[test]
fn sensitive_values_of_changes_are_masked_wherever_they_are_read() {
    let sandbox = Sandbox::configured("cdc = 'debezium'\nsensitive = ['email']\nupsert.key = ['id']");
    sandbox.load("a.json", EVENT);
    sandbox.ok(&["merge", "t"]);
    for folder in ["lake/landing/t", "lake/curated/t", "lake/iceberg/t"] {
        for flags in [&[][..], &["--dataset", "t"]] {
            let shown = sandbox.ok(&[&["peek", folder], flags].concat());
            assert!(shown.contains("***") && !shown.contains("ada@"), "{shown}");
        }
    }
    let refused = sandbox.transcript(&["peek", "lake/landing"]);
    assert!(refused.contains("only when they are read alone") && !refused.contains("ada@"), "{refused}");
}

#[test]
fn validate_finds_an_upsert_that_cannot_work() {
    let sandbox = Sandbox::configured("");
    sandbox.load("a.csv", "id,seq\n1,1\n");
    for (settings, finding) in [
        ("upsert = { key = ['idd'] }", "`idd`"),
        ("upsert = { key = ['id'], latest_by = 'sec' }", "`sec`"),
        ("upsert = { key = ['id'], latest_by = 'seq', delete_when = 'gone' }", "`gone`"),
        ("upsert = { key = ['id'], latest_by = 'seq' }\ndedupe_by = ['id']", "drops the later changes"),
    ] {
        sandbox.configure(settings);
        let said = sandbox.transcript(&["validate", "--strict"]);
        assert!(said.contains(finding) && !said.ends_with("[exit 0]"), "{said}");
    }
}
