//! Arrow's IPC formats: the stream, and the file, which is also called Feather.

mod frame;
mod messages;
mod plain;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::{read_dictionary, read_record_batch};
use lakegate_model::Limits;
use lakegate_store::Object;

pub use self::frame::Frame;
pub(crate) use self::frame::in_plain_types;
use self::messages::Messages;
pub(crate) use self::messages::begins;
use self::plain::plain;
pub use self::write::write_arrow_stream;
use crate::columnar::{self, BATCH_BYTES, Budget, Rows, without_panic};
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits};
use crate::infer::{ObservedTypes, Observer};

/// Columns of nulls take no bytes, so a batch can claim any number of rows.
const MAX_EMPTY_ROWS: usize = 1 << 24;

/// The object, without any compression around it, and its columns in their plain types.
pub(crate) struct IpcFile(Arc<dyn Object>, SchemaRef);

impl IpcFile {
    pub(crate) fn open(object: Arc<dyn Object>, limits: Limits) -> Result<Self, Abort> {
        let schema = Messages::open(&*object, Budget::of(limits))?.1;
        let empty = without_panic(|| plain(&RecordBatch::new_empty(schema))).map_err(unsupported)?;
        Ok(Self(object, empty.schema()))
    }
}

impl FormatReader for IpcFile {
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort> {
        columnar::columns(&self.1, observer)
    }

    fn splits<'a>(&'a self, scan: Scan<'a>, _: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort> {
        let budget = Budget::of(scan.limits);
        let (messages, schema) = Messages::open(&*self.0, budget)?;
        let rest = RecordBatch::new_empty(Arc::clone(&schema));
        let mut ipc =
            Ipc { messages, schema, dictionaries: HashMap::new(), rest, step: 0, next_row: 1, budget };
        Ok(Box::new(
            columnar::until_failure(move || ipc.rows(scan.max_records)).map(|rows| rows.map(Split::Slice)),
        ))
    }
}

struct Ipc<'a> {
    messages: Messages<'a>,
    schema: SchemaRef,
    dictionaries: HashMap<i64, ArrayRef>,
    /// What has not been handed on of the latest batch, and how many of its rows make a split.
    rest: RecordBatch,
    step: usize,
    next_row: u64,
    budget: Budget,
}

impl Ipc<'_> {
    fn rows(&mut self, max_rows: usize) -> Result<Option<Rows>, Abort> {
        while self.rest.num_rows() == 0 {
            if !self.decode_message()? {
                return Ok(None);
            }
        }
        let (left, first_row) = (self.rest.num_rows(), self.next_row);
        let count = self.step.min(max_rows).min(left);
        let batch = self.rest.slice(0, count);
        self.rest = self.rest.slice(count, left - count);
        self.next_row += count as u64;
        Ok(Some(Rows { batch, first_row, budget: self.budget }))
    }

    /// False at the end.
    fn decode_message(&mut self) -> Result<bool, Abort> {
        let Some(message) = self.messages.next()? else { return Ok(false) };
        let (header, body) = (message.header()?, &message.body);
        let (schema, version) = (&self.schema, header.version());
        if let Some(batch) = header.header_as_dictionary_batch() {
            without_panic(|| read_dictionary(body, batch, schema, &mut self.dictionaries, &version))
                .map_err(damaged)?;
            return Ok(true);
        }
        let batch = header.header_as_record_batch().ok_or_else(|| damaged("a message is out of place"))?;
        self.rest = without_panic(|| {
            read_record_batch(body, batch, Arc::clone(schema), &self.dictionaries, None, &version)
        })
        .map_err(damaged)?;
        let rows = self.rest.num_rows();
        if rows > MAX_EMPTY_ROWS.max(message.unpacked_bytes.saturating_mul(8)) {
            return Err(damaged("a batch has more rows than values"));
        }
        self.step = (rows.saturating_mul(BATCH_BYTES) / message.unpacked_bytes.max(1)).max(1);
        Ok(true)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Abort {
    Abort::Unreadable(format!("it is an Arrow file that is damaged or cut off ({cause}); write it again"))
}

fn unsupported(cause: impl std::fmt::Display) -> Abort {
    Abort::Unreadable(format!("one of its Arrow columns cannot be read ({cause}); write it as Parquet"))
}
