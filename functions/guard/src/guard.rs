use std::cmp::Reverse;
use std::time::{Duration, Instant, SystemTime};

use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use lakegate::{Aws, ConfigCache, Delivered, Delivery, Disposition, Error, Lake, Options, RunResult, doctor};
use lakegate_lambda::{Failure, config_location, current_folder, reading_time, variable};
use serde_json::{Value, json};

use crate::event;

/// Step Functions carries 256 KiB from state to state.
const MAX_RESULT_BYTES: usize = 64 << 10;

pub(crate) struct Guard {
    options: Options,
    /// A bad setting fails each invocation with its own error type.
    cache: Result<ConfigCache, Failure>,
}

impl Guard {
    pub(crate) fn from_env() -> Self {
        let options = Options {
            isolate: true,
            ..Options::new(Aws::from_env(), current_folder()).with_variables(variable)
        };
        Self { options, cache: config_location().map(ConfigCache::new) }
    }

    pub(crate) fn read_for_parent(&self) -> Result<(), lakegate_lambda::Error> {
        let config = config_location().map_err(|failure| failure.type_and_message().1.to_owned())?;
        Ok(lakegate::read_for_parent(&Options { config, ..self.options.clone() })?)
    }

    pub(crate) fn handle(&self, event: &Value, ends_at: SystemTime) -> Result<Value, Failure> {
        let started = Instant::now();
        let deadline = reading_time(ends_at).map(|time| started + time);
        let gate_all = |deliveries: Vec<Delivery>, times_received| {
            let (mut replies, mut outcome) = (Vec::new(), Ok(()));
            for delivery in deliveries {
                let delivery = Delivery { times_received, ..delivery };
                let lake = match doctor::probe_of(&delivery) {
                    Some(id) => self.open_probe(&id, deadline)?,
                    None => Some(self.open_for(&delivery, deadline)?),
                };
                let Some(lake) = lake else {
                    let source = delivery.location;
                    replies.push(logged(&Delivered { source, outcome: Disposition::Gone, gated: None }));
                    continue;
                };
                let delivered = lake.deliver(&delivery, started, &mut |delivered| {
                    replies.push(logged(delivered));
                    Ok(())
                });
                // One object's error does not keep the others from being gated.
                let not_gated = |error| {
                    let failure = if matches!(error, Error::Config(_)) {
                        Failure::BadConfig
                    } else {
                        Failure::Retryable
                    };
                    failure(format!("`{}` was not gated: {error}", delivery.location))
                };
                outcome = outcome.and(delivered.map_err(not_gated));
            }
            outcome.map(|()| replies)
        };

        if let Some(mut messages) = event::batch(event) {
            // One that keeps coming needs the most time, and has the fewest tries left.
            messages.sort_by_key(|message| Reverse(times_received(message)));
            let mut response = SqsBatchResponse::default();
            for message in &messages {
                let named = event::embedded(message.body.as_deref());
                if let Err(failure) = named.and_then(|named| gate_all(named, times_received(message))) {
                    self.give_back(message, &failure);
                    response.add_failure(message.message_id.clone().unwrap_or_default());
                }
            }
            return Ok(json!(response));
        }
        let mut outcomes = gate_all(event::deliveries(event)?, 1)?;
        if event["fail_if_held"] == true {
            outcomes.iter().try_for_each(fail_if_waiting)?;
        }
        if outcomes.len() == 1 {
            return Ok(outcomes.remove(0));
        }
        outcomes.iter_mut().filter_map(|outcome| outcome.get_mut("result")).for_each(shorten);
        Ok(json!({"objects": outcomes}))
    }

    /// An object of no known dataset may be of one that has just been published, and its event does not come again.
    fn open_for(&self, delivery: &Delivery, deadline: Option<Instant>) -> Result<Lake, Failure> {
        let lake = self.open(self.cache.as_ref().map_err(Failure::clone)?, deadline)?;
        if lake.config().datasets.iter().any(|dataset| dataset.source.contains(&delivery.location)) {
            return Ok(lake);
        }
        self.open(&ConfigCache::new(config_location()?), deadline)
    }

    fn open_probe(&self, id: &str, deadline: Option<Instant>) -> Result<Option<Lake>, Failure> {
        let options = Options { deadline, ..self.options.clone() };
        doctor::open_probe(&options, &config_location()?, id).map_err(Failure::retryable)
    }

    fn open(&self, cache: &ConfigCache, deadline: Option<Instant>) -> Result<Lake, Failure> {
        let options = Options { deadline, ..self.options.clone() };
        Lake::open_cached(&options, cache).map_err(|error| match error {
            Error::Store(lakegate_store::Error::Failed { .. }) => Failure::Retryable(error.to_string()),
            Error::Store(lakegate_store::Error::NotFound(_)) => {
                Failure::BadConfig(format!("{error}; upload it with `lakegate publish`"))
            }
            _ => Failure::BadConfig(error.to_string()),
        })
    }

    /// The queue's own visibility timeout is made for the longest run, and would put a retry off by hours.
    fn give_back(&self, message: &SqsMessage, failure: &Failure) {
        let (error_type, cause) = failure.type_and_message();
        tracing::error!(target: "lakegate", message_id = message.message_id, errorType = error_type, "{cause}");
        let delay = Duration::from_secs(10 * 3_u64.pow(times_received(message).clamp(1, 6) - 1));
        if let (Some(queue), Some(receipt)) = (&message.event_source_arn, &message.receipt_handle)
            && let Err(error) = self.options.aws.retry_message_in(queue, receipt, delay)
        {
            tracing::warn!(target: "lakegate", "{error}");
        }
    }
}

fn times_received(message: &SqsMessage) -> u32 {
    message.attributes.get("ApproximateReceiveCount").and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn fail_if_waiting(reply: &Value) -> Result<(), Failure> {
    let source = reply["source"].as_str().unwrap_or_default();
    let reason = reply["result"]["hold"]["reason"].as_str().unwrap_or_default();
    match reply["outcome"].as_str() {
        Some("held") => Err(Failure::ObjectHeld(format!("`{source}` is held: {reason}"))),
        Some("paused") => Err(Failure::DatasetPaused(format!("`{source}` waits for `lakegate resume`"))),
        _ => Ok(()),
    }
}

/// What the caller is told of one object. Notices may quote record values, so they stay in the stored result.
fn logged(Delivered { source, outcome, gated }: &Delivered) -> Value {
    let mut reply = json!({"outcome": outcome, "source": source.to_string()});
    if let Some(gated) = gated {
        if gated.is_new {
            println!("{}", lakegate_alerts::metrics_line(&gated.result));
        }
        reply["result"] = json!(RunResult { notices: Vec::new(), ..gated.result.clone() });
        if reply.to_string().len() > MAX_RESULT_BYTES {
            shorten(&mut reply["result"]);
        }
    }
    let (run_id, state) = (reply["result"]["run_id"].as_str(), reply["result"]["state"].as_str());
    tracing::info!(target: "lakegate", outcome = reply["outcome"].as_str(), %source, run_id, state);
    reply
}

fn shorten(result: &mut Value) {
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|name, _| !matches!(name.as_str(), "rules" | "analyzers" | "outputs"));
    }
}
