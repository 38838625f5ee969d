//! The framing of messages. Arrow's own readers allocate whatever a length claims, and take a cut for the end.

use std::io::{self, Cursor, Read};

use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::ipc::convert::try_fb_to_schema;
use arrow::ipc::reader::read_footer_length;
use arrow::ipc::{self, root_as_footer, root_as_message};
use lakegate_store::Object;

use super::damaged;
use crate::columnar::{Budget, without_panic};
use crate::error::Abort;

const FILE_SIGNATURE: &[u8] = b"ARROW1\0\0";
/// It stands before the length of each message.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// The length of the footer, and the signature again.
const TRAILER_BYTES: u64 = 10;

pub(crate) fn begins(head: &[u8]) -> bool {
    // A stream has no signature, but its first message is small, and padded to a multiple of eight bytes.
    head.starts_with(FILE_SIGNATURE)
        || matches!(head.strip_prefix(&CONTINUATION), Some([low, _, _, 0, ..]) if low % 8 == 0)
}

pub(super) struct Message {
    metadata: Vec<u8>,
    pub(super) body: Buffer,
    pub(super) unpacked_bytes: usize,
}

pub(super) enum Messages<'a> {
    Stream(Box<dyn Read + Send + 'a>, Budget),
    /// With where each message lies. Not every writer's file can be read as a stream.
    File(&'a dyn Object, std::vec::IntoIter<ipc::Block>, Budget),
}

impl<'a> Messages<'a> {
    pub(super) fn open(object: &'a dyn Object, budget: Budget) -> Result<(Self, SchemaRef), Abort> {
        if object.range(0..FILE_SIGNATURE.len() as u64)? == FILE_SIGNATURE {
            return Self::of_file(object, budget);
        }
        let mut messages = Self::Stream(Box::new(io::BufReader::new(object.stream()?)), budget);
        let first = messages.next()?.ok_or_else(|| damaged("it has no schema"))?;
        Ok((messages, schema(first.header()?.header_as_schema())?))
    }

    fn of_file(object: &'a dyn Object, budget: Budget) -> Result<(Self, SchemaRef), Abort> {
        let size = object.entry().size;
        let end = size.saturating_sub(TRAILER_BYTES);
        let trailer = object.range(end..size)?[..].try_into().ok();
        let length = trailer.and_then(|trailer| read_footer_length(trailer).ok());
        let length = length.filter(|&length| length <= budget.footer_bytes());
        let start = length.and_then(|length| end.checked_sub(length as u64));
        let footer = object.range(start.ok_or_else(|| damaged("it has no footer"))?..end)?;
        let footer = root_as_footer(&footer).map_err(|_| damaged("its footer is malformed"))?;
        let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
        Ok((
            Self::File(object, Vec::from_iter(blocks.copied()).into_iter(), budget),
            schema(footer.schema())?,
        ))
    }

    pub(super) fn next(&mut self) -> Result<Option<Message>, Abort> {
        match self {
            Self::Stream(stream, budget) => match Message::read(stream, *budget)? {
                None if stream.read(&mut [0])? > 0 => Err(Abort::Unreadable(
                    "more follows the end of its Arrow stream; put each stream in a file of its own".into(),
                )),
                message => Ok(message),
            },
            Self::File(object, blocks, budget) => {
                let Some(block) = blocks.next() else { return Ok(None) };
                let start = block.offset().cast_unsigned();
                let length = within(block.metaDataLength().into(), budget.footer_bytes())?
                    + within(block.bodyLength(), budget.page_bytes())?;
                let bytes = object.range(start..start.saturating_add(length as u64))?;
                let message = Message::read(&mut Cursor::new(bytes), *budget)?;
                message.map(Some).ok_or_else(|| damaged("a batch is missing"))
            }
        }
    }
}

impl Message {
    /// `None` at the mark that ends a stream.
    fn read(from: &mut impl Read, budget: Budget) -> Result<Option<Self>, Abort> {
        let prefix = exactly(from, 8)?;
        let (Some(&CONTINUATION), Some(&length)) = (prefix.first_chunk(), prefix.last_chunk()) else {
            return Err(damaged("a message does not begin where it should"));
        };
        let length = within(i32::from_le_bytes(length).into(), budget.footer_bytes())?;
        if length == 0 {
            return Ok(None);
        }
        let metadata = exactly(from, length)?;
        let header = header(&metadata)?;
        let body = exactly(from, within(header.bodyLength(), budget.page_bytes())?)?;
        let unpacked_bytes = within(unpacked_bytes(header, &body), budget.page_bytes())?;
        Ok(Some(Self { metadata, body: Buffer::from_vec(body), unpacked_bytes }))
    }

    pub(super) fn header(&self) -> Result<ipc::Message<'_>, Abort> {
        header(&self.metadata)
    }
}

fn header(metadata: &[u8]) -> Result<ipc::Message<'_>, Abort> {
    root_as_message(metadata).map_err(|_| damaged("a message is malformed"))
}

fn schema(stored: Option<ipc::Schema>) -> Result<SchemaRef, Abort> {
    let stored = stored.ok_or_else(|| damaged("it has no schema"))?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err(Abort::Unreadable("it is a big-endian Arrow file; write it as Parquet".into()));
    }
    Ok(without_panic(|| try_fb_to_schema(stored)).map_err(damaged)?.into())
}

/// A compressed buffer begins with its unpacked length, or with -1 if it is stored as it is.
fn unpacked_bytes(header: ipc::Message, body: &[u8]) -> i64 {
    let batch = header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let Some(buffers) = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers())
    else {
        return header.bodyLength();
    };
    let claimed = |buffer: &ipc::Buffer| {
        let stored = body.get(usize::try_from(buffer.offset()).ok()?..).filter(|_| buffer.length() > 0)?;
        Some(i64::from_le_bytes(*stored.first_chunk()?).max(buffer.length()))
    };
    buffers.iter().filter_map(claimed).fold(0, i64::saturating_add)
}

fn within(length: i64, limit: usize) -> Result<usize, Abort> {
    match usize::try_from(length) {
        Ok(length) if length <= limit => Ok(length),
        Ok(_) => Err(Abort::Unreadable(format!(
            "a part of it claims more than {} MiB; write smaller record batches, or raise `max_record_bytes`",
            limit >> 20
        ))),
        Err(_) => Err(damaged("a length is negative")),
    }
}

fn exactly(from: &mut impl Read, length: usize) -> Result<Vec<u8>, Abort> {
    let mut bytes = Vec::new();
    from.take(length as u64).read_to_end(&mut bytes)?;
    if bytes.len() < length { Err(damaged("it ends before its last message")) } else { Ok(bytes) }
}
