//! What happens to records between the reader and the rules: `clean`, then `dedupe_by`.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use lakegate_config::Dataset;
use lakegate_engine::{Cleaning, Copies, DedupeKey};
use lakegate_records::{Batch, Known, ReadError, Records};

use crate::Result;
use crate::error::Stop;
use crate::sorting::Sorting;

/// Changes `known` into what holds for the dataset's records before they are cleaned.
pub(crate) fn plan(dataset: &Dataset, known: &mut Known) -> Result<Cleaning, ReadError> {
    Cleaning::plan(dataset.clean.iter().map(|step| (step.column.as_str(), step.sql.as_str())), known)
}

pub(crate) struct Tidied {
    /// With the copies still among them, since those meet a fate too.
    pub(crate) cleaned: Records,
    pub(crate) copies: Option<Arc<Copies>>,
    /// Why the records could not be tidied. They are then only counted.
    pub(crate) fault: Option<String>,
}

impl Tidied {
    pub(crate) fn new(sorting: &Sorting, cleaning: &Cleaning, records: &Records) -> Result<Self, Stop> {
        let untidy = |cleaned, fault| Ok(Self { cleaned, copies: None, fault });
        let cleaned = match cleaning.apply(records, sorting.now) {
            Ok(cleaned) => cleaned,
            Err(fault) => return untidy(records.clone(), Some(fault)),
        };
        let columns = &sorting.surroundings.dataset.dedupe_by;
        if columns.is_empty() {
            return untidy(cleaned, None);
        }
        let key = match DedupeKey::bind(columns, &cleaned) {
            Ok(key) => key,
            Err(fault) => return untidy(cleaned, Some(fault)),
        };
        let selection = sorting.selection;
        let waiting = |batch: &Batch, row| {
            let copies = selection?.find(batch.line(row), batch.raw(row).unwrap_or_default())?;
            Some(copies.unwrap_or(0))
        };
        let copies = key.find_copies(&cleaned, &waiting)?;
        Ok(Self { cleaned, copies: Some(Arc::new(copies)), fault: None })
    }

    /// The records that the rules see.
    pub(crate) fn judged(&self) -> Records {
        let Some(copies) = self.copies.clone() else { return self.cleaned.clone() };
        self.cleaned.refined(self.cleaned.schema().clone(), move |batch| copies.remove(batch).map(drop))
    }

    /// Takes the copies out of `batch` and out of its `selected` rows, and counts the selected ones.
    pub(crate) fn drop_copies(&self, batch: &mut Batch, selected: &mut BooleanBuffer) -> Result<u64> {
        let Some(copies) = &self.copies else { return Ok(0) };
        let before = selected.count_set_bits();
        *selected = copies.remove(batch)?.set_indices().map(|row| selected.value(row)).collect();
        Ok((before - selected.count_set_bits()) as u64)
    }
}
