//! The text of a layout as a list of parts.

use std::ops::Range;

/// A mistake in the text of a layout.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct LayoutError {
    /// Byte offsets into the text.
    pub span: Range<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: String,
}

impl LayoutError {
    pub(crate) fn new(span: Range<usize>, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into() }
    }
}

/// From coarse to fine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Unit {
    Year,
    Month,
    Day,
    Hour,
}

impl Unit {
    pub(crate) const ALL: [Self; 4] = [Self::Year, Self::Month, Self::Day, Self::Hour];

    pub(crate) fn name(self) -> &'static str {
        ["year", "month", "day", "hour"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Literal(char),
    /// `*`: any text within one name.
    Any,
    Field {
        unit: Unit,
        padded: bool,
    },
}

impl Part {
    /// The unit, if this is a field.
    pub(crate) fn unit(&self) -> Option<Unit> {
        if let Self::Field { unit, .. } = self { Some(*unit) } else { None }
    }
}

const FIELDS: [(&str, Unit, bool); 7] = [
    ("{yyyy}", Unit::Year, true),
    ("{MM}", Unit::Month, true),
    ("{M}", Unit::Month, false),
    ("{dd}", Unit::Day, true),
    ("{d}", Unit::Day, false),
    ("{HH}", Unit::Hour, true),
    ("{H}", Unit::Hour, false),
];
const EXAMPLE: &str = "for example: `{yyyy}/{MM}/{dd}`";

/// The parts of `text`, without a last `/`.
pub(crate) fn parse(text: &str) -> Result<Vec<Part>, LayoutError> {
    let text = text.strip_suffix('/').unwrap_or(text);
    let mut parts = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let (part, end) = match first {
            '{' => field(text, start)?,
            '}' => return Err(LayoutError::new(start..start + 1, "this `}` closes nothing", EXAMPLE)),
            '*' => (Part::Any, start + 1),
            other => (Part::Literal(other), start + other.len_utf8()),
        };
        if let Some((message, help)) = clash(parts.last().copied(), part) {
            return Err(LayoutError::new(start..end, message, help));
        }
        parts.push(part);
        start = end;
    }
    match missing_unit(&parts) {
        Some(field) => Err(LayoutError::new(0..text.len(), format!("the layout has no `{field}`"), EXAMPLE)),
        None => Ok(parts),
    }
}

fn field(text: &str, start: usize) -> Result<(Part, usize), LayoutError> {
    let Some(length) = text[start..].find('}') else {
        return Err(LayoutError::new(start..start + 1, "this `{` is not closed", EXAMPLE));
    };
    let span = start..start + length + 1;
    let written = &text[span.clone()];
    if let Some(&(_, unit, padded)) = FIELDS.iter().find(|(name, ..)| *name == written) {
        return Ok((Part::Field { unit, padded }, span.end));
    }
    let help = match FIELDS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(written)) {
        Some((name, ..)) => format!("did you mean `{name}`?"),
        None => format!("the fields are `{}`", FIELDS.map(|(name, ..)| name).join("`, `")),
    };
    Err(LayoutError::new(span, format!("unknown field `{written}`"), help))
}

/// Why `part` cannot follow `previous`, and the way out.
fn clash(previous: Option<Part>, part: Part) -> Option<(&'static str, &'static str)> {
    match (previous, part) {
        (None | Some(Part::Literal('/')), Part::Literal('/')) => {
            Some(("this `/` follows no folder name", "remove it"))
        }
        (Some(Part::Any), Part::Any) => Some(("a layout cannot have `**`", "write one `*/` for each folder")),
        (Some(Part::Field { padded: left, .. }), Part::Field { padded: right, .. }) if !(left && right) => {
            Some((
                "a field without padding touches another field, so their digits cannot be told apart",
                "use `{MM}`, `{dd}` and `{HH}`, or put the separator between them",
            ))
        }
        _ => None,
    }
}

/// A year is always needed, and so is every unit between it and the finest one.
fn missing_unit(parts: &[Part]) -> Option<&'static str> {
    let has = |wanted| parts.iter().any(|part| part.unit() == Some(wanted));
    let finest = FIELDS.iter().rposition(|(_, unit, _)| has(*unit)).unwrap_or(0);
    FIELDS[..=finest].iter().find(|(_, unit, _)| !has(*unit)).map(|(name, ..)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_point_at_their_place() {
        let cases = [
            ("{YYYY}/{MM}", "{YYYY}", "did you mean `{yyyy}`?"),
            ("{yyyy}/{month}", "{month}", "the fields are `{yyyy}`, `{MM}`"),
            ("é/{yyyy", "{", "not closed"),
            ("{yyyy}}", "}", "closes nothing"),
            ("/{yyyy}", "/", "follows no folder name"),
            ("**/{yyyy}", "*", "one `*/` for each folder"),
            ("{yyyy}{M}{d}", "{M}", "cannot be told apart"),
            ("{yyyy}/{dd}", "{yyyy}/{dd}", "has no `{MM}`"),
            ("{yyyy}/{M}/{HH}", "{yyyy}/{M}/{HH}", "has no `{dd}`"),
            ("yyyy/MM/dd", "yyyy/MM/dd", "has no `{yyyy}`"),
            ("", "", "has no `{yyyy}`"),
        ];
        for (text, place, words) in cases {
            let error = parse(text).unwrap_err();
            assert_eq!(&text[error.span.clone()], place);
            assert!(error.to_string().contains(words), "{text}: {error}");
        }
    }
}
