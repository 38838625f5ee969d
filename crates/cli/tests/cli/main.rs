//! The built binary, run as a user runs it.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod advise;
mod anomalies;
mod commands;
mod processes;
mod sandbox;
mod sql;
mod statements;
