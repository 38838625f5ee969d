//! Bytes to Arrow batches, each record with its place in the source.
//!
//! [`Records`] looks at objects once to learn their dialect (`source`) and what their values could be
//! (`infer::ObservedTypes`), and settles that against the dataset's columns into a `Plan`. A scan then cuts
//! the bytes into chunks of whole records (`input`) and types the chunks on every core (`columns`).

mod arrow_types;
mod avro;
mod batch;
mod cdc;
mod columnar;
mod columns;
mod convert;
mod csv;
mod dialect;
mod error;
mod format;
mod hints;
mod infer;
mod input;
mod ipc;
mod json;
mod json_rows;
mod key_columns;
mod messages;
mod parallel;
mod parquet;
mod quarantine_source;
mod records;
mod renames;
mod simd;
mod source;
mod transform;
mod values;
mod workbook;

pub use arrow_types::{arrow_schema, arrow_type, names_in_catalog};
pub use batch::{Batch, Rejected, Summary};
pub use columnar::column_type;
pub use dialect::Dialect;
pub use error::ReadError;
pub use hints::SchemaHints;
pub use infer::ColumnTraits;
pub use ipc::{Frame, write_arrow_stream};
pub use json_rows::JsonRows;
pub use messages::gunzipped;
pub use parquet::View;
pub use records::{Records, check_options};
