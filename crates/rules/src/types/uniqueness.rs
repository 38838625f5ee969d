use std::sync::Arc;

use lakegate_model::text::{counted, listed};

use super::prelude::*;
use super::statistics;
use crate::context::IsLoaded;
use crate::groups::GroupId;
use crate::keys::{Counts, KeyFrequencies};

pub(super) const UNIQUENESS: Definition = Definition {
    measures: "Keys that occur once, divided by the records whose key is not wholly null.",
    record_passes: Some("its key occurs once: every copy fails, and so do two or more null keys"),
    anomalies: Some(MetricKind::Share),
    ..Definition::new(Dimension::Uniqueness, "Column.c.Uniqueness Multicolumn.a,b.Uniqueness", uniqueness)
};

pub(super) const IS_UNIQUE: Definition = Definition {
    measures: "Whether no key is repeated. Null keys do not fail the rule.",
    record_passes: Some("its key occurs once: every copy fails, and so do two or more null keys"),
    ..Definition::new(Dimension::Uniqueness, "Column.c.Uniqueness Multicolumn.a,b.Uniqueness", uniqueness)
};

pub(super) const IS_PRIMARY_KEY: Definition = Definition {
    measures: "Whether no key is repeated and no part of a key is null.",
    record_passes: Some("its key occurs once and has no null part"),
    ..Definition::new(
        Dimension::Uniqueness,
        "Column.c.Uniqueness Multicolumn.a,b.Uniqueness Column.c.Completeness",
        uniqueness,
    )
};

pub(super) const UNIQUE_VALUE_RATIO: Definition = Definition {
    measures: "Values that occur once, divided by the distinct values. Nulls are left out.",
    record_passes: Some("its value occurs once"),
    anomalies: Some(MetricKind::Share),
    ..Definition::new(Dimension::Uniqueness, "Column.c.UniqueValueRatio", uniqueness)
};

pub(super) const DISTINCT_VALUES_COUNT: Definition = Definition {
    measures: "The number of distinct values. Null counts as one.",
    anomalies: Some(MetricKind::Volume),
    ..Definition::new(Dimension::Accuracy, "Column.c.DistinctValuesCount", variety)
};

pub(super) const ENTROPY: Definition = Definition {
    measures: "The Shannon entropy of the values that are not null, by the natural logarithm.",
    anomalies: Some(MetricKind::Other),
    ..Definition::new(Dimension::Accuracy, "Column.c.Entropy", variety)
};

fn frequencies(check: &Check, binder: &mut Binder) -> Result<Arc<KeyFrequencies>, RuleError> {
    let columns =
        arguments(check).iter().map(|name| binder.primary.column(name)).collect::<Result<_, _>>()?;
    binder.frequencies(check, columns, binder.grouping.clone())
}

fn uniqueness(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let (names, rule_type) = (arguments(check), check.rule_type);
    let metric = if rule_type == RuleType::UniqueValueRatio { "UniqueValueRatio" } else { "Uniqueness" };
    let is_loaded =
        binder.checks.loaded.iter().find(|(scoped, _)| scoped == check).map(|(_, it)| Arc::clone(it));
    if is_loaded.is_some() && binder.grouping.is_some() {
        return Err(RuleError::new(
            "a rule on the whole dataset takes no `by`; add those columns to its key",
        )
        .into());
    }
    Ok(Metric::new(
        column_metric(&names, metric),
        Uniqueness { frequencies: frequencies(check, binder)?, is_loaded, names, rule_type },
    ))
}

struct Uniqueness {
    frequencies: Arc<KeyFrequencies>,
    is_loaded: Option<IsLoaded>,
    names: Vec<String>,
    rule_type: RuleType,
}

impl Accumulator for Uniqueness {
    fn observe(&self, batch: &RecordBatch) -> Observed {
        let census = self.frequencies.census()?;
        if self.is_loaded.is_none() && census.is_flawless() {
            return Ok(BooleanBuffer::new_set(batch.num_rows()).into());
        }
        let keys = self.frequencies.keys(batch)?;
        let mut once = !&census.repeated.find(&keys.keys)?;
        let loaded = self.is_loaded.as_ref().map(|is_loaded| is_loaded(batch)).transpose()?;
        let loaded = loaded.map(|loaded| &loaded & &once);
        loaded.iter().for_each(|loaded| once = &once & &!loaded);
        let blank = keys.blank();
        let is_one_of_many = |row: usize| {
            blank.value(row) && census.group(usize::from(keys.keys[row] as GroupId)).nulls.blank_keys > 1
        };
        let complies = match self.rule_type {
            RuleType::IsPrimaryKey => &once & &keys.complete(),
            _ => &once & &!&BooleanBuffer::collect_bool(blank.len(), is_one_of_many),
        };
        Ok(Observation { loaded, ..complies.into() })
    }

    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        let counts = self.frequencies.census()?.group(state.group);
        let (total, noun) = match self.rule_type {
            RuleType::UniqueValueRatio => (counts.distinct(), "distinct value"),
            _ => (counts.keyed(), "record"),
        };
        let or_loaded = if state.loaded > 0 { " or loaded already" } else { "" };
        let complaint = format!("{} is repeated{or_loaded}", listed(&self.names));
        let measured =
            MetricValue::share(total - counts.single().saturating_sub(state.loaded), total, noun, &complaint);
        Ok(match self.rule_type {
            RuleType::IsPrimaryKey if state.selected > 0 => {
                Some(self.as_primary_key(measured, counts, state.selected))
            }
            _ => measured,
        })
    }
}

impl Uniqueness {
    fn as_primary_key(&self, uniqueness: Option<MetricValue>, counts: &Counts, records: u64) -> MetricValue {
        let mut measured = uniqueness.unwrap_or_else(|| MetricValue::new(f64::NAN, ""));
        let mut flaws = Vec::from_iter((measured.value < 1.0).then(|| measured.description.clone()));
        for (name, nulls) in self.names.iter().zip((0..).map(|part| counts.nulls.in_part(part))) {
            if let Some(completeness) =
                MetricValue::share(nulls, records, "record", &format!("`{name}` is null"))
            {
                measured = measured.with(format!("Column.{name}.Completeness"), completeness.value);
                flaws.extend((nulls > 0).then_some(completeness.description));
            }
        }
        MetricValue { is_flawed: !flaws.is_empty(), description: flaws.join("; "), ..measured }
    }
}

/// `DistinctValuesCount` and `Entropy`.
fn variety(check: &Check, binder: &mut Binder) -> Result<Metric, BindError> {
    let accumulator = Variety { frequencies: frequencies(check, binder)?, rule_type: check.rule_type };
    Ok(Metric::new(column_metric(&arguments(check), check.rule_type.name()), accumulator))
}

struct Variety {
    frequencies: Arc<KeyFrequencies>,
    rule_type: RuleType,
}

impl Accumulator for Variety {
    fn read(&self, state: &MetricState, _: &[String]) -> Result<Option<MetricValue>, RuleError> {
        let counts = self.frequencies.census()?.group(state.group);
        if self.rule_type == RuleType::Entropy {
            return Ok((counts.keyed() > 0).then(|| statistics::statistic("entropy", counts.entropy())));
        }
        let distinct = counts.distinct() + u64::from(counts.nulls.any());
        Ok(Some(MetricValue::new(distinct as f64, format!("found {}", counted(distinct, "distinct value")))))
    }
}
