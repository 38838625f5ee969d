//! The first rows of a text as one syntax reads them, and how much they look like a table.

use std::collections::BTreeMap;

use super::framing::CsvFraming;
use super::syntax::{Fields, Strays, Syntax};
use crate::infer::Class;
use crate::input::{Framing, Stage, Step};
use crate::values::Conventions;

const ROWS: usize = 60;
const TITLE_ROWS: usize = 30;
/// Values are classed in this many columns only.
const COLUMNS: usize = 100;

pub(super) struct Row {
    /// Lines above it.
    pub(super) lines_above: u64,
    pub(super) cells: Vec<String>,
    pub(super) is_broken: bool,
    has_stray_quote: bool,
    follows_blank: bool,
}

impl Row {
    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#') || self.cells[0].starts_with("```")
    }
}

pub(super) struct Sample<'a> {
    pub(super) syntax: Syntax,
    /// Without the empty ones.
    pub(super) rows: Vec<Row>,
    conventions: &'a Conventions,
}

impl<'a> Sample<'a> {
    pub(super) fn new(
        text: &str,
        stage: Stage,
        syntax: Syntax,
        skip_lines: u64,
        most_fields: usize,
        conventions: &'a Conventions,
    ) -> Self {
        let mut framing = CsvFraming::new(syntax, skip_lines, false, most_fields);
        let (mut rows, mut fields) = (Vec::new(), Fields::default());
        let (mut rest, mut lines_above, mut follows_blank) = (text, 0, false);
        while !rest.is_empty() && rows.len() < ROWS {
            let frame = match framing.step(rest.as_bytes(), stage) {
                Ok(Step::Gap(frame)) => frame,
                Ok(Step::Record { length, frame, flaw }) => {
                    fields.split(&rest[..length], syntax, Strays::Inside, most_fields);
                    let cells = fields.iter(&rest[..length]).map(str::to_owned).collect();
                    let row = Row {
                        lines_above,
                        cells,
                        is_broken: flaw.is_some(),
                        has_stray_quote: fields.has_stray_quote,
                        follows_blank,
                    };
                    follows_blank = row.filled() == 0;
                    rows.extend((!follows_blank).then_some(row));
                    frame
                }
                Ok(Step::Unfinished { .. }) | Err(_) => break,
            };
            rest = &rest[frame.bytes..];
            lines_above += frame.line_ends;
        }
        Self { syntax, rows, conventions }
    }

    /// The most common number of fields; of two as common, the greater.
    pub(super) fn usual_width(&self) -> usize {
        let mut counts = BTreeMap::new();
        for row in self.rows.iter().filter(|row| !row.is_comment() || row.cells.len() > 1) {
            *counts.entry(row.cells.len()).or_insert(0) += 1;
        }
        let is_table = |&(width, count): &(usize, usize)| width > 1 && count > 1;
        counts.into_iter().max_by_key(|usual| (is_table(usual), usual.1)).map_or(1, |(width, _)| width)
    }

    /// Rows that are as wide as the first and have no trouble with quotes.
    pub(super) fn sound_rows(&self) -> usize {
        let width = self.usual_width();
        self.rows
            .iter()
            .filter(|row| row.cells.len() == width && !row.is_broken && !row.has_stray_quote)
            .count()
    }

    /// The share of cells that are numbers, dates or booleans, in thousandths.
    pub(super) fn typed_share(&self) -> usize {
        let cells = self.rows.iter().take(10).flat_map(|row| row.cells.iter().take(COLUMNS));
        cells.clone().filter(|cell| self.is_typed(cell)).count() * 1000 / cells.count().max(1)
    }

    fn is_typed(&self, cell: &str) -> bool {
        Class::of(cell, self.conventions).is_some_and(|class| class != Class::Text)
    }

    /// Whether most of the values below `row` in `column` are typed. `None` if there are no values.
    fn is_typed_below(&self, row: usize, column: usize) -> Option<bool> {
        let cells = self.rows[row + 1..].iter().take(20).filter_map(|row| row.cells.get(column));
        let classes: Vec<_> = cells.filter_map(|cell| Class::of(cell, self.conventions)).collect();
        (!classes.is_empty())
            .then(|| classes.iter().filter(|&&class| class != Class::Text).count() * 2 > classes.len())
    }

