//! The Lambda function that tells owners about failed results.

mod settings;

use std::sync::Arc;

use lakegate_alerts::{Error, Notifier, Reply};
use lakegate_aws::Aws;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde_json::{Value, json};

use crate::settings::Settings;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    // A bad setting fails each invocation with its own error type; an exit here would be an anonymous crash.
    let notifier = Arc::new(Settings::read(|name| std::env::var(name).ok()).map(|settings| {
        let aws = Aws::from_env();
        Notifier::new(aws.store(), &settings.state, aws.topic(&settings.topic), settings.window)
    }));
    lambda_runtime::run(service_fn(|event: LambdaEvent<Value>| {
        let notifier = Arc::clone(&notifier);
        async move {
            let handle = move || Result::as_ref(&notifier).map_err(Error::clone)?.handle(&event.payload);
            let handled = tokio::task::spawn_blocking(handle).await;
            answer(
                handled.unwrap_or_else(|error| Err(Error::Retryable(format!("notify broke down: {error}")))),
            )
        }
    }))
    .await
}

/// Logs what went wrong, and puts it in Lambda's terms.
fn answer(handled: Result<Reply, Error>) -> Result<Reply, Diagnostic> {
    if let Ok(Reply::Batch { batch_item_failures }) = &handled {
        for unhandled in batch_item_failures {
            log(&unhandled.error, Some(&unhandled.item_identifier));
        }
    }
    handled.map_err(|error| {
        log(&error, None);
        Diagnostic { error_type: error.error_type().to_owned(), error_message: error.to_string() }
    })
}

fn log(error: &Error, message_id: Option<&str>) {
    let (error_type, message) = (error.error_type(), error.to_string());
    eprintln!(
        "{}",
        json!({"level": "ERROR", "errorType": error_type, "message": message, "messageId": message_id})
    );
}
