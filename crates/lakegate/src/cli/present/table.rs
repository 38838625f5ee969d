use std::{fmt, io};

use arrow::array::{Array, RecordBatch};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use comfy_table::{Attribute, Cell, CellAlignment, Color, ContentArrangement, presets};
use console::truncate_str;
use lakegate_model::text::printable;

const VALUE_WIDTH: usize = 40;

pub(crate) struct Table(comfy_table::Table);

impl Table {
    pub(crate) fn new<S: AsRef<str>>(headings: impl IntoIterator<Item = S>) -> Self {
        let mut table = comfy_table::Table::new();
        let headings = headings.into_iter().map(|heading| cell(heading).add_attribute(Attribute::Bold));
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_header(headings);
        if !console::colors_enabled() {
            table.force_no_tty();
        }
        Self(table)
    }

    /// Lets lines run on, for a table with too many columns to squeeze.
    pub(crate) fn unwrapped(mut self) -> Self {
        self.0.set_content_arrangement(ContentArrangement::Disabled);
        self
    }

    pub(crate) fn with_numbers_in(mut self, column: usize) -> Self {
        if let Some(column) = self.0.column_mut(column) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        self
    }

    pub(crate) fn push<S: AsRef<str>>(&mut self, row: impl IntoIterator<Item = S>) {
        self.0.add_row(row.into_iter().map(cell));
    }

    /// A row that begins with a coloured word. A cell has a line for each of its texts.
    pub(crate) fn push_marked(
        &mut self,
        mark: &str,
        colour: Color,
        rest: impl IntoIterator<Item = Vec<String>>,
    ) {
        let lines = |texts: Vec<String>| {
            Cell::new(texts.iter().map(|text| printable(text)).collect::<Vec<_>>().join("\n"))
        };
        self.0.add_row([cell(mark).fg(colour)].into_iter().chain(rest.into_iter().map(lines)));
    }

    pub(crate) fn push_records(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        const FORMAT: FormatOptions = FormatOptions::new().with_null("null");
        for row in 0..batch.num_rows() {
            let value = |column: &arrow::array::ArrayRef| {
                let text = printable(&ArrayFormatter::try_new(column, &FORMAT)?.value(row).try_to_string()?);
                let cell = Cell::new(truncate_str(&text, VALUE_WIDTH, "…"));
                let is_null = column.logical_nulls().is_some_and(|nulls| nulls.is_null(row));
                Ok(if is_null { cell.add_attribute(Attribute::Dim) } else { cell })
            };
            self.0.add_row(batch.columns().iter().map(value).collect::<Result<Vec<_>, ArrowError>>()?);
        }
        Ok(())
    }

    /// Prints the table below a blank line, if it has rows.
    pub(crate) fn print(&self) -> io::Result<()> {
        if self.0.is_empty() { Ok(()) } else { super::line(&format!("\n{}", self.0.trim_fmt())) }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}

fn cell(text: impl AsRef<str>) -> Cell {
    Cell::new(printable(text.as_ref()))
}
