use std::time::Instant;

use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error as LakeError};
use lakegate_ingest::RunOptions;
use lakegate_model::{Closed, Location, RunResult};
use lakegate_store::Error::{Archived, OutOfTime};

use crate::{Lake, Result, RunOutcome, Sink, TimeRange, strays};

/// An object that an event names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// Where it landed.
    pub location: Location,
    /// What the key means if it is URL-encoded, where AWS does not say whether it is.
    pub if_encoded: Option<Location>,
    /// Tells those two readings apart.
    pub etag: Option<String>,
    /// Its version, in a bucket that keeps them.
    pub version_id: Option<String>,
    /// The object is history.
    pub is_backfill: bool,
    /// An object whose time is outside it is left alone.
    pub range: TimeRange,
    /// How often the event has come, this time included.
    pub times_received: u32,
}

impl From<Location> for Delivery {
    fn from(location: Location) -> Self {
        let (if_encoded, etag, version_id, is_backfill, range) = Default::default();
        Self { location, if_encoded, etag, version_id, is_backfill, range, times_received: 1 }
    }
}

/// The answer to a delivery, for one dataset.
#[derive(Debug)]
pub struct Delivered {
    /// The object.
    pub source: Location,
    /// What became of it.
    pub outcome: Disposition,
    /// Its result, if it has been gated.
    pub gated: Option<RunOutcome>,
}

/// What became of a delivered object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    /// Its records are in the lake.
    Loaded,
    /// It was evaluated, and nothing of it was loaded.
    Held,
    /// It was loaded earlier, and has been retracted.
    Retracted,
    /// It was held earlier, and has been dismissed.
    Dismissed,
    /// It waits for a pause to end.
    Paused,
    /// It waits for the rest of its delivery.
    Incomplete,
    /// It no longer exists.
    Gone,
    /// Its time is outside [`Delivery::range`].
    OutOfRange,
    /// It lies in a source whose dataset leaves it out.
    Skipped,
    /// It lies in no dataset's source.
    NoDataset,
}

impl Disposition {
    fn of(result: &RunResult) -> Self {
        match result.closed {
            Some(Closed::Retracted) => Self::Retracted,
            Some(Closed::Dismissed) => Self::Dismissed,
            None if result.loaded => Self::Loaded,
            None => Self::Held,
        }
    }
}

/// Which of the objects that cannot be read are held, rather than left to the next attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HoldUnread {
    /// A person sees the error, and can fix any other cause.
    Archived,
    /// Nobody watches, so all that a retry would not cure.
    All,
    /// The same, but a retry may have more time.
    UnlessOutOfTime,
}

pub(crate) fn gate_object(
    cx: DatasetContext,
    object: &Location,
    options: RunOptions,
    policy: HoldUnread,
) -> Result<RunOutcome, LakeError> {
    cx.dataset.valid()?;
    lakegate_ingest::run_with(cx, object, options).or_else(|error| {
        let holds = match error {
            _ if options.dry_run || options.reprocess => false,
            LakeError::Store(Archived(_)) => true,
            LakeError::Store(OutOfTime(_)) => policy == HoldUnread::All,
            _ => policy != HoldUnread::Archived,
        };
        if holds { lakegate_ingest::defer(cx, object, options, error) } else { Err(error) }
    })
}

pub(crate) fn deliver(
    lake: &Lake,
    delivery: &Delivery,
    started: Instant,
    on_outcome: Sink<Delivered>,
) -> Result<()> {
    let source = meant_by(lake, delivery)?;
    let takers: Vec<_> = owners(lake, &source).filter(|(dataset, key)| dataset.takes(key)).collect();
    if takers.is_empty() {
        let outcome = if owners(lake, &source).next().is_some() {
            Disposition::Skipped
        } else {
            strays::alert(lake, &source)?;
            Disposition::NoDataset
        };
        on_outcome(&Delivered { source: source.clone(), outcome, gated: None })?;
    }
    // One dataset's error does not keep the object from the others.
    let delivered = takers.into_iter().map(|(dataset, _)| {
        let (outcome, mut gated) = deliver_to(lake, dataset, &source, delivery, started)?;
        for mut result in gated.iter_mut().flat_map(|gated| gated.earlier.drain(..)) {
            lake.mask(dataset, &mut result);
            let (outcome, gated) = (Disposition::of(&result), Some(RunOutcome::new(result)));
            on_outcome(&Delivered { source: source.clone(), outcome, gated })?;
        }
        Ok(on_outcome(&Delivered { source: source.clone(), outcome, gated })?)
    });
    delivered.collect::<Vec<_>>().into_iter().collect()
}

fn owners<'a>(lake: &'a Lake, object: &'a Location) -> impl Iterator<Item = (&'a Dataset, String)> {
    lake.config
        .references_first()
        .into_iter()
        .filter_map(|dataset| Some((dataset, dataset.source.key_of(object)?)))
}

/// Of a key's two readings, the one that has the event's ETag, or else the one that exists.
fn meant_by(lake: &Lake, delivery: &Delivery) -> Result<Location> {
    let readings = [&delivery.location].into_iter().chain(&delivery.if_encoded);
    let owned: Vec<_> = readings.filter(|object| owners(lake, object).next().is_some()).collect();
    let mut existing = Vec::new();
    if owned.len() > 1 {
        for object in &owned {
            existing.extend(lake.environment.store.head(object)?);
        }
    }
    let matching =
        existing.iter().find(|entry| delivery.etag.as_ref().is_some_and(|etag| entry.stamp.contains(etag)));
    let meant = matching.or(existing.first()).map(|entry| &entry.location).or(owned.first().copied());
    Ok(meant.unwrap_or(&delivery.location).clone())
}

fn deliver_to(
    lake: &Lake,
    dataset: &Dataset,
    object: &Location,
    delivery: &Delivery,
    started: Instant,
) -> Result<(Disposition, Option<RunOutcome>)> {
    if delivery.range != TimeRange::default() {
        let Some(entry) = lake.environment.store.head(object)? else { return Ok((Disposition::Gone, None)) };
        if !delivery.range.contains(lakegate_ingest::time_of(lake.cx(dataset), &entry)) {
            return Ok((Disposition::OutOfRange, None));
        }
    }
    // An object is too large only if it had most of the time to itself. How often it has come says nothing of that.
    let had_its_chance =
        lake.options.deadline.is_none_or(|deadline| started.elapsed() * 5 < deadline - started);
    let policy = if had_its_chance { HoldUnread::All } else { HoldUnread::UnlessOutOfTime };
    let options = RunOptions {
        version_id: delivery.version_id.as_deref(),
        is_backfill: delivery.is_backfill,
        // An event also comes again when its receiver has died.
        is_suspect: delivery.times_received > 1,
        ..RunOptions::default()
    };
    match gate_object(lake.cx(dataset), object, options, policy) {
        Ok(mut gated) => {
            lake.mask(dataset, &mut gated.result);
            Ok((Disposition::of(&gated.result), Some(gated)))
        }
        // A retry would end among the dead letters. `resume` finds the object by listing.
        Err(LakeError::Paused(_)) => Ok((Disposition::Paused, None)),
        Err(LakeError::Incomplete(..)) => Ok((Disposition::Incomplete, None)),
        Err(error) if error.is_missing(object) => Ok((Disposition::Gone, None)),
        Err(error) => Err(error.into()),
    }
}
