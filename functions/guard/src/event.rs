//! The objects that an event names, whichever way it came.
//!
//! Only the few fields that matter are read, so an event is not refused for lacking one that does not.

use lakegate_aws::decoded_key;
use lakegate_gate::TimeRange;
use lakegate_model::Location;
use serde_json::Value;

use crate::failure::Failure;

const FORMS: &str =
    "send an S3 notification (directly, or through SQS, SNS or EventBridge), or `{\"bucket\", \"key\"}`";

/// An object that has landed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Delivery {
    pub(crate) location: Location,
    pub(crate) version_id: Option<String>,
    /// What the key means if it is URL-encoded, where AWS does not say whether it is.
    pub(crate) if_encoded: Option<Location>,
    pub(crate) etag: Option<String>,
    pub(crate) is_backfill: bool,
    /// An object whose time is outside it is left alone.
    pub(crate) range: TimeRange,
}

impl Delivery {
    fn of(location: Location) -> Self {
        let range = TimeRange::default();
        Self { location, version_id: None, if_encoded: None, etag: None, is_backfill: false, range }
    }

    /// With the `backfill`, `since` and `until` of a caller. An empty text is as good as none.
    fn with_options(self, options: &Value) -> Result<Self, Failure> {
        let end = |name: &str| match &options[name] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        };
        let range =
            TimeRange::parse(end("since").as_deref(), end("until").as_deref()).map_err(Failure::BadEvent)?;
        match options["backfill"] {
            Value::Null => Ok(Self { range, ..self }),
            Value::Bool(is_backfill) => Ok(Self { is_backfill, range, ..self }),
            _ => Err(Failure::BadEvent("`backfill` must be true or false, without quotes".to_owned())),
        }
    }
}

/// One message of an SQS batch.
pub(crate) struct Message<'a>(&'a Value);

impl<'a> Message<'a> {
    /// `None` if `event` is not from SQS.
    pub(crate) fn batch(event: &'a Value) -> Option<Vec<Self>> {
        let records = event["Records"]
            .as_array()
            .filter(|records| records.iter().any(|record| record["eventSource"] == "aws:sqs"))?;
        Some(records.iter().map(Self).collect())
    }

    pub(crate) fn id(&self) -> &'a Value {
        &self.0["messageId"]
    }

    /// The queue's ARN and the receipt handle.
    pub(crate) fn receipt(&self) -> Option<(&'a str, &'a str)> {
        self.0["eventSourceARN"].as_str().zip(self.0["receiptHandle"].as_str())
    }

    pub(crate) fn times_received(&self) -> u32 {
        self.0["attributes"]["ApproximateReceiveCount"]
            .as_str()
            .and_then(|count| count.parse().ok())
            .unwrap_or(1)
    }

    pub(crate) fn deliveries(&self) -> Result<Vec<Delivery>, Failure> {
        embedded(&self.0["body"])
    }
}

/// There are none in S3's test event, or in one about a deleted object.
pub(crate) fn deliveries(event: &Value) -> Result<Vec<Delivery>, Failure> {
    let each = |events: &[Value], read: &dyn Fn(&Value) -> Result<Vec<Delivery>, Failure>| {
        events.iter().map(read).collect::<Result<Vec<_>, _>>().map(|all| all.concat())
    };
    if let Some(records) = event["Records"].as_array() {
        each(records, &of_record)
    } else if let Some(items) = event["Items"].as_array() {
        each(items, &|item| {
            literal(
                either(&event["BatchInput"], item, ["bucket", "Bucket"]),
                either(item, item, ["key", "Key"]),
            )?
            .with_options(&event["BatchInput"])
            .map(|one| vec![one])
        })
    } else if event["Event"] == "s3:TestEvent" {
        Ok(Vec::new())
    } else if event["Type"] == "Notification" {
        embedded(&event["Message"])
    } else if let Some(kind) = event["detail-type"].as_str().filter(|_| event["detail"]["object"].is_object())
    {
        let is_landing = matches!(kind, "Object Created" | "Object Restore Completed");
        is_landing.then(|| of_event_bridge(&event["detail"])).into_iter().collect()
    } else if let Some(path) = event["path"].as_str() {
        let here = Location::Local(std::env::current_dir().unwrap_or_default());
        let location = here.resolve(path).map_err(Failure::BadEvent)?;
        Ok(vec![Delivery::of(location).with_options(event)?])
    } else if let Some(wrapped) =
        ["Input", "Payload"].iter().map(|key| &event[key]).find(|inner| inner.is_object())
    {
        deliveries(wrapped)
    } else {
        let named =
            literal(either(event, event, ["bucket", "Bucket"]), either(event, event, ["key", "Key"]))?;
        Ok(vec![Delivery { version_id: version(&event["version_id"]), ..named }.with_options(event)?])
    }
}

fn either<'a>(first: &'a Value, second: &'a Value, keys: [&str; 2]) -> Option<&'a str> {
    [first, second].into_iter().flat_map(|object| keys.map(|key| &object[key])).find_map(Value::as_str)
}

fn embedded(text: &Value) -> Result<Vec<Delivery>, Failure> {
    let event = serde_json::from_str(text.as_str().unwrap_or_default());
    deliveries(&event.map_err(|_| Failure::BadEvent(format!("the message is not JSON; {FORMS}")))?)
}

