//! One evaluation, from text to report, as the gate does it.

use std::cell::Cell;
use std::sync::Arc;

use arrow::array::AsArray;
use chrono::{DateTime, Utc};
use lakegate_dqdl::Ruleset;
use lakegate_model::{
    Action, Expectation, HistoryPoint, Location, Outcome, ReadOptions, RowPolicy, RuleOptions, SourceText,
};
use lakegate_reader::{ReadError, Records, SchemaHints};
use lakegate_rules::{Checks, Context, EvaluationError, Evaluator, Report, RowOutcomes};
use lakegate_store::{MemoryObject, Object};

pub(crate) fn now() -> DateTime<Utc> {
    "2026-03-10T12:00:00Z".parse().expect("a valid time")
}

pub(crate) fn ruleset(text: &str) -> Ruleset {
    lakegate_dqdl::parse(&SourceText::new("rules.dqdl", text)).expect("a valid ruleset")
}

pub(crate) fn location(name: &str) -> Location {
    Location::Local(format!("/lake/{name}").into())
}

/// JSON Lines with one column, `v`.
pub(crate) fn column(values: &[&str]) -> String {
    values.iter().map(|value| format!("{{\"v\":{value}}}\n")).collect()
}

fn open(content: &str, known: &SchemaHints) -> Result<Records, ReadError> {
    let name = if content.starts_with('{') { "data.jsonl" } else { "data.csv" };
    let object = MemoryObject::new(location(name), content.to_owned());
    Records::open(vec![Arc::new(object)], &ReadOptions::default(), known)
}

#[derive(Default)]
pub(crate) struct Trial {
    pub(crate) data: String,
    pub(crate) known: SchemaHints,
    pub(crate) reference: Option<String>,
    pub(crate) files: Vec<Arc<dyn Object>>,
    pub(crate) history: Vec<HistoryPoint>,
    pub(crate) on_row_failure: RowPolicy,
    pub(crate) options: RuleOptions,
    pub(crate) longest_history_asked: Cell<usize>,
}

pub(crate) struct Judged {
    pub(crate) report: Report,
    pub(crate) verdicts: Vec<RowOutcomes>,
    pub(crate) tags: bool,
}

impl Trial {
    pub(crate) fn on(data: impl Into<String>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    /// Under the alias `other`.
    pub(crate) fn beside(self, reference: impl Into<String>) -> Self {
        Self { reference: Some(reference.into()), ..self }
    }

    pub(crate) fn rules(&self, rules: &str) -> Judged {
        self.run(Some(&format!("Rules = [{rules}]")), &[])
    }

    pub(crate) fn expect(&self, sql: &str) -> Judged {
        self.run(None, &[(sql, Action::Quarantine)])
    }

    /// Expectations are named `e1`, `e2` and so on.
    pub(crate) fn run(&self, rules: Option<&str>, expectations: &[(&str, Action)]) -> Judged {
        let named = |(number, (sql, action)): (u32, &(&str, Action))| Expectation {
            name: format!("e{number}"),
            sql: (*sql).to_owned(),
            action: *action,
        };
        let expectations = (1..).zip(expectations).map(named).collect();
        let checks = Checks {
            ruleset: rules.map(ruleset),
            expectations,
            on_row_failure: self.on_row_failure,
            ..Checks::default()
        };
        let is_schema_mismatch =
            |error: &EvaluationError| matches!(error, EvaluationError::Read(ReadError::SchemaMismatch));
        let records = open(&self.data, &self.known).expect("readable data");
        records
            .retry_with_full_inference(is_schema_mismatch, |records| self.pass(&checks, records))
            .expect("an evaluation")
    }

    fn pass(&self, checks: &Checks, records: &Records) -> Result<Judged, EvaluationError> {
        let context = Context {
            options: self.options,
            now: now(),
            data_time: now(),
            is_backfill: false,
            is_sensitive: &|_| false,
            reference: &|alias| {
                self.reference
                    .as_deref()
                    .filter(|_| alias == "other")
                    .map(|data| open(data, &SchemaHints::default()))
                    .transpose()
            },
            files: &|path| {
                Ok(self
                    .files
                    .iter()
                    .filter(|file| location(path).contains(&file.entry().location))
                    .cloned()
                    .collect())
            },
            history: &|runs| {
                self.longest_history_asked.update(|longest| longest.max(runs));
                Ok(self.history.iter().take(runs).cloned().collect())
            },
        };
        let evaluator = Evaluator::prepare(checks, records, &context)?;
        let (mut tally, mut verdicts) = (evaluator.empty_state(), Vec::new());
        let summary = records.scan(
            |batch| Ok::<_, EvaluationError>(evaluator.evaluate(&batch.records)),
            |(more_verdicts, more)| {
                verdicts.push(more_verdicts);
                tally.merge(more);
                Ok(())
            },
        )?;
        Ok(Judged {
            report: evaluator.finish(tally, &summary.source_columns),
            verdicts,
            tags: evaluator.tags(),
        })
    }
}

impl Judged {
    pub(crate) fn outcomes(&self) -> Vec<Outcome> {
        self.report.rules.iter().map(|rule| rule.outcome).collect()
    }

    /// The rows, counted from 0, that are tagged `Failed`.
    pub(crate) fn failed(&self) -> Vec<usize> {
        let results: Vec<_> = self.verdicts.iter().map(|verdicts| verdicts.tag_columns().remove(3)).collect();
        let results = results.iter().flat_map(|results| results.as_string::<i32>());
        results.enumerate().filter(|(_, result)| *result == Some("Failed")).map(|(row, _)| row).collect()
    }

    pub(crate) fn metric(&self, name: &str) -> f64 {
        *self.report.rules.iter().find_map(|rule| rule.metrics.get(name)).expect("the metric")
    }

    pub(crate) fn message(&self) -> &str {
        self.report.rules[0].message.as_deref().unwrap_or_default()
    }

    /// Of the only rule or expectation.
    #[track_caller]
    pub(crate) fn assert(&self, outcome: Outcome, failed: &[usize]) {
        let result = &self.report.rules[0];
        assert_eq!((self.outcomes(), &self.failed()[..]), (vec![outcome], failed), "{result:?}");
        assert_eq!(result.failed_rows, failed.len() as u64);
    }
}
