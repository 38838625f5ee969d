//! One pass over the records that counts the keys of every rule which needs that.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use lakegate_reader::Records;
use lakegate_sql::Predicate;
use lakegate_sql::column::ColumnPath;

use super::{Counter, KEYS_IN_MEMORY, Key, KeyColumns, KeySet, Keys};
use crate::error::{EvaluationError, RuleError};
use crate::groups::{GroupId, Grouping};
use crate::measurement::KeyCounts;
use crate::state::select;

/// Smaller runs than this would cost more in the merge than they save.
const MIN_KEYS_IN_MEMORY: usize = 1 << 14;

pub(crate) struct KeyFrequencies {
    columns: KeyColumns,
    filter: Option<Arc<Predicate>>,
    /// With one, equal keys of two groups are two keys.
    grouping: Option<Arc<Grouping>>,
    census: OnceLock<Result<Census, RuleError>>,
}

pub(crate) struct Census {
    groups: Vec<Counts>,
    pub(crate) repeated: KeySet,
}

/// A key whose parts are all null is *blank*, and counts as no key.
#[derive(Clone, Default)]
pub(crate) struct Counts {
    pub(crate) nulls: Nulls,
    /// How many keys occur once, twice and so on.
    frequencies: BTreeMap<u64, u64>,
}

/// The keys of one batch with how often they occur, and each null: its group and part, or no part for a blank key.
type Counted = (Vec<(Key, u64)>, Vec<(GroupId, Option<usize>)>);

#[derive(Clone, Default)]
pub(crate) struct Nulls {
    pub(crate) blank_keys: u64,
    /// For the parts of the key, up to the last that has any.
    by_column: Vec<u64>,
}

impl KeyFrequencies {
    pub(crate) fn new(
        columns: Vec<ColumnPath>,
        filter: Option<Arc<Predicate>>,
        grouping: Option<Arc<Grouping>>,
    ) -> Result<Self, RuleError> {
        let parts = columns.into_iter().map(|column| (column.clone(), column.kind)).collect();
        Ok(Self { columns: KeyColumns::new(parts)?, filter, grouping, census: OnceLock::new() })
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.columns.parts == other.columns.parts
            && self.filter.as_ref().map(Arc::as_ptr) == other.filter.as_ref().map(Arc::as_ptr)
            && self.grouping.as_ref().map(Arc::as_ptr) == other.grouping.as_ref().map(Arc::as_ptr)
    }

    pub(crate) fn census(&self) -> Result<&Census, RuleError> {
        let census = self.census.get().ok_or_else(|| RuleError::new("the keys were not counted"))?;
        census.as_ref().map_err(RuleError::clone)
    }

    /// Each has its group in its last bits.
    pub(crate) fn keys(&self, batch: &RecordBatch) -> Result<Keys, RuleError> {
        let mut keys = self.columns.read(batch)?;
        keys.keys.iter_mut().for_each(|key| *key &= !Key::from(GroupId::MAX));
        if let Some(grouping) = &self.grouping {
            keys.keys.iter_mut().zip(grouping.ids(batch)?).for_each(|(key, group)| *key |= Key::from(group));
        }
        Ok(keys)
    }

    /// Takes counts that were made elsewhere. They do not say which keys are repeated.
    pub(crate) fn adopt(&self, KeyCounts { frequencies, blank, nulls }: KeyCounts) {
        let groups = vec![Counts { nulls: Nulls { blank_keys: blank, by_column: nulls }, frequencies }];
        self.census.get_or_init(|| Ok(Census { groups, repeated: KeySet::new(MIN_KEYS_IN_MEMORY) }));
    }

