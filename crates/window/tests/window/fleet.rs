//! The figures in `docs/crawlers.md`.

use chrono::NaiveDate;

use crate::{excluder, time, window};

const DEVICES: std::ops::Range<u32> = 2001..2051;
const OBJECTS_A_DAY: usize = 24;

#[test]
fn the_page_shows_what_each_window_leaves_of_the_fleet() {
    let page = include_str!("../../../../docs/crawlers.md").replace(',', "");
    let days = NaiveDate::from_ymd_opt(2021, 1, 1).unwrap().iter_days().take(4 * 365 + 1);
    let folders: Vec<_> = days.map(|day| day.format("%Y/%m/%d").to_string()).collect();
    let keys: Vec<_> =
        DEVICES.flat_map(|device| folders.iter().map(move |day| format!("{device}/{day}/00.json"))).collect();

    for keep in ["none", "1 year", "3 months", "7 days"] {
        let window = (keep != "none").then(|| window("*/{yyyy}/{MM}/{dd}", keep, Some(2021), "UTC"));
        let patterns = window.map(|window| window.patterns(window.start(time("2024-12-31T23:30:00Z")), &[]));
        let patterns = patterns.unwrap_or_default();
        let excludes = excluder(&patterns);
        let left = keys.iter().filter(|key| !excludes(key)).count();
        let share = 100.0 * left as f64 / keys.len() as f64;
        let row =
            format!("| {keep} | {} | {left} | {} | {share:.1}% |", patterns.len(), left * OBJECTS_A_DAY);
        assert!(page.contains(&row), "{row}");
    }
}
