//! Tells from the beginning of a text how it is laid out, where the config does not say.

use lakegate_model::text::counted;
use lakegate_model::{ReadOptions, catalog_name};

use super::header::Verdict;
use super::layout::Head;
use super::preamble::Preamble;
use super::sample::{Row, Sample};
use super::syntax::Syntax;
use super::table::{KnownNames, Table};
use super::{Csv, logs, names, units};
use crate::SchemaHints;
use crate::error::Abort;
use crate::infer::Observer;
use crate::input::Stage;

impl Csv {
    /// `text` is the beginning of the object, `name` its name in lower case, and `stage` says whether there is more.
    pub(crate) fn detect(
        text: &str,
        name: &str,
        stage: Stage,
        observer: &Observer,
        known: &SchemaHints,
        notices: &mut Vec<String>,
    ) -> Result<Self, Abort> {
        let announced = announced_delimiter(text);
        let head = Head::new(text, stage, observer, known, announced.is_some().into());
        if known.cdc(observer.options).is_some() {
            return Self::of_dms(&head, name, known);
        }
        if let Some(log) = logs::detect(&head)? {
            return Ok(log);
        }
        let table = head.best_table(observer.options.delimiter.or(announced))?;
        Self::of_table(&head, table, known, notices)?.after_a_look_at(text, stage, observer.conventions)
    }

    /// The same for the text of a sheet, whose syntax is no question.
    pub(crate) fn detect_in_sheet(
        text: &str,
        stage: Stage,
        observer: &Observer,
        known: &SchemaHints,
        notices: &mut Vec<String>,
    ) -> Result<Self, Abort> {
        let head = Head::new(text, stage, observer, known, 0);
        let table = head.table(Syntax { is_sheet: true, ..Syntax::between(b',') });
        Self::of_table(&head, table, known, notices)?.after_a_look_at(text, stage, observer.conventions)
    }

    fn of_table(
        head: &Head,
        table: Option<Table>,
        known: &SchemaHints,
        notices: &mut Vec<String>,
    ) -> Result<Self, Abort> {
        let options = head.observer.options;
        let Some(table) = table else {
            if head.stage != Stage::End {
                return Err(Head::first_row_too_long());
            }
            return Ok(Self {
                skip_rows: head.skip_lines,
                ..Self::new(head.plain(b','), Vec::new(), options)
            });
        };
        let (first, syntax) = (table.first(), table.sample.syntax);
        if table.start > 0 {
            let lines = counted(first.lines_above - head.skip_lines, "line");
            notices.push(format!(
                "skipped {lines} of titles or comments above the table; set `skip_rows` if that is wrong"
            ));
        }
        if let Some(line) = table.second_table() {
            return Err(Abort::Ambiguous(format!(
                "a second table, with another header, begins in line {line}; put each into a file of its own, or \
                 set `skip_rows` or `skip_footer`"
            )));
        }
        let fit = Some((table.fit() * 100.0) as u8);
        let from_line_one = head.skipped_header(syntax);
        let headed = match &from_line_one {
            Some((sample, header)) => Some((sample, *header)),
            None => head.has_header(&table, known, notices)?.then_some((&table.sample, table.start)),
        };
        let Some((sample, header)) = headed else {
            let width = table.sample.usual_width(table.start);
            head.observer.check_width(width)?;
            let trailing_delimiters = overhang(&table.sample.rows[table.start..], width);
            let names = names::by_position(width, known, options.short_rows)?;
            let skip_rows = first.lines_above;
            return Ok(Self { skip_rows, trailing_delimiters, fit, ..Self::new(syntax, names, options) });
        };

        if sample.rows[header].is_broken {
            return Err(Abort::Unreadable(format!(
                "a quote in its header, in line {}, is never closed; close it, or set `quote`",
                sample.rows[header].lines_above + 1
            )));
        }
        let (width, trailing_delimiters) = extent(&sample.rows[header..]);
        head.observer.check_width(width)?;
        let names = names::from_header(&sample.rows[header].cells[..width]);
        Ok(Self {
            skip_rows: first.lines_above,
            has_header: true,
            skips_header: from_line_one.is_none(),
            trailing_delimiters,
            preamble: Preamble::of(sample, header, width, options.skip_footer != Some(0)),
            fit,
            ..Self::new(syntax, names, options)
        })
    }
}

