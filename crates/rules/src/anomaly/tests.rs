//! The method, on seeded series whose incidents are known.

use std::f64::consts::TAU;

use fastrand::Rng;
use lakegate_model::{ExpectedRange, Sensitivity};

use super::forecast::{Point, PointStatus, forecast, is_incident};
use super::model::{DAY, HOUR};
use super::scale::MetricKind::{self, Exact, Other, Share, Volume};

type Series = Vec<(i64, f64)>;

fn noise(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

fn weekly(at: i64) -> f64 {
    [1.0, 1.1, 0.3, 0.2, 1.4, 1.0, 0.9][(at / DAY % 7) as usize]
}

fn daily(at: i64) -> f64 {
    1.0 + 0.8 * (TAU * (at % DAY) as f64 / DAY as f64).sin()
}

/// With 3% of noise.
fn counts(seed: u64, times: impl IntoIterator<Item = i64>, shape: impl Fn(i64) -> f64) -> Series {
    let mut rng = Rng::with_seed(seed);
    times.into_iter().map(|at| (at, (5_000.0 * shape(at) * (1.0 + 0.03 * noise(&mut rng))).round())).collect()
}

fn days(count: i64) -> impl Iterator<Item = i64> {
    (0..count).map(|day| day * DAY)
}

fn feed(points: &mut Vec<Point>, series: &[(i64, f64)], kind: MetricKind) -> Vec<usize> {
    feed_with(points, series, kind, Sensitivity::Medium)
}

/// Feeds the series in order, as runs do, and gives the places that were flagged.
fn feed_with(
    points: &mut Vec<Point>,
    series: &[(i64, f64)],
    kind: MetricKind,
    sensitivity: Sensitivity,
) -> Vec<usize> {
    let mut flagged = Vec::new();
    for &(at, value) in series {
        let range = forecast(points, kind, at, sensitivity)
            .ok()
            .map(|it| ExpectedRange { low: it.low, high: it.high });
        let missed = range.filter(|range| !range.contains(value));
        flagged.extend(missed.map(|_| points.len()));
        let is_far = missed.is_some_and(|range| is_incident(kind, range, value));
        points.push(Point {
            at,
            value,
            status: if is_far { PointStatus::Incident } else { PointStatus::Normal },
        });
    }
    flagged
}

/// Every incident is found, and at most 4% of the other points are taken for one.
#[track_caller]
fn assert_finds(mut series: Series, kind: MetricKind, incidents: &[usize], spoil: fn(f64) -> f64) {
    incidents.iter().for_each(|&place| series[place].1 = spoil(series[place].1));
    let flagged = feed(&mut Vec::new(), &series, kind);
    assert!(incidents.iter().all(|place| flagged.contains(place)), "{flagged:?}");
    assert!(flagged.len() - incidents.len() <= series.len() / 25, "{flagged:?}");
}

#[test]
fn a_weekly_season_is_learnt_with_any_trend() {
    let trends: [fn(f64) -> f64; 4] =
        [|_| 1.0, |day| 1.0 + day / 30.0, |day| 1.02_f64.powf(day), |day| 0.99_f64.powf(day)];
    for (seed, trend) in (0..).zip(trends) {
        let series = counts(seed, days(100), |at| weekly(at) * trend((at / DAY) as f64));
        assert_finds(series.clone(), Volume, &[40, 59, 88], |value| (value * 0.6).round());
        assert_finds(series, Volume, &[45, 93], |value| value * 2.0);
    }
}

#[test]
fn a_daily_season_is_learnt_within_a_weekly_one() {
    let series = counts(1, (0..28 * 8).map(|step| step * 3 * HOUR), |at| weekly(at) * daily(at));
    assert_finds(series, Volume, &[180, 203, 222], |value| (value * 0.5).round());
}

#[test]
fn files_may_be_late_missing_or_several_a_day() {
    let mut rng = Rng::with_seed(2);
    let mut irregular: Vec<_> = days(130).map(|day| day + rng.i64(0..DAY)).collect();
    irregular.retain(|_| rng.f64() < 0.8);
    assert_finds(counts(2, irregular, weekly), Volume, &[60, 85], |value| value * 2.0);

    let twice: Vec<_> = (0..120).map(|half| half * 12 * HOUR + 5 * HOUR + rng.i64(0..2 * HOUR)).collect();
    let shape = |at| if at % DAY < 12 * HOUR { 0.2 } else { 1.0 };
    assert_finds(counts(3, twice, shape), Volume, &[70, 100], |value| value * 5.0);

    let together = days(40).flat_map(|day| [day; 3]);
    assert_finds(counts(4, together, weekly), Volume, &[90, 110], |_| 0.0);
}

#[test]
fn constant_and_bounded_series_get_a_usable_range() {
    let constant = |value| days(60).map(|at| (at, value)).collect::<Series>();
    assert_finds(constant(1.0), Share, &[30], |_| 0.99);
    assert_finds(constant(0.0), Other, &[30], |_| 1.0);
    assert_finds(constant(-40.0), Other, &[30], |_| -42.0);
    assert_finds(constant(200.0), Exact, &[4, 30], |_| 201.0);

    let mut rng = Rng::with_seed(5);
    let nearly_complete = days(150).map(|at| (at, 1.0 - 0.004 * noise(&mut rng).abs())).collect();
    assert_finds(nearly_complete, Share, &[50, 51, 120], |_| 0.9);
    let mut stormy = || 1.0 - (0.01 * noise(&mut rng).exp()).min(0.15);
    let mut stormy: Series = days(200).map(|at| (at, stormy())).collect();
    stormy.iter_mut().skip(30).step_by(20).for_each(|point| point.1 = 0.6);
    let flagged = feed(&mut Vec::new(), &stormy, Share);
    assert!((30..200).step_by(20).all(|place| flagged.contains(&place)), "{flagged:?}");
    let about_zero = days(150).map(|at| (at, noise(&mut rng))).collect();
    assert_finds(about_zero, Other, &[50, 120], |_| 9.0);
}

#[test]
fn a_long_incident_never_becomes_normal_by_itself() {
    let outage: Vec<_> = (40..70).collect();
    assert_finds(counts(6, days(100), weekly), Volume, &outage, |value| (value * 0.4).round());
}

#[test]
fn a_nearly_empty_sunday_is_flagged_once() {
    let series = counts(7, days(60), |at| if at / DAY % 7 == 3 { 0.01 } else { 1.0 });
    assert_eq!(feed(&mut Vec::new(), &series, Volume), [3]);
}

#[test]
fn an_accepted_level_keeps_the_seasonality_and_makes_the_old_level_an_incident() {
    let series =
        counts(8, days(70), |at| weekly(at) * if (42..69).contains(&(at / DAY)) { 3.0 } else { 1.0 });
    let mut points = Vec::new();
    assert_eq!(feed(&mut points, &series[..44], Volume), [42, 43]);
    points[42..].iter_mut().for_each(|point| point.status = PointStatus::Accepted(0));
    assert_eq!(feed(&mut points, &series[44..], Volume), [69]);
}

#[test]
fn extreme_values_give_a_finite_range() {
    for values in [[f64::MAX, f64::MIN, 0.0, 1e-300], [f64::MAX, 1e-300, f64::MAX, 1e-300]] {
        let point = |(at, value)| Point { at, value, status: PointStatus::Normal };
        let points: Vec<_> = days(4).zip(values).map(point).collect();
        let range = forecast(&points, Other, 9 * DAY, Sensitivity::Medium).unwrap();
        assert!(range.low.is_finite() && range.high.is_finite() && range.low <= range.high, "{range:?}");
    }
}

/// The row of `docs/history.md` for one sensitivity.
fn calibration(name: &str, sensitivity: Sensitivity) -> String {
    const SERIES: u64 = 20;
    const NOISE: f64 = 0.1;
    const SHIFT: usize = 113;
    let injected = [(60, 3.0), (70, -3.0), (80, 5.0), (90, -5.0)];
    let (mut hits, mut false_alarms) = ([0; 5], 0);
    for seed in 0..SERIES {
        let mut rng = Rng::with_seed(seed);
        let point = |(place, at): (usize, i64)| {
            let brief = injected.iter().find(|(day, _)| *day == place).map_or(0.0, |(_, size)| *size);
            let deviations = noise(&mut rng) + brief + if place >= SHIFT { 3.0 } else { 0.0 };
            (at, (5_000.0 * weekly(at) * (NOISE * deviations).exp()).round())
        };
        let flagged = feed_with(
            &mut Vec::new(),
            &Vec::from_iter(days(116).enumerate().map(point)),
            Volume,
            sensitivity,
        );
        injected.iter().zip(&mut hits).for_each(|((day, _), hits)| *hits += u32::from(flagged.contains(day)));
        hits[4] += u32::from(flagged.iter().any(|place| *place >= SHIFT));
        false_alarms += flagged
            .iter()
            .filter(|place| **place < SHIFT && injected.iter().all(|(day, _)| day != *place))
            .count();
    }
    let share = 100.0 * false_alarms as f64 / (SERIES as usize * (SHIFT - injected.len())) as f64;
    format!("| `{name}` | {share:.1}% | {} |", hits.map(|hits| hits.to_string()).join(" | "))
}

#[test]
fn the_documented_hits_and_false_alarms_are_those_of_the_detector() {
    let levels = [("low", Sensitivity::Low), ("medium", Sensitivity::Medium), ("high", Sensitivity::High)];
    let rows = levels.map(|(name, sensitivity)| calibration(name, sensitivity)).join("\n");
    assert!(include_str!("../../../../docs/history.md").contains(&rows), "\n{rows}");
}
