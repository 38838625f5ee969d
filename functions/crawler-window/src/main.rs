//! The Lambda function that keeps Glue crawlers' windows.

mod event;
mod handler;
mod settings;

use std::sync::Arc;

use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::{Value, json};

use crate::handler::Handler;

/// Why an invocation failed. The variant's name is the `errorType`.
#[derive(Debug, PartialEq, Eq)]
enum Failure {
    BadEvent(String),
    BadConfig(String),
    /// The other crawlers have had their turn.
    CrawlerFailed(String),
    Retryable(String),
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        let (error_type, error_message) = match failure {
            Failure::BadEvent(message) => ("BadEvent", message),
            Failure::BadConfig(message) => ("BadConfig", message),
            Failure::CrawlerFailed(message) => ("CrawlerFailed", message),
            Failure::Retryable(message) => ("Retryable", message),
        };
        Self { error_type: error_type.to_owned(), error_message }
    }
}

/// Logs a failure, and puts it in Lambda's terms.
fn logged(failure: Failure) -> Diagnostic {
    let told = Diagnostic::from(failure);
    eprintln!("{}", json!({"level": "ERROR", "errorType": told.error_type, "message": told.error_message}));
    told
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let handler = Arc::new(Handler::from_env());
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| {
        let handler = Arc::clone(&handler);
        async move {
            let handled = tokio::task::spawn_blocking(move || handler.handle(&event.payload)).await;
            handled
                .unwrap_or_else(|_| Err(Failure::Retryable("the function broke down".into())))
                .map_err(logged)
        }
    }))
    .await
}
