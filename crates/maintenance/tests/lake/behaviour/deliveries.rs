//! The files of a folder as one run.

use std::fs;
use std::sync::Arc;

use lakegate_context::Error;
use lakegate_ingest::{dismiss, retract, status};
use lakegate_maintenance::{Erasure, MigrateOptions, erase, migrate};
use lakegate_model::{Closed, HoldCause, RunResult};
use serde_json::json;

use super::Lake;
use crate::lake::expectation;
use crate::rigged::Rigged;

const MARKER: &str = "delivery.marker = '_SUCCESS'\nhold_above = '100%'\n";
const MANIFEST: &str = "delivery.manifest = 'manifest.json'\n";
const SNAPSHOTS: &str = "delivery = { marker = '_SUCCESS', mode = 'snapshot' }\n";

/// Lands a part for each id, and then the marker.
fn land(lake: &Lake, folder: &str, ids: &[u64]) {
    ids.iter().for_each(|id| lake.land(&format!("{folder}/{id}.csv"), format!("id\n{id}\n")));
    // A file's time is too coarse to tell two markers of one test apart.
    std::thread::sleep(std::time::Duration::from_millis(15));
    lake.land(&format!("{folder}/_SUCCESS"), "");
}

fn deliver(lake: &Lake, folder: &str, ids: &[u64]) -> RunResult {
    land(lake, folder, ids);
    let [result] = lake.run().try_into().unwrap();
    result
}

fn remove(lake: &Lake, key: &str) {
    let path = lake.root().join("lake/landing/d").join(key);
    fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
}

/// Why each delivery waits. Nothing else may be open.
fn waiting(lake: &Lake) -> Vec<String> {
    let status = lake.operate(status);
    assert_eq!((status.pending, status.held.len()), (vec![], 0));
    status.incomplete.into_iter().map(|it| it.reason).collect()
}

#[test]
fn parts_wait_for_their_marker_and_are_retracted_as_one() {
    let lake = Lake::new(&format!("{MARKER}dedupe_by = ['id']"));
    for (key, text) in [
        ("a/0.csv", ""),
        ("a/x=1/1.csv", "id\n1\n2\n"),
        ("a/x=2/1.csv", "id\n1\n2\n"),
        ("a/b/1.csv", "id\n9\n"),
    ] {
        lake.land(key, text);
    }
    assert_eq!(lake.run(), []);
    let result = lake.gate("a/_SUCCESS", "");
    assert_eq!((result.rows.read, result.rows.dropped), (4, 2));
    assert_eq!(waiting(&lake), ["it has 1 file, and no `_SUCCESS` yet"]);
    lake.assert_ids(&[1, 2], &[], "");

    assert_eq!(lake.reprocess("a/_SUCCESS").run_id, result.run_id);
    lake.operate(|cx| retract(cx, &result.run_id, false));
    assert_eq!(lake.run(), []);
    lake.assert_ids(&[], &[], "retracted");
}

#[test]
fn later_parts_are_a_run_of_their_own_and_expired_ones_are_not_missed() {
    let lake = Lake::new(MARKER);
    deliver(&lake, "a", &[1, 2]);
    assert_eq!(lake.gate("a/late.csv", "id\n1\n").rows.read, 1);
    assert_eq!(deliver(&lake, "a", &[3]).rows.read, 1);
    lake.reprocess("a/2.csv");
    lake.assert_ids(&[1, 1, 2, 3], &[], "");

    lake.operate(|cx| {
        migrate(cx, MigrateOptions { is_from_landing: true, has_no_readers: true, dry_run: false })
    });
    lake.replay();
    lake.run();
    for key in ["a/1.csv", "a/_SUCCESS"] {
        remove(&lake, key);
        assert_eq!((lake.run(), waiting(&lake)), (vec![], vec![]), "{key}");
    }
    lake.assert_ids(&[1, 1, 2, 3], &[], "migrated");
}

#[test]
fn a_folder_that_is_written_again_is_an_overwrite() {
    let lake = Lake::new(MARKER);
    deliver(&lake, "a", &[1, 2]);
    lake.land("a/1.csv", "id\n10\n");
    assert_eq!(lake.run(), []);
    assert!(waiting(&lake)[0].contains("has not been written again"));

    remove(&lake, "a");
    assert_eq!(deliver(&lake, "a", &[3, 4]).hold.unwrap().cause, HoldCause::Overwrite);
    lake.configure(&format!("{MARKER}on_overwrite = 'replace'"));
    lake.run();
    lake.assert_ids(&[3, 4], &[], "");
}

