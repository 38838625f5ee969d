//! What an audit has in common with a run: the world that its rules see, its result, and who hears of it.

use lakegate_config::Audit;
use lakegate_context::{Error, LakeContext, Result, run_id};
use lakegate_ledger::control;
use lakegate_model::services::TableName;
use lakegate_model::{Rows, RunResult};
use lakegate_pipeline::{Evaluation, RuleContext, RunInfo};
use lakegate_privacy::{Mask, scrub_metrics, suppressions_since};
use lakegate_rules::{Context, Report};

pub(crate) struct TableEvaluation {
    /// The table's folder, or its name.
    pub(crate) source: String,
    pub(crate) records: u64,
    pub(crate) report: Report,
}

/// The result of what `evaluate` finds. Nothing is stored. `occasion` tells this run from the audit's others.
pub(crate) fn evaluate_table(
    lake: LakeContext,
    audit: &Audit,
    occasion: &str,
    evaluate: impl FnOnce(&Context) -> Result<TableEvaluation>,
) -> Result<RunResult> {
    let (now, settings) = (lake.now(), &audit.settings);
    let mut info = RunInfo::new(now, Some(settings), &settings.curated);
    let rule_context = RuleContext {
        environment: lake.environment,
        config: Some(lake.config),
        dataset: settings,
        base: lake.config.location.parent(),
        data_time: now,
        is_backfill: false,
        replayed: None,
    };
    let audited = audit.dataset.as_deref().and_then(|name| lake.config.dataset(name));
    let control = audited.map(|dataset| control(lake.dataset(dataset))).transpose()?;
    let mask = Mask::for_storage(settings);
    let TableEvaluation { source, records, mut report } = evaluate(&Context {
        options: settings.rule_options,
        now,
        data_time: now,
        is_backfill: false,
        reference: &|alias| rule_context.reference(alias),
        files: &|path| rule_context.files(path),
        history: &|limit| rule_context.history(limit),
        is_sensitive: &|column| mask.hides(column),
    })?;
    (info.run_id, info.source) = (run_id(&settings.name, occasion, ""), source);

    // No record is routed by a rule, so one that cannot be evaluated is an `ERROR` and holds nothing.
    report.unevaluated.clear();
    let rows = Rows { read: records, curated: records, ..Rows::default() };
    let mut result =
        Evaluation::reach(settings, rows, report, None, None, true).into_result(info, Vec::new());
    if let Some((dataset, control)) = audited.zip(control)
        && let Some(erased) = suppressions_since(lake.dataset(dataset), &control)?
    {
        scrub_metrics(&erased, &mut result);
    }
    let dataset = audit.dataset.clone().or_else(|| settings.table.as_ref().map(ToString::to_string));
    Ok(RunResult { dataset, audit: Some(audit.name.clone()), ..result })
}

pub(crate) fn table_of(audit: &Audit) -> Result<&TableName> {
    let lacking = || Error::Invalid(format!("the audit `{}` has no table; give it a `table`", audit.name));
    audit.settings.table.as_ref().ok_or_else(lacking)
}
