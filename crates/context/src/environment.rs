use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chrono::{DateTime, Utc};
use lakegate_config::{Config, Dataset};
use lakegate_model::services::{Catalog, Event, EventBus, Metastore, RestClient, Rulesets, Services};
use lakegate_model::{Location, RunResult};
use lakegate_store::{Entry, Store};

use crate::error::{Error, Result};
use crate::paths::StatePaths;

/// Told how many bytes into an object its reader is. An object may be read more than once.
pub type Progress = Arc<dyn Fn(&Entry, u64) + Send + Sync>;

#[derive(Clone)]
pub struct Environment {
    pub store: Arc<dyn Store>,
    /// Data in memory, which is found by its location before the store is asked.
    pub frames: Vec<Arc<dyn lakegate_store::Object>>,
    /// The `[environments.NAME]` to lay over a config that is loaded.
    pub overlay: Option<String>,
    /// Stands in for the clock, and for the landing time of local objects.
    pub now: Option<DateTime<Utc>>,
    pub progress: Progress,
    /// When to give up reading an object.
    pub deadline: Option<Instant>,
    pub cancel: Cancel,
    /// Keeps the `table` of each dataset whose curated folder is on S3.
    pub catalog: Option<Arc<dyn Catalog>>,
    /// The same catalog, for Iceberg tables.
    pub metastore: Option<Arc<dyn Metastore>>,
    pub rest: Option<Arc<dyn RestClient>>,
    /// Has the rules that a config names as `glue://NAME`.
    pub rulesets: Option<Arc<dyn Rulesets>>,
    /// Gets an event for each run in a lake on S3.
    pub events: Option<Arc<dyn EventBus>>,
    /// Gets the same events in any lake, to alert from this process.
    pub alerts: Option<Arc<dyn EventBus>>,
    pub listener: Option<Arc<dyn Listener>>,
    pub reveal: bool,
    /// An object that may kill its reader is read in a child process. That is this program with the same
    /// arguments, so its `main` has to check `lakegate_ingest::is_reader`.
    pub isolates: bool,
    /// The bytes that this process and such a child may use together, where no cgroup says so.
    pub memory_limit: Option<u64>,
    /// Set while this process works through the backlog of one dataset.
    pub recent: Option<Arc<Mutex<Option<RecentResults>>>>,
}

/// The latest results of a dataset by their ids: those that were stored at `read_at`, and this process's own since.
pub struct RecentResults {
    pub read_at: Instant,
    /// How many loads they reach back.
    pub loads: usize,
    pub by_id: BTreeMap<String, Option<RunResult>>,
}

impl Environment {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            frames: Vec::new(),
            overlay: None,
            now: None,
            progress: Arc::new(|_, _| {}),
            deadline: None,
            cancel: Cancel::default(),
            catalog: None,
            metastore: None,
            rest: None,
            rulesets: None,
            events: None,
            alerts: None,
            listener: None,
            reveal: false,
            isolates: false,
            memory_limit: None,
            recent: None,
        }
    }

    pub fn connected(store: Arc<dyn Store>, Services { catalog, rulesets, events }: Services) -> Self {
        Self { catalog: Some(catalog), rulesets: Some(rulesets), events: Some(events), ..Self::new(store) }
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.now.unwrap_or_else(Utc::now)
    }

    /// Fails if the work on `subject` has been cancelled, or its deadline has come.
    pub fn check_in_time(&self, subject: &Location) -> Result<()> {
        match self.deadline {
            _ if self.cancel.is_cancelled() => Err(Error::Cancelled),
            Some(deadline) if deadline <= Instant::now() => {
                Err(lakegate_store::Error::OutOfTime(subject.clone()).into())
            }
            _ => Ok(()),
        }
    }
}

/// Stops operations from another thread. They end in `Error::Cancelled`, and can be repeated.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Follows runs on behalf of lineage. Its errors are warnings, and never fail a run.
pub trait Listener: Send + Sync {
    fn name_downstream(&self, cx: DatasetContext, event: &mut Event) -> Result<()>;

    /// Called at most once for each run, after it is published.
    fn published(&self, cx: DatasetContext, result: &RunResult) -> Result<()>;
}

/// A lake. Any number of workers may use one at once.
#[derive(Clone, Copy)]
pub struct LakeContext<'a> {
    pub environment: &'a Environment,
    pub config: &'a Config,
}

impl<'a> LakeContext<'a> {
    pub fn dataset(self, dataset: &'a Dataset) -> DatasetContext<'a> {
        DatasetContext { environment: self.environment, config: self.config, dataset }
    }

    pub fn store(self) -> &'a dyn Store {
        &*self.environment.store
    }

    pub fn now(self) -> DateTime<Utc> {
        self.environment.now()
    }
}

/// One dataset, or the settings of one audit, in its lake.
#[derive(Clone, Copy)]
pub struct DatasetContext<'a> {
    pub environment: &'a Environment,
    pub config: &'a Config,
    pub dataset: &'a Dataset,
}

impl<'a> DatasetContext<'a> {
    pub fn lake(self) -> LakeContext<'a> {
        LakeContext { environment: self.environment, config: self.config }
    }

    pub fn paths(self) -> StatePaths {
        StatePaths::new(&self.config.lake, &self.dataset.name)
    }

    pub fn store(self) -> &'a dyn Store {
        &*self.environment.store
    }

    pub fn now(self) -> DateTime<Utc> {
        self.environment.now()
    }
}
