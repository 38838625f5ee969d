//! Writing curated records as Parquet, one file for each partition, in bounded memory.

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use indexmap::IndexMap;
use lakegate_config::Dataset;
use lakegate_model::Hold;
use lakegate_model::text::grouped;

use super::parquet_file::ParquetFile;
use super::partition::{Partitions, hold};
use super::staging::{Output, StagedFile, Staging};
use crate::Result;

/// Records of several partitions wait until this much has gathered, to make row groups worth having.
const WAITING_BYTES: usize = 64 << 20;
/// File systems allow 255 bytes in a name, and S3 allows 1,024 in a whole key.
const MAX_NAME_BYTES: usize = 255;
const MAX_FOLDER_BYTES: usize = 640;

struct Partition {
    file: ParquetFile<StagedFile>,
    /// Its rows among the waiting batches.
    waiting: Vec<(usize, usize)>,
}

pub(super) struct CuratedFiles<'a> {
    staging: &'a Staging,
    dataset: &'a Dataset,
    partitions: IndexMap<String, Partition>,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
}

impl<'a> CuratedFiles<'a> {
    pub(super) fn new(staging: &'a Staging, dataset: &'a Dataset) -> Self {
        Self { staging, dataset, partitions: IndexMap::new(), waiting: Vec::new(), waiting_bytes: 0 }
    }

    /// Takes a batch, or gives the reason why its object cannot be loaded.
    pub(super) fn write(&mut self, batch: RecordBatch, partitions: Partitions) -> Result<Option<Hold>> {
        let groups = match partitions {
            Partitions::One(folder) => {
                return self.partition(folder, &batch)?.file.write(&batch).map(|()| None);
            }
            Partitions::ByRow(groups) => groups,
        };
        let position = self.waiting.len();
        for (folder, rows) in groups {
            if let Some(hold) = self.refusal(&folder) {
                return Ok(Some(hold));
            }
            self.partition(folder, &batch)?
                .waiting
                .extend(rows.into_iter().map(|row| (position, row as usize)));
        }
        self.waiting_bytes += batch.get_array_memory_size() + batch.num_rows() * size_of::<(usize, usize)>();
        self.waiting.push(batch);
        if self.waiting_bytes > WAITING_BYTES {
            self.write_waiting()?;
        }
        Ok(None)
    }

    pub(super) fn finish(mut self, stem: &str) -> Result<Vec<Output>> {
        self.write_waiting()?;
        // The number keeps `a` and `A` apart where the file system takes them for one folder.
        let name = |number| {
            if number == 0 { format!("{stem}.parquet") } else { format!("{stem}-{number}.parquet") }
        };
        let partitions = self.partitions.into_values().enumerate();
        partitions
            .map(|(number, Partition { file, .. })| {
                let rows = file.rows();
                file.finish()?.finish(&name(number), rows)
            })
            .collect()
    }

    fn refusal(&self, folder: &str) -> Option<Hold> {
        let limit = self.dataset.read.limits.partitions;
        if folder.len() > MAX_FOLDER_BYTES || folder.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
            Some(hold(format!(
                "a value of a `partition_by` column is too long to name a folder ({MAX_NAME_BYTES} bytes, escapes \
                 included); quarantine such records with a `ColumnLength` rule"
            )))
        } else if self.partitions.len() >= limit && !self.partitions.contains_key(folder) {
            Some(hold(format!(
                "the records fall into more than {} partitions; partition by a coarser column, or raise \
                 `max_partitions` in the `read` table",
                grouped(limit as u64)
            )))
        } else {
            None
        }
    }

    fn partition(&mut self, folder: String, batch: &RecordBatch) -> Result<&mut Partition> {
        Ok(match self.partitions.entry(folder) {
            indexmap::map::Entry::Occupied(known) => known.into_mut(),
            indexmap::map::Entry::Vacant(new) => {
                let file = ParquetFile::for_records_like(
                    self.staging.file(self.dataset.curated.join(new.key())),
                    batch,
                )?;
                new.insert(Partition { file, waiting: Vec::new() })
            }
        })
    }

    fn write_waiting(&mut self) -> Result<()> {
        let batches: Vec<_> = self.waiting.iter().collect();
        for Partition { file, waiting } in self.partitions.values_mut() {
            for rows in std::mem::take(waiting).chunks(1 << 16) {
                file.write(&interleave_record_batch(&batches, rows)?)?;
            }
            // Only one partition at a time holds encoders, however many there are.
            file.end_row_group()?;
        }
        self.waiting.clear();
        self.waiting_bytes = 0;
        Ok(())
    }
}
