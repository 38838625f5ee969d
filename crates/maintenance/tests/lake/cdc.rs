//! The change files of AWS DMS and Debezium.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use lakegate_model::{HoldCause, State};
use parquet::arrow::ArrowWriter;
use serde_json::{Value, json};

use crate::lake::{Lake, expectation};
use crate::latest::merged;

const DMS: &str = "cdc = 'dms'\nupsert.key = ['id']\nhold_above = '100%'\n";
const COLUMNS: &str = "columns = { id = 'bigint', v = 'string' }\n";
const DEBEZIUM: &str = "cdc = 'debezium'\nupsert.key = ['id']\nhold_above = '100%'\n";
const FILES: [&str; 3] = ["LOAD00000001.csv", "20260105-101010123.csv", "2026/01/06/20260106-0000000000.csv"];

fn rows(lake: &Lake, columns: &str) -> Vec<String> {
    lake.operate(|cx| merged(cx, columns))
}

#[test]
fn dms_gives_one_table_under_its_usual_options_and_in_any_order() {
    let time = "2026-01-05 10:10:10.000000";
    let cases = [
        (COLUMNS, ["1,a\n2,b\n3,Total\n", "U,1,x\nD,2\nI,4,d\nU,4,\"e,\n\"\n", "U,1,y\n"].map(String::from)),
        (
            COLUMNS,
            ["I|1|a\nI|2|b\nI|3|Total\n", "U|1|x\nD|2|\nI|4|d\nU|4|\"e,\n\"\n", "U|1|y\n"].map(String::from),
        ),
        (
            "",
            ["id,v\n1,a\n2,b\n3,Total\n", "Op,id,v\nU,1,x\nD,2,b\nI,4,\"e,\n\"\n", "Op,id,v\nU,1,y\n"]
                .map(String::from),
        ),
        (
            "columns = { at = 'timestamp', id = 'bigint', v = 'string' }\n",
            ["2027-01-01 00:00:00,1,a\n@,2,b\n@,3,Total\n", "U,@,1,x\nD,@,2,\nI,@,4,\"e,\n\"\n", "U,@,1,y\n"]
                .map(|text| text.replace('@', time)),
        ),
    ];
    for (columns, texts) in cases {
        for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
            let lake = Lake::new(&format!("{DMS}{columns}"));
            for file in order {
                let result = lake.gate_as_checked(FILES[file], &texts[file]);
                assert_eq!((result.state, result.rows.quarantined), (State::Succeeded, 0), "{result:?}");
                rows(&lake, "id");
            }
            assert_eq!(rows(&lake, "id,v"), ["1,y", "3,Total", "4,e,\n"], "{texts:?} {order:?}");
        }
    }
}

#[test]
fn a_full_load_may_begin_with_what_looks_like_an_operation() {
    let lake = Lake::new(&format!("{DMS}columns = {{ grade = 'string', id = 'bigint' }}"));
    lake.gate(FILES[0], "I,1\nD,2\n");
    lake.gate("LOAD0000000A.csv", "I,3\n");
    assert_eq!(rows(&lake, "id,grade"), ["1,I", "2,D", "3,I"]);
}

#[test]
fn a_short_full_load_of_inserts_is_never_shifted() {
    let settings = |op| {
        format!(
            "{DMS}read.short_rows = 'pad'\ncolumns = {{ {op}id = 'string', v = 'binary', new = 'string' }}"
        )
    };
    let lake = Lake::new(&settings(""));
    assert_eq!(lake.gate(FILES[0], "I,k1,CAFE\n").hold.unwrap().cause, HoldCause::Ambiguous);
    lake.configure(&settings("op = 'string', "));
    lake.replay();
    assert_eq!(rows(&lake, "id,v"), ["k1,cafe"]);
}

