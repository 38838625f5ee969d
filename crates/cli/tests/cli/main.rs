//! The built binary, run as a user runs it.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod advise;
mod commands;
mod processes;
mod sandbox;
