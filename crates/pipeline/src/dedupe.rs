//! `dedupe_by`: which record of each key stays.
//!
//! One pass counts the keys and writes them down in order; going through that list then settles each record.
//! Keys spill to disk, so what stays in memory is one bit for each record.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, IntoInnerError, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::error::ArrowError;
use lakegate_config::Dataset;
use lakegate_reader::{Batch, ReadError, Records, arrow_schema};
use lakegate_rules::EvaluationError;
use lakegate_rules::keys::{Counter, KEYS_IN_MEMORY, Key, KeyColumns, KeySet};
use lakegate_sql::column::{ColumnPath, missing, present};
use tempfile::SpooledTempFile;
use twox_hash::XxHash3_128;

const LIST_BYTES_IN_MEMORY: usize = 16 << 20;

/// The columns of `dedupe_by`, bound to some records.
pub struct DedupeKey {
    columns: KeyColumns,
    /// The objects are the parts of one delivery.
    spans_objects: bool,
}

/// In a replay: for a row that waits in quarantine, how many duplicates were dropped in its favour.
type Waiting<'a> = &'a (dyn Fn(&Batch, usize) -> Option<u64> + Sync);

/// The rows of a batch that would be curated, and those that are selected.
type Verdicts<'a> = &'a (dyn Fn(&mut Batch) -> (BooleanBuffer, BooleanBuffer) + Sync);

/// The records that are not the first of their key in their object.
pub(crate) struct Duplicates {
    key: Arc<DedupeKey>,
    /// For each batch, the rows that stay.
    kept: Vec<BooleanBuffer>,
    repeated: Arc<Repeated>,
}

/// The keys that occur more than once.
struct Repeated {
    keys: KeySet,
    /// How often each does, by its rank.
    counts: Option<File>,
    len: usize,
}

/// A key of which some record waits in quarantine.
#[derive(Default)]
struct Claim {
    /// The waiting records, and the duplicates that were dropped for them.
    accounted_for: u64,
    /// There are more than that, so one has been through the gate on its own account.
    is_taken: bool,
}

impl DedupeKey {
    /// Finds the columns, or says why they make no key.
    pub fn bind(dataset: &Dataset, records: &Records) -> Result<Self, String> {
        let schema = arrow_schema(records.schema());
        let part = |name: &String| match ColumnPath::find(schema.fields(), name) {
            Some(path) => Ok((path.clone(), path.kind)),
            None => Err(missing(schema.fields(), name)),
        };
        let parts = dataset.dedupe_by.iter().map(part).collect::<Result<_, _>>();
        let key = parts.and_then(|parts| KeyColumns::new(parts).map_err(|error| error.to_string()));
        key.map(|columns| Self { columns, spans_objects: dataset.delivery.is_some() })
            .map_err(|why| format!("`dedupe_by` cannot find duplicates: {why}"))
    }

    /// The key of each row, unless all its parts are null or empty. Outside of a delivery, no two objects share a key.
    fn read(&self, batch: &Batch) -> Result<Vec<Option<Key>>, ReadError> {
        let unreadable = |error: ArrowError| ReadError::Unreadable {
            source: batch.source().clone(),
            reason: error.to_string(),
        };
        let keys = self.columns.read(&batch.records).map_err(unreadable)?;
        let object =
            if self.spans_objects { 0 } else { XxHash3_128::oneshot(batch.source().to_string().as_bytes()) };
        let mut is_given = BooleanBuffer::new_unset(keys.keys.len());
        for (column, _) in &self.columns.parts {
            let values = column.read(&batch.records).map_err(unreadable)?;
            let has_text = values
                .as_string_opt::<i32>()
                .map(|texts| BooleanBuffer::collect_bool(texts.len(), |row| !texts.value(row).is_empty()));
            is_given = &is_given
                | &has_text.map_or_else(|| present(&values), |has_text| &has_text & &present(&values));
        }
        Ok(keys.keys.iter().zip(&is_given).map(|(key, is_given)| is_given.then_some(key ^ object)).collect())
    }

