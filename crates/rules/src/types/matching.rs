//! Rules that look each record up in another dataset.

use std::sync::Arc;

use lakegate_model::text::listed;
use lakegate_sql::cast::common_type;
use lakegate_sql::column::{ColumnPath, described};

use super::prelude::*;
use crate::keys::{Counter, KEYS_IN_MEMORY, KeyColumns, KeyFrequencies, KeySet};

pub(super) const REFERENTIAL_INTEGRITY: Definition = Definition {
    measures: "The share of records whose key is in the reference. Several columns are written `\"a,b\" \"alias.{x,y}\"`.",
    record_passes: Some("its key has no null part and is found"),
    is_record_wise: true,
    series_by_arguments: true,
    ..Definition::new(Dimension::Integrity, "Column.alias.ReferentialIntegrity", referential_integrity)
};

pub(super) const DATASET_MATCH: Definition = Definition {
    measures: "The share of records whose partner by key has the same values, in the columns of the third argument or \
        else in all. `a->x` pairs columns whose names differ. A null or repeated key on either side fails the rule.",
    record_passes: Some("it has an equal partner; null equals null"),
    series_by_arguments: true,
    ..Definition::new(Dimension::Consistency, "Dataset.alias.DatasetMatch", dataset_match)
};

/// A record complies if its key is in a set.
pub(super) struct Lookup {
    pub(super) columns: KeyColumns,
    pub(super) set: KeySet,
    pub(super) null_equals_null: bool,
    pub(super) complaint: String,
}

impl Accumulator for Lookup {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        let keys = self.columns.read(batch)?;
        let found = self.set.find(&keys.keys)?;
        Ok((&found & &if self.null_equals_null { keys.converted } else { keys.complete() }).into())
    }

    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        Ok(MetricValue::of_records(state, &self.complaint))
    }
}

/// A column of the data under test, under its name, and its counterpart elsewhere.
pub(super) type Pair = (String, ColumnPath, ColumnPath);

/// Both sides, in types that make equal values equal keys.
pub(super) fn key_columns(pairs: &[Pair]) -> Result<[KeyColumns; 2], RuleError> {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for (name, our, their) in pairs {
        let kind = common_type(&our.kind, &their.kind).ok_or_else(|| {
            let (our, their) = (described(&our.kind), described(&their.kind));
            RuleError::unfit(format!(
                "`{name}` holds {our}, which cannot be compared with the {their} of its counterpart"
            ))
        })?;
        ours.push((our.clone(), kind.clone()));
        theirs.push((their.clone(), kind));
    }
    Ok([KeyColumns::new(ours)?, KeyColumns::new(theirs)?])
}

fn pairs(names: &[(String, String)], ours: &Table, theirs: &Table) -> Result<Vec<Pair>, RuleError> {
    names.iter().map(|(our, their)| Ok((our.clone(), ours.column(our)?, theirs.column(their)?))).collect()
}

fn lookup(
    pairs: &[Pair],
    reference: &Table,
    null_equals_null: bool,
    complaint: String,
) -> Result<Lookup, BindError> {
    let [columns, theirs] = key_columns(pairs)?;
    let mut counter = Counter::new(KEYS_IN_MEMORY);
    reference.records.scan(
        |batch| {
            let keys = theirs.read(&batch.records)?;
            Ok::<_, BindError>(keys.counted(&keys.converted))
        },
        |keys| Ok(counter.add(&keys)?),
    )?;
    Ok(Lookup { columns, set: KeySet::of(counter)?, null_equals_null, complaint })
}

/// The arguments of either rule. Each pair is a column of the data under test, and its counterpart.
pub struct Pairing {
    pub alias: String,
    pub keys: Vec<(String, String)>,
    /// Those that `DatasetMatch` compares besides.
    pub compared: Vec<(String, String)>,
}

impl Pairing {
    pub(crate) fn of(check: &Check, primary: &Table) -> Result<Self, RuleError> {
        if check.rule_type == RuleType::ReferentialIntegrity {
            return Self::of_foreign_key(&argument(check, 0), &argument(check, 1));
        }
        let keys = mappings(&argument(check, 1));
        let compared = if check.arguments.len() > 2 {
            mappings(&argument(check, 2))
        } else {
            let key_columns: Vec<_> = keys.iter().filter_map(|(our, _)| primary.column(our).ok()).collect();
            let others = primary
                .fields
                .iter()
                .enumerate()
                .filter(|(at, _)| !key_columns.contains(&ColumnPath::at(&primary.fields, *at)));
            others.map(|(_, field)| (field.name().clone(), field.name().clone())).collect()
        };
        Ok(Self { alias: argument(check, 0), keys, compared })
    }

