use std::io;

use crate::MASKED;
use console::{style, truncate_str};
use lakegate_model::text::{counted, grouped, printable};
use lakegate_profile::{Bin, ColumnProfile, Frequency, Profile, Relations, Skew};

use super::{Table, line, note};

const SHOWN: usize = 5;
const VALUE_WIDTH: usize = 24;
/// Weaker correlations are left to `--json`.
const NOTABLE_CORRELATION: f64 = 0.5;

pub(crate) fn profile(name: &str, profile: &Profile) -> io::Result<()> {
    let records = profile.sample.as_ref().map_or(counted(profile.rows, "record"), ToString::to_string);
    line(&format!("{}  {records}", printable(name)))?;
    overview(&profile.columns).print()?;
    for column in &profile.columns {
        section(&column.name, details(column))?;
    }
    if let Some(relations) = &profile.relations {
        section(if profile.sample.is_some() { "The sample" } else { "The table" }, of_table(relations))?;
    }
    if let Some(skew) = &profile.skew {
        section(&format!("Skew of {}", skew.key.join(", ")), of_skew(skew, profile.rows))?;
    }
    let has_estimates = profile.columns.iter().any(|column| !column.approximate.is_empty())
        || profile.relations.as_ref().is_some_and(|relations| !relations.approximate.is_empty())
        || profile.skew.as_ref().is_some_and(|skew| !skew.approximate.is_empty());
    if has_estimates { line("\n~ marks an estimate") } else { Ok(()) }
}

pub(crate) fn profile_notes(profile: &Profile) {
    profile.notices.iter().for_each(|notice| note(notice));
    if profile.malformed > 0 {
        let records = counted(profile.malformed, "record");
        note(&format!("left out {records} that could not be parsed or typed; `lakegate peek` shows why"));
    }
}

