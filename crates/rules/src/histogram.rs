//! Counting records by bins, in at most two passes for all columns.
//!
//! A bin is a metric, and its name says what it is: `[0, 10)`, `[10, 20]` for the last, `[<0]`, `[>20]`, `["text"]`,
//! `[other]` or `[null]`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, RecordBatch};
use lakegate_reader::Records;
use lakegate_sql::column::ColumnPath;

use crate::error::{BindError, EvaluationError, RuleError};
use crate::state::{MinMax, floats};
use crate::types::texts;

const OTHER: &str = "[other]";
const NULL: &str = "[null]";
/// Values that come after so many others count as `[other]`.
const MOST_CATEGORIES: usize = 10_000;
const LONGEST_CATEGORY: usize = 100;
const SAMPLE: usize = 1 << 14;

pub(crate) enum Binning {
    Edges(Vec<f64>),
    EqualWidth(usize),
    Quantiles(usize),
    Commonest(usize),
}

pub(crate) struct Histogram {
    column: ColumnPath,
    binning: Binning,
    counts: OnceLock<Result<Vec<(String, u64)>, RuleError>>,
}

/// The range of a column, and every so manyth of its numbers.
#[derive(Default)]
struct Survey {
    range: MinMax,
    sample: Vec<f64>,
    seen: u64,
    halvings: u32,
}

#[derive(Default)]
struct Tally {
    /// Below the edges, between each two, and above them.
    numbers: Vec<u64>,
    categories: BTreeMap<String, u64>,
    others: u64,
    nulls: u64,
}

impl Histogram {
    pub(crate) fn new(column: ColumnPath, binning: Binning) -> Self {
        Self { column, binning, counts: OnceLock::new() }
    }

    pub(crate) fn counts(&self) -> Result<&[(String, u64)], RuleError> {
        let counts = self.counts.get().ok_or_else(|| RuleError::new("the bins were not counted"))?;
        counts.as_deref().map_err(RuleError::clone)
    }

    pub(crate) fn take_all(all: &[Arc<Self>], records: &Records) -> Result<(), EvaluationError> {
        if all.is_empty() {
            return Ok(());
        }
        let counted = BindError::split(Self::count_all(all, records))?;
        for (at, histogram) in all.iter().enumerate() {
            histogram
                .counts
                .get_or_init(|| counted.as_ref().map(|all| all[at].clone()).map_err(RuleError::clone));
        }
        Ok(())
    }

    fn count_all(all: &[Arc<Self>], records: &Records) -> Result<Vec<Vec<(String, u64)>>, BindError> {
        let mut surveys: Vec<_> = all.iter().map(|_| Survey::default()).collect();
        let needs_edges = |it: &Self| matches!(it.binning, Binning::EqualWidth(_) | Binning::Quantiles(_));
        if all.iter().any(|it| needs_edges(it)) {
            records.scan(Ok::<_, BindError>, |batch| {
                for (histogram, survey) in all.iter().zip(&mut surveys).filter(|(it, _)| needs_edges(it)) {
                    floats(&histogram.column.read(&batch.records)?)?
                        .iter()
                        .flatten()
                        .for_each(|value| survey.add(value));
                }
                Ok(())
            })?;
        }
        let edges: Vec<_> = all.iter().zip(surveys).map(|(it, survey)| survey.edges(&it.binning)).collect();
        let mut tallies: Vec<_> = all.iter().map(|_| Tally::default()).collect();
        records.scan(
            |batch| {
                all.iter()
                    .zip(&edges)
                    .map(|(it, edges)| it.tally(&batch.records, edges))
                    .collect::<Result<Vec<_>, _>>()
            },
            |more| {
                tallies.iter_mut().zip(more).for_each(|(tally, more)| tally.merge(more));
                Ok(())
            },
        )?;
        Ok(tallies
            .into_iter()
            .zip(all.iter().zip(&edges))
            .map(|(tally, (it, edges))| tally.named(&it.binning, edges))
            .collect())
    }

    fn tally(&self, batch: &RecordBatch, edges: &[f64]) -> Result<Tally, BindError> {
        let values = self.column.read(batch)?;
        let mut tally = Tally {
            nulls: values.logical_null_count() as u64,
            numbers: vec![0; edges.len() + 1],
            ..Tally::default()
        };
        if let Binning::Commonest(_) = self.binning {
            let (texts, mut counts) = (texts(&values)?, hashbrown::HashMap::<_, u64>::new());
            texts.iter().flatten().for_each(|text| *counts.entry(text).or_default() += 1);
            for (text, count) in counts {
                *tally.categories.entry(text.chars().take(LONGEST_CATEGORY).collect()).or_default() += count;
            }
            return Ok(tally);
        }
        for value in floats(&values)?.iter().flatten() {
            match edges.split_last() {
                Some((last, _)) if value > *last => tally.numbers[edges.len()] += 1,
                Some((_, starts)) if !value.is_nan() => {
                    tally.numbers[starts.partition_point(|start| *start <= value)] += 1
                }
                _ => tally.others += 1,
            }
        }
        Ok(tally)
    }
}

