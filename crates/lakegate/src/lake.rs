use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use lakegate_config::{Audit, Config, Dataset};
use lakegate_config_store::load_config;
use lakegate_context::{DatasetContext, Environment, LakeContext};
use lakegate_lineage::export::{Adapter, Export};
use lakegate_lineage::{Facts, Graph, Lineage};
use lakegate_maintenance::Compaction;
use lakegate_model::text::counted;
use lakegate_model::{Location, RunResult};
use lakegate_privacy::Mask;
use lakegate_store::PutMode;

use crate::alerting::{self, Alerts};
use crate::error::reject;
use crate::lineage::{self, ChangeImpact, Imported, SqlSettings};
use crate::operations::{Record, who};
use crate::{
    Acceptance, Change, Changed, Compacted, ConfigCache, Delivered, Delivery, Erasure, ErasureReport, Error,
    Event, LakeStatus, Merged, MigrateOptions, Migrated, OnEdits, Operation, Options, Pause, Published,
    Rechecked, Reconciliation, Result, Run, RunOutcome, RunStatus, RunSummary, Scheduled, Sink, Timing,
    backlog, corrections, delivery, erasure, failures, migration, publish, recent, schedule, status, strays,
};

/// A lake under one version of its config. Any number of threads and processes may work on a lake at once.
#[derive(Clone)]
pub struct Lake {
    pub(crate) options: Options,
    pub(crate) environment: Environment,
    pub(crate) config: Arc<Config>,
}

/// Opening.
impl Lake {
    /// Reads and checks the config and its rules. Their warnings go to the observer. An error in the rules or the SQL
    /// of one dataset fails only what needs that dataset.
    pub fn open(options: &Options) -> Result<Self> {
        let lake = Self::open_quietly(options)?;
        (options.observer)(Event::Warnings(&lake.config.warnings));
        for Dataset { name, .. } in lake.config.evaluated().filter(|it| !it.errors.is_empty()) {
            options.note(&format!(
                "`{name}` waits until its rules are fixed; `lakegate validate` has the errors"
            ));
        }
        Ok(lake)
    }

    /// Opens the lake with the config in `cache`, which is read again when it is half a minute old.
    pub fn open_cached(options: &Options, cache: &ConfigCache) -> Result<Self> {
        Ok(Self::with_config(options, cache.current(&options.environment())?))
    }

    pub(crate) fn open_quietly(options: &Options) -> Result<Self> {
        match load_config(&options.environment(), &options.config).map_err(Error::from) {
            Err(Error::Store(lakegate_store::Error::NotFound(missing))) => {
                Err(Error::NoConfig(options.short(&missing)))
            }
            config => Ok(Self::with_config(options, Arc::new(config?))),
        }
    }

    fn with_config(options: &Options, config: Arc<Config>) -> Self {
        options.aws.use_roles(config.source_roles());
        let alerts = Alerts::of(options, &config.lake, alerting::WINDOW).map(|alerts| Arc::new(alerts) as _);
        Self {
            options: options.clone(),
            environment: Environment { alerts, ..options.environment() },
            config,
        }
    }

    /// The checked config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The settings of a dataset. The error suggests the nearest name, or says what is wrong with its rules.
    pub fn dataset(&self, name: &str) -> Result<&Dataset> {
        let known = self.config.datasets.iter().map(|dataset| dataset.name.as_str());
        Ok(self.config.dataset(name).ok_or_else(|| Error::unknown("dataset", name, known))?.valid()?)
    }

    /// A dataset, or the settings of `audits.NAME`.
    pub(crate) fn subject(&self, name: &str) -> Result<&Dataset> {
        match name.strip_prefix("audits.") {
            Some(name) => Ok(&self.audit_named(name)?.settings),
            None => self.dataset(name),
        }
    }

    /// Without a name, all in the order of gating, also those that are not [valid](Dataset::valid).
    pub(crate) fn datasets(&self, name: Option<&str>) -> Result<Vec<&Dataset>> {
        name.map_or_else(|| Ok(self.config.references_first()), |name| Ok(vec![self.dataset(name)?]))
    }

    pub(crate) fn audit_named(&self, name: &str) -> Result<&Audit> {
        let known = self.config.audits.iter().map(|audit| audit.name.as_str());
        let found = self.config.audits.iter().find(|audit| audit.name == name);
        found.ok_or_else(|| Error::unknown("audit", name, known))
    }

    pub(crate) fn context(&self) -> LakeContext<'_> {
        LakeContext { environment: &self.environment, config: &self.config }
    }

    pub(crate) fn cx<'a>(&'a self, dataset: &'a Dataset) -> DatasetContext<'a> {
        self.context().dataset(dataset)
    }

    /// Every result passes through here before it is returned.
    pub(crate) fn mask(&self, dataset: &Dataset, result: &mut RunResult) {
        Mask::of(&self.environment, dataset).result(result);
    }
}

