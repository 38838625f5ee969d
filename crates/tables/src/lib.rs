//! Data at rest: SQL over the lake, and the tables that monitor it.

pub mod monitoring;