fn of_record(record: &Value) -> Result<Vec<Delivery>, Failure> {
    if record["Sns"].is_object() {
        return embedded(&record["Sns"]["Message"]);
    }
    let is_landing = |name: &str| name.contains("ObjectCreated") || name.ends_with("ObjectRestore:Completed");
    if !record["eventName"].as_str().is_none_or(is_landing) {
        return Ok(Vec::new());
    }
    let object = &record["s3"]["object"];
    let named =
        literal(record["s3"]["bucket"]["name"].as_str(), object["key"].as_str().map(decoded_key).as_deref())?;
    Ok(vec![Delivery { version_id: version(&object["versionId"]), ..named }])
}

fn of_event_bridge(detail: &Value) -> Result<Delivery, Failure> {
    let (bucket, object) = (detail["bucket"]["name"].as_str(), &detail["object"]);
    let named = literal(bucket, object["key"].as_str())?;
    let decoded = literal(bucket, object["key"].as_str().map(decoded_key).as_deref())?.location;
    Ok(Delivery {
        version_id: version(&object["version-id"]),
        if_encoded: (decoded != named.location).then_some(decoded),
        etag: either(object, object, ["etag", "eTag"]).map(|etag| etag.trim_matches('"').to_owned()),
        ..named
    })
}

fn literal(bucket: Option<&str>, key: Option<&str>) -> Result<Delivery, Failure> {
    let (bucket, key) =
        bucket.zip(key).ok_or_else(|| Failure::BadEvent(format!("the event names no object; {FORMS}")))?;
    let location = Location::S3 { bucket: bucket.to_owned(), key: key.to_owned() };
    Ok(Delivery::of(location))
}

fn version(id: &Value) -> Option<String> {
    id.as_str().filter(|id| !matches!(*id, "" | "null")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &str = "in/a b+c%41=é.csv";

    fn notification(name: &str) -> Value {
        let s3 = json!({"bucket": {"name": "b"}, "object": {"key": "in/a+b%2Bc%2541%3D%C3%A9.csv", "versionId": null}});
        json!({"Records": [{"eventSource": "aws:s3", "eventName": name, "s3": s3}]})
    }

    fn bridged(key: &str) -> Value {
        json!({"source": "aws.s3", "detail-type": "Object Created", "detail": {"bucket": {"name": "b"}, "object": {"key": key}}})
    }

    #[test]
    fn every_form_names_the_same_key() {
        let direct = notification("ObjectCreated:Put");
        let forms = [
            json!({"Records": [{"EventSource": "aws:sns", "Sns": {"Message": direct.to_string()}}]}),
            json!({"Type": "Notification", "Message": direct.to_string()}),
            direct,
            bridged(KEY),
            json!({"bucket": "b", "key": KEY}),
            json!({"Input": {"Bucket": "b", "Key": KEY}}),
            json!({"BatchInput": {"bucket": "b"}, "Items": [{"Key": KEY, "Size": 1}]}),
        ];
        for form in forms {
            let queued = json!({"Records": [{"eventSource": "aws:sqs", "body": form.to_string()}]});
            let [delivery] = deliveries(&form).unwrap().try_into().unwrap();
            assert_eq!(delivery.location.to_string(), format!("s3://b/{KEY}"), "{form}");
            assert_eq!(Message::batch(&queued).unwrap()[0].deliveries().unwrap(), [delivery]);
        }
    }

    #[test]
    fn a_key_from_event_bridge_has_a_second_reading_only_if_that_differs() {
        let second = |key| {
            deliveries(&bridged(key)).unwrap().remove(0).if_encoded.map(|location| location.to_string())
        };
        assert_eq!(second("day%3D1/a+b").as_deref(), Some("s3://b/day=1/a b"));
        assert_eq!(second("day=1/a b"), None);
    }

    #[test]
    fn a_backfill_is_named_beside_the_key_or_for_a_whole_batch() {
        let single = json!({"bucket": "b", "key": KEY, "backfill": true, "since": "2021-03-01", "until": ""});
        let batch = json!({"BatchInput": single, "Items": [{"Key": KEY}]});
        for form in [&single, &batch] {
            let Delivery { is_backfill, range, .. } = deliveries(form).unwrap().remove(0);
            assert_eq!((is_backfill, Ok(range)), (true, TimeRange::parse(Some("2021-03-01"), None)));
        }
        for (name, value) in [("backfill", json!("true")), ("since", json!(2021))] {
            let mut form = single.clone();
            form[name] = value;
            assert!(matches!(deliveries(&form), Err(Failure::BadEvent(_))), "{form}");
        }
    }

    #[test]
    fn tests_and_deletions_name_nothing_and_nonsense_is_refused() {
        assert_eq!(deliveries(&json!({"Event": "s3:TestEvent", "Bucket": "b"})), Ok(vec![]));
        assert_eq!(deliveries(&notification("ObjectRemoved:Delete")), Ok(vec![]));
        for nonsense in
            [json!(7), json!({"bucket": "b"}), json!({"Records": [{}]}), json!({"Type": "Notification"})]
        {
            assert!(matches!(deliveries(&nonsense), Err(Failure::BadEvent(_))), "{nonsense}");
        }
    }
}
