//! The upsert table that lakegate keeps itself.

use lakegate_context::Error;
use lakegate_ingest::{retract, status};
use lakegate_maintenance::{Erasure, Reason, erase};
use lakegate_store::Store;
use lakegate_upsert::Merged;

use super::{Bucket, Lake};
use crate::bucket::{at, at_each_request, crash};
use crate::latest::{latest, merge, merged};
use crate::rigged::Rigged;

const UPSERT: &str =
    "upsert = { key = ['k'], latest_by = 'seq', delete_when = \"op = 'D'\" }\nhold_above = '100%'\n";

fn changes(rows: &str) -> String {
    format!("id,k,seq,op\n{}\n", rows.replace(' ', "\n"))
}

#[test]
fn a_late_update_revives_nothing_until_the_delete_is_retracted() {
    let lake = Lake::new(UPSERT);
    let deletes = lake.gate("a.csv", changes("1,x,5,D 2,y,5,U")).run_id;
    assert_eq!(lake.operate(|cx| merged(cx, "id")), ["2"]);
    lake.gate("b.csv", changes("3,x,4,U 4,y,4,U 5,,1,U"));
    lake.compact();
    assert_eq!(lake.operate(merge), Merged { rows: 2, unkeyed: 0 });
    assert_eq!(lake.operate(|cx| latest(cx, "id")), ["2", "5"]);

    lake.operate(|cx| retract(cx, &deletes, false));
    assert_eq!(lake.operate(|cx| latest(cx, "id")), ["3", "4", "5"]);
}

#[test]
fn a_tie_goes_to_the_later_record_and_without_an_order_the_first_stays() {
    for (settings, wanted) in [(UPSERT, ["2", "4"]), ("upsert.key = ['k']", ["1", "3"])] {
        let lake = Lake::new(settings);
        lake.gate("a.csv", changes("1,7,1,U 2,7,1,U 3,8,1,U 5,,1,U"));
        assert_eq!(lake.operate(merge), Merged { rows: 2, unkeyed: 1 });
        lake.gate("b.csv", changes("4,8,1,U"));
        assert_eq!(lake.operate(|cx| merged(cx, "id")), wanted);
    }
}

#[test]
fn a_merge_reads_only_what_is_new() {
    let bucket = Bucket::new(UPSERT);
    bucket.gate("a.csv", &changes("1,x,1,U 2,y,1,U"));
    bucket.operate(merge);
    let earlier = bucket.store.list(&at("curated/d")).unwrap();
    bucket.gate("b.csv", &changes("3,x,2,U"));
    for file in earlier.iter().filter(|file| file.location.name().ends_with(".parquet")) {
        let junk = vec![0; file.size as usize];
        bucket.store.put(&file.location, junk.into(), lakegate_store::PutMode::Overwrite).unwrap();
    }
    assert_eq!(bucket.operate(|cx| merged(cx, "id")), ["2", "3"]);
}

