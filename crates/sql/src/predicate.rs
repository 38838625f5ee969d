//! An expression that is true or false of one record.

use arrow::array::{Array, AsArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Fields};
use chrono::{DateTime, Utc};
use datafusion::common::plan_err;
use datafusion::logical_expr::{ExprSchemable, cast};
use datafusion::sql::sqlparser::ast::Expr;
use lakegate_model::Schema;
use lakegate_reader::arrow_schema;

use crate::column::described;
use crate::error::{ExecutionError, SqlError};
use crate::scalar::{Scalar, Slice, Typed, syntax_tree};
use crate::stack::on_deep_stack;

/// Finds what is wrong with an expression on one record whatever the data: its syntax, aggregates, window
/// functions, subqueries, unknown functions and bad regexes.
pub fn check_predicate(sql: &str) -> Result<(), SqlError> {
    on_deep_stack(sql, || syntax_tree(sql, DateTime::UNIX_EPOCH).map(drop))
}

pub fn check_predicate_on(sql: &str, schema: &Schema) -> Result<(), SqlError> {
    Predicate::bind(sql, arrow_schema(schema).fields(), DateTime::UNIX_EPOCH).map(drop)
}

pub struct Predicate(pub(crate) Scalar);

pub struct Truth {
    pub holds: BooleanBuffer,
    /// The records on which it ran into an error, such as an overflow.
    pub errors: BooleanBuffer,
}

impl Predicate {
    pub fn bind(sql: &str, fields: &Fields, now: DateTime<Utc>) -> Result<Self, SqlError> {
        Self::bind_part(sql, |whole| whole, fields, now)
    }

    pub(crate) fn bind_part(
        sql: &str,
        part: impl FnOnce(Expr) -> Expr + Send,
        fields: &Fields,
        now: DateTime<Utc>,
    ) -> Result<Self, SqlError> {
        let typed: Typed = |expr, schema| match expr.get_type(schema)? {
            DataType::Boolean => Ok(expr),
            DataType::Null => Ok(cast(expr, DataType::Boolean)),
            other => {
                plan_err!("it gives {}, not true or false; compare it with something", described(&other))
            }
        };
        Scalar::bind(sql, part, fields, now, typed, false).map(Self)
    }

    /// The positions of the columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.0.inputs.iter().map(|input| input.steps()[0])
    }

    pub fn evaluate(&self, batch: &RecordBatch) -> Result<Truth, ExecutionError> {
        let rows = batch.num_rows();
        let (mut holds, mut errors) = (BooleanBufferBuilder::new(rows), BooleanBufferBuilder::new(rows));
        for slice in self.0.evaluate(batch)? {
            let Slice::Values(answers) = slice else {
                holds.append(false);
                errors.append(true);
                continue;
            };
            holds.append_buffer(&match answers.as_boolean_opt() {
                Some(answers) => {
                    answers.nulls().map_or(answers.values().clone(), |known| answers.values() & known.inner())
                }
                None => BooleanBuffer::new_unset(answers.len()),
            });
            errors.append_n(answers.len(), false);
        }
        Ok(Truth { holds: holds.finish(), errors: errors.finish() })
    }
}
