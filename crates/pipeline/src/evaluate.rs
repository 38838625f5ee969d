//! The pass over the records that a run and a check share: each record is evaluated and routed.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Result};
use lakegate_keys::{KeyIndex, NewKeys};
use lakegate_model::text::{counted, listed};
use lakegate_model::{Hold, HoldCause, OnNewColumn, Rows, Schema};
use lakegate_privacy::{Mask, SAMPLES, SuppressionList, unmatched_names};
use lakegate_reader::{Records, SchemaHints};
use lakegate_rules::{Checks, Context, Evaluator};
use lakegate_store::Object;
use lakegate_table::{TableMetadata, plan_widening};

use crate::abort::Abort;
use crate::clean::Cleaning;
use crate::decision::Evaluation;
use crate::mostly_failed::Failures;
use crate::preprocess::Preprocessed;
use crate::route::{RoutedBatch, Sink};
use crate::row_filter::RowFilter;
use crate::rule_context::RuleContext;

pub struct Pipeline<'a> {
    pub rule_context: RuleContext<'a>,
    pub objects: Vec<Arc<dyn Object>>,
    pub known: SchemaHints,
    pub now: DateTime<Utc>,
    /// With a hold from the start the records are only counted.
    pub hold: Option<Hold>,
    /// These records are dropped before any rule sees them.
    pub erased: Option<Arc<SuppressionList>>,
    /// The keys that the table has, if the dataset keeps any.
    pub keys: Option<&'a KeyIndex<'a>>,
    /// Only these records are routed. The rules still see the others.
    pub selection: Option<&'a RowFilter>,
    /// The object was loaded before, and some of its records get another chance.
    pub is_loaded: bool,
    /// The dataset has no curated record yet.
    pub is_first: bool,
    /// The table whose types may widen.
    pub table: Option<(DatasetContext<'a>, &'a TableMetadata)>,
}

