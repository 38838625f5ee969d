//! `lakegate.toml` as checked types.
//!
//! [`Config::parse`] reports every mistake at once, each at its place and with the way out. It does no
//! I/O of its own. SQL stays text here: the engine checks it, and [`ConfiguredExpectation::span_in_config`]
//! leads from a fault in the SQL back to the file.

mod audit;
mod budget;
mod clean;
mod columns;
mod config;
mod connection;
mod crawler;
mod dataset;
mod engine;
mod expectation;
mod filter;
mod keys;
mod lineage;
mod overlap;
mod partition;
mod path;
mod read;
mod reference;
mod retention;
mod rules;
mod schedule;
mod schema;
mod sensitive;
mod table_name;
mod target;
mod toml;
mod upsert;

pub use audit::Audit;
pub use budget::Budget;
pub use clean::CleanStep;
pub use columns::declared_column;
pub use config::Config;
pub use crawler::{Crawler, CrawlerSettings};
pub use dataset::{Dataset, OnOverwrite, OnRulesetFailure};
pub use engine::RemoteEngine;
pub use expectation::ConfiguredExpectation;
pub use filter::Filter;
pub use lakegate_window::Layout as SourceLayout;
pub use lineage::{Consumer, Lineage};
pub use partition::PartitionKey;
pub use read::set_read_option;
pub use reference::Reference;
pub use rules::GLUE_SCHEME;
pub use schedule::Schedule;
pub use schema::JSON_SCHEMA;
pub use upsert::Upsert;