    fn of_foreign_key(ours: &str, target: &str) -> Result<Self, RuleError> {
        let braced = target.trim_end().strip_suffix('}').and_then(|target| target.split_once(".{"));
        let (alias, theirs) = braced.or_else(|| target.rsplit_once('.')).ok_or_else(|| {
            RuleError::new(format!(
                "`{target}` names no dataset; write `alias.column` or `alias.{{one,other}}`"
            ))
        })?;
        if names(ours).count() != names(theirs).count() {
            return Err(RuleError::unfit(format!(
                "`{ours}` and `{target}` differ in their number of columns"
            )));
        }
        let keys = names(ours).zip(names(theirs)).map(|(our, their)| (our.to_owned(), their.to_owned()));
        Ok(Self { alias: alias.to_owned(), keys: keys.collect(), compared: Vec::new() })
    }

    fn key(&self) -> String {
        listed(self.keys.iter().map(|(our, _)| our))
    }
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim)
}

/// `a, b->c` pairs `a` with `a`, and `b` with `c`.
fn mappings(list: &str) -> Vec<(String, String)> {
    let pairs = names(list).map(|name| name.split_once("->").unwrap_or((name, name)));
    pairs.map(|(our, their)| (our.trim().to_owned(), their.trim().to_owned())).collect()
}

/// Where another engine has looked the records up.
fn counted_elsewhere(name: String, complaint: String) -> Metric {
    Metric::new(name, move |state: &MetricState, _: &[String]| MetricValue::of_records(state, &complaint))
}

fn referential_integrity(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let pairing = Pairing::of(check, &binder.primary)?;
    let alias = &pairing.alias;
    let (name, complaint) = (
        format!("Column.{alias}.ReferentialIntegrity"),
        format!("{} is not found in `{alias}`", pairing.key()),
    );
    if binder.measured(check).is_some() {
        return Ok(counted_elsewhere(name, complaint));
    }
    let reference = binder.reference(alias)?.table;
    Ok(Metric::new(
        name,
        lookup(&pairs(&pairing.keys, &binder.primary, &reference)?, &reference, false, complaint)?,
    ))
}

fn dataset_match(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let pairing = Pairing::of(check, &binder.primary)?;
    let (alias, key) = (&pairing.alias, pairing.key());
    let (name, complaint) =
        (format!("Dataset.{alias}.DatasetMatch"), format!("`{alias}` has no equal partner"));
    let their_key = format!("in `{alias}`, the counterpart of {key}");
    if let Some(measured) = binder.measured(check) {
        let [ours, theirs] = measured.unpairable;
        require_key(theirs == 0, &their_key).and_then(|()| require_key(ours == 0, &key))?;
        return Ok(counted_elsewhere(name, complaint));
    }
    let (primary, reference) = (binder.primary.clone(), binder.reference(alias)?.table);
    let keys = pairs(&pairing.keys, &primary, &reference)?;
    let compared = pairs(&pairing.compared, &primary, &reference)?;

    let theirs =
        [Arc::new(KeyFrequencies::new(keys.iter().map(|(.., their)| their.clone()).collect(), None, None)?)];
    KeyFrequencies::take_all(&theirs, &reference.records).map_err(BindError::Fatal)?;
    require_key(theirs[0].census()?.is_flawless(), &their_key)?;

    let frequencies =
        binder.frequencies(check, keys.iter().map(|(_, our, _)| our.clone()).collect(), None)?;
    let lookup = lookup(&[keys, compared].concat(), &reference, true, complaint)?;
    Ok(Metric::new(name, Partners { frequencies, key, lookup }))
}

fn require_key(is_key: bool, subject: &str) -> Result<(), RuleError> {
    let flaw =
        || format!("{subject} has nulls or repeats, so records cannot be paired; match on a primary key");
    if is_key { Ok(()) } else { Err(RuleError::unfit(flaw())) }
}

/// With a key that is unique on both sides, a record has an equal partner if its key and values together are found.
struct Partners {
    frequencies: Arc<KeyFrequencies>,
    key: String,
    lookup: Lookup,
}

impl Accumulator for Partners {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        require_key(self.frequencies.census()?.is_flawless(), &self.key)?;
        self.lookup.observe(batch)
    }

    fn read(&self, state: &MetricState, columns: &[String]) -> Result<Option<MetricValue>, RuleError> {
        self.lookup.read(state, columns)
    }
}
