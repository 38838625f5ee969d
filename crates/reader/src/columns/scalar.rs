//! Whether a value fits its column, and what to tell the owner if it does not.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lakegate_model::ColumnType;
use lakegate_model::text::printable;

use super::{Builder, Values};
use crate::convert::TypeErrors;
use crate::dialect::{DateOrder, Mark};
use crate::infer::{Basis, Value};
use crate::simd::Slice;
use crate::values::amount::Amount;
use crate::values::number::{Numeral, non_finite, short_decimal, short_double, short_integer};
use crate::values::time::{Temporal, iso_day};
use crate::values::{Conventions, FormatHint, Style, boolean, plain_boolean};

enum Typed {
    Integer(i64),
    Float(f64),
    Decimal(i128),
    Time(Temporal),
    Binary(Vec<u8>),
}

impl Builder<'_> {
    /// Appends a value, or else a null in its place and a reason to `errors`.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value, errors: &mut TypeErrors) {
        let slice = Slice { onward: value.text().as_bytes(), length: value.text().len() };
        self.push_slice(slice, matches!(value, Value::String(_)), || value, errors);
    }

    /// The same for a value whose `slice` is at hand.
    #[inline(always)]
    pub(crate) fn push_slice<'v>(
        &mut self,
        slice: Slice,
        is_string: bool,
        value: impl FnOnce() -> Value<'v>,
        errors: &mut TypeErrors,
    ) {
        if self.push_usual(&mut std::iter::once(slice), is_string, errors.conventions).is_some() {
            self.push_unusual(value(), errors);
        }
    }

    /// Appends the fields of one column.
    pub(crate) fn push_cells<'c>(
        &mut self,
        mut cells: impl Iterator<Item = Slice<'c>>,
        errors: &mut TypeErrors,
    ) {
        while let Some(unusual) = self.push_usual(&mut cells, false, errors.conventions) {
            self.push_unusual(Value::Cell(unusual.text()), errors);
        }
    }

    /// Appends values for as long as they have the form that nearly all have, and that means the same in every
    /// style. Gives back the first that does not.
    #[inline(always)]
    fn push_usual<'c>(
        &mut self,
        values: &mut impl Iterator<Item = Slice<'c>>,
        are_strings: bool,
        conventions: &Conventions,
    ) -> Option<Slice<'c>> {
        let (plan, length) = (self.plan, &mut self.length);
        let reads_points = plan.style.mark != Some(Mark::Comma) && !plan.style.doubts_point;
        match (&plan.kind, &mut self.values) {
            _ if plan.basis == Basis::Inferred && are_strings != plan.has_only_strings => values.next(),
            (ColumnType::String, Values::Bytes(offsets, bytes)) => {
                push_while(values, length, conventions, |value| {
                    // It may be a spreadsheet's error.
                    (value.onward.first() != Some(&b'#')).then_some(())?;
                    value.append_to(bytes);
                    offsets.push(bytes.len() as i32);
                    Some(())
                })
            }
            (ColumnType::BigInt, Values::Integers(all)) => push_while(values, length, conventions, |value| {
                short_integer(value.bytes()).map(|number| all.push(number))
            }),
            (ColumnType::Int, Values::Integers(all)) => push_while(values, length, conventions, |value| {
                short_integer(value.bytes()).filter(|_| value.length < 10).map(|number| all.push(number))
            }),
            (ColumnType::Double, Values::Floats(all)) if reads_points => {
                push_while(values, length, conventions, |value| {
                    short_double(value.bytes()).map(|number| all.push(number))
                })
            }
            (ColumnType::Decimal { precision, scale }, Values::Decimals(all)) if reads_points => {
                push_while(values, length, conventions, |value| {
                    short_decimal(value.bytes(), *precision, *scale).map(|number| all.push(number))
                })
            }
            (ColumnType::Date, Values::Integers(all)) => push_while(values, length, conventions, |value| {
                iso_day(value.bytes()).map(|day| all.push(day))
            }),
            (ColumnType::Timestamp, Values::Integers(all)) => {
                push_while(values, length, conventions, |value| {
                    Temporal::iso(value.bytes()).map(|temporal| all.push(temporal.micros))
                })
            }
            _ => values.next(),
        }
    }

    #[inline(never)]
    fn push_unusual(&mut self, value: Value, errors: &mut TypeErrors) {
        let (plan, conventions, text) = (self.plan, errors.conventions, value.text().trim());
        if conventions.is_null(value.text().as_bytes()) {
            return self.push_null();
        }
        let is_declared_text = plan.kind == ColumnType::String && plan.basis == Basis::Declared;
        if matches!(value, Value::Cell(_)) && conventions.is_error_cell(text) && !is_declared_text {
            let why =
                "that is a spreadsheet's error; fix the cell, or list it under `nulls` if it means null";
            return self.reject(text, why, errors);
        }
        if plan.kind == ColumnType::String {
            return self.push_text(value.text(), matches!(value, Value::String(_)), errors);
        }
        if plan.basis == Basis::Inferred && matches!(value, Value::String(_)) {
            return self.refuse(value.text(), errors);
        }
        // `NA` alone would make a column text.
        if conventions.is_typed_null(text)
            && (plan.kind != ColumnType::Unknown || text != "NA" || conventions.is_null(text.as_bytes()))
        {
            return self.push_null();
        }
        let literal = Style { mark: Some(Mark::Point), order: plan.style.order, ..Style::default() };
        let style = if let Value::Literal(_) = value { &literal } else { &plan.style };
        let read = |basis, style| typed(text, &plan.kind, basis, style, conventions);
        let coerced = || {
            let coerced = read(Basis::Declared, style).filter(|_| plan.basis == Basis::Declared);
            self.has_coerced_values |= coerced.is_some();
            coerced
        };
        match (read(plan.basis.min(Basis::Stored), style).or_else(coerced), &mut self.values) {
            (Some(Typed::Integer(value)), Values::Integers(values)) => values.push(value),
            (Some(Typed::Float(value)), Values::Floats(values)) => values.push(value),
            (Some(Typed::Decimal(value)), Values::Decimals(values)) => values.push(value),
            (Some(Typed::Time(temporal)), Values::Integers(values)) => {
                values.push(temporal.micros);
                self.has_cut_times |= temporal.is_cut;
            }
            (Some(Typed::Binary(value)), Values::Bytes(offsets, bytes)) => {
                bytes.extend(value);
                offsets.push(bytes.len() as i32);
            }
            _ => return self.explain(value, style, errors),
        }
        self.length += 1;
    }

    /// Refuses a value that `style` does not read, with the likeliest fix.
    fn explain(&mut self, value: Value, style: &Style, errors: &mut TypeErrors) {
        let (plan, conventions, text) = (self.plan, errors.conventions, value.text().trim());
        let fits = |basis, style: &Style| typed(text, &plan.kind, basis, style, conventions).is_some();
        let currency = Amount::of(text).and_then(|amount| amount.currency).map(str::to_owned);
        let fits_in = |(mark, order)| {
            let currency = currency.clone();
            fits(plan.basis, &Style { mark: Some(mark), doubts_point: false, order: Some(order), currency })
        };
        let styles = [(Mark::Point, DateOrder::DayFirst), (Mark::Comma, DateOrder::MonthFirst)];
        let holds =
            |kind: &ColumnType, style: &Style| typed(text, kind, Basis::Stored, style, conventions).is_some();
        let wider = wider_types(&plan.kind).iter().filter(|_| plan.basis == Basis::Stored);
        let could_hold = |kind| {
            let in_style = |(mark, order)| Style {
                mark: Some(mark),
                doubts_point: false,
                order: Some(order),
                currency: currency.clone(),
            };
            styles.into_iter().any(|style| holds(kind, &in_style(style)))
        };
        // Only all the values can say how this one is written.
        if wider.clone().any(could_hold) {
            errors.may_fit_another_plan();
        }
        let why = if let Some(kind) = wider.clone().find(|kind| holds(kind, style)) {
            self.wider = self.wider.take().filter(|earlier| holds(earlier, style)).or(Some(kind.clone()));
            format!(
                "that needs the type `{kind}` in place of `{}`; `lakegate migrate` widens the column and loads this \
                 record, and where it cannot, declare the type under `columns` first",
                plan.kind
            )
        } else if !matches!(value, Value::Literal(_)) && styles.into_iter().any(fits_in) {
            errors.may_fit_another_plan();
            let is_time = matches!(plan.kind, ColumnType::Date | ColumnType::Timestamp);
            match style.currency.as_ref().filter(|usual| currency.as_ref().is_some_and(|own| own != *usual)) {
                Some(usual) => format!("the amounts of its column are in `{usual}`; convert it"),
                None => format!(
                    "the rest of its column does not settle how to read it; set `{}`",
                    if is_time { "date_format" } else { "decimal" }
                ),
            }
        } else if fits(Basis::Declared, style) {
            let is_code =
                Amount::of(text).and_then(|it| Numeral::read(&it.numeral, style.mark).map(|it| it.is_code()));
            let whole = if is_code == Some(true) { "`string`" } else { "`decimal(p,s)` or `string`" };
            format!(
                "as a `{}` it would lose something; declare the column as {whole} under `columns`, and run `lakegate \
                 migrate`",
                plan.kind
            )
        } else {
            return self.refuse(value.text(), errors);
        };
        self.refuse_with(value.text(), &why, errors);
    }

    pub(crate) fn push_text(&mut self, text: &str, is_string: bool, errors: &mut TypeErrors) {
        if self.plan.basis == Basis::Inferred && self.plan.has_only_strings && !is_string {
            errors.may_fit_another_plan();
        }
        if let Values::Bytes(offsets, bytes) = &mut self.values {
            bytes.extend_from_slice(text.as_bytes());
            offsets.push(bytes.len() as i32);
            self.length += 1;
        }
    }

    /// Appends a map's key, which cannot be null.
    pub(crate) fn push_key(&mut self, text: &str, errors: &mut TypeErrors) {
        if self.plan.kind == ColumnType::String {
            self.push_text(text, true, errors);
        } else if errors.conventions.is_null(text.as_bytes()) || errors.conventions.is_typed_null(text.trim())
        {
            self.refuse(text, errors);
        } else {
            self.push(Value::String(text), errors);
        }
    }

    pub(crate) fn refuse(&mut self, text: &str, errors: &mut TypeErrors) {
        let remedy = match self.plan.basis {
            Basis::Declared => "fix the value, or list it under `nulls` if it means null",
            _ => {
                "if it means null, list it under `nulls` and `replay`; if it is right, declare the column as `string`, and run `lakegate migrate`"
            }
        };
        self.refuse_with(text, &format!("that does not fit its type `{}`; {remedy}", self.plan.kind), errors);
    }

    fn refuse_with(&mut self, text: &str, why: &str, errors: &mut TypeErrors) {
        if self.plan.basis == Basis::Inferred {
            errors.may_fit_another_plan();
        }
        self.reject(text, why, errors);
    }

    fn reject(&mut self, text: &str, why: &str, errors: &mut TypeErrors) {
        let shown = &text[..text.floor_char_boundary(60)];
        let ellipsis = if shown.len() < text.len() { "…" } else { "" };
        errors.add(format!("`{}` is `{}{ellipsis}`, and {why}", self.plan.path, printable(shown)));
        self.push_null();
    }
}

