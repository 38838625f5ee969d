//! The table of rule types. Each file holds the [`Definition`] of a type, or of several that share their code.

mod aggregate_match;
mod completeness;
mod compliance;
mod custom_sql;
mod data_type;
mod distribution;
mod file_selection;
mod files;
mod indirect;
mod matching;
mod prelude;
#[cfg(test)]
mod reference;
mod schema;
mod statistics;
mod temporal;
mod uniqueness;
mod values;

use lakegate_dqdl::{Check, Condition, Number, Ordered, RuleType};
use lakegate_model::text::{counted, listed, nearest};

use crate::anomaly::MetricKind;
use crate::definition::{ConditionOn, Definition};
use crate::error::RuleError;

pub(crate) use self::custom_sql::QUERY_METRIC;
pub use self::data_type::is_date_format;
pub(crate) use self::distribution::watched as bind_watched_distribution;
pub use self::matching::Pairing;
pub(crate) use self::temporal::resolve as resolve_instants;
pub(crate) use self::values::texts;

pub(crate) fn definition(rule_type: RuleType) -> &'static Definition {
    match rule_type {
        RuleType::RowCount => &schema::ROW_COUNT,
        RuleType::ColumnCount => &schema::COLUMN_COUNT,
        RuleType::ColumnExists => &schema::COLUMN_EXISTS,
        RuleType::ColumnNamesMatchPattern => &schema::COLUMN_NAMES_MATCH_PATTERN,
        RuleType::Completeness => &completeness::COMPLETENESS,
        RuleType::IsComplete => &completeness::IS_COMPLETE,
        RuleType::Uniqueness => &uniqueness::UNIQUENESS,
        RuleType::IsUnique => &uniqueness::IS_UNIQUE,
        RuleType::IsPrimaryKey => &uniqueness::IS_PRIMARY_KEY,
        RuleType::UniqueValueRatio => &uniqueness::UNIQUE_VALUE_RATIO,
        RuleType::DistinctValuesCount => &uniqueness::DISTINCT_VALUES_COUNT,
        RuleType::Entropy => &uniqueness::ENTROPY,
        RuleType::Mean => &statistics::MEAN,
        RuleType::Sum => &statistics::SUM,
        RuleType::StandardDeviation => &statistics::STANDARD_DEVIATION,
        RuleType::Variance => &statistics::VARIANCE,
        RuleType::ColumnCorrelation => &statistics::COLUMN_CORRELATION,
        RuleType::ColumnLength => &values::COLUMN_LENGTH,
        RuleType::ColumnValues => &values::COLUMN_VALUES,
        RuleType::ColumnDataType => &data_type::COLUMN_DATA_TYPE,
        RuleType::DataFreshness => &temporal::DATA_FRESHNESS,
        RuleType::CustomSql => &custom_sql::CUSTOM_SQL,
        RuleType::ReferentialIntegrity => &matching::REFERENTIAL_INTEGRITY,
        RuleType::DatasetMatch => &matching::DATASET_MATCH,
        RuleType::SchemaMatch => &schema::SCHEMA_MATCH,
        RuleType::RowCountMatch => &schema::ROW_COUNT_MATCH,
        RuleType::AggregateMatch => &aggregate_match::AGGREGATE_MATCH,
        RuleType::DetectAnomalies => &indirect::DETECT_ANOMALIES,
        RuleType::AllStatistics => &indirect::ALL_STATISTICS,
        RuleType::Distribution => &distribution::DISTRIBUTION,
        RuleType::FileFreshness => &files::FILE_FRESHNESS,
        RuleType::FileSize => &files::FILE_SIZE,
        RuleType::FileUniqueness => &files::FILE_UNIQUENESS,
        RuleType::FileMatch => &files::FILE_MATCH,
    }
}

pub(crate) fn is_row_level(check: &Check) -> bool {
    let definition = definition(check.rule_type);
    let gives_a_number = definition.condition_on == ConditionOn::QueryResult && check.condition.is_some();
    definition.record_passes.is_some() && !gives_a_number
}

pub(crate) fn takes_groups(check: &Check) -> bool {
    let watched = watched(check).ok().flatten();
    let definition = definition(watched.as_ref().unwrap_or(check).rule_type);
    definition.takes_groups && (definition.condition_on != ConditionOn::QueryResult || is_row_level(check))
}

/// Whether a group without records has a value for it, which is 0.
pub(crate) fn is_volume(check: &Check) -> bool {
    let watched = watched(check).ok().flatten();
    definition(watched.as_ref().unwrap_or(check).rule_type).anomalies == Some(MetricKind::Volume)
}

/// The condition that is put on the metric, rather than on each value.
pub(crate) fn target_of(check: &Check) -> Option<&Ordered<Number>> {
    let is_about_values = definition(check.rule_type).condition_on == ConditionOn::EachValue;
    match check.condition.as_ref().map(|condition| &condition.value) {
        Some(Condition::Number(condition)) if !is_about_values => Some(condition),
        _ => check.threshold.as_ref().map(|threshold| &threshold.value),
    }
}

/// The check whose metrics a `DetectAnomalies` watches. `None` for any other type.
pub(crate) fn watched(check: &Check) -> Result<Option<Check>, RuleError> {
    if check.rule_type != RuleType::DetectAnomalies {
        return Ok(None);
    }
    let name = check.arguments.first().map(|name| name.value()).unwrap_or_default();
    let types = RuleType::ALL.iter().copied().filter(|known| definition(*known).anomalies.is_some());
    let names = types.clone().map(RuleType::name);
    let Some(rule_type) = types.clone().find(|known| known.name().eq_ignore_ascii_case(&name)) else {
        let help = match nearest(&name, names.clone()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use one of {}", listed(names)),
        };
        return Err(RuleError::new(format!("`DetectAnomalies` cannot watch `{name}`; {help}")));
    };
    let (arguments, signature) = (check.arguments[1..].to_vec(), rule_type.signature());
    if !signature.arguments.contains(&arguments.len()) {
        let wanted = counted(*signature.arguments.start() as u64, "argument");
        return Err(RuleError::new(format!("`\"{rule_type}\"` must be followed by {wanted}")));
    }
    Ok(Some(Check { rule_type, arguments, ..check.clone() }))
}