impl Survey {
    fn add(&mut self, value: f64) {
        if !value.is_finite() {
            return;
        }
        self.range.merge(MinMax { min: value, max: value });
        self.seen += 1;
        // Hashed, so that a pattern in the order of the records does not show in the sample.
        if (self.seen.wrapping_mul(0x9e37_79b9_7f4a_7c15)).leading_zeros() >= self.halvings {
            self.sample.push(value);
        }
        if self.sample.len() == SAMPLE {
            self.sample.sort_by(f64::total_cmp);
            self.sample = self.sample.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    /// None, or at least two.
    fn edges(mut self, binning: &Binning) -> Vec<f64> {
        let MinMax { min, max } = self.range;
        self.sample.sort_by(f64::total_cmp);
        let inner: Vec<_> = match *binning {
            Binning::Edges(ref edges) => return edges.clone(),
            Binning::EqualWidth(bins) if min <= max => {
                let edge = |at| min + (max / bins as f64 - min / bins as f64) * at as f64;
                (1..bins).map(|at| format!("{:.11e}", edge(at)).parse().unwrap_or(min)).collect()
            }
            Binning::Quantiles(bins) if min <= max => {
                (1..bins).map(|at| self.sample[self.sample.len() * at / bins]).collect()
            }
            _ => return Vec::new(),
        };
        // Where many records have the greatest value, that is a bin of its own.
        let mut edges: Vec<_> =
            [min].into_iter().chain(inner.into_iter().map(|edge| edge.clamp(min, max))).collect();
        edges.dedup();
        edges.push(max);
        edges
    }
}

impl Tally {
    fn merge(&mut self, other: Self) {
        self.numbers.resize(other.numbers.len(), 0);
        self.numbers.iter_mut().zip(other.numbers).for_each(|(count, more)| *count += more);
        (self.others, self.nulls) = (self.others + other.others, self.nulls + other.nulls);
        for (category, count) in other.categories {
            if self.categories.len() < MOST_CATEGORIES || self.categories.contains_key(&category) {
                *self.categories.entry(category).or_default() += count;
            } else {
                self.others += count;
            }
        }
    }

    fn named(mut self, binning: &Binning, edges: &[f64]) -> Vec<(String, u64)> {
        let (mut bins, mut rare) = (Vec::new(), Vec::new());
        if let Binning::Commonest(most) = *binning {
            let mut categories = Vec::from_iter(self.categories);
            categories.sort_by_key(|(_, count)| Reverse(*count));
            self.others += categories.iter().skip(most).map(|(_, count)| count).sum::<u64>();
            let name = |(text, count)| (format!("[{}]", serde_json::Value::String(text)), count);
            bins.extend(categories.into_iter().take(most).map(name));
        }
        if let ([first, .., last], [below, within @ .., above]) = (edges, &self.numbers[..]) {
            let end = |at: usize| if at + 1 == within.len() { ']' } else { ')' };
            bins.extend(
                within
                    .iter()
                    .enumerate()
                    .map(|(at, count)| (format!("[{}, {}{}", edges[at], edges[at + 1], end(at)), *count)),
            );
            rare.extend([(format!("[<{first}]"), *below), (format!("[>{last}]"), *above)]);
        }
        rare.extend([(OTHER.to_owned(), self.others), (NULL.to_owned(), self.nulls)]);
        bins.extend(rare.into_iter().filter(|(_, count)| *count > 0));
        bins
    }
}

/// A histogram as it is found among metrics.
pub(crate) struct Bins<'a>(pub(crate) BTreeMap<&'a str, f64>);

impl<'a> Bins<'a> {
    pub(crate) fn of(metrics: &'a BTreeMap<String, f64>, prefix: &str) -> Self {
        let start = format!("{prefix}[");
        let own = metrics.range(start.clone()..).take_while(|(name, _)| name.starts_with(&start));
        Self(own.map(|(name, count)| (&name[prefix.len()..], *count)).collect())
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// None if it has categories.
    pub(crate) fn edges(&self) -> Vec<f64> {
        let ends = |name: &&str| {
            let (low, high) = name.get(1..name.len() - 1)?.split_once(", ")?;
            Some((low.parse::<f64>().ok()?, high.parse::<f64>().ok()?))
        };
        let mut ranges: Vec<_> = self.0.keys().filter_map(ends).collect();
        ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranges.iter().map(|range| range.0).chain(ranges.last().map(|range| range.1)).collect()
    }

    /// The share of the records that lie beyond the edges.
    pub(crate) fn outside(&self) -> f64 {
        let beyond = self.0.iter().filter(|(name, _)| name.starts_with("[<") || name.starts_with("[>"));
        beyond.map(|(_, count)| count).sum::<f64>() / self.total()
    }

    pub(crate) fn categories(&self) -> impl Iterator<Item = (&'a str, f64)> {
        self.0.iter().filter(|(name, _)| name.starts_with("[\"")).map(|(name, count)| (*name, *count))
    }

    /// Whether it names every value that it has counted.
    pub(crate) fn is_exhaustive(&self) -> bool {
        !self.0.contains_key(OTHER)
    }
}
