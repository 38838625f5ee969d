//! What the Lambda functions share: the runtime's loop, failures, logs and settings.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use lakegate_config::Config;
use lakegate_model::Location;
use lakegate_store::Store;
pub use lambda_runtime::Error;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Serialize;
use serde_json::Value;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Why an invocation failed. The variant's name is the `errorType`, which callers branch on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// Nothing is lost, and the same call may succeed later.
    Retryable(String),
    BadConfig(String),
    BadEvent(String),
    /// The caller asked for a held object to be a failure.
    ObjectHeld(String),
    /// The caller asked for that, and the object waits for a pause to end.
    DatasetPaused(String),
    /// The other jobs have run.
    JobFailed(String),
    /// The other crawlers have been looked after.
    CrawlerFailed(String),
}

impl Failure {
    pub fn retryable(cause: impl Display) -> Self {
        Self::Retryable(cause.to_string())
    }

    pub fn type_and_message(&self) -> (&'static str, &str) {
        match self {
            Self::Retryable(message) => ("Retryable", message),
            Self::BadConfig(message) => ("BadConfig", message),
            Self::BadEvent(message) => ("BadEvent", message),
            Self::ObjectHeld(message) => ("ObjectHeld", message),
            Self::DatasetPaused(message) => ("DatasetPaused", message),
            Self::JobFailed(message) => ("JobFailed", message),
            Self::CrawlerFailed(message) => ("CrawlerFailed", message),
        }
    }

    pub fn log(&self) {
        let (error_type, message) = self.type_and_message();
        tracing::error!(errorType = error_type, message);
    }
}

/// Calls `handle` with each event and the time at which its invocation ends. `handle` may block.
///
/// What is logged under a target that begins with `lakegate` goes to standard error as a line of JSON.
pub fn serve<R: Serialize + Send + 'static>(
    handle: impl Fn(Value, SystemTime) -> Result<R, Failure> + Send + Sync + 'static,
) -> Result<(), Error> {
    let lines = tracing_subscriber::fmt().json().flatten_event(true).without_time().with_target(false);
    let lines = lines.with_current_span(false).with_span_list(false).with_writer(std::io::stderr);
    lines.finish().with(Targets::new().with_target("lakegate", Level::INFO)).init();

    let handle = Arc::new(handle);
    let service = service_fn(|LambdaEvent { payload, context }| {
        let handle = Arc::clone(&handle);
        async move {
            let handled = tokio::task::spawn_blocking(move || handle(payload, context.deadline())).await;
            handled.unwrap_or_else(|_| Err(Failure::retryable("the function broke down"))).map_err(
                |failure| {
                    failure.log();
                    let (error_type, message) = failure.type_and_message();
                    Diagnostic { error_type: error_type.to_owned(), error_message: message.to_owned() }
                },
            )
        }
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(lambda_runtime::run(service))
}

/// The time for reading, which leaves some to commit and publish. A local emulator gives no usable deadline.
pub fn reading_time(ends_at: SystemTime) -> Option<Duration> {
    let left = ends_at.duration_since(SystemTime::now()).ok()?;
    Some(left - (left / 5).min(Duration::from_secs(90)))
}

/// A template has no way to leave a variable out but to leave it empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn current_folder() -> Location {
    Location::Local(std::env::current_dir().unwrap_or_default())
}

pub fn config_location() -> Result<Location, Failure> {
    let unset = "`LAKEGATE_CONFIG` is not set; set it to the path or URI of `lakegate.toml`";
    let named = variable("LAKEGATE_CONFIG").ok_or_else(|| Failure::BadConfig(unset.to_owned()))?;
    current_folder().resolve(&named).map_err(Failure::BadConfig)
}

/// The config, if it exists, for a function that evaluates no rules: its SQL is not checked.
pub fn read_config(store: &dyn Store, location: &Location) -> Result<Option<Config>, Failure> {
    let Some((content, _)) = store.get(location).map_err(Failure::retryable)? else { return Ok(None) };
    let text = String::from_utf8(content.to_vec())
        .map_err(|_| Failure::BadConfig(format!("`{location}` is not UTF-8; save it as that")))?;
    let read_rules = |rules: &Location| match store.get(rules) {
        Ok(Some((content, _))) => Ok(content.to_vec()),
        Ok(None) => Err("it does not exist".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    Config::parse_in(variable("LAKEGATE_ENV").as_deref(), location, text, &read_rules)
        .map(Some)
        .map_err(|findings| Failure::BadConfig(findings.to_string()))
}