impl<'a> Head<'a> {
    fn new(
        text: &'a str,
        stage: Stage,
        observer: &'a Observer,
        known: &'a SchemaHints,
        skip_lines: u64,
    ) -> Self {
        let ReadOptions { skip_rows, skip_footer, .. } = *observer.options;
        let stored = known.stored.iter().flat_map(|schema| &schema.columns).map(|column| &column.name);
        let names = stored.chain(known.declared.iter().map(|column| &column.path));
        let names = names.map(String::as_str).chain(known.other_names());
        let footer = skip_footer.filter(|&rows| rows > 0 && stage == Stage::End);
        let footer = footer.and_then(|rows| text.trim_end().rmatch_indices('\n').nth(rows - 1));
        Self {
            text: footer.map_or(text, |(end, _)| &text[..=end]),
            stage,
            observer,
            remembered: known.dialect.as_ref().and_then(|dialect| dialect.csv.as_ref()),
            known: KnownNames(names.map(catalog_name).collect()),
            skip_lines: skip_rows.map_or(skip_lines, |rows| rows as u64),
        }
    }

    pub(super) fn first_row_too_long() -> Abort {
        let reason =
            "its first row is longer than a record may be; check `format`, or raise `max_record_bytes`";
        Abort::Unreadable(reason.into())
    }

    /// The rows from the top, and the header among them, if `skip_rows` reaches past that and its row of units.
    fn skipped_header(&self, syntax: Syntax) -> Option<(Sample<'a>, usize)> {
        let options = self.observer.options;
        options.skip_rows.filter(|&rows| rows > 1 && options.header != Some(false))?;
        let sample = Sample::new(self.text, self.stage, syntax, 0, self.observer);
        let table = Table::find(sample, &self.known, true)?;
        let skipped = table.sample.rows.iter().take_while(|row| row.lines_above < self.skip_lines).count();
        let units = units::count_below(&table.sample, table.start);
        let is_past_units = units > 0 && skipped == table.start + 1 + units;
        (is_past_units && table.votes.verdict() == Verdict::Header).then_some((table.sample, table.start))
    }

    fn has_header(
        &self,
        table: &Table,
        known: &SchemaHints,
        notices: &mut Vec<String>,
    ) -> Result<bool, Abort> {
        if let Some(configured) = self.observer.options.header {
            return Ok(configured);
        }
        let stored = known.stored.as_ref().map_or(0, |schema| schema.columns.len());
        let doubt = |why: &str| Err(Abort::Ambiguous(format!("{why}; set `header` to `true` or `false`")));
        match (self.remembered.map(|dialect| dialect.header), table.votes.verdict()) {
            _ if self.known.fill(table.first()) => Ok(true),
            (Some(true), _) if table.known == 0 => Err(Abort::OtherColumns(
                "its first row names none of the dataset's columns; if it belongs here, add its header or set \
                 `header`, or declare its columns under `columns`"
                    .into(),
            )),
            (Some(true), Verdict::Record) => doubt("its first row looks like a record, and earlier files have a header"),
            (Some(false), _) if table.votes.are_plain() => {
                Err(Abort::Ambiguous(
                    "its first row looks like a header, and earlier files have none; remove that row, or set `header` \
                     to `false` if it is a record"
                        .into(),
                ))
            }
            (Some(remembered), _) => Ok(remembered),
            (None, Verdict::Header) => Ok(true),
            (None, Verdict::Record) => {
                notices.push("the first row looks like a record, so there is no header; set `header` if that is wrong".into());
                Ok(false)
            }
            (None, Verdict::Unsure) if table.known == 0 && stored == table.width() => Ok(false),
            (None, Verdict::Unsure) if table.known > 0 || known.presumes_header => Ok(true),
            (None, Verdict::Unsure) => doubt("its first row may be a header, or a record like those below it"),
        }
    }
}

/// Excel's `sep=;` in the first line.
fn announced_delimiter(text: &str) -> Option<u8> {
    match text.trim_start_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n' | b'"', ..]
            if delimiter.is_ascii() =>
        {
            Some(*delimiter)
        }
        _ => None,
    }
}

/// The number of columns, and of the empty fields that may follow them. `rows` begin with the header.
fn extent(rows: &[Row]) -> (usize, usize) {
    let total = rows[0].cells.len();
    let width = rows.iter().filter(|row| row.cells.len() <= total).map(Row::extent).max().unwrap_or(1).max(1);
    (width, total - width + overhang(&rows[1..], total))
}

/// One row that ends in a delimiter may well be shifted. If most do, it is the writer's habit.
fn overhang(records: &[Row], width: usize) -> usize {
    let overhanging = records.iter().filter(|row| row.cells.len() == width + 1 && row.extent() <= width);
    usize::from(overhanging.count() * 2 > records.len())
}
