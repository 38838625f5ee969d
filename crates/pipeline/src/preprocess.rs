//! What happens to records between the reader and the rules: `clean`, then `dedupe_by`, then erasures.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use lakegate_config::DedupeWithin;
use lakegate_context::Result;
use lakegate_privacy::SuppressionList;
use lakegate_reader::{Batch, Records};
use lakegate_rules::Evaluator;

use crate::abort::Abort;
use crate::clean::Cleaning;
use crate::dedupe::{DedupeKey, Duplicates};
use crate::deletes;
use crate::evaluate::Pipeline;
use crate::loaded::Loaded;
use crate::route::RoutedBatch;
use crate::row_filter::RowFilter;

pub(crate) struct Preprocessed {
    /// With the duplicates still among them, since those are routed too.
    pub(crate) cleaned: Records,
    pub(crate) loaded: Option<Arc<Loaded>>,
    copies: Option<Arc<Duplicates>>,
    /// `dedupe_by` looks beyond the object. A record is then dropped only in favour of one that is in the table.
    is_across_objects: bool,
    erased: Option<Arc<SuppressionList>>,
    /// Why the records could not be preprocessed. They are then only counted.
    pub(crate) fault: Option<String>,
}

/// The selected records of a batch that `dedupe_by` has dropped.
#[derive(Default)]
pub(crate) struct Dropped {
    /// The table has their keys.
    pub(crate) loaded: u64,
    /// An earlier record of the object has.
    pub(crate) copies: u64,
}

impl Preprocessed {
    pub(crate) fn new(pipeline: &Pipeline, cleaning: &Cleaning, records: &Records) -> Result<Self, Abort> {
        let Pipeline { rule_context, selection, now, .. } = pipeline;
        let dataset = rule_context.dataset;
        let mut this = Self {
            cleaned: records.clone(),
            loaded: None,
            copies: None,
            is_across_objects: dataset.dedupe_within != DedupeWithin::Object,
            erased: pipeline.erased.clone(),
            fault: None,
        };
        match cleaning.apply(records, *now).and_then(|cleaned| deletes::check_order(&cleaned, dataset, *now))
        {
            Ok(cleaned) => this.cleaned = cleaned,
            Err(fault) => return Ok(Self { fault: Some(fault), ..this }),
        }
        let key = (!dataset.dedupe_by.is_empty()).then(|| DedupeKey::bind(dataset, &this.cleaned));
        let key = match key.transpose() {
            Ok(key) => key,
            Err(fault) => return Ok(Self { fault: Some(fault), ..this }),
        };
        match pipeline
            .keys
            .map(|index| Loaded::find(index, &this.cleaned, *selection))
            .transpose()?
            .transpose()
        {
            Ok(loaded) => this.loaded = loaded.map(Arc::new),
            Err(fault) => return Ok(Self { fault: Some(fault), ..this }),
        }
        let waiting = |batch: &Batch, row| {
            let copies =
                (*selection)?.find(batch.source(), batch.line(row), batch.raw(row).unwrap_or_default())?;
            Some(copies.unwrap_or(0))
        };
        let copies = key.map(|key| key.find_duplicates(&this.unloaded(), &waiting)).transpose()?;
        Ok(Self { copies: copies.map(Arc::new), ..this })
    }

    /// Without the records whose `dedupe_by` key another run has loaded.
    fn unloaded(&self) -> Records {
        let Some(loaded) = self.loaded.clone().filter(|_| self.is_across_objects) else {
            return self.cleaned.clone();
        };
        let schema = self.cleaned.schema().clone();
        self.cleaned.map_batches(schema, move |batch| batch.retain(&!&loaded.copies(&batch.records, false)?))
    }

    pub(crate) fn evaluated(&self) -> Records {
        let (mut records, schema) = (self.unloaded(), self.cleaned.schema());
        if let Some(copies) = self.copies.clone() {
            records = records.map_batches(schema.clone(), move |batch| copies.remove(batch).map(drop));
        }
        if let Some(erased) = self.erased.clone() {
            records =
                records.map_batches(schema.clone(), move |batch| batch.retain(&!&erased.rows_of(batch)?));
        }
        records
    }

    /// Lets the next record of a key stay where the one before it does not pass.
    pub(crate) fn replace_failures(
        &mut self,
        evaluator: &Evaluator,
        selection: Option<&RowFilter>,
    ) -> Result<(), Abort> {
        let Some(copies) = self.copies.as_ref().filter(|it| self.is_across_objects && it.has_any()) else {
            return Ok(());
        };
        let verdicts = |batch: &mut Batch| {
            let (selected, (outcomes, _)) =
                (RowFilter::select(selection, batch), evaluator.evaluate(&batch.records));
            (RoutedBatch::new(batch, &outcomes, selected.clone(), None).curated, selected)
        };
        self.copies = Some(Arc::new(copies.until_one_passes(&self.unloaded(), &verdicts)?));
        Ok(())
    }

    /// For each of the quarantined `rows`, how many duplicates were dropped in its favour.
    pub(crate) fn copies_of(
        &self,
        batch: &Batch,
        rows: &BooleanBuffer,
    ) -> Result<HashMap<usize, u64>, Abort> {
        Ok(match &self.copies {
            Some(_) if self.is_across_objects => rows.set_indices().map(|row| (row, 0)).collect(),
            Some(copies) => copies.of_rows(batch, rows)?,
            None => HashMap::new(),
        })
    }

    /// Takes the erased records out of `batch` and out of its `selected` rows, and counts the selected ones.
    pub(crate) fn drop_erased(&self, batch: &mut Batch, selected: &mut BooleanBuffer) -> Result<u64> {
        let Some(erased) = &self.erased else { return Ok(0) };
        let before = selected.count_set_bits() + batch.rejected.len();
        let kept = !&erased.rows_of(batch)?;
        batch.retain(&kept)?;
        batch.rejected.retain(|record| !erased.has_text(&record.raw));
        *selected = kept.set_indices().map(|row| selected.value(row)).collect();
        Ok((before - selected.count_set_bits() - batch.rejected.len()) as u64)
    }

    /// Takes the duplicates out of `batch` and out of its `selected` rows.
    pub(crate) fn drop_duplicates(&self, batch: &mut Batch, selected: &mut BooleanBuffer) -> Result<Dropped> {
        fn narrow(selected: &mut BooleanBuffer, kept: &BooleanBuffer) -> u64 {
            let before = selected.count_set_bits();
            *selected = kept.set_indices().map(|row| selected.value(row)).collect();
            (before - selected.count_set_bits()) as u64
        }
        let (mut dropped, loaded) =
            (Dropped::default(), self.loaded.as_ref().filter(|_| self.is_across_objects));
        if let Some(loaded) = loaded {
            let kept = !&loaded.copies(&batch.records, false)?;
            batch.retain(&kept)?;
            dropped.loaded += narrow(selected, &kept);
        }
        if let Some(copies) = &self.copies {
            dropped.copies += narrow(selected, copies.remove(batch)?);
        }
        // In a replay, the rules still see the records that were loaded with the object.
        if let Some(loaded) = loaded.filter(|loaded| loaded.has_own_run()) {
            let kept = !&(&loaded.copies(&batch.records, true)? & selected);
            batch.retain(&kept)?;
            dropped.loaded += narrow(selected, &kept);
        }
        Ok(dropped)
    }
}
