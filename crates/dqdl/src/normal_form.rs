//! The normal form: the text by which results name a rule. It parses back to the same rule.

use std::fmt::{self, Display, Formatter};

use crate::lexer::{Kind, string_kind};
use crate::{
    Argument, Check, Condition, Connective, Duration, Label, Moment, Number, Ordered, Quoted, Rule, RuleKind,
    RuleType, Size, TagValue, Text, Textual,
};

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.kind, self.labels.as_slice()) {
            (kind, []) => kind.fmt(f),
            (RuleKind::Check(check), labels) => write!(f, "{check} labels=[{}]", commas(labels)),
            // Without the outer parentheses the labels would belong to the last part.
            (composite, labels) => write!(f, "({composite}) labels=[{}]", commas(labels)),
        }
    }
}

impl Display for RuleKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check(check) => check.fmt(f),
            Self::Composite(Connective::And, parts) => write!(f, "({})", joined(parts, ") AND (")),
            Self::Composite(Connective::Or, parts) => write!(f, "({})", joined(parts, ") OR (")),
        }
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.rule_type.name())?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))?;
        if let Some(condition) = &self.condition {
            write!(f, " {}", condition.value)?;
        }
        if let Some(filter) = &self.filter {
            write!(f, " where {filter}")?;
        }
        if let Some(threshold) = &self.threshold {
            write!(f, " with threshold {}", threshold.value)?;
        }
        self.tags.iter().try_for_each(|tag| write!(f, " with {} = {}", tag.name, tag.value))
    }
}

impl Display for RuleType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.bare { f.write_str(&self.text.raw) } else { self.text.fmt(f) }
    }
}

impl Display for Quoted {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.raw)
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"=\"{}\"", escaped(&self.key), escaped(&self.value))
    }
}

impl Display for TagValue {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::List(items) => write!(f, "[{}]", commas(items)),
            Self::Boolean(value) => value.fmt(f),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(condition) => condition.fmt(f),
            Self::Textual(condition) => condition.fmt(f),
            Self::Moment(condition) => condition.fmt(f),
            Self::Duration(condition) => condition.fmt(f),
            Self::Size(condition) => condition.fmt(f),
        }
    }
}

impl<T: Display> Display for Ordered<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(comparison, operand) => write!(f, "{comparison} {operand}"),
            Self::Between { negated, low, high } => write!(f, "{}between {low} and {high}", not(*negated)),
            Self::In { negated, items } => write!(f, "{}in [{}]", not(*negated), commas(items)),
        }
    }
}

impl Display for Textual {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equals { negated, operand } => write!(f, "{} {operand}", if *negated { "!=" } else { "=" }),
            Self::In { negated, items } => write!(f, "{}in [{}]", not(*negated), commas(items)),
            Self::Matches { negated, pattern } => write!(f, "{}matches {pattern}", not(*negated)),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal { text, .. } => f.write_str(text),
            Self::Null => f.write_str("NULL"),
            Self::Call { name, arguments } => write!(f, "{name}({})", commas(arguments)),
            Self::Group(inner) => write!(f, "({inner})"),
            Self::Chain { first, rest } => {
                first.fmt(f)?;
                rest.iter().try_for_each(|(operator, term)| write!(f, " {operator} {term}"))
            }
        }
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(text) => text.fmt(f),
            Self::Null => f.write_str("NULL"),
            Self::Empty => f.write_str("EMPTY"),
            Self::WhitespacesOnly => f.write_str("WHITESPACES_ONLY"),
        }
    }
}

impl Display for Moment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Date(text) | Self::Time { text, .. } => write!(f, "\"{text}\""),
            Self::Null => f.write_str("NULL"),
            Self::Now => f.write_str("now()"),
            Self::Ago(duration) => write!(f, "(now() - {duration})"),
            Self::Ahead(duration) => write!(f, "(now() + {duration})"),
        }
    }
}

impl Display for Duration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.unit)
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.unit)
    }
}

fn not(negated: bool) -> &'static str {
    if negated { "not " } else { "" }
}

fn commas(items: &[impl Display]) -> impl Display {
    joined(items, ",")
}

fn joined(items: &[impl Display], separator: &'static str) -> impl Display {
    fmt::from_fn(move |f| {
        let before = |position| if position == 0 { "" } else { separator };
        items.iter().enumerate().try_for_each(|(position, item)| write!(f, "{}{item}", before(position)))
    })
}

fn escaped(text: &str) -> String {
    match string_kind(text) {
        Kind::String => text.replace('\\', "\\\\").replace('"', "\\\""),
        _ => format!("\\{text}"),
    }
}
