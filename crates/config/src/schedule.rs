use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use chrono_tz::Tz;

use crate::document::{Text, parsed};
use crate::duration;
use crate::problem::{Problem, Report, did_you_mean};

/// How often the function looks for what is due.
const SHORTEST: TimeDelta = TimeDelta::minutes(15);
const LONGEST: TimeDelta = TimeDelta::days(366);

/// Times that recur on a wall clock, so that nine o'clock stays nine o'clock in summer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Schedule {
    every: TimeDelta,
    at: NaiveTime,
    timezone: Tz,
}

impl Schedule {
    pub(crate) fn new(every: TimeDelta, at: NaiveTime, timezone: Tz) -> Self {
        Self { every, at, timezone }
    }

    /// The latest of its times that has come by `now`, as the wall clock shows it.
    pub fn latest(&self, now: DateTime<Utc>) -> NaiveDateTime {
        let first_monday = DateTime::UNIX_EPOCH.date_naive() + TimeDelta::days(4);
        let (origin, period) = (first_monday.and_time(self.at), self.every.num_seconds());
        let elapsed = (self.wall_clock(now) - origin).num_seconds();
        origin + TimeDelta::seconds(elapsed - elapsed.rem_euclid(period))
    }

    /// Whether it has one time of day, and that is still to come.
    pub fn is_later_today(&self, now: DateTime<Utc>) -> bool {
        self.every >= TimeDelta::days(1) && self.wall_clock(now).time() < self.at
    }

    fn wall_clock(&self, now: DateTime<Utc>) -> NaiveDateTime {
        now.with_timezone(&self.timezone).naive_local()
    }
}

pub(crate) fn read(
    every: &Option<Text>,
    at: &Option<Text>,
    zone: &Option<Text>,
    report: &Report,
) -> Option<Schedule> {
    let at = parsed(at, report, |text| time_of_day("at", text));
    let timezone = parsed(zone, report, timezone).unwrap_or(Tz::UTC);
    let every = match every {
        Some(every) => parsed(every, report, period)?,
        None => at.and(Some(TimeDelta::days(1)))?,
    };
    Some(Schedule { every, at: at.unwrap_or(NaiveTime::MIN), timezone })
}

pub(crate) fn period(text: &str) -> Result<TimeDelta, Problem> {
    let problem = |help| Problem::new(format!("`every` cannot be `{text}`"), help);
    match duration::parse(text, Duration::from_mins(1)) {
        Some(period) if (SHORTEST..=LONGEST).contains(&period) => Ok(period),
        Some(_) => Err(problem("choose a period from 15 minutes to 366 days")),
        None => Err(problem("write a number of minutes, hours, days or weeks, such as `1 day`")),
    }
}

pub(crate) fn time_of_day(key: &str, text: &str) -> Result<NaiveTime, Problem> {
    NaiveTime::parse_from_str(text, "%H:%M").map_err(|_| {
        Problem::new(
            format!("`{key}` cannot be `{text}`"),
            "write a time of the 24-hour clock, such as `09:00`",
        )
    })
}

pub(crate) fn timezone(text: &str) -> Result<Tz, Problem> {
    text.parse().map_err(|_| {
        let guess = did_you_mean(text, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()));
        let help = guess.as_deref().unwrap_or("write an IANA name, such as `Europe/Oslo` or `UTC`");
        Problem::new(format!("unknown time zone `{text}`"), help)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn latest(every: &str, at: &str, now: &str) -> String {
        let (every, at) = (period(every).unwrap(), time_of_day("at", at).unwrap());
        let schedule = Schedule { every, at, timezone: Tz::Europe__Oslo };
        schedule.latest(now.parse().unwrap()).format("%a %m-%d %H:%M").to_string()
    }

    #[test]
    fn a_time_of_day_follows_the_wall_clock() {
        assert_eq!(latest("1 day", "09:00", "2025-01-10T07:59:59Z"), "Thu 01-09 09:00");
        assert_eq!(latest("1 day", "09:00", "2025-01-10T08:00:00Z"), "Fri 01-10 09:00");
        assert_eq!(latest("1 day", "09:00", "2025-07-10T07:00:00Z"), "Thu 07-10 09:00");
        assert_eq!(latest("6 hours", "09:30", "2025-01-10T03:00:00Z"), "Fri 01-10 03:30");
        assert_eq!(latest("1 week", "09:00", "2025-01-10T03:00:00Z"), "Mon 01-06 09:00");
    }

    #[test]
    fn a_time_that_the_clock_skips_or_repeats_comes_once() {
        assert_eq!(latest("1 day", "02:30", "2025-03-30T01:00:00Z"), "Sun 03-30 02:30");
        for now in ["2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"] {
            assert_eq!(latest("1 day", "02:30", now), "Sun 10-26 02:30");
        }
    }

    #[test]
    fn a_period_has_many_spellings_but_a_fixed_length() {
        for text in ["36 hours", " 36  hour ", "+2160 minutes", "1 day 12 hours", "36h"] {
            assert_eq!(period(text), Ok(TimeDelta::hours(36)), "{text}");
        }
        for text in ["5 months", "5M", "1 year", "1000 seconds"] {
            assert!(period(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_period_is_bounded() {
        for text in ["0 days", "14 minutes", "53 weeks", "4294967295 weeks", "-1 day", "daily", "1 month"] {
            assert!(period(text).is_err(), "{text}");
        }
    }
}