/// Loading. An error with one object does not stop the others, and is in the summary.
impl Lake {
    /// Gates the objects that wait, oldest first, or those that `run` names. Then does the maintenance that is due.
    pub fn run(&self, run: &Run, on_result: Sink<RunOutcome>) -> Result<RunSummary> {
        alerting::after(self, run.change.dry_run, backlog::run(self, run, on_result))
    }

    /// Gates objects as they land, and follows changes to the config, until it is cancelled. `on_round` is told of
    /// an error or a pause once, however long it lasts.
    pub fn watch(
        &self,
        dataset: Option<&str>,
        interval: Duration,
        on_result: Sink<RunOutcome>,
        on_round: Sink<RunSummary>,
    ) -> Result<()> {
        backlog::watch(&self.options, dataset, interval, on_result, on_round)
    }

    /// Gates the object that an event names, for each dataset that takes it. `started` is when the time up to
    /// [`Options::deadline`] began.
    pub fn deliver(&self, delivery: &Delivery, started: Instant, on_outcome: Sink<Delivered>) -> Result<()> {
        delivery::deliver(self, delivery, started, on_outcome)
    }

    /// Tries held objects and quarantined records again, of all runs or of the one whose id begins with `run`.
    pub fn replay(
        &self,
        dataset: &str,
        run: Option<&str>,
        change: &Change,
        on_result: Sink<RunOutcome>,
    ) -> Result<RunSummary> {
        alerting::after(
            self,
            change.dry_run,
            backlog::replay(self, self.dataset(dataset)?, run, change, on_result),
        )
    }

    /// Stops gating a dataset's objects. Gives the pause that it was in already, if any.
    pub fn pause(&self, dataset: &str, change: &Change) -> Result<Option<Pause>> {
        let dataset = self.dataset(dataset)?;
        let earlier = lakegate_ledger::paused(self.cx(dataset))?;
        if earlier.is_none() && !change.dry_run {
            let record = Record::begin(self, change, "pause", Some(dataset), None)?;
            let pause = Pause { since: self.options.now(), who: who(self), reason: change.reason.clone() };
            lakegate_ledger::pause(self.cx(dataset), pause)?;
            record.end((), "paused".to_owned())?;
        }
        Ok(earlier)
    }

    /// The pause that a dataset is in.
    pub fn paused(&self, dataset: &str) -> Result<Option<Pause>> {
        Ok(lakegate_ledger::paused(self.cx(self.dataset(dataset)?))?)
    }

    /// Ends a pause, and tells `on_resumed` whether there was one. On S3, events do not come again, so with
    /// `catch_up` the objects that landed meanwhile are then gated.
    pub fn resume(
        &self,
        dataset: &str,
        change: &Change,
        on_resumed: Sink<bool>,
        catch_up: Option<Sink<RunOutcome>>,
    ) -> Result<RunSummary> {
        let resumed = backlog::resume(self, self.dataset(dataset)?, change, on_resumed, catch_up);
        alerting::after(self, change.dry_run, resumed)
    }
}

/// Corrections and maintenance. A run is named by a prefix of its id, or by the path, key or name of its object.
impl Lake {
    /// Takes a run's records out of curated and quarantine.
    pub fn retract(&self, dataset: &str, run: &str, change: &Change) -> Result<Changed<RunResult>> {
        let dataset = self.dataset(dataset)?;
        let run = corrections::run_named(self, dataset, run, |result| result.loaded)?;
        corrections::close(self, dataset, &run, change, "retract", lakegate_ingest::retract)
    }

    /// Closes a held object without loading it, or acknowledges the failure of a run that is loaded or of an audit.
    /// This needs a reason.
    pub fn dismiss(&self, dataset: &str, run: &str, change: &Change) -> Result<Changed<RunResult>> {
        if change.reason.is_none() && !change.dry_run {
            reject!("say why it is dismissed, with `--reason TEXT`");
        }
        let dataset = self.subject(dataset)?;
        let run = &corrections::run_named(self, dataset, run, RunResult::stops_pipeline)?;
        if let Some(acknowledged) = failures::dismiss(self, dataset, run, change)? {
            return Ok(acknowledged);
        }
        corrections::close(self, dataset, run, change, "dismiss", lakegate_ingest::dismiss)
    }

    /// Removes records permanently, and keeps them from being loaded again. The condition's values are taken out of
    /// `reason` before it is recorded.
    pub fn erase(
        &self,
        dataset: &str,
        erasure: Erasure,
        reason: Option<&str>,
    ) -> Result<Changed<ErasureReport>> {
        erasure::erase(self, self.dataset(dataset)?, erasure, reason)
    }

