//! Whole numbers that outgrow a `bigint` fail a query. Left alone, they wrap around.

use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, exec_datafusion_err};
use datafusion::functions::expr_fn::greatest;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Projection, lit};

use super::with_expressions;
use crate::arithmetic::{Overflow, calculate};
use crate::decimals::convert_if;
use crate::kernel::Kernel;

pub(super) fn check_operators(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let is_whole = |operand: &Expr| operand.get_type(schema).is_ok_and(|kind| kind.is_integer());
    expr.transform_up(|expr| {
        Ok(match expr {
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
                right,
            }) if is_whole(&left) && is_whole(&right) => {
                Transformed::yes(calculate(*left, op, *right, Overflow::Error))
            }
            Expr::Negative(value) if is_whole(&value) => Transformed::yes(negated(*value)),
            Expr::ScalarFunction(call) if call.name() == "abs" && call.args.iter().all(is_whole) => {
                let both = call.args.into_iter().flat_map(|value| [value.clone(), negated(value)]);
                Transformed::yes(greatest(both.collect()))
            }
            other => Transformed::no(other),
        })
    })
}

fn negated(value: Expr) -> Expr {
    calculate(lit(0_i64), Operator::Minus, value, Overflow::Error)
}

/// Takes each sum as a decimal, and gives it its type back afterwards. So only the result has to fit.
pub(super) fn check_sums(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)) {
        return Ok(Transformed::no(node));
    }
    let wanted = node.schema().clone();
    let node = with_expressions(node, sum_as_decimal)?;
    let kinds =
        || node.schema().fields().iter().zip(wanted.fields()).map(|(a, b)| (a.data_type(), b.data_type()));
    if kinds().all(|(kind, wanted)| kind == wanted) {
        return Ok(Transformed::yes(node));
    }
    let columns =
        wanted.columns().into_iter().zip(kinds()).map(|(column, (kind, wanted))| match kind == wanted {
            true => Expr::Column(column),
            false => narrowed(Expr::Column(column.clone()), wanted.clone())
                .alias_qualified(column.relation, column.name),
        });
    let columns = columns.collect();
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, node.into())?)))
}

fn sum_as_decimal(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    expr.transform_up(|mut expr| {
        let terms = match &mut expr {
            Expr::AggregateFunction(call) if call.func.name() == "sum" => &mut call.params.args,
            // DataFusion slides a frame of distinct values only over a `bigint`.
            Expr::WindowFunction(call) if call.fun.name() == "sum" && !call.params.distinct => {
                &mut call.params.args
            }
            _ => return Ok(Transformed::no(expr)),
        };
        terms
            .iter_mut()
            .for_each(|term| convert_if(term, DataType::is_integer, &DataType::Decimal128(20, 0), schema));
        Ok(Transformed::yes(expr))
    })
}

fn narrowed(sum: Expr, to: DataType) -> Expr {
    let kernel = Kernel::new(format!("sum[{to}]"), to.clone(), move |sums| {
        cast_with_options(&sums[0], &to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(
            |_| {
                exec_datafusion_err!(
                    "A sum is too large for a bigint; cast its terms to `decimal(38,0)` or `double`"
                )
            },
        )
    });
    kernel.call(vec![sum])
}
