//! Writing quarantined records as JSON Lines, in the order of their source.
//!
//! Each line begins with the run's id, which depends on the hash of the whole object. So the lines wait
//! without their beginning in a temporary file, and are completed after the evaluation.

use std::io::{BufRead, BufReader, BufWriter, IntoInnerError, Seek, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lakegate_config::Dataset;
use lakegate_context::{Error, Result, hex_128};
use lakegate_ledger::{Quarantine, Staging};
use lakegate_model::Quarantined;
use lakegate_model::stored::Versioned;
use lakegate_pipeline::{RoutedBatch, RunInfo};
use lakegate_reader::{Batch, Dialect, JsonRows, Rejected};
use serde::Serialize;
use tempfile::SpooledTempFile;

const IN_MEMORY_BYTES: usize = 16 << 20;

const SOURCE: &[u8] = b",\"source\":";

const BUFFER_BYTES: usize = 1 << 20;

/// The lines of a batch, each without its beginning. Those of a `part` of a delivery name their own source.
pub(crate) fn encode(routed: &RoutedBatch, part: Option<usize>) -> Result<Vec<u8>> {
    let batch = routed.batch;
    let (mut out, mut origin) = (Vec::new(), Vec::new());
    if let Some(part) = part {
        field(&mut origin, "source", &batch.source().to_string());
        field(&mut origin, "part", &part);
    }
    let mut rejected = batch.rejected.iter().peekable();
    if routed.quarantined.count_set_bits() > 0 {
        let mut records = JsonRows::new(batch.arrived())?;
        for row in routed.quarantined.set_indices() {
            while let Some(earlier) = rejected.next_if(|record| record.before_row <= row) {
                encode_rejected(earlier, routed, &origin, &mut out);
            }
            out.extend_from_slice(&origin);
            place(&mut out, batch, batch.line(row));
            field(&mut out, "failed", &routed.outcomes.failed(row));
            if let Some(copies) = routed.copies_of(row) {
                field(&mut out, "copies", &copies);
            }
            out.extend_from_slice(b",\"record\":");
            records.write(row, &mut out);
            end_with_raw(&mut out, batch.raw(row));
        }
    }
    rejected.for_each(|record| encode_rejected(record, routed, &origin, &mut out));
    Ok(out)
}

fn encode_rejected(record: &Rejected, routed: &RoutedBatch, origin: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(origin);
    place(out, routed.batch, record.line);
    field(out, "failed", &record.reasons);
    if let Some(copies) = routed.earlier_copies(record.line, &record.raw) {
        field(out, "copies", &copies);
    }
    field(out, "record", &());
    if record.cut {
        field(out, "cut", &true);
    }
    if !record.is_record {
        field(out, "no_record", &true);
    }
    end_with_raw(out, Some(&record.raw));
}

fn place(out: &mut Vec<u8>, batch: &Batch, line: u64) {
    field(out, "line", &line);
    if let Some(position) = batch.position(line) {
        field(out, "position", &position);
    }
}

fn end_with_raw(out: &mut Vec<u8>, raw: Option<&[u8]>) {
    match raw.map(|raw| str::from_utf8(raw).map_err(|_| raw)).transpose() {
        Ok(text) => field(out, "raw", &text),
        Err(bytes) => field(out, "raw_base64", &BASE64_STANDARD.encode(bytes)),
    }
    out.extend_from_slice(b"}\n");
}

fn field(out: &mut Vec<u8>, name: &str, value: &impl Serialize) {
    out.extend([",\"", name, "\":"].into_iter().flat_map(str::bytes));
    serde_json::to_writer(out, value).expect("text and numbers can be written to memory");
}

#[derive(Default)]
pub(crate) struct QuarantineFile {
    lines: Option<SpooledTempFile>,
    hasher: blake3::Hasher,
}

impl QuarantineFile {
    pub(crate) fn write(&mut self, lines: &[u8]) -> Result<()> {
        if !lines.is_empty() {
            self.hasher.update(lines);
            self.lines.get_or_insert_with(|| SpooledTempFile::new(IN_MEMORY_BYTES)).write_all(lines)?;
        }
        Ok(())
    }

    /// Takes over a line of another quarantine file.
    pub(crate) fn copy(&mut self, line: &[u8]) -> Result<()> {
        let find = |text: &[u8], field: &[u8]| text.windows(field.len()).position(|bytes| bytes == field);
        let own = find(line, b",\"line\":").and_then(|at| match find(&line[..at], b",\"part\":") {
            Some(_) => find(line, SOURCE),
            None => Some(at),
        });
        let start = own.ok_or_else(|| {
            Error::Corrupt(
                "a quarantine file is not as it was written; `lakegate reconcile` says which".into(),
            )
        })?;
        self.write(&line[start..])?;
        self.write(b"\n")
    }

    pub(crate) fn finish(
        self,
        staging: &Staging,
        dataset: &Dataset,
        info: &RunInfo,
        dialect: Option<&Dialect>,
    ) -> Result<Option<Quarantine>> {
        let Some(mut lines) = self.lines else { return Ok(None) };
        let mut beginning = format!("{{\"version\":{}", Quarantined::VERSION).into_bytes();
        field(&mut beginning, "run_id", &info.run_id);
        let without_source = beginning.len();
        field(&mut beginning, "source", &info.source);

        lines.rewind()?;
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, lines);
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, staging.file(dataset.quarantine.clone()));
        let (mut line, mut rows) = (Vec::new(), 0);
        while lines.read_until(b'\n', &mut line)? > 0 {
            file.write_all(if line.starts_with(SOURCE) { &beginning[..without_source] } else { &beginning })?;
            file.write_all(&line)?;
            line.clear();
            rows += 1;
        }
        let file = file.into_inner().map_err(IntoInnerError::into_error)?;
        let file = file.finish(&format!("{}.jsonl", info.file_stem()), rows)?;
        Ok(Some(Quarantine { file, hash: hex_128(self.hasher.finalize()), dialect: dialect.cloned() }))
    }
}
