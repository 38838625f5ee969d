//! The scale on which a metric's noise is about the same at every level.

use std::f64::consts::{FRAC_PI_2, LN_10};

/// What a metric is, as far as forecasting it goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MetricKind {
    /// It grows with the amount of data.
    Volume,
    /// It lies between 0 and 1.
    Share,
    /// Any change is news.
    Exact,
    Other,
    /// It is the bins of a histogram, which are compared and not forecast.
    Distribution,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Scale {
    Logarithm {
        offset: f64,
    },
    /// The arcsine of the root, which evens out the variance of a proportion.
    Angle,
    /// In multiples of `unit`.
    Linear {
        unit: f64,
    },
}

impl MetricKind {
    /// A change that is too small to be worth an alarm, however steady the series has been.
    pub(super) fn tolerance(self) -> f64 {
        match self {
            Self::Volume | Self::Distribution => 0.05,
            Self::Share => 0.03,
            Self::Exact => 0.0,
            Self::Other => 0.01,
        }
    }

    /// How far a time of the week that has not been seen yet may lie from the others.
    pub(super) fn leeway(self) -> f64 {
        if self == Self::Share { 0.3 } else { LN_10 }
    }

    pub(super) fn scale(self, values: &[f64]) -> Scale {
        let all = |test: fn(f64) -> bool| values.iter().copied().all(test);
        match self {
            Self::Exact => Scale::Linear { unit: 1.0 },
            Self::Share => Scale::Angle,
            Self::Volume if all(|value| value >= 0.0 && value.fract() == 0.0) => {
                Scale::Logarithm { offset: 1.0 }
            }
            _ if all(|value| value > 0.0) => Scale::Logarithm { offset: 0.0 },
            _ => {
                let unit = super::model::median(values.iter().map(|value| value.abs()).collect());
                Scale::Linear { unit: unit.filter(|unit| *unit > 0.0).unwrap_or(1.0) }
            }
        }
    }
}

impl Scale {
    pub(super) fn level(self, value: f64) -> f64 {
        match self {
            Self::Logarithm { offset } => (value + offset).ln(),
            Self::Angle => value.clamp(0.0, 1.0).sqrt().asin(),
            Self::Linear { unit } => value / unit,
        }
    }

    /// Always finite.
    pub(super) fn value(self, level: f64) -> f64 {
        match self {
            Self::Logarithm { offset } => (level.exp() - offset).clamp(0.0, f64::MAX),
            Self::Angle => level.clamp(0.0, FRAC_PI_2).sin().powi(2),
            Self::Linear { unit } => (level * unit).clamp(f64::MIN, f64::MAX),
        }
    }
}
