//! Arrow streams and files, whole and damaged.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, Int64Array, NullArray, RecordBatch};
use arrow::datatypes::Int8Type;
use arrow::ipc::writer::{FileWriter, StreamWriter};

use crate::reading::{Reader, read, refusal};

fn batch() -> RecordBatch {
    let names: DictionaryArray<Int8Type> = [Some("Ada"), None].into_iter().collect();
    let columns: [(_, ArrayRef); 2] =
        [("id", Arc::new(Int64Array::from(vec![1, 2]))), ("name", Arc::new(names))];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A stream and a file, each with the batch twice.
fn written(batch: &RecordBatch) -> [Vec<u8>; 2] {
    let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    for _ in 0..2 {
        stream.write(batch).and_then(|()| file.write(batch)).unwrap();
    }
    [stream.into_inner().unwrap(), file.into_inner().unwrap()]
}

#[test]
fn rows_are_numbered_across_batches() {
    for content in written(&batch()) {
        let read = read(content);
        assert_eq!(read.lines, [1, 2, 3, 4]);
        assert_eq!(read.rows[2..], [r#"{"id":1,"name":"Ada"}"#, r#"{"id":2,"name":null}"#]);
    }
}

#[test]
fn a_cut_is_never_taken_for_the_end() {
    for content in written(&batch()) {
        for end in 8..content.len() {
            assert!(refusal(&content[..end]).contains("damaged or cut off"), "{end}");
        }
    }
}

#[test]
fn a_second_stream_is_not_lost_in_silence() {
    let [stream, _] = written(&batch());
    assert!(refusal(stream.repeat(2)).contains("more follows the end"));
}

#[test]
fn a_damaged_byte_gives_rows_or_a_reason() {
    for content in written(&batch()) {
        for at in 8..content.len() {
            let mut damaged = content.clone();
            damaged[at] ^= 0x7f;
            if let Err(error) = Reader::default().try_read(&[&damaged]) {
                assert!(error.reason().is_some(), "{at}: {error}");
            }
        }
    }
}

#[test]
fn rows_that_take_no_bytes_are_limited() {
    let nulls: ArrayRef = Arc::new(NullArray::new(1 << 40));
    for content in written(&RecordBatch::try_from_iter([("a", nulls)]).unwrap()) {
        assert!(refusal(content).contains("more rows than values"));
    }
}
