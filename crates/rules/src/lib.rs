//! DQDL rules and SQL expectations, evaluated on Arrow batches.
//!
//! [`Evaluator::prepare`] binds [`Checks`] to the columns of some records, and makes any pass that must come
//! first. [`Evaluator::evaluate`] then gives, on any thread, the [`RowOutcomes`] of one batch and its
//! [`EvaluationState`]. [`Evaluator::finish`] turns the merged states into a [`Report`].
//!
//! A rule that cannot be evaluated is never an error of these calls: it is a result that did not pass.

mod analyzer;
mod anomaly;
mod binder;
mod check;
mod context;
mod definition;
mod dynamic;
mod error;
mod evaluator;
mod expectation;
mod groups;
mod histogram;
pub mod keys;
mod lint;
mod lint_schema;
mod linter;
mod measurement;
mod metric;
mod observation;
mod outcome;
pub mod pushdown;
mod row_outcomes;
mod rule;
mod scope;
mod sensitive;
mod state;
mod types;

pub use context::{Checks, Context, IsLoaded};
pub use error::EvaluationError;
pub use evaluator::{EvaluationState, Evaluator};

pub use lint::{lint, lint_record_wise};
pub use lint_schema::lint_schema;
pub use outcome::Report;
pub use row_outcomes::RowOutcomes;
pub use scope::{DatasetCheck, dataset_checks};
