//! Which of two snapshots is the older.

use std::cmp::Ordering;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use lakegate_config::Dataset;

/// Each is the key of a marker, and when that was written.
pub(super) fn is_older(dataset: &Dataset, one: (&str, DateTime<Utc>), other: (&str, DateTime<Utc>)) -> bool {
    let in_layout = |key| dataset.source_layout.as_ref()?.time_of(key, NaiveTime::MIN);
    let by_layout = in_layout(one.0).zip(in_layout(other.0)).map(|(one, other)| one.cmp(&other));
    let by_name = by_layout.filter(|order| order.is_ne()).or_else(|| by_numbers(one.0, other.0));
    one.0 != other.0 && by_name.filter(|order| order.is_ne()).unwrap_or(one.1.cmp(&other.1)).is_lt()
}

/// For names that differ only in their numbers, and have no date whose year may be last.
fn by_numbers(one: &str, other: &str) -> Option<Ordering> {
    let words = |key: &str| {
        Vec::from_iter(key.split(|c: char| c.is_ascii_digit()).filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let numbers = |key: &str| {
        let all: Vec<_> =
            key.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
        let is_day_first =
            all.windows(3).any(|it| it[0].len() <= 2 && it[1].len() <= 2 && matches!(it[2].len(), 2 | 4))
                && all.iter().position(|digits| digits.len() >= 4).is_none_or(|year| year >= 2);
        let is_packed =
            all.iter().any(|digits| match digits.len() {
                6 => ["%d%m%y", "%m%d%y"]
                    .iter()
                    .any(|pattern| NaiveDate::parse_from_str(digits, pattern).is_ok()),
                8 => !digits.starts_with("20") && digits[4..].starts_with("20"),
                _ => false,
            }) && all.iter().find(|digits| digits.len() >= 4).is_some_and(|first| !first.starts_with("20"));
        all.iter()
            .map(|digits| digits.parse::<u128>().ok().filter(|_| !is_day_first && !is_packed))
            .collect::<Option<Vec<_>>>()
    };
    (words(one) == words(other)).then_some(numbers(one)?.cmp(&numbers(other)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_cannot_be_misread_give_an_order() {
        for (older, newer) in [
            ("v9/m", "v10/m"),
            ("dt=2026-01-31/m", "dt=2026-02-01/m"),
            ("20260131/m", "20260201/m"),
            ("20260131_101010/m", "20260131_111111/m"),
            ("000009/m", "000010/m"),
        ] {
            assert_eq!(by_numbers(older, newer), Some(Ordering::Less), "{older}");
        }
        for (one, other) in [
            ("wed/m", "thu/m"),
            ("31-01-2026/m", "01-02-2026/m"),
            ("31012026/m", "01022026/m"),
            ("31-12-25/m", "01-01-26/m"),
            ("311225/m", "010126/m"),
            ("7f3a/m", "19c4/m"),
        ] {
            assert_eq!(by_numbers(one, other), None, "{one}");
        }
    }
}
