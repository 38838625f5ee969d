mod crawlers;
mod stored;

use lakegate_config::{Dataset, GLUE_SCHEME};
use lakegate_config_store::{check_ruleset, load_glue_ruleset, load_ruleset};
use lakegate_dqdl::Ruleset;
use lakegate_model::text::counted;
use lakegate_model::{Diagnostic, Diagnostics, Location, Severity};

pub(crate) use self::stored::stated_format;
use crate::{Error, Event, Lake, Options, Result, source};

/// What is right and wrong with a config or a ruleset.
#[derive(Debug)]
pub struct Validation {
    /// What it holds, in a sentence. `None` if it is invalid.
    pub summary: Option<String>,
    /// Its errors and warnings.
    pub findings: Vec<Diagnostic>,
}

impl Validation {
    /// The same with each warning as an error.
    #[must_use]
    pub fn strict(mut self) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.severity = Severity::Error);
        Self { summary: self.summary.filter(|_| self.findings.is_empty()), ..self }
    }

    fn invalid(error: Error) -> Result<Self> {
        let Error::Config(Diagnostics(findings)) = error else { return Err(error) };
        Ok(Self { summary: None, findings })
    }
}

/// Checks the config and its rules, also against the stored schemas. Those on S3 are read only if `online`.
pub fn validate(options: &Options, online: bool) -> Result<Validation> {
    Lake::open_quietly(options).and_then(|lake| against_lake(&lake, online)).or_else(Validation::invalid)
}

/// Checks one DQDL file, or `glue://NAME`.
pub fn validate_rules(options: &Options, file: &str) -> Result<Validation> {
    parse_rules(options, file).map_or_else(Validation::invalid, |ruleset| {
        let name = if is_inline(file) { "the ruleset" } else { file };
        let summary = format!("{name} is valid: {}", counted(ruleset.rules.len() as u64, "rule"));
        Ok(Validation { summary: Some(summary), findings: ruleset.warnings })
    })
}

/// The rules of a DQDL file, of `glue://NAME`, or of a text.
pub fn parse_rules(options: &Options, file: &str) -> Result<Ruleset> {
    let environment = options.environment();
    Ok(match file.strip_prefix(GLUE_SCHEME) {
        Some(name) => load_glue_ruleset(&environment, name)?,
        None if is_inline(file) => check_ruleset("--rules", file)?,
        None => load_ruleset(&*environment.store, &options.locate(file)?, file)?,
    })
}

/// Every ruleset has a list after an equals sign, and no path does.
fn is_inline(rules: &str) -> bool {
    rules.split('=').skip(1).any(|rest| rest.trim_start().starts_with('['))
}

/// Fails if the config contradicts a stored table, as `validate --online` does. Warnings go to the observer.
pub(crate) fn require_fit(lake: &Lake) -> Result<()> {
    let findings = against_stored_schemas(lake, true)?.into_iter();
    let (errors, warnings): (Vec<_>, _) = findings.partition(|finding| finding.severity == Severity::Error);
    (lake.options.observer)(Event::Warnings(&warnings));
    if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors).into()) }
}

/// The findings that are not among the config's own warnings.
fn against_stored_schemas(lake: &Lake, online: bool) -> Result<Vec<Diagnostic>> {
    let (config, is_local) = (lake.config(), |location| matches!(location, &Location::Local(_)));
    let mut findings = Vec::new();
    for dataset in
        config.datasets.iter().filter(|it| online || (is_local(&config.lake) && is_local(&it.curated)))
    {
        for found in stored::findings(lake.cx(dataset), online)? {
            // A rule with a bad regex, say, has had its warning.
            let is_told = |told: &Diagnostic| {
                told.source.name == found.source.name
                    && found.span.contains(&told.span.start)
                    && found.message.contains(&told.message)
            };
            if !config.warnings.iter().chain(&findings).any(is_told) {
                findings.push(found);
            }
        }
    }
    Ok(findings)
}

/// Only a warning: a config is often checked on another machine than its data lands on.
fn missing_source(lake: &Lake, dataset: &Dataset, online: bool) -> Option<Diagnostic> {
    let found = match (online, &lake.config.lake) {
        (true, _) => {
            source::require(lake, dataset).and_then(|()| source::require_objects_on_s3(lake, dataset))
        }
        (false, Location::Local(_)) => source::require(lake, dataset),
        (false, Location::S3 { .. }) => Ok(()),
    };
    let message = found.err()?.to_string();
    Some(Diagnostic::warning(
        &lake.config.source,
        lake.config.span_of(&["datasets", &dataset.name, "source"]),
        message,
    ))
}

fn against_lake(lake: &Lake, online: bool) -> Result<Validation> {
    let config = lake.config();
    config.require_valid()?;
    let mut findings = [config.warnings.clone(), against_stored_schemas(lake, online)?].concat();
    findings.extend(config.datasets.iter().filter_map(|dataset| missing_source(lake, dataset, online)));
    findings.extend(config.crawlers.iter().flat_map(|crawler| crawlers::findings(lake, crawler, online)));
    let rules =
        config.datasets.iter().flat_map(|dataset| &dataset.ruleset).flat_map(|ruleset| &ruleset.rules);
    let summary = format!(
        "{} is valid: {}, {}, {}",
        lake.options.short(&config.location),
        counted(config.datasets.len() as u64, "dataset"),
        counted(rules.count() as u64, "rule"),
        counted(
            config.datasets.iter().flat_map(|dataset| &dataset.expectations).count() as u64,
            "expectation"
        ),
    );
    let is_valid = findings.iter().all(|finding| finding.severity == Severity::Warning);
    Ok(Validation { summary: is_valid.then_some(summary), findings })
}
