//! A dataset's quarantine, by reason.

use indexmap::IndexMap;
use lakegate_privacy::SAMPLES;
use serde::Serialize;

use crate::samples::{Failing, MALFORMED};
use crate::values::{Quotes, Values};

#[derive(Default, Serialize)]
pub(crate) struct Quarantine {
    /// How many records were read. One counts under each rule that it failed.
    counted: u64,
    /// The commonest first.
    reasons: Vec<Reason>,
}

#[derive(Serialize)]
struct Reason {
    reason: String,
    records: u64,
    objects: u64,
    #[serde(flatten)]
    quotes: Quotes,
}

impl Quarantine {
    pub(crate) fn of<'a>(files: impl Iterator<Item = &'a Failing>, values: Values) -> Self {
        let (mut counted, mut all) = (0, IndexMap::<&str, (&str, u64, u64, Vec<_>)>::new());
        for file in files {
            counted += file.counted;
            let mut met = Vec::new();
            for (kind, reason) in &file.reasons {
                // Why a record is malformed may name its keys.
                let (kind, text) = match reason.is_malformed && !values.are_shown() {
                    true => (MALFORMED, MALFORMED),
                    false => (kind.as_str(), reason.text.as_str()),
                };
                let (_, records, objects, samples) = all.entry(kind).or_insert((text, 0, 0, Vec::new()));
                *records += reason.records;
                *objects += u64::from(!met.contains(&kind));
                samples.extend(reason.samples.iter().take(SAMPLES - samples.len()).cloned());
                met.push(kind);
            }
        }
        let reason = |(text, records, objects, samples): (&str, _, _, _)| Reason {
            reason: text.to_owned(),
            records,
            objects,
            quotes: values.quotes(samples, Vec::new()),
        };
        let mut reasons: Vec<_> = all.into_values().map(reason).collect();
        reasons.sort_by_key(|reason| std::cmp::Reverse(reason.records));
        Self { counted, reasons }
    }
}