impl Pipeline<'_> {
    /// Routes every record into a sink, which `start` makes for a schema and for whether rules tag.
    /// A pass that outgrows its schema begins again with a new one. There is none if the pass broke off.
    pub fn run<D: Sink>(mut self, start: impl Fn(&Schema, bool) -> D) -> Result<(Evaluation, Option<D>)> {
        let dataset = self.rule_context.dataset;
        let mut rows = Rows::default();
        let routed = self.open().and_then(|(records, cleaning)| {
            records.retry_with_full_inference(Abort::is_schema_mismatch, |records| {
                self.pass(records, &cleaning, &start, &mut rows)
            })
        });
        let hold = match routed {
            Ok((evaluation, sink)) => {
                let table = self.table.take().filter(|_| self.hold.is_none());
                let widening =
                    table.map(|(cx, table)| plan_widening(cx, table, &evaluation.wider)).transpose()?;
                let Some(widening) = widening.flatten() else { return Ok((evaluation, Some(sink))) };
                self.known.stored.iter_mut().for_each(|schema| widening.apply_to(schema));
                let (mut wider, other_sink) = self.run(start)?;
                // A whole number of this very object may be too long for a double.
                if other_sink.is_none() || wider.rows.malformed >= evaluation.rows.malformed {
                    return Ok((evaluation, Some(sink)));
                }
                wider.widening = Some(widening);
                return Ok((wider, other_sink));
            }
            Err(abort) => abort.into_hold(&dataset.name)?,
        };
        if hold.cause != HoldCause::NewColumn {
            return Ok((Evaluation::broken_off(hold, rows), None));
        }
        // The object is held, but its owner still wants to know how many records wait and how good they are.
        self.known.on_new_column = OnNewColumn::Add;
        self.hold.get_or_insert(hold);
        self.run(start)
    }

    fn open(&self) -> Result<(Records, Cleaning), Abort> {
        let (dataset, mut known) = (self.rule_context.dataset, self.known.clone());
        let cleaning = Cleaning::plan(dataset, &mut known)?;
        Ok((Records::open(self.objects.clone(), &dataset.read, &known)?, cleaning))
    }

    /// The hold that is known before any record is read. A possible rename says more than that a column is new.
    fn hold_for(&self, records: &Records) -> Option<Hold> {
        let may_ask =
            !self.is_loaded && self.hold.as_ref().is_none_or(|hold| hold.cause == HoldCause::NewColumn);
        let rename = records.possible_rename().filter(|_| may_ask);
        rename.map(|reason| Hold { cause: HoldCause::SchemaChange, reason }).or_else(|| self.hold.clone())
    }

    fn pass<D: Sink>(
        &self,
        records: &Records,
        cleaning: &Cleaning,
        start: &impl Fn(&Schema, bool) -> D,
        rows: &mut Rows,
    ) -> Result<(Evaluation, D), Abort> {
        let dataset = self.rule_context.dataset;
        let mut preprocessed = Preprocessed::new(self, cleaning, records)?;
        let loaded = preprocessed.loaded.clone();
        let checks = Checks {
            ruleset: dataset.ruleset.clone(),
            expectations: dataset
                .expectations
                .iter()
                .map(|configured| configured.expectation.clone())
                .collect(),
            on_row_failure: dataset.on_row_failure,
            delete_when: dataset
                .delete_when()
                .filter(|_| preprocessed.fault.is_none() && !records.schema().columns.is_empty()),
            loaded: loaded.iter().flat_map(|it| it.for_checks(dataset, self.selection.is_some())).collect(),
            may_be_empty: loaded.as_ref().is_some_and(|it| it.has_others()),
        };
        let stored = Mask::for_storage(dataset);
        let context = Context {
            options: dataset.rule_options,
            now: self.now,
            data_time: self.rule_context.data_time,
            is_backfill: self.rule_context.is_backfill,
            reference: &|alias| self.rule_context.reference(alias),
            files: &|path| self.rule_context.files(path),
            history: &|limit| self.rule_context.history(limit),
            is_sensitive: &|column| stored.hides(column),
        };
        let evaluator = Evaluator::prepare(&checks, &preprocessed.evaluated(), &context)?;
        preprocessed.replace_failures(&evaluator, self.selection)?;
        let records = &preprocessed.cleaned;

        let mask = Mask::of(self.rule_context.environment, dataset).fitted_to_schema(records.schema());
        let mut sink = start(records.schema(), evaluator.tags());
        let hold = self.hold_for(records);
        let encoder = hold.is_none().then(|| sink.encoder());
        let (mut tally, mut samples, mut all_erased) = (evaluator.empty_state(), Vec::new(), 0);
        let (mut failures, mut new_keys, mut all_loaded) = (Failures::default(), NewKeys::default(), 0);
        *rows = Rows::default();
        let mut summary = records.scan(
            |mut batch| {
                let mut selected = RowFilter::select(self.selection, &mut batch);
                let dropped = preprocessed.drop_duplicates(&mut batch, &mut selected)?;
                let erased = preprocessed.drop_erased(&mut batch, &mut selected)?;
                let (outcomes, tally) = evaluator.evaluate(&batch.records);
                let mut routed = RoutedBatch::new(&batch, &outcomes, selected, self.selection);
                routed.copies = preprocessed.copies_of(&batch, &routed.quarantined)?;
                let keys =
                    loaded.as_ref().map(|it| it.keys_of(&batch.records, &routed.curated)).transpose()?;
                let encoded = encoder.as_ref().map(|encoder| D::encode(encoder, &routed)).transpose()?;
                let failures = Failures::of(&batch.rejected, dropped.copies);
                Ok::<_, Abort>((
                    (routed.rows(), failures, dropped.loaded, erased),
                    tally,
                    routed.samples(&mask, &dataset.expectations)?,
                    keys,
                    encoded,
                ))
            },
            |((batch_rows, batch_failures, loaded, erased), batch_tally, batch_samples, keys, encoded)| {
                let copies = batch_failures.copies + loaded;
                *rows += batch_rows;
                *rows += Rows { read: copies, dropped: copies, ..Rows::default() };
                failures.merge(batch_failures);
                (all_loaded, all_erased) = (all_loaded + loaded, all_erased + erased);
                new_keys.add(&keys.unwrap_or_default())?;
                tally.merge(batch_tally);
                samples.extend(batch_samples.into_iter().take(SAMPLES - samples.len()));
                Ok(encoded.map_or(Ok(()), |encoded| sink.write(encoded))?)
            },
        )?;

        stored.fitted_to_schema(records.schema()).notices(&mut summary.notices);
        summary.notices.extend(unmatched_names(dataset, records.schema()));
        let incomplete = cleaning.complete(&mut summary.source_columns).err();
        let mut report = evaluator.finish(tally, &summary.source_columns);
        report.unevaluated.splice(0..0, preprocessed.fault.clone().or(incomplete));
        if all_erased > 0 {
            // What the reader has noticed may quote them.
            summary.notices =
                vec![format!("dropped {} on the suppression list", counted(all_erased, "record"))];
        }
        if failures.copies > 0 {
            let (copies, key) = (counted(failures.copies, "record"), listed(&dataset.dedupe_by));
            summary.notices.push(format!("dropped {copies} whose {key} another record has"));
        }
        if all_loaded > 0 {
            let (copies, key) = (counted(all_loaded, "record"), listed(&dataset.dedupe_by));
            summary.notices.push(format!("dropped {copies} whose {key} is loaded already"));
        }
        // An empty file may be a failed export, but a batch of nothing but tombstones is as good as any.
        let is_batch = |at| dataset.source.key_of(at).is_some_and(|key| dataset.is_batch(&key));
        if rows.read == 0 && self.objects.iter().any(|object| is_batch(&object.entry().location)) {
            report.rules.clear();
            report.analyzers.clear();
        }
        let hold = hold.or_else(|| sink.hold());
        let mostly_failed = failures.reason(*rows, &report.rules, self.is_first);
        let mut evaluation = Evaluation::reach(dataset, *rows, report, hold, mostly_failed, self.is_loaded);
        // These come after the decision, since no budget should count them as bad.
        evaluation.rows += Rows { read: all_erased, dropped: all_erased, ..Rows::default() };
        evaluation.notices.splice(0..0, summary.notices);
        evaluation.schema = records.schema().clone();
        evaluation.dialect = records.dialect().cloned();
        evaluation.other_dialects = records.other_dialects();
        evaluation.samples = samples;
        evaluation.new_keys = new_keys;
        evaluation.precedents = loaded.map(|it| it.precedents()).unwrap_or_default();
        evaluation.wider = summary.wider;
        evaluation.causes = failures.commonest();
        Ok((evaluation, sink))
    }
}
