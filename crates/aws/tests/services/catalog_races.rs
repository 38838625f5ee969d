//! Workers that crash and overtake each other, on a model of Glue that locks, pages and takes no shortcuts.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use lakegate_model::services::ServiceError;
use serde_json::{Value, json};

use crate::server::{Reply, Request, Server};
use crate::{day, orders, table_of};

const NOTE: &str = "lakegate.align_partitions";
const FIRST: &str = "struct<a:int>";
const SECOND: &str = "struct<a:int,b:int>";
const THIRD: &str = "struct<a:int,b:int,c:int>";

#[derive(Default)]
struct State {
    table: Value,
    version: usize,
    partitions: BTreeMap<String, Value>,
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let body = request.json();
        let mut errors = Vec::new();
        match request.operation() {
            "GetTable" if self.table.is_null() => return Reply::json_error("EntityNotFoundException"),
            "GetTable" => {
                self.table["VersionId"] = self.version.to_string().into();
                return Reply::json(json!({"Table": self.table}));
            }
            "CreateTable" => self.table = body["TableInput"].clone(),
            "UpdateTable" if body["VersionId"] != self.version.to_string().as_str() => {
                return Reply::json_error("ConcurrentModificationException");
            }
            "UpdateTable" => (self.table, self.version) = (body["TableInput"].clone(), self.version + 1),
            "GetPartitions" => {
                return self.page(body["NextToken"].as_str().map_or(0, |n| n.parse().unwrap()));
            }
            "BatchCreatePartition" => {
                for new in body["PartitionInputList"].as_array().unwrap() {
                    if self.partitions.contains_key(&new["Values"].to_string()) {
                        let detail = json!({"ErrorCode": "AlreadyExistsException"});
                        errors.push(json!({"PartitionValues": new["Values"], "ErrorDetail": detail}));
                    }
                    self.partitions.entry(new["Values"].to_string()).or_insert(new.clone());
                }
            }
            "BatchUpdatePartition" => {
                for entry in body["Entries"].as_array().unwrap() {
                    self.partitions
                        .insert(entry["PartitionValueList"].to_string(), entry["PartitionInput"].clone());
                }
            }
            other => panic!("unexpected {other}"),
        }
        Reply::json(json!({"Errors": errors}))
    }

    /// The first page is empty, and each other holds one partition.
    fn page(&self, number: usize) -> Reply {
        let found = number.checked_sub(1).and_then(|index| self.partitions.values().nth(index));
        let next = (number < self.partitions.len()).then(|| (number + 1).to_string());
        Reply::json(json!({"Partitions": Vec::from_iter(found), "NextToken": next}))
    }
}

#[derive(Clone, Default)]
struct Glue(Arc<Mutex<State>>);

impl Glue {
    fn with_two_partitions() -> Self {
        let glue = Self::default();
        (1..=2).for_each(|partition| glue.register(FIRST, partition));
        glue
    }

    fn register(&self, kind: &str, partition: u8) {
        self.register_while(kind, partition, |_| true).unwrap();
    }

    /// `before_call` sees the number of each call, and ends the worker by returning false.
    fn register_while(
        &self,
        kind: &str,
        partition: u8,
        before_call: impl Fn(usize) -> bool + Send + Sync + 'static,
    ) -> Result<(), ServiceError> {
        let (glue, calls) = (self.clone(), AtomicUsize::new(0));
        let server = Server::answering(move |request| {
            if !before_call(calls.fetch_add(1, Ordering::SeqCst)) {
                return Reply::json_error("Crash");
            }
            glue.0.lock().unwrap().answer(request)
        });
        server.aws().catalog().register(&orders(), &table_of(&[("item", kind)]), &[day(partition)])
    }

    fn let_time_pass(&self) {
        let note = &mut self.0.lock().unwrap().table["Parameters"][NOTE];
        assert!(note.is_string());
        *note = json!("2020-01-01T00:00:00Z");
    }

    /// The column's type in the table, and then in each partition.
    fn types(&self) -> Vec<Value> {
        let state = self.0.lock().unwrap();
        let all = [&state.table].into_iter().chain(state.partitions.values());
        all.map(|holder| holder["StorageDescriptor"]["Columns"][0]["Type"].clone()).collect()
    }
}

#[test]
fn a_table_is_written_only_when_it_grows() {
    let glue = Glue::with_two_partitions();
    let version = || glue.0.lock().unwrap().version;
    assert_eq!(version(), 0);
    glue.register(SECOND, 3);
    let grown = version();
    glue.register(SECOND, 4);
    glue.register(FIRST, 5);
    assert_eq!(version(), grown);
    assert_eq!(glue.types(), [SECOND; 6]);
}

#[test]
fn the_next_worker_finishes_what_a_crash_left_at_any_call() {
    for crash_at in 0.. {
        let glue = Glue::with_two_partitions();
        if glue.register_while(SECOND, 3, move |call| call < crash_at).is_ok() {
            return assert!(crash_at > 8);
        }
        glue.register(FIRST, 3);
        assert_eq!(glue.types(), [if crash_at < 2 { FIRST } else { SECOND }; 4], "crash at call {crash_at}");
    }
}

#[test]
fn a_worker_that_is_overtaken_at_any_call_leaves_no_partition_behind() {
    for (kind, calls) in [(FIRST, 3), (SECOND, 12)] {
        for overtaken_at in 0..calls {
            for crashes in [false, true] {
                let glue = Glue::with_two_partitions();
                let rival = glue.clone();
                let outcome = glue.register_while(kind, 3, move |call| {
                    if call == overtaken_at {
                        rival.register(THIRD, 4);
                    }
                    !crashes || call <= overtaken_at
                });
                if outcome.is_err() {
                    assert!(crashes);
                    glue.let_time_pass();
                    glue.register(FIRST, 3);
                    assert_eq!(glue.0.lock().unwrap().table["Parameters"].get(NOTE), None);
                }
                assert_eq!(glue.types(), [THIRD; 5], "{kind} overtaken at call {overtaken_at}, {crashes}");
            }
        }
    }
}
