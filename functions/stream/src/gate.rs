use std::time::{Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use lakegate::stream::{Batch, Buffer, FirehoseRecord, StreamService, Transformed, Verdict};
use lakegate::{Aws, ConfigCache, Error, Lake, Options, RunOutcome};
use lakegate_lambda::{Failure, config_location, current_folder, reading_time, variable};
use serde_json::{Value, json};

use crate::event::{self, Event};

pub(crate) struct Gate {
    options: Options,
    /// A bad setting fails each invocation with its own error type.
    cache: Result<ConfigCache, Failure>,
}

impl Gate {
    pub(crate) fn from_env() -> Self {
        let options = Options::new(Aws::from_env(), current_folder()).with_variables(variable);
        Self { options: Options { isolate: true, ..options }, cache: config_location().map(ConfigCache::new) }
    }

    pub(crate) fn read_for_parent(&self) -> Result<(), lakegate_lambda::Error> {
        let config = config_location().map_err(|failure| failure.type_and_message().1.to_owned())?;
        Ok(lakegate::read_for_parent(&Options { config, ..self.options.clone() })?)
    }

    pub(crate) fn handle(&self, event: &Value, ends_at: SystemTime) -> Result<Value, Failure> {
        let deadline = reading_time(ends_at).map(|time| Instant::now() + time);
        let options = Options { deadline, ..self.options.clone() };
        match event::parse(event)? {
            Event::Batches(batches) => {
                // One partition's error does not keep the others from landing. Their repetition is trimmed.
                let shards: Vec<_> = batches.iter().map(|batch| self.consume(&options, batch)).collect();
                Ok(
                    json!({"batchItemFailures": [], "shards": shards.into_iter().collect::<Result<Value, _>>()?}),
                )
            }
            Event::Firehose(buffer, _) if buffer.records.is_empty() => Ok(json!({"records": []})),
            Event::Firehose(buffer, field) => self.transform(&options, &buffer, field),
        }
    }

    fn consume(&self, options: &Options, batch: &Batch) -> Result<Value, Failure> {
        let lake = self.open(options, batch.service, &batch.stream)?;
        let consumed = lake.consume(batch, &mut |outcome| {
            log(outcome);
            Ok(())
        });
        let consumed = consumed.map_err(failure)?;
        Ok(json!({"shard": batch.shard, "landed": consumed.landed, "repeated": consumed.repeated}))
    }

    fn transform(&self, options: &Options, buffer: &Buffer, field: &str) -> Result<Value, Failure> {
        let lake = self.open(options, StreamService::Firehose, &buffer.stream)?;
        let Transformed { verdicts, outcome } = lake.transform(buffer).map_err(failure)?;
        match outcome {
            Ok(outcome) => log(&outcome),
            Err(error) => failure(error.into()).log(),
        }
        let diverted = verdicts.iter().filter(|verdict| **verdict == Verdict::Divert).count();
        if diverted > 0 {
            println!("{}", lakegate_alerts::diverted_line(&buffer.stream, diverted as u64));
        }
        let reply = |(record, verdict): (&FirehoseRecord, Verdict)| {
            let (result, data) = match verdict {
                Verdict::Deliver(data) => ("Ok", BASE64_STANDARD.encode(data)),
                Verdict::Drop => ("Dropped", String::new()),
                Verdict::Divert => ("ProcessingFailed", String::new()),
            };
            json!({"recordId": record.id, "result": result, field: data})
        };
        Ok(json!({"records": buffer.records.iter().zip(verdicts).map(reply).collect::<Value>()}))
    }

    /// A stream of no known dataset may be of one that has just been published.
    fn open(&self, options: &Options, service: StreamService, stream: &str) -> Result<Lake, Failure> {
        let lake =
            Lake::open_cached(options, self.cache.as_ref().map_err(Failure::clone)?).map_err(failure)?;
        if lake.takes_stream(service, stream) {
            return Ok(lake);
        }
        Lake::open_cached(options, &ConfigCache::new(config_location()?)).map_err(failure)
    }
}

fn failure(error: Error) -> Failure {
    match error {
        Error::Store(lakegate_store::Error::NotFound(ref missing))
            if config_location().as_ref() == Ok(missing) =>
        {
            Failure::BadConfig(format!("{error}; upload it with `lakegate publish`"))
        }
        _ if matches!(error.kind(), "config" | "not_found" | "usage") => {
            Failure::BadConfig(error.to_string())
        }
        _ => Failure::retryable(error),
    }
}

fn log(RunOutcome { result, is_new, .. }: &RunOutcome) {
    if *is_new {
        println!("{}", lakegate_alerts::metrics_line(result));
    }
    let outcome = if result.loaded { "loaded" } else { "held" };
    tracing::info!(target: "lakegate", outcome, source = result.source, run_id = result.run_id);
}
