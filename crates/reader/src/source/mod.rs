//! One object, with its format and dialect found out.

mod detect;

use std::sync::Arc;

use lakegate_model::{Limits, Location};
use lakegate_store::Object;

use crate::convert::{BatchBuilder, Conversion, Findings};
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits};
use crate::input::Charset;
use crate::values::Conventions;
use crate::{Batch, Dialect, quarantine_source};

/// A chunk has at most this many values once it is typed, however short its records are.
const CHUNK_VALUES: usize = 1 << 20;

pub(crate) struct Source {
    object: Arc<dyn Object>,
    charset: Charset,
    pub(crate) reader: Box<dyn FormatReader>,
    /// The object is a quarantine file, and `reader` is for the records in it.
    is_quarantine: bool,
    /// There is more in it than white space.
    pub(crate) has_text: bool,
    pub(crate) dialect: Dialect,
    pub(crate) notices: Vec<String>,
}

/// How many arrays a batch will have, and how many of them the widest item of a list fills.
#[derive(Clone, Copy)]
pub(crate) struct Widths {
    pub(crate) row: usize,
    pub(crate) item: usize,
}

impl Source {
    pub(crate) fn location(&self) -> &Location {
        &self.object.entry().location
    }

    pub(crate) fn splits<'a>(
        &'a self,
        limits: Limits,
        conventions: &'a Conventions,
        widths: Widths,
        is_needed: &dyn Fn(&str) -> bool,
    ) -> Splits<'a> {
        let (max_records, item_width) = ((CHUNK_VALUES / widths.row.max(64)).max(16), widths.item);
        let scan = Scan {
            object: &*self.object,
            charset: self.charset,
            conventions,
            limits,
            max_records,
            item_width,
        };
        let splits = match self.reader.as_text().filter(|_| self.is_quarantine) {
            Some(reader) => quarantine_source::splits(scan, reader),
            None => self.reader.splits(scan, is_needed),
        };
        splits.unwrap_or_else(|abort| Box::new(std::iter::once(Err(abort))))
    }

    pub(crate) fn decode(&self, split: Split, conversion: &Conversion) -> Result<(Batch, Findings), Abort> {
        let chunk = match split {
            Split::Rows(rows) => return rows.decode(conversion, self.location()),
            Split::Slice(slice) => {
                return crate::ipc::in_plain_types(slice)?.decode(conversion, self.location());
            }
            Split::Text(chunk) => chunk,
        };
        let mut builder = BatchBuilder::new(conversion, &chunk);
        self.reader.as_text().map_or(Ok(()), |reader| reader.decode(&chunk, conversion, &mut builder))?;
        Ok(builder.finish(self.location()))
    }
}
