//! The built binary, run as a user runs it.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod advise;
mod anomalies;
mod arrival;
mod audit;
mod backfill;
mod backlogs;
mod ci;
mod commands;
mod corrections;
mod diff;
mod distributions;
mod environments;
mod failures;
mod groups;
mod history;
mod isolation;
mod library;
mod lineage;
mod lineage_import;
mod neighbours;
mod partitions;
mod privacy;
mod processes;
mod profile;
mod provenance;
mod renames;
mod rollback;
mod sandbox;
mod spreadsheets;
mod sql;
mod statements;
mod status;
mod upserts;
mod validate;
mod webhooks;
