//! Batches from memory as an object, whose bytes do not depend on their layout or on where they are cut.

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;

use super::plain::{plain, plain_rows};

const BATCH_ROWS: usize = 4096;

/// Writes `batches` as an Arrow IPC stream.
pub fn write_arrow_stream(schema: &SchemaRef, batches: &[RecordBatch], out: impl Write) -> io::Result<()> {
    write(schema, batches, out).map_err(|error| match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    })
}

fn write(schema: &SchemaRef, batches: &[RecordBatch], out: impl Write) -> Result<(), ArrowError> {
    let schema = plain(&RecordBatch::new_empty(schema.clone()))?.schema();
    let mut writer = StreamWriter::try_new(out, &schema)?;
    let (mut pieces, mut room) = (Vec::new(), BATCH_ROWS);
    for batch in batches {
        let mut start = 0;
        while start < batch.num_rows() {
            let count = room.min(batch.num_rows() - start);
            pieces.push(plain_rows(&batch.slice(start, count))?);
            (start, room) = (start + count, room - count);
            if room == 0 {
                writer.write(&concat_batches(&schema, &std::mem::take(&mut pieces))?)?;
                room = BATCH_ROWS;
            }
        }
    }
    writer.write(&concat_batches(&schema, &pieces)?)?;
    writer.finish()
}
