//! The Lambda function that takes OpenLineage events, from a function URL or from Kafka.

mod http;
mod kafka;
mod lake;

use std::fmt::Display;
use std::sync::Arc;

use lakegate_lineage::intake::{KEY_VARIABLE, Key};
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::{Value, json};

use crate::lake::Lake;

/// Why an invocation failed. The variant's name is the `errorType`.
enum Failure {
    BadEvent(String),
    BadConfig(String),
    Retryable(String),
}

impl Failure {
    fn retryable(cause: impl Display) -> Self {
        Self::Retryable(cause.to_string())
    }

    /// Logs it, and puts it in Lambda's terms.
    fn logged(self) -> Diagnostic {
        let (error_type, error_message) = match self {
            Self::BadEvent(message) => ("BadEvent", message),
            Self::BadConfig(message) => ("BadConfig", message),
            Self::Retryable(message) => ("Retryable", message),
        };
        eprintln!("{}", json!({"level": "ERROR", "errorType": error_type, "message": error_message}));
        Diagnostic { error_type: error_type.to_owned(), error_message }
    }
}

struct Handler {
    key: Option<Key>,
    lake: Lake,
}

impl Handler {
    fn handle(&self, event: Value) -> Result<Value, Failure> {
        // The parser's words are left out, because they may quote the key.
        let unknown = || {
            Failure::BadEvent("the event is neither a function URL's request nor a batch from Kafka".into())
        };
        if event.get("requestContext").is_some() {
            let request = serde_json::from_value(event).map_err(|_| unknown())?;
            return Ok(http::answer(&request, self.key.as_ref(), &self.lake));
        }
        match event["eventSource"].as_str() {
            Some("aws:kafka" | "SelfManagedKafka") => {
                kafka::consume(&serde_json::from_value(event).map_err(|_| unknown())?, &self.lake)
            }
            _ => Err(unknown()),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let key = std::env::var(KEY_VARIABLE).ok().and_then(|secret| Key::new(&secret));
    let handler = Arc::new(Handler { key, lake: Lake::from_env() });
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| {
        let handler = Arc::clone(&handler);
        async move {
            let handled = tokio::task::spawn_blocking(move || handler.handle(event.payload)).await;
            handled
                .unwrap_or_else(|_| Err(Failure::retryable("the function broke down")))
                .map_err(Failure::logged)
        }
    }))
    .await
}
