//! `quarantine_retention`.

use chrono::TimeDelta;

use crate::toml::Fault;

const UNITS: [(&str, i64); 3] = [("hour", 1), ("day", 24), ("week", 7 * 24)];
const LONGEST: TimeDelta = TimeDelta::days(36_500);

pub(crate) fn parse(text: &str) -> Result<TimeDelta, Fault> {
    let fault = |help| Fault::new(format!("`quarantine_retention` cannot be `{text}`"), help);
    let parsed = text.trim().split_once(' ').and_then(|(count, unit)| {
        let (_, hours) = UNITS.iter().find(|(name, _)| unit.trim().trim_end_matches('s') == *name)?;
        TimeDelta::try_hours(i64::from(count.parse::<u32>().ok()?) * hours)
    });
    match parsed {
        Some(period) if period.is_zero() => Err(fault("to keep no bad records, drop them instead")),
        Some(period) if period > LONGEST => Err(fault("to keep the records for good, remove the key")),
        Some(period) => Ok(period),
        None => Err(fault("write a number of hours, days or weeks, such as `90 days`")),
    }
}
