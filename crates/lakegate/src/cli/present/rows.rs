use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use clap::ValueEnum;
use lakegate_model::text::{counted, printable};
use lakegate_reader::JsonRows;

use super::{Table, stdout};

/// A table's rows wait until their widths are known, so a long one comes in pages.
const PAGE_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum RowFormat {
    Table,
    Csv,
    Json,
}

pub(crate) struct RowPrinter {
    format: RowFormat,
    /// The name of each column, and whether it holds numbers.
    columns: Vec<(String, bool)>,
    page: Vec<Vec<Option<String>>>,
    rows: u64,
}

impl RowPrinter {
    pub(crate) fn new(format: RowFormat) -> Self {
        Self { format, columns: Vec::new(), page: Vec::new(), rows: 0 }
    }

    pub(crate) fn print(&mut self, batch: &RecordBatch) -> Result<()> {
        // A dataset that has loaded nothing has no columns.
        if batch.num_columns() == 0 {
            return Ok(());
        }
        let is_first = self.columns.is_empty();
        if is_first {
            self.columns = columns_of(batch);
        }
        self.rows += batch.num_rows() as u64;
        match self.format {
            RowFormat::Json => Ok(json_rows(&renamed(&self.columns, batch)?)?),
            RowFormat::Csv => {
                let lines = csv_lines(&self.columns, batch, is_first, io::stdout().is_terminal())?;
                Ok(stdout().write_all(lines.as_bytes())?)
            }
            RowFormat::Table => rows_of(batch)?.into_iter().try_for_each(|row| {
                self.page.push(row);
                if self.page.len() == PAGE_ROWS { self.print_page() } else { Ok(()) }
            }),
        }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if self.format == RowFormat::Table {
            if !self.page.is_empty() || self.rows == 0 {
                self.print_page()?;
            }
            super::aside(&format!("({})", counted(self.rows, "row")));
        }
        Ok(())
    }

    fn print_page(&mut self) -> Result<()> {
        let mut table = Table::new(self.columns.iter().map(|(name, _)| name)).unwrapped();
        for row in self.page.drain(..) {
            table.push(row.iter().map(|cell| cell.as_deref().unwrap_or("null")));
        }
        let numeric = self.columns.iter().enumerate().filter(|(_, (_, is_number))| *is_number);
        let table = numeric.fold(table, |table, (column, _)| table.with_numbers_in(column));
        Ok(writeln!(stdout(), "{table}")?)
    }
}

/// `batch` under the names of `columns`.
pub(super) fn renamed(columns: &[(String, bool)], batch: &RecordBatch) -> Result<RecordBatch> {
    let named =
        columns.iter().zip(batch.columns()).map(|((name, _), values)| (name, Arc::clone(values), true));
    Ok(RecordBatch::try_from_iter_with_nullable(named)?)
}

pub(super) fn csv_lines(
    columns: &[(String, bool)],
    batch: &RecordBatch,
    with_header: bool,
    to_terminal: bool,
) -> Result<String> {
    let mut lines = String::new();
    let mut line = |fields: Vec<String>| lines += &(fields.join(",") + "\n");
    if with_header {
        line(columns.iter().map(|(name, _)| csv_text(name, to_terminal)).collect());
    }
    for row in rows_of(batch)? {
        let field = |(cell, (_, is_number)): (Option<String>, &(String, bool))| match cell {
            Some(text) if !is_number => csv_text(&text, to_terminal),
            number => number.unwrap_or_default(),
        };
        line(row.into_iter().zip(columns).map(field).collect());
    }
    Ok(lines)
}

pub(crate) fn json_rows(batch: &RecordBatch) -> io::Result<()> {
    stdout().write_all(&json_lines(batch)?)
}

pub(super) fn json_lines(batch: &RecordBatch) -> io::Result<Vec<u8>> {
    let (mut rows, mut lines) = (JsonRows::new(batch).map_err(io::Error::other)?, Vec::new());
    for row in 0..batch.num_rows() {
        rows.write(row, &mut lines);
        lines.push(b'\n');
    }
    Ok(lines)
}

/// A join can give two columns one name, and a reader of JSON would keep only one of them.
pub(super) fn columns_of(batch: &RecordBatch) -> Vec<(String, bool)> {
    let mut taken = HashSet::new();
    let mut columns = Vec::new();
    for field in batch.schema_ref().fields() {
        let base = last_field(field.name()).unwrap_or(field.name());
        let (mut name, mut copies) = (base.to_owned(), 1);
        while !taken.insert(name.clone()) {
            copies += 1;
            name = format!("{base}_{copies}");
        }
        columns.push((name, field.data_type().is_numeric()));
    }
    columns
}

/// The engine names a selected field `table.column[field]`; Athena and Spark name it `field`.
fn last_field(name: &str) -> Option<&str> {
    let (path, field) = name.strip_suffix(']')?.rsplit_once('[')?;
    let is_path = path.contains('.') && !path.split('[').next()?.contains([' ', '(']);
    (is_path && !path.contains("] ") && !field.contains('(')).then_some(field)
}

fn rows_of(batch: &RecordBatch) -> Result<Vec<Vec<Option<String>>>> {
    let mut rows = vec![Vec::with_capacity(batch.num_columns()); batch.num_rows()];
    for column in batch.columns() {
        let nulls = column.logical_nulls();
        for (place, (row, text)) in rows.iter_mut().zip(texts_of(column)?).enumerate() {
            row.push(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place)).then_some(text));
        }
    }
    Ok(rows)
}

/// Nested values are written as JSON, which can be read back.
fn texts_of(column: &ArrayRef) -> Result<Vec<String>> {
    if !column.data_type().is_nested() {
        let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
        return (0..column.len()).map(|row| Ok(formatter.value(row).try_to_string()?)).collect();
    }
    let alone = RecordBatch::try_from_iter([("", Arc::clone(column))])?;
    let mut objects = JsonRows::new(&alone)?;
    let value = |row| {
        let mut object = Vec::new();
        objects.write(row, &mut object);
        String::from_utf8_lossy(&object[r#"{"":"#.len()..object.len() - 1]).into_owned()
    };
    Ok((0..column.len()).map(value).collect())
}

/// A text that no spreadsheet takes for a formula. Quotes tell an empty one from null.
fn csv_text(text: &str, to_terminal: bool) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let mark = if is_formula { "'" } else { "" };
    let text = if to_terminal { printable(text) } else { text.to_owned() };
    if text.is_empty() || text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{mark}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{mark}{text}")
    }
}