    /// Whether `row` has a word above a column of numbers or dates.
    fn heads_typed_column(&self, row: usize) -> bool {
        let is_word = |cell: &str| {
            Class::of(cell, self.conventions) == Some(Class::Text) && cell.contains(char::is_alphabetic)
        };
        let mut cells = self.rows[row].cells.iter().take(COLUMNS).enumerate();
        cells.any(|(column, cell)| is_word(cell) && self.is_typed_below(row, column) == Some(true))
    }

    /// Whether `row` has typed values where the rows below it do, and no sign of being their header.
    pub(super) fn is_record(&self, row: usize) -> bool {
        let cells = self.rows[row].cells.iter().take(COLUMNS).enumerate();
        let typed: Vec<_> = cells.filter(|(_, cell)| self.is_typed(cell)).collect();
        // Years, and the 0, 1, 2 of a data frame, are names.
        let numbers: Option<Vec<i64>> = typed.iter().map(|(_, cell)| cell.trim().parse().ok()).collect();
        let is_series = numbers.is_some_and(|numbers| {
            let are_years = numbers.iter().all(|number| (1900..2100).contains(number))
                && numbers.is_sorted_by(|a, b| a < b);
            let are_positions = numbers.len() > 2 && numbers.iter().copied().eq(0..numbers.len() as i64);
            let below_are_years = || {
                let mut below = self
                    .rows
                    .get(row + 1)
                    .into_iter()
                    .flat_map(|next| typed.iter().filter_map(|(column, _)| next.cells.get(*column)));
                below.any(|cell| cell.trim().parse().is_ok_and(|number: i64| (1900..2100).contains(&number)))
            };
            (are_years && !below_are_years()) || are_positions
        });
        let is_like_those_below = |(column, cell): &(usize, &String)| {
            let below = self.rows[row + 1..]
                .iter()
                .find_map(|next| Class::of(next.cells.get(*column)?, self.conventions));
            below.is_none_or(|below| Some(below) == Class::of(cell, self.conventions))
        };
        typed.iter().any(is_like_those_below) && !is_series && !self.heads_typed_column(row)
    }

    /// How many rows of titles and comments stand above the header.
    pub(super) fn title_rows(&self, is_known_header: impl Fn(&Row) -> bool) -> usize {
        let (width, fullest) = (self.usual_width(), self.rows.iter().map(Row::filled).max().unwrap_or(0));
        let is_title = |row: &Row| {
            let is_sparse = if row.cells.len() < width {
                row.filled() <= 2 || row.is_broken
            } else {
                width > 2 && (row.filled() * 2 <= width || row.filled() < fullest.min(3))
            };
            let is_remark =
                row.is_comment() && (row.cells.len() != width || row.filled() < width || width == 1);
            !is_known_header(row)
                && (is_remark
                    || (is_sparse && !row.cells[0].trim().is_empty())
                    || (width == 2 && row.filled() == 1 && row.cells[0].contains(' ')))
        };
        let titles = self.rows.iter().take(TITLE_ROWS).take_while(|row| is_title(row)).count();
        let Some(header) = self.rows.get(titles).filter(|_| titles > 0) else { return 0 };
        let are_comments = self.rows[..titles].iter().all(Row::is_comment);
        let is_all_words =
            header.filled() * 2 > width && !header.cells.iter().take(COLUMNS).any(|cell| self.is_typed(cell));
        let is_set_apart = header.follows_blank
            || self.rows[0].cells[0].trim().contains([' ', ':']) && self.rows[0].filled() == 1;
        // Rows that begin with a value, or that share a name with the header, are a narrower table.
        let is_table = |row: &Row| {
            row.filled() > 1 && (self.is_typed(&row.cells[0]) || header.cells.contains(&row.cells[0]))
        };
        let is_header = is_all_words
            && !self.rows[..titles].iter().any(is_table)
            && header.cells.len() + 1 >= width
            && (is_set_apart || self.heads_typed_column(titles));
        if are_comments || is_header || is_known_header(header) { titles } else { 0 }
    }
}
