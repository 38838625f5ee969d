use std::sync::Arc;
use std::time::Instant;

use lakegate_config::{Audit, Config, Reference};
use lakegate_context::{Environment, Error, Result};
use lakegate_model::Location;
use lakegate_model::services::{ServiceError, SqlDialect, SqlRow};
use lakegate_pipeline::evaluation_error;
use lakegate_rules::Context;

use crate::pushdown;
use crate::pushdown::{RemoteError, SqlEngine};
use crate::result::{TableEvaluation, table_of};

pub type Athena<'a> = &'a dyn Fn(Option<&str>, Option<&Location>) -> Arc<dyn SqlEngine>;

/// An engine whose statements end with the caller's time, or when the caller is cancelled.
pub(crate) struct Bounded<'a> {
    pub(crate) engine: Arc<dyn SqlEngine>,
    pub(crate) environment: &'a Environment,
}

pub(crate) fn has_time(environment: &Environment) -> bool {
    !environment.cancel.is_cancelled()
        && environment.deadline.is_none_or(|deadline| Instant::now() < deadline)
}

impl SqlEngine for Bounded<'_> {
    fn dialect(&self) -> SqlDialect {
        self.engine.dialect()
    }

    fn query_while(&self, sql: &str, is_wanted: &dyn Fn() -> bool) -> Result<Vec<SqlRow>, ServiceError> {
        self.engine.query_while(sql, &|| has_time(self.environment) && is_wanted())
    }
}

pub(crate) fn evaluate(
    engine: &dyn SqlEngine,
    config: &Config,
    audit: &Audit,
    context: &Context,
) -> Result<TableEvaluation> {
    let table = table_of(audit)?;
    let lacking = || Error::Invalid(format!("the audit `{}` has no rules; give it `rules`", audit.name));
    let ruleset = audit.settings.ruleset.as_ref().ok_or_else(lacking)?;
    let references = audit.settings.references.iter().filter_map(|(alias, reference)| {
        let Reference::Dataset(name) = reference else { return None };
        Some((alias.clone(), config.dataset(name)?.table.clone()?))
    });
    let (report, records) = pushdown::evaluate(engine, table, &references.collect(), ruleset, context)?;
    Ok(TableEvaluation { source: table.to_string(), records, report })
}

impl From<RemoteError> for Error {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::Service(error) => error.into(),
            RemoteError::Engine(error) => evaluation_error(error),
            RemoteError::Unfit(message) => Self::Invalid(message),
        }
    }
}
