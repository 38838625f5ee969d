//! Updating a crawler, on replies that no emulator gives.

use lakegate_model::services::{CrawlOutcome, ServiceError, TargetUpdate};
use serde_json::{Value, json};

use crate::assert_says;
use crate::server::{Reply, Server};

/// With a kind of target, and a field of a known kind, that no SDK knows.
fn targets(pattern: &str) -> Value {
    json!({
        "S3Targets": [{"Path": "s3://lake/a/", "Exclusions": [pattern], "Novel": 1}, {"Path": "s3://lake/b/"}],
        "QuantumTargets": [{"Qubits": 3}],
    })
}

fn crawler(pattern: &str) -> Reply {
    Reply::json(json!({"Crawler": {"Name": "iot", "State": "READY", "Targets": targets(pattern)}}))
}

/// Finds the pattern `old`, and tries to make it `new` while the server gives `replies`.
fn update(replies: impl IntoIterator<Item = Reply>) -> (Result<TargetUpdate, ServiceError>, Server) {
    let server = Server::scripted([crawler("old")].into_iter().chain(replies));
    let glue = server.aws().crawlers();
    let found = glue.crawler("iot").unwrap().unwrap();
    (glue.set_exclusions(&found, &[vec!["new".into()], vec![]]), server)
}

#[test]
fn unknown_targets_are_written_back_through_throttling() {
    let throttled = Reply::json_error("ThrottlingException");
    let (outcome, server) = update([crawler("old"), throttled, Reply::json(json!({})), crawler("new")]);
    assert_eq!(outcome, Ok(TargetUpdate::Done));
    assert_eq!(server.requests()[3].json(), json!({"Name": "iot", "Targets": targets("new")}));
}

#[test]
fn both_forms_of_running_mean_later_and_other_refusals_do_not() {
    let refusal = |code: &str, message: &str| {
        update([crawler("old"), Reply::new(400, json!({"__type": code, "Message": message}).to_string())]).0
    };
    assert_eq!(refusal("CrawlerRunningException", ""), Ok(TargetUpdate::Running));
    let reported = "Cannot update Crawler while running. Please stop crawl or wait until it completes.";
    assert_eq!(refusal("InvalidInputException", reported), Ok(TargetUpdate::Running));
    assert_says(refusal("InvalidInputException", "Amazon S3 target is immutable").unwrap_err(), "immutable");
}

#[test]
fn an_edit_by_someone_else_is_neither_overwritten_nor_overlooked() {
    let (outcome, server) = update([crawler("theirs")]);
    assert_eq!(outcome, Ok(TargetUpdate::Outdated));
    assert_eq!(server.operations(), ["GetCrawler"; 2]);

    let (outcome, _) = update([crawler("old"), Reply::json(json!({})), crawler("theirs")]);
    assert_says(outcome.unwrap_err(), "differs in `Targets`");
}

#[test]
fn the_history_is_paged_and_comes_oldest_first() {
    let server = Server::scripted([
        Reply::json(json!({"Crawls": [{"State": "FAILED", "StartTime": 9}], "NextToken": "more"})),
        Reply::json(json!({"Crawls": [{"State": "COMPLETED", "StartTime": 1, "DPUHour": 0.5}]})),
    ]);
    let crawls = server.aws().crawlers().crawls("iot").unwrap();
    let ends: Vec<_> = crawls.iter().map(|crawl| (crawl.outcome, crawl.dpu_hours)).collect();
    assert_eq!(ends, [(CrawlOutcome::Succeeded, Some(0.5)), (CrawlOutcome::Failed, None)]);
}
