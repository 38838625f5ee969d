//! The Lambda function that runs audits and does the lake's hourly work.

mod jobs;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use chrono::{DateTime, Utc};
use lakegate_aws::Aws;
use lakegate_gate::{Environment, Error, Gate, LiveConfig};
use lakegate_tables::audit::Auditor;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::jobs::Jobs;

/// Any object will do as an event, a schedule's among them.
#[derive(Default, Deserialize)]
struct Request {
    now: Option<DateTime<Utc>>,
    upkeep: Option<bool>,
}

struct Audit {
    aws: Aws,
    environment: Environment,
    config: LiveConfig,
}

impl Audit {
    fn handle(&self, event: Value, ends_at: SystemTime) -> Result<Value, Diagnostic> {
        let request = Option::<Request>::deserialize(event).map_err(|error| {
            failure("BadEvent", format!(r#"{error}; send `{{}}`, or `{{"now": "2025-03-03T09:00:00Z"}}`"#))
        })?;
        // What has been begun by then still has to end.
        let deadline =
            ends_at.duration_since(SystemTime::now()).ok().map(|left| Instant::now() + left * 3 / 4);
        let Request { now, upkeep } = request.unwrap_or_default();
        let environment = &Environment { now, deadline, ..self.environment.clone() };

        let config = match self.config.current(environment) {
            Ok(config) => config,
            // A new stack's schedule starts before its first `lakegate publish`.
            Err(Error::Store(missing @ lakegate_store::Error::NotFound(_))) => {
                return Ok(json!({"skipped": missing.to_string()}));
            }
            Err(error @ Error::Store(_)) => return Err(failure("Retryable", error.to_string())),
            Err(error) => return Err(failure("BadConfig", error.to_string())),
        };
        let (gate, mut jobs) = (Gate { environment, config: &config }, Jobs::default());
        if upkeep.unwrap_or(true) {
            jobs.keep_up(gate);
        }
        jobs.run_due(Auditor { gate, athena: &|workgroup, results| self.aws.athena(workgroup, results) });
        jobs.finish().map_err(|problems| failure("JobFailed", problems))
    }
}

/// Logs a failure, and puts it in Lambda's terms.
fn failure(error_type: &str, error_message: String) -> Diagnostic {
    eprintln!("{}", json!({"level": "ERROR", "errorType": error_type, "message": error_message}));
    Diagnostic { error_type: error_type.to_owned(), error_message }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    let aws = Aws::from_env();
    let environment = Environment::connected(aws.store(), aws.services());
    let audit = Arc::new(Audit { aws, environment, config: LiveConfig::from_env() });
    lambda_runtime::run(service_fn(|LambdaEvent { payload, context }: LambdaEvent<Value>| {
        let audit = Arc::clone(&audit);
        async move {
            let handled =
                tokio::task::spawn_blocking(move || audit.handle(payload, context.deadline())).await;
            handled.unwrap_or_else(|_| Err(failure("Retryable", "the function broke down".into())))
        }
    }))
    .await
}