    pub(crate) fn take_all(key_frequencies: &[Arc<Self>], records: &Records) -> Result<(), EvaluationError> {
        if key_frequencies.is_empty() {
            return Ok(());
        }
        let capacity = (KEYS_IN_MEMORY / key_frequencies.len()).max(MIN_KEYS_IN_MEMORY);
        let start =
            |_| Ok((Counter::new(capacity), Census { groups: Vec::new(), repeated: KeySet::new(capacity) }));
        let mut sheets: Vec<Result<_, RuleError>> = key_frequencies.iter().map(start).collect();
        records.scan(
            |batch| Ok(Vec::from_iter(key_frequencies.iter().map(|each| each.count(&batch.records)))),
            |counted| {
                for (sheet, counted) in sheets.iter_mut().zip(counted) {
                    match (sheet.as_mut(), counted) {
                        (Ok((counter, census)), Ok((keys, nulls))) => {
                            counter.add(&keys)?;
                            nulls
                                .into_iter()
                                .for_each(|(group, part)| census.group_mut(group).nulls.add(part));
                        }
                        (Ok(_), Err(error)) => *sheet = Err(error),
                        (Err(_), _) => {}
                    }
                }
                Ok::<_, EvaluationError>(())
            },
        )?;
        for (frequencies, sheet) in key_frequencies.iter().zip(sheets) {
            let census = match sheet {
                Ok((counter, census)) => Ok(census.with(counter)?),
                Err(error) => Err(error),
            };
            frequencies.census.get_or_init(|| census);
        }
        Ok(())
    }

    fn count(&self, batch: &RecordBatch) -> Result<Counted, RuleError> {
        let selected = select(self.filter.as_deref(), batch, &mut 0)?;
        let keys = self.keys(batch)?;
        let (blank, mut nulls) = (keys.blank(), Vec::new());
        let parts = keys.present.iter().enumerate().map(|(part, present)| (Some(part), !present));
        for (part, rows) in parts.chain([(None, blank.clone())]) {
            nulls.extend((&selected & &rows).set_indices().map(|row| (keys.keys[row] as GroupId, part)));
        }
        Ok((keys.counted(&(&selected & &!&blank)), nulls))
    }
}

impl Nulls {
    fn add(&mut self, part: Option<usize>) {
        let Some(part) = part else { return self.blank_keys += 1 };
        self.by_column.resize(self.by_column.len().max(part + 1), 0);
        self.by_column[part] += 1;
    }

    pub(crate) fn in_part(&self, part: usize) -> u64 {
        self.by_column.get(part).copied().unwrap_or(0)
    }

    pub(crate) fn any(&self) -> bool {
        self.by_column.iter().any(|nulls| *nulls > 0)
    }
}

impl Census {
    fn with(mut self, counter: Counter) -> io::Result<Self> {
        counter.drain(|key, count| {
            *self.group_mut(key as GroupId).frequencies.entry(count).or_default() += 1;
            if count > 1 { self.repeated.push(key) } else { Ok(()) }
        })?;
        Ok(self)
    }

    fn group_mut(&mut self, group: GroupId) -> &mut Counts {
        let group = usize::from(group);
        self.groups.resize_with(self.groups.len().max(group + 1), Counts::default);
        &mut self.groups[group]
    }

    pub(crate) fn group(&self, group: usize) -> &Counts {
        static NONE: Counts =
            Counts { nulls: Nulls { blank_keys: 0, by_column: Vec::new() }, frequencies: BTreeMap::new() };
        self.groups.get(group).unwrap_or(&NONE)
    }

    /// No key is repeated or has a null.
    pub(crate) fn is_flawless(&self) -> bool {
        self.repeated.is_empty() && !self.groups.iter().any(|counts| counts.nulls.any())
    }
}

impl Counts {
    /// Records that have a key.
    pub(crate) fn keyed(&self) -> u64 {
        self.frequencies.iter().map(|(times, keys)| times * keys).sum()
    }

    pub(crate) fn distinct(&self) -> u64 {
        self.frequencies.values().sum()
    }

    /// Keys that occur once.
    pub(crate) fn single(&self) -> u64 {
        self.frequencies.get(&1).copied().unwrap_or(0)
    }

    pub(crate) fn entropy(&self) -> f64 {
        let total = self.keyed() as f64;
        let term = |(times, keys): (&u64, &u64)| (times * keys) as f64 / total * (total / *times as f64).ln();
        self.frequencies.iter().map(term).sum()
    }
}
