//! One query with the aggregates of every rule, and its answer.

use lakegate_model::services::{SqlEngine, SqlRow};
use lakegate_rules::pushdown::Measurement;

use crate::pushdown::RemoteError;
use crate::pushdown::cast::{Term, is_floating, is_whole};
use crate::pushdown::census::Census;
use crate::pushdown::checks::{Plan, Probe, Verdict};
use crate::pushdown::matching::PRIMARY;

const ROWS: &str = "count_if(true)";

pub(crate) struct Scan {
    /// Sorted, and each once however many rules need it.
    aggregates: Vec<String>,
    answer: Answer,
    census: Census,
}

/// The aggregates of one probe, in the shape of a [`Measurement`].
struct Aggregates {
    selected: String,
    failed: Option<String>,
    extremes: Option<[String; 2]>,
    totals: [Option<[String; 2]>; 2],
    spread: Option<[String; 4]>,
    number: Option<String>,
    unpairable: Option<[String; 2]>,
}

impl Aggregates {
    fn of(probe: &Probe) -> Self {
        let selects = probe.selects();
        let extremes = |value: &String| {
            ["min", "max"]
                .map(|end| format!("{end}({value}) FILTER (WHERE {selects} AND NOT is_nan({value}))"))
        };
        let total = |column: &Term| {
            [format!("count({})", column.sql), format!("sum({})", addend(column))]
                .map(|aggregate| format!("{aggregate} FILTER (WHERE {selects})"))
        };
        let spread = |[x, y]: &[String; 2]| {
            [
                "count(*)".to_owned(),
                format!("var_pop({x})"),
                format!("var_pop({y})"),
                format!("covar_pop({x}, {y})"),
            ]
            .map(|aggregate| {
                format!("{aggregate} FILTER (WHERE {selects} AND {x} IS NOT NULL AND {y} IS NOT NULL)")
            })
        };
        Self {
            selected: format!("count_if({selects})"),
            failed: probe
                .complies
                .as_ref()
                .map(|complies| failures(&format!("(NOT {selects} OR {complies})"))),
            extremes: probe.extremes_of.as_ref().map(extremes),
            totals: probe.totals_of.each_ref().map(|column| column.as_ref().map(total)),
            spread: probe.spread_of.as_ref().map(spread),
            number: probe.number.clone(),
            unpairable: probe.unpairable.clone(),
        }
    }

    fn all(self) -> impl Iterator<Item = String> {
        let single = [Some(self.selected), self.failed, self.number].into_iter().flatten();
        let pairs = self.totals.into_iter().chain([self.extremes, self.unpairable]).flatten().flatten();
        single.chain(pairs).chain(self.spread.into_iter().flatten())
    }
}

/// In a type whose sum neither overflows nor loses digits.
fn addend(Term { sql, kind }: &Term) -> String {
    match kind {
        whole if is_whole(whole) => format!("CAST({sql} AS decimal(38,0))"),
        floating if is_floating(floating) => format!("CAST({sql} AS double)"),
        _ => sql.clone(),
    }
}

fn failures(complies: &str) -> String {
    format!("count_if(NOT {complies})")
}

fn probes(plans: &[Plan]) -> impl Iterator<Item = &Probe> {
    plans.iter().flat_map(|plan| plan.probes.iter().flatten())
}

fn aggregates(plans: &[Plan]) -> Vec<String> {
    let of_rules = plans.iter().filter_map(|plan| match &plan.verdict {
        Some(Verdict::Complies(complies)) => Some(failures(complies)),
        _ => None,
    });
    let of_probes = probes(plans).flat_map(|probe| Aggregates::of(probe).all());
    let mut aggregates: Vec<_> = of_probes.chain(of_rules).chain([ROWS.to_owned()]).collect();
    aggregates.sort();
    aggregates.dedup();
    aggregates
}

fn statement(source: &str, plans: &[Plan], aggregates: &[String]) -> String {
    let windows: Vec<_> = probes(plans).filter_map(|probe| probe.window.as_deref()).collect();
    let records = if windows.is_empty() {
        source.to_owned()
    } else {
        format!("(SELECT *, {} FROM {source} AS {PRIMARY})", windows.join(", "))
    };
    format!("SELECT {} FROM {records}", aggregates.join(", "))
}

