//! The profile of a dataset's newest curated records, at a cost that does not grow with the table.

use std::sync::Arc;

use lakegate_config::Dataset;
use lakegate_gate::{Gate, MASKED, Mask, open_newest_curated};
use lakegate_model::ReadOptions;
use lakegate_profile::{Error, Profile, Request, Sampling};
use lakegate_records::{Known, Records};
use lakegate_store::MemoryObject;

use crate::Result;

const FILES: usize = 20;
const SAMPLING: &str = "first:50000";

/// None if nothing has been curated.
pub(crate) fn profile(gate: Gate, dataset: &Dataset) -> Result<Option<Profile>> {
    let records = open_newest_curated(gate.environment, gate.config, dataset, FILES)?;
    if records.objects().is_empty() {
        return Ok(None);
    }
    let sampling: Sampling = SAMPLING.parse().map_err(Error::Request)?;
    let mut profile = records.settled(Error::is_outgrown, |records| {
        let mut file = Vec::new();
        if sampling.draw(records, 0, &mut file)?.is_everything() {
            return Profile::of(records, &Request::default());
        }
        let sample = Arc::new(MemoryObject::new(dataset.curated.join("sample.parquet"), file));
        let options = ReadOptions { limits: dataset.read.limits, ..ReadOptions::default() };
        Profile::of(&Records::open(vec![sample], &options, &Known::default())?, &Request::default())
    })?;
    let mask = Mask::of(gate.environment, dataset);
    profile.withhold(|name| mask.hides(name), MASKED);
    Ok(Some(profile))
}
