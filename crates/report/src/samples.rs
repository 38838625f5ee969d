//! The failing records of a run: from quarantine, or for a held object by checking it again.

use std::io::{BufRead, BufReader, Read};

use indexmap::IndexMap;
use lakegate_context::{DatasetContext, Result};
use lakegate_ingest::LatestResult;
use lakegate_model::Location;
use lakegate_pipeline::{Check, reason_kind};
use lakegate_privacy::{Mask, SAMPLES, Sample, without_value};
use lakegate_store::Error;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Of one quarantine file, and of a held object.
const READ_BYTES: u64 = 8 << 20;
const MOST_REASONS: usize = 100;
pub(crate) const MALFORMED: &str = "it could not be parsed or typed";

#[derive(Default)]
pub(crate) struct Failing {
    /// The first few for each reason, in the order of their object.
    pub(crate) samples: Vec<Sample>,
    /// Why some or all may be missing.
    pub(crate) lack: Option<&'static str>,
    /// By their kind.
    pub(crate) reasons: IndexMap<String, Reason>,
    /// The records that those have counted.
    pub(crate) counted: u64,
}

pub(crate) struct Reason {
    /// A rule, or why the first such record is malformed.
    pub(crate) text: String,
    pub(crate) is_malformed: bool,
    pub(crate) records: u64,
    pub(crate) samples: Vec<Sample>,
}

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
    Ok(Failing::of(cx, latest)?.samples)
}

impl Failing {
    pub(crate) fn lacking(why: &'static str) -> Self {
        Self { lack: Some(why), ..Self::default() }
    }

    pub(crate) fn of(cx: DatasetContext, latest: &LatestResult) -> Result<Self> {
        let Some(object) = &latest.object else { return Ok(Self::lacking("an audit keeps no records")) };
        match &latest.quarantine {
            Some(file) => Self::quarantined(cx, file, object),
            None if latest.result.hold.is_some() && latest.result.was_evaluated() => Self::held(cx, object),
            None => Ok(Self::default()),
        }
    }

    fn quarantined(cx: DatasetContext, file: &Location, source: &Location) -> Result<Self> {
        let object = match cx.store().open(file) {
            // A replay or a lifecycle rule has taken it.
            Err(Error::NotFound(_) | Error::Archived(_)) => {
                return Ok(Self::lacking("its quarantine file is gone"));
            }
            opened => opened?,
        };
        let (mask, mut failing) = (Mask::of(cx.environment, cx.dataset), Self::default());
        let (mut lines, mut text, mut read) = (BufReader::new(object.stream()?), Vec::new(), 0);
        // A line has its record twice, and escaped.
        let longest = cx.dataset.read.limits.record_bytes as u64 * 12;
        while read < READ_BYTES && lines.by_ref().take(longest).read_until(b'\n', &mut text)? > 0 {
            if let Ok(Line { source: named, part, line, failed, record, raw }) = serde_json::from_slice(&text)
            {
                let record = record.map(RawValue::get);
                failing.count(&failed, record.is_none(), || {
                    let source =
                        part.and_then(|_| source.resolve(&named).ok()).unwrap_or_else(|| source.clone());
                    let text = raw.as_deref().or(record).unwrap_or("(not UTF-8)").to_owned();
                    mask.sample(
                        Sample { source, line, failed: failed.clone(), text },
                        record,
                        &cx.dataset.expectations,
                    )
                });
            }
            read += text.drain(..).len() as u64;
        }
        failing.lack =
            (read < object.entry().size).then_some("only the first 8 MiB of its quarantine file were read");
        Ok(failing)
    }

    fn count(&mut self, failed: &[String], is_malformed: bool, sample: impl Fn() -> Sample) {
        let mut drawn = None;
        for text in failed.iter().take(if is_malformed { 1 } else { usize::MAX }) {
            let mut text = if is_malformed { without_value(text, "…") } else { text.clone() };
            let mut kind = if is_malformed { reason_kind(&text) } else { text.clone() };
            if is_malformed && self.reasons.len() >= MOST_REASONS && !self.reasons.contains_key(&kind) {
                (kind, text) = (MALFORMED.to_owned(), MALFORMED.to_owned());
            }
            let reason = self.reasons.entry(kind).or_insert(Reason {
                text,
                is_malformed,
                records: 0,
                samples: Vec::new(),
            });
            reason.records += 1;
            if reason.samples.len() < SAMPLES {
                reason.samples.push(drawn.get_or_insert_with(&sample).clone());
            }
        }
        self.samples.extend(drawn);
        self.counted += 1;
    }

    /// A held object has nothing in quarantine, so a small one is checked again.
    fn held(cx: DatasetContext, data: &Location) -> Result<Self> {
        let (dataset, folder) = (cx.dataset, data.parent());
        let (data, entries) = match dataset.delivery {
            Some(_) => (&folder, cx.store().list(&folder)?),
            None => (data, Vec::from_iter(cx.store().head(data)?)),
        };
        if !entries
            .iter()
            .any(|it| dataset.source.key_of(&it.location).is_some_and(|key| dataset.accepts(&key)))
        {
            return Ok(Self::lacking("the object is no longer in landing"));
        }
        if entries.iter().map(|entry| entry.size).sum::<u64>() > READ_BYTES || !dataset.references.is_empty()
        {
            return Ok(Self::lacking(
                "the object or its references are too large to check here; use `lakegate check`",
            ));
        }
        let base = cx.config.location.parent();
        let check = Check { data, dataset, config: Some(cx.config), base: &base, rows_out: None };
        let samples = check.run(cx.environment)?.samples;
        Ok(Self {
            samples,
            ..Self::lacking("checked again as it is now, none of its first failing records fails this")
        })
    }
}