impl Scan {
    /// The bytes of its statement.
    pub(crate) fn length(source: &str, plans: &[Plan]) -> usize {
        statement(source, plans, &aggregates(plans)).len()
    }

    pub(crate) fn run(engine: &dyn SqlEngine, source: &str, plans: &[Plan]) -> Result<Self, RemoteError> {
        let aggregates = aggregates(plans);
        let answer = Answer::of(engine.query(&statement(source, plans, &aggregates))?)?;
        let keys: Vec<_> = probes(plans).filter_map(|probe| probe.key.as_ref()).collect();
        Ok(Self { aggregates, answer, census: Census::take(engine, source, &keys)? })
    }

    pub(crate) fn rows(&self) -> Result<u64, RemoteError> {
        self.count(ROWS)
    }

    pub(crate) fn failed_rows(&self, plan: &Plan) -> Result<u64, RemoteError> {
        match (&plan.verdict, &plan.probes[..]) {
            (Some(Verdict::Complies(complies)), _) => self.count(&failures(complies)),
            (Some(Verdict::ByKeys), [Ok(Probe { key: Some(key), .. })]) => Ok(self.census.failed_rows(key)),
            _ => Ok(0),
        }
    }

    pub(crate) fn measurement(&self, probe: &Probe) -> Result<Measurement, RemoteError> {
        let Aggregates { selected, failed, extremes, totals, spread, number, unpairable } =
            Aggregates::of(probe);
        let mut measured = Measurement { selected: self.count(&selected)?, ..Measurement::default() };
        if let Some(failed) = failed {
            measured.failed = self.count(&failed)?;
        }
        if let Some([least, greatest]) = extremes {
            measured.extremes = self.number(&least)?.zip(self.number(&greatest)?);
        }
        for (total, aggregates) in measured.totals.iter_mut().zip(totals) {
            if let Some([count, sum]) = aggregates {
                *total = (self.count(&count)?, self.number(&sum)?.unwrap_or(0.0));
            }
        }
        if let Some([count, moments @ ..]) = spread {
            let [xx, yy, xy] =
                moments.map(|moment| self.number(&moment).map(|value| value.unwrap_or(f64::NAN)));
            measured.spread = (self.count(&count)?, [xx?, yy?, xy?]);
        }
        if let Some(number) = number {
            measured.number = self.number(&number)?;
        }
        if let Some([ours, theirs]) = unpairable {
            measured.unpairable = [self.count(&ours)?, self.count(&theirs)?];
        }
        measured.keys = probe.key.as_ref().map(|key| self.census.counts(key)).unwrap_or_default();
        Ok(measured)
    }

    fn place(&self, aggregate: &str) -> Result<usize, RemoteError> {
        let place = self.aggregates.binary_search_by(|known| known.as_str().cmp(aggregate)).ok();
        place.filter(|place| *place < self.answer.0.len()).ok_or_else(garbled)
    }

    fn count(&self, aggregate: &str) -> Result<u64, RemoteError> {
        self.answer.count(self.place(aggregate)?)
    }

    fn number(&self, aggregate: &str) -> Result<Option<f64>, RemoteError> {
        self.answer.text(self.place(aggregate)?).map(|text| text.parse().map_err(|_| garbled())).transpose()
    }
}

pub(crate) struct Answer(pub(crate) SqlRow);

impl Answer {
    pub(crate) fn of(rows: Vec<SqlRow>) -> Result<Self, RemoteError> {
        <[_; 1]>::try_from(rows).map(|[row]| Self(row)).map_err(|_| garbled())
    }

    pub(crate) fn text(&self, place: usize) -> Option<&str> {
        self.0.get(place)?.as_deref()
    }

    pub(crate) fn count(&self, place: usize) -> Result<u64, RemoteError> {
        self.text(place).and_then(|text| text.parse().ok()).ok_or_else(garbled)
    }
}

pub(crate) fn garbled() -> RemoteError {
    RemoteError::Unfit(
        "the engine's answer does not fit the query; check that it is Athena or Trino".to_owned(),
    )
}
