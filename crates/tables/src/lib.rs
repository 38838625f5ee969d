//! Data at rest: audits, SQL over the lake, and the tables that monitor it.

pub mod audit;
pub mod diff;
pub mod monitoring;
mod query;
pub mod statements;

pub use query::Query;
