//! What rules share while they are bound to the data, so that nothing is compiled or fetched twice.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Fields};
use lakegate_dqdl::Check;
use lakegate_model::HistoryPoint;
use lakegate_model::text::counted;
use lakegate_reader::{ReadError, Records, arrow_schema};
use lakegate_sql::Predicate;
use lakegate_sql::column::{ColumnPath, described, missing};

use crate::context::{Checks, Context};
use crate::dynamic::latest;
use crate::error::{BindError, RuleError};
use crate::groups::Grouping;
use crate::histogram::Histogram;
use crate::keys::KeyFrequencies;
use crate::measurement::{Measurement, Measurements};
use crate::scope::filter_of;

/// Runs that lack a series, such as those of unreadable objects, are skipped, but only so many.
pub(crate) const MAX_GAPS_IN_HISTORY: usize = 100;

#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) records: Records,
    pub(crate) fields: Fields,
    /// `None` for the data under test.
    alias: Option<String>,
}

impl Table {
    fn new(records: &Records, alias: Option<&str>) -> Self {
        let fields = arrow_schema(records.schema()).fields().clone();
        Self { records: records.clone(), fields, alias: alias.map(str::to_owned) }
    }

    pub(crate) fn column(&self, name: &str) -> Result<ColumnPath, RuleError> {
        ColumnPath::find(&self.fields, name).ok_or_else(|| self.unfit(&missing(&self.fields, name)))
    }

    /// A column that has been null so far may yet be of any type.
    pub(crate) fn column_of(
        &self,
        name: &str,
        fits: fn(&DataType) -> bool,
        wanted: &str,
    ) -> Result<ColumnPath, RuleError> {
        let column = self.column(name)?;
        if column.kind.is_null() || fits(&column.kind) {
            return Ok(column);
        }
        let found = described(&column.kind);
        Err(self.unfit(&format!(
            "`{name}` holds {found}, but the rule needs {wanted}; declare its type under `columns`, or with `--column`"
        )))
    }

    pub(crate) fn numbers(&self, name: &str) -> Result<ColumnPath, RuleError> {
        self.column_of(name, DataType::is_numeric, "numbers")
    }

    fn unfit(&self, message: &str) -> RuleError {
        RuleError::unfit(
            self.alias.as_ref().map_or(message.to_owned(), |alias| format!("in `{alias}`, {message}")),
        )
    }
}

/// A dataset that has been read to its end, so that its schema is certain.
#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) table: Table,
    pub(crate) rows: u64,
}

