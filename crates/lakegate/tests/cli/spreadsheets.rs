//! What exports of spreadsheets bring along: money, codes, totals, blanks, and dots in names.

use crate::sandbox::Sandbox;

#[test]
fn a_column_flag_declares_a_type_without_a_config_and_init_keeps_it() {
    let sandbox = Sandbox::with(&[
        ("a.csv", "Zip Code,n\n80331,1\n"),
        ("zip.dqdl", r#"Rules = [ ColumnLength "Zip Code" = 5 ]"#),
    ]);
    let check = ["check", "a.csv", "--rules", "zip.dqdl", "--column", "zip_code=string"];
    assert!(sandbox.lakegate(&check[..4]).stdout.contains("`--column`"));
    assert_eq!(sandbox.lakegate(&check).status, 0);
    assert!(sandbox.lakegate(&["peek", "a.csv", "--column", "n"]).stderr.contains("`zip=string`"));

    sandbox.lakegate(&["init", "a.csv", "--column", "zip_code=string", "--column", "n=decimal(8,2)"]);
    let config = std::fs::read_to_string(sandbox.path("lakegate.toml")).unwrap();
    assert!(config.ends_with("columns]\nzip_code = \"string\"\nn = \"decimal(8,2)\"\n"), "{config}");
}

#[test]
fn init_declares_codes_as_text_and_money_as_decimals() {
    let csv = "Zip Code,unitPrice,Fare,total,tax_rate,status_code\n80331,5,\"$1,200.50\",3,0.19,200\n10115,7,($20.00),4,0.07,404\n";
    let sandbox = Sandbox::with(&[("a.csv", csv)]);
    assert_eq!(sandbox.lakegate(&["init", "a.csv"]).status, 0);
    let config = std::fs::read_to_string(sandbox.path("lakegate.toml")).unwrap();
    let declared = "\"Zip Code\" = \"string\"\nunitPrice = \"decimal(18,2)\"\nFare = \"decimal(18,2)\"\n\
                    # total = \"bigint\"\n# tax_rate = \"double\"\n# status_code = \"bigint\"\n";
    assert!(config.ends_with(declared), "{config}");
    assert_eq!(sandbox.lakegate(&["check", "a.csv", "--dataset", "a"]).status, 0);
}

#[test]
fn the_advice_of_init_can_be_followed() {
    let csv = "id;day;qty\n1;02.03.18;1.234\n2;04.05.18;2.500\n";
    let sandbox = Sandbox::with(&[("a.csv", csv)]);
    let notes = sandbox.lakegate(&["init", "a.csv"]).stderr;
    assert!(notes.contains("`dd.MM.yy`") && notes.contains("set `decimal`"), "{notes}");
    let config = std::fs::read_to_string(sandbox.path("lakegate.toml")).unwrap();
    let settings = "[datasets.a.read]\ndate_format = \"dd.MM.yy\"\ndecimal = \",\"";
    sandbox.write("lakegate.toml", &config.replace("[datasets.a.read]", settings));
    sandbox.write("lake/landing/a/a.csv", csv);
    assert_eq!(sandbox.lakegate(&["run"]).status, 0);
    let first = sandbox.lakegate(&["sql", "SELECT day, qty FROM a WHERE id = 1", "--json"]).documents();
    assert_eq!(first, [serde_json::json!({"day": "2018-03-02", "qty": 1234})]);
}

#[test]
fn totals_stay_out_of_the_table_through_a_replay() {
    let sandbox = Sandbox::with(&[("lakegate.toml", "lake = \"lake\"\n[datasets.a]\n")]);
    sandbox.write("lake/landing/a/a.csv", "product,n\ntea,10\njam,20\nTotal,30\n");
    assert_eq!(sandbox.lakegate(&["run", "--json"]).documents()[0]["rows"]["quarantined"], 1);
    std::fs::remove_file(sandbox.path("lake/landing/a/a.csv")).unwrap();
    let sum_after_replay = || {
        sandbox.lakegate(&["replay", "a"]);
        sandbox.lakegate(&["sql", "SELECT sum(n) AS n FROM a", "--json"]).documents().remove(0)["n"].clone()
    };
    assert_eq!(sum_after_replay(), 30);
    sandbox.write("lakegate.toml", "lake = \"lake\"\n[datasets.a]\nread.skip_footer = 0\n");
    assert_eq!(sum_after_replay(), 60);
}

#[test]
fn suggested_rules_catch_a_blank_where_there_was_none() {
    let sandbox =
        Sandbox::with(&[("a.csv", "n,who,note\n1,Ann,\n2,Bo,x\n"), ("b.csv", "n,who,note\n1,,\n2,Cy,\n")]);
    sandbox.write("a.dqdl", &sandbox.lakegate(&["suggest", "a.csv"]).stdout);
    let checked = sandbox.lakegate(&["check", "b.csv", "--rules", "a.dqdl", "--json"]).documents().remove(0);
    assert_eq!((&checked["rows"]["curated"], &checked["rows"]["quarantined"]), (&1.into(), &1.into()));
}

#[test]
fn suggested_rules_pass_where_a_name_has_a_dot() {
    let records = "{\"a.b\":1,\"a\":{\"b\":\"x\",\"c.d\":null},\"No.\":null}\n\
                   {\"a.b\":null,\"a\":{\"b\":\"y\",\"c.d\":2},\"No.\":3}\n";
    let sandbox = Sandbox::with(&[("a.jsonl", records)]);
    let draft = sandbox.lakegate(&["suggest", "a.jsonl"]).stdout;
    assert!(
        ["\"a.b\" >= 0", "\"a.c.d\" >= 0", "\"No.\" >= 0"].iter().all(|rule| draft.contains(rule)),
        "{draft}"
    );
    sandbox.write("a.dqdl", &draft);
    assert_eq!(sandbox.lakegate(&["check", "a.jsonl", "--rules", "a.dqdl"]).status, 0);
}

#[test]
fn a_declared_short_word_that_the_file_lacks_is_a_column_and_no_struct() {
    let sandbox = Sandbox::with(&[("a.csv", "id\n1\n")]);
    let peek = ["peek", "a.csv", "--column", "No.=string", "--column", "Disc. %=double"];
    assert!(sandbox.lakegate(&peek).stderr.contains("so null: `No.`, `Disc. %`"));
}

#[test]
fn records_keep_their_lines_after_a_long_run_of_empty_ones() {
    let sandbox = Sandbox::configured("provenance = true\nread.skip_footer = 1");
    let gap = "\n\r\n".repeat(400_000);
    sandbox.load("a.csv", &format!("id,n\n1,5\n{gap}2,7\nend,\n{gap}"));
    assert_eq!(
        sandbox.csv("SELECT id, lakegate_line FROM t ORDER BY id"),
        "id,lakegate_line\n1,2\n2,800003\n"
    );
}
