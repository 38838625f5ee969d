//! What exports of spreadsheets bring along: units, blanks, and dots in names.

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
fn numbers_with_a_unit_get_a_notice() {
    let csv = "price,share,euro,note\n\"$1,200.50 \",5%,\"1.200,50 €\",5% off\n($20.00),,3 €,$\n";
    let notes = Sandbox::with(&[("a.csv", csv)]).lakegate(&["peek", "a.csv"]).stderr;
    let noticed = notes.lines().filter(|note| note.contains("have a unit"));
    let names: Vec<_> = noticed.filter_map(|note| note.split('`').nth(1)).collect();
    assert_eq!(names, ["price", "share", "euro"]);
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
