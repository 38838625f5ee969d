use std::collections::BTreeSet;

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use lakegate_context::{DatasetContext, Result};
use lakegate_model::{ColumnType, OnNewColumn, catalog_names, is_respelling};
use lakegate_privacy::SuppressionList;
use lakegate_reader::{Batch, Dialect, ReadError, Records, SchemaHints};
use lakegate_store::Object;
use lakegate_table::{TableState, key_columns, known_columns};

use crate::abort::Abort;
use crate::clean::Cleaning;
use crate::set_aside::{Origin, SetAside};

pub trait Matcher {
    /// `is_ill_typed` if the rows could only be read by taking other columns as text.
    fn rows(&mut self, batch: &Batch, is_ill_typed: bool) -> Result<BooleanBuffer>;
    fn unparsed(&mut self, text: &[u8]) -> bool;

    fn curated_rows(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        self.rows(batch, false)
    }
}

impl Matcher for &SuppressionList {
    fn rows(&mut self, batch: &Batch, _: bool) -> Result<BooleanBuffer> {
        Ok(self.rows_of(batch)?)
    }

    fn unparsed(&mut self, text: &[u8]) -> bool {
        self.has_text(text)
    }

    fn curated_rows(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(self.curated_rows_of(batch)?)
    }
}

#[derive(Default)]
pub struct Matches {
    pub wanted: BTreeSet<RecordId>,
    /// The other records that could not be parsed.
    pub unparsed: BTreeSet<RecordId>,
    /// Why the rest of the object could not be read.
    pub fault: Option<String>,
}

pub struct LenientScanner<'a> {
    cx: DatasetContext<'a>,
    table: TableState<'a>,
    known: SchemaHints,
    /// The same with every column as text, but for those that are asked about.
    lenient: SchemaHints,
}

impl<'a> LenientScanner<'a> {
    pub fn new(cx: DatasetContext<'a>, columns: &[String]) -> Result<Self> {
        let table = TableState::load(cx)?;
        // The text of a record has all its columns, also those that a load leaves out.
        let known = SchemaHints {
            on_new_column: OnNewColumn::Add,
            ignored: Vec::new(),
            ..known_columns(cx.dataset, Some(&table))
        };
        let mut lenient = SchemaHints { declared: Vec::new(), ..known.clone() };
        if let Some(schema) = &mut lenient.stored {
            let names = catalog_names(&schema.columns);
            for (column, name) in schema.columns.iter_mut().zip(names) {
                if !columns
                    .iter()
                    .filter_map(|path| path.split('.').next())
                    .any(|top| is_respelling(top, &name))
                {
                    column.kind = ColumnType::String;
                }
            }
        }
        Ok(Self { cx, table, known, lenient })
    }

    /// The columns that a landing key gives its records, with their values.
    pub fn in_key(&self, key: &str) -> Vec<(String, Option<String>)> {
        key_columns::values(self.cx.dataset, Some(self.table.metadata()), key)
    }

    pub fn scan_landed(
        &self,
        object: Arc<dyn Object>,
        key: &str,
        matcher: &mut dyn Matcher,
    ) -> Result<Matches> {
        self.scan(object, key, None, matcher)
    }

    pub fn scan_quarantine(
        &self,
        file: Arc<dyn Object>,
        origin: Origin,
        matcher: &mut dyn Matcher,
    ) -> Result<Matches> {
        let mut all = Matches::default();
        for SetAside { part, key, dialect, lines } in origin.split(self.cx, file)? {
            let Matches { wanted, unparsed, fault } = self.scan(lines, key, dialect, matcher)?;
            all.wanted.extend(wanted.into_iter().map(|id| RecordId { part, ..id }));
            all.unparsed.extend(unparsed.into_iter().map(|id| RecordId { part, ..id }));
            all.fault = all.fault.or(fault);
        }
        Ok(all)
    }

