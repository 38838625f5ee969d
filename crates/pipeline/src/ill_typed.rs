//! Keeping an erased value out of quarantine when it arrives in a record that is ill typed in another column.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use lakegate_context::{DatasetContext, Result};
use lakegate_privacy::SuppressionList;
use lakegate_reader::Batch;
use lakegate_store::Object;

use crate::scanner::{LenientScanner, Matcher};
use crate::set_aside::Origin;

struct IllTyped<'a> {
    erased: &'a SuppressionList,
    texts: Vec<Vec<u8>>,
}

impl Matcher for IllTyped<'_> {
    fn rows(&mut self, batch: &Batch, _: bool) -> Result<BooleanBuffer> {
        let rows = self.erased.rows_of(batch)?;
        self.texts.extend(rows.set_indices().filter_map(|row| batch.raw(row).map(<[u8]>::to_vec)));
        Ok(rows)
    }

    fn unparsed(&mut self, _: &[u8]) -> bool {
        false
    }
}

/// `erased` with the texts of such records in a quarantine file, if it has any.
pub fn with_ill_typed(
    cx: DatasetContext,
    erased: &SuppressionList,
    quarantine: Arc<dyn Object>,
    origin: Origin,
) -> Result<Option<Arc<SuppressionList>>> {
    let mut found = IllTyped { erased, texts: Vec::new() };
    LenientScanner::new(cx, &erased.columns())?.scan_quarantine(quarantine, origin, &mut found)?;
    found.texts.retain(|text| !erased.has_text(text));
    if found.texts.is_empty() {
        return Ok(None);
    }
    let mut widened = erased.clone();
    found.texts.iter().for_each(|text| widened.add_text(text));
    Ok(Some(Arc::new(widened)))
}
