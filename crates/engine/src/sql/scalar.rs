//! An expression on one record, compiled to a physical one. It needs no session and no runtime.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use chrono::{DateTime, Utc};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion::sql::planner::{PlannerContext, SqlToRel};
use datafusion::sql::sqlparser::ast;

use super::normalize::{Reach, normalize};
use super::planner::{Catalog, OPTIONS};
use super::{SqlFault, adapt, names, on_deep_stack, parse};
use crate::column::ColumnPath;
use crate::measure::Trouble;

pub(super) fn syntax_tree(sql: &str, now: DateTime<Utc>) -> Result<ast::Expr, SqlFault> {
    let mut tree = parse::expression(sql)?;
    normalize(&mut tree, sql, Reach::OneRecord, now)?;
    Ok(tree)
}

pub(crate) struct Scalar {
    pub(super) inputs: Vec<ColumnPath>,
    input_schema: SchemaRef,
    expression: Arc<dyn PhysicalExpr>,
    pub(crate) kind: DataType,
}

/// Some consecutive records of a batch.
pub(crate) enum Stretch {
    Values(ArrayRef),
    /// One record, on which the expression ran into an error such as an overflow.
    Error,
}

/// Has the last word on an expression's type.
type Typed = fn(Expr, &DFSchema) -> Result<Expr>;

impl Scalar {
    pub(crate) fn bind(sql: &str, fields: &Fields, now: DateTime<Utc>) -> Result<Self, SqlFault> {
        Self::bind_as(sql, |whole| whole, fields, now, |expr, _| Ok(expr))
    }

    /// Binds the `part` of the expression.
    pub(super) fn bind_as(
        sql: &str,
        part: impl FnOnce(ast::Expr) -> ast::Expr + Send,
        fields: &Fields,
        now: DateTime<Utc>,
        typed: Typed,
    ) -> Result<Self, SqlFault> {
        on_deep_stack(sql, || {
            let mut tree = part(syntax_tree(sql, now)?);
            let inputs = names::bind(&mut tree, sql, fields)?;
            Self::compile(tree, inputs, typed).map_err(|error| SqlFault::of_planning(sql, &error))
        })
    }

    fn compile(tree: ast::Expr, inputs: names::Inputs, typed: Typed) -> Result<Self> {
        let fields = inputs.iter().map(|(name, path)| Field::new(name, path.kind.clone(), true));
        let input_schema = Arc::new(Schema::new(fields.collect::<Fields>()));
        let schema = Arc::new(DFSchema::try_from(Arc::clone(&input_schema))?);

        let expr =
            SqlToRel::new(&Catalog::default()).sql_to_expr(tree, &schema, &mut PlannerContext::new())?;
        let context = SimplifyContext::builder().with_schema(Arc::clone(&schema));
        let simplifier = ExprSimplifier::new(context.with_config_options(Arc::clone(&OPTIONS)).build());
        let expr = simplifier.coerce(adapt::convert_operands(expr, &schema)?.data, &schema)?;
        let expr = simplifier.simplify(adapt::soften_casts(typed(expr, &schema)?, &schema)?.data)?;

        let mut properties = ExecutionProps::new();
        properties.config_options = Some(Arc::clone(&OPTIONS));
        let expression =
            create_physical_expr(&expr, &schema, &properties, &PhysicalPlanningContext::default())?;
        let expression = refusing_overflow(expression)?;
        // What fails without a record is the expression's fault, and its message cannot quote one.
        expression.evaluate(&RecordBatch::new_empty(Arc::clone(&input_schema)))?;
        let kind = expression.data_type(&input_schema)?;
        Ok(Self {
            inputs: inputs.into_iter().map(|(_, path)| path).collect(),
            input_schema,
            expression,
            kind,
        })
    }

    /// The whole batch, in order.
    pub(crate) fn evaluate(&self, batch: &RecordBatch) -> Result<Vec<Stretch>, Trouble> {
        let columns = self.inputs.iter().map(|input| input.read(batch)).collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let inputs = RecordBatch::try_new_with_options(Arc::clone(&self.input_schema), columns, &options)?;
        let mut stretches = Vec::new();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.bisect(&inputs, &mut stretches)))
            .map_err(|_| Trouble::new("the SQL engine broke down on this data"))?;
        Ok(stretches)
    }

    /// An error spoils the whole batch, so the batch is halved until the records that cause it stand alone.
    fn bisect(&self, inputs: &RecordBatch, stretches: &mut Vec<Stretch>) {
        let rows = inputs.num_rows();
        match self.expression.evaluate(inputs).and_then(|answer| answer.into_array(rows)) {
            Ok(values) => stretches.push(Stretch::Values(values)),
            Err(_) if rows <= 1 => stretches.extend((rows == 1).then_some(Stretch::Error)),
            Err(_) => {
                self.bisect(&inputs.slice(0, rows / 2), stretches);
                self.bisect(&inputs.slice(rows / 2, rows - rows / 2), stretches);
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
