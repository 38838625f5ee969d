//! Fetching a config or a ruleset, and the checks of it that need the SQL engine or the readers.

use std::sync::Arc;

use lakegate_config::{Config, Dataset, GLUE_SCHEME};
use lakegate_context::{Environment, Error, Result};
use lakegate_dqdl::Ruleset;
use lakegate_model::{Diagnostic, Diagnostics, Location, Severity, SourceText};
use lakegate_privacy::exposed_partitions;
use lakegate_store::Store;

use crate::version::version_of;

/// What is wrong only with the rules or the SQL of a dataset or an audit is left to its [`Dataset::errors`].
pub fn load_config(environment: &Environment, location: &Location) -> Result<Config> {
    let store = &*environment.store;
    let mut config = parse(store, location, read_text(store, location)?, environment.overlay.as_deref())?;
    let mut fetched = Vec::new();
    for dataset in config.evaluated() {
        let (mut rulesets, mut errors) = (Vec::new(), Vec::new());
        for name in &dataset.glue_rulesets {
            match load_glue_ruleset(environment, name) {
                Err(Error::Config(Diagnostics(findings))) => errors.extend(findings),
                Err(Error::NotFound(message)) => {
                    let (table, name) = dataset.name.split_once('.').unwrap_or(("datasets", &dataset.name));
                    errors.push(Diagnostic::error(
                        &config.source,
                        config.span_of(&[table, name, "rules"]),
                        message,
                    ));
                }
                ruleset => rulesets.push(ruleset?),
            }
        }
        fetched.push((rulesets, errors));
    }
    config
        .warnings
        .extend(fetched.iter().flat_map(|(rulesets, _)| rulesets).flat_map(|it| it.warnings.clone()));
    for (dataset, (rulesets, errors)) in config.evaluated_mut().zip(fetched) {
        if dataset.is_firehose() {
            dataset.errors.extend(rulesets.iter().flat_map(lakegate_rules::lint_record_wise));
        }
        dataset.ruleset = Ruleset::joined(dataset.ruleset.take().into_iter().chain(rulesets));
        dataset.errors.extend(errors);
    }
    let version = version_of(&config.source.text, config.environment.as_deref(), &config);
    config.evaluated_mut().for_each(|dataset| dataset.config_version = Some(version.clone()));
    Ok(config)
}

/// Checks all of `text` as if it lay at `location`. Rulesets in Glue are not fetched, so nothing may be gated by it.
pub(crate) fn check_config(
    store: &dyn Store,
    location: &Location,
    text: String,
    environment: Option<&str>,
) -> Result<Config> {
    let config = parse(store, location, text, environment)?;
    config.require_valid()?;
    Ok(config)
}

fn parse(store: &dyn Store, location: &Location, text: String, environment: Option<&str>) -> Result<Config> {
    let read_rules = |rules: &Location| match store.get(rules) {
        Ok(Some((content, _))) => Ok(content.to_vec()),
        Ok(None) => Err("it does not exist".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    let mut config = Config::parse_in(environment, location, text, &read_rules)?;

    let mut findings = config.check_read_options(&lakegate_reader::check_options);
    let source = Arc::clone(&config.source);
    let mut warnings = Vec::new();
    for dataset in config.evaluated_mut() {
        for finding in lint(dataset, &source) {
            match finding.severity {
                Severity::Error => dataset.errors.push(finding),
                // Datasets may share a rule file.
                Severity::Warning if warnings.contains(&finding) => {}
                Severity::Warning => warnings.push(finding),
            }
        }
    }
    warnings.extend(config.datasets.iter().flat_map(|dataset| exposed_partitions(&config, dataset)));
    if !findings.is_empty() {
        findings.extend(config.require_valid().err().into_iter().flat_map(|errors| errors.0));
    }
    config.warnings.extend(only_warnings(findings)?.into_iter().chain(warnings));
    Ok(config)
}

fn lint(dataset: &Dataset, source: &Arc<SourceText>) -> Vec<Diagnostic> {
    let rulesets = dataset.ruleset.iter().flat_map(Ruleset::parts);
    let mut findings: Vec<_> = rulesets.clone().flat_map(lakegate_rules::lint).collect();
    findings.extend(rulesets.filter(|_| dataset.is_firehose()).flat_map(lakegate_rules::lint_record_wise));
    for step in &dataset.clean {
        if let Err(fault) = lakegate_sql::check_predicate(&step.sql) {
            let found = Diagnostic::error(source, step.span_in_config(fault.span), fault.message);
            findings.push(Diagnostic { help: fault.help, ..found });
        }
    }
    for configured in &dataset.expectations {
        if let Err(fault) = lakegate_sql::check_predicate(&configured.expectation.sql) {
            let found = Diagnostic::error(source, configured.span_in_config(fault.span), fault.message);
            findings.push(Diagnostic { help: fault.help, ..found });
        }
    }
    if let Some(upsert) = &dataset.upsert
        && let Some(Err(fault)) = upsert.delete_when.as_deref().map(lakegate_sql::check_predicate)
    {
        let found = Diagnostic::error(source, upsert.delete_when_span.clone(), fault.message);
        findings.push(Diagnostic { help: fault.help, ..found });
    }
    findings
}

/// Reads and checks one ruleset. Messages call it `name`.
pub fn load_ruleset(store: &dyn Store, location: &Location, name: &str) -> Result<Ruleset> {
    check_ruleset(name, &read_text(store, location)?)
}

pub fn load_glue_ruleset(environment: &Environment, name: &str) -> Result<Ruleset> {
    let found = environment.rulesets.as_ref().map(|glue| glue.ruleset(name)).transpose()?.flatten();
    let text = found.ok_or_else(|| {
        Error::NotFound(format!("Glue has no ruleset `{name}`; check its name, the account and `AWS_REGION`"))
    })?;
    check_ruleset(&format!("{GLUE_SCHEME}{name}"), &text)
}

pub fn check_ruleset(name: &str, text: &str) -> Result<Ruleset> {
    let mut ruleset = lakegate_dqdl::parse(&SourceText::new(name, text.trim_start_matches('\u{feff}')))?;
    let findings = lakegate_rules::lint(&ruleset);
    ruleset.warnings.extend(only_warnings(findings)?);
    Ok(ruleset)
}

fn read_text(store: &dyn Store, location: &Location) -> Result<String> {
    let (content, _) =
        store.get(location)?.ok_or_else(|| lakegate_store::Error::NotFound(location.clone()))?;
    as_text(content.into(), location)
}

pub(crate) fn as_text(content: Vec<u8>, location: &Location) -> Result<String> {
    String::from_utf8(content)
        .map_err(|_| Error::Invalid(format!("`{location}` is not UTF-8 text; save it with that encoding")))
}

fn only_warnings(findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Diagnostics> {
    let has_errors = findings.iter().any(|finding| finding.severity == Severity::Error);
    if has_errors { Err(Diagnostics(findings)) } else { Ok(findings) }
}
