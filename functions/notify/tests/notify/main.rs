//! The built function, between a scripted Lambda runtime API and a scripted SNS on the loopback interface.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::io::read_to_string;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

const TOPIC: &str = "arn:aws:sns:us-east-1:111122223333:alerts";

struct Function {
    process: Child,
    server: Server,
    /// The parameters of each accepted `Publish`.
    published: Vec<BTreeMap<String, String>>,
    denies_access: bool,
}

impl Function {
    fn start(state: &Path, digest_seconds: &str) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let address = server.server_addr().to_string();
        let process = Command::new(env!("CARGO_BIN_EXE_notify"))
            .env_clear()
            .env("AWS_LAMBDA_RUNTIME_API", &address)
            .env("AWS_ENDPOINT_URL", format!("http://{address}"))
            .env("LAKEGATE_ALERT_STATE", state)
            .envs([
                ("AWS_LAMBDA_FUNCTION_NAME", "notify"),
                ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
                ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
                ("AWS_REGION", "us-east-1"),
                ("AWS_ACCESS_KEY_ID", "test"),
                ("AWS_SECRET_ACCESS_KEY", "test"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("LAKEGATE_TOPIC", TOPIC),
                ("LAKEGATE_DIGEST_SECONDS", digest_seconds),
            ])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { process, server, published: Vec::new(), denies_access: false }
    }

    /// The reply, or the error document.
    fn invoke(&mut self, input: &Value) -> Result<Value, Value> {
        loop {
            let mut request =
                self.server.recv_timeout(Duration::from_secs(120)).unwrap().expect("notify is silent");
            let body = read_to_string(request.as_reader()).unwrap();
            match request.url().rsplit('/').next().unwrap().to_owned().as_str() {
                "next" => {
                    let response = Response::from_string(input.to_string())
                        .with_header(Header::from_bytes("Lambda-Runtime-Aws-Request-Id", "1").unwrap())
                        .with_header(
                            Header::from_bytes("Lambda-Runtime-Deadline-Ms", "9999999999999").unwrap(),
                        );
                    request.respond(response).unwrap();
                }
                end @ ("response" | "error") => {
                    request.respond(Response::empty(202)).unwrap();
                    let document = serde_json::from_str(&body).unwrap();
                    return if end == "response" { Ok(document) } else { Err(document) };
                }
                _ => self.publish(request, &body),
            }
        }
    }

    fn publish(&mut self, request: Request, form: &str) {
        if self.denies_access {
            let error = "<ErrorResponse><Error><Code>AuthorizationError</Code></Error></ErrorResponse>";
            return request.respond(Response::from_string(error).with_status_code(403)).unwrap();
        }
        let decode = |text| percent_decode_str(text).decode_utf8().unwrap().into_owned();
        let parameters = form.split('&').filter_map(|pair| pair.split_once('='));
        self.published.push(parameters.map(|(name, value)| (decode(name), decode(value))).collect());
        let reply =
            "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>";
        request.respond(Response::from_string(reply)).unwrap();
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn failed(name: &str) -> Value {
    json!({
        "source": "lakegate.dataquality",
        "detail-type": "Data Quality Evaluation Results Available",
        "detail": {
            "resultId": name,
            "state": "FAILED",
            "dataset": "orders",
            "owner": "payments",
            "source": format!("s3://lake/landing/orders/{name}"),
            "numRulesFailed": 1,
        },
    })
}

#[test]
fn a_batch_gives_one_alert_and_a_later_process_sends_the_digest() {
    let state = tempfile::tempdir().unwrap();
    let mut function = Function::start(state.path(), "86400");
    let records = json!({"Records": [
        {"messageId": "a", "body": failed("a.csv").to_string()},
        {"messageId": "junk", "body": "{"},
        {"messageId": "b", "body": failed("b.csv").to_string()},
    ]});
    assert_eq!(function.invoke(&records), Ok(json!({"batchItemFailures": [{"itemIdentifier": "junk"}]})));
    assert_eq!(function.invoke(&failed("c.csv")), Ok(json!({"outcome": "queued"})));
    assert_eq!(function.invoke(&json!({"flush": true})), Ok(json!({"sent": 0})));
    let [alert] = &function.published[..] else { panic!("{:?}", function.published) };
    assert_eq!(alert["TopicArn"], TOPIC);
    assert_eq!(alert["Subject"], "[lakegate] orders: 1 rule failed");
    assert!(alert["Message"].contains("lakegate status orders"));
    let attributes: BTreeMap<_, _> = (1..=2)
        .map(|n| format!("MessageAttributes.entry.{n}"))
        .map(|at| (&*alert[&format!("{at}.Name")], &*alert[&format!("{at}.Value.StringValue")]))
        .collect();
    assert_eq!(attributes, [("dataset", "orders"), ("owner", "payments")].into());

    let mut later = Function::start(state.path(), "0");
    assert_eq!(later.invoke(&json!({"flush": true})), Ok(json!({"sent": 1})));
    assert_eq!(later.published[0]["Subject"], "[lakegate] orders: 2 more failures");
}

#[test]
fn a_refused_message_is_sent_by_the_retry() {
    let state = tempfile::tempdir().unwrap();
    let mut function = Function::start(state.path(), "86400");
    function.denies_access = true;
    let error = function.invoke(&failed("a.csv")).unwrap_err();
    assert_eq!(error["errorType"], "BadConfig");
    assert!(error["errorMessage"].as_str().unwrap().contains("sns:Publish"), "{error}");

    function.denies_access = false;
    assert_eq!(function.invoke(&failed("a.csv")), Ok(json!({"outcome": "sent"})));
    assert_eq!(function.published.len(), 1);
}

#[test]
fn each_kind_of_fault_has_its_error_type() {
    let folder = tempfile::tempdir().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (state, seconds, input, error_type) in [
        (folder.path(), "300", json!([1]), "BadEvent"),
        (folder.path(), "soon", failed("a.csv"), "BadConfig"),
        (file.path(), "300", failed("a.csv"), "Retryable"),
    ] {
        assert_eq!(Function::start(state, seconds).invoke(&input).unwrap_err()["errorType"], error_type);
    }
}