pub(crate) struct Binder<'a> {
    pub(crate) primary: Table,
    pub(crate) context: &'a Context<'a>,
    pub(crate) key_frequencies: Vec<Arc<KeyFrequencies>>,
    pub(crate) histograms: Vec<Arc<Histogram>>,
    /// Of the rule that is being bound.
    pub(crate) grouping: Option<Arc<Grouping>>,
    pub(crate) notices: Vec<String>,
    /// They replace the records, if the counting was pushed down.
    pub(crate) measurements: Option<&'a Measurements>,
    pub(crate) checks: Checks,
    filters: HashMap<String, Arc<Predicate>>,
    references: HashMap<String, Reference>,
    history: Arc<[HistoryPoint]>,
    history_asked: usize,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(records: &Records, context: &'a Context<'a>) -> Self {
        Self {
            primary: Table::new(records, None),
            context,
            key_frequencies: Vec::new(),
            histograms: Vec::new(),
            grouping: None,
            notices: Vec::new(),
            measurements: None,
            checks: Checks::default(),
            filters: HashMap::new(),
            references: HashMap::new(),
            history: Arc::default(),
            history_asked: 0,
        }
    }

    pub(crate) fn measured(&self, check: &Check) -> Option<Measurement> {
        self.measurements?.of(check).ok()
    }

    pub(crate) fn filter(&mut self, check: &Check) -> Result<Option<Arc<Predicate>>, RuleError> {
        let Some(sql) = filter_of(check, self.checks.delete_when.as_deref()) else { return Ok(None) };
        if !self.filters.contains_key(&sql) {
            let predicate = Predicate::bind(&sql, &self.primary.fields, self.context.now)
                .map_err(|fault| RuleError::new(format!("in `where`, {fault}")))?;
            self.filters.insert(sql.clone(), Arc::new(predicate));
        }
        Ok(self.filters.get(&sql).cloned())
    }

    /// A count of the keys in `columns`, which is taken once all rules are bound.
    pub(crate) fn frequencies(
        &mut self,
        check: &Check,
        columns: Vec<ColumnPath>,
        grouping: Option<Arc<Grouping>>,
    ) -> Result<Arc<KeyFrequencies>, RuleError> {
        let frequencies = KeyFrequencies::new(columns, self.filter(check)?, grouping)?;
        if let Some(measured) = self.measured(check) {
            frequencies.adopt(measured.keys);
        }
        let known =
            self.key_frequencies.iter().position(|known| known.is_like(&frequencies)).unwrap_or_else(|| {
                self.key_frequencies.push(Arc::new(frequencies));
                self.key_frequencies.len() - 1
            });
        Ok(Arc::clone(&self.key_frequencies[known]))
    }

    pub(crate) fn reference(&mut self, alias: &str) -> Result<Reference, BindError> {
        let unknown =
            || format!("there is no dataset `{alias}`; add it to `references`, or pass `--reference`");
        Ok(self.find_reference(alias)?.ok_or_else(|| RuleError::unfit(unknown()))?)
    }

    pub(crate) fn find_reference(&mut self, alias: &str) -> Result<Option<Reference>, BindError> {
        if !self.references.contains_key(alias) {
            let reference = if alias.eq_ignore_ascii_case("primary") {
                Reference { rows: count_records(&self.primary.records)?.0, table: self.primary.clone() }
            } else if let Some(reference) = self.open_reference(alias).map_err(BindError::of_other_data)? {
                reference
            } else {
                return Ok(None);
            };
            self.references.insert(alias.to_owned(), reference);
        }
        Ok(self.references.get(alias).cloned())
    }

    fn open_reference(&mut self, alias: &str) -> Result<Option<Reference>, ReadError> {
        let Some(records) = (self.context.reference)(alias)? else { return Ok(None) };
        let (table, (rows, malformed)) = records.retry_with_full_inference(
            |error| matches!(error, ReadError::SchemaMismatch),
            |records| Ok((Table::new(records, Some(alias)), count_records(records)?)),
        )?;
        if malformed > 0 {
            self.notices
                .push(format!("rules do not see {} of `{alias}`", counted(malformed, "malformed record")));
        }
        Ok(Some(Reference { table, rows }))
    }

    /// At least the latest `runs`, if there are so many, newest first.
    pub(crate) fn history(&mut self, runs: usize) -> Result<Arc<[HistoryPoint]>, BindError> {
        let may_be_more = self.history.len() >= self.history_asked;
        if runs > self.history_asked && may_be_more && !self.context.is_backfill {
            self.history = (self.context.history)(runs)?.into();
            self.history_asked = runs;
        }
        Ok(Arc::clone(&self.history))
    }

    /// At most `count` values of a series, newest first.
    pub(crate) fn latest(&mut self, series: &str, count: usize) -> Result<Vec<f64>, BindError> {
        match latest(&self.history(count)?, series, count, count) {
            (values, true) => Ok(values),
            _ => {
                let runs = count.saturating_add(MAX_GAPS_IN_HISTORY);
                Ok(latest(&self.history(runs)?, series, count, runs).0)
            }
        }
    }

    /// As far as it has been read.
    pub(crate) fn known_history(&self) -> Arc<[HistoryPoint]> {
        Arc::clone(&self.history)
    }
}

/// Those that could be read, and those that are malformed.
fn count_records(records: &Records) -> Result<(u64, u64), ReadError> {
    let (mut rows, mut malformed) = (0, 0);
    records.scan(
        |batch| Ok::<_, ReadError>((batch.records.num_rows(), batch.rejected.len())),
        |(accepted, rejected)| {
            rows += accepted as u64;
            malformed += rejected as u64;
            Ok(())
        },
    )?;
    Ok((rows, malformed))
}
