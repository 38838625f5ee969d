//! `dedupe_within`, and rules on the keys of the whole dataset.

use lakegate_context::{DatasetContext, Environment};
use lakegate_ingest::{retract, run};
use lakegate_maintenance::{Erasure, MigrateOptions, erase, migrate};
use lakegate_model::{RunResult, State};
use lakegate_store::memory::Transport;

use super::{Bucket, Lake};
use crate::bucket::{UNIQUE_IN_DATASET, at, at_each_request, crash};
use crate::lake::{expectation, run_all};

const DEDUPE: &str = "dedupe_by = ['k']\ndedupe_within = 'dataset'\nhold_above = '100%'\n";
const UNIQUE: &str = "rules = 'unique.dqdl'\nhold_above = '100%'\n";

/// The other objects that a withdrawal names, each with its dropped and its failed records.
fn duplicates(result: RunResult) -> Vec<(String, u64, u64)> {
    let objects = result.withdrawn.unwrap().duplicates.into_iter();
    objects.map(|it| (it.source.rsplit('/').next().unwrap().to_owned(), it.dropped, it.failed)).collect()
}

#[test]
fn a_retraction_frees_its_keys_and_names_the_records_that_gave_way() {
    for (settings, counts, waiting) in [(DEDUPE, (1, 0), &[][..]), (UNIQUE, (0, 1), &[3])] {
        let lake = Lake::new(settings);
        lake.write("unique.dqdl", UNIQUE_IN_DATASET);
        let first = lake.gate("a.csv", "id,k\n1,x\n2,y\n").run_id;
        lake.gate_as_checked("b.csv", "id,k\n3,y\n4,z\n");
        lake.compact();
        lake.assert_ids(&[1, 2, 4], waiting, settings);

        let retracted = lake.operate(|cx| retract(cx, &first, false)).result;
        assert_eq!(duplicates(retracted), [("b.csv".to_owned(), counts.0, counts.1)]);
        lake.gate("c.csv", "id,k\n5,x\n");
        lake.reprocess("b.csv");
        lake.assert_ids(&[3, 4, 5], &[], settings);
    }
}

#[test]
fn a_correction_is_no_duplicate_of_what_it_replaces() {
    let lake = Lake::new(&format!("on_overwrite = 'replace'\n{DEDUPE}"));
    lake.gate("a.csv", "id,k\n1,x\n2,y\n");
    lake.gate("b.csv", "id,k\n3,y\n");
    let corrected = lake.gate_as_checked("a.csv", "id,k\n4,x\n");
    assert_eq!(duplicates(corrected), [("b.csv".to_owned(), 1, 0)]);
    assert_eq!(lake.reprocess("a.csv").rows.curated, 1);
    lake.gate("c.csv", "id,k\n5,x\n6,y\n");
    lake.assert_ids(&[4, 6], &[], "");
}

#[test]
fn no_copy_is_dropped_in_favour_of_a_quarantined_record() {
    let settings = |sql| format!("{DEDUPE}{}", expectation("good", sql, "quarantine"));
    let lake = Lake::new(&settings("n > 0"));
    lake.gate("a.csv", "id,k,n\n1,x,0\n2,y,0\n3,y,1\n4,y,1\n5,z,0\n");
    lake.gate("b.csv", "id,k,n\n6,x,1\n");
    lake.assert_ids(&[3, 6], &[1, 2, 5], "");

    lake.configure(&settings("n >= 0"));
    lake.replay();
    lake.assert_ids(&[3, 5, 6], &[], "replayed");
}

