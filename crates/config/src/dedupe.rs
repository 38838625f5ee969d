use std::time::Duration;

use chrono::TimeDelta;

use crate::duration;
use crate::problem::Problem;

const LONGEST: TimeDelta = TimeDelta::days(36_500);

/// `dedupe_within`: among which records `dedupe_by` looks for a key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DedupeWithin {
    #[default]
    Object,
    /// Also those that were loaded less than so long ago.
    Window(TimeDelta),
    Dataset,
}

pub(crate) fn parse(text: &str, key: &[String]) -> Result<DedupeWithin, Problem> {
    let within = match (text, duration::parse(text, Duration::from_mins(1))) {
        ("object", _) => return Ok(DedupeWithin::Object),
        ("dataset", _) => DedupeWithin::Dataset,
        (_, Some(window)) if !window.is_zero() && window <= LONGEST => DedupeWithin::Window(window),
        _ => {
            let help =
                "write `object`, `dataset`, or a number of minutes, hours, days or weeks, such as `7 days`";
            return Err(Problem::new(format!("`dedupe_within` cannot be `{text}`"), help));
        }
    };
    if key.is_empty() {
        return Err(Problem::new(
            "`dedupe_within` has no key",
            r#"add a line such as `dedupe_by = ["event_id"]`"#,
        ));
    }
    Ok(within)
}
