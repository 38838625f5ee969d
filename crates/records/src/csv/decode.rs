//! Types rows a run at a time and column by column, so that each loop sees values of one kind.

use super::syntax::Fields;
use super::{Csv, Row};
use crate::blocks::Stretch;
use crate::error::Stop;
use crate::infer::Target;
use crate::input::{Chunk, Span};
use crate::typing::{BatchBuilder, Typing};

/// Few enough that their text is still in the nearest cache when the last column has its turn.
const RUN_ROWS: usize = 64;
const RUN_FIELDS: usize = 1 << 14;

/// Consecutive rows with the right number of fields.
struct Run<'a> {
    chunk: &'a Chunk,
    /// Each field of a row that is wanted, with its column.
    targets: Vec<(usize, usize)>,
    rows: Vec<(&'a Span, Stretch<'a>)>,
    fields: Vec<Fields>,
}

impl Csv {
    pub(crate) fn decode(
        &self,
        chunk: &Chunk,
        typing: &Typing,
        batch: &mut BatchBuilder,
    ) -> Result<(), Stop> {
        let target = |(field, name)| match typing.plan.targets.get::<String>(name)? {
            Target::Field(column) => Some((field, *column)),
            Target::Ignored => None,
        };
        let length = (RUN_FIELDS / self.names.len().max(1)).clamp(1, RUN_ROWS);
        let fields = std::iter::repeat_with(Fields::default).take(length).collect();
        let mut run = Run {
            chunk,
            targets: self.names.iter().enumerate().filter_map(target).collect(),
            rows: Vec::new(),
            fields,
        };
        for (span, text) in chunk.records() {
            let fields = &mut run.fields[run.rows.len()];
            let reason = match text.map(|text| (text, self.split(text, fields))) {
                Ok((_, Row::Fitting)) => {
                    run.add(span, batch)?;
                    continue;
                }
                Ok((text, Row::Empty)) => {
                    // Where a blank line cannot be a record, it is not worth a word.
                    batch.findings.empty_rows += u64::from(self.names.len() == 1 || !text.trim().is_empty());
                    continue;
                }
                Ok((_, Row::Ragged)) => self.raggedness(fields.len()),
                Err(flaw) => flaw.reason(typing.limits.record_bytes),
            };
            run.end(batch)?;
            batch.misfits.add(reason);
            batch.end_record(span, span.range.clone())?;
        }
        run.end(batch)
    }
}

impl<'a> Run<'a> {
    #[inline]
    fn add(&mut self, span: &'a Span, batch: &mut BatchBuilder) -> Result<(), Stop> {
        self.rows
            .push((span, Stretch { onward: &self.chunk.text[span.range.start..], length: span.range.len() }));
        if self.rows.len() == self.fields.len() { self.end(batch) } else { Ok(()) }
    }

    /// A value that does not fit is rare. If there is one, the rows are taken back and typed one by one.
    fn end(&mut self, batch: &mut BatchBuilder) -> Result<(), Stop> {
        let before = batch.root.len();
        self.push(0..self.rows.len(), batch);
        let has_misfit = batch.misfits.take_any();
        if has_misfit {
            batch.root.truncate(before);
        }
        for (row, (span, _)) in self.rows.iter().enumerate() {
            if has_misfit {
                self.push(row..row + 1, batch);
            }
            batch.end_record(span, span.range.clone())?;
        }
        self.rows.clear();
        Ok(())
    }

    fn push(&self, rows: std::ops::Range<usize>, batch: &mut BatchBuilder) {
        for &(field, column) in &self.targets {
            let rows = self.rows[rows.clone()].iter().zip(&self.fields[rows.clone()]);
            let cells = rows.map(|(&(_, record), fields)| fields.stretch(field, record));
            batch.root.children[column].push_cells(cells, &mut batch.misfits);
        }
        batch.root.close_many(rows.len());
    }
}
