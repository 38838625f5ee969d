//! Reading the date out of a key.

use std::fmt;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use regex::Regex;

use crate::Period;
use crate::part::{self, LayoutError, Part, Unit};

/// Where the date stands in a key: `{yyyy}/{MM}/{dd}`, `*/dt={yyyy}-{MM}-{dd}`, `orders_{yyyy}{MM}{dd}.csv`.
///
/// A layout describes the first names of a key, each in full. Deeper folders may follow, and where the
/// layout ends in the file's name, so may extensions.
#[derive(Debug, Clone)]
pub struct Layout {
    text: String,
    matcher: Regex,
    /// Each field among them is one of the matcher's groups.
    parts: Vec<Part>,
}

impl Layout {
    /// The day that `key` belongs to; the first day, if the layout names only a month or a year.
    ///
    /// `None` if the key has another shape, names a day that does not exist, or contradicts itself.
    pub fn date_of(&self, key: &str) -> Option<NaiveDate> {
        self.period_of(key).map(|period| period.start().date())
    }

    /// The hour that `key` belongs to; if the layout has no hours, its day at `time_of_day`.
    pub fn time_of(&self, key: &str, time_of_day: NaiveTime) -> Option<NaiveDateTime> {
        let start = self.period_of(key)?.start();
        Some(if self.finest_unit() == Unit::Hour { start } else { start.date().and_time(time_of_day) })
    }

    /// The year, month, day or hour that `key` belongs to, whichever is the finest in the layout.
    pub fn period_of(&self, key: &str) -> Option<Period> {
        let groups = self.matcher.captures(key)?;
        let mut values = [None; 4];
        for (unit, digits) in self.units().zip(groups.iter().skip(1)) {
            let value: u32 = digits?.as_str().parse().ok()?;
            if *values[unit as usize].get_or_insert(value) != value {
                return None;
            }
        }
        Period::from_fields(&values.into_iter().flatten().collect::<Vec<_>>())
    }

    pub(crate) fn finest_unit(&self) -> Unit {
        self.units().max().unwrap_or(Unit::Year)
    }

    /// The parts of each name between two `/`.
    pub(crate) fn names(&self) -> impl Iterator<Item = &[Part]> {
        self.parts.split(|part| *part == Part::Literal('/'))
    }

    fn units(&self) -> impl Iterator<Item = Unit> {
        self.parts.iter().filter_map(Part::unit)
    }
}

impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let parts = part::parse(text)?;
        let matcher = Regex::new(&pattern(&parts)).map_err(|_| {
            LayoutError::new(
                0..text.len(),
                "the layout is too long",
                "write `*` for the names that hold no date",
            )
        })?;
        Ok(Self { text: text.to_owned(), matcher, parts })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Layout {}

fn pattern(parts: &[Part]) -> String {
    let mut pattern = String::from("^");
    for (at, part) in parts.iter().enumerate() {
        match *part {
            Part::Literal(c) => pattern.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
            Part::Field { unit, padded } => pattern.push_str(digits(unit, padded)),
            // A `*` never cuts a number in two, so that the tail of an id is not taken for a date. Digits
            // may follow a field of fixed width, though: they are the time of day.
            Part::Any => {
                if matches!(parts[..at].last(), Some(Part::Field { padded: false, .. })) {
                    pattern.push_str(r"(?:[^/0-9]|(?-u:\b))");
                }
                let precedes_field = matches!(parts.get(at + 1), Some(Part::Field { .. }));
                pattern.push_str(if precedes_field { "(?:[^/]*?[^/0-9])??" } else { "[^/]*?" });
            }
        }
    }
    pattern + r"(?:/|$|\.[^/]*$)"
}

