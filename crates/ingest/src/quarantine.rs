//! Writing quarantined records as JSON Lines, in the order of their source.
//!
//! Each line begins with the run's id, which depends on the hash of the whole object. So the lines wait
//! without their beginning in a temporary file, and are completed after the evaluation. If they grow so long that
//! reading the object once more costs less, it is hashed at that point, and they wait no longer.

use std::io::{BufRead, BufReader, BufWriter, IntoInnerError, Seek, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lakegate_config::Dataset;
use lakegate_context::{Error, Result, hex_128};
use lakegate_ledger::{Quarantine, StagedFile, Staging};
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

/// A run whose object is still being read.
#[derive(Clone)]
pub(crate) struct EarlyRun<'a> {
    /// It may cost a pass over the object.
    pub(crate) id: &'a (dyn Fn() -> Result<String> + Sync),
    pub(crate) source: String,
    pub(crate) object_bytes: u64,
}

#[derive(Default)]
pub(crate) struct QuarantineFile {
    waiting: Option<SpooledTempFile>,
    begun: Option<WholeLines>,
    hasher: blake3::Hasher,
}

impl QuarantineFile {
    pub(crate) fn write(&mut self, lines: &[u8]) -> Result<()> {
        self.hasher.update(lines);
        match &mut self.begun {
            _ if lines.is_empty() => Ok(()),
            Some(file) => file.complete(lines),
            None => Ok(self
                .waiting
                .get_or_insert_with(|| SpooledTempFile::new(IN_MEMORY_BYTES))
                .write_all(lines)?),
        }
    }

    pub(crate) fn begin_if_long(
        &mut self,
        staging: &Staging,
        dataset: &Dataset,
        run: &EarlyRun,
    ) -> Result<()> {
        if self.waiting.is_some() && self.hasher.count() > (run.object_bytes / 4).max(IN_MEMORY_BYTES as u64)
        {
            self.begin(staging, dataset, &(run.id)()?, &run.source)?;
        }
        Ok(())
    }

    fn begin(&mut self, staging: &Staging, dataset: &Dataset, run_id: &str, source: &str) -> Result<()> {
        let Some(mut lines) = self.waiting.take() else { return Ok(()) };
        let mut beginning = format!("{{\"version\":{}", Quarantined::VERSION).into_bytes();
        field(&mut beginning, "run_id", &run_id);
        let without_source = beginning.len();
        field(&mut beginning, "source", &source);

        let room = BUFFER_BYTES.min(2 * self.hasher.count() as usize);
        let out = BufWriter::with_capacity(room, staging.file(dataset.quarantine.clone()));
        lines.rewind()?;
        self.begun
            .insert(WholeLines { out, beginning, without_source, rows: 0 })
            .complete(BufReader::with_capacity(room, lines))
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
        self.write(&[&line[start..], b"\n"].concat())
    }

    pub(crate) fn finish(
        mut self,
        staging: &Staging,
        dataset: &Dataset,
        info: &RunInfo,
        dialect: Option<&Dialect>,
    ) -> Result<Option<Quarantine>> {
        self.begin(staging, dataset, &info.run_id, &info.source)?;
        let Some(WholeLines { out, rows, .. }) = self.begun else { return Ok(None) };
        let file = out.into_inner().map_err(IntoInnerError::into_error)?;
        let file = file.finish(&format!("{}.jsonl", info.file_stem()), rows)?;
        Ok(Some(Quarantine { file, hash: hex_128(self.hasher.finalize()), dialect: dialect.cloned() }))
    }
}

struct WholeLines {
    out: BufWriter<StagedFile>,
    beginning: Vec<u8>,
    /// How much of the beginning a line gets that names its own source.
    without_source: usize,
    rows: u64,
}

impl WholeLines {
    fn complete(&mut self, mut lines: impl BufRead) -> Result<()> {
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line)? > 0 {
            let length = if line.starts_with(SOURCE) { self.without_source } else { self.beginning.len() };
            self.out.write_all(&self.beginning[..length])?;
            self.out.write_all(&line)?;
            line.clear();
            self.rows += 1;
        }
        Ok(())
    }
}
