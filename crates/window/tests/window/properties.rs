//! The expected side reads only the wall clock of real instants, so it shares no arithmetic with the window.

use chrono::{DateTime, Datelike, NaiveDateTime, TimeDelta, Timelike, Utc};
use lakegate_window::Tz;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{excluder, time, window};

const UNITS: [&str; 4] = ["years", "months", "days", "hours"];
const HOURS: usize = 3;

/// A layout, the same for `strftime`, and its finest unit.
const LAYOUTS: &[(&str, &str, usize)] = &[
    ("*/{yyyy}/{MM}/{dd}", "2019/%Y/%m/%d", 2),
    ("*/{yyyy}/{M}/{d}", "1999/%Y/%-m/%-d", 2),
    ("{yyyy}/{MM}/{dd}/{HH}", "%Y/%m/%d/%H", 3),
    ("{yyyy}-{M}-{d}/{H}/*", "%Y-%-m-%-d/%-H/2001", 3),
    ("year={yyyy}/month={M}", "year=%Y/month=%-m", 1),
    ("dt={yyyy}-{MM}-{dd}", "dt=%F", 2),
    ("{yyyy}{MM}{dd}", "%Y%m%d", 2),
    ("{yyyy}{MM}{dd}{HH}", "%Y%m%d%H", 3),
    ("{d}/{M}/{yyyy}", "%-d/%-m/%Y", 2),
    ("{yyyy}/[a]?,/*_{yyyy}.{MM}", "%Y/[a]?,/2001.01_%Y.%m", 1),
    ("{yyyy}", "%Y", 0),
];

/// Changes of the clock (at midnight, across it, by half an hour, by two, by a day), year ends and leap days.
const MOMENTS: &[(&str, &str)] = &[
    ("America/New_York", "2024-03-10T07:00:00Z"),
    ("America/New_York", "2024-11-03T06:00:00Z"),
    ("America/Sao_Paulo", "2018-11-04T03:00:00Z"),
    ("America/Sao_Paulo", "2019-02-17T02:00:00Z"),
    ("America/Havana", "2020-11-01T05:00:00Z"),
    ("America/St_Johns", "2009-11-01T02:31:00Z"),
    ("Australia/Lord_Howe", "2024-04-06T15:00:00Z"),
    ("Australia/Lord_Howe", "2024-10-05T15:30:00Z"),
    ("Antarctica/Troll", "2024-10-27T01:00:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00:00Z"),
    ("Asia/Kathmandu", "2020-12-31T18:15:00Z"),
    ("Pacific/Kiritimati", "2024-02-29T10:00:00Z"),
    ("UTC", "2000-01-01T00:00:00Z"),
    ("UTC", "2100-03-01T00:00:00Z"),
];

#[derive(Debug)]
struct Case {
    layout: (&'static str, &'static str, usize),
    zone: Tz,
    count: i64,
    unit: usize,
    since: Option<i32>,
    now: DateTime<Utc>,
}

fn cases() -> impl Strategy<Value = Case> {
    let minutes = prop_oneof![3 => -150..150_i64, 1 => -3_000..3_000_i64, 1 => -900_000..900_000_i64];
    let count = prop_oneof![0..4_i64, 0..40_i64];
    (select(LAYOUTS), select(MOMENTS), minutes, count, 0..4_usize, prop::option::of(0..6), any::<bool>())
        .prop_map(|(layout, (zone, moment), minutes, count, unit, age, starts_there)| {
            // Either the present or the start of the window lies near the moment.
            let length = TimeDelta::hours(count * [8_766, 730, 24, 1][unit] * i64::from(starts_there));
            let now = time(moment) + TimeDelta::minutes(minutes) + length;
            Case {
                layout,
                zone: zone.parse().unwrap(),
                count,
                unit,
                since: age.map(|age| now.year() - age),
                now,
            }
        })
}

/// Counts years, months, days or hours on the wall clock.
fn ordinal(local: NaiveDateTime, unit: usize) -> i64 {
    let (year, day) = (i64::from(local.year()), i64::from(local.num_days_from_ce()));
    [year, year * 12 + i64::from(local.month()), day, day * 24 + i64::from(local.hour())][unit]
}

impl Case {
    fn window(&self) -> lakegate_window::Window {
        window(self.layout.0, &format!("{} {}", self.count, UNITS[self.unit]), self.since, self.zone.name())
    }

    fn local(&self, instant: DateTime<Utc>) -> NaiveDateTime {
        instant.with_timezone(&self.zone).naive_local()
    }

    fn key(&self, instant: DateTime<Utc>) -> String {
        format!("{}/2001/01/01/a.json", self.local(instant).format(self.layout.1))
    }

    /// Instants at all distances from `centre`, on both sides.
    fn around(centre: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
        let steps = [1, 20, 11 * 60, 13 * 24 * 60, 170 * 24 * 60];
        steps.into_iter().flat_map(move |step| (-14..=14).map(move |n| centre + TimeDelta::minutes(n * step)))
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn the_window_starts_where_the_oldest_kept_unit_does(case in cases()) {
        let start = case.window().start(case.now);
        if case.unit == HOURS {
            let expected = TimeDelta::minutes(case.count * 60 + i64::from(case.local(case.now).minute()));
            prop_assert_eq!(case.now - start, expected);
        } else {
            let oldest = ordinal(case.local(case.now), case.unit) - case.count;
            let is_kept = |instant| ordinal(case.local(instant), case.unit) >= oldest;
            prop_assert!(is_kept(start));
            prop_assert!(!Case::around(start).any(|instant| instant < start && is_kept(instant)));
        }
    }

    #[test]
    fn a_key_is_excluded_exactly_when_its_folder_is_older_than_the_window(case in cases()) {
        let window = case.window();
        let start = window.start(case.now);
        let patterns = window.patterns(start, &[]);
        prop_assert!(patterns.len() <= case.layout.2 + 1, "{patterns:?}");
        prop_assert!(patterns.iter().all(|pattern| pattern.ends_with("/**")));

        let folder = |instant| ordinal(case.local(instant), case.layout.2);
        let oldest_kept = (0..180).map(|minutes| folder(start + TimeDelta::minutes(minutes))).min().unwrap();
        let excludes = excluder(&patterns);
        for instant in Case::around(start).chain(Case::around(case.now)) {
            let key = case.key(instant);
            let is_old = folder(instant) < oldest_kept;
            let expected = is_old && case.local(instant).year() >= case.since.unwrap_or(0);
            prop_assert_eq!(excludes(&key), expected, "{} by {:?}", key, patterns);
            prop_assert!(window.end_of(window.period_of(&key).unwrap()) > instant, "{key}");
        }
    }

    #[test]
    fn reopening_changes_the_reopened_folders_and_no_others(
        case in cases(),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..4),
    ) {
        let window = case.window();
        let start = window.start(case.now);
        let keys: Vec<_> = Case::around(start).map(|instant| case.key(instant)).collect();
        let reopened: Vec<_> = picks.iter().map(|pick| window.period_of(pick.get::<String>(&keys)).unwrap()).collect();
        let before = excluder(&window.patterns(start, &[]));
        let after = excluder(&window.patterns(start, &reopened));
        for key in &keys {
            let is_reopened = reopened.contains(&window.period_of(key).unwrap());
            prop_assert_eq!(after(key), before(key) && !is_reopened, "{}", key);
        }
    }
}
