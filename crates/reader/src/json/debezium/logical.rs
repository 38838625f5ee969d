//! Kafka Connect's logical types: dates and times that travel as numbers, and decimals that travel as bytes.

use arrow::datatypes::{Decimal256Type, DecimalType, i256};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, TimeDelta, Utc};
use lakegate_model::ColumnType;

use crate::json::tape::{Kind, Node};

const SECOND: i64 = 1_000_000_000;
const MOST_DIGITS: u8 = 38;

pub(super) enum Logical {
    /// Its JSON needs no decoding.
    Plain(Option<ColumnType>),
    Date,
    /// In units of so many nanoseconds.
    Timestamp(i64),
    Time(i64),
    Decimal {
        precision: u8,
        scale: i8,
    },
    /// A struct of a `scale` and a `value`.
    VariableDecimal,
}

impl Logical {
    pub(super) fn of(field: Node) -> Self {
        let parameter = |name| Some(field.member("parameters")?.member(name)?.raw());
        let name = field.member("name").map_or("", Node::raw);
        let is_known = name.starts_with("io.debezium.") || name.starts_with("org.apache.kafka.connect.data.");
        match name.rsplit('.').next().filter(|_| is_known) {
            Some("Date") => Self::Date,
            Some("Timestamp") => Self::Timestamp(1_000_000),
            Some("MicroTimestamp") => Self::Timestamp(1_000),
            Some("NanoTimestamp") => Self::Timestamp(1),
            Some("Time") => Self::Time(1_000_000),
            Some("MicroTime") => Self::Time(1_000),
            Some("NanoTime") => Self::Time(1),
            Some("IsoTimestamp" | "ZonedTimestamp") => Self::Plain(Some(ColumnType::Timestamp)),
            Some("Decimal") => Self::Decimal {
                precision: parameter("connect.decimal.precision")
                    .map_or(MOST_DIGITS, |it| it.parse().unwrap_or(u8::MAX)),
                scale: parameter("scale").and_then(|it| it.parse().ok()).unwrap_or(0),
            },
            Some("VariableScaleDecimal") => Self::VariableDecimal,
            _ => Self::Plain(match field.member("type").map_or("", Node::raw) {
                "int8" | "int16" | "int32" | "int64" => Some(ColumnType::BigInt),
                "float" | "double" => Some(ColumnType::Double),
                "boolean" => Some(ColumnType::Boolean),
                "string" | "bytes" => Some(ColumnType::String),
                _ => None,
            }),
        }
    }

    /// None where the values have to tell.
    pub(super) fn column_type(&self) -> Option<ColumnType> {
        match self {
            Self::Plain(kind) => kind.clone(),
            Self::Date => Some(ColumnType::Date),
            Self::Timestamp(_) => Some(ColumnType::Timestamp),
            Self::Time(_) => Some(ColumnType::String),
            Self::Decimal { precision, scale } => format!("decimal({precision},{scale})").parse().ok(),
            Self::VariableDecimal => None,
        }
    }

    /// As JSON. None if it stays as it is.
    pub(super) fn decoded(&self, value: Node) -> Option<String> {
        let count = || value.raw().parse::<i64>().ok().filter(|_| value.kind() == Kind::Literal);
        let quoted = |time: DateTime<Utc>, pattern| format!("\"{}\"", time.format(pattern));
        match *self {
            Self::Plain(_) => None,
            Self::Date => {
                Some(quoted(DateTime::UNIX_EPOCH.checked_add_signed(TimeDelta::try_days(count()?)?)?, "%F"))
            }
            Self::Timestamp(unit) => {
                let (seconds, nanos) = split(count()?, unit);
                Some(quoted(DateTime::from_timestamp(seconds, nanos)?, "%FT%T%.fZ"))
            }
            // MySQL's is a span, which may be negative or longer than a day.
            Self::Time(unit) => {
                let (sign, (seconds, nanos)) =
                    (if count()? < 0 { "-" } else { "" }, split(count()?.checked_abs()?, unit));
                let rest = DateTime::from_timestamp(seconds % 3600, nanos)?.format("%M:%S%.f");
                Some(format!("\"{sign}{:02}:{rest}\"", seconds / 3600))
            }
            Self::Decimal { scale, .. } => decimal(value, scale),
            Self::VariableDecimal => {
                decimal(value.member("value")?, value.member("scale")?.raw().parse().ok()?)
            }
        }
    }
}

/// Seconds and nanoseconds.
fn split(count: i64, unit: i64) -> (i64, u32) {
    let in_a_second = SECOND / unit;
    (count.div_euclid(in_a_second), (count.rem_euclid(in_a_second) * unit) as u32)
}

/// From Base64 of its units in two's complement.
fn decimal(value: Node, scale: i8) -> Option<String> {
    let is_text = matches!(value.kind(), Kind::String | Kind::EscapedString);
    let bytes = STANDARD.decode(&*value.string()).ok().filter(|_| is_text)?;
    let mut units = [if *bytes.first()? < 0x80 { 0 } else { 0xff }; 32];
    units[32_usize.checked_sub(bytes.len())?..].copy_from_slice(&bytes);
    Some(Decimal256Type::format_decimal(i256::from_be_bytes(units), u8::MAX, scale))
}
