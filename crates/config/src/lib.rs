//! `lakegate.toml` as checked types.
//!
//! [`Config::parse`] reports every mistake at once, each at its place and with the way out. It does no
//! I/O of its own. SQL stays text here: the engine checks it, and [`ConfiguredExpectation::span_in_config`]
//! leads from a fault in the SQL back to the file.

mod budget;
mod columns;
mod config;
mod connection;
mod crawler;
mod dataset;
mod expectation;
mod filter;
mod keys;
mod overlap;
mod partition;
mod path;
mod read;
mod reference;
mod rules;
mod table_name;
mod target;
mod toml;

pub use budget::Budget;
pub use config::Config;
pub use crawler::{Crawler, CrawlerSettings};
pub use dataset::{Dataset, OnOverwrite, OnRulesetFailure};
pub use expectation::ConfiguredExpectation;
pub use filter::Filter;
pub use lakegate_window::Layout as SourceLayout;
pub use partition::PartitionKey;
pub use read::set_read_option;
pub use reference::Reference;
pub use rules::GLUE_SCHEME;