#[test]
fn a_change_may_come_again_with_the_same_bytes() {
    let lake = Lake::new(&format!("{DMS}{COLUMNS}"));
    for (second, text) in ["U,1,on\n", "U,1,off\n", "U,1,on\n"].into_iter().enumerate() {
        lake.gate(&format!("20260105-10101{second}000.csv"), text);
    }
    assert_eq!(rows(&lake, "id,v"), ["1,on"]);
}

#[test]
fn what_would_be_shifted_or_has_no_place_is_held() {
    let lake = Lake::new(&format!("{DMS}{COLUMNS}"));
    let cause = |key, text| lake.gate(key, text).hold.unwrap().cause;
    assert_eq!(cause("changes.csv", "U,1,a\n"), HoldCause::Ambiguous);
    for (key, text) in [(FILES[0], "1,a,b\n"), (FILES[1], "U,1\n"), (FILES[2], "U,1,a,b\n")] {
        assert_eq!(cause(key, text), HoldCause::SchemaChange, "{text}");
    }
    assert_eq!(lake.gate("20260107-000000000.csv", "U,1,a\nX,2,b\nU,3,c\n").rows.quarantined, 1);
}

fn parquet(ops: Option<&[&str]>, ids: &[i64], values: &[&str]) -> Vec<u8> {
    let texts = |texts: &[&str]| Arc::new(StringArray::from(texts.to_vec())) as ArrayRef;
    let columns = [("id", Arc::new(Int64Array::from(ids.to_vec())) as ArrayRef), ("v", texts(values))];
    let batch =
        RecordBatch::try_from_iter(ops.map(|ops| ("Op", texts(ops))).into_iter().chain(columns)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_change_keeps_its_place_through_quarantine() {
    let strict = expectation("good", "v <> 'bad'", "quarantine");
    let in_parquet = [
        parquet(None, &[1, 2], &["a", "bad"]),
        parquet(Some(&["U"; 4]), &[1, 1, 3, 3], &["bad", "x", "y", "bad"]),
    ];
    let in_csv = ["1,a\n2,bad\n", "U,1,bad\nU,1,x\nU,3,y\nU,3,bad\n"].map(Vec::from);
    for (extension, files) in [("parquet", in_parquet), ("csv", in_csv)] {
        let lake = Lake::new(&format!("{DMS}{COLUMNS}{strict}"));
        for (name, content) in FILES.into_iter().zip(files) {
            let key = name.replace("csv", extension);
            lake.gate(&key, content);
            std::fs::remove_file(lake.root().join("lake/landing/d").join(key)).unwrap();
        }
        assert_eq!(rows(&lake, "id,v"), ["1,x", "3,y"]);
        lake.configure(&format!("{DMS}{COLUMNS}"));
        lake.replay();
        assert_eq!(rows(&lake, "id,v"), ["1,x", "2,bad", "3,bad"], "{extension}");
    }
}

fn event(op: &str, source: &Value, row: &Value) -> Value {
    let side = if op == "d" { "before" } else { "after" };
    json!({"before": null, "after": null, "op": op, "ts_ms": 1, "source": source, side: row})
}

fn at_lsn(op: &str, lsn: u64, row: &Value) -> Value {
    event(op, &json!({"connector": "postgresql", "lsn": lsn, "ts_ms": 1}), row)
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

#[test]
fn debezium_is_ordered_by_the_log_of_each_database() {
    let sources = [
        [9, 10, 100].map(|lsn| json!({"lsn": lsn})),
        [(9, 900, 0), (10, 4, 2), (10, 4, 10)].map(|(file, pos, row)| json!({"file": format!("bin.{file:06}"), "pos": pos, "row": row})),
        [("0f:01", "0f:00", 1), ("10:00", "0e:00", 1), ("10:00", "0e:00", 2)]
            .map(|(commit, change, serial)| json!({"commit_lsn": commit, "change_lsn": change, "event_serial_no": serial})),
        ["9", "10", "11"].map(|scn| json!({"scn": scn})),
        [9, 10, 11].map(|time| json!({"ts_ms": time})),
    ];
    for [first, second, third] in &sources {
        let lake = Lake::new(DEBEZIUM);
        let row = |id, v| json!({"id": id, "v": v, "op": "its own"});
        let later = [
            Value::Null,
            event("u", third, &row(1, "c")),
            event("d", second, &json!({"id": 2})),
            Value::Null,
        ];
        assert_eq!(lake.gate("a.json", lines(&later)).rows.read, 2);
        rows(&lake, "id");
        let earlier = [
            event("u", second, &row(1, "b")),
            event("r", first, &row(1, "a")),
            event("r", first, &row(2, "a")),
        ];
        lake.gate("b.json", lines(&earlier));
        assert_eq!(rows(&lake, "id,v,op"), ["1,c,its own"], "{first}");
    }
}

#[test]
fn a_schema_gives_dates_and_decimals_their_meaning() {
    let fields = json!([
        {"field": "id", "type": "int32"},
        {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
        {"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        {"field": "took", "type": "int64", "name": "io.debezium.time.MicroTime"},
        {"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
         "parameters": {"scale": "2", "connect.decimal.precision": "10"}},
        {"field": "rate", "type": "struct", "name": "io.debezium.data.VariableScaleDecimal"},
    ]);
    let row = json!({"id": 1, "day": -1, "at": -1, "took": 90_061_500_000_u64, "price": "+y4=", "rate": {"scale": 3, "value": "BQ=="}});
    let schema =
        json!({"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": fields}]});
    let lake = Lake::new(DEBEZIUM);
    let tombstone = json!({"schema": null, "payload": null});
    assert_eq!(lake.gate("a.json", lines(std::slice::from_ref(&tombstone))).state, State::Succeeded);
    lake.gate("b.json", lines(&[tombstone, json!({"schema": schema, "payload": at_lsn("c", 1, &row)})]));
    assert_eq!(
        rows(&lake, "day,at,took,price,rate"),
        ["1969-12-31,1969-12-31T23:59:59.999999Z,25:01:01.500,-12.34,0.005"]
    );
}

#[test]
fn the_placeholder_keeps_the_value_before_it_in_any_order() {
    let change = |op, lsn, text: &str| lines(&[at_lsn(op, lsn, &json!({"id": 1, "n": lsn, "text": text}))]);
    let unchanged = "__debezium_unavailable_value";
    let files =
        [change("c", 1, "old"), change("u", 2, "new"), change("u", 3, unchanged), change("u", 4, unchanged)];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [0, 3, 1, 2], [2, 0, 3, 1]] {
        let lake = Lake::new(DEBEZIUM);
        let mut runs = [const { String::new() }; 4];
        for file in order {
            runs[file] = lake.gate(&format!("{file}.json"), &files[file]).run_id;
            rows(&lake, "id");
        }
        assert_eq!(rows(&lake, "n,text"), ["4,new"], "{order:?}");
        lake.operate(|cx| lakegate_ingest::retract(cx, &runs[1], false));
        assert_eq!(rows(&lake, "n,text"), ["4,old"], "{order:?}");
    }
}

#[test]
fn a_truncate_is_held_and_what_is_no_event_stays_in_quarantine() {
    let lake = Lake::new(DEBEZIUM);
    let insert = at_lsn("c", 1, &json!({"id": 1}));
    let hold = lake.gate("a.json", lines(&[insert.clone(), at_lsn("t", 2, &Value::Null)])).hold.unwrap();
    assert!(hold.reason.contains("line 2 truncates"), "{hold:?}");

    let others =
        [insert, json!({"id": 2, "other": 1}), at_lsn("d", 3, &Value::Null), at_lsn("m", 4, &Value::Null)];
    assert_eq!(lake.gate("b.json", lines(&others)).rows.quarantined, 2);
    std::fs::remove_file(lake.root().join("lake/landing/d/b.json")).unwrap();
    lake.replay();
    assert_eq!((lake.curated().len(), lake.quarantined().len()), (1, 2));
    assert!(!lake.curated()[0].contains("other"));
}
