use std::collections::HashMap;

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, LakeContext, Result};
use lakegate_ingest::LatestResult;
use lakegate_model::Location;
use lakegate_pipeline::Check;
use lakegate_privacy::{Mask, Sample};
use lakegate_store::Error;
use serde::Deserialize;
use serde_json::value::RawValue;

const QUARANTINE_BYTES: u64 = 1 << 20;
const HELD_BYTES: u64 = 8 << 20;
const PER_RULE: usize = 5;
const TEXT_CHARACTERS: usize = 1024;

#[derive(Deserialize)]
struct Line<'a> {
    /// With a `part`, the source is that part of a delivery.
    source: String,
    part: Option<usize>,
    line: u64,
    failed: Vec<String>,
    #[serde(borrow)]
    record: Option<&'a RawValue>,
    raw: Option<String>,
}

pub fn failing_records(cx: DatasetContext, latest: &LatestResult) -> Result<Vec<Sample>> {
    let (lake, dataset) = (cx.lake(), cx.dataset);
    let Some(object) = &latest.object else { return Ok(Vec::new()) };
    match &latest.quarantine {
        Some(file) => quarantined(lake, file, object, &Mask::of(lake.environment, dataset)),
        None if latest.result.hold.is_some() && latest.result.was_evaluated() => held(lake, dataset, object),
        None => Ok(Vec::new()),
    }
}

/// The first few for each rule, from the beginning of the file.
fn quarantined(lake: LakeContext, file: &Location, source: &Location, mask: &Mask) -> Result<Vec<Sample>> {
    let object = match lake.environment.store.open(file) {
        // A replay or a lifecycle rule has taken it.
        Err(Error::NotFound(_) | Error::Archived(_)) => return Ok(Vec::new()),
        opened => opened?,
    };
    let beginning = object.range(0..QUARANTINE_BYTES).map_err(|error| Error::from_io("read", file, error))?;
    let lines = beginning.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let (mut samples, mut seen) = (Vec::new(), HashMap::<_, usize>::new());
    for Line { source: named, part, line, failed, record, raw } in lines {
        // Each malformed record has a reason of its own, so they count as one rule.
        let rules = if record.is_some() { failed.clone() } else { vec![String::new()] };
        if rules.iter().any(|rule| seen.get(rule).is_none_or(|count| *count < PER_RULE)) {
            rules.into_iter().for_each(|rule| *seen.entry(rule).or_default() += 1);
            let text = raw.as_deref().or(record.map(RawValue::get)).unwrap_or("(not UTF-8)");
            let text = text.chars().take(TEXT_CHARACTERS).collect();
            let sample = Sample {
                source: part.and_then(|_| source.resolve(&named).ok()).unwrap_or_else(|| source.clone()),
                line,
                failed,
                text,
            };
            samples.push(mask.sample(sample, record.map(RawValue::get)));
        }
    }
    Ok(samples)
}

/// A held object has nothing in quarantine, so a small one is checked again.
fn held(lake: LakeContext, dataset: &Dataset, data: &Location) -> Result<Vec<Sample>> {
    let (store, folder) = (&lake.environment.store, data.parent());
    let (data, entries) = match dataset.delivery {
        Some(_) => (&folder, store.list(&folder)?),
        None => (data, Vec::from_iter(store.head(data)?)),
    };
    let is_small = entries
        .iter()
        .any(|entry| dataset.source.key_of(&entry.location).is_some_and(|key| dataset.accepts(&key)))
        && entries.iter().map(|entry| entry.size).sum::<u64>() <= HELD_BYTES;
    if !is_small || !dataset.references.is_empty() {
        return Ok(Vec::new());
    }
    let base = lake.config.location.parent();
    let check = Check { data, dataset, config: Some(lake.config), base: &base, rows_out: None };
    Ok(check.run(lake.environment)?.samples)
}