#[test]
fn a_held_delivery_is_loaded_once_and_whole() {
    let settings = |least| format!("{MARKER}{}", expectation("good", &format!("id > {least}"), "fail"));
    let lake = Lake::new(&settings(1));
    assert!(!deliver(&lake, "a", &[1, 2]).loaded);
    assert!(!lake.gate("a/3.csv", "id\n3\n").loaded);
    let dismissed = deliver(&lake, "b", &[0, 5]).run_id;
    lake.operate(|cx| dismiss(cx, &dismissed, false));
    lake.configure(&settings(0));
    lake.replay();
    lake.assert_ids(&[1, 2, 3], &[], "replayed");

    lake.land("b/0.csv", "id\n4\n");
    deliver(&lake, "b", &[]);
    lake.assert_ids(&[1, 2, 3, 4, 5], &[], "corrected");
    assert_eq!(waiting(&lake), [""; 0]);
}

#[test]
fn a_quarantined_record_keeps_its_part_with_or_without_landing() {
    for is_kept in [true, false] {
        let settings = |least| {
            format!(
                "{MARKER}provenance = true\n{}",
                expectation("good", &format!("n > {least}"), "quarantine")
            )
        };
        let lake = Lake::new(&settings(5));
        lake.land("a/x=p/1.csv", "id,n\n1,1\n2,9\n");
        lake.land("a/x=q/2.csv", "n,id\n2,3\n1,4\n3,5\n");
        lake.gate("a/_SUCCESS", "");
        if !is_kept {
            remove(&lake, "a");
        }
        lake.operate(|cx| erase(cx, Erasure { condition: "id = 3", ..Erasure::default() }));
        let places = || {
            let place = |line: &serde_json::Value| {
                format!("{}:{}", line["source"].as_str().unwrap().rsplit('/').next().unwrap(), line["line"])
            };
            Vec::from_iter(lake.quarantined().iter().map(place))
        };
        assert_eq!(places(), ["1.csv:2", "2.csv:3", "2.csv:4"]);
        lake.configure(&settings(1));
        lake.replay();
        assert_eq!(places(), ["1.csv:2", "2.csv:3"]);
        lake.configure(&settings(0));
        lake.replay();
        lake.assert_ids(&[1, 2, 4, 5], &[], "");
        let rows = lake.curated();
        assert!(
            rows.iter().all(|row| row.contains("\"p\"") == row.contains("1.csv") && row.contains(".csv")),
            "{rows:?}"
        );
    }
}

#[test]
fn files_that_were_loaded_are_not_loaded_again_under_another_setting() {
    let lake = Lake::new("");
    land(&lake, "a", &[1, 2]);
    assert_eq!(lake.run().len(), 2);
    let refuses = |settings| {
        lake.configure(settings);
        assert!(matches!(lake.run_on(Rigged::sound(lake.root())), Err(Error::Displaced(_))), "{settings}");
    };
    refuses(SNAPSHOTS);
    lake.configure(MARKER);
    assert_eq!((lake.run(), waiting(&lake)), (vec![], vec![]));
    deliver(&lake, "b", &[3]);
    ["", SNAPSHOTS].into_iter().for_each(refuses);
    lake.assert_ids(&[1, 2, 3], &[], "");
}

#[test]
fn each_kind_of_manifest_is_waited_out() {
    let md5 = "bc9280dfc1d4e67233f138f5bbbf0951";
    let redshift = |name| json!({"url": format!("s3://theirs/unload/{name}"), "meta": {"content_length": 5, "record_count": 2}});
    let cases = [
        ("a/", json!({"entries": [redshift("1.csv"), redshift("2.csv"), {"url": "s3://x/3.csv", "mandatory": false}]}).to_string()),
        ("data/", json!({"files": [{"key": "p/bucket/config/data/1.csv", "size": 5, "MD5checksum": md5}, {"key": "p/data/2.csv"}]}).to_string()),
        ("a/", json!({"files": ["1.csv", "./2.csv"], "record_count": 2}).to_string()),
        ("a/sub/", format!("\u{feff}{md5}  sub/1.csv\r\n\r\nsub\\2.csv\r\n")),
    ];
    for (folder, manifest) in cases {
        let lake = Lake::new(MANIFEST);
        lake.land(&format!("{folder}1.csv"), "id\n1\n");
        lake.land("a/manifest.json", &manifest);
        lake.land("a/manifest.checksum", md5);
        assert_eq!((lake.run(), waiting(&lake)), (vec![], vec!["it lacks `2.csv`".to_owned()]));
        assert_eq!(lake.gate(&format!("{folder}2.csv"), "id\n2\n").hold, None);
        lake.assert_ids(&[1, 2], &[], &manifest);
        lake.land("a/stray.csv", "id\n3\n");
        assert_eq!(waiting(&lake), ["it has 1 file that its `manifest.json` does not list"]);
    }
}

