//! `+`, `-`, `*` and `/` where DataFusion's would not do: on decimals, in every division, and in `try_add`
//! and its kin.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type, i256};
use datafusion::common::{Result, ScalarValue, exec_err, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};

use crate::cast::lenient;
use crate::kernel::on_arrays;

/// The precision and the scale of an exact number.
pub type Digits = (u8, i8);

pub(crate) const MAX_DIGITS: u8 = 38;

/// `None` unless it is a whole number or a decimal.
pub(crate) fn digits_of(kind: &DataType) -> Option<Digits> {
    Some(match kind {
        DataType::Int8 => (3, 0),
        DataType::Int16 => (5, 0),
        DataType::Int32 => (10, 0),
        DataType::Decimal128(precision, scale) => (*precision, *scale),
        _ if kind.is_integer() => (20, 0),
        _ => return None,
    })
}

/// The digits of a sum, a difference, a product or a quotient of decimals. They are Spark's, except that only a
/// quotient is cut to fewer than 18 places to make room for its whole part.
pub fn result_digits(operator: Operator, left: Digits, right: Digits) -> Digits {
    let [(p1, s1), (p2, s2)] =
        [left, right].map(|(precision, scale)| (i16::from(precision), i16::from(scale)));
    let (whole, scale, least_scale) = match operator {
        Operator::Divide => (p1 - s1 + s2, (s1 + p2 + 1).max(6), 6),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2, 18),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2), 18),
    };
    let most = i16::from(MAX_DIGITS);
    let scale = scale.min((most - whole).max(least_scale));
    ((whole + scale).min(most) as u8, scale as i8)
}

/// What a result is that its type cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Overflow {
    Error,
    Null,
}

/// The type of the result follows that of the operands to the last, since planning may still widen them.
pub(crate) fn calculate(left: Expr, operator: Operator, right: Expr, overflow: Overflow) -> Expr {
    let name = format!("arithmetic[{operator}, {overflow:?}]");
    let signature = Signature::any(2, Volatility::Immutable);
    ScalarUDF::new_from_impl(Arithmetic { name, operator, overflow, signature }).call(vec![left, right])
}

