//! A predicate on one record, compiled to a physical expression. It needs no session and no runtime.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanBufferBuilder, RecordBatch, RecordBatchOptions};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use chrono::{DateTime, Utc};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{ExprSchemable, cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast;

use super::normalize::{Reach, normalize};
use super::planner::{Catalog, OPTIONS};
use super::{SqlFault, adapt, names, on_deep_stack, parse};
use crate::column::{ColumnPath, described};
use crate::measure::Trouble;

/// Finds what is wrong with a predicate whatever the data: its syntax, aggregates, window functions,
/// subqueries, unknown functions and bad regexes.
pub fn check_predicate(sql: &str) -> Result<(), SqlFault> {
    on_deep_stack(sql, || syntax_tree(sql, DateTime::UNIX_EPOCH).map(drop))
}

fn syntax_tree(sql: &str, now: DateTime<Utc>) -> Result<ast::Expr, SqlFault> {
    let mut tree = parse::expression(sql)?;
    normalize(&mut tree, sql, Reach::OneRecord, now)?;
    Ok(tree)
}

pub(crate) struct Predicate {
    inputs: Vec<ColumnPath>,
    input_schema: SchemaRef,
    expression: Arc<dyn PhysicalExpr>,
}

/// What a predicate says of each record of a batch.
pub(crate) struct Truth {
    pub(crate) holds: BooleanBuffer,
    /// The records on which it ran into an error, such as an overflow.
    pub(crate) errors: BooleanBuffer,
}

impl Predicate {
    pub(crate) fn bind(sql: &str, fields: &Fields, now: DateTime<Utc>) -> Result<Self, SqlFault> {
        on_deep_stack(sql, || {
            let mut tree = syntax_tree(sql, now)?;
            let inputs = names::bind(&mut tree, sql, fields)?;
            Self::compile(tree, inputs).map_err(|error| SqlFault::of_planning(sql, &error))
        })
    }

    fn compile(tree: ast::Expr, inputs: names::Inputs) -> Result<Self> {
        let fields = inputs.iter().map(|(name, path)| Field::new(name, path.kind.clone(), true));
        let input_schema = Arc::new(Schema::new(fields.collect::<Fields>()));
        let schema = Arc::new(DFSchema::try_from(Arc::clone(&input_schema))?);

        let expr =
            SqlToRel::new(&Catalog::default()).sql_to_expr(tree, &schema, &mut PlannerContext::new())?;
        let context = SimplifyContext::builder().with_schema(Arc::clone(&schema));
        let simplifier = ExprSimplifier::new(context.with_config_options(Arc::clone(&OPTIONS)).build());
        let expr = simplifier.coerce(adapt::convert_operands(expr, &schema)?.data, &schema)?;
        let expr = match expr.get_type(&schema)? {
            DataType::Boolean => expr,
            DataType::Null => cast(expr, DataType::Boolean),
            other => {
                return plan_err!(
                    "it gives {}, not true or false; compare it with something",
                    described(&other)
                );
            }
        };
        let expr = simplifier.simplify(adapt::soften_casts(expr, &schema)?.data)?;

        let mut properties = ExecutionProps::new();
        properties.config_options = Some(Arc::clone(&OPTIONS));
        let expression =
            create_physical_expr(&expr, &schema, &properties, &PhysicalPlanningContext::default())?;
        let expression = refusing_overflow(expression)?;
        // What fails without a record is the predicate's fault, and its message cannot quote one.
        expression.evaluate(&RecordBatch::new_empty(Arc::clone(&input_schema)))?;
        Ok(Self { inputs: inputs.into_iter().map(|(_, path)| path).collect(), input_schema, expression })
    }

    pub(crate) fn evaluate(&self, batch: &RecordBatch) -> Result<Truth, Trouble> {
        let rows = batch.num_rows();
        let columns = self.inputs.iter().map(|input| input.read(batch)).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let inputs = RecordBatch::try_new_with_options(Arc::clone(&self.input_schema), columns, &options)?;
        let (mut holds, mut errors) = (BooleanBufferBuilder::new(rows), BooleanBufferBuilder::new(rows));
        let bisection = std::panic::AssertUnwindSafe(|| self.bisect(&inputs, &mut holds, &mut errors));
        std::panic::catch_unwind(bisection)
            .map_err(|_| Trouble::new("the SQL engine broke down on this data"))?;
        Ok(Truth { holds: holds.finish(), errors: errors.finish() })
    }

    /// An error spoils the whole batch, so the batch is halved until the records that cause it stand alone.
    fn bisect(
        &self,
        inputs: &RecordBatch,
        holds: &mut BooleanBufferBuilder,
        errors: &mut BooleanBufferBuilder,
    ) {
        let rows = inputs.num_rows();
        match self.expression.evaluate(inputs).and_then(|answer| answer.into_array(rows)) {
            Ok(answers) => {
                let is_true = match answers.as_boolean_opt() {
                    Some(answers) => answers
                        .nulls()
                        .map_or(answers.values().clone(), |known| answers.values() & known.inner()),
                    None => BooleanBuffer::new_unset(rows),
                };
                holds.append_buffer(&is_true);
                errors.append_n(rows, false);
            }
            Err(_) if rows <= 1 => {
                holds.append_n(rows, false);
                errors.append_n(rows, true);
            }
            Err(_) => {
                self.bisect(&inputs.slice(0, rows / 2), holds, errors);
                self.bisect(&inputs.slice(rows / 2, rows - rows / 2), holds, errors);
            }
        }
    }
}

/// Left alone, integers wrap around, and a record could pass on a number that it does not have.
fn refusing_overflow(expression: Arc<dyn PhysicalExpr>) -> Result<Arc<dyn PhysicalExpr>> {
    let checked = expression.transform_up(|part| {
        Ok(match part.downcast_ref::<BinaryExpr>() {
            Some(binary) => Transformed::yes(Arc::new(binary.clone().with_fail_on_overflow(true)) as _),
            None => Transformed::no(part),
        })
    });
    Ok(checked?.data)
}
