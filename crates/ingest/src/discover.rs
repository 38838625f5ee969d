use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use lakegate_config::{Dataset, OnDuplicate, OnOverwrite};
use lakegate_context::{DatasetContext, Error, HashingObject, Result};
use lakegate_ledger::{ContentHash, Disposition, Etag, KeyId, KeyState, Ledger, Marker};
use lakegate_model::Location;
use lakegate_store::{Entry, Object};

use crate::delivery::{Incomplete, survey};

/// A span of time, with both ends included. The default has no ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TimeRange {
    since: Option<DateTime<Utc>>,
    until: Option<DateTime<Utc>>,
}

impl TimeRange {
    /// Each end is a UTC date, which stands for that whole day, or an RFC 3339 time.
    pub fn parse(since: Option<&str>, until: Option<&str>) -> Result<Self, String> {
        let rest_of_day = TimeDelta::days(1) - TimeDelta::nanoseconds(1);
        let range = Self {
            since: since.map(|text| end("since", text, NaiveTime::MIN)).transpose()?,
            until: until.map(|text| end("until", text, NaiveTime::MIN + rest_of_day)).transpose()?,
        };
        match range.since.zip(range.until) {
            Some((since, until)) if since > until => Err("`since` is after `until`; swap them".to_owned()),
            _ => Ok(range),
        }
    }

    pub fn contains(&self, time: DateTime<Utc>) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time <= until)
    }
}

fn end(name: &str, text: &str, time_of_day: NaiveTime) -> Result<DateTime<Utc>, String> {
    let day = text.parse().map(|day: NaiveDate| day.and_time(time_of_day).and_utc());
    day.or_else(|_| DateTime::parse_from_rfc3339(text).map(|time| time.to_utc())).map_err(|_| {
        format!("`{name}` cannot be `{text}`; write it like `2025-03-31` or `2025-03-31T09:00:00Z`")
    })
}

/// The beginning of the day or hour that the object's key has under `source_layout`, or else when it landed.
pub fn time_of(cx: DatasetContext, object: &Entry) -> DateTime<Utc> {
    let dated = cx.dataset.source_layout.as_ref().zip(cx.dataset.source.key_of(&object.location));
    let in_key = dated.and_then(|(layout, key)| layout.time_of(&key, NaiveTime::MIN));
    in_key.map_or_else(|| landing_time(cx, object), |time| time.and_utc())
}

/// What lies in a source. A delivery is one entry, in its marker's place.
#[derive(Default)]
pub struct Landing {
    pub gated: Vec<Entry>,
    /// What may not have been gated, oldest first.
    pub pending: Vec<Entry>,
    pub incomplete: Vec<Incomplete>,
}

/// This changes nothing.
pub fn landing(cx: DatasetContext) -> Result<Landing> {
    let mut landing =
        cx.dataset.delivery.as_ref().map_or_else(|| objects(cx), |delivery| survey(cx, delivery))?;
    landing.pending.sort_by_key(|entry| entry.modified);
    Ok(landing)
}

pub fn pending(cx: DatasetContext) -> Result<Vec<Entry>> {
    Ok(landing(cx)?.pending)
}

fn objects(cx: DatasetContext) -> Result<Landing> {
    let (dataset, mut landing) = (cx.dataset, Landing::default());
    let landed = cx.store().list(&dataset.source)?;
    let states = Ledger::of(cx).all()?;
    for entry in landed {
        let Ok(key) = accepted_key(dataset, &entry.location) else { continue };
        let marker = states
            .get(&KeyId::of(&key))
            .and_then(|state| final_marker(dataset, state, state.content_with_etag(&Etag::of(&entry))?));
        if marker.is_some() { &mut landing.gated } else { &mut landing.pending }.push(entry);
    }
    Ok(landing)
}

/// Where new content replaces old, an event that comes late must not bring its own version back.
pub(crate) fn open_landed(
    cx: DatasetContext,
    location: &Location,
    version_id: Option<&str>,
) -> Result<Arc<dyn Object>> {
    let Some(version_id) = version_id else { return Ok(cx.store().open(location)?) };
    if cx.dataset.on_overwrite == OnOverwrite::Replace {
        let key_id = KeyId::of(&accepted_key(cx.dataset, location)?);
        match cx.store().open(location) {
            Err(lakegate_store::Error::NotFound(_)) if Ledger::of(cx).key(&key_id)?.knows_no_content() => {}
            current => return Ok(current?),
        }
    }
    Ok(cx.store().open_version(location, version_id)?)
}

pub fn accepted_key(dataset: &Dataset, location: &Location) -> Result<String> {
    let Dataset { name, source, .. } = dataset;
    match source.key_of(location) {
        Some(key) if dataset.takes(&key) => Ok(key),
        Some(_) => Err(Error::Invalid(format!(
            "`{name}` skips `{location}`: it is a folder, its name begins with `_` or `.` or is that of an \
             unfinished upload, or `include` or `exclude` leaves it out"
        ))),
        None => Err(Error::Invalid(format!(
            "`{location}` is not in `{source}`, the source of `{name}`; copy it there, or try it with `lakegate check`"
        ))),
    }
}

/// The marker of `content`, unless it was waiting for an answer that the config now gives.
pub(crate) fn final_marker<'a>(
    dataset: &Dataset,
    state: &'a KeyState,
    content: &ContentHash,
) -> Option<&'a Marker> {
    state.deciding(content).filter(|marker| match marker.disposition {
        Disposition::Overwrite => dataset.on_overwrite == OnOverwrite::Hold,
        Disposition::Duplicate => dataset.on_duplicate == OnDuplicate::Hold,
        Disposition::Reopened => false,
        _ => true,
    })
}

/// An archived object is as good as gone.
pub fn open_if_present(cx: DatasetContext, location: &Location) -> Result<Option<Arc<HashingObject>>> {
    match cx.store().open(location) {
        Ok(object) => Ok(Some(Arc::new(HashingObject::new(object, cx.environment)))),
        Err(lakegate_store::Error::NotFound(_) | lakegate_store::Error::Archived(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub(crate) fn landing_time(cx: DatasetContext, object: &Entry) -> DateTime<Utc> {
    cx.environment.now.filter(|_| matches!(object.location, Location::Local(_))).unwrap_or(object.modified)
}
