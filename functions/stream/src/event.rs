//! The events of Kinesis, Kafka and Firehose. Only what is needed is read, so no odd field can block a shard.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use lakegate::stream::{Batch, Buffer, FirehoseRecord, Message, Offset, StreamService};
use lakegate_lambda::Failure;
use serde_json::Value;

pub(crate) enum Event {
    /// One for each shard.
    Batches(Vec<Batch>),
    /// With the name under which its records have their data.
    Firehose(Buffer, &'static str),
}

type Parsed<T> = Result<T, String>;

pub(crate) fn parse(event: &Value) -> Result<Event, Failure> {
    let parsed = match (&event["Records"], &event["records"]) {
        (Value::Array(records), _) => kinesis(records).map(Event::Batches),
        (_, Value::Object(partitions)) => {
            let records = partitions.values().filter_map(Value::as_array).flatten();
            kafka(event["eventSourceArn"].as_str().unwrap_or_default(), records).map(Event::Batches)
        }
        (_, Value::Array(records)) => firehose(event, records),
        _ => Err("it has no records".to_owned()),
    };
    parsed.map_err(|fault| {
        Failure::BadEvent(format!("this is no event of Kinesis, Kafka or Firehose: {fault}"))
    })
}

fn kinesis(records: &[Value]) -> Parsed<Vec<Batch>> {
    let mut batches = Batches::new(StreamService::Kinesis);
    for record in records {
        // With enhanced fan-out it is the consumer's, which goes on after the stream's name.
        let arn = text(record, "eventSourceARN")?;
        let (account, path) = arn.split_once(":stream/").ok_or("`eventSourceARN` is no stream's")?;
        let [name, shard] = [(path, '/'), (text(record, "eventID")?, ':')]
            .map(|(text, end)| text.split(end).next().unwrap_or_default());
        let fields = &record["kinesis"];
        let seconds = fields["approximateArrivalTimestamp"].as_f64();
        let message = Message {
            offset: offset(fields, "sequenceNumber")?,
            part: None,
            time: time(seconds.map(|seconds| (seconds * 1000.0).round() as i64)),
            key: fields["partitionKey"].as_str().map(Vec::from),
            headers: None,
            data: Some(bytes(fields, "data")?.ok_or("a record has no `data`")?),
        };
        batches.add(account, name, shard.to_owned(), message);
    }
    Ok(batches.finish())
}

fn kafka<'a>(cluster: &str, records: impl Iterator<Item = &'a Value>) -> Parsed<Vec<Batch>> {
    let mut batches = Batches::new(StreamService::Kafka);
    for record in records {
        let topic = text(record, "topic")?;
        let message = Message {
            offset: offset(record, "offset")?,
            part: None,
            time: time(record["timestamp"].as_i64()),
            key: bytes(record, "key")?,
            headers: Some(record["headers"].clone())
                .filter(|it| it.as_array().is_some_and(|all| !all.is_empty())),
            data: bytes(record, "value")?,
        };
        batches.add(cluster, topic, format!("{topic}-{}", offset(record, "partition")?), message);
    }
    Ok(batches.finish())
}

fn firehose(event: &Value, records: &[Value]) -> Parsed<Event> {
    let arn = text(event, "deliveryStreamArn")?;
    let is_msk = records.iter().any(|record| record.get("mskRecordMetadata").is_some());
    let field = if is_msk { "kafkaRecordValue" } else { "data" };
    let record = |record: &Value| {
        let (kinesis, msk) = (&record["kinesisRecordMetadata"], &record["mskRecordMetadata"]);
        let of_kinesis =
            || Some((kinesis["shardId"].as_str()?.to_owned(), offset(kinesis, "sequenceNumber").ok()?));
        let of_msk = || Some((offset(msk, "partitionId").ok()?.to_string(), offset(msk, "offset").ok()?));
        let part = kinesis["subsequenceNumber"].as_u64().and_then(|part| part.try_into().ok());
        Ok(FirehoseRecord {
            id: text(record, "recordId")?.to_owned(),
            origin: of_kinesis().or_else(of_msk),
            part: part.filter(|part| *part > 0),
            time: time(record["approximateArrivalTimestamp"].as_i64()),
            data: bytes(record, field)?.unwrap_or_default(),
        })
    };
    let stream = arn.rsplit('/').next().unwrap_or_default().to_owned();
    Ok(Event::Firehose(Buffer { stream, records: records.iter().map(record).collect::<Parsed<_>>()? }, field))
}

struct Batches {
    service: StreamService,
    messages: BTreeMap<(String, String, String), Vec<Message>>,
}

impl Batches {
    fn new(service: StreamService) -> Self {
        Self { service, messages: BTreeMap::new() }
    }

    fn add(&mut self, origin: &str, stream: &str, shard: String, message: Message) {
        self.messages.entry((origin.to_owned(), stream.to_owned(), shard)).or_default().push(message);
    }

    fn finish(self) -> Vec<Batch> {
        let batch = |((origin, stream, shard), messages)| Batch {
            service: self.service,
            stream,
            origin,
            shard,
            messages,
        };
        self.messages.into_iter().map(batch).collect()
    }
}

fn text<'a>(object: &'a Value, name: &str) -> Parsed<&'a str> {
    object[name].as_str().ok_or_else(|| format!("`{name}` is missing"))
}

fn offset(object: &Value, name: &str) -> Parsed<Offset> {
    let digits = || Offset::try_from(object[name].as_str()?.to_owned()).ok();
    object[name].as_u64().map(Offset::from).or_else(digits).ok_or_else(|| format!("`{name}` is no number"))
}

/// Kafka has -1 for a message without a time.
fn time(milliseconds: Option<i64>) -> DateTime<Utc> {
    const YEAR_10000: i64 = 253_402_300_800_000;
    milliseconds
        .filter(|it| (0..YEAR_10000).contains(it))
        .and_then(DateTime::from_timestamp_millis)
        .unwrap_or_default()
}

fn bytes(object: &Value, name: &str) -> Parsed<Option<Vec<u8>>> {
    match &object[name] {
        Value::Null => Ok(None),
        value => {
            let decoded = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
            decoded.map(Some).ok_or_else(|| format!("`{name}` is not Base64"))
        }
    }
}
