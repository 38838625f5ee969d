//! Telling an owner of data that is late, and of a delivery that stays incomplete.

use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use lakegate_config::Dataset;
use lakegate_context::{Doc, Result};
use lakegate_model::Location;
use lakegate_model::stored::Versioned;
use lakegate_privacy::Mask;
use serde::{Deserialize, Serialize};

use crate::{Error, Lake};

/// A delivery is given so long after its last file.
const PATIENCE: TimeDelta = TimeDelta::hours(1);

/// What the owner has been told.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Told {
    version: u32,
    /// The first deadline that was missed, while nothing has come.
    due: Option<DateTime<Utc>>,
    missing_days: Vec<NaiveDate>,
    /// Folders below the source.
    incomplete: BTreeSet<String>,
}

impl Versioned for Told {
    const VERSION: u32 = 1;
}

/// Gives what it could not do. Without `with_deliveries`, only the sources that have an `arrival` are listed.
pub(crate) fn alert_all(lake: &Lake, with_deliveries: bool) -> Vec<(String, Error)> {
    let is_watched = |it: &&Dataset| {
        it.errors.is_empty() && (it.arrival.is_some() || (with_deliveries && it.delivery.is_some()))
    };
    let failure = |it: &Dataset| {
        Some((format!("looking for overdue data of `{}`", it.name), alert(lake, it).err()?.into()))
    };
    lake.config.datasets.iter().filter(is_watched).filter_map(failure).collect()
}

/// An alert is sent before it is noted. One that a crash repeats has the same id, and is dropped by its receiver.
fn alert(lake: &Lake, dataset: &Dataset) -> Result<()> {
    let (cx, name) = (lake.cx(dataset), &dataset.name);
    let bus = cx.environment.events.as_ref().filter(|_| matches!(cx.config.lake, Location::S3 { .. }));
    let receivers = Vec::from_iter(cx.environment.alerts.iter().chain(bus));
    if receivers.is_empty() {
        return Ok(());
    }
    let send = |id: String, subject: String, message: &str| {
        let event = lakegate_alerts::attention(&id, name, &subject, message, dataset.owner.as_deref());
        receivers.iter().try_for_each(|receiver| receiver.send(&event))
    };
    let document = Doc::<Told>::new(cx.store(), cx.paths().overdue());
    let told = document.get()?.unwrap_or(Told { version: Told::VERSION, ..Told::default() });

    let late = lakegate_ingest::late(cx)?;
    let (due, missing_days) = late.clone().map_or((None, Vec::new()), |late| (late.due, late.missing_days));
    let has_new_gap = due.is_none() && missing_days.iter().any(|day| !told.missing_days.contains(day));
    match (&late, told.due) {
        (Some(late), None) if due.is_some() || has_new_gap => {
            send(format!("late {due:?} {missing_days:?}"), format!("{name} is late"), &late.to_string())?;
        }
        (_, Some(since)) if due.is_none() => {
            let rest = late.map(|late| format!(", but {late}")).unwrap_or_default();
            let message = format!("data has come, after it was due at {}{rest}", since.format("%F %R UTC"));
            send(format!("arrived {since}"), format!("{name} has arrived"), &message)?;
        }
        _ => {}
    }

    let mut incomplete = BTreeSet::new();
    let deliveries =
        if dataset.delivery.is_some() { lakegate_ingest::landing(cx)?.incomplete } else { Vec::new() };
    for delivery in deliveries {
        let (key, mask) =
            (dataset.source.key_of(&delivery.folder).unwrap_or_default(), Mask::for_storage(dataset));
        let folder = mask.path(&format!("{}/", delivery.folder));
        if !told.incomplete.contains(&key) {
            if cx.now() - delivery.since < PATIENCE {
                continue;
            }
            let message = format!(
                "nothing has landed in `{folder}` since {}, and {}",
                delivery.since.format("%F %R UTC"),
                delivery.reason
            );
            send(
                format!("incomplete {folder} {}", delivery.since),
                format!("a delivery of {name} is incomplete"),
                &message,
            )?;
        }
        incomplete.insert(key);
    }
    let now = Told { version: Told::VERSION, due: due.and(told.due.or(due)), missing_days, incomplete };
    if now == told { Ok(()) } else { document.overwrite(&now) }
}