#[test]
fn an_object_of_nothing_but_copies_succeeds() {
    let lake = Lake::new("dedupe_by = ['k']\ndedupe_within = 'dataset'\nrules = 'rules.dqdl'");
    lake.write("rules.dqdl", r#"Rules = [IsComplete "k", Mean "id" > 0]"#);
    lake.gate("a.csv", "id,k\n1,x\n");
    let copies = lake.gate("b.csv", "id,k\n2,x\n");
    assert_eq!((copies.state, copies.rows.dropped, copies.hold), (State::Succeeded, 1, None));
}

#[test]
fn the_index_is_built_from_the_table_whenever_it_would_be_wrong() {
    let lake = Lake::new("partition_by = ['k']");
    lake.gate("a.csv", "id,k,n\n1,x,7\n");
    let by =
        |column: &str| lake.configure(&format!("partition_by = ['k']\n{}", DEDUPE.replace("'k'", column)));
    by("'k'");
    lake.gate_as_checked("b.csv", "id,k,n\n2,x,8\n3,y,8\n");
    lake.assert_ids(&[1, 3], &[], "turned on");

    lake.configure("partition_by = ['k']");
    lake.gate("c.csv", "id,k,n\n4,z,9\n");
    by("'k'");
    lake.gate("d.csv", "id,k,n\n5,z,1\n");
    lake.assert_ids(&[1, 3, 4], &[], "turned off and on");

    by("'n'");
    lake.gate("e.csv", "id,k,n\n6,x,9\n7,x,9.5\n");
    lake.assert_ids(&[1, 3, 4, 7], &[], "another key, which widens");

    std::fs::remove_dir_all(lake.root().join("lake/_lakegate/datasets/d/keys")).unwrap();
    lake.operate(|cx| erase(cx, Erasure { condition: "id = 1", ..Erasure::default() }));
    lake.gate("f.csv", "id,k,n\n8,x,7\n9,x,8\n");
    lake.assert_ids(&[3, 4, 7, 8], &[], "erased");
}

#[test]
fn an_object_that_is_gated_again_keeps_its_place_in_the_window() {
    let lake = Lake::new(&DEDUPE.replace("dataset", "7 days"));
    for day in [1, 5, 10, 20] {
        lake.land(&format!("{day}.csv"), format!("id,k\n{day},x\n"));
        let now = format!("2020-03-{day:02}T00:00:00Z").parse().ok();
        lake.operate(|cx| {
            run_all(DatasetContext { environment: &Environment { now, ..cx.environment.clone() }, ..cx })
        });
    }
    lake.gate("today.csv", "id,k\n99,x\n");
    for key in ["1.csv", "10.csv", "5.csv"] {
        assert_eq!(lake.check(key).rows, lake.reprocess(key).rows);
    }
    lake.assert_ids(&[1, 10, 20, 99], &[], "reprocessed");

    lake.operate(|cx| {
        migrate(cx, MigrateOptions { is_from_landing: true, has_no_readers: true, dry_run: false })
    });
    lake.replay();
    lake.assert_ids(&[1, 10, 20, 99], &[], "migrated");
}

#[test]
fn the_index_stays_a_few_files() {
    let lake = Lake::new(DEDUPE);
    for id in 0..40 {
        lake.gate(&format!("{id}.csv"), format!("id,k\n{id},{id}\n{},{}\n", id + 100, id / 2));
    }
    lake.assert_ids(&Vec::from_iter(0..40), &[], "");
    assert!(lake.keys("_lakegate/datasets/d/keys").len() < 8);
}

#[test]
fn of_two_racing_objects_exactly_one_loads_a_key() {
    let prepare = || {
        let bucket = Bucket::new(DEDUPE);
        bucket.gate("first.csv", "id,k\n1,w\n");
        bucket.land("a.csv", "id,k\n2,x\n3,y\n");
        bucket
    };
    let rival = |bucket: &Bucket| {
        bucket.gate("b.csv", "id,k\n4,y\n5,z\n");
        Transport::Delivered
    };
    let gate = |cx: DatasetContext| run(cx, &at("landing/d/a.csv"));
    at_each_request(prepare, gate, rival, |bucket, outcome, request| {
        outcome.unwrap();
        assert!([[1, 2, 3, 5], [1, 2, 4, 5]].iter().any(|ids| bucket.curated() == ids), "at {request}");
    });
    at_each_request(prepare, gate, crash, |bucket, _, request| {
        rival(bucket);
        bucket.run();
        assert!([[1, 2, 3, 5], [1, 2, 4, 5]].iter().any(|ids| bucket.curated() == ids), "at {request}");
    });
}
