//! `arrival`: data that has not come.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use lakegate_config::Arrival;
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{KeyId, KeySummary, Ledger};
use lakegate_model::text::counted;
use serde::Serialize;

use crate::discover::{Landing, landing};

/// A day without data is named for so long after later days have come.
const GAPS_SHOWN: TimeDelta = TimeDelta::days(7);
const DAYS_NAMED: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Late {
    /// The deadline that was missed last. None if only earlier days are missing.
    pub due: Option<DateTime<Utc>>,
    pub last_arrival: Option<DateTime<Utc>>,
    /// As `source_layout` has them.
    pub missing_days: Vec<NaiveDate>,
}

impl std::fmt::Display for Late {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = |time: DateTime<Utc>| time.format("%F %R UTC");
        let overdue = self.due.map(|due| match self.last_arrival {
            Some(last) => format!("data was due at {}, and the last came at {}", time(due), time(last)),
            None => "data is due, and none has ever come".to_owned(),
        });
        let (named, others) = self.missing_days.split_at(self.missing_days.len().min(DAYS_NAMED));
        let days = named
            .iter()
            .map(NaiveDate::to_string)
            .chain((!others.is_empty()).then(|| counted(others.len() as u64, "later day")));
        let missing =
            days.reduce(|a, b| format!("{a}, {b}")).map(|days| format!("there is nothing for {days}"));
        f.write_str(&Vec::from_iter(overdue.into_iter().chain(missing)).join("; "))
    }
}

/// This changes nothing.
pub fn late(cx: DatasetContext) -> Result<Option<Late>> {
    if cx.dataset.arrival.is_none() {
        return Ok(None);
    }
    Ok(lateness(cx, &landing(cx)?, &Ledger::of(cx).summaries()?))
}

/// Whatever has landed has come, be it pending, held or deleted since.
pub(super) fn lateness(
    cx: DatasetContext,
    landing: &Landing,
    keys: &BTreeMap<KeyId, KeySummary>,
) -> Option<Late> {
    let (arrival, now) = (cx.dataset.arrival.as_ref()?, cx.now());
    let gated = keys.values().flat_map(|summary| {
        let time = summary.landed_at.or(summary.loaded_at);
        [&summary.key].into_iter().chain(&summary.markers).map(move |key| (key.clone(), time))
    });
    let seen = landing.gated.iter().map(|entry| (entry, Some(entry.modified).filter(|time| *time <= now)));
    let pending = landing.pending.iter().map(|entry| (entry, Some(entry.modified.min(now))));
    let listed = seen
        .chain(pending)
        .filter_map(|(entry, time)| Some((cx.dataset.source.key_of(&entry.location)?, time)));
    let mut days = BTreeMap::<_, Option<DateTime<Utc>>>::new();
    for (key, time) in gated.chain(listed) {
        let day = cx.dataset.source_layout.as_ref().and_then(|layout| layout.date_of(&key));
        // A day in the future is a slip, which must not stand for all days until then.
        let latest = days.entry(day.filter(|day| *day <= now.date_naive() + TimeDelta::days(1))).or_default();
        *latest = time.max(*latest);
    }
    // The file of an earlier day is not the one that is due.
    let last_arrival = days.values().rev().find_map(|time| *time);
    let due = arrival.overdue(last_arrival, now);
    let days = days.into_iter().filter_map(|(day, time)| Some((day?, time))).collect();
    let has_days = cx.dataset.source_layout.as_ref().is_some_and(|layout| layout.has_days());
    let missing_days =
        if has_days && arrival.is_at_least_daily() { missing_days(arrival, &days, due) } else { Vec::new() };
    (due.is_some() || !missing_days.is_empty()).then_some(Late { due, last_arrival, missing_days })
}

fn missing_days(
    arrival: &Arrival,
    days: &BTreeMap<NaiveDate, Option<DateTime<Utc>>>,
    due: Option<DateTime<Utc>>,
) -> Vec<NaiveDate> {
    let (Some(first), Some(last)) = (days.keys().next(), days.keys().next_back()) else { return Vec::new() };
    // Many feeds send each day's data on the next. A file may be late, so the least delay is the usual one.
    let delays = days.iter().rev().take(7).filter_map(|(day, time)| Some(arrival.day_of((*time)?) - *day));
    let delay = delays.min().filter(|delay| delay.num_days().abs() <= 3).unwrap_or_default();
    let end = due.map_or(*last, |due| (arrival.day_of(due) - delay).max(*last));
    let expected = (*last - GAPS_SHOWN).max(*first).iter_days().take_while(|day| *day <= end);
    expected.filter(|day| arrival.is_expected_on(*day + delay) && !days.contains_key(day)).collect()
}