    /// `key` is the one that the records landed under. Lines of quarantine come with their dialect.
    fn scan(
        &self,
        object: Arc<dyn Object>,
        key: &str,
        quarantine_dialect: Option<&Dialect>,
        matcher: &mut dyn Matcher,
    ) -> Result<Matches> {
        let of_object = |known: &SchemaHints| SchemaHints {
            quarantine_dialect: quarantine_dialect.cloned(),
            in_keys: [(object.entry().location.clone(), self.in_key(key))].into(),
            ..known.clone()
        };
        let mut matches = Matches::default();
        matches.fault = self.read(&object, of_object(&self.known), |batch, rows, rejected| {
            matches.wanted.extend(matcher.rows(&batch, false)?.set_indices().map(|row| rows[row]));
            matches.unparsed.extend(rejected);
            Ok(())
        })?;
        if matches.unparsed.is_empty() {
            return Ok(matches);
        }
        // A record with a bad amount still has an address. If this look fails, such records stay unparsed.
        self.read(&object, of_object(&self.lenient), |mut batch, rows, rejected| {
            let is_new = BooleanBuffer::from_iter(rows.iter().map(|id| matches.unparsed.remove(id)));
            let rows: Vec<_> = is_new.set_indices().map(|row| rows[row]).collect();
            batch.retain(&is_new)?;
            matches.wanted.extend(matcher.rows(&batch, true)?.set_indices().map(|row| rows[row]));
            for (record, id) in batch.rejected.iter().zip(rejected) {
                if matches.unparsed.contains(&id) && matcher.unparsed(&record.raw) {
                    matches.unparsed.remove(&id);
                    matches.wanted.insert(id);
                }
            }
            Ok(())
        })?;
        Ok(matches)
    }

    /// Shows `look` each batch, with the ids of its rows and of its rejected records; perhaps twice.
    fn read(
        &self,
        object: &Arc<dyn Object>,
        mut known: SchemaHints,
        mut look: impl FnMut(Batch, Vec<RecordId>, Vec<RecordId>) -> Result<()>,
    ) -> Result<Option<String>> {
        let outcome = (|| {
            let cleaning = Cleaning::plan(self.cx.dataset, &mut known)?;
            let records = Records::open(vec![Arc::clone(object)], &self.cx.dataset.read, &known)?;
            records.retry_with_full_inference(Abort::is_schema_mismatch, |records| {
                let cleaned = cleaning.apply(records, self.cx.now());
                let mut ids = RecordIds::default();
                cleaned.as_ref().unwrap_or(records).scan(Ok::<_, Abort>, |batch| {
                    let (rows, rejected) = ids_of(&batch, &mut ids);
                    Ok(look(batch, rows, rejected)?)
                })
            })
        })();
        match outcome {
            Ok(_) => Ok(None),
            Err(Abort::Read(error)) if error.reason().is_some() => Ok(error.reason().map(str::to_owned)),
            Err(Abort::Read(ReadError::Store(error))) => Err(error.into()),
            Err(Abort::Read(error)) => Err(error.into()),
            Err(Abort::Error(error)) => Err(error),
        }
    }
}

fn ids_of(batch: &Batch, ids: &mut RecordIds) -> (Vec<RecordId>, Vec<RecordId>) {
    let (mut of_rows, mut of_rejected) = (Vec::new(), Vec::new());
    let mut rejected = batch.rejected.iter().peekable();
    for row in 0..batch.records.num_rows() {
        while let Some(earlier) = rejected.next_if(|record| record.before_row <= row) {
            of_rejected.push(ids.next(0, earlier.line));
        }
        of_rows.push(ids.next(0, batch.line(row)));
    }
    of_rejected.extend(rejected.map(|record| ids.next(0, record.line)));
    (of_rows, of_rejected)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordId {
    part: usize,
    pub line: u64,
    /// How many records of that line come before it.
    before: u32,
}

#[derive(Default)]
pub struct RecordIds(Option<RecordId>);

impl RecordIds {
    pub fn next(&mut self, part: usize, line: u64) -> RecordId {
        let before =
            self.0.filter(|last| (last.part, last.line) == (part, line)).map_or(0, |last| last.before + 1);
        *self.0.insert(RecordId { part, line, before })
    }
}