    /// The same in each dataset that has the columns of the condition, or of one of its alternatives.
    pub fn erase_all(
        &self,
        erasure: Erasure,
        reason: Option<&str>,
    ) -> Result<Vec<(String, Result<Changed<ErasureReport>>)>> {
        erasure::in_all(self, erasure, |dataset, erasure| erasure::erase(self, dataset, erasure, reason))
    }

    /// Lets erased records be loaded again. Gives the number of entries that left the suppression list.
    pub fn lift_erasure(
        &self,
        dataset: &str,
        erasure: Erasure,
        reason: Option<&str>,
    ) -> Result<Changed<usize>> {
        erasure::lift(self, self.dataset(dataset)?, erasure, reason)
    }

    /// The same in each dataset that the condition fits.
    pub fn lift_all_erasures(
        &self,
        erasure: Erasure,
        reason: Option<&str>,
    ) -> Result<Vec<(String, Result<Changed<usize>>)>> {
        erasure::in_all(self, erasure, |dataset, erasure| erasure::lift(self, dataset, erasure, reason))
    }

    /// Makes the latest outliers, or all values from `since` on, the new baseline of a dataset or of `audits.NAME`.
    pub fn accept(
        &self,
        dataset: &str,
        metric: Option<&str>,
        since: Option<DateTime<Utc>>,
        change: &Change,
    ) -> Result<Vec<Acceptance>> {
        let dataset = self.subject(dataset)?;
        let preview = lakegate_results::accept(self.cx(dataset), metric, since, true)?;
        if preview.is_empty() || change.dry_run {
            return Ok(preview);
        }
        let record = Record::begin(self, change, "accept", Some(dataset), metric)?;
        let accepted = lakegate_results::accept(self.cx(dataset), metric, since, false)?;
        record.end((), format!("accepted a new baseline of {}", counted(accepted.len() as u64, "metric")))?;
        Ok(accepted)
    }

    /// Merges small Parquet files, and gives the columns their declared types.
    pub fn compact(&self, dataset: &str, compaction: Compaction, reason: Option<&str>) -> Result<Compacted> {
        let dataset = self.dataset(dataset)?;
        let change = Change { reason: reason.map(str::to_owned), dry_run: compaction.dry_run };
        let record = Record::begin(self, &change, "compact", Some(dataset), None)?;
        let done = match lakegate_maintenance::compact(self.cx(dataset), compaction).map_err(Error::from) {
            // Its message may quote a value.
            Err(refusal @ Error::InvalidRequest(_)) => {
                return record.end((), "refused".to_owned()).and(Err(refusal));
            }
            done => done?,
        };
        let (before, after) = (counted(done.files_before, "file"), counted(done.files_after, "file"));
        let retyped = counted(done.retyped.len() as u64, "column");
        record.end((), format!("merged {before} into {after}, and retyped {retyped}"))?;
        Ok(done)
    }

    /// Makes the stored table match the config, and tells `on_migrated`. Then loads what that releases from quarantine
    /// and from holds, widening columns however large the table is, and what has landed.
    pub fn migrate(
        &self,
        dataset: &str,
        options: MigrateOptions,
        reason: Option<&str>,
        on_migrated: Sink<Migrated>,
        on_result: Sink<RunOutcome>,
    ) -> Result<RunSummary> {
        migration::migrate(self, self.dataset(dataset)?, options, reason, on_migrated, on_result)
    }

    /// Evaluates one audit, or all. Gives the errors of those that could not be evaluated.
    pub fn audit(
        &self,
        name: Option<&str>,
        timing: Timing,
        on_result: Sink<RunResult>,
    ) -> Result<Vec<Error>> {
        alerting::after(self, false, schedule::audit(self, name, timing, on_result))
    }

    /// Brings a dataset's Iceberg table up to date, and gives its name. `None` if that was not due.
    pub fn merge(&self, dataset: &str, timing: Timing) -> Result<Option<(String, Merged)>> {
        schedule::merge(self, self.dataset(dataset)?, timing)
    }

    /// Runs the merges and the audits that are due, after the hourly maintenance if `maintain` is set.
    pub fn run_scheduled(&self, maintain: bool, on_audit: &mut dyn FnMut(&RunResult)) -> Scheduled {
        alerting::after(self, false, schedule::run_all(self, maintain, on_audit))
    }

    /// Uploads the config and its rule files to `target`: a `.toml` file, or the folder for `lakegate.toml`.
    pub fn publish(&self, target: &str, on_edits: OnEdits, change: &Change) -> Result<Changed<Published>> {
        publish::publish(self, target, on_edits, change)
    }
}

/// Looking. Without a dataset, these are about all.
impl Lake {
    /// What is pending, held, failed, quarantined and paused. `dataset` may be `audits.NAME`.
    pub fn status(&self, dataset: Option<&str>) -> Result<LakeStatus> {
        status::of(self, dataset)
    }

