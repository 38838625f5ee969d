//! Data that does not come.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::sandbox::{BINARY, Sandbox};
use crate::webhooks::chat;

const DAILY: &str = "arrival = { every = '1 day', by = '09:00' }\n";

#[test]
fn the_owner_hears_once_that_data_is_late_and_once_that_it_has_come() {
    let (sandbox, (url, bodies)) = (Sandbox::configured(DAILY), chat(200));
    let alerts_at = |time: &str| {
        let mut run = sandbox.program(BINARY, &["run", "--now", &format!("2020-03-{time}:00Z")]);
        assert!(run.env("LAKEGATE_WEBHOOK_DEFAULT", &url).output().unwrap().status.success());
        Vec::from_iter(bodies.try_iter()).concat()
    };
    sandbox.write("lake/landing/t/a.csv", "id\n1\n");
    assert_eq!(alerts_at("02T08:00") + &alerts_at("03T08:59"), "");
    assert!(
        alerts_at("03T09:01").contains("due at 2020-03-03 09:00 UTC, and the last came at 2020-03-02 08:00")
    );
    assert_eq!(alerts_at("03T10:00") + &alerts_at("04T10:00"), "");
    sandbox.write("lake/landing/t/b.csv", "id\n2\n");
    assert!(alerts_at("04T11:00").contains("data has come, after it was due at 2020-03-03"));
    assert_eq!(alerts_at("04T12:00"), "");
}

#[test]
fn missing_days_are_named_by_their_keys() {
    let sandbox = Sandbox::configured(&format!("{DAILY}source_layout = '{{yyyy}}-{{MM}}-{{dd}}'"));
    let land = |day: u32, at: &str| {
        sandbox.write(&format!("lake/landing/t/2020-03-{day:02}/a.csv"), &format!("id\n{day}\n"));
        sandbox.ok(&["run", "--now", &format!("2020-03-{at}:00Z")]);
    };
    let late = |at: &str| {
        let ran = sandbox.lakegate(&["status", "--json", "--now", &format!("2020-03-{at}:00Z")]);
        (ran.status, ran.documents()[0]["late"]["missing_days"].clone())
    };
    // Each day's file comes on the next.
    land(1, "02T08:00");
    land(3, "04T08:00");
    assert_eq!(late("04T10:00"), (1, json!(["2020-03-02"])));
    assert_eq!(late("05T10:00"), (1, json!(["2020-03-02", "2020-03-04"])));
    land(2, "05T10:30");
    assert_eq!(late("05T11:00"), (1, json!(["2020-03-04"])));
    land(4, "05T11:30");
    assert_eq!(late("05T12:00"), (0, json!(null)));
}

#[test]
fn a_delivery_that_stays_incomplete_shows_at_once_and_alerts_after_an_hour() {
    let (sandbox, (url, bodies)) = (Sandbox::configured("delivery.marker = '_SUCCESS'"), chat(200));
    let alerts = || {
        sandbox.program(BINARY, &["run"]).env("LAKEGATE_WEBHOOK_DEFAULT", &url).output().unwrap();
        Vec::from_iter(bodies.try_iter()).concat()
    };
    sandbox.write("lake/landing/t/mon/0.csv", "id\n1\n");
    let status = sandbox.transcript(&["status"]);
    assert!(status.contains("incomplete  lake/landing/t/mon") && status.ends_with("[exit 1]"), "{status}");
    assert_eq!(alerts(), "");
    let part = File::open(sandbox.path("lake/landing/t/mon/0.csv")).unwrap();
    part.set_modified(SystemTime::now() - Duration::from_hours(2)).unwrap();
    assert!(alerts().contains("it has 1 file, and no `_SUCCESS` yet"));
    assert_eq!(alerts(), "");

    sandbox.load("mon/_SUCCESS", "");
    sandbox.ok(&["run", "--reprocess", "lake/landing/t/mon"]);
    assert!(sandbox.ok(&["retract", "t", "mon"]).contains("1 record in curated"));
    sandbox.ok(&["status"]);
}
