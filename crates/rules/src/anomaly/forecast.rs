//! From the earlier points of a series to the range in which the next one is expected.

use lakegate_model::{ExpectedRange, Sensitivity};

use super::model::{DAY, HOUR, Model, Sample, Seasonality, WEEK, median, same_weekday, trials};
use super::scale::{MetricKind, Scale};

pub(super) const FEWEST_POINTS: usize = 3;
/// A seasonality can be ruled out once it has had so many periods to show itself.
const PERIODS_OF_DOUBT: i64 = 3;

#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    /// Seconds since 1970.
    pub(super) at: i64,
    pub(super) value: f64,
    pub(super) status: PointStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PointStatus {
    Normal,
    Incident,
    /// Part of a new baseline. Points that were accepted together have one number.
    Accepted(usize),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Forecast {
    pub(super) low: f64,
    pub(super) high: f64,
    /// How many points it rests on.
    pub(super) points: usize,
    /// This time of the week has not been seen, so the range is very wide.
    pub(super) is_rough: bool,
}

/// `points` are in order of time, and none is after `at`. The error is their count, if that is too low.
pub(super) fn forecast(
    points: &[Point],
    kind: MetricKind,
    at: i64,
    sensitivity: Sensitivity,
) -> Result<Forecast, usize> {
    let usable = usable(points, kind);
    let scale = kind.scale(&usable.iter().map(|point| point.value).collect::<Vec<_>>());
    let samples = baseline(&usable, scale);
    if samples.len() < FEWEST_POINTS {
        return Err(samples.len());
    }
    if let (MetricKind::Exact, Some(&Point { value, .. })) = (kind, usable.last()) {
        return Ok(Forecast { low: value, high: value, points: samples.len(), is_rough: false });
    }

    let model = Model::fit(&samples);
    let age = at - samples[0].at;
    let plausible = Seasonality::ALL.into_iter().filter(|seasonality| {
        *seasonality == model.seasonality
            || age <= PERIODS_OF_DOUBT * seasonality.period().max(model.seasonality.period())
    });
    let centres = plausible.filter_map(|seasonality| Model { seasonality, ..model }.forecast(&samples, at));
    let (low, high) =
        centres.fold((f64::MAX, f64::MIN), |(low, high), centre| (low.min(centre), high.max(centre)));

    let is_rough = !samples.iter().any(|sample| is_precedent(sample.at, at));
    let unseen = if is_rough { kind.leeway() } else { 0.0 };
    let (deviations, tolerances) = half_width(sensitivity);
    let width =
        (deviations * deviation(model, &samples, at)).hypot(tolerances * kind.tolerance()).max(unseen);
    Ok(Forecast {
        low: scale.value(low - width),
        high: scale.value(high + width),
        points: samples.len(),
        is_rough,
    })
}

/// Of a range: in standard deviations of the forecasts' errors, and in multiples of a metric's tolerance.
pub(super) fn half_width(sensitivity: Sensitivity) -> (f64, f64) {
    match sensitivity {
        Sensitivity::Low => (4.0, 3.0),
        Sensitivity::Medium => (2.3, 1.0),
        Sensitivity::High => (1.8, 0.5),
    }
}

/// Whether `value` is outside a range of twice the width. Nearer anomalies are learnt from: without the tails of the
/// noise, the range would grow ever narrower.
pub(super) fn is_incident(kind: MetricKind, ExpectedRange { low, high }: ExpectedRange, value: f64) -> bool {
    let scale = kind.scale(&[low, high, value]);
    let [low, high, value] = [low, high, value].map(|it| scale.level(it));
    let margin = (high - low) / 2.0;
    !(low - margin..=high + margin).contains(&value)
}

/// Whether a point at `earlier` shows what to expect at `at`, whatever the seasonality is.
fn is_precedent(earlier: i64, at: i64) -> bool {
    same_weekday(earlier, at) && (at - earlier <= HOUR / 2 || at - earlier > DAY)
}

/// Without the incidents. One that had no precedent stays, or a very quiet Sunday could never be learnt.
fn usable(points: &[Point], kind: MetricKind) -> Vec<Point> {
    let is_usable = |&(place, point): &(usize, &Point)| {
        let has_precedent = || points[..place].iter().any(|earlier| is_precedent(earlier.at, point.at));
        point.status != PointStatus::Incident || (kind != MetricKind::Exact && !has_precedent())
    };
    points.iter().enumerate().filter(is_usable).map(|(_, point)| *point).collect()
}

/// What came before a new baseline is moved to its level, so that the seasonality need not be learnt again. A new
/// normal that is long enough to show a seasonality of its own stands alone.
fn baseline(points: &[Point], scale: Scale) -> Vec<Sample> {
    let mut samples: Vec<Sample> = Vec::new();
    for slice in points.chunk_by(|a, b| a.status == b.status) {
        let next = slice.iter().map(|point| Sample { at: point.at, level: scale.level(point.value) });
        match slice {
            [first @ Point { status: PointStatus::Accepted(_), .. }, .., last]
                if last.at - first.at >= WEEK =>
            {
                samples.clear();
            }
            [Point { status: PointStatus::Accepted(_), .. }, ..] => {
                let model = Model::fit(&samples);
                let steps =
                    next.clone().filter_map(|next| Some(next.level - model.forecast(&samples, next.at)?));
                let step = median(steps.collect()).unwrap_or(0.0);
                samples.iter_mut().for_each(|sample| sample.level += step);
            }
            _ => {}
        }
        samples.extend(next);
    }
    samples
}

/// The standard deviation of the model's errors: over all recent points, or over those like the one at `at` if
/// these are harder to forecast.
fn deviation(model: Model, samples: &[Sample], at: i64) -> f64 {
    let misses = |places: Vec<usize>| -> Vec<f64> {
        places.into_iter().filter_map(|place| model.miss(samples, place)).collect()
    };
    let (overall, alike) = (misses(trials(samples).collect()), misses(model.seasonality.peers(samples, at)));
    // An estimate from few errors may well be too low, as in Student's distribution.
    let caution = 1.0 + 6.0 / overall.len().max(1) as f64;
    // Each divisor is that quantile of the absolute value of a standard normal variable.
    let typical = quantile(overall.clone(), 0.5) / 0.674;
    let tail = quantile(overall, 0.9) / 1.645;
    (typical.max(tail) * caution).max(quantile(alike, 0.75) / 1.15)
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get((values.len().saturating_sub(1) as f64 * share) as usize).copied().unwrap_or(0.0)
}
