use lakegate_sql::column::ColumnPath;

use super::prelude::*;
use super::statistics;
use crate::groups::Grouping;
use crate::observation::States;
use crate::state::Sum;

pub(super) const AGGREGATE_MATCH: Definition = Definition {
    measures: "One `sum` or `avg` divided by another. 0/0 is 1, and anything else divided by 0 is 0.",
    series_by_arguments: true,
    ..Definition::new(Dimension::Consistency, "Column.a,b.AggregateMatch", bind)
};

struct Aggregate {
    name: String,
    is_mean: bool,
    source: Source,
}

enum Source {
    Primary(ColumnPath),
    /// One for each group.
    Reference(Vec<Sum>),
}

fn bind(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let (first, second) = (aggregate(&argument(check, 0), binder)?, aggregate(&argument(check, 1), binder)?);
    let names = if first.name == second.name {
        first.name.clone()
    } else {
        format!("{},{}", first.name, second.name)
    };
    Ok(Metric::new(format!("Column.{names}.AggregateMatch"), Ratio([first, second])))
}

fn aggregate(written: &str, binder: &mut Binder) -> Result<Aggregate, BindError> {
    let call = written.trim().strip_suffix(')').and_then(|call| call.split_once('('));
    let (is_mean, path) = match call.map(|(function, path)| (function.trim().to_lowercase(), path.trim())) {
        Some((function, path)) if matches!(function.as_str(), "sum" | "avg") => (function == "avg", path),
        _ => {
            return Err(
                RuleError::new(format!("`{written}` is neither `sum(column)` nor `avg(column)`")).into()
            );
        }
    };
    let (name, source) = match path.rsplit_once('.') {
        Some((alias, name)) if alias.eq_ignore_ascii_case("primary") => {
            (name, Source::Primary(binder.primary.numbers(name)?))
        }
        Some((alias, name))
            if binder.find_reference(alias)?.is_some() || binder.primary.column(path).is_err() =>
        {
            (
                name,
                Source::Reference(totals(&binder.reference(alias)?.table, name, binder.grouping.as_deref())?),
            )
        }
        _ => (path, Source::Primary(binder.primary.numbers(path)?)),
    };
    Ok(Aggregate { name: name.to_owned(), is_mean, source })
}

fn totals(table: &Table, name: &str, grouping: Option<&Grouping>) -> Result<Vec<Sum>, BindError> {
    let column = table.numbers(name)?;
    let add = |all: &BooleanBuffer, batch: &RecordBatch, mut totals: States<Sum>| {
        Addends::of(&column.read(batch)?)?.add_to(all, &mut totals, |total| total);
        Ok(())
    };
    if let Some(grouping) = grouping {
        return grouping.fold(table, add);
    }
    let mut totals = vec![Sum::default()];
    table.records.scan(Ok::<_, BindError>, |batch| {
        add(&BooleanBuffer::new_set(batch.records.num_rows()), &batch.records, States(&mut totals, None))
    })?;
    Ok(totals)
}

struct Ratio([Aggregate; 2]);

impl Accumulator for Ratio {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        let mut observation = Observation::default();
        for (aggregate, addends) in self.0.iter().zip(&mut observation.totals_of) {
            if let Source::Primary(column) = &aggregate.source {
                *addends = Some(Addends::of(&column.read(batch)?)?);
            }
        }
        Ok(observation)
    }

    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        let [first, second] = [0, 1].map(|side| {
            let Aggregate { is_mean, source, .. } = &self.0[side];
            let total = match source {
                Source::Reference(totals) => totals.get(state.group).copied().unwrap_or_default(),
                Source::Primary(_) => state.totals[side],
            };
            if *is_mean && total.count > 0 { total.mean() } else { total.sum() }
        });
        let ratio = if second == 0.0 { (first == 0.0).into() } else { first / second };
        Ok(Some(statistics::statistic("ratio", ratio)))
    }
}
