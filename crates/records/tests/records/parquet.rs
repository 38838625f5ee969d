//! Parquet as input.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Decimal128Array, Float64Array, Int32Builder, ListArray, MapBuilder, RecordBatch, StringArray,
    StringBuilder, Time32MillisecondArray, TimestampNanosecondArray, UInt64Array,
};
use arrow::datatypes::Int32Type;
use parquet::arrow::ArrowWriter;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::compression::gzip;
use crate::reading::{Reader, read, refusal};

fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn many_types() -> Vec<u8> {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("k");
    map.values().append_value(1);
    map.append(true).unwrap();
    parquet(vec![
        ("u", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("d", Arc::new(Decimal128Array::from(vec![150]).with_precision_and_scale(5, 2).unwrap())),
        ("t", Arc::new(TimestampNanosecondArray::from(vec![1_000_001_999]))),
        ("c", Arc::new(Time32MillisecondArray::from(vec![60_000]))),
        ("l", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]))),
        ("m", Arc::new(map.finish())),
    ])
}

#[test]
fn each_type_gets_a_column_type_that_holds_it() {
    for content in [many_types(), gzip(&many_types())] {
        let read = read(content);
        assert_eq!(
            read.types(),
            "u:decimal(20,0),d:decimal(5,2),t:timestamp,c:string,l:array<int>,m:map<string,int>"
        );
        assert_eq!(
            read.rows,
            [
                r#"{"u":18446744073709551615,"d":1.50,"t":"1970-01-01T00:00:01.000001Z","c":"00:01:00","l":[1,null],"m":{"k":1}}"#
            ]
        );
        assert_eq!(read.notices, "times are cut to microseconds in `t`");
    }
}

#[test]
fn a_row_that_does_not_fit_the_stored_types_is_rejected_alone() {
    let later = parquet(vec![
        ("N", Arc::new(Float64Array::from(vec![2.0, 2.5, 3.0]))),
        ("day", Arc::new(StringArray::from(vec!["2024-02-01", "2024-02-02", "2024-02-03"]))),
    ]);
    let read = Reader::after("n,day\n1,2024-01-31\n").read(later);
    assert_eq!(read.rows, [r#"{"n":2,"day":"2024-02-01"}"#, r#"{"n":3,"day":"2024-02-03"}"#]);
    assert_eq!(
        (read.lines.as_slice(), read.rejects()),
        (&[1, 3][..], vec![(2, r#"{"N":2.5,"day":"2024-02-02"}"#)])
    );
}

#[test]
fn an_int96_time_in_the_year_9999_does_not_wrap() {
    let schema = Arc::new(parse_message_type("message m { required int96 until; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 5_373_484])], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    assert_eq!(read(writer.into_inner().unwrap()).rows, [r#"{"until":"9999-12-31T00:00:00Z"}"#]);
}

#[test]
fn a_cut_or_damaged_file_is_refused_without_a_panic() {
    let whole = many_types();
    assert!(refusal(&whole[..whole.len() / 2]).contains("cut off"));
    let mut refusals = 0;
    for position in (4..whole.len()).step_by(3) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x55;
        refusals += usize::from(Reader::default().try_read(&[&damaged]).is_err());
    }
    assert!(refusals > 0);
}
