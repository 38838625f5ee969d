//! Which of an object's keys the table has. Finding out costs a pass.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use arrow::error::ArrowError;
use lakegate_config::Dataset;
use lakegate_dqdl::Check;
use lakegate_keys::{Definition, Found, KeyIndex, KeyReader, Lookup};
use lakegate_ledger::Precedent;
use lakegate_reader::{Records, arrow_schema};
use lakegate_rules::keys::Key;
use lakegate_rules::{IsLoaded, dataset_checks};

use crate::abort::Abort;
use crate::row_filter::RowFilter;

pub(crate) struct Loaded {
    readers: Vec<(Definition, KeyReader)>,
    found: Found,
}

impl Loaded {
    /// The inner error says why the records have no such keys.
    pub(crate) fn find(
        index: &KeyIndex,
        records: &Records,
        selection: Option<&RowFilter>,
    ) -> Result<Result<Self, String>, Abort> {
        let schema = arrow_schema(records.schema());
        let bind =
            |definition: &Definition| Ok((definition.clone(), index.reader(definition, schema.fields())?));
        let readers: Vec<_> = match index.definitions.all.iter().map(bind).collect::<Result<_, String>>() {
            Ok(readers) => readers,
            Err(why) => return Ok(Err(format!("cannot look for keys that are loaded: {why}"))),
        };
        let mut lookup = Lookup::default();
        records.scan(
            |mut batch| {
                let keys = readers.iter().map(|(_, reader)| reader.read(&batch.records));
                Ok::<_, Abort>((
                    keys.collect::<Result<Vec<_>, _>>()?,
                    RowFilter::select(selection, &mut batch),
                ))
            },
            |(keys, selected)| Ok(keys.iter().try_for_each(|keys| lookup.add(keys, &selected))?),
        )?;
        Ok(Ok(Self { readers, found: index.find(lookup)? }))
    }

    pub(crate) fn has_own_run(&self) -> bool {
        self.found.has_own_run()
    }

    pub(crate) fn has_others(&self) -> bool {
        self.found.has_others()
    }

    pub(crate) fn precedents(&self) -> Vec<Precedent> {
        self.found.precedents.clone()
    }

    /// The rows whose `dedupe_by` key another run has loaded, or with `by_own_run` an earlier generation of this one.
    pub(crate) fn copies(&self, batch: &RecordBatch, by_own_run: bool) -> Result<BooleanBuffer, ArrowError> {
        let Some((_, reader)) = self.readers.iter().find(|(definition, _)| definition.is_for_dedupe) else {
            return Ok(BooleanBuffer::new_unset(batch.num_rows()));
        };
        let keys = reader.read(batch)?;
        Ok(if by_own_run { self.found.by_own_run(&keys) } else { self.found.by_others(&keys) }?)
    }

    /// For the rules. If they `see_own_run`, its loaded records are among those that they compare.
    pub(crate) fn for_checks(
        self: &Arc<Self>,
        dataset: &Dataset,
        see_own_run: bool,
    ) -> Vec<(Check, IsLoaded)> {
        let checks =
            dataset.ruleset.iter().flat_map(|rules| dataset_checks(rules, dataset.delete_when().as_deref()));
        let bound = checks.filter_map(|scoped| {
            let (definition, loaded) = (Definition::from(&scoped), Arc::clone(self));
            let at = self.readers.iter().position(|(known, _)| known.id() == definition.id())?;
            let is_loaded = move |batch: &RecordBatch| {
                let keys = loaded.readers[at].1.read(batch)?;
                let by_others = loaded.found.by_others(&keys)?;
                Ok(if see_own_run { by_others } else { &by_others | &loaded.found.by_own_run(&keys)? })
            };
            Some((scoped.check.clone(), Arc::new(is_loaded) as IsLoaded))
        });
        bound.collect()
    }

    /// All the keys of `rows`.
    pub(crate) fn keys_of(&self, batch: &RecordBatch, rows: &BooleanBuffer) -> Result<Vec<Key>, ArrowError> {
        let mut all = Vec::new();
        for (_, reader) in &self.readers {
            let keys = reader.read(batch)?;
            all.extend(rows.set_indices().filter_map(|row| keys[row]));
        }
        Ok(all)
    }
}
