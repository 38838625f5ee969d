//! Windows, judged by the keys that their patterns exclude.
#![cfg(test)]

mod examples;
mod page;
mod properties;

use chrono::{DateTime, Utc};
use lakegate_window::{Glob, Window};

fn window(layout: &str, keep: &str, since: Option<i32>, zone: &str) -> Window {
    Window::new(layout.parse().unwrap(), keep.parse().unwrap(), since, zone.parse().unwrap()).unwrap()
}

fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

fn excluder(patterns: &[String]) -> impl Fn(&str) -> bool + use<> {
    let globs: Vec<Glob> = patterns.iter().map(|pattern| pattern.parse().unwrap()).collect();
    move |key| globs.iter().any(|glob| glob.matches(key))
}
