//! The readers, through the crate's interface.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail as the test does")]

mod compression;
mod csv;
mod json;
mod limits;
mod parquet;
mod reading;
mod round_trip;
mod types;
