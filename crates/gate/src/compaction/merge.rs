//! Writing the rows of several files into one.

use arrow::array::RecordBatch;
use lakegate_config::Dataset;
use lakegate_model::{Column, ColumnType, ReadOptions, Schema, find_column};
use lakegate_records::{JsonRows, Known, ReadError, Records, arrow_schema};
use lakegate_store::Entry;

use super::intent::{Merge, Segment};
use crate::catalog::described;
use crate::inventory::Inventory;
use crate::objects::{Deferred, Watched, hex_128};
use crate::output::{ParquetFile, Staging};
use crate::table::Shape;
use crate::{Error, Gate, Result};

pub(super) struct Merger<'a> {
    gate: Gate<'a>,
    dataset: &'a Dataset,
    inventory: &'a Inventory,
    staging: &'a Staging,
    /// As files are to have them.
    columns: Vec<Column>,
}

impl<'a> Merger<'a> {
    pub(super) fn new(
        gate: Gate<'a>,
        dataset: &'a Dataset,
        shape: &Shape,
        inventory: &'a Inventory,
        staging: &'a Staging,
    ) -> Self {
        Self { gate, dataset, inventory, staging, columns: described(dataset, shape).columns }
    }

    /// Whether a file has some column in another type than the table.
    pub(super) fn is_mistyped(&self, file: &Entry) -> Result<bool> {
        let own = self.open(vec![file.clone()], None)?;
        Ok(differ(&own.schema().columns, &self.columns))
    }

    pub(super) fn merge(&self, inputs: Vec<Entry>, name: &str) -> Result<Merge> {
        let mut segments = Vec::new();
        for input in &inputs {
            let expected = &self.inventory.files[&input.location];
            // A change that went into a merge could never be found again.
            if Watched::new(self.gate.environment.store.open(&input.location)?, self.gate.environment)
                .content_hash()?
                != expected.hash
            {
                let (file, dataset) = (&input.location, &self.dataset.name);
                return Err(Error::Refused(format!(
                    "`{file}` is not as it was written; restore it. `lakegate reconcile {dataset}` says more"
                )));
            }
            segments.extend(expected.segments.iter().cloned());
        }

        let (folder, places) = (
            inputs[0].location.parent(),
            inputs.iter().map(|input| self.staging.place_of(&input.location)).collect(),
        );
        let records = self.open(inputs, Some(Schema { columns: self.columns.clone() }))?;
        let mut file = ParquetFile::new(self.staging.file(folder), arrow_schema(records.schema()))?;
        let (hashes, rows) = segment_hashes(&records, &segments, |batch| file.write(batch))
            .map_err(|error| self.explained(error))?;
        if rows != segments.iter().map(|segment| segment.rows).sum::<u64>() {
            return Err(Error::Encode(format!(
                "the inputs of `{name}` have another number of rows than their runs wrote"
            )));
        }
        let segments = segments
            .into_iter()
            .zip(hashes)
            .map(|(segment, hash)| Segment { hash: Some(hash), ..segment })
            .collect();
        Ok(Merge { inputs: places, output: file.finish()?.finish(name, rows)?, segments })
    }

    fn open(&self, files: Vec<Entry>, stored: Option<Schema>) -> Result<Records> {
        let known = Known { stored, is_at_rest: true, ..Known::default() };
        let options = ReadOptions { limits: self.dataset.read.limits, ..ReadOptions::default() };
        Ok(Records::open(Deferred::all(&self.gate.environment.store, files), &options, &known)?)
    }

    fn explained(&self, error: Error) -> Error {
        match error {
            Error::Read(ReadError::Unreadable { source, reason }) => Error::Refused(format!(
                "nothing was changed, since the types of `{}` must hold every value without loss. In `{source}`, {reason}",
                self.dataset.name
            )),
            other => other,
        }
    }
}

fn differ(own: &[Column], wanted: &[Column]) -> bool {
    fn differs(own: &ColumnType, wanted: &ColumnType) -> bool {
        match (own, wanted) {
            (ColumnType::Struct(own), ColumnType::Struct(wanted)) => differ(own, wanted),
            (ColumnType::Array(own), ColumnType::Array(wanted)) => differs(own, wanted),
            _ => own != wanted && *own != ColumnType::Unknown,
        }
    }
    let namesake =
        |column: &Column| find_column(wanted.iter().map(|wanted| wanted.name.as_str()), &column.name);
    own.iter().any(|column| namesake(column).is_some_and(|at| differs(&column.kind, &wanted[at].kind)))
}

/// A hash of the values in each of `segments`, and the number of all rows. `take` sees each batch.
pub(crate) fn segment_hashes(
    records: &Records,
    segments: &[Segment],
    mut take: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<(Vec<String>, u64)> {
    let mut hashers: Vec<_> = segments.iter().map(|segment| (segment.rows, blake3::Hasher::new())).collect();
    let (mut current, mut rows) = (0, 0);
    let as_text = |batch: lakegate_records::Batch| {
        let (mut writer, mut text, mut ends) = (JsonRows::new(&batch.records)?, Vec::new(), vec![0]);
        for row in 0..batch.records.num_rows() {
            writer.write(row, &mut text);
            ends.push(text.len());
        }
        drop(writer);
        Ok::<_, Error>((batch.records, text, ends))
    };
    records.scan(as_text, |(batch, text, ends)| {
        let mut row = 0;
        while let Some((left, hasher)) = hashers.get_mut(current).filter(|_| row < batch.num_rows()) {
            let count = (batch.num_rows() - row).min(*left as usize);
            hasher.update(&text[ends[row]..ends[row + count]]);
            (row, *left) = (row + count, *left - count as u64);
            current += usize::from(*left == 0);
        }
        rows += batch.num_rows() as u64;
        take(&batch)
    })?;
    Ok((hashers.into_iter().map(|(_, hasher)| hex_128(hasher.finalize())).collect(), rows))
}
