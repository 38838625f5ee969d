//! `DetectAnomalies "Distribution"`: a histogram against those of the latest runs, added up.

use std::collections::{BTreeMap, BTreeSet};

use lakegate_model::text::counted;
use lakegate_model::{ExpectedRange, HistoryPoint, Outcome, binned_column};

use super::forecast::{FEWEST_POINTS, half_width};
use super::{Detector, rounded};
use crate::dynamic::is_accepted;
use crate::histogram::Bins;
use crate::outcome::Finding;

const RUNS: usize = 30;
/// Where so many new categories are to be expected by chance, as among ids, one is no news.
const LIKELY: f64 = 0.02;

impl Detector {
    pub(super) fn compare_bins(
        &self,
        mut metrics: BTreeMap<String, f64>,
        history: &[HistoryPoint],
    ) -> Finding {
        let column = metrics.keys().find_map(|name| binned_column(name)).unwrap_or_default().to_owned();
        let names = ["Shift", "NewCategories"].map(|name| format!("Column.{column}.Distribution.{name}"));
        let prefix = format!("Column.{column}.Histogram");
        let bins = Bins::of(&metrics, &prefix);
        let earlier = self.baseline(history, &prefix, &names, &bins.edges());
        let passing = |why: String, metrics| Finding { metrics, ..Finding::bare(Outcome::Pass, Some(why)) };
        if names.iter().any(|name| is_accepted(history, name)) {
            return passing("its distribution has been accepted as a new baseline".to_owned(), metrics);
        }
        if earlier.len() < FEWEST_POINTS {
            let why = format!(
                "history is too short to evaluate `{column}`: {} of {FEWEST_POINTS} earlier histograms",
                earlier.len()
            );
            return passing(why, metrics);
        }

        let usual = added_up(&earlier, None);
        let (deviations, tolerances) = half_width(self.sensitivity);
        let beyond_chance = |(at, run): (usize, &Bins)| {
            let others = added_up(&earlier, Some(at));
            shift(run, &others) - by_chance(run, &others).0
        };
        let (chance, deviation) = by_chance(&bins, &usual);
        let habit = earlier.iter().enumerate().map(beyond_chance).fold(0.0, f64::max);
        let most = (chance + deviations * (deviation + habit / 2.0))
            .max(tolerances * self.kind.tolerance())
            .min(1.0);
        let mut measured = vec![(shift(&bins, &usual), most)];
        let mut message = format!(
            "a share of {} of `{column}` has shifted to other bins, where up to {} is expected (from {})",
            rounded(measured[0].0),
            rounded(most),
            counted(earlier.len() as u64, "earlier histogram"),
        );
        // Good and Turing: the share of values that were seen once is the chance that the next is new.
        let singles = usual.categories().filter(|(_, count)| *count == 1.0).count() as f64;
        if usual.categories().next().is_some() && usual.is_exhaustive() && singles / usual.total() < LIKELY {
            let new = bins.categories().filter(|(name, _)| !usual.0.contains_key(name)).count();
            measured.push((new as f64, 0.0));
            if new > 0 {
                message += &format!("; it has {}", counted(new as u64, "new value"));
            }
        }

        let outcome =
            if measured.iter().any(|(value, most)| value > most) { Outcome::Fail } else { Outcome::Pass };
        let named = || names.iter().cloned().zip(&measured);
        metrics.extend(named().map(|(name, (value, _))| (name, *value)));
        let expected =
            named().map(|(name, (_, high))| (name, ExpectedRange { low: 0.0, high: *high })).collect();
        Finding { metrics, expected, ..Finding::bare(outcome, Some(message)) }
    }

    /// The latest histograms with these `edges`, without the incidents, back to the latest new baseline.
    fn baseline<'h>(
        &self,
        history: &'h [HistoryPoint],
        prefix: &str,
        names: &[String],
        edges: &[f64],
    ) -> Vec<Bins<'h>> {
        let (mut baseline, mut was_accepted) = (Vec::new(), false);
        for past in history.iter().filter(|past| past.at <= self.at && !past.is_same_data) {
            let is_accepted = names.iter().any(|name| past.accepted.contains_key(name));
            if baseline.len() == RUNS || (was_accepted && !is_accepted) {
                break;
            }
            was_accepted = is_accepted;
            let is_far = |name| {
                past.metrics
                    .get(name)
                    .zip(past.expected.get(name))
                    .is_some_and(|(value, range)| *value > (2.0 * range.high).min(range.high.midpoint(1.0)))
            };
            let bins = Bins::of(&past.metrics, prefix);
            if bins.total() > 0.0 && bins.edges() == edges && (is_accepted || !names.iter().any(is_far)) {
                baseline.push(bins);
            }
        }
        baseline
    }
}

fn added_up<'a>(all: &[Bins<'a>], but: Option<usize>) -> Bins<'a> {
    let mut sum = BTreeMap::new();
    for (_, bins) in all.iter().enumerate().filter(|(at, _)| Some(*at) != but) {
        bins.0.iter().for_each(|(name, count)| *sum.entry(*name).or_default() += count);
    }
    Bins(sum)
}

/// The share of each bin, in one and in the other.
fn shares(one: &Bins, other: &Bins) -> Vec<[f64; 2]> {
    let names: BTreeSet<&str> = one.0.keys().chain(other.0.keys()).copied().collect();
    let totals = [one, other].map(|bins| (bins, bins.total()));
    names
        .into_iter()
        .map(|name| totals.map(|(bins, total)| bins.0.get(name).unwrap_or(&0.0) / total))
        .collect()
}

/// The total variation distance: the share of records that would have to move for the two to be alike.
fn shift(bins: &Bins, usual: &Bins) -> f64 {
    shares(bins, usual).iter().map(|[now, before]| (now - before).abs()).sum::<f64>() / 2.0
}

/// The mean and the standard deviation of that distance, if both were drawn from one distribution.
fn by_chance(bins: &Bins, usual: &Bins) -> (f64, f64) {
    let (size, usual_size) = (bins.total(), usual.total());
    let variance = |[now, before]: [f64; 2]| {
        let share = (now * size + before * usual_size) / (size + usual_size);
        share * (1.0 - share) * (1.0 / size + 1.0 / usual_size)
    };
    let variances: Vec<_> = shares(bins, usual).into_iter().map(variance).collect();
    // Half the mean and half the deviation of the absolute value of a standard normal variable.
    (0.4 * variances.iter().map(|it| it.sqrt()).sum::<f64>(), 0.3 * variances.iter().sum::<f64>().sqrt())
}
