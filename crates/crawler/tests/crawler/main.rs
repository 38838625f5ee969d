//! Windows on a model of Glue that crawls, and copies patterns into its table.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod windows;
mod world;
