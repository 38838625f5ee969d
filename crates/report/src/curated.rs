//! The profile of a dataset's newest curated records, at a cost that does not grow with the table.

use std::sync::Arc;

use lakegate_config::Dataset;
use lakegate_context::LakeContext;
use lakegate_model::ReadOptions;
use lakegate_privacy::{MASKED, Mask};
use lakegate_profile::{Error, Profile, Request, Sampling};
use lakegate_reader::{Records, SchemaHints};
use lakegate_store::MemoryObject;

use crate::Result;

const FILES: usize = 20;
const ROWS: usize = 50_000;
/// A wide table gives fewer rows.
const VALUES: usize = 5_000_000;

/// None if nothing has been curated.
pub(crate) fn profile(lake: LakeContext, dataset: &Dataset) -> Result<Option<Profile>> {
    let records = lakegate_table::Table::of(lake.dataset(dataset)).snapshot()?.newest_records(FILES)?;
    if records.objects().is_empty() {
        return Ok(None);
    }
    let rows = (VALUES / records.schema().columns.len().max(1)).clamp(1, ROWS);
    let sampling: Sampling = format!("first:{rows}").parse().map_err(Error::Request)?;
    let mask = Mask::of(lake.environment, dataset).fitted_to_schema(records.schema());
    let mut profile = records.retry_with_full_inference(Error::is_schema_mismatch, |records| {
        let mut file = Vec::new();
        if sampling.draw(records, 0, &mut file)?.is_everything() {
            return Profile::of(records, &Request::default());
        }
        let sample = Arc::new(MemoryObject::new(dataset.curated.join("sample.parquet"), file));
        let options = ReadOptions { limits: dataset.read.limits, ..ReadOptions::default() };
        Profile::of(&Records::open(vec![sample], &options, &SchemaHints::default())?, &Request::default())
    })?;
    profile.withhold(|name| mask.hides(name), MASKED);
    Ok(Some(profile))
}