    /// The folders below the lake's `landing/` whose objects lie in no dataset's source, and how many those are.
    pub fn strays(&self) -> Result<BTreeMap<Location, u64>> {
        strays::find(self)
    }

    /// The status as soon as nothing is pending, something is held, or `timeout` has passed.
    pub fn wait(&self, dataset: Option<&str>, timeout: Option<Duration>) -> Result<LakeStatus> {
        status::wait(self, dataset, timeout)
    }

    /// The result of the run whose id begins with `run`, with up to `samples` of its failing records.
    pub fn run_status(&self, dataset: Option<&str>, run: &str, samples: usize) -> Result<RunStatus> {
        status::of_run(self, dataset, run, samples)
    }

    /// Judges the last `count` gated objects of each of `datasets` by this config, and stores nothing.
    pub fn check_recent(&self, datasets: &[String], count: usize, on_object: Sink<Rechecked>) -> Result<()> {
        recent::check(self, datasets, count, on_object)
    }

    /// Up to `limit` entries of the operations log, newest first.
    pub fn operations(&self, dataset: Option<&str>, limit: usize) -> Result<Vec<Operation>> {
        self.datasets(dataset)?;
        Ok(lakegate_results::operations::operations(self.context(), dataset, limit)?)
    }

    /// Follows a dataset's records from landing to curated and quarantine. Objects that landed before `until`, by
    /// default an hour ago, must have been gated.
    pub fn reconcile(&self, dataset: &str, until: Option<DateTime<Utc>>) -> Result<Reconciliation> {
        Ok(lakegate_maintenance::reconcile(self.cx(self.dataset(dataset)?), until)?)
    }

    /// The health of the lake as one self-contained HTML page.
    pub fn report(&self, options: &lakegate_report::Options) -> Result<String> {
        Ok(lakegate_report::lake_page(self.context(), &|name| status::for_page(self, name), options)?)
    }

    /// That page for a server, and its ETag. The page asks its own address whether that still holds.
    pub fn live_report(&self, options: &lakegate_report::Options) -> Result<(String, String)> {
        Ok(lakegate_report::live_page(self.context(), &|name| status::for_page(self, name), options)?)
    }

    /// Writes that page to `out`, which must not lie among the data. Gives its place and its size.
    pub fn write_report(&self, out: &str, options: &lakegate_report::Options) -> Result<(Location, usize)> {
        let target = self.options.locate(out)?;
        for Dataset { name, source, curated, quarantine, .. } in &self.config.datasets {
            if [source, curated, quarantine].iter().any(|folder| folder.contains(&target)) {
                reject!("`{out}` would lie among the data of `{name}`; write the page elsewhere");
            }
        }
        let page = self.report(options)?;
        let bytes = page.len();
        self.environment.store.put(&target, page.into(), PutMode::Overwrite)?;
        Ok((target, bytes))
    }
}

/// Lineage.
impl Lake {
    /// The stored lineage, with the gate's own edges and the declared consumers.
    pub fn lineage(&self) -> Result<Graph> {
        Ok(lakegate_query::lineage_graph(self.context())?)
    }

    /// Stores the facts of OpenLineage events.
    pub fn receive_lineage(&self, facts: &Facts) -> Result<()> {
        Ok(Lineage::new(&*self.environment.store, &self.config.lake).receive(facts)?)
    }

    /// Merges the received facts, if there are many.
    pub fn compact_lineage(&self) -> Result<()> {
        Ok(Lineage::new(&*self.environment.store, &self.config.lake).tidy()?)
    }

    /// Imports OpenLineage events, SQL files and query logs from files and folders. The path `-` reads `stdin`.
    pub fn import_lineage(
        &self,
        paths: &[String],
        stdin: &mut dyn Read,
        sql: &SqlSettings,
    ) -> Result<Imported> {
        lineage::import::import(self, paths, stdin, sql)
    }

    /// What changed SQL, rule and config files affect. `base` is a folder with their old versions.
    pub fn lineage_changes(
        &self,
        files: &[String],
        base: Option<&str>,
        sql: &SqlSettings,
    ) -> Result<ChangeImpact> {
        lineage::changes::impact(self, files, base, sql)
    }

    /// The lineage in another tool's form, without the gate's own runs before `since`.
    pub fn export_lineage(&self, adapter: Adapter, since: Option<DateTime<Utc>>) -> Result<Export> {
        lineage::export(self, adapter, since)
    }
}

/// All that a child process has to do. It must write nothing else to standard output. See [`Options::isolate`].
pub fn read_for_parent(options: &Options) -> Result<()> {
    Ok(lakegate_ingest::read_for_parent(Lake::open_quietly(options)?.context())?)
}
