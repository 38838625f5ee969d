//! Changing exclusions and nothing else, although Glue replaces all targets at once and takes no lock.

use aws_sdk_glue::Client;
use lakegate_model::services::{GlueCrawler, TargetUpdate};
use lakegate_model::text::listed;
use serde_json::{Value, json};

use super::describe;
use super::raw::{RawReply, with_body};
use crate::failure::{Failure, Needing};
use crate::glue::table::NOT_FOUND;

/// The fields of a crawler that are no settings.
const STATUS: [&str; 5] = ["State", "CrawlElapsedTime", "LastUpdated", "LastCrawl", "Version"];

pub(super) struct Found {
    pub(super) crawler: GlueCrawler,
    raw: Value,
}

pub(super) async fn get(glue: &Client, name: &str) -> Result<Option<Found>, Failure> {
    let raw = RawReply::default();
    let reply = glue.get_crawler().name(name).customize().interceptor(raw.clone()).send().await;
    match reply.needing(&["glue:GetCrawler"]) {
        Ok(reply) => Ok(reply.crawler().map(|crawler| Found {
            crawler: describe::crawler(name, crawler),
            raw: raw.take().get_mut("Crawler").map(Value::take).unwrap_or_default(),
        })),
        Err(failure) if failure.code == NOT_FOUND => Ok(None),
        Err(failure) => Err(failure),
    }
}

pub(super) async fn set_exclusions(
    glue: &Client,
    found: &GlueCrawler,
    exclusions: &[Vec<String>],
) -> Result<TargetUpdate, Failure> {
    // Minutes of listing may have passed. Reading again leaves a moment, not minutes, to lose another's edit.
    let mut wanted = match get(glue, &found.name).await? {
        Some(fresh) if fresh.crawler.is_running => return Ok(TargetUpdate::Running),
        Some(fresh) if fresh.crawler == *found => fresh.raw,
        _ => return Ok(TargetUpdate::Outdated),
    };
    for (position, (target, patterns)) in found.s3_targets.iter().zip(exclusions).enumerate() {
        if target.exclusions != *patterns {
            let raw = wanted.pointer_mut(&format!("/Targets/S3Targets/{position}"));
            let raw = raw.and_then(Value::as_object_mut);
            let raw = raw.ok_or_else(|| Failure::transient("the reply lacks a target; try again later"))?;
            raw.insert("Exclusions".to_owned(), json!(patterns));
        }
    }

    let body = json!({"Name": found.name, "Targets": wanted["Targets"]});
    let request = glue.update_crawler().name(&found.name).customize().mutate_request(with_body(&body));
    match request.send().await.needing(&["glue:UpdateCrawler"]) {
        Ok(_) => {}
        Err(failure) if says_running(&failure) => return Ok(TargetUpdate::Running),
        Err(failure) if failure.code == "VersionMismatchException" => return Ok(TargetUpdate::Outdated),
        Err(failure) => return Err(failure),
    }

    let stored = get(glue, &found.name).await?.map(|stored| stored.raw).unwrap_or_default();
    match differences(&wanted, &stored).as_slice() {
        [] => Ok(TargetUpdate::Done),
        fields => Err(Failure::permanent(format!(
            "read back, it differs in {} from what was written; check whether something else edits it",
            listed(fields)
        ))),
    }
}

/// The documented error, and the one that Glue really sends.
fn says_running(failure: &Failure) -> bool {
    failure.code == "CrawlerRunningException"
        || (failure.code == "InvalidInputException" && failure.cause.contains("while running"))
}

fn differences<'a>(wanted: &'a Value, stored: &'a Value) -> Vec<&'a str> {
    let fields = [wanted, stored].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let mut differing: Vec<_> = fields
        .map(String::as_str)
        .filter(|field| !STATUS.contains(field) && !is_same(&wanted[field], &stored[field]))
        .collect();
    differing.sort_unstable();
    differing.dedup();
    differing
}

/// Glue may leave out an empty list, or add one.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => x.keys().chain(y.keys()).all(|key| is_same(&a[key], &b[key])),
        (Value::Array(x), Value::Array(y)) => {
            x.len() == y.len() && x.iter().zip(y).all(|(x, y)| is_same(x, y))
        }
        (Value::Array(list), Value::Null) | (Value::Null, Value::Array(list)) => list.is_empty(),
        _ => a == b,
    }
}
