//! Types rows a run at a time and column by column, so that each loop sees values of one kind.

use indexmap::IndexMap;
use lakegate_model::{ShortRows, UnquotedEmpty};

use super::syntax::{Fields, is_escaped};
use super::{Csv, Row};
use crate::convert::{BatchBuilder, Conversion, TypeErrors};
use crate::error::Abort;
use crate::infer::{Target, Value};
use crate::input::{Chunk, Defect, Span};
use crate::simd::Slice;

/// Few enough that their text is still in the nearest cache when the last column has its turn.
const RUN_ROWS: usize = 64;
const RUN_FIELDS: usize = 1 << 14;

/// Consecutive rows with the right number of fields.
struct Run<'a> {
    csv: &'a Csv,
    chunk: &'a Chunk,
    /// Each column with its field of a row, or with several if the header has it under several names.
    targets: IndexMap<usize, Vec<usize>>,
    rows: Vec<(&'a Span, Slice<'a>)>,
    fields: Vec<Fields>,
}

impl Csv {
    pub(super) fn decode_rows(
        &self,
        chunk: &Chunk,
        conversion: &Conversion,
        batch: &mut BatchBuilder,
    ) -> Result<(), Abort> {
        let target = |(field, name)| match conversion.plan.targets.get::<String>(name)? {
            Target::Field(column) => Some((field, *column)),
            Target::Ignored => None,
        };
        let mut targets = IndexMap::<_, Vec<_>>::new();
        for (field, column) in self.names.iter().enumerate().filter_map(target) {
            targets.entry(column).or_default().push(field);
        }
        let length = (RUN_FIELDS / self.names.len().max(1)).clamp(1, RUN_ROWS);
        let fields = std::iter::repeat_with(Fields::default).take(length).collect();
        let mut run = Run { csv: self, chunk, targets, rows: Vec::new(), fields };
        for (span, text) in chunk.records() {
            let fields = &mut run.fields[run.rows.len()];
            let (reason, is_record) = match text.map(|text| (text, self.split(text, fields))) {
                Ok((text, Row::Fitting)) => {
                    self.watch_for_subtotals(text, fields)?;
                    run.add(span, batch)?;
                    continue;
                }
                Ok((text, Row::Empty)) => {
                    // Where a blank line cannot be a record, it is not worth a word.
                    batch.findings.empty_rows += u64::from(self.names.len() == 1 || !text.trim().is_empty());
                    continue;
                }
                Ok((_, Row::PreambleAgain)) => {
                    batch.findings.repeated_headers += 1;
                    continue;
                }
                Ok((_, Row::HeaderReordered)) => {
                    return Err(Abort::Unreadable(format!(
                        "its header comes again in line {}, with the columns in another order; split the file there",
                        span.line
                    )));
                }
                Ok((_, Row::Units)) => (self.units_reason(), false),
                Ok((_, Row::Ragged)) => {
                    self.check_line_end_before(span, chunk)?;
                    (self.raggedness(fields.len()), true)
                }
                Err(defect) => {
                    if matches!(defect, Defect::Note) {
                        self.check_line_end_before(span, chunk)?;
                    }
                    (defect.reason(conversion.limits.record_bytes), defect.is_record())
                }
            };
            run.end(batch)?;
            batch.reject(span, reason, is_record)?;
        }
        run.end(batch)
    }

    fn units_reason(&self) -> String {
        format!(
            "the row holds units or other facts about the columns, and is no record; set `skip_rows = {}` to skip it, or `skip_footer = 0` to load every row",
            self.preamble.lines
        )
    }

    /// A row that does not fit may be the rest of the one before, which must then not be loaded cut short.
    fn check_line_end_before(&self, span: &Span, chunk: &Chunk) -> Result<(), Abort> {
        let before = chunk.text[..span.range.start].trim_ascii_end();
        if self.syntax.backslash_escapes || self.is_escape_given || !is_escaped(before, before.len()) {
            return Ok(());
        }
        Err(Abort::Ambiguous(format!(
            "line {} is no whole record, and the one before it ends in a backslash; set `escape` to `\\` if that \
             joins them, and else to `none`",
            span.line
        )))
    }

    /// Of the `sources` of the column at `path`, the one that has a value in this row.
    fn choose(
        &self,
        sources: &[usize],
        fields: &Fields,
        record: Slice,
        path: &str,
        errors: &mut TypeErrors,
    ) -> usize {
        let (conventions, cell) = (errors.conventions, |field| fields.slice(field, record).bytes());
        let mut filled = sources.iter().copied().filter(|&field| {
            !(self.is_null(fields, field, record)
                || cell(field).is_empty()
                || conventions.is_null(cell(field)))
        });
        let Some(first) = filled.next() else { return sources[0] };
        if let Some(other) = filled.find(|&field| cell(field) != cell(first)) {
            errors.add_disagreement(path, [&self.names[first], &self.names[other]]);
        }
        first
    }

    /// Whether the field of a row is null because of how the row is written, whatever its column is.
    fn is_null(&self, fields: &Fields, field: usize, record: Slice) -> bool {
        field >= fields.len()
            || match fields.slice(field, record).bytes() {
                b"" | b"-" if self.log.is_some() => true,
                b"" => self.unquoted_empty == UnquotedEmpty::Null && !fields.is_quoted(field),
                _ => false,
            }
    }
}

impl<'a> Run<'a> {
    #[inline]
    fn add(&mut self, span: &'a Span, batch: &mut BatchBuilder) -> Result<(), Abort> {
        self.rows
            .push((span, Slice { onward: &self.chunk.text[span.range.start..], length: span.range.len() }));
        if self.rows.len() == self.fields.len() { self.end(batch) } else { Ok(()) }
    }

    /// A value that does not fit is rare. If there is one, the rows are taken back and typed one by one.
    fn end(&mut self, batch: &mut BatchBuilder) -> Result<(), Abort> {
        let before = batch.root.len();
        self.push(0..self.rows.len(), batch);
        let has_error = batch.errors.take_any();
        if has_error {
            batch.root.truncate(before);
        }
        for (row, (span, _)) in self.rows.iter().enumerate() {
            if has_error {
                self.push(row..row + 1, batch);
            }
            batch.end_record(span, span.range.clone())?;
        }
        self.rows.clear();
        Ok(())
    }

    fn push(&self, rows: std::ops::Range<usize>, batch: &mut BatchBuilder) {
        let csv = self.csv;
        let has_nulls = csv.log.is_some()
            || csv.is_dms
            || csv.short_rows == ShortRows::Pad
            || csv.unquoted_empty == UnquotedEmpty::Null;
        for (&column, sources) in &self.targets {
            let rows = self.rows[rows.clone()].iter().zip(&self.fields[rows.clone()]);
            let column = &mut batch.root.children[column];
            if let (&[field], false) = (&sources[..], has_nulls) {
                column.push_cells(
                    rows.map(|(&(_, record), fields)| fields.slice(field, record)),
                    &mut batch.errors,
                );
                continue;
            }
            for (&(_, record), fields) in rows {
                let field = match sources[..] {
                    [only] => only,
                    _ => csv.choose(sources, fields, record, &column.plan.path, &mut batch.errors),
                };
                if csv.is_null(fields, field, record) {
                    column.push_null();
                } else {
                    column.push(Value::Cell(fields.slice(field, record).text()), &mut batch.errors);
                }
            }
        }
        batch.root.close_many(rows.len());
    }
}
