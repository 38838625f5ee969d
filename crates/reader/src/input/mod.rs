//! From an object's bytes to chunks of whole records in UTF-8.

mod archive;
mod chunks;
mod compression;
mod encoding;
mod signature;
mod spool;

use std::io::{self, Read};

#[cfg(test)]
pub(crate) use chunks::tests::assert_blind_to_chunk_size;
pub(crate) use chunks::{
    BEGINNING_BYTES, CHUNK_BYTES, Chunk, Chunks, Defect, Frame, Framing, Span, Stage, Step,
};
pub(crate) use compression::{snappy_block, unpacked};
pub(crate) use encoding::Charset;
pub(crate) use signature::foreign_format;
pub(crate) use spool::{Spool, SpoolWriter, unpacked_limit};

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// The first `length` bytes, or all if there are fewer, and the stream with those put back.
pub(crate) fn peek<'a>(mut stream: Stream<'a>, length: usize) -> io::Result<(Vec<u8>, Stream<'a>)> {
    let mut head = Vec::new();
    stream.by_ref().take(length as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(stream))))
}
