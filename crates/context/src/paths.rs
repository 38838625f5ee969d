//! Where a dataset's state lies.
//!
//! ```text
//! {lake}/_lakegate/datasets/NAME/
//!   table.json                               the schema and the partition keys
//!   accepted.json                            the anomalies that are a new baseline
//!   control.json                             a pause, and how far the erasures have come
//!   erased.json                              the suppression list
//!   ledger/KEY/000001.json                   the commits of one landing key, in order
//!   ledger/KEY/000001.CONTENT.ETAG.loaded    the marker of a commit whose files are in place
//!   pending/KEY-000001.RUN                   the ticket of a commit that the index may not have
//!   ledger/KEY/000001.visible                the mark of a commit that a snapshot of the Iceberg table has taken
//!   iceberg/                                 the commits that wait for a snapshot, erased rows by run, and orphans
//!   keys/EPOCH/                              the index of loaded keys
//!   upsert/                                  the runs that the upsert table has, and its tombstones
//!   unmerged/KEY-000001                      a retraction or replacement that the upsert table has yet to follow
//!   index/                                   a checkpoint of all ledgers
//!   outbox/KEY-000001                        a commit that Glue or the event bus has yet to hear of
//!   contents/CONTENT.json                    the keys under which some bytes were loaded
//!   staging/KEY-000001/ATTEMPT/0             outputs that wait for their commit
//!   shards/STREAM/SHARD.json                 how many batches of a shard have landed, and their offsets
//!   ranges/STREAM/SHARD/                     the offsets of its older batches
//!   reading/KEY                              a note that an object is being read, in a local lake
//!   compactions/                             the log of rewrites, with its checkpoint and staged files
//!   results/A/G/E-RUN.json                   the results, newest first
//!   history/                                 the latest results in one object, and all of them as Parquet
//! ```

use chrono::{DateTime, Utc};
use lakegate_model::Location;

use crate::names::countdown;

pub struct StatePaths {
    root: Location,
}

impl StatePaths {
    pub fn new(lake: &Location, dataset: &str) -> Self {
        Self { root: lake.join("_lakegate/datasets").join(dataset) }
    }

    pub fn root(&self) -> &Location {
        &self.root
    }

    pub fn table(&self) -> Location {
        self.root.join("table.json")
    }

    pub fn accepted(&self) -> Location {
        self.root.join("accepted.json")
    }

    pub fn control(&self) -> Location {
        self.root.join("control.json")
    }

    pub fn erased(&self) -> Location {
        self.root.join("erased.json")
    }

    pub fn compactions(&self) -> Location {
        self.root.join("compactions")
    }

    pub fn ledgers(&self) -> Location {
        self.root.join("ledger")
    }

    pub fn pending(&self) -> Location {
        self.root.join("pending")
    }

    pub fn index(&self) -> Location {
        self.root.join("index")
    }

    pub fn iceberg(&self) -> Location {
        self.root.join("iceberg")
    }

    pub fn keys(&self) -> Location {
        self.root.join("keys")
    }

    pub fn upsert(&self) -> Location {
        self.root.join("upsert")
    }

    pub fn upsert_folders(&self) -> Location {
        self.root.join("upsert-folders.json")
    }

    pub fn overdue(&self) -> Location {
        self.root.join("overdue.json")
    }

    pub fn unmerged(&self) -> Location {
        self.root.join("unmerged")
    }

    pub fn outbox(&self) -> Location {
        self.root.join("outbox")
    }

    pub fn contents(&self) -> Location {
        self.root.join("contents")
    }

    pub fn shards(&self) -> Location {
        self.root.join("shards")
    }

    pub fn ranges(&self) -> Location {
        self.root.join("ranges")
    }

    pub fn reading(&self) -> Location {
        self.root.join("reading")
    }

    pub fn staging(&self) -> Location {
        self.root.join("staging")
    }

    pub fn results(&self) -> Location {
        self.root.join("results")
    }

    pub fn history(&self) -> Location {
        self.root.join("history")
    }

    pub fn recent(&self) -> Location {
        self.history().join("recent.jsonl")
    }

    /// The newest comes first. The real time breaks ties under a fixed clock.
    /// Folders of about 13 days and 4 minutes keep each local directory short.
    pub fn result(&self, started: DateTime<Utc>, committed: DateTime<Utc>, run_id: &str) -> Location {
        let age = countdown(started);
        let name =
            format!("{}/{}/{}{}-{run_id}.json", &age[..6], &age[6..9], &age[9..], countdown(committed));
        self.results().join(&name)
    }
}
