//! The monitoring tables on real folders.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod audits;
mod lake;
mod tables;
mod upkeep;
