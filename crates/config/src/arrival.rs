use chrono::{
    DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc, Weekday, WeekdaySet,
};
use chrono_tz::Tz;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Schedule;
use crate::document::{At, Text, parsed};
use crate::problem::{Problem, Report};
use crate::schedule::{period, time_of_day, timezone};

/// `arrival`: when data is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    every: TimeDelta,
    /// Without it, `every` is the longest silence.
    by: Option<NaiveTime>,
    timezone: Tz,
    weekdays: WeekdaySet,
}

impl Arrival {
    /// When data was due, if none has come for that. `last` is when some last came.
    pub fn overdue(&self, last: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let Some(by) = self.by else {
            let due = last.map_or(now - TimeDelta::seconds(1), |last| self.end_of_silence(last));
            return (due < now).then_some(due);
        };
        let (schedule, step) =
            (Schedule::new(self.every, by, self.timezone), self.every.min(TimeDelta::days(1)));
        // A weekly feed is due on the days that are named, and else on Mondays.
        let is_weekly = self.every == TimeDelta::weeks(1) && self.weekdays != WeekdaySet::ALL;
        let (schedule, step) =
            if is_weekly { (Schedule::new(step, by, self.timezone), step) } else { (schedule, self.every) };
        let times = std::iter::successors(Some(schedule.latest(now)), |time| Some(*time - step)).take(1000);
        let mut deadlines =
            times.filter(|time| self.is_expected_on(time.date())).map(|time| self.in_utc(time));
        let (due, before) = (deadlines.next()?, deadlines.next()?);
        // Data counts for the deadline that is nearest, so yesterday's late file is not today's.
        last.is_none_or(|last| last < before + (due - before) / 2).then_some(due)
    }

    pub fn is_expected_on(&self, day: NaiveDate) -> bool {
        self.weekdays.contains(day.weekday())
    }

    pub fn is_at_least_daily(&self) -> bool {
        self.every <= TimeDelta::days(1)
    }

    pub fn day_of(&self, time: DateTime<Utc>) -> NaiveDate {
        time.with_timezone(&self.timezone).date_naive()
    }

    /// Days on which nothing is expected do not count.
    fn end_of_silence(&self, last: DateTime<Utc>) -> DateTime<Utc> {
        let (mut time, mut left) = (last, self.every);
        loop {
            let day = self.day_of(time);
            let midnight = self.in_utc((day + TimeDelta::days(1)).and_time(NaiveTime::MIN));
            if self.is_expected_on(day) {
                if left < midnight - time {
                    return time + left;
                }
                left -= midnight - time;
            }
            time = midnight;
        }
    }

    /// A time that the clock skips comes as much later as it skips.
    fn in_utc(&self, time: NaiveDateTime) -> DateTime<Utc> {
        let mut later =
            (0..=24).map(|hours| self.timezone.from_local_datetime(&(time + TimeDelta::hours(hours))));
        later.find_map(|time| time.latest()).map_or(time.and_utc(), |time| time.to_utc())
    }
}

/// When data is due. Without any by then, the dataset is late and its owner is alerted.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArrivalTable {
    /// Minutes, hours, days or weeks, from 15 minutes to 366 days. Default: 1 day.
    #[schemars(example = &"1 hour", example = &"1 day")]
    every: Option<Text>,
    /// The time of day from which the deadlines count. Without it, `every` is the longest silence.
    #[schemars(example = &"09:00")]
    by: Option<Text>,
    /// The IANA zone of that clock. Default: UTC.
    timezone: Option<Text>,
    /// The days on which data is due. Default: all.
    #[schemars(example = ["mon", "tue", "wed", "thu", "fri"])]
    weekdays: Option<At<Vec<Text>>>,
}

pub(crate) fn read(keys: &ArrivalTable, report: &Report) -> Arrival {
    let weekday = |text: &str| {
        text.parse::<Weekday>()
            .map_err(|_| Problem::new(format!("`{text}` is no weekday"), "write one such as `mon`"))
    };
    let every = parsed(&keys.every, report, period).unwrap_or(TimeDelta::days(1));
    let named =
        keys.weekdays.iter().flat_map(|days| days.iter()).filter_map(|day| parsed(day, report, weekday));
    let weekdays = Some(named.collect::<WeekdaySet>()).filter(|days| !days.is_empty());
    match &keys.weekdays {
        Some(days) if days.is_empty() => report
            .error(days.span(), Problem::new("`weekdays` lists nothing", "add a day, or remove the key")),
        Some(days) if every > TimeDelta::days(1) && (every != TimeDelta::weeks(1) || keys.by.is_none()) => {
            report.error(
                days.span(),
                Problem::new(
                    "`weekdays` does not go with this period",
                    "use one of up to `1 day`, or `1 week` with `by`",
                ),
            );
        }
        _ => {}
    }
    Arrival {
        every,
        by: parsed(&keys.by, report, |text| time_of_day("by", text)),
        timezone: parsed(&keys.timezone, report, timezone).unwrap_or(Tz::UTC),
        weekdays: weekdays.unwrap_or(WeekdaySet::ALL),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times are those of March 2026, whose second day is a Monday. Oslo is an hour ahead.
    fn overdue(every: &str, by: Option<&str>, days: &[Weekday], last: &str, now: &str) -> Option<String> {
        let time = |text| format!("2026-03-{text}:00Z").parse().ok();
        let arrival = Arrival {
            every: period(every).unwrap(),
            by: by.map(|text| time_of_day("by", text).unwrap()),
            timezone: Tz::Europe__Oslo,
            weekdays: if days.is_empty() { WeekdaySet::ALL } else { days.iter().copied().collect() },
        };
        arrival.overdue(time(last), time(now).unwrap()).map(|due| due.format("%dT%H:%M").to_string())
    }

    #[test]
    fn data_counts_for_the_nearest_deadline_on_the_wall_clock() {
        let daily = |last, now| overdue("1 day", Some("09:00"), &[], last, now);
        assert_eq!(daily("02T07:00", "03T07:59"), None);
        assert_eq!(daily("02T11:00", "03T08:01").unwrap(), "03T08:00");
        assert_eq!(daily("02T22:00", "03T08:01"), None);
        assert_eq!(daily("never", "03T07:00").unwrap(), "02T08:00");
        assert_eq!(daily("28T07:00", "29T07:30").unwrap(), "29T07:00");
    }

    #[test]
    fn nothing_is_due_on_other_days() {
        use Weekday::{Fri, Mon, Wed};
        assert_eq!(overdue("1 day", Some("09:00"), &[Mon, Fri], "06T07:00", "09T07:59"), None);
        assert_eq!(overdue("1 day", Some("09:00"), &[Mon, Fri], "06T07:00", "10T12:00").unwrap(), "09T08:00");
        assert_eq!(overdue("1 week", Some("09:00"), &[Wed], "04T07:00", "12T12:00").unwrap(), "11T08:00");
        assert_eq!(overdue("2 hours", None, &[Mon, Fri], "06T22:00", "08T23:59"), None);
        assert_eq!(overdue("2 hours", None, &[Mon, Fri], "06T22:00", "09T00:01").unwrap(), "09T00:00");
    }
}
