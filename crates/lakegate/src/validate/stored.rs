//! A dataset's settings, held against the schema that its loads have stored.

use std::ops::Range;

use lakegate_config::{Dataset, TableFormat};
use lakegate_context::{DatasetContext, Error};
use lakegate_model::{Diagnostic, IcebergCatalog, ReadOptions, Schema};
use lakegate_pipeline::{Cleaning, DedupeKey};
use lakegate_privacy::{Mask, unmatched_names};
use lakegate_reader::{ReadError, Records, SchemaHints, arrow_schema};
use lakegate_rules::lint_schema;
use lakegate_sql::check_predicate_on;
use lakegate_sql::column::{ColumnPath, missing};
use lakegate_table::{TableState, known_columns, stored_schema};

use crate::Result;

/// What `run` would refuse is an error. What would fail on the stored columns is a warning, since the next object
/// may bring others.
pub(super) fn findings(cx: DatasetContext, online: bool) -> Result<Vec<Diagnostic>> {
    let stored = match stored_schema(cx) {
        Ok(Some(stored)) => stored,
        Ok(None) => return Ok(Vec::new()),
        Err(error @ Error::PartitioningChanged { .. }) => return Ok(refusal(cx, &["partition_by"], &error)),
        Err(error @ Error::ForeignTable { .. }) => return Ok(refusal(cx, &["table"], &error)),
        Err(error @ Error::Displaced(_)) => return Ok(refusal(cx, &[], &error)),
        Err(error) => return Err(error.into()),
    };
    let mut findings = about_table(cx, online)?;
    if !stored.columns.is_empty() {
        findings.extend(about_columns(cx, stored)?);
    }
    Ok(findings)
}

/// The format that the config asks for, if it says.
pub(crate) fn stated_format(dataset: &Dataset) -> Option<TableFormat> {
    dataset.table_format.or(dataset.catalog.as_ref().map(|_| TableFormat::Iceberg))
}

fn place(cx: DatasetContext, keys: &[&str]) -> Range<usize> {
    cx.config.span_of(&[&["datasets", cx.dataset.name.as_str()], keys].concat())
}

fn refusal(cx: DatasetContext, keys: &[&str], error: &Error) -> Vec<Diagnostic> {
    vec![Diagnostic::error(&cx.config.source, place(cx, keys), error.to_string())]
}

fn about_table(cx: DatasetContext, online: bool) -> Result<Vec<Diagnostic>> {
    let (state, name) = (TableState::load(cx)?, &cx.dataset.name);
    let warning = |key, message| Diagnostic::warning(&cx.config.source, place(cx, &[key]), message);
    let formats = match (stated_format(cx.dataset), &state.metadata().iceberg) {
        (Some(TableFormat::Iceberg), None) => Some(("plain Parquet", "Iceberg")),
        (Some(TableFormat::Parquet), Some(_)) => Some(("Iceberg", "plain Parquet")),
        _ => None,
    };
    let unconverted = formats.map(|(stored, wanted)| {
        let key = if cx.dataset.table_format.is_some() { "table_format" } else { "catalog" };
        warning(
            key,
            format!("the table of `{name}` stays {stored} until `lakegate migrate {name}` makes it {wanted}"),
        )
    });
    let reaches_table = online || state.metadata().iceberg == Some(IcebergCatalog::Folder);
    // No edit of the config mends a table that is gone, so that must not keep one from being published.
    let unusable = reaches_table
        .then(|| state.iceberg().err())
        .flatten()
        .map(|error| warning("table", error.to_string()));
    Ok(unconverted.into_iter().chain(unusable).collect())
}

fn about_columns(cx: DatasetContext, stored: Schema) -> Result<Vec<Diagnostic>> {
    let DatasetContext { config, dataset, .. } = cx;
    let warning = |key, message: String| Diagnostic::warning(&config.source, place(cx, &[key]), message);
    let mut known = SchemaHints { stored: Some(stored), ..known_columns(dataset, None) };
    let opened = Cleaning::plan(dataset, &mut known)
        .and_then(|cleaning| Ok((cleaning, Records::open(Vec::new(), &ReadOptions::default(), &known)?)));
    let (cleaning, arriving) = match opened {
        Err(ReadError::TypeConflict { column, declared, stored }) => {
            let (dataset, declared, stored) = (dataset.name.clone(), declared.into(), stored.into());
            let error = Error::TypeChanged { dataset, column: column.clone(), declared, stored };
            return Ok(refusal(cx, &["columns", &column], &error));
        }
        opened => opened?,
    };
    let now = cx.now();
    let cleaned = match cleaning.apply(&arriving, now) {
        Ok(cleaned) => cleaned,
        Err(fault) => return Ok(vec![warning("clean", fault)]),
    };

    let unmatched = unmatched_names(dataset, cleaned.schema()).into_iter();
    let mut findings: Vec<_> = unmatched.map(|message| warning("sensitive", message)).collect();
    if !dataset.dedupe_by.is_empty() {
        findings.extend(DedupeKey::bind(dataset, &cleaned).err().map(|fault| warning("dedupe_by", fault)));
    }
    if let Some(upsert) = &dataset.upsert {
        let schema = arrow_schema(cleaned.schema());
        // The table has more columns than arrive.
        let is_added = |name: &str| name.starts_with("lakegate_") || name == "event_date";
        let named = upsert.key.iter().chain(&upsert.latest_by).filter(|name| !is_added(name));
        let unknown = named.filter(|name| ColumnPath::find(schema.fields(), name).is_none());
        findings.extend(unknown.map(|name| warning("upsert", missing(schema.fields(), name))));
        let fault = upsert.delete_when.iter().find_map(|sql| check_predicate_on(sql, cleaned.schema()).err());
        findings.extend(fault.map(|fault| {
            Diagnostic::warning(&config.source, upsert.delete_when_span.clone(), fault.message)
        }));
    }
    for configured in &dataset.expectations {
        if let Err(fault) = check_predicate_on(&configured.expectation.sql, cleaned.schema()) {
            let found =
                Diagnostic::warning(&config.source, configured.span_in_config(fault.span), fault.message);
            findings.push(Diagnostic { help: fault.help, ..found });
        }
    }
    for ruleset in dataset.ruleset.iter().flat_map(|ruleset| ruleset.parts()) {
        let mask = Mask::for_storage(dataset);
        let found = lint_schema(ruleset, &cleaned, now, &|column| mask.hides(column));
        findings.extend(found.map_err(lakegate_pipeline::evaluation_error)?);
    }
    Ok(findings)
}
