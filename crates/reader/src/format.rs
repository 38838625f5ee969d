//! What the reader of a file format does. A format implements this, and gets its line in `source::detect`.

use std::io;

use lakegate_model::Limits;
use lakegate_store::Object;

use crate::Dialect;
use crate::columnar::{BATCH_BYTES, Rows};
use crate::convert::{BatchBuilder, Conversion};
use crate::error::Abort;
use crate::infer::{ObservedTypes, Observer};
use crate::input::{Charset, Chunk, Defect, Stream, unpacked};
use crate::values::Conventions;

pub(crate) trait FormatReader: Send + Sync {
    /// What is known of the columns before any record is read.
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort>;

    fn splits<'a>(&'a self, scan: Scan<'a>, is_needed: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort>;

    /// For a format whose values have to be read to know their types.
    fn as_text(&self) -> Option<&dyn TextReader> {
        None
    }

    /// Whether chance has put its records together, as in a stream. They then say nothing about one another.
    fn is_sample(&self) -> bool {
        false
    }
}

pub(crate) trait TextReader: Sync {
    fn describe(&self, dialect: &mut Dialect);

    fn observe(&self, chunk: &Chunk, observer: &Observer) -> Result<ObservedTypes, Abort>;

    fn decode(&self, chunk: &Chunk, conversion: &Conversion, batch: &mut BatchBuilder) -> Result<(), Abort>;

    /// What keeps a row that comes back from quarantine from being parsed.
    fn defect_of(&self, _row: &[u8], _is_record: bool) -> Option<Defect> {
        None
    }
}

/// One pass over an object.
#[derive(Clone, Copy)]
pub(crate) struct Scan<'a> {
    pub(crate) object: &'a dyn Object,
    pub(crate) charset: Charset,
    pub(crate) conventions: &'a Conventions,
    pub(crate) limits: Limits,
    /// In one piece.
    pub(crate) max_records: usize,
    /// The most values that one item of a list takes.
    pub(crate) item_width: usize,
}

impl<'a> Scan<'a> {
    pub(crate) fn text(self) -> io::Result<Stream<'a>> {
        self.charset.decoded(unpacked(self.object)?.0)
    }
}

/// A share of an object that can be worked on by itself.
pub(crate) enum Split {
    Text(Chunk),
    Rows(Rows),
    /// Of a larger Arrow batch, and still in its layout.
    Slice(Rows),
}

pub(crate) type Splits<'a> = Box<dyn Iterator<Item = Result<Split, Abort>> + Send + 'a>;

impl Split {
    /// Roughly its size, as text or typed into `width` arrays, whichever is larger.
    pub(crate) fn bytes(&self, width: usize) -> usize {
        match self {
            Self::Text(chunk) => {
                chunk.text.len().max((chunk.spans.len() * width + chunk.values) * size_of::<i64>())
            }
            Self::Rows(rows) => rows.batch.get_array_memory_size(),
            Self::Slice(_) => BATCH_BYTES,
        }
    }
}
