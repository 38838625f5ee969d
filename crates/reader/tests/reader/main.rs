//! The readers, through the crate's interface.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

mod archive;
mod avro;
mod aws_logs;
mod compression;
mod csv;
mod ipc;
mod json;
mod later_files;
mod layout;
mod limits;
mod non_records;
mod parquet;
mod reading;
mod round_trip;
mod types;
