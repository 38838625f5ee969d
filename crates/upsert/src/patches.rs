//! Debezium's placeholder gives way to the last value before it. Such values are large, and so wait in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, IntoInnerError, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::interleave;
use arrow::row::{RowConverter, SortField};
use lakegate_context::Result;

use crate::source::{Address, Rows, Source};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Patch {
    pub(crate) source: Address,
    pub(crate) target: Address,
    pub(crate) column: usize,
}

pub(crate) struct Values {
    file: Option<File>,
    /// By target and column.
    places: BTreeMap<(Address, usize), Range<u64>>,
}

fn converter(values: &ArrayRef) -> Result<RowConverter> {
    Ok(RowConverter::new(vec![SortField::new(values.data_type().clone())])?)
}

impl Values {
    pub(crate) fn fetch(mut patches: Vec<Patch>, sources: [&Source; 2]) -> Result<Self> {
        let (mut places, mut end) = (BTreeMap::new(), 0);
        if patches.is_empty() {
            return Ok(Self { file: None, places });
        }
        patches.sort_unstable();
        let from = |first: Address| &patches[patches.partition_point(|patch| patch.source < first)..];
        let mut columns: Vec<_> = patches.iter().map(|patch| patch.column).collect();
        columns.sort_unstable();
        columns.dedup();
        let mut file = BufWriter::new(tempfile::tempfile()?);
        for source in sources {
            let origin = source.origin;
            source.scan(
                |file| {
                    from(Address { origin, file, row: 0 })
                        .first()
                        .is_some_and(|it| (it.source.origin, it.source.file) == (origin, file))
                },
                Some(&columns),
                |rows| {
                    let within = from(rows.first)
                        .iter()
                        .take_while(|it| it.source < rows.address(rows.records.num_rows()));
                    let encoded = |patch: &Patch| {
                        let value = rows
                            .records
                            .column(patch.column)
                            .slice((patch.source.row - rows.first.row) as usize, 1);
                        Ok((
                            (patch.target, patch.column),
                            converter(&value)?.convert_columns(&[value])?.row(0).data().to_vec(),
                        ))
                    };
                    within.map(encoded).collect::<Result<Vec<_>>>()
                },
                |values| {
                    for (target, bytes) in values {
                        file.write_all(&bytes)?;
                        places.insert(target, end..end + bytes.len() as u64);
                        end += bytes.len() as u64;
                    }
                    Ok(())
                },
            )?;
        }
        Ok(Self { file: Some(file.into_inner().map_err(IntoInnerError::into_error)?), places })
    }

    pub(crate) fn apply(&self, rows: &Rows) -> Result<RecordBatch> {
        let Some(file) = &self.file else { return Ok(rows.records.clone()) };
        let mut by_column = BTreeMap::<_, Vec<_>>::new();
        for ((target, column), place) in
            self.places.range((rows.first, 0)..(rows.address(rows.records.num_rows()), 0))
        {
            let mut bytes = vec![0; (place.end - place.start) as usize];
            file.read_exact_at(&mut bytes, place.start)?;
            by_column.entry(*column).or_default().push(((target.row - rows.first.row) as usize, bytes));
        }
        let (schema, mut columns, count) = rows.records.clone().into_parts();
        for (column, values) in by_column {
            let converter = converter(&columns[column])?;
            let parser = converter.parser();
            let fetched = converter.convert_rows(values.iter().map(|(_, bytes)| parser.parse(bytes)))?;
            let mut choices: Vec<_> = (0..count).map(|row| (0, row)).collect();
            values.iter().enumerate().for_each(|(at, (row, _))| choices[*row] = (1, at));
            columns[column] = interleave(&[&columns[column], &fetched[0]], &choices)?;
        }
        Ok(RecordBatch::try_new(schema, columns)?)
    }
}
