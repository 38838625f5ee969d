//! The stored formats and the vocabulary that every other crate shares. Nothing here does I/O.

mod aliases;
mod cdc;
mod co_moments;
mod column_type;
pub mod date_pattern;
mod diagnostic;
mod groups;
mod history;
pub mod hive;
mod iceberg_catalog;
mod location;
mod message;
mod migration;
mod policy;
mod quarantine;
mod read_options;
mod result;
mod schema;
mod schema_format;
mod schema_names;
pub mod services;
pub mod stored;
pub mod text;

pub use aliases::Aliases;
pub use cdc::{Cdc, POSITION_COLUMN};
pub use co_moments::CoMoments;
pub use column_type::ColumnType;
pub use diagnostic::{Diagnostic, Diagnostics, Severity, SourceText};
pub use groups::{BY_LABEL, GroupResult, grouping_columns};
pub use history::{HistoryPoint, REMEMBERED_RUNS, binned_column};
pub use iceberg_catalog::{IcebergCatalog, RestCatalog};
pub use location::{Location, is_hidden, is_hidden_in_table};
pub use message::{Message, Offset};
pub use migration::{Conversion, Migration, Retyped};
pub use policy::{
    Action, CompositeRules, Expectation, FilteredRows, OnNewColumn, RowPolicy, RuleOptions, Sensitivity,
};
pub use quarantine::Quarantined;
pub use read_options::{Format, Limits, ReadOptions, ShortRows, UnquotedEmpty};
pub use result::{
    Cause, Closed, Dimension, Duplicates, ExpectedRange, Hold, HoldCause, Outcome, Rows, RuleResult,
    RunResult, State, Widened, Withdrawn,
};
pub use schema::{Column, DeclaredColumn, Schema, tag_columns};
pub use schema_names::{catalog_name, catalog_names, code_point_name, composed, find_column, is_respelling};