#[test]
fn what_contradicts_its_manifest_is_held_until_either_is_corrected() {
    for (entry, reason) in [
        (json!({"path": "1.csv", "size": 6}), "5 bytes"),
        (json!({"path": "1.csv", "rows": 3}), "1 record,"),
        (json!({"path": "1.csv", "sha256": "0".repeat(64)}), "checksum"),
        (json!("../../secret.csv"), "leads out"),
        (json!(7), "cannot be read"),
    ] {
        let lake = Lake::new(MANIFEST);
        lake.write("lake/landing/secret.csv", "id\n9\n");
        lake.land("a/1.csv", "id\n1\n");
        let hold = lake.gate("a/manifest.json", json!([entry]).to_string()).hold.unwrap();
        assert!(hold.cause == HoldCause::Incomplete && hold.reason.contains(reason), "{hold:?}");
        lake.gate("a/manifest.json", "1.csv");
        lake.replay();
        assert_eq!((lake.ids().0, waiting(&lake)), (vec![1], vec![]));
    }
    let lake = Lake::new(MANIFEST);
    lake.write("secret.csv", "id\n9\n");
    lake.land("a/manifest.json", lake.root().join("secret.csv").to_str().unwrap());
    assert_eq!((lake.run(), waiting(&lake).len()), (vec![], 1));
}

#[test]
fn only_a_newer_snapshot_that_passes_takes_the_place_of_the_last() {
    let lake = Lake::new(&format!("{SNAPSHOTS}rules = 'rules.dqdl'\non_ruleset_failure = 'fail'"));
    lake.write("rules.dqdl", "Rules = [RowCount >= max(last(5))]");
    deliver(&lake, "v2", &[1, 2]);
    assert!(deliver(&lake, "v9", &[1, 2]).loaded);
    assert_eq!(deliver(&lake, "v1", &[7, 8]).closed, Some(Closed::Dismissed));
    assert!(!deliver(&lake, "v10", &[3]).loaded);
    lake.assert_ids(&[1, 2], &[], "older, and held");

    lake.gate("v10/4.csv", "id\n4\n");
    lake.gate("v10/5.csv", "id\n5\n");
    lake.assert_ids(&[3, 4, 5], &[], "grown");
    lake.land("v10/3.csv", "id\n30\n");
    assert_eq!(lake.run(), []);
    deliver(&lake, "v10", &[]);
    lake.assert_ids(&[4, 5, 30], &[], "written again");

    remove(&lake, "v2/1.csv");
    remove(&lake, "v10/4.csv");
    assert_eq!((lake.run(), waiting(&lake)), (vec![], vec![]));
    lake.write("rules.dqdl", "Rules = [RowCount > 0]");
    lake.reprocess("v9/_SUCCESS");
    lake.assert_ids(&[1, 2], &[], "rolled back");
    assert_eq!(lake.run(), []);
}

#[test]
fn the_snapshots_that_were_current_stay_in_the_history() {
    let lake = Lake::new(&format!("{SNAPSHOTS}rules = 'rules.dqdl'"));
    lake.write("rules.dqdl", "Rules = [RowCount = sum(last(5))]");
    deliver(&lake, "1", &[1]);
    deliver(&lake, "2", &[1, 2]);
    assert_eq!(deliver(&lake, "3", &[1, 2, 3]).score, Some(1.0));
}

#[test]
fn a_part_under_two_markers_is_loaded_once() {
    let lake = Lake::new(MARKER);
    lake.land("a/x=1/1.csv", "id\n1\n");
    lake.gate("a/_SUCCESS", "");
    lake.land("a/x=1/_SUCCESS", "");
    assert_eq!((lake.run(), waiting(&lake)), (vec![], vec![]));
    deliver(&lake, "a/x=2", &[2]);
    for marker in ["a/x=1/_SUCCESS", "a/x=2/_SUCCESS"] {
        remove(&lake, marker);
        lake.run();
        lake.assert_ids(&[1, 2], &[], marker);
    }
    lake.land("a/x=2/2.csv", "id\n22\n");
    assert_eq!(lake.run(), []);
    assert!(waiting(&lake)[0].contains("since it was loaded with `a/x=2/_SUCCESS`"));
}

