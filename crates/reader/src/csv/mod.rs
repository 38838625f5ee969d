mod decode;
mod detect;
mod dms;
mod footer;
mod framing;
mod header;
mod layout;
mod logs;
mod names;
mod preamble;
mod sample;
mod summation;
mod syntax;
mod table;
mod totals;
mod units;
mod vocabulary;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use lakegate_model::text::counted;
use lakegate_model::{Cdc, ReadOptions, ShortRows, UnquotedEmpty};

use self::framing::CsvFraming;
use self::logs::Cut;
pub(crate) use self::logs::Log;
use self::preamble::Preamble;
use self::summation::NonRecords;
use self::syntax::{Fields, Strays, Syntax};
use crate::convert::{BatchBuilder, Conversion};
use crate::dialect::{CsvDialect, Dialect};
use crate::error::Abort;
use crate::format::{FormatReader, Scan, Split, Splits, TextReader};
use crate::infer::{ObservedTypes, Observer, Value};
use crate::input::{Chunk, Defect, Framing, Stage, Step};

/// Surplus fields are counted this far.
const MANY: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Csv {
    syntax: Syntax,
    skip_rows: u64,
    has_header: bool,
    /// The header is the row after `skip_rows`, and not among them.
    skips_header: bool,
    preamble: Preamble,
    /// Distinct.
    names: Vec<String>,
    /// How many empty fields may follow the last column.
    trailing_delimiters: usize,
    fit: Option<u8>,
    log: Option<Log>,
    is_dms: bool,
    cuts: Vec<(usize, Cut)>,
    /// The text is to be added up before it is read.
    suspects_subtotals: AtomicBool,
    /// A few fields that the first records all fill, each with whether it always begins with a digit or a sign.
    watched_fields: Vec<(usize, bool)>,
    /// Set once it has been added up.
    non_records: OnceLock<NonRecords>,
    skip_footer: Option<usize>,
    short_rows: ShortRows,
    unquoted_empty: UnquotedEmpty,
    /// The config says whether a backslash escapes.
    is_escape_given: bool,
    record_bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Row {
    Fitting,
    Empty,
    Ragged,
    Units,
    /// The header, or a title above it.
    PreambleAgain,
    HeaderReordered,
}

impl Csv {
    /// For text that has nothing but records.
    fn new(syntax: Syntax, names: Vec<String>, options: &ReadOptions) -> Self {
        Self {
            syntax,
            names,
            // A database has no totals below its rows.
            skip_footer: options.skip_footer.or(options.cdc.map(|_| 0)),
            is_dms: options.cdc == Some(Cdc::Dms),
            short_rows: options.short_rows,
            unquoted_empty: options.unquoted_empty,
            is_escape_given: options.escape.is_some(),
            record_bytes: options.limits.record_bytes,
            ..Self::default()
        }
    }

    fn of_log(self, log: Log) -> Self {
        Self { log: Some(log), cuts: log.cuts(&self.names), ..self }
    }

    /// For single records of an object that had `dialect`.
    pub(crate) fn of_records(dialect: &CsvDialect, options: &ReadOptions) -> Self {
        let CsvDialect { backslash_escapes, is_spaced, is_aligned, trailing_delimiters, .. } = *dialect;
        let (delimiter, quote) = (dialect.delimiter as u8, dialect.quote.map(|quote| quote as u8));
        let syntax =
            Syntax { delimiter, quote, backslash_escapes, is_spaced, is_aligned, ..Syntax::default() };
        let csv = Self::new(syntax, dialect.names.clone(), options);
        let csv = Self { trailing_delimiters, is_escape_given: true, ..csv };
        dialect.log.into_iter().fold(csv, Self::of_log)
    }

    /// For the messages of a stream, which are too short to tell anything from.
    pub(crate) fn of_messages(names: Vec<String>, options: &ReadOptions) -> Self {
        let syntax = Syntax {
            delimiter: options.delimiter.unwrap_or(b','),
            quote: options.quote.unwrap_or(Some(b'"')),
            backslash_escapes: options.escape.unwrap_or(false),
            ..Syntax::default()
        };
        Self { is_escape_given: true, skip_footer: Some(0), ..Self::new(syntax, names, options) }
    }

    pub(crate) fn framing(&self) -> impl Framing + use<> {
        let most_fields = self.names.len() + self.trailing_delimiters + 8;
        CsvFraming::new(self.syntax, self.skip_rows, self.skips_header, most_fields)
    }

    #[inline]
    fn is_empty(&self, row: &[u8]) -> bool {
        // A last byte of 0x1a is how DOS ends a file.
        row.iter().all(|&byte| byte == self.syntax.delimiter || matches!(byte, b' ' | b'\t' | 0x1a))
    }

    #[inline]
    fn split(&self, text: &str, fields: &mut Fields) -> Row {
        if self.is_empty(text.as_bytes()) {
            return Row::Empty;
        }
        let (width, most) = (self.names.len(), self.names.len() + self.trailing_delimiters);
        for strays in [Strays::Inside, Strays::Unquoted] {
            fields.split(text, self.syntax, strays, most + MANY);
            if fields.has_stray_quote && text.contains("\\\"") {
                fields.split(text, Syntax { backslash_escapes: true, ..self.syntax }, strays, most + MANY);
            }
            self.cuts.iter().for_each(|(position, cut)| cut.apply(fields, *position, text));
            let ends_in_blanks = || fields.iter(text).skip(width).all(|field| field.trim().is_empty());
            if fields.len() == width || (width < fields.len() && fields.len() <= most && ends_in_blanks()) {
                let is_plain =
                    self.log.is_none() && !self.preamble.may_have(fields.bytes(self.preamble.probe, text));
                return if is_plain { Row::Fitting } else { self.kind_of(text, fields) };
            }
            if !fields.has_stray_quote {
                break;
            }
        }
        match self.kind_of(text, fields) {
            Row::Fitting if fields.len() < width && self.is_delete(text, fields) => Row::Fitting,
            Row::Fitting if fields.len() > width || self.short_rows != ShortRows::Pad => Row::Ragged,
            row => row,
        }
    }

    /// What a row is, if it is not just ragged.
    #[inline(never)]
    fn kind_of(&self, text: &str, fields: &Fields) -> Row {
        let is_again = match self.log {
            None => return self.preamble.kind_of(text, fields.iter(text)),
            Some(Log::CloudFront) => text.starts_with('#'),
            Some(_) => self.has_header && logs::is_flow_header(text),
        };
        if is_again { Row::PreambleAgain } else { Row::Fitting }
    }

    fn raggedness(&self, fields: usize) -> String {
        let width = self.names.len();
        let is_counted = fields <= width + self.trailing_delimiters + MANY;
        let remedy = if fields < width {
            "add those that are missing, or set `short_rows = \"pad\"` if they are the last"
        } else if width == 1 {
            "if the file has one column, set `delimiter` to a character that it lacks"
        } else {
            "put quotes around a value that holds the delimiter"
        };
        format!(
            "the record has {}{} in place of {width}; {remedy}",
            counted(fields as u64, "field"),
            if is_counted { "" } else { " or more" }
        )
    }
}

impl FormatReader for Csv {
    fn columns(&self, observer: &Observer) -> Result<ObservedTypes, Abort> {
        let mut observed = ObservedTypes::default();
        for name in &self.names {
            let column = observed.field(name, observer, &mut 0);
            self.log.into_iter().for_each(|log| column.document(log.type_of(name)));
        }
        observed.side_by_side(self.names.iter());
        Ok(observed)
    }

    fn splits<'a>(&'a self, scan: Scan<'a>, _: &dyn Fn(&str) -> bool) -> Result<Splits<'a>, Abort> {
        Ok(Box::new(self.chunks(scan)?.map(|chunk| chunk.map(Split::Text))))
    }

    fn as_text(&self) -> Option<&dyn TextReader> {
        Some(self)
    }
}

impl TextReader for Csv {
    fn describe(&self, dialect: &mut Dialect) {
        dialect.csv = Some(CsvDialect {
            delimiter: self.syntax.delimiter.into(),
            quote: self.syntax.quote.map(char::from),
            backslash_escapes: self.syntax.backslash_escapes,
            header: self.has_header,
            skip_rows: self.skip_rows,
            is_spaced: self.syntax.is_spaced,
            is_aligned: self.syntax.is_aligned,
            trailing_delimiters: self.trailing_delimiters,
            names: self.names.clone(),
            log: self.log,
            fit: self.fit,
        });
    }

    /// A row that was no record is none by itself either.
    fn defect_of(&self, row: &[u8], is_record: bool) -> Option<Defect> {
        if !is_record && self.skip_footer != Some(0) {
            return Some(Defect::NoRecord);
        }
        match (!row.is_empty()).then(|| self.framing().step(row, Stage::End))? {
            Ok(Step::Record { length, defect, .. }) if length == row.len() => defect,
            _ => Some(Defect::OpenQuote),
        }
    }

    fn observe(&self, chunk: &Chunk, observer: &Observer) -> Result<ObservedTypes, Abort> {
        let (mut observed, mut fields) = (self.columns(observer)?, Fields::default());
        for (span, text) in chunk.records().filter(|_| self.log.is_none()) {
            let Ok(text) = text else { continue };
            if let Row::Fitting = self.split(text, &mut fields) {
                self.watch_for_subtotals(text, &fields)?;
                for (column, cell) in observed.fields.values_mut().zip(fields.iter(text)) {
                    column.value(Value::Cell(cell), span.line, observer);
                }
            }
        }
        Ok(observed)
    }

    fn decode(&self, chunk: &Chunk, conversion: &Conversion, batch: &mut BatchBuilder) -> Result<(), Abort> {
        self.decode_rows(chunk, conversion, batch)
    }
}