/// Beside a decimal, `3` has one digit, and not the twenty of its type.
pub(crate) fn narrow_literal(operand: &mut Expr) {
    if let Expr::Literal(ScalarValue::Int64(Some(whole)), _) = *operand {
        let precision = whole.unsigned_abs().to_string().len() as u8;
        *operand = lit(ScalarValue::Decimal128(Some(whole.into()), precision, 0));
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Arithmetic {
    name: String,
    operator: Operator,
    overflow: Overflow,
    signature: Signature,
}

impl ScalarUDFImpl for Arithmetic {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema_name(&self, operands: &[Expr]) -> Result<String> {
        let names: Vec<_> = operands.iter().map(|operand| operand.schema_name().to_string()).collect();
        let operation = names.join(&format!(" {} ", self.operator));
        Ok(format!("{}({operation})", if self.overflow == Overflow::Null { "try" } else { "" }))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, kinds: &[DataType]) -> Result<DataType> {
        let [left, right] = kinds else { return plan_err!("`{}` takes two numbers", self.operator) };
        Ok(match digits_of(left).zip(digits_of(right)) {
            _ if left.is_nested() || right.is_nested() => {
                return plan_err!("`{}` takes numbers, and no array, map or struct", self.operator);
            }
            Some((first, second)) if left.is_decimal() || right.is_decimal() => {
                let (precision, scale) = result_digits(self.operator, first, second);
                DataType::Decimal128(precision, scale)
            }
            Some(_) if self.operator != Operator::Divide => DataType::Int64,
            _ => DataType::Float64,
        })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        on_arrays(&call.args, |values| match *call.return_type() {
            DataType::Decimal128(precision, scale) => {
                self.decimals(&values[0], &values[1], (precision, scale))
            }
            DataType::Int64 => self.integers(&values[0], &values[1]),
            _ => self.doubles(&values[0], &values[1]),
        })
    }
}

impl Arithmetic {
    fn doubles(&self, left: &ArrayRef, right: &ArrayRef) -> Result<ArrayRef> {
        let (left, right) = (lenient(left, &DataType::Float64)?, lenient(right, &DataType::Float64)?);
        let pairs = left.as_primitive::<Float64Type>().iter().zip(right.as_primitive::<Float64Type>());
        let results = pairs.map(|(a, b)| match self.operator {
            Operator::Plus => Some(a? + b?),
            Operator::Minus => Some(a? - b?),
            Operator::Multiply => Some(a? * b?),
            _ => Some(a? / b.filter(|divisor| *divisor != 0.0)?),
        });
        Ok(Arc::new(results.collect::<Float64Array>()))
    }

    fn integers(&self, left: &ArrayRef, right: &ArrayRef) -> Result<ArrayRef> {
        let (left, right) = (lenient(left, &DataType::Int64)?, lenient(right, &DataType::Int64)?);
        let pairs = left.as_primitive::<Int64Type>().iter().zip(right.as_primitive::<Int64Type>());
        let operation = match self.operator {
            Operator::Plus => i64::checked_add,
            Operator::Minus => i64::checked_sub,
            _ => i64::checked_mul,
        };
        let results = pairs.map(|(a, b)| a.zip(b).map_or(Ok(None), |(a, b)| self.held(operation(a, b))));
        Ok(Arc::new(results.collect::<Result<Int64Array>>()?))
    }

    fn decimals(&self, left: &ArrayRef, right: &ArrayRef, (precision, scale): Digits) -> Result<ArrayRef> {
        let (left, right) = (as_decimals(left)?, as_decimals(right)?);
        let [s1, s2, s] = [left.scale(), right.scale(), scale].map(i32::from);
        let finest = s1.max(s2);
        // What brings the operands to the scale of the exact result, and that to the scale of its type.
        let [up_left, up_right, down] = match self.operator {
            Operator::Divide => [s + s2 - s1, 0, 0],
            Operator::Multiply => [0, 0, s1 + s2 - s],
            _ => [finest - s1, finest - s2, finest - s],
        }
        .map(power_of_ten);
        let limit = 10_u128.pow(precision.into());
        let operation = |a: i128, b: i128| {
            let (a, b) =
                (i256::from_i128(a).checked_mul(up_left)?, i256::from_i128(b).checked_mul(up_right)?);
            let units = match self.operator {
                Operator::Plus => rounded(a.checked_add(b)?, down),
                Operator::Minus => rounded(a.checked_sub(b)?, down),
                Operator::Multiply => rounded(a.checked_mul(b)?, down),
                _ => rounded(a, b),
            };
            units.to_i128().filter(|units| units.unsigned_abs() < limit)
        };
        let results = left.iter().zip(&right).map(|pair| match pair {
            (_, Some(0)) if self.operator == Operator::Divide => Ok(None),
            (Some(a), Some(b)) => self.held(operation(a, b)),
            _ => Ok(None),
        });
        Ok(Arc::new(
            results.collect::<Result<Decimal128Array>>()?.with_precision_and_scale(precision, scale)?,
        ))
    }

    fn held<T>(&self, result: Option<T>) -> Result<Option<T>> {
        if result.is_none() && self.overflow == Overflow::Error {
            return exec_err!("A result of `{}` has too many digits for its type", self.operator);
        }
        Ok(result)
    }
}

fn as_decimals(values: &ArrayRef) -> Result<Decimal128Array> {
    let (precision, scale) = digits_of(values.data_type()).unwrap_or((MAX_DIGITS, 0));
    Ok(lenient(values, &DataType::Decimal128(precision, scale))?.as_primitive::<Decimal128Type>().clone())
}

/// No exponent is above 76, which 256 bits hold.
fn power_of_ten(exponent: i32) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent.unsigned_abs())
}

/// The quotient, with a half rounded away from zero.
fn rounded(dividend: i256, divisor: i256) -> i256 {
    if divisor == i256::ONE {
        return dividend;
    }
    let (quotient, rest) = (dividend / divisor, (dividend % divisor).wrapping_abs());
    if rest < divisor.wrapping_abs() - rest {
        quotient
    } else {
        quotient + dividend.signum() * divisor.signum()
    }
}
