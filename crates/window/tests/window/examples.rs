use chrono::{DateTime, Utc};
use lakegate_window::{Tz, Window, WindowError};

use crate::{excluder, time, window};

const FLEET: &str = "*/{yyyy}/{MM}/{dd}";

fn patterns(window: &Window, now: &str) -> Vec<String> {
    window.patterns(window.start(time(now)), &[])
}

#[test]
fn three_months_are_the_current_one_and_three_before() {
    let window = window(FLEET, "3 months", Some(2018), "UTC");
    assert_eq!(patterns(&window, "2021-08-15T00:00:00Z"), ["*/{201[8-9],2020}/**", "*/2021/0[1-4]/**"]);
    assert_eq!(patterns(&window, "2022-01-31T23:59:59Z"), ["*/{201[8-9],2020}/**", "*/2021/0[1-9]/**"]);
    assert_eq!(patterns(&window, "2022-04-01T00:00:00Z"), ["*/{201[8-9],202[0-1]}/**"]);
    assert!(patterns(&window, "2018-04-30T00:00:00Z").is_empty());
}

#[test]
fn a_reopened_day_leaves_its_neighbours_excluded() {
    let window = window(FLEET, "0 years", Some(2019), "UTC");
    assert_eq!(
        window.patterns(time("2021-01-01T00:00:00Z"), &["2020-02-29".parse().unwrap()]),
        ["*/2019/**", "*/2020/{0[13-9],1[0-2]}/**", "*/2020/02/{0[1-9],1[0-9],2[0-8]}/**"]
    );
}

#[test]
fn a_period_of_another_layout_reopens_all_that_it_touches() {
    let before = time("2021-01-01T00:00:00Z");
    let by_day = window(FLEET, "0 years", Some(2020), "UTC");
    let by_month = window("*/{yyyy}/{MM}", "0 years", Some(2020), "UTC");
    assert_eq!(by_day.patterns(before, &["2020-12".parse().unwrap()]), ["*/2020/{0[1-9],1[0-1]}/**"]);
    assert_eq!(by_month.patterns(before, &["2020-12-05T03".parse().unwrap()]), ["*/2020/{0[1-9],1[0-1]}/**"]);
}

#[test]
fn what_only_resembles_an_old_folder_stays() {
    let cases = [
        (FLEET, "2019/2024/03/05/a"),
        (FLEET, "ship/20190/01/01/a"),
        (FLEET, "ship/1001/01/01/a"),
        ("{yyyy}{MM}{dd}", "2019-bak/a"),
        ("dt={yyyy}-{MM}-{dd}", "dt=2019-01-01-copy/a"),
        ("{yyyy}/{MM}/raw", "2019/01/reference/a"),
    ];
    for (layout, key) in cases {
        let patterns = patterns(&window(layout, "1 day", None, "UTC"), "2024-03-05T00:00:00Z");
        assert!(!excluder(&patterns)(key), "{patterns:?} on {key}");
    }
}

#[test]
fn a_folder_ends_with_the_last_instant_that_belongs_to_it() {
    let cases = [
        ("Europe/Berlin", "2024-10-27T01", "2024-10-27T00:00:00Z"),
        ("Europe/Berlin", "2024-10-27T02", "2024-10-27T02:00:00Z"),
        ("Europe/Berlin", "2024-03-31T01", "2024-03-31T01:00:00Z"),
        ("America/Sao_Paulo", "2018-11-03", "2018-11-04T03:00:00Z"),
        ("Pacific/Apia", "2011-12-29", "2011-12-30T10:00:00Z"),
    ];
    for (zone, period, end) in cases {
        assert_eq!(window(FLEET, "1 day", None, zone).end_of(period.parse().unwrap()), time(end), "{period}");
    }
}

#[test]
fn the_ends_of_time_are_no_trouble() {
    for zone in ["Pacific/Kiritimati", "America/Adak"] {
        let window = window(FLEET, "100 years", None, zone);
        assert!(window.patterns(DateTime::<Utc>::MIN_UTC, &[]).is_empty());
        assert!(excluder(&window.patterns(DateTime::<Utc>::MAX_UTC, &[]))("a/2998/01/01/f"));
        assert!(patterns(&window, "0001-01-01T00:00:00Z").is_empty());
    }
}

#[test]
fn layouts_that_patterns_cannot_follow_are_refused() {
    let new = |layout: &str| Window::new(layout.parse().unwrap(), "1 day".parse().unwrap(), None, Tz::UTC);
    for layout in ["*{yyyy}", "{yyyy}/{M}*", "*_{yyyy}_*", "{yyyy}/*1{M}"] {
        assert_eq!(new(layout), Err(WindowError::LooseDate(layout.to_owned())));
    }
    assert!(matches!(new("{yyyy}{MM}.csv.gz"), Err(WindowError::FileName(_))));
    assert!(new("{yyyy}.{MM}").is_ok() && new("{yyyy}{MM}.parquet/").is_ok());
}
