//! The rows of a query as a file, which appears whole or not at all.

use std::io::Write;

use crate::Location;
use anyhow::{Result, bail};
use arrow::array::RecordBatch;
use lakegate_store::{Store, Upload};
use lakegate_table::ParquetFile;

use super::rows::{columns_of, csv_lines, json_lines, renamed};

pub(crate) enum RowFile {
    Csv(Box<dyn Upload>),
    JsonLines(Box<dyn Upload>),
    Parquet(Box<ParquetFile<Box<dyn Upload>>>),
}

impl RowFile {
    pub(crate) fn check_name(name: &str) -> Result<String, &'static str> {
        let is_known = [".parquet", ".csv", ".jsonl"].iter().any(|ending| name.ends_with(ending));
        is_known.then(|| name.to_owned()).ok_or("the file's name must end in `.parquet`, `.csv` or `.jsonl`")
    }

    /// A file for batches with the columns of `first`, which is not written yet.
    pub(crate) fn create(store: &dyn Store, target: &Location, first: &RecordBatch) -> Result<Self> {
        if first.num_columns() == 0 {
            bail!("the query gives no columns, so `{target}` is not written; load its dataset first");
        }
        let (mut upload, columns, empty) = (store.upload(target)?, columns_of(first), first.slice(0, 0));
        Ok(if target.name().ends_with(".parquet") {
            Self::Parquet(Box::new(ParquetFile::new(upload, renamed(&columns, &empty)?.schema())?))
        } else if target.name().ends_with(".csv") {
            upload.write_all(csv_lines(&columns, &empty, true, false)?.as_bytes())?;
            Self::Csv(upload)
        } else {
            Self::JsonLines(upload)
        })
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = columns_of(batch);
        match self {
            Self::Csv(upload) => upload.write_all(csv_lines(&columns, batch, false, false)?.as_bytes())?,
            Self::JsonLines(upload) => upload.write_all(&json_lines(&renamed(&columns, batch)?)?)?,
            Self::Parquet(file) => file.write(&renamed(&columns, batch)?)?,
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self {
            Self::Csv(upload) | Self::JsonLines(upload) => upload.finish()?,
            Self::Parquet(file) => file.finish()?.finish()?,
        }
        Ok(())
    }
}