#[test]
fn rules_skip_deletes_and_a_quarantined_change_is_counted() {
    let lake = Lake::new(&format!("{UPSERT}rules = 'rules.dqdl'"));
    lake.write("rules.dqdl", r#"Rules = [IsComplete "n"]"#);
    lake.gate("a.csv", "id,k,seq,op,n\n1,x,1,U,1\n2,y,1,U,1\n3,x,2,D,\n4,y,2,U,\n5,y,,D,\n");
    lake.assert_ids(&[1, 2, 3], &[4, 5], "");
    assert_eq!(lake.operate(|cx| merged(cx, "id")), ["2"]);
    assert_eq!(lake.operate(status).unapplied_changes, Some(2));

    lake.configure(UPSERT);
    lake.replay();
    assert_eq!(lake.operate(|cx| merged(cx, "id")), ["4"]);
    assert_eq!(lake.operate(status).unapplied_changes, Some(1));
}

#[test]
fn it_follows_new_columns_wider_types_and_another_key() {
    let lake = Lake::new(UPSERT);
    lake.gate("a.csv", changes("1,7,1,U 2,8,1,U"));
    lake.operate(merge);
    lake.gate("b.csv", "id,k,seq,op,note\n3,7,2,U,new\n");
    assert_eq!(lake.operate(|cx| merged(cx, "id,note")), ["2,", "3,new"]);
    lake.gate("c.csv", changes("4,8,1.5,U"));
    assert_eq!(lake.operate(|cx| merged(cx, "id,seq")), ["3,2.0", "4,1.5"]);
    lake.configure(&UPSERT.replace("['k']", "['op']"));
    assert_eq!(lake.operate(|cx| merged(cx, "id")), ["3"]);
}

#[test]
fn many_merges_leave_few_files() {
    let lake = Lake::new(UPSERT);
    lake.gate("all.csv", changes(&Vec::from_iter((0..200).map(|k| format!("{k},{k},0,U"))).join(" ")));
    for k in 0..30 {
        lake.gate(&format!("{k}.csv"), changes(&format!("{},{k},1,U 0,{},1,D", k + 1000, k + 100)));
        lake.operate(merge);
    }
    let mut wanted = Vec::from_iter((30..100).chain(130..200).chain(1000..1030).map(|id| id.to_string()));
    wanted.sort();
    assert_eq!(lake.operate(|cx| latest(cx, "id")), wanted);
    assert!(lake.keys("_lakegate/datasets/d/upsert").len() < 10);
}

#[test]
fn an_erasure_leaves_no_trace_in_rows_or_tombstones() {
    let bucket = Bucket::new(UPSERT);
    bucket
        .gate("a.csv", &changes("1,ann@example.org,1,U 2,bo@example.org,1,U 3,ann@example.org,1,D 4,cy,1,U"));
    bucket.operate(merge);
    bucket.gate("b.csv", &changes("5,bo@example.org,2,U"));
    bucket.operate(merge);
    let condition = "k IN ('ann@example.org', 'bo@example.org')";
    bucket.operate(|cx| erase(cx, Erasure { condition, ..Erasure::default() }));
    assert_eq!(bucket.ids_below(&["iceberg/d", "_lakegate/datasets/d/upsert"]), [4]);
    assert_eq!(bucket.traces("@example"), []);
}

#[test]
fn a_correction_that_crashes_is_followed_by_the_next_run() {
    let prepare = || {
        let bucket = Bucket::new(&format!("{UPSERT}on_overwrite = 'replace'"));
        bucket.gate("a.csv", &changes("1,x,1,U"));
        bucket.gate("b.csv", &changes("2,x,2,U"));
        bucket.operate(merge);
        bucket.land("b.csv", &changes("3,y,1,U"));
        bucket
    };
    at_each_request(prepare, crate::lake::run_all, crash, |bucket, _, request| {
        bucket.run();
        assert_eq!(bucket.operate(|cx| latest(cx, "id")), ["1", "3"], "at {request}");
        assert_eq!(bucket.complaints(), [""; 0]);
    });
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    let lake = Lake::new(UPSERT);
    lake.gate("a.csv", changes("1,x,1,U"));
    lake.write("lake/iceberg/d/data/theirs.parquet", "PAR1");
    assert!(matches!(lake.with_gate(Rigged::sound(lake.root()), merge), Err(Error::Displaced(_))));
    lake.compact();
    assert_eq!(lake.keys("iceberg/d"), ["data/theirs.parquet"]);
}

#[test]
fn times_and_numbers_that_were_read_as_text_keep_their_order() {
    let lake = Lake::new("upsert = { key = ['k'], latest_by = 'seq' }");
    let pairs = [
        ("2026-01-01T12:00:00+02:00", "2026-01-01T11:00:00Z"),
        ("2026-01-01T10:00:00Z", "2026-01-01T10:00:00.5Z"),
        ("9", "10"),
        ("9.75", "10.5"),
        ("0009", "000A"),
        ("n/a", "1"),
    ];
    let line = |id, k, seq| format!("{{\"id\":{id},\"k\":{k},\"seq\":\"{seq}\"}}\n");
    let lines =
        pairs.iter().enumerate().map(|(k, (earlier, later))| line(1, k, later) + &line(0, k, earlier));
    lake.gate("a.jsonl", lines.collect::<String>());
    assert_eq!(lake.operate(|cx| merged(cx, "id")), ["1"; 6]);
}

#[test]
fn an_erasure_names_what_an_upsert_keeps_of_a_key() {
    let lake = Lake::new(UPSERT);
    lake.gate("a.csv", changes("1,x,1,I 2,x,2,U 3,y,1,I"));
    lake.operate(merge);
    let noted = |condition| {
        let report =
            lake.operate(|cx| erase(cx, Erasure { condition, skips_landing: true, ..Erasure::default() }));
        Vec::from_iter(report.out_of_reach.iter().map(|it| (it.reason, it.remains)))
    };
    assert_eq!(noted("id = 2"), [(Reason::OtherChanges, false)]);
    assert_eq!(noted("k = 'x'"), []);
    lake.configure("");
    assert_eq!(noted("k = 'y'"), [(Reason::UpsertTable, true)]);
}
