//! The delimited files of AWS DMS. Their layout is known, and a full load has one field less than a change.

use lakegate_model::text::counted;
use lakegate_model::{Cdc, ShortRows, find_column};

use super::header::{Verdict, Votes};
use super::layout::Head;
use super::sample::{Row, Sample};
use super::syntax::Fields;
use super::{Csv, names};
use crate::SchemaHints;
use crate::cdc::DMS_OPS;
use crate::error::Abort;
use crate::input::Stage;

const OP: &str = Cdc::Dms.op_column();

impl Csv {
    /// `name` is the object's, in lower case.
    pub(super) fn of_dms(head: &Head, name: &str, known: &SchemaHints) -> Result<Self, Abort> {
        let options = head.observer.options;
        let syntax = head.plain(options.delimiter.unwrap_or_else(|| delimiter(head)));
        let sample = Sample::new(head.text, head.stage, syntax, head.skip_lines, head.observer);
        let (names, has_header) = match sample.rows.first() {
            None if head.stage != Stage::End => return Err(Head::first_row_too_long()),
            None => (Vec::new(), false),
            Some(first) if options.header.map_or_else(|| has_header(head, &sample), Ok)? => {
                (names::from_header(&first.cells), true)
            }
            Some(_) => (by_position(&sample, name.starts_with("load"), known, options.short_rows)?, false),
        };
        head.observer.check_width(names.len())?;
        let skip_rows = sample.rows.first().map_or(head.skip_lines, |first| first.lines_above);
        Ok(Self { skip_rows, has_header, skips_header: has_header, ..Self::new(syntax, names, options) })
    }

    /// A delete may end after its key.
    pub(super) fn is_delete(&self, text: &str, fields: &Fields) -> bool {
        self.is_dms
            && self.names.first().is_some_and(|first| first.eq_ignore_ascii_case(OP))
            && fields.bytes(0, text) == b"D"
    }
}

/// What follows the letter of a change, or else the likeliest of those that `CsvDelimiter` is usually set to.
fn delimiter(head: &Head) -> u8 {
    const USUAL: [u8; 5] = [b',', b'|', b'\t', b';', 1];
    let first = head.text.lines().nth(head.skip_lines as usize).unwrap_or_default().as_bytes();
    let remembered = head.remembered.and_then(|dialect| u8::try_from(dialect.delimiter).ok());
    // The first field is mostly a key, and so has none of them.
    let earliest = first.iter().copied().find(|byte| USUAL.contains(byte));
    remembered.filter(|byte| first.contains(byte)).or(earliest).unwrap_or(b',')
}

/// As `AddColumnName` writes it.
fn has_header(head: &Head, sample: &Sample) -> Result<bool, Abort> {
    let first = &sample.rows[0];
    if first.cells[0].text().eq_ignore_ascii_case(OP) || head.known.fill(first) {
        return Ok(true);
    }
    match Votes::on(sample, 0).verdict() {
        _ if op_of(first).is_some() || head.remembered.is_some_and(|dialect| !dialect.header) => Ok(false),
        Verdict::Header if head.known.0.is_empty() || head.known.count_in(first) > 0 => Ok(true),
        Verdict::Unsure if head.known.0.is_empty() => Err(Abort::Ambiguous(
            "its first row may be a header, or a record; list the source table's columns in their order under `columns`".into(),
        )),
        _ => Ok(false),
    }
}

fn op_of<'r>(row: &'r Row) -> Option<&'r str> {
    Some(row.cells[0].text()).filter(|text| DMS_OPS.contains(text))
}

/// The names under `columns` in their order, or else those of the table, after `op` if the rows have it.
fn by_position(
    sample: &Sample,
    is_full_load: bool,
    known: &SchemaHints,
    short_rows: ShortRows,
) -> Result<Vec<String>, Abort> {
    let arrives = |name: &String| {
        !known.is_in_key(name)
            && find_column(known.computed.iter().map(String::as_str).chain([OP]), name).is_none()
    };
    let mut names: Vec<_> = known.declared_paths().into_iter().filter(arrives).collect();
    let is_numbered = names.iter().all(|name| name.starts_with("column_"));
    if is_numbered {
        let stored = known.stored.iter().flat_map(|schema| &schema.columns);
        names = stored.map(|column| column.name.clone()).filter(arrives).collect();
    }

    let whole: Vec<_> = sample.rows.iter().filter(|row| op_of(row) != Some("D")).collect();
    let mut widths: Vec<_> = whole.iter().map(|row| row.cells.len()).collect();
    widths.sort_unstable();
    let deletes = sample.rows.iter().map(|row| row.cells.len()).chain([names.len() + 1]);
    let width = widths.get(widths.len() / 2).copied().or(deletes.max()).unwrap_or(0);
    // A full load has it with `IncludeOpForFullLoad`, and a change lacks it with `CdcInsertsOnly`.
    let has_op = match is_full_load {
        true if sample.rows.iter().any(|row| op_of(row) != Some("I")) => false,
        true if width != names.len() => true,
        true if short_rows != ShortRows::Pad => false,
        true if known.declared_paths().first().is_some_and(|first| first.eq_ignore_ascii_case(OP)) => true,
        true => {
            return Err(Abort::Ambiguous(format!(
                "each row begins with `I`, which may be its operation or its `{}`; under `IncludeOpForFullLoad` list \
                 `op = \"string\"` first under `columns`, or else load it without `short_rows`",
                names[0]
            )));
        }
        false => sample.rows.iter().filter_map(op_of).count() * 2 >= sample.rows.len(),
    };
    let width = width - usize::from(has_op);
    if is_numbered && names.is_empty() {
        names = (1..=width).map(|number| format!("column_{number}")).collect();
    }
    if width > names.len() || (width < names.len() && short_rows != ShortRows::Pad) {
        let remedy = if width < names.len() {
            ", or set `short_rows = \"pad\"` if it lacks only the last ones"
        } else {
            ""
        };
        return Err(Abort::OtherColumns(format!(
            "it has no header, and {} where the dataset has {}; list all of the source table's in their order under \
             `columns`, after that of `TimestampColumnName` if that is set{remedy}",
            counted(width as u64, "column"),
            names.len(),
        )));
    }
    Ok(has_op.then(|| OP.to_owned()).into_iter().chain(names).collect())
}
