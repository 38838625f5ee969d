//! Reading the date, and the values of columns, out of a key.

use std::fmt;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use regex::Regex;

use crate::Period;
use crate::part::{self, Columns, LayoutError, Part, Unit};

/// Where the date stands in a key: `{yyyy}/{MM}/{dd}`, `*/dt={yyyy}-{MM}-{dd}`, `orders_{yyyy}{MM}{dd}.csv`.
///
/// A layout describes the first names of a key, each in full. Deeper folders may follow, and where the
/// layout ends in the file's name, so may extensions.
#[derive(Debug, Clone)]
pub struct Layout {
    text: String,
    matcher: Regex,
    /// Each field and each column among them is one of the matcher's groups.
    parts: Vec<Part>,
    columns: Columns,
}

impl Layout {
    /// A layout in which any other name in braces is a column: `{region}/{yyyy}/{MM}`. With one, it needs no date.
    pub fn with_columns(text: &str) -> Result<Self, LayoutError> {
        Self::new(text, true)
    }

    fn new(text: &str, allows_columns: bool) -> Result<Self, LayoutError> {
        let (parts, columns) = part::parse(text, allows_columns)?;
        // Or `{region}/` would take the name of a stray file for a region.
        let ends_in_folder = text.ends_with('/') && columns.contains_key(&(parts.len() - 1));
        let end = if ends_in_folder { "/" } else { r"(?:/|$|\.[^/]*$)" };
        let matcher = Regex::new(&(pattern(&parts, &columns) + end)).map_err(|_| {
            LayoutError::new(
                0..text.len(),
                "the layout is too long",
                "write `*` for the names that hold no date",
            )
        })?;
        Ok(Self { text: text.to_owned(), matcher, parts, columns })
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.columns.values().map(String::as_str)
    }

    pub fn has_date(&self) -> bool {
        self.units().next().is_some()
    }

    pub fn has_days(&self) -> bool {
        self.has_date() && matches!(self.finest_unit(), Unit::Day | Unit::Hour)
    }

    /// Each column with its text in `key`. `None` if the key has another shape.
    pub fn values_of<'a>(&'a self, key: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
        Some(
            self.groups(key)?
                .filter_map(|(at, text)| Some((self.columns.get(&at)?.as_str(), text)))
                .collect(),
        )
    }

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
        let mut values = [None; 4];
        for (unit, digits) in self.groups(key)?.filter_map(|(at, text)| Some((self.parts[at].unit()?, text)))
        {
            let value: u32 = digits.parse().ok()?;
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

    /// The position of each field and column, with its text in `key`.
    fn groups<'a>(&self, key: &'a str) -> Option<impl Iterator<Item = (usize, &'a str)>> {
        let groups = self.matcher.captures(key)?;
        let is_group = |at: &usize| self.parts[*at].unit().is_some() || self.columns.contains_key(at);
        let positions = (0..self.parts.len()).filter(is_group).zip(1..);
        Some(positions.filter_map(move |(at, group)| Some((at, groups.get(group)?.as_str()))))
    }

    fn units(&self) -> impl Iterator<Item = Unit> {
        self.parts.iter().filter_map(Part::unit)
    }
}

impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        Self::new(text, false)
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

fn pattern(parts: &[Part], columns: &Columns) -> String {
    let mut pattern = String::from("^");
    for (at, part) in parts.iter().enumerate() {
        let precedes_field = matches!(parts.get(at + 1), Some(Part::Field { .. }));
        match *part {
            Part::Literal(c) => pattern.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
            Part::Field { unit, padded } => pattern.push_str(digits(unit, padded)),
            Part::Any if columns.contains_key(&at) => {
                pattern.push_str(if precedes_field { "([^/]*?[^/0-9])" } else { "([^/]+?)" });
            }
            // A `*` never cuts a number in two, so that the tail of an id is not taken for a date. Digits
            // may follow a field of fixed width, though: they are the time of day.
            Part::Any => {
                if matches!(parts[..at].last(), Some(Part::Field { padded: false, .. })) {
                    pattern.push_str(r"(?:[^/0-9]|(?-u:\b))");
                }
                pattern.push_str(if precedes_field { "(?:[^/]*?[^/0-9])??" } else { "[^/]*?" });
            }
        }
    }
    pattern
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
    fn named_parts_give_their_text_and_leave_the_date_alone() {
        let cases = [
            ("{region}/{yyyy}/{MM}", "eu.west/2024/03/a.csv", Some("region=eu.west")),
            ("{yyyy}/{MM}/{store}_{till}", "2024/03/007_a_b.csv.gz", Some("store=007 till=a_b")),
            ("{shop}{yyyy}{MM}*", "b2b202403.csv", Some("shop=b2b")),
            ("{region}/{yyyy}/{MM}", "2024/03/a.csv", None),
            ("{region}/", "a.csv", None),
        ];
        for (text, key, expected) in cases {
            let layout = Layout::with_columns(text).unwrap();
            let values = layout.values_of(key).map(|values| {
                values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
            });
            assert_eq!(values.as_deref(), expected, "{text} on {key}");
            assert_eq!(layout.date_of(key), expected.and(NaiveDate::from_ymd_opt(2024, 3, 1)));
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