#[test]
fn a_part_in_two_manifests_is_loaded_once() {
    let lake = Lake::new(MANIFEST);
    (1..=5).for_each(|id| lake.land(&format!("a/{id}.csv"), format!("id\n{id}\n")));
    let url = |id| lake.root().join(format!("lake/landing/d/a/{id}.csv"));
    for (folder, parts) in [
        ("a/", json!(["1.csv"])),
        ("", json!(["a/1.csv", "a/2.csv"])),
        ("b/", json!([url(2), url(3)])),
        ("c/", json!([url(3), url(4)])),
        ("a/", json!(["1.csv", "4.csv", "5.csv"])),
    ] {
        assert_eq!(lake.gate(&format!("{folder}manifest.json"), parts.to_string()).rows.read, 1, "{folder}");
    }
    lake.assert_ids(&[1, 2, 3, 4, 5], &[], "");
}

#[test]
fn a_held_delivery_is_replayed_without_the_part_that_another_has_loaded() {
    let lake = Lake::new(&format!("{MANIFEST}{}", expectation("not_one", "id > 1", "fail")));
    (1..=3).for_each(|id| lake.land(&format!("a/{id}.csv"), format!("id\n{id}\n")));
    assert!(!lake.gate("a/manifest.json", json!(["1.csv", "2.csv"]).to_string()).loaded);
    assert!(lake.gate("manifest.json", json!(["a/2.csv", "a/3.csv"]).to_string()).loaded);
    lake.configure(MANIFEST);
    lake.replay();
    assert_eq!((lake.run(), waiting(&lake)), (vec![], vec![]));
    lake.assert_ids(&[1, 2, 3], &[], "");
}

#[test]
fn manifests_that_race_for_a_part_load_it_once() {
    for pause in 0.. {
        let lake = Arc::new(Lake::new(MANIFEST));
        (1..=3).for_each(|id| lake.land(&format!("a/{id}.csv"), format!("id\n{id}\n")));
        lake.land("a/manifest.json", json!(["1.csv", "2.csv"]).to_string());
        let rival = Arc::clone(&lake);
        let store = Rigged::new(lake.root(), move |step| {
            if step == pause {
                rival.land("manifest.json", json!(["a/2.csv", "a/3.csv"]).to_string());
                rival.operate(|cx| lakegate_ingest::run(cx, &cx.dataset.source.join("manifest.json")));
            }
            true
        });
        lake.run_on(store).unwrap();
        if !lake.root().join("lake/landing/d/manifest.json").exists() {
            break;
        }
        lake.run();
        lake.assert_ids(&[1, 2, 3], &[], &format!("at step {pause}"));
    }
}

#[test]
fn a_count_is_not_made_up_by_headers_or_by_a_part_without_one() {
    let lake = Lake::new(MANIFEST);
    for (folder, parts) in [
        ("a", json!([{"path": "1.csv", "rows": 2}, {"path": "2.csv", "rows": 2}])),
        ("b", json!([{"path": "1.csv", "rows": 9}, "2.csv"])),
    ] {
        (1..=2).for_each(|id| lake.land(&format!("{folder}/{id}.csv"), format!("id\n{id}\n")));
        let result = lake.gate(&format!("{folder}/manifest.json"), parts.to_string());
        assert_eq!(result.hold.map(|hold| hold.cause), Some(HoldCause::Incomplete), "{folder}");
    }
}

#[test]
fn a_snapshot_with_markers_in_its_partitions_waits_for_a_choice() {
    let lake = Lake::new(SNAPSHOTS);
    land(&lake, "a/x=1", &[1]);
    land(&lake, "a/x=2", &[2]);
    land(&lake, "a", &[]);
    assert_eq!(lake.run(), []);
    assert!(waiting(&lake).iter().all(|reason| reason.ends_with("delete one of the markers")));
    ["a/x=1/_SUCCESS", "a/x=2/_SUCCESS"].iter().for_each(|marker| remove(&lake, marker));
    lake.run();
    lake.assert_ids(&[1, 2], &[], "");
}

#[test]
fn a_marker_that_comes_while_an_outer_one_is_gated_doubles_nothing() {
    for pause in 0.. {
        let lake = Arc::new(Lake::new(MARKER));
        deliver(&lake, "a", &[1]);
        lake.land("a/x=1/2.csv", "id\n2\n");
        let rival = Arc::clone(&lake);
        let store = Rigged::new(lake.root(), move |step| {
            if step == pause {
                rival.land("a/x=1/_SUCCESS", "");
                rival.run();
            }
            true
        });
        lake.run_on(store).unwrap();
        lake.run();
        lake.assert_ids(&[1, 2], &[], &format!("at step {pause}"));
        if !lake.root().join("lake/landing/d/a/x=1/_SUCCESS").exists() {
            break;
        }
    }
}
