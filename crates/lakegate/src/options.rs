use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use chrono::{DateTime, Utc};
use lakegate_aws::Aws;
use lakegate_context::{Cancel, Environment};
use lakegate_lineage::Endpoint;
use lakegate_model::services::{EventBus, RestClient, Services};
use lakegate_model::{Diagnostic, Location};
use lakegate_store::Entry;

use crate::lineage::LineageListener;
use crate::{Alerting, Error, Frame, Result};

/// Receives results as they are ready.
pub type Sink<'a, T> = &'a mut dyn FnMut(&T) -> io::Result<()>;

/// All that a command takes from the world around it.
#[derive(Clone)]
pub struct Options {
    /// The credentials. Local paths need none.
    pub aws: Aws,
    /// Where the events of a lake on S3 go.
    pub event_bus: Arc<dyn EventBus>,
    /// Posts alerts from this process, in any lake.
    pub alerting: Option<Arc<Alerting>>,
    /// Sends lineage as runs end.
    pub lineage: Arc<LineageListener>,
    /// Speaks to the Iceberg REST catalogs that datasets name.
    pub rest_catalogs: Arc<dyn RestClient>,
    /// For audits and merges on Trino.
    pub trino_password: Option<String>,
    /// For audits and merges on Athena that name no workgroup.
    pub athena_workgroup: Option<String>,
    /// The folder that relative paths start from.
    pub base: Location,
    /// Data in memory. Where data is named by a path, each may be named by its location.
    pub frames: Vec<Frame>,
    /// The config file.
    pub config: Location,
    /// The `[environments.NAME]` to lay over it.
    pub env: Option<String>,
    /// Whom the operations log names.
    pub actor: Actor,
    /// Replaces the clock, and the landing time of local objects.
    pub now: Option<DateTime<Utc>>,
    /// When to give up reading an object, or waiting for Athena or Trino.
    pub deadline: Option<Instant>,
    /// Shows the values of sensitive columns.
    pub reveal: bool,
    /// Reads an object that may kill its reader in a child process. The child is this program with its arguments,
    /// so its `main` has to call [`read_for_parent`](crate::read_for_parent) if [`is_reader`](crate::is_reader).
    pub isolate: bool,
    /// The bytes that this process and such a child may use together, where no cgroup says so.
    pub memory_limit: Option<u64>,
    /// Ends the commands that use these options with [`Error::Cancelled`], from any thread.
    pub cancel: Cancel,
    /// Is told of progress and remarks, on any thread.
    pub observer: Arc<dyn Fn(Event<'_>) + Send + Sync>,
}

/// Who is acting.
#[derive(Debug, Clone)]
pub enum Actor {
    /// This name.
    Named(String),
    /// The ARN of the credentials for a lake on S3, and otherwise this name.
    CallerOr(String),
}

/// What the observer is told while a command works.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// So many bytes of an object have been read. An object may be read more than once.
    Progress(&'a Entry, u64),
    /// A remark for a person.
    Note(&'a str),
    /// Warnings about the config or a ruleset.
    Warnings(&'a [Diagnostic]),
}

impl Options {
    /// Options for `lakegate.toml` in `base`, with the real clock, the default event bus and no observer.
    pub fn new(aws: Aws, base: Location) -> Self {
        Self {
            event_bus: aws.event_bus(None),
            rest_catalogs: aws.rest_catalogs(Arc::new(BTreeMap::new())),
            aws,
            alerting: None,
            lineage: Arc::new(LineageListener::new(None)),
            trino_password: None,
            athena_workgroup: None,
            memory_limit: None,
            config: base.join("lakegate.toml"),
            env: None,
            frames: Vec::new(),
            base,
            actor: Actor::CallerOr("unknown".to_owned()),
            now: None,
            deadline: None,
            reveal: false,
            isolate: false,
            cancel: Cancel::default(),
            observer: Arc::new(|_| {}),
        }
    }

    /// Sets the environment, the event bus, the lineage key, the Trino password, Athena's workgroup, the memory limit
    /// and the path of secrets in Parameter Store from the variables that the docs name. The caller decides where `variable` looks them up.
    #[must_use]
    pub fn with_variables(self, variable: impl Fn(&str) -> Option<String>) -> Self {
        let mebibytes = variable("AWS_LAMBDA_FUNCTION_MEMORY_SIZE").and_then(|size| size.parse::<u64>().ok());
        Self {
            env: variable("LAKEGATE_ENV"),
            event_bus: self.aws.event_bus(variable("LAKEGATE_EVENT_BUS").as_deref()),
            lineage: Arc::new(LineageListener::new(variable(Endpoint::KEY_VARIABLE))),
            rest_catalogs: variable("LAKEGATE_SECRETS")
                .map_or(self.rest_catalogs, |path| self.aws.rest_catalogs(self.aws.secrets(&path))),
            trino_password: variable("TRINO_PASSWORD"),
            athena_workgroup: variable("LAKEGATE_ATHENA_WORKGROUP"),
            memory_limit: mebibytes.and_then(|size| size.checked_mul(1 << 20)),
            ..self
        }
    }

    /// Takes the secrets of catalogs from the variables `LAKEGATE_SECRET_NAME`, if there are any.
    #[must_use]
    pub fn with_secrets(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = BTreeMap::new();
        for (variable, secret) in variables.into_iter().filter(|(_, secret)| !secret.is_empty()) {
            let Some(name) = variable.strip_prefix("LAKEGATE_SECRET_").map(str::to_lowercase) else {
                continue;
            };
            secrets.extend([(name.replace('_', "-"), secret.clone()), (name, secret)]);
        }
        if !secrets.is_empty() {
            self.rest_catalogs = self.aws.rest_catalogs(Arc::new(secrets));
        }
        self
    }

    /// Resolves a path or a URI.
    pub fn locate(&self, path: &str) -> Result<Location> {
        self.base.resolve(path).map_err(Error::InvalidRequest)
    }

    /// A path or a URI as a person would type it in `base`.
    pub fn short(&self, location: &impl ToString) -> String {
        let location = location.to_string();
        location.strip_prefix(&format!("{}/", self.base)).unwrap_or(&location).to_owned()
    }

    /// The time by these options' clock.
    pub fn now(&self) -> DateTime<Utc> {
        self.now.unwrap_or_else(Utc::now)
    }

    pub(crate) fn environment(&self) -> Environment {
        let (aws, observer) = (&self.aws, Arc::clone(&self.observer));
        let services = Services {
            catalog: aws.catalog(),
            rulesets: aws.rulesets(),
            events: Arc::clone(&self.event_bus),
        };
        Environment {
            overlay: self.env.clone(),
            frames: self.frames.iter().map(|frame| Arc::new(frame.clone()) as _).collect(),
            now: self.now,
            deadline: self.deadline,
            reveal: self.reveal,
            isolates: self.isolate,
            memory_limit: self.memory_limit,
            cancel: self.cancel.clone(),
            metastore: Some(aws.metastore()),
            rest: Some(Arc::clone(&self.rest_catalogs)),
            listener: Some(self.lineage.clone()),
            progress: Arc::new(move |object, position| observer(Event::Progress(object, position))),
            ..Environment::connected(aws.store(), services)
        }
    }

    pub(crate) fn note(&self, text: &str) {
        (self.observer)(Event::Note(text));
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Sleeps in short steps, so that cancelling need not wait.
    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed()) {
            self.check_cancelled()?;
            thread::sleep(left.min(Duration::from_millis(100)));
        }
        self.check_cancelled()
    }
}
