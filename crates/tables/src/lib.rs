//! Data at rest: SQL over the lake, and the tables that monitor it.

pub mod monitoring;
mod query;
pub mod statements;

pub use query::Query;