fn digits(unit: Unit, padded: bool) -> &'static str {
    match (unit, padded) {
        (Unit::Year, _) => "([12][0-9]{3})",
        (Unit::Month, true) => "(1[0-2]|0[1-9])",
        (Unit::Month, false) => "(1[0-2]|0?[1-9])",
        (Unit::Day, true) => "(3[01]|[12][0-9]|0[1-9])",
        (Unit::Day, false) => "(3[01]|[12][0-9]|0?[1-9])",
        (Unit::Hour, true) => "(2[0-3]|[01][0-9])",
        (Unit::Hour, false) => "(2[0-3]|[01]?[0-9])",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn date(layout: &str, key: &str) -> Option<String> {
        layout.parse::<Layout>().unwrap().date_of(key).map(|date| date.to_string())
    }

    #[test]
    fn an_hour_in_the_key_beats_the_time_of_landing() {
        let time = |layout: &str| {
            layout.parse::<Layout>().unwrap().time_of("2025/03/04/05/a", NaiveTime::MIN).unwrap().to_string()
        };
        assert_eq!(time("{yyyy}/{MM}/{dd}/{HH}"), "2025-03-04 05:00:00");
        assert_eq!(time("{yyyy}/{MM}/{dd}"), "2025-03-04 00:00:00");
    }

    #[test]
    fn the_date_is_found_in_folders_and_file_names() {
        let cases = [
            ("{yyyy}/{MM}/{dd}/", "2024/03/05/13/a.csv"),
            ("{yyyy}/{MM}/{dd}", "2024/03/05.csv.gz"),
            ("{yyyy}/{M}/{d}", "2024/03/5/a.csv"),
            ("*/{yyyy}/{MM}/{dd}", "2019/2024/03/05/a.csv"),
            ("{yyyy}/{yyyy}-{MM}-{dd}", "2024/2024-03-05/a.csv"),
            ("orders_{yyyy}{MM}{dd}.csv", "orders_20240305.csv.gz"),
            ("*{yyyy}{MM}{dd}*", "till920190101_20240305133000.csv"),
            ("*_{yyyy}-{MM}-{dd}*", "été_2024-03-05_to_2024-03-06.csv"),
            ("{yyyy}-{M}-{d}*", "2024-3-5_late.csv"),
            ("a+(b)/{yyyy}.{MM}.{dd}", "a+(b)/2024.03.05/a.csv"),
        ];
        for (layout, key) in cases {
            assert_eq!(date(layout, key).as_deref(), Some("2024-03-05"), "{layout} on {key}");
        }
    }

    #[test]
    fn a_month_or_a_year_means_its_first_day() {
        assert_eq!(date("{yyyy}/{MM}", "2024/03/a.csv").as_deref(), Some("2024-03-01"));
        assert_eq!(date("year={yyyy}", "year=2024/a.csv").as_deref(), Some("2024-01-01"));
    }

    #[test]
    fn a_key_of_another_shape_has_no_date() {
        let cases = [
            ("{yyyy}/{MM}/{dd}", "2023/02/29/a.csv"),
            ("{yyyy}/{MM}/{dd}", "2024/3/5/a.csv"),
            ("{yyyy}/{MM}/{dd}", "2024/03/051/a.csv"),
            ("{yyyy}/{MM}/{dd}", "2024/03/05.old/a.csv"),
            ("{yyyy}/{MM}/{dd}", "eu/2024/03/05/a.csv"),
            ("{yyyy}/{MM}/{dd}/{HH}", "2024/03/05/24/a.csv"),
            ("*/{yyyy}/{MM}", "a/b/2024/03/a.csv"),
            ("{yyyy}/{yyyy}-{MM}", "2023/2024-03/a.csv"),
            ("{yyyy}-{M}-{d}*", "2024-3-45.csv"),
            ("{yyyy}.{MM}", "2024x03/a.csv"),
        ];
        for (layout, key) in cases {
            assert_eq!(date(layout, key), None, "{layout} on {key}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(128)
        })]

        #[test]
        fn a_key_that_was_written_for_a_day_gives_that_day(
            days in 0..50_000_i32,
            (layout, format) in prop::sample::select(&[
                ("*/{yyyy}/{M}/{d}/{H}", "2001/%Y/%-m/%-d/7/a.csv"),
                ("year={yyyy}/month={MM}/day={dd}", "year=%Y/month=%m/day=%d/a.csv"),
                ("dt={yyyy}-{MM}-{dd}", "dt=%F/hour=1/a.csv"),
                ("{yyyy}{MM}{dd}{HH}", "%Y%m%d23/a.csv"),
                ("*-{d}.{M}.{yyyy}", "a-1-%-d.%-m.%Y.csv"),
            ][..]),
        ) {
            let day = NaiveDate::from_epoch_days(days).unwrap();
            prop_assert_eq!(date(layout, &day.format(format).to_string()), Some(day.to_string()));
        }
    }
}
