//! Events, alerts and queues.

use std::time::Duration;

use lakegate_model::services::{Event, Message};
use serde_json::json;

use crate::assert_says;
use crate::server::{ATTEMPTS, Reply, Server};

const TOPIC: &str = "arn:aws:sns:eu-west-1:123456789012:alerts";

pub(crate) fn event() -> Event {
    Event { source: "lakegate.dataquality".into(), detail_type: "Result".into(), detail: json!({"score": 1}) }
}

fn refused(code: &str) -> Reply {
    Reply::json(json!({"FailedEntryCount": 1, "Entries": [{"ErrorCode": code, "ErrorMessage": "Scripted."}]}))
}

#[test]
fn an_entry_that_fails_inside_a_success_is_sent_again() {
    let accepted = Reply::json(json!({"FailedEntryCount": 0, "Entries": [{"EventId": "1"}]}));
    let busy = [refused("ThrottlingException"), refused("InternalFailure"), Reply::json(json!({}))];
    let server = Server::scripted(busy.into_iter().chain([accepted]));
    server.aws().event_bus(None).send(&event()).unwrap();
    let entry = json!({
        "Source": "lakegate.dataquality", "DetailType": "Result", "Detail": r#"{"score":1}"#, "EventBusName": "default",
    });
    assert_eq!(server.requests()[3].json()["Entries"], json!([entry]));
}

#[test]
fn an_event_that_is_not_taken_says_whether_a_retry_may_help() {
    for (reply, expected, is_transient, calls) in [
        (refused("ThrottlingException"), "try again later", true, ATTEMPTS),
        (refused("MalformedDetail"), "MalformedDetail", false, 1),
        (refused("AccessDeniedException"), "allow `events:PutEvents`", false, 1),
        (Reply::json_error("AccessDeniedException"), "allow `events:PutEvents`", false, 1),
        (Reply::lost(), "no usable reply", true, ATTEMPTS),
    ] {
        let server = Server::answering(move |_| reply.clone());
        let error = server.aws().event_bus(Some("quality")).send(&event()).unwrap_err();
        assert_says(&error, expected);
        assert_eq!((error.is_transient, server.requests().len()), (is_transient, calls), "{error}");
    }
}

#[test]
fn a_message_is_cut_to_what_sns_takes() {
    let published =
        "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>";
    let server = Server::scripted([Reply::new(200, published)]);
    let message = Message {
        subject: format!("\nbad\r\n\u{7}file {}", "é".repeat(200)),
        body: "é".repeat(200_000),
        attributes: [("owner".into(), "sales".into()), ("dataset".into(), String::new())].into(),
    };
    server.aws().topic(TOPIC).publish(&message).unwrap();

    let sent = &server.requests()[0];
    assert_eq!(sent.form("Subject").unwrap(), format!("bad file {}...", "é".repeat(43)));
    assert!((262_000..=262_144 - "ownerStringsales".len()).contains(&sent.form("Message").unwrap().len()));
    assert_eq!(sent.form("MessageAttributes.entry.1.Name").unwrap(), "owner");
    assert_eq!(sent.form("MessageAttributes.entry.2.Name"), None);
    assert_says(sent.header("authorization"), "/eu-west-1/");
}

#[test]
fn a_denied_message_names_the_permission() {
    let denied = "<ErrorResponse><Error><Code>AuthorizationError</Code></Error></ErrorResponse>";
    let message = Message { subject: "a".into(), body: "b".into(), attributes: [].into() };
    let error = Server::scripted([Reply::new(403, denied)]).aws().topic(TOPIC).publish(&message).unwrap_err();
    assert_says(error, "allow `sns:Publish`");
}

#[test]
fn a_retry_is_scheduled_from_the_queues_arn_alone() {
    let server = Server::scripted([Reply::json(json!({}))]);
    let retry = |arn| server.aws().retry_message_in(arn, "receipt", Duration::from_secs(30));
    retry("arn:aws:sqs:us-east-1:123456789012:landed").unwrap();
    let sent = server.requests()[0].json();
    assert!(sent["QueueUrl"].as_str().unwrap().ends_with("/123456789012/landed"));
    assert_eq!((&sent["ReceiptHandle"], &sent["VisibilityTimeout"]), (&json!("receipt"), &json!(30)));
    assert_says(retry("landed").unwrap_err(), "that is no ARN");
}
