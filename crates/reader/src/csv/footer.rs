//! The end of a table: rows that `skip_footer` skips, totals and notes.
//!
//! Adding a file up takes a pass of its own, so a long one gets it only if some row gives cause.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::Csv;
use super::summation::{NonRecords, Summation};
use super::syntax::Fields;
use super::totals::{RecordStats, Verdict, has_number, label_of};
use super::vocabulary::Label;
use crate::error::Abort;
use crate::format::Scan;
use crate::input::{Chunk, Chunks, Stage, Stream};
use crate::values::Conventions;

/// Totals and notes are looked for among this many last rows.
const LAST_ROWS: usize = 256;
const MOST_HELD_BYTES: usize = 8 << 20;

enum Part {
    Body(Chunk),
    /// The chunks with the last rows, less those of `skip_footer`.
    End(Vec<Chunk>),
}

impl Csv {
    /// The chunks of the text, in which rows that are no records have a defect that says so.
    pub(super) fn chunks<'a>(
        &'a self,
        scan: Scan<'a>,
    ) -> Result<impl Iterator<Item = Result<Chunk, Abort>> + Send + 'a, Abort> {
        let Scan { conventions, max_records, .. } = scan;
        let parts = self.parts(scan.text()?, max_records);
        let add_up = move || -> Result<&NonRecords, Abort> {
            if self.non_records.get().is_none() {
                let found = self.summation(self.parts(scan.text()?, max_records), conventions)?;
                self.non_records.get_or_init(|| found);
            }
            Ok(self.non_records.get().expect("it has just been set"))
        };
        if self.suspects_subtotals.load(Ordering::Relaxed) {
            add_up()?;
        }
        let mut handed_on = 0;
        let mut mark = move |part: Part| {
            let mut chunks = match part {
                Part::Body(chunk) => vec![chunk],
                Part::End(chunks) => {
                    let is_open = self.looks_for_totals() && self.non_records.get().is_none();
                    if is_open
                        && self.ends_oddly(&chunks, conventions)
                        && add_up()?.keys().next().is_some_and(|&line| line <= handed_on)
                    {
                        return Err(Abort::SchemaMismatch);
                    }
                    chunks
                }
            };
            handed_on =
                chunks.last().and_then(|chunk| chunk.spans.last()).map_or(handed_on, |span| span.line);
            if let Some(found) = self.non_records.get().filter(|found| !found.is_empty()) {
                for span in chunks.iter_mut().flat_map(|chunk| &mut chunk.spans) {
                    span.defect = span.defect.or(found.get(&span.line).copied());
                }
            }
            Ok(chunks)
        };
        Ok(parts.flat_map(move |part| match part.and_then(&mut mark) {
            Ok(chunks) => chunks.into_iter().map(Ok).collect(),
            Err(abort) => vec![Err(abort)],
        }))
    }

    fn looks_for_totals(&self) -> bool {
        self.skip_footer != Some(0) && self.log.is_none() && self.names.len() > 1
    }

    /// Adds up `head`, which settles the matter if that is all of the text.
    pub(super) fn after_a_look_at(
        mut self,
        head: &str,
        stage: Stage,
        conventions: &Conventions,
    ) -> Result<Self, Abort> {
        if !self.looks_for_totals() {
            return Ok(self);
        }
        if stage == Stage::End {
            let found = self.summation(self.parts(Box::new(head.as_bytes()), usize::MAX), conventions)?;
            self.non_records.get_or_init(|| found);
            return Ok(self);
        }
        let mut summation = Summation::new(&self, conventions);
        let whole_lines = &head.as_bytes()[..head.rfind(['\n', '\r']).unwrap_or(0)];
        for chunk in Chunks::new(Box::new(whole_lines), self.framing(), self.record_bytes, usize::MAX) {
            summation.body(&chunk?.records().collect::<Vec<_>>(), None);
        }
        let (has_findings, watched_fields) = (summation.has_findings(), summation.watched_fields());
        (self.suspects_subtotals, self.watched_fields) = (has_findings.into(), watched_fields);
        Ok(self)
    }

    /// Ends the pass at a row that may hold subtotals, so that the next one adds the text up first.
    #[inline]
    pub(super) fn watch_for_subtotals(&self, text: &str, fields: &Fields) -> Result<(), Abort> {
        let is_odd = |&(field, has_digits): &(usize, bool)| {
            field >= fields.len()
                || fields.bytes(field, text).first().is_none_or(|&first| has_digits && first > b'9')
        };
        if !self.watched_fields.iter().any(is_odd) || self.non_records.get().is_some() {
            return Ok(());
        }
        let cells: Vec<_> = fields.iter(text).map(str::trim).collect();
        if label_of(&cells) == Label::None || !has_number(&cells) {
            return Ok(());
        }
        self.suspects_subtotals.store(true, Ordering::Relaxed);
        Err(Abort::SchemaMismatch)
    }

    /// Holds chunks back until it is known that the last rows are not in them.
    fn parts<'a>(
        &'a self,
        text: Stream<'a>,
        max_records: usize,
    ) -> impl Iterator<Item = Result<Part, Abort>> + Send + 'a {
        let mut chunks = Some(Chunks::new(text, self.framing(), self.record_bytes, max_records));
        let (mut held, skipped) = (VecDeque::<(Chunk, usize)>::new(), self.skip_footer.unwrap_or(0));
        std::iter::from_fn(move || {
            loop {
                let behind = held.iter().skip(1);
                let rows: usize = behind.clone().map(|(_, rows)| rows).sum();
                let is_heavy = behind.map(|(chunk, _)| chunk.text.len()).sum::<usize>() > MOST_HELD_BYTES;
                let wanted = skipped + if is_heavy { 0 } else { LAST_ROWS };
                if !held.is_empty() && rows >= wanted {
                    return held.pop_front().map(|(chunk, _)| Ok(Part::Body(chunk)));
                }
                match chunks.as_mut()?.next() {
                    Some(Ok(chunk)) => {
                        let rows =
                            chunk.spans.iter().filter(|span| !self.is_empty(&chunk.text[span.range.clone()]));
                        let rows = rows.take(skipped + LAST_ROWS).count();
                        held.push_back((chunk, rows));
                    }
                    Some(Err(abort)) => {
                        (chunks, held) = (None, VecDeque::new());
                        return Some(Err(abort));
                    }
                    None => {
                        chunks = None;
                        return Some(Ok(Part::End(
                            self.without_footer(held.drain(..).map(|(chunk, _)| chunk).collect(), skipped),
                        )));
                    }
                }
            }
        })
    }

    /// Blank lines count as rows, as they do for `skip_rows`, but not those at the very end.
    fn without_footer(&self, mut chunks: Vec<Chunk>, rows: usize) -> Vec<Chunk> {
        let mut left = rows;
        for Chunk { text, spans, .. } in chunks.iter_mut().rev() {
            while left > 0
                && let Some(span) = spans.pop()
            {
                left -= usize::from(left < rows || !self.is_empty(&text[span.range]));
            }
        }
        chunks.retain(|chunk| !chunk.spans.is_empty());
        chunks
    }

    fn summation(
        &self,
        parts: impl Iterator<Item = Result<Part, Abort>>,
        conventions: &Conventions,
    ) -> Result<NonRecords, Abort> {
        let mut summation = Summation::new(self, conventions);
        for part in parts {
            match part? {
                Part::Body(chunk) => summation.body(&chunk.records().collect::<Vec<_>>(), None),
                Part::End(chunks) => {
                    let rows: Vec<_> = chunks.iter().flat_map(Chunk::records).collect();
                    let (body, last) = rows.split_at(rows.len().saturating_sub(LAST_ROWS));
                    summation.body(body, last.first());
                    summation
                        .last_rows(last, |stats, cells, is_apart| stats.classify_last(cells, is_apart))?;
                }
            }
        }
        Ok(summation.finish())
    }

    /// Whether the last rows, seen beside those just above them, may be totals or notes.
    fn ends_oddly(&self, chunks: &[Chunk], conventions: &Conventions) -> bool {
        let last: Vec<_> = chunks
            .iter()
            .flat_map(|chunk| chunk.spans.iter().map(move |span| (chunk, span)))
            .rev()
            .take(LAST_ROWS)
            .collect();
        let rows: Vec<_> = last.into_iter().rev().map(|(chunk, span)| (span, chunk.record(span))).collect();
        let mut summation = Summation::new(self, conventions);
        let suspect = |stats: &RecordStats, cells: &[&str], is_apart| {
            if stats.suspects(cells, is_apart) { Verdict::Unsure } else { Verdict::Record }
        };
        summation.last_rows(&rows, suspect).is_err() || summation.has_findings()
    }
}
