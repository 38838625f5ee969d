//! What a user is told of each kind of mistake.

use insta::assert_snapshot;

use crate::{parse, summary, with_orders};

#[test]
fn all_mistakes_are_shown_at_once_in_order() {
    let lines = "rules = 'broken.dqdl'\non_row_failure = 'quarantene'\nquarantin = 'bad'\n[datasets.b]\nrules = 'broken.dqdl'";
    assert_snapshot!(with_orders(lines).unwrap_err(), @r#"
    error: `on_row_failure` cannot be `quarantene`
     --> /project/lakegate.toml:4:18
      |
    4 | on_row_failure = 'quarantene'
      |                  ^^^^^^^^^^^^
      |
      = help: did you mean `quarantine`? the choices are `quarantine`, `drop`, `tag`, `keep`

    error: unknown key `quarantin`
     --> /project/lakegate.toml:5:1
      |
    5 | quarantin = 'bad'
      | ^^^^^^^^^
      |
      = help: did you mean `quarantine`?

    error: unknown rule type `IsComplet`
     --> /project/broken.dqdl:1:11
      |
    1 | Rules = [ IsComplet "id" ]
      |           ^^^^^^^^^
      |
      = help: did you mean `IsComplete`?
    "#);
}

#[test]
fn broken_toml() {
    let cases = ["owner = payments", r#"source = "C:\data""#, "[datasets.orders]"];
    assert_snapshot!(cases.map(|line| summary(with_orders(line))).concat(), @r#"
    Error 3:9 payments: invalid TOML: string values must be quoted, expected literal string
      a line is `key = "text"`, `key = 5`, `key = ["a", "b"]` or `[table.name]`
    Error 3:14 : invalid TOML: missing escaped value, expected `b`, `e`, `f`, `n`, `r`, `\`, `"`, `x`, `u`, `U`
      double each backslash, or use single quotes, in which it is plain text: 'a\d'
    Error 3:11 orders: invalid TOML: duplicate key
      a key or a `[table]` may stand only once; merge the two
    "#);
}

#[test]
fn keys_that_are_missing_unknown_or_misplaced() {
    let text = "[datasets]\nsource = 'in'\n[datasets.a]\nlake = 'x'\ndelimiter = ';'\n\
                [datasets.a.read]\nnulls = ['NA']\n[[datasets.a.expect]]\nzebra = 1\n[dataset.b]";
    assert_snapshot!(summary(parse(text)), @r#"
    Error 1:1 : `lake` is missing
      add a line such as `lake = "lake"` at the top of the file, above every `[header]`
    Error 2:1 source: `source` belongs to no dataset
      name the dataset in the header: `[datasets.NAME]`
    Error 4:1 lake: `lake` is in the wrong table
      it belongs at the top of the file, above every `[header]`
    Error 5:1 delimiter: `delimiter` is in the wrong table
      it belongs right below `[datasets.NAME.read]`
    Error 7:1 nulls: `nulls` is in the wrong table
      it belongs right below `[datasets.NAME]`
    Error 8:1 [[datasets.a.expect]]: `name` is missing
      add a line such as `name = "has_id"` right below `[[datasets.NAME.expect]]`
    Error 8:1 [[datasets.a.expect]]: `sql` is missing
      add a line such as `sql = "id IS NOT NULL"` right below `[[datasets.NAME.expect]]`
    Error 9:1 zebra: unknown key `zebra`
      the keys here are `name`, `sql`, `on_violation`
    Error 10:2 dataset: unknown key `dataset`
      did you mean `datasets`?
    "#);
}

#[test]
fn values_of_the_wrong_type() {
    let lines = "owner = 7\nnulls = 'NA'\npartition_by = [2024]\nalert_above = 0.01\ncolumns = ['id']\n\
                 read = { header = 'yes', skip_rows = '1' }\n[datasets.orders.expect]\n[[datasets.b]]";
    assert_snapshot!(summary(with_orders(lines)), @r#"
    Error 3:9 7: `owner` must be a string, not a number
      put it in quotes: `"7"`
    Error 4:9 'NA': `nulls` must be a list, not a string
      put it in brackets: `['NA']`
    Error 5:17 2024: an item of `partition_by` must be a string, not a number
      put it in quotes: `"2024"`
    Error 6:15 0.01: `alert_above` must be a percentage or a count, not a fraction
      write a share such as `"0.5%"`, or a count of records such as `100`
    Error 7:11 ['id']: `columns` must be a table, not a list
      give it a `[header]` of its own, or write `{ key = value }`
    Error 8:19 'yes': `header` must be a boolean, not a string
      write `true` or `false`, without quotes
    Error 8:38 '1': `skip_rows` must be a whole number, not a string
      write only digits, without quotes
    Error 9:18 expect: `expect` must be a list of tables, not a table
      begin each with double brackets: `[[datasets.NAME.expect]]`
    Error 10:12 b: `b` must be a table, not a list of tables
      write its header with single brackets
    "#);
}

#[test]
fn values_that_make_no_sense() {
    let lines = r#"hold_above = "120%"
alert_above = -1
table = "Sales.Order Lines"
exclude = ["a[", ""]
include = []
partition_by = ["$date", "Day", "day"]
source_layout = "{yyyy}/{mm}"
read = { delimiter = ";", quote = ";", format = "xml" }
columns = { a = "strng", b = "decimal(40,2)", "c.d" = "int", c.d = "int" }
references = { primary = "a.csv", zips = "a.csv", ZIPS = "b.csv" }
expect = [{ name = "a", sql = " " }, { name = "A", sql = "true", on_violation = "keep" }]"#;
    assert_snapshot!(summary(with_orders(lines)), @r#"
    Error 3:14 "120%": `120%` is more than all records
      write a share from `0%` to `100%`
    Error 4:15 -1: `-1` is no budget
      write a share such as `"0.5%"`, or a count of records such as `100`
    Error 5:9 "Sales.Order Lines": `Sales.Order Lines` is not a name that Glue and Athena both keep
      use `a-z`, `0-9` and `_`: `sales.order_lines`
    Error 6:12 "a[": `a[` is no valid glob: unclosed character class; missing ']'
      a special character is plain text in brackets: `[[]`, `[{]`, `[*]`
    Error 6:18 "": an item of `exclude` is empty
      fill it in, or remove it
    Error 7:11 []: `include` lists nothing
      add a glob, or remove the key to take every file
    Error 8:17 "$date": unknown partition key `$date`
      write `$event_date`, a column, `day(COLUMN)` or `bucket(16, COLUMN)`
    Error 8:33 "day": two levels of folders would be named `day`
      remove one of them
    Error 9:25 {mm}: unknown field `{mm}`
      did you mean `{MM}`?
    Error 10:35 ";": `quote` cannot be `;`
      the delimiter and the quote must differ
    Error 10:49 "xml": `format` cannot be `xml`
      the choices are `csv`, `json`, `jsonl`, `ndjson`, `parquet`, `avro`, `arrow`, `feather`, `excel`, `xlsx`
    Error 11:17 "strng": unknown type `strng`
      did you mean `string`?
    Error 11:30 "decimal(40,2)": write `decimal(p,s)` with 1 to 38 digits p, of which s follow the point
      types have Glue's names: `bigint`, `decimal(12,2)`, `array<string>`
    Error 11:64 d: the column `c.d` is declared twice
      remove one of them
    Error 12:16 primary: `primary` cannot be an alias
      choose another name; `primary` is the data under test
    Error 12:51 ZIPS: the alias `ZIPS` is declared twice
      rename one: SQL ignores the letter case of an alias
    Error 13:31 " ": `sql` is empty
      fill it in, or remove it
    Error 13:47 "A": the dataset already has an expectation named `A`
      rename one: violations are counted by name
    Error 13:81 "keep": `on_violation` cannot be `keep`
      the choices are `warn`, `drop`, `quarantine`, `fail`
    "#);
}

#[test]
fn paths_that_are_slips() {
    let paths =
        ["gs://b/k", "s3:/b/k", "s3://", "s3://a b/k", "s3://b/a/../c", "~/in", "in/*.csv", r"in\new"];
    assert_snapshot!(paths.map(|path| summary(parse(&format!("lake = \"{path}\"")))).concat(), @r#"
    Error 1:8 "gs://b/k": `gs://` is not supported
      use a path or an `s3://` URI
    Error 1:8 "s3:/b/k": `s3:/b/k` is no S3 URI
      write `s3://BUCKET/PREFIX`
    Error 1:8 "s3://": `s3://` names no bucket
      write `s3://BUCKET/PREFIX`
    Error 1:8 "s3://a b/k": `s3://a b/k` has no valid bucket name
      a bucket's name has letters, digits, `.` and `-`
    Error 1:8 "s3://b/a/../c": `s3://b/a/../c` has an empty, `.` or `..` part, which S3 takes literally
      remove that part
    Error 1:8 "~/in": `~/in` is not expanded
      write the path out, or relative to the config
    Error 1:8 "in/*.csv": `in/*.csv` holds a `*`
      name a folder or a file; `include` chooses among the files of a source
    Error 1:8 "in\new": `in\new` holds a control character
      separate folders with `/`
    "#);
}

#[test]
fn names_that_are_unsafe_in_a_path() {
    assert_snapshot!(summary(with_orders("[datasets.'../x']\n[datasets.Orders]")), @"
    Error 3:11 '../x': `../x` cannot be the name of a dataset
      use up to 128 of `a-z A-Z 0-9 _ -`, and begin with a letter or a digit
    Error 4:11 Orders: the datasets `orders` and `Orders` differ only in letter case
      rename one: SQL and some file systems cannot tell them apart
    ");
    let named = |name: &str| with_orders(&format!("[datasets.'{name}']"));
    assert!(named(&"a".repeat(128)).is_ok());
    for name in ["", "_lakegate", "a.b", "a b", "é", &"a".repeat(129)] {
        assert!(summary(named(name)).contains("cannot be the name"), "{name}");
    }
}

#[test]
fn a_ruleset_in_glue_needs_a_name() {
    assert_snapshot!(summary(with_orders("rules = 'glue://'")), @"
    Error 3:9 'glue://': `glue://` names no ruleset
      write `glue://NAME`
    ");
}

#[test]
fn rule_files_that_cannot_be_read() {
    assert_snapshot!(summary(with_orders("rules = 'gone.dqdl'\n[datasets.b]\nrules = 'utf16.dqdl'")), @"
    Error 3:9 'gone.dqdl': cannot read `/project/gone.dqdl`: it does not exist
      name a file of DQDL rules; a relative path starts from the folder of the config
    Error 5:9 'utf16.dqdl': `/project/utf16.dqdl` is not UTF-8 text
      save it with that encoding
    ");
}

#[test]
fn a_layout_may_name_any_column_but_that_of_the_event_date() {
    assert!(with_orders("source_layout = '{region}/'").unwrap().warnings.is_empty());
    let lines = "partition_by = ['$event_date']\nsource_layout = '{event_date}/'";
    assert_snapshot!(summary(with_orders(lines)), @"
    Error 4:17 '{event_date}/': the layout has a column of the name that `$event_date` gives its folders
      write the date as `{yyyy}-{MM}-{dd}`, or choose another name
    ");
}

#[test]
fn warnings_of_files_saved_on_windows() {
    let text = "\u{feff}lake = 'lake'\r\n[datasets.orders]\r\nrules = 'windows.dqdl'\r\n\
                source_layout = '{yyyy}'\r\nreferences.earlier = 'order'\r\n";
    assert_snapshot!(summary(parse(text)), @"
    Warning 5:22 'order': `order` is no dataset, so it is taken as a path
      did you mean `orders`? for a path, write `./order`
    Warning 2:14 2 + 3 * 4: this is 20, not 14: DQDL works from left to right
      say what you mean with parentheses: `a + (b * c)` or `(a + b) * c`
    ");
    assert_eq!(parse("\u{feff}lake = 1").unwrap_err().0[0].line_and_column(), (1, 8));
}

#[test]
fn a_message_holds_no_control_character() {
    let shown = with_orders(r#""\u001b[2J" = 1"#).unwrap_err().to_string();
    assert!(shown.contains(r"unknown key `\u{1b}[2J`") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn what_the_readers_refuse_is_shown_at_its_place() {
    let config = with_orders("read = { header = true, encoding = 'klingon' }").unwrap();
    let errors = config.check_read_options(&|options| match &options.encoding {
        Some(label) => Err(format!("unknown encoding `{label}`; try `utf-8`")),
        None => Ok(()),
    });
    let expected = "Error 3:36 'klingon': unknown encoding `klingon`\n  try `utf-8`\n";
    assert_eq!(summary(Err(lakegate_model::Diagnostics(errors))), expected);
}

#[test]
fn a_value_of_the_wrong_shape_hides_no_other_error() {
    let lines = "include = [5]\ncolumns = { a = {}, b.c = 1, d = '' }\nconnection = 'partnr'\non_overwrite = ''\n\
                 read = { max_depth = 0x81, skip_rows = -1, decimal = ';', sheet = ' ' }\n\
                 [connections.partner]\nexternal_id = 'x'\n\
                 [consumers.board]\ninputs = ['s.o']\ncolumns = { s.o = ['id', 7], x = 'id', y = [] }\n\
                 [consumers.other]\n[[tables]]";
    assert_snapshot!(summary(with_orders(lines)), @r#"
    Error 3:12 5: an item of `include` must be a string, not a number
      put it in quotes: `"5"`
    Error 4:17 {}: `a` must be a string, not a table
      write one value, in quotes
    Error 4:27 1: `c` must be a string, not a number
      put it in quotes: `"1"`
    Error 4:34 '': `d` is empty
      fill it in, or remove it
    Error 5:14 'partnr': there is no connection `partnr`
      did you mean `partner`?
    Error 6:16 '': `on_overwrite` cannot be ``
      the choices are `hold`, `append`, `replace`
    Error 7:22 0x81: `max_depth` cannot be `129`
      write a whole number from 1 to 128
    Error 7:40 -1: `skip_rows` cannot be `-1`
      write a whole number from 0 to 1,000,000,000
    Error 7:54 ';': `decimal` cannot be `;`
      the choices are `.`, `,`
    Error 7:67 ' ': `sheet` is empty
      leave it out to have it detected
    Error 8:14 partner: `aws_role` is missing
      add a line such as `aws_role = "arn:aws:iam::111122223333:role/reader"` right below `[connections.NAME]`
    Error 12:26 7: an item of `o` must be a string, not a number
      put it in quotes: `"7"`
    Error 12:34 'id': `x` must be a list, not a string
      put it in brackets: `['id']`
    Error 12:40 y: `y` is not among the `inputs`
      add it there
    Error 13:12 other: `inputs` is missing
      add a line such as `inputs = ["orders"]` right below `[consumers.NAME]`
    Error 14:3 tables: `tables` must be a table, not a list of tables
      write its header with single brackets
    "#);
}
