//! The alerts of a lake in a folder.

use std::io::read_to_string;
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::sandbox::{BINARY, Ran, Sandbox};

const CONFIG: &str = "lake = 'lake'
[datasets.d]
owner = 'team:payments'
columns = {id = 'bigint', day = 'date'}
hold_above = '100%'
";

/// A Slack that gives `status`, with the body of each alert.
pub(crate) fn chat(status: u16) -> (String, Receiver<String>) {
    let (server, (sender, bodies)) = (Server::http("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/TOKEN", server.server_addr());
    thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let post: Value = serde_json::from_str(&read_to_string(request.as_reader()).unwrap()).unwrap();
            let body = &post["blocks"][0]["elements"][1]["elements"][0]["text"];
            sender.send(body.as_str().unwrap().to_owned()).unwrap();
            request.respond(Response::empty(status)).unwrap();
        }
    });
    (url, bodies)
}

fn lake(bad_files: usize) -> Sandbox {
    let sandbox =
        Sandbox::with(&[("lakegate.toml", CONFIG), ("lake/landing/d/good.csv", "id,day\n1,2025-01-01\n")]);
    for file in 0..bad_files {
        let records = format!("id,day\n{file},2025-01-01\nPRIVATE,2025-01-01\n3,PRIVATE\n4,PRIVATE 2\n");
        sandbox.write(&format!("lake/landing/d/{file}.csv"), &records);
    }
    sandbox
}

fn lakegate(sandbox: &Sandbox, arguments: &[&str], url: &str) -> Ran {
    sandbox.program(BINARY, arguments).env("LAKEGATE_WEBHOOK_TEAM_PAYMENTS", url).output().unwrap().into()
}

#[test]
fn a_run_alerts_at_once_and_then_in_one_digest_with_causes_and_no_values() {
    let (sandbox, (url, bodies)) = (lake(3), chat(200));
    lakegate(&sandbox, &["run", "--dry-run"], &url);
    assert_eq!(bodies.try_iter().count(), 0);

    let results = lakegate(&sandbox, &["run", "--json"], &url).documents();
    let causes = results.iter().find_map(|result| result["causes"].as_array()).unwrap();
    let counts: Vec<_> = causes.iter().map(|cause| json!([cause["column"], cause["records"]])).collect();
    assert_eq!(counts, [json!(["day", 2]), json!(["id", 1])]);

    let [alert, digest] = Vec::from_iter(bodies.try_iter()).try_into().unwrap();
    assert!(
        alert.contains("Malformed records:\n  `day` is `…`, and ") && alert.contains("(2 records)\n  `id`")
    );
    assert!(digest.starts_with("2 more failures") && digest.contains("(4 records in 2 objects)"), "{digest}");
    assert!(!alert.contains("PRIVATE") && !digest.contains("PRIVATE"));

    lakegate(&sandbox, &["run"], &url);
    assert_eq!(bodies.try_iter().count(), 0);
}

#[test]
fn a_key_that_its_type_lacks_may_be_data_and_is_no_part_of_a_cause() {
    let config = "lake = 'lake'\n[datasets.d]\ncolumns = {by = 'struct<a:bigint>'}";
    let records =
        "{\"by\": {\"a\": 1}}\n{\"by\": {\"PRIVATE\": 1}}\n{\"by\": {\"a\": 2}}\n{\"by\": PRIVATE}\n";
    let sandbox = Sandbox::with(&[("lakegate.toml", config), ("lake/landing/d/a.jsonl", records)]);
    let causes = sandbox.lakegate(&["run", "--json"]).documents()[0]["causes"].to_string();
    assert!(causes.contains("reason") && !causes.contains("PRIVATE"), "{causes}");
}

#[test]
fn an_alert_that_is_refused_fails_no_run_and_goes_out_with_the_next() {
    let (sandbox, (dead, refused), (alive, bodies)) = (lake(2), chat(404), chat(200));
    let Ran { status, stdout, stderr } = lakegate(&sandbox, &["run"], &dead);
    assert_eq!((status, refused.try_iter().count()), (0, 1));
    assert_eq!(
        stderr.matches("cannot post to the webhook `team_payments`: status 404").count(),
        1,
        "{stderr}"
    );
    let stored =
        sandbox.files("").into_iter().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into());
    assert!(stored.chain([stdout, stderr]).all(|text: String| !text.contains("TOKEN")));

    lakegate(&sandbox, &["run"], &alive);
    let [digest] = Vec::from_iter(bodies.try_iter()).try_into().unwrap();
    assert!(digest.contains("/0.csv") && digest.contains("/1.csv"), "{digest}");
}
