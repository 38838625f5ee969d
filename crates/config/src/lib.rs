//! `lakegate.toml` as checked types.
//!
//! Each TOML table is a `…Table` struct, which `serde` fills and from which the JSON Schema is generated. A `read`
//! function beside it checks what the values mean, and makes the public type.
//!
//! [`Config::parse`] reports all errors at once, each at its place and with help. It does no I/O of its own. SQL
//! stays text here, and [`ConfiguredExpectation::span_in_config`] leads from an error in it back to the file.

mod aliases;
mod arrival;
mod audit;
mod budget;
mod catalog;
mod clean;
mod columns;
mod config;
mod connection;
mod context;
mod crawler;
mod dataset;
mod dedupe;
mod delivery;
mod document;
mod duration;
mod engine;
mod expectation;
mod filter;
mod flag;
mod lineage;
mod order;
mod overlap;
mod partition;
mod path;
mod problem;
mod read;
mod reference;
mod retention;
mod rules;
mod schedule;
mod schema;
mod stream;
mod table_name;
mod target;
mod upsert;

pub use arrival::Arrival;
pub use audit::Audit;
pub use budget::Budget;
pub use catalog::TableFormat;
pub use clean::CleanStep;
pub use columns::declared_column;
pub use config::Config;
pub use crawler::{Crawler, CrawlerSettings};
pub use dataset::{Dataset, OnDuplicate, OnOverwrite, OnRulesetFailure, OnWiderValue, SMALL_TABLE_BYTES};
pub use dedupe::DedupeWithin;
pub use delivery::{Delivery, DeliveryMode};
pub use document::resolved_mark;
pub use engine::RemoteEngine;
pub use expectation::ConfiguredExpectation;
pub use filter::Filter;
pub use flag::set_read_option;
pub use lakegate_window::Layout as SourceLayout;
pub use lineage::{Consumer, Lineage};
pub use partition::{PartitionKey, Period};
pub use reference::Reference;
pub use rules::GLUE_SCHEME;
pub use schedule::Schedule;
pub use schema::JSON_SCHEMA;
pub use stream::{Stream, StreamService};
pub use upsert::{Upsert, UpsertTarget};
