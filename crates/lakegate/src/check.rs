use arrow::array::RecordBatch;
use lakegate_config::{Budget, Dataset, OnRulesetFailure, Reference};
use lakegate_model::{Action, Diagnostic, Diagnostics, Expectation, SourceText};

use crate::reading::{Reader, Sample};
use crate::validate::parse_rules;
use crate::{Event, Keep, Options, Reading, Result, RunOutcome};

/// What to evaluate data against.
#[derive(Debug, Clone, Default)]
pub struct Check {
    /// A DQDL file, `glue://NAME`, or the text of a ruleset. It replaces the rules of [`Reading::dataset`].
    pub rules: Option<String>,
    /// SQL predicates that every record must meet, each after its name.
    pub expect: Vec<(String, String)>,
    /// Other data that rules may name: each alias with its path or URI.
    pub references: Vec<(String, String)>,
    /// A `.jsonl` or `.parquet` file for every record with its outcomes.
    pub rows_out: Option<String>,
    /// What [`Checked::rows`] is to have of every record.
    pub keep: Option<Keep>,
}

/// What a run would make of the data.
#[derive(Debug)]
pub struct Checked {
    /// The result and the first failing records.
    pub gated: RunOutcome,
    /// The malformed records, with those that a sample was drawn without.
    pub malformed: u64,
    /// A row for each record, in order, if [`Check::keep`] asks for that. None if the data could not be judged.
    pub rows: Vec<RecordBatch>,
}

/// Evaluates `data`, which is a file, a folder or an `s3://` URI. Nothing is written but [`Check::rows_out`].
pub fn check(options: &Options, data: &str, reading: &Reading, check: &Check) -> Result<Checked> {
    let data = options.locate(data)?;
    let mut reader = Reader::new(options, reading, &[&data])?;
    add_rules(options, check, &mut reader.dataset)?;
    let sample = reader.draw(&data, reading)?;
    if sample.is_some() {
        // A rule such as `RowCount` may fail only because this is a sample, which must hold nothing.
        reader.dataset = Dataset {
            on_ruleset_failure: OnRulesetFailure::Continue,
            hold_above: reader.dataset.hold_above.or(Some(Budget::UNLIMITED)),
            ..Sample::settings(&reader.dataset)
        };
    }
    let config = reader.config.as_deref();
    let base = config.filter(|_| check.rules.is_none()).map(|config| config.location.parent());
    let (mut gated, rows) = lakegate_pipeline::Check {
        data: &sample.as_ref().map_or(data.clone(), Sample::location),
        dataset: &reader.dataset,
        config,
        base: base.as_ref().unwrap_or(&options.base),
        rows_out: check.rows_out.as_deref().map(|file| options.locate(file)).transpose()?,
    }
    .run_keeping(&reader.environment, check.keep)?;
    if let Some(Sample { drawn, .. }) = &sample {
        drawn.qualify(&mut gated.result, reader.dataset.ruleset.as_ref());
        // Point at the data in place of the sample's temporary file.
        gated.result.source = data.to_string();
        for failing in &mut gated.samples {
            if let Some((source, line)) = drawn.origin(failing.line) {
                (failing.source, failing.line) = (reader.mask().location(source), line);
            }
        }
    }
    reader.mask().result(&mut gated.result);
    Ok(Checked {
        malformed: gated.result.rows.malformed + sample.map_or(0, |sample| sample.drawn.malformed),
        gated,
        rows,
    })
}

fn add_rules(options: &Options, check: &Check, dataset: &mut Dataset) -> Result<()> {
    if let Some(file) = &check.rules {
        dataset.config_version = None;
        let ruleset = dataset.ruleset.insert(parse_rules(options, file)?);
        (options.observer)(Event::Warnings(&ruleset.warnings));
    }
    for (name, sql) in &check.expect {
        lakegate_sql::check_predicate(sql).map_err(|fault| {
            let found = Diagnostic::error(&SourceText::new("--expect", sql), fault.span, fault.message);
            Diagnostics::from(Diagnostic { help: fault.help, ..found })
        })?;
        let name = name.clone();
        dataset.expectations.push(Expectation { name, sql: sql.clone(), action: Action::Quarantine }.into());
    }
    for (alias, data) in &check.references {
        dataset.references.insert(alias.clone(), Reference::Path(options.locate(data)?));
    }
    Ok(())
}