    /// Reads the records once. A waiting record stays only if every other of its key was dropped in its favour.
    pub(crate) fn find_duplicates(
        self,
        records: &Records,
        waiting: Waiting,
    ) -> Result<Duplicates, EvaluationError> {
        let (mut counter, mut claims) = (Counter::new(KEYS_IN_MEMORY), HashMap::<Key, Claim>::new());
        let (mut list, mut batches) =
            (BufWriter::new(SpooledTempFile::new(LIST_BYTES_IN_MEMORY)), Vec::new());
        records.scan(
            |batch| {
                let keys = self.read(&batch)?.into_iter().enumerate();
                Ok(keys.map(|(row, key)| key.map(|key| (key, waiting(&batch, row)))).collect::<Vec<_>>())
            },
            |rows| {
                counter.add(&rows.iter().flatten().map(|(key, _)| (*key, 1)).collect::<Vec<_>>())?;
                for &(key, duplicates) in rows.iter().flatten() {
                    list.write_all(&key.to_le_bytes())?;
                    list.write_all(&[duplicates.is_some().into()])?;
                    if let Some(duplicates) = duplicates {
                        claims.entry(key).or_default().accounted_for += 1 + duplicates;
                    }
                }
                batches.push(rows.iter().map(Option::is_some).collect::<BooleanBuffer>());
                Ok::<_, EvaluationError>(())
            },
        )?;
        let repeated = Repeated::among(counter, &mut claims)?;

        let mut list = list.into_inner().map_err(IntoInnerError::into_error)?;
        list.rewind()?;
        let (mut list, mut is_met) = (BufReader::new(list), BooleanBufferBuilder::new(repeated.len));
        is_met.append_n(repeated.len, false);
        let mut next_stays = || -> io::Result<bool> {
            let mut entry = [0; size_of::<Key>() + 1];
            list.read_exact(&mut entry)?;
            let [key @ .., is_waiting] = entry;
            let key = Key::from_le_bytes(key);
            let Some(rank) = repeated.keys.rank(key)? else { return Ok(true) };
            let may_stay = claims.get(&key).is_none_or(|claim| claim.is_taken == (is_waiting == 0));
            let stays = may_stay && !is_met.get_bit(rank);
            if stays {
                is_met.set_bit(rank, true);
            }
            Ok(stays)
        };
        let kept = batches.into_iter().map(|has_key| {
            has_key.iter().map(|has_key| if has_key { next_stays() } else { Ok(true) }).collect()
        });
        Ok(Duplicates { kept: kept.collect::<io::Result<_>>()?, key: self.into(), repeated: repeated.into() })
    }
}

impl Repeated {
    fn among(counter: Counter, claims: &mut HashMap<Key, Claim>) -> io::Result<Self> {
        let (mut keys, mut counts, mut len) = (KeySet::new(KEYS_IN_MEMORY), None, 0);
        counter.drain(|key, count| {
            if count == 1 {
                return Ok(());
            }
            if let Some(claim) = claims.get_mut(&key) {
                claim.is_taken = count > claim.accounted_for;
            }
            let counts = match &mut counts {
                Some(counts) => counts,
                empty => empty.insert(BufWriter::new(tempfile::tempfile()?)),
            };
            len += 1;
            counts.write_all(&count.to_le_bytes())?;
            keys.push(key)
        })?;
        let counts = counts.map(BufWriter::into_inner).transpose().map_err(IntoInnerError::into_error)?;
        Ok(Self { keys, counts, len })
    }

    fn count(&self, key: Key) -> io::Result<u64> {
        let (Some(rank), Some(counts)) = (self.keys.rank(key)?, &self.counts) else { return Ok(1) };
        let mut count = [0; size_of::<u64>()];
        counts.read_exact_at(&mut count, (rank * size_of::<u64>()) as u64)?;
        Ok(u64::from_le_bytes(count))
    }
}

impl Duplicates {
    pub(crate) fn has_any(&self) -> bool {
        self.repeated.len > 0
    }

    /// Reads the records once more. Of the selected ones of a key, all stay up to the first that passes.
    pub(crate) fn until_one_passes(
        &self,
        records: &Records,
        verdicts: Verdicts,
    ) -> Result<Self, EvaluationError> {
        let (mut kept, mut has_passed) = (Vec::new(), BooleanBufferBuilder::new(self.repeated.len));
        has_passed.append_n(self.repeated.len, false);
        records.scan(
            |mut batch| {
                let rank = |key: Option<Key>| key.map_or(Ok(None), |key| self.repeated.keys.rank(key));
                let ranks = self.key.read(&batch)?.into_iter().map(rank).collect::<io::Result<Vec<_>>>()?;
                Ok::<_, EvaluationError>((batch.number(), ranks, verdicts(&mut batch)))
            },
            |(number, ranks, (passes, selected))| {
                let before = self.kept.get(number).into_iter().flatten();
                let stays = before.zip(ranks).enumerate().map(|(row, (stayed, rank))| match rank {
                    Some(rank) if selected.value(row) && !has_passed.get_bit(rank) => {
                        has_passed.set_bit(rank, passes.value(row));
                        true
                    }
                    Some(_) if selected.value(row) => false,
                    _ => stayed,
                });
                kept.push(stays.collect());
                Ok(())
            },
        )?;
        Ok(Self { key: Arc::clone(&self.key), kept, repeated: Arc::clone(&self.repeated) })
    }

    /// Takes the duplicates out of a batch of the records, and gives the rows that stayed.
    pub(crate) fn remove(&self, batch: &mut Batch) -> Result<&BooleanBuffer, ArrowError> {
        let changed =
            || ArrowError::ComputeError("`clean` rejects other records each time; do not use `rand`".into());
        let kept = self.kept.get(batch.number()).filter(|kept| kept.len() == batch.records.num_rows());
        let kept = kept.ok_or_else(changed)?;
        batch.retain(kept)?;
        Ok(kept)
    }

    /// For each of `rows`, how many duplicates of it there are.
    pub(crate) fn of_rows(
        &self,
        batch: &Batch,
        rows: &BooleanBuffer,
    ) -> Result<HashMap<usize, u64>, EvaluationError> {
        if rows.count_set_bits() == 0 {
            return Ok(HashMap::new());
        }
        let keys = self.key.read(batch)?;
        let duplicates = |row: usize| Ok((row, keys[row].map_or(Ok(1), |key| self.repeated.count(key))? - 1));
        rows.set_indices().map(duplicates).collect()
    }
}
