//! Rules on a whole table, and the Iceberg tables that hold each key once: on demand, or when due.
//!
//! Workers may evaluate one turn of a schedule at the same time. One conditional put decides whose result
//! counts, and whoever finds that result unannounced stores it and sends its event. Athena and Trino cost
//! money, so there one worker tries at a time, and ever more rarely while it fails.

use std::sync::Arc;

use chrono::Utc;
use lakegate_config::{Audit, Dataset, RemoteEngine, Upsert, UpsertTarget};
use lakegate_context::{LakeContext, Result};
use lakegate_ingest::announce;
use lakegate_model::{Cdc, RunResult};
use lakegate_upsert::UpsertTable;

use crate::pushdown::{self, Merged, Trino};
use crate::remote::{Athena, Bounded, has_time};
use crate::result::evaluate_table;
use crate::schedule::{Committed, ScheduleState};
use crate::{local, remote};

#[derive(Clone, Copy)]
pub struct Auditor<'a> {
    pub lake: LakeContext<'a>,
    pub athena: Athena<'a>,
    /// Sent to a Trino only over HTTPS.
    pub trino_password: Option<&'a str>,
}

impl<'a> Auditor<'a> {
    /// Runs `audit` now. That takes no turn of its schedule.
    pub fn audit(&self, audit: &Audit) -> Result<RunResult> {
        let result = self.evaluate(audit, &format!("on demand {}", fastrand::u128(..)))?;
        announce(self.lake.dataset(&audit.settings), &result, Utc::now())?;
        ScheduleState::load(self.lake, &audit.settings.name)?.forget_attempts()?;
        Ok(result)
    }

    /// Runs `audit` if its turn has come. Each result goes to `on_result` of one caller at most, which may be
    /// the one that finishes what a crashed caller began.
    pub fn audit_if_due(&self, audit: &Audit, mut on_result: impl FnMut(RunResult)) -> Result<()> {
        let Some(schedule) = &audit.schedule else { return Ok(()) };
        // Each round ends with a write of this worker or of another, so the loop ends.
        loop {
            let mut turns = ScheduleState::load(self.lake, &audit.settings.name)?;
            if let Some(Committed { result, at }) = turns.take_unannounced() {
                announce(self.lake.dataset(&audit.settings), &result, at)?;
                if turns.save()? {
                    on_result(result);
                }
            } else if let Some(turn) = turns.due(schedule, self.lake.now()) {
                let begun = if audit.engine.is_some() { self.begin_attempt(turns)? } else { Some(turns) };
                let Some(mut turns) = begun else { return Ok(()) };
                let result = self.evaluate(audit, &turn.to_string())?;
                turns.complete(turn, Some(Committed { result, at: Utc::now() }));
                turns.save()?;
            } else {
                return Ok(());
            }
        }
    }

    /// Brings an Iceberg table up to date. Doing it again changes nothing.
    pub fn merge(&self, dataset: &Dataset, upsert: &Upsert) -> Result<Merged> {
        let merged = self.run_merge(dataset, upsert)?;
        self.turns_of_upsert(dataset)?.forget_attempts()?;
        Ok(merged)
    }

    pub fn merge_if_due(&self, dataset: &Dataset) -> Result<Option<Merged>> {
        let Some(upsert @ Upsert { schedule: Some(schedule), .. }) = &dataset.upsert else { return Ok(None) };
        let turns = self.turns_of_upsert(dataset)?;
        let Some(turn) = turns.due(schedule, self.lake.now()) else { return Ok(None) };
        let begun = if upsert.is_local() { Some(turns) } else { self.begin_attempt(turns)? };
        let Some(mut turns) = begun else { return Ok(None) };
        let merged = self.run_merge(dataset, upsert)?;
        turns.complete(turn, None);
        turns.save()?;
        Ok(Some(merged))
    }

    fn turns_of_upsert(&self, dataset: &Dataset) -> Result<ScheduleState<'a>> {
        ScheduleState::load(self.lake, &format!("upserts.{}", dataset.name))
    }

    /// A job for which others have left no time has not failed, and stays due.
    fn begin_attempt(&self, turns: ScheduleState<'a>) -> Result<Option<ScheduleState<'a>>> {
        if has_time(self.lake.environment) { turns.begin_attempt(self.lake.now()) } else { Ok(None) }
    }

    fn run_merge(&self, dataset: &Dataset, upsert: &Upsert) -> Result<Merged> {
        let cx = self.lake.dataset(dataset.valid()?);
        let Upsert {
            target: UpsertTarget::Remote { engine, source, table, catalog, location },
            key,
            latest_by,
            ..
        } = upsert.clone()
        else {
            return UpsertTable::of(cx)
                .map_or(Ok(Merged::default()), |table| lakegate_ingest::merge(cx, &table));
        };
        let (delete_when, has_placeholders) =
            (dataset.delete_when(), dataset.read.cdc == Some(Cdc::Debezium));
        let upsert = pushdown::Upsert {
            source,
            target: table,
            catalog,
            location,
            key,
            latest_by,
            delete_when,
            has_placeholders,
        };
        Ok(pushdown::merge(&self.connect(&engine)?, &upsert, self.lake.now())?)
    }

    fn evaluate(&self, audit: &Audit, occasion: &str) -> Result<RunResult> {
        evaluate_table(self.lake, audit, occasion, |context| match &audit.engine {
            None => local::evaluate(self.lake, audit, context),
            Some(engine) => remote::evaluate(&self.connect(engine)?, self.lake.config, audit, context),
        })
    }

    fn connect(&self, engine: &RemoteEngine) -> Result<Bounded<'a>> {
        let engine = match engine {
            RemoteEngine::Athena { workgroup, query_results } => {
                (self.athena)(workgroup.as_deref(), query_results.as_ref())
            }
            RemoteEngine::Trino(url) => Arc::new(Trino::new(url, self.trino_password)?),
        };
        Ok(Bounded { engine, environment: self.lake.environment })
    }
}