/// Labels with their texts. One without a text is not shown.
type Facts = Vec<(&'static str, String)>;

fn section(title: &str, mut facts: Facts) -> io::Result<()> {
    facts.retain(|(_, text)| !text.is_empty());
    if !facts.is_empty() {
        line(&format!("\n{}", style(printable(title)).bold()))?;
    }
    facts.iter().try_for_each(|(label, text)| line(&format!("  {label:<13}{}", printable(text))))
}

fn overview(columns: &[ColumnProfile]) -> Table {
    let headings = ["column", "type", "nulls", "blanks", "distinct", "duplicates", "min", "max"];
    let mut table = (2..6).fold(Table::new(headings).unwrapped(), Table::with_numbers_in);
    for column in columns {
        let extreme =
            |value: Option<&str>| value.or(column.masked.then_some(MASKED)).map(short).unwrap_or_default();
        table.push([
            column.name.clone(),
            short(&column.kind.to_string()),
            grouped(column.nulls),
            grouped(column.blanks),
            marked(&column.approximate, "distinct", grouped(column.distinct)),
            marked(&column.approximate, "duplicates", grouped(column.duplicates)),
            extreme(column.min.as_deref()),
            extreme(column.max.as_deref()),
        ]);
    }
    table
}

fn details(column: &ColumnProfile) -> Facts {
    let marked = |figure, text| marked(&column.approximate, figure, text);
    let mut facts = Facts::new();
    if let Some(interval) = column.null_share_interval {
        facts.push(("nulls", format!("{interval} of the whole, with 95% confidence")));
    }
    if let Some(numbers) = &column.numbers {
        facts.push((
            "mean",
            format!("{}, standard deviation {}", figure(numbers.mean), figure(numbers.standard_deviation)),
        ));
        let percentiles =
            joined(numbers.percentiles.iter().map(|(name, at)| format!("{name} {}", figure(*at))));
        facts.push(("percentiles", marked("percentiles", percentiles)));
        facts.push(("histogram", marked("histogram", bars(&numbers.histogram))));
        if let Some(outliers) = &numbers.outliers {
            let (below, above) = (figure(outliers.below), figure(outliers.above));
            let farthest = joined(outliers.values.iter().map(|value| figure(*value)));
            let text = format!("{} outside {below} to {above}: {farthest}", grouped(outliers.count));
            facts.push(("outliers", marked("outliers", text)));
        }
        if numbers.not_finite > 0 {
            facts.push(("not finite", grouped(numbers.not_finite)));
        }
    }
    if column.duplicates > 0 {
        facts.push(("top", marked("top", commonest(&column.top))));
    }
    if let Some(texts) = &column.texts {
        facts.push(("length", format!("{} to {}", texts.min_length, texts.max_length)));
        facts.push(("patterns", marked("patterns", commonest(&texts.patterns))));
    }
    if column.types.keys().any(|kind| *kind != "text") {
        let types = column.types.iter().map(|(kind, count)| format!("{kind} ({})", grouped(*count)));
        facts.push(("looks like", joined(types)));
    }
    facts
}

fn of_table(relations: &Relations) -> Facts {
    let keys = relations.candidate_keys.iter();
    let keys = joined(
        keys.map(|key| format!("{}{}", if key.approximate { "~" } else { "" }, key.columns.join(" + "))),
    );
    let notable = relations.correlations.iter().filter(|pair| pair.pearson.abs() >= NOTABLE_CORRELATION);
    let mut facts = vec![
        (
            "duplicates",
            marked(&relations.approximate, "duplicate_rows", counted(relations.duplicate_rows, "row")),
        ),
        ("keys", if keys.is_empty() { "none found".to_owned() } else { keys }),
    ];
    let described =
        notable.take(2 * SHOWN).map(|pair| format!("{:+.2} {}", pair.pearson, pair.columns.join(" with ")));
    facts.extend(described.map(|text| ("correlation", text)));
    facts
}

fn of_skew(skew: &Skew, rows: u64) -> Facts {
    let share = |count: u64| {
        format!("{} ({:.1}%)", counted(count, "record"), count as f64 * 100.0 / rows.max(1) as f64)
    };
    let (largest, median) = (skew.largest_partition, skew.median_partition);
    let partitions = format!(
        "{} of {} are used; the largest has {}, {:.1} times the median of {}",
        skew.used_partitions,
        skew.partitions,
        counted(largest, "record"),
        largest as f64 / median.max(1) as f64,
        grouped(median)
    );
    let mut facts = vec![
        ("keys", marked(&skew.approximate, "distinct_keys", grouped(skew.distinct_keys))),
        ("null keys", share(skew.null_keys)),
        ("partitions", partitions),
    ];
    for key in skew.hot_keys.iter().take(SHOWN) {
        let count = marked(&skew.approximate, "hot_keys", share(key.count));
        facts.push(("hot key", format!("`{}`: {count}", key.value)));
    }
    facts.extend(skew.advice.iter().map(|advice| ("advice", advice.text.clone())));
    if skew.advice.is_empty() {
        facts.push(("advice", "none: no key is hot".to_owned()));
    }
    facts
}

fn marked(approximate: &[&str], figure: &str, text: String) -> String {
    if approximate.contains(&figure) && !text.is_empty() { format!("~{text}") } else { text }
}

fn short(text: &str) -> String {
    truncate_str(&printable(text), VALUE_WIDTH, "…").into_owned()
}

fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.collect::<Vec<_>>().join(", ")
}

fn commonest(ranked: &[Frequency]) -> String {
    joined(
        ranked
            .iter()
            .take(SHOWN)
            .map(|entry| format!("`{}` ({})", short(&entry.value), grouped(entry.count))),
    )
}

fn figure(number: f64) -> String {
    if number != 0.0 && !(0.01..1e15).contains(&number.abs()) {
        return format!("{number:.3e}");
    }
    format!("{number:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A bin with anything in it has a bar, so that a lone outlier shows.
fn bars(bins: &[Bin]) -> String {
    const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let [first, .., last] = bins else { return String::new() };
    let tallest = bins.iter().map(|bin| bin.count).fold(1, u64::max);
    let bars: String = bins.iter().map(|bin| BARS[(bin.count * 8).div_ceil(tallest) as usize]).collect();
    format!("{} {bars} {}", figure(first.from), figure(last.to))
}