#[inline(always)]
fn push_while<'c>(
    values: &mut impl Iterator<Item = Slice<'c>>,
    length: &mut usize,
    conventions: &Conventions,
    mut push: impl FnMut(Slice) -> Option<()>,
) -> Option<Slice<'c>> {
    for value in values {
        if conventions.is_null(value.bytes()) || push(value).is_none() {
            return Some(value);
        }
        *length += 1;
    }
    None
}

/// The types that hold the values of `kind` and more, the narrowest first.
fn wider_types(kind: &ColumnType) -> &'static [ColumnType] {
    use ColumnType::{BigInt, Date, Double, Float, Int, SmallInt, Timestamp, TinyInt};
    static NUMBERS: [ColumnType; 2] = [BigInt, Double];
    static TIMES: [ColumnType; 1] = [Timestamp];
    match kind {
        TinyInt | SmallInt | Int => &NUMBERS,
        BigInt | Float => &NUMBERS[1..],
        Date => &TIMES,
        _ => &[],
    }
}

fn typed(
    text: &str,
    kind: &ColumnType,
    basis: Basis,
    style: &Style,
    conventions: &Conventions,
) -> Option<Typed> {
    let is_in_style = |amount: &Amount| {
        amount.currency.is_none_or(|currency| Some(currency) == style.currency.as_deref())
            && !(style.doubts_point && amount.hint() == Some(FormatHint::Ambiguous))
    };
    let is_time = matches!(kind, ColumnType::Date | ColumnType::Timestamp);
    let amount = (!is_time).then(|| Amount::of(text)).flatten().filter(is_in_style);
    let numeral = || {
        let numeral = Numeral::read(&amount.as_ref()?.numeral, style.mark)?;
        (basis == Basis::Declared || !numeral.is_code()).then_some(numeral)
    };
    let integer = |bits: u32| {
        let numeral = numeral().filter(|numeral| basis > Basis::Inferred || numeral.is_written_whole())?;
        let bound = 1_i128 << (bits - 1);
        numeral.integer().filter(|&value| (-bound..bound).contains(&value.into())).map(Typed::Integer)
    };
    let double = || match numeral() {
        Some(numeral) if basis == Basis::Declared => numeral.nearest_double(),
        Some(numeral) if basis == Basis::Inferred && numeral.is_written_whole() => {
            numeral.integer().and(numeral.exact_double())
        }
        Some(numeral) => numeral.exact_double(),
        None => non_finite(text),
    };
    let temporal = || {
        let temporal = Temporal::read(text, style.order, conventions);
        // To inference, `20250304` is a number whatever `date_format` says.
        temporal.filter(|_| basis > Basis::Inferred || Numeral::hint(text).is_none())
    };
    match kind {
        ColumnType::Boolean if basis == Basis::Inferred => {
            plain_boolean(text).map(|value| Typed::Integer(value.into()))
        }
        ColumnType::Boolean => boolean(text).map(|value| Typed::Integer(value.into())),
        ColumnType::TinyInt => integer(8),
        ColumnType::SmallInt => integer(16),
        ColumnType::Int => integer(32),
        ColumnType::BigInt => integer(64),
        ColumnType::Float => double().filter(|&value| fits_float(value, basis)).map(Typed::Float),
        ColumnType::Double => double().map(Typed::Float),
        ColumnType::Decimal { precision, scale } => {
            let fits = |value: &i128| value.unsigned_abs() < 10_u128.pow((*precision).into());
            numeral()?.scaled(*scale).filter(fits).map(Typed::Decimal)
        }
        ColumnType::Date => temporal()
            .filter(|temporal| basis > Basis::Inferred || !temporal.has_time)?
            .day()
            .map(Typed::Integer),
        ColumnType::Timestamp => temporal().map(Typed::Time),
        ColumnType::Binary if conventions.has_bytes_in_hex => hex::decode(text).ok().map(Typed::Binary),
        ColumnType::Binary => BASE64_STANDARD.decode(text).ok().map(Typed::Binary),
        _ => None,
    }
}

fn fits_float(value: f64, basis: Basis) -> bool {
    let narrow = value as f32;
    let keeps_its_digits = || f64::from(narrow) == value || narrow.to_string().parse() == Ok(value);
    !value.is_finite() || (narrow.is_finite() && (basis == Basis::Declared || keeps_its_digits()))
}
