//! The patterns and figures in `docs/crawlers.md`.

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

#[test]
fn the_page_shows_the_real_patterns() {
    let page = include_str!("../../../../docs/crawlers.md");
    let examples = [
        ("*/{yyyy}/{MM}/{dd}", "3 months"),
        ("year={yyyy}/month={M}", "3 months"),
        ("dt={yyyy}-{MM}-{dd}", "1 year"),
    ];
    for (layout, keep) in examples {
        let window = window(layout, keep, Some(2018), "UTC");
        let patterns = window.patterns(window.start(time("2021-08-15T00:00:00Z")), &[]);
        let row = format!("| `{layout}` | {keep} | `{}` |", patterns.join("` `"));
        assert!(page.contains(&row), "{row}");
    }
}
