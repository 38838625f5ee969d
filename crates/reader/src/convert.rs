//! Types the records of one chunk, whatever their format, and rejects those that do not fit.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow::array::{AsArray, RecordBatch};
use lakegate_model::{ColumnType, Limits, Location};

use crate::batch::Places;
use crate::columns::Builder;
use crate::error::Abort;
use crate::infer::Plan;
use crate::input::{Chunk, Span};
use crate::values::Conventions;
use crate::{Batch, Rejected};

const MAX_REASONS: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Conversion<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) conventions: &'a Conventions,
    pub(crate) limits: Limits,
    /// The plan rests on the beginning of the data only.
    pub(crate) is_guess: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// Fields that the beginning of the data did not have.
    pub(crate) met: BTreeSet<String>,
    /// Columns with times finer than microseconds.
    pub(crate) cut_times: BTreeSet<String>,
    /// Columns whose declared type took a leading zero, a sign or last digits from a value.
    pub(crate) coerced: BTreeSet<String>,
    /// Columns with values that only a wider type would hold.
    pub(crate) wider: Vec<(String, ColumnType)>,
    pub(crate) empty_rows: u64,
    /// Headers and titles that came again.
    pub(crate) repeated_headers: u64,
    pub(crate) has_rows: bool,
}

impl Findings {
    pub(crate) fn add(&mut self, other: Self) {
        self.met.extend(other.met);
        self.cut_times.extend(other.cut_times);
        self.coerced.extend(other.coerced);
        for need in other.wider {
            self.wider.extend((!self.wider.contains(&need)).then_some(need));
        }
        self.empty_rows += other.empty_rows;
        self.repeated_headers += other.repeated_headers;
        self.has_rows |= other.has_rows;
    }
}

pub(crate) struct TypeErrors<'a> {
    pub(crate) conventions: &'a Conventions,
    reasons: Vec<String>,
    doubts_plan: bool,
    /// How many more values its arrays and maps may take.
    pub(crate) room: usize,
}

impl<'a> TypeErrors<'a> {
    pub(crate) fn new(conventions: &'a Conventions) -> Self {
        Self { conventions, reasons: Vec::new(), doubts_plan: false, room: usize::MAX }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.reasons.is_empty()
    }

    /// Whether anything was wrong, which is forgotten so that each record can be tried alone.
    pub(crate) fn take_any(&mut self) -> bool {
        !std::mem::take(&mut self.reasons).is_empty()
    }

    pub(crate) fn add(&mut self, reason: String) {
        if self.reasons.len() < MAX_REASONS {
            self.reasons.push(reason);
        }
    }

    /// A record has two values for the column at `path`, under different names.
    pub(crate) fn add_disagreement(&mut self, path: &str, names: [&str; 2]) {
        let [one, other] = names.map(lakegate_model::text::printable);
        self.add(format!(
            "`{one}` and `{other}` are both names of `{path}`, and their values differ; if they are two columns, \
             take the name out of `aliases`"
        ));
    }

    /// False, with a reason, if the record has no room left for an item of the array at `path`.
    #[inline]
    pub(crate) fn make_room(&mut self, values: usize, path: &str) -> bool {
        let left = self.room.checked_sub(values);
        if left.is_none() && self.is_empty() {
            self.add(format!(
                "with a null for each field that the items of `{path}` lack, the record is larger than a record may \
                 be; declare those items as a `map<string,string>`, or raise `max_record_bytes`"
            ));
        }
        self.room = left.unwrap_or(0);
        left.is_some()
    }

    /// Had the plan been made with this record in view, it might be another.
    pub(crate) fn may_fit_another_plan(&mut self) {
        self.doubts_plan = true;
    }
}

pub(crate) struct BatchBuilder<'a> {
    pub(crate) root: Builder<'a>,
    pub(crate) errors: TypeErrors<'a>,
    pub(crate) findings: Findings,
    is_guess: bool,
    places: Places,
    rejected: Vec<Rejected>,
}

impl<'a> BatchBuilder<'a> {
    pub(crate) fn new(conversion: &Conversion<'a>, chunk: &Chunk) -> Self {
        let rows = chunk.spans.len();
        Self {
            root: Builder::new(conversion.plan, rows),
            errors: TypeErrors::new(conversion.conventions),
            findings: Findings::default(),
            is_guess: conversion.is_guess,
            places: Places {
                lines: Vec::with_capacity(rows),
                text: chunk.text.clone(),
                spans: Vec::with_capacity(rows),
                positions: chunk.positions.clone(),
            },
            rejected: Vec::new(),
        }
    }

    /// Keeps what was pushed for the record at `range`, unless something is wrong with it.
    #[inline]
    pub(crate) fn end_record(&mut self, span: &Span, range: Range<usize>) -> Result<(), Abort> {
        if self.errors.doubts_plan && self.is_guess {
            return Err(Abort::SchemaMismatch);
        }
        if self.errors.is_empty() {
            self.places.lines.push(span.line);
            self.places.spans.push(range);
            return Ok(());
        }
        let before_row = self.places.lines.len();
        self.root.truncate(before_row);
        let (reasons, raw) = (std::mem::take(&mut self.errors.reasons), self.places.text.slice(range));
        self.rejected.push(Rejected {
            line: span.line,
            before_row,
            reasons,
            raw,
            cut: span.is_cut(),
            is_record: true,
        });
        Ok(())
    }

    /// Rejects a row that was not pushed.
    pub(crate) fn reject(&mut self, span: &Span, reason: String, is_record: bool) -> Result<(), Abort> {
        self.errors.add(reason);
        self.end_record(span, span.range.clone())?;
        self.rejected.last_mut().into_iter().for_each(|row| row.is_record = is_record);
        Ok(())
    }

    pub(crate) fn finish(self, source: &Location) -> (Batch, Findings) {
        let Self { root, mut findings, places, rejected, .. } = self;
        let records = RecordBatch::from(root.finish(&mut findings).as_struct());
        (Batch::new(records, rejected, source, places), findings)
    }
}
