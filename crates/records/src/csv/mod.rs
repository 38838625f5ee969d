//! Delimited text.

mod decode;
mod detect;
mod framing;
mod sample;
mod syntax;

use lakegate_model::text::counted;

use self::framing::CsvFraming;
use self::syntax::{Fields, Strays, Syntax};
use crate::dialect::CsvDialect;
use crate::infer::{Evidence, Observer, Value};
use crate::input::{Chunk, Flaw, Framing, Stage, Step};

/// How one object's text is laid out.
#[derive(Debug)]
pub(crate) struct Csv {
    syntax: Syntax,
    skip_rows: u64,
    has_header: bool,
    /// Distinct.
    names: Vec<String>,
    /// How many empty fields may follow the last column.
    trailing_delimiters: usize,
}

enum Row {
    Fitting,
    Empty,
    Ragged,
}

impl Csv {
    pub(crate) fn framing(&self) -> impl Framing + use<> {
        let most_fields = self.names.len() + self.trailing_delimiters + 8;
        CsvFraming::new(self.syntax, self.skip_rows, self.has_header, most_fields)
    }

    pub(crate) fn dialect(&self) -> CsvDialect {
        CsvDialect {
            delimiter: self.syntax.delimiter.into(),
            quote: self.syntax.quote.map(char::from),
            backslash_escapes: self.syntax.backslash_escapes,
            header: self.has_header,
            skip_rows: self.skip_rows,
            is_spaced: self.syntax.is_spaced,
            trailing_delimiters: self.trailing_delimiters,
            names: self.names.clone(),
        }
    }

    /// For single records of an object that had `dialect`.
    pub(crate) fn of_records(dialect: &CsvDialect) -> Self {
        let CsvDialect { delimiter, quote, backslash_escapes, is_spaced, trailing_delimiters, .. } = *dialect;
        let syntax = Syntax {
            delimiter: delimiter as u8,
            quote: quote.map(|quote| quote as u8),
            backslash_escapes,
            is_spaced,
            has_cr_line_ends: false,
            is_sheet: false,
        };
        Self { syntax, skip_rows: 0, has_header: false, names: dialect.names.clone(), trailing_delimiters }
    }

    pub(crate) fn flaw_of(&self, record: &[u8]) -> Option<Flaw> {
        match (!record.is_empty()).then(|| self.framing().step(record, Stage::End))? {
            Ok(Step::Record { length, flaw, .. }) if length == record.len() => flaw,
            _ => Some(Flaw::OpenQuote),
        }
    }

    /// The columns, before any value is seen.
    pub(crate) fn columns(&self, observer: &Observer) -> Evidence {
        let mut evidence = Evidence::default();
        for name in &self.names {
            evidence.field(name, observer, &mut 0);
        }
        evidence.side_by_side(self.names.iter());
        evidence
    }

    pub(crate) fn observe(&self, chunk: &Chunk, observer: &Observer) -> Evidence {
        let (mut evidence, mut fields) = (self.columns(observer), Fields::default());
        for (span, text) in chunk.records() {
            let Ok(text) = text else { continue };
            if let Row::Fitting = self.split(text, &mut fields) {
                for (column, cell) in evidence.fields_mut().zip(fields.iter(text)) {
                    column.value(Value::Cell(cell), span.line, observer);
                }
            }
        }
        evidence
    }

    #[inline]
    fn split(&self, text: &str, fields: &mut Fields) -> Row {
        let delimiter = self.syntax.delimiter;
        // A last byte of 0x1a is how DOS ends a file.
        if text.bytes().all(|byte| byte == delimiter || matches!(byte, b' ' | b'\t' | 0x1a)) {
            return Row::Empty;
        }
        let (width, most) = (self.names.len(), self.names.len() + self.trailing_delimiters);
        for strays in [Strays::Inside, Strays::Unquoted] {
            fields.split(text, self.syntax, strays, most + MANY);
            if fields.has_stray_quote && text.contains("\\\"") {
                fields.split(text, Syntax { backslash_escapes: true, ..self.syntax }, strays, most + MANY);
            }
            let ends_in_blanks = || fields.iter(text).skip(width).all(|field| field.trim().is_empty());
            if fields.len() == width || (width < fields.len() && fields.len() <= most && ends_in_blanks()) {
                return Row::Fitting;
            }
            if !fields.has_stray_quote {
                break;
            }
        }
        Row::Ragged
    }

    fn raggedness(&self, fields: usize) -> String {
        let width = self.names.len();
        let is_counted = fields <= width + self.trailing_delimiters + MANY;
        let way_out = if fields < width {
            "add those that are missing"
        } else if width == 1 {
            "if the file has one column, set `delimiter` to a character that it lacks"
        } else {
            "put quotes around a value that holds the delimiter"
        };
        format!(
            "the record has {}{} in place of {width}; {way_out}",
            counted(fields as u64, "field"),
            if is_counted { "" } else { " or more" }
        )
    }
}

/// Surplus fields are counted this far.
const MANY: usize = 1000;
