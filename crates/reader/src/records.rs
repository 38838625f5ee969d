//! Objects as one table.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::error::ArrowError;
use lakegate_model::text::{counted, listed};
use lakegate_model::{Cdc, ColumnType, Location, ReadOptions, Schema};
use lakegate_store::Object;

use crate::convert::{Conversion, Findings};
use crate::error::Abort;
use crate::format::Split;
use crate::infer::{self, Basis, ColumnTraits, ObservedTypes, Observer, Planned, Target};
use crate::input::Charset;
use crate::key_columns::Folders;
use crate::parallel::par_map_ordered;
use crate::source::{Source, Widths};
use crate::transform::Transform;
use crate::values::Conventions;
use crate::{Batch, Dialect, ReadError, SchemaHints, Summary, cdc, renames};

const SMALL_BYTES: u64 = 8 << 20;

/// Checks what only the readers know about: the names of encodings, and date patterns.
pub fn check_options(options: &ReadOptions) -> Result<(), String> {
    options.encoding.as_deref().map(Charset::named).transpose()?;
    Conventions::new(options).map(drop)
}

/// The records of some objects under one schema. They can be scanned any number of times.
///
/// Types are those that all the values call for. To save a pass, they are first guessed from the beginning
/// of a large object, and a scan that meets a value which contradicts the guess fails with
/// [`ReadError::SchemaMismatch`]. [`Records::retry_with_full_inference`] deals with that.
#[derive(Clone)]
pub struct Records {
    opened: Arc<Opened>,
    /// The only columns that have to be read.
    needed: Option<Arc<[usize]>>,
    transforms: Vec<Arc<Transform>>,
}

struct Opened {
    objects: Vec<Arc<dyn Object>>,
    options: ReadOptions,
    known: SchemaHints,
    conventions: Conventions,
    sources: Vec<(Source, Folders)>,
    planned: Planned,
    schema: Schema,
    dialect: Option<Dialect>,
    is_guess: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Look {
    AtBeginning,
    AtEverything,
}

impl Records {
    /// Finds out how `objects` are written and what their columns are.
    pub fn open(
        objects: Vec<Arc<dyn Object>>,
        options: &ReadOptions,
        known: &SchemaHints,
    ) -> Result<Self, ReadError> {
        let look = if objects.len() == 1 { Look::AtBeginning } else { Look::AtEverything };
        Self::open_with(objects, options, known, look)
    }

    fn open_with(
        objects: Vec<Arc<dyn Object>>,
        options: &ReadOptions,
        known: &SchemaHints,
        look: Look,
    ) -> Result<Self, ReadError> {
        let first =
            objects.first().map_or(Location::Local("".into()), |object| object.entry().location.clone());
        let mut conventions =
            Conventions::new(options).map_err(|reason| Abort::Unreadable(reason).at(&first))?;
        conventions.keeps_error_cells = known.is_existing_table;
        // Rows of Parquet wait in quarantine as JSON.
        conventions.has_bytes_in_hex = known.cdc(options) == Some(Cdc::Dms)
            && known.quarantine_dialect.as_ref().is_none_or(|dialect| dialect.csv.is_some());
        let observer = Observer::new(&conventions, options, known);
        let (mut observed, mut sources, mut is_guess) = (ObservedTypes::default(), Vec::new(), false);
        let mut own_columns = Vec::new();
        let look_at = |object: &Arc<dyn Object>| {
            let surveyed = Source::detect(object, &observer, known).and_then(|source| {
                match survey(&source, &observer, look) {
                    // It has met subtotals, and now knows to add the object up first.
                    Err(Abort::SchemaMismatch) => Ok((survey(&source, &observer, look)?, source)),
                    surveyed => Ok((surveyed?, source)),
                }
            });
            surveyed.map_err(|abort| abort.at(&object.entry().location))
        };
        let take_in = |surveyed: Result<((ObservedTypes, bool), Source), ReadError>| {
            let ((mut seen, is_partial), source) = surveyed?;
            own_columns.push(seen.names().cloned().collect::<Vec<_>>());
            let folders = Folders::of(known, source.location(), &seen);
            folders.observe(&mut seen, &observer);
            if known.cdc(options) == Some(Cdc::Debezium) {
                cdc::observe_debezium(&mut seen, &observer);
            }
            observed.add(seen);
            if objects.len() > 1 {
                observer.check_width(observed.width()).map_err(|abort| abort.at(source.location()))?;
            }
            sources.push((source, folders));
            is_guess |= is_partial;
            Ok(())
        };
        // A large object keeps the cores busy by itself, and the files of a table share one open object.
        if known.is_existing_table || objects.iter().any(|object| object.entry().size > SMALL_BYTES) {
            objects.iter().map(look_at).try_for_each(take_in)?;
        } else {
            par_map_ordered(objects.iter(), |_| 0, look_at, take_in)?;
        }

        let delimiters = sources.iter().filter_map(|(source, _)| source.dialect.delimiter());
        let delimiter = delimiters.max_by_key(|&delimiter| (delimiter == ';', delimiter != ','));
        let planned = infer::plan(&observed, known, &conventions, delimiter, &first).and_then(|planned| {
            for ((source, _), names) in
                sources.iter().zip(&own_columns).filter(|(it, _)| !it.0.reader.is_sample())
            {
                check_kinship(names, &planned, known).map_err(|abort| abort.at(source.location()))?;
            }
            Ok(planned)
        });
        let planned = match planned {
            Ok(planned) if planned.is_stable || !is_guess => planned,
            Err(error) if !is_guess => return Err(error),
            _ => return Self::open_with(objects, options, known, Look::AtEverything),
        };
        let columns =
            if let ColumnType::Struct(columns) = &planned.root.kind { columns.clone() } else { Vec::new() };
        // An empty file says nothing about how the others are written.
        let first =
            sources.iter().zip(&own_columns).find(|(_, names)| !names.is_empty()).map(|(source, _)| source);
        let dialect =
            first.or(sources.first()).filter(|_| !planned.source_columns.is_empty()).map(|(first, _)| {
                let mut spellings = planned.spellings.clone();
                spellings.decimal.take_if(|_| first.dialect.csv.is_none());
                Dialect { spellings, ..first.dialect.clone() }
            });
        let (options, known, schema) = (options.clone(), known.clone(), Schema { columns });
        let opened =
            Opened { objects, options, known, conventions, sources, planned, schema, dialect, is_guess };
        Ok(Self { opened: opened.into(), needed: None, transforms: Vec::new() })
    }

    /// The columns of every batch: the stored ones first, then those that are new.
    pub fn schema(&self) -> &Schema {
        self.transforms.last().map_or(&self.opened.schema, |transform| &transform.schema)
    }

    /// The same records with each batch put through `apply`, after which they have the columns of `schema`.
    /// [`Self::retry_with_full_inference`] forgets this, so call it within that pass.
    #[must_use]
    pub fn map_batches(
        &self,
        schema: Schema,
        apply: impl Fn(&mut Batch) -> Result<(), ArrowError> + Send + Sync + 'static,
    ) -> Self {
        self.with_transform(Transform { schema, apply: Box::new(apply), is_by_column: false })
    }

    /// Like [`Self::map_batches`], for an `apply` that makes each column from itself alone. The columns that a reader
    /// does not need then stay unread.
    #[must_use]
    pub fn map_columns(
        &self,
        schema: Schema,
        apply: impl Fn(&mut Batch) -> Result<(), ArrowError> + Send + Sync + 'static,
    ) -> Self {
        self.with_transform(Transform { schema, apply: Box::new(apply), is_by_column: true })
    }

    fn with_transform(&self, transform: Transform) -> Self {
        let mut records = self.clone();
        records.transforms.push(Arc::new(transform));
        records
    }

    /// The same records for a reader that wants only these columns. The others may come out null.
    #[must_use]
    pub fn needing_only(&self, columns: &[usize]) -> Self {
        let may_narrow = self.opened.known.is_existing_table
            && self.transforms.iter().all(|transform| transform.is_by_column);
        Self { needed: may_narrow.then(|| columns.into()), ..self.clone() }
    }

    pub fn objects(&self) -> &[Arc<dyn Object>] {
        &self.opened.objects
    }

    /// How the first object is written, unless there is nothing in it.
    pub fn dialect(&self) -> Option<&Dialect> {
        self.opened.dialect.as_ref()
    }

    /// The objects that are written otherwise.
    pub fn other_dialects(&self) -> BTreeMap<Location, Dialect> {
        let Some(usual) = self.dialect() else { return BTreeMap::new() };
        let others =
            self.opened.sources.iter().filter(|(source, _)| {
                (source.dialect.format, &source.dialect.csv) != (usual.format, &usual.csv)
            });
        let with_spellings =
            |dialect: &Dialect| Dialect { spellings: usual.spellings.clone(), ..dialect.clone() };
        others.map(|(source, _)| (source.location().clone(), with_spellings(&source.dialect))).collect()
    }

    /// If a header has a new column in the place of a stored one: what to ask the dataset's owner.
    pub fn possible_rename(&self) -> Option<String> {
        let Opened { sources, planned, known, .. } = &*self.opened;
        let delimited = sources.iter().filter_map(|(source, _)| source.dialect.csv.as_ref());
        let mut headers = delimited.filter(|csv| csv.header && csv.log.is_none());
        headers.find_map(|csv| renames::question(&csv.names, &planned.root, known))
    }

    /// What all the values say of each column beyond its type. This may take a pass over them.
    pub fn traits(&self) -> Result<Vec<ColumnTraits>, ReadError> {
        Ok(if self.opened.is_guess {
            self.reopened()?.opened.planned.traits.clone()
        } else {
            self.opened.planned.traits.clone()
        })
    }

    fn reopened(&self) -> Result<Self, ReadError> {
        Self::open_with(
            self.opened.objects.clone(),
            &self.opened.options,
            &self.opened.known,
            Look::AtEverything,
        )
    }

    /// Runs `pass`. If it fails because the guessed schema was outgrown, it runs once more with the schema
    /// that all of the data calls for.
    pub fn retry_with_full_inference<T, E: From<ReadError>>(
        self,
        is_schema_mismatch: impl Fn(&E) -> bool,
        mut pass: impl FnMut(&Self) -> Result<T, E>,
    ) -> Result<T, E> {
        match pass(&self) {
            Err(error) if self.opened.is_guess && is_schema_mismatch(&error) => pass(&self.reopened()?),
            outcome => outcome,
        }
    }

    /// Reads every record. `map` gets each batch on any thread, and `fold` gets the results in order.
    pub fn scan<T: Send, E: From<ReadError> + Send>(
        &self,
        map: impl Fn(Batch) -> Result<T, E> + Sync,
        mut fold: impl FnMut(T) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let Opened { options, conventions, sources, planned, is_guess, .. } = &*self.opened;
        let conversion =
            Conversion { plan: &planned.root, conventions, limits: options.limits, is_guess: *is_guess };
        let widths = Widths { row: planned.root.width(), item: planned.root.widest_item() };
        let is_needed = |name: &str| match (&self.needed, planned.root.targets.get(name)) {
            (Some(needed), Some(Target::Field(column))) => needed.contains(column),
            (_, target) => target != Some(&Target::Ignored),
        };
        let splits = sources.iter().flat_map(|(source, folders)| {
            source
                .splits(options.limits, conventions, widths, &is_needed)
                .map(move |split| (source, folders, split))
        });
        let mut findings = Findings::default();
        par_map_ordered(
            splits.enumerate(),
            |(_, (.., split))| split.as_ref().map_or(0, |split| split.bytes(widths.row)),
            |(number, (source, folders, split))| {
                let decoded = || {
                    let (batch, mut found) = source.decode(split?, &conversion)?;
                    found.has_rows = batch.records.num_rows() + batch.rejected.len() > 0;
                    if let Some(record) =
                        batch.rejected.first().filter(|_| self.opened.known.is_existing_table)
                    {
                        return Err(Abort::Unreadable(format!(
                            "the record in line {} does not fit the table{}",
                            record.line,
                            record.failed_column().map_or_else(String::new, |column| format!(" in {column}"))
                        )));
                    }
                    let mut batch =
                        Batch { records: folders.fill(batch.records, &conversion)?, number, ..batch };
                    if self.opened.known.cdc(options) == Some(Cdc::Dms) {
                        cdc::place_dms(&mut batch)?;
                    }
                    Ok((batch, found))
                };
                let (batch, found) = decoded().map_err(|abort: Abort| abort.at(source.location()))?;
                let batch = self.transforms.iter().try_fold(batch, |batch, transform| transform.of(batch))?;
                Ok((map(batch)?, found))
            },
            |outcome: Result<_, E>| {
                let (mapped, found) = outcome?;
                findings.add(found);
                fold(mapped)
            },
        )?;
        Ok(self.summary(&findings))
    }

    fn summary(&self, findings: &Findings) -> Summary {
        let Opened { sources, planned, schema, .. } = &*self.opened;
        let of_sources: indexmap::IndexSet<_> =
            sources.iter().flat_map(|(source, _)| &source.notices).collect();
        let mut notices: Vec<_> = of_sources.into_iter().chain(&planned.notices).cloned().collect();
        let mut missing = Vec::new();
        planned.root.unobserved(&mut missing);
        missing.retain(|path| !findings.met.contains(*path));
        missing.retain(|path| !self.opened.known.never_arrives(path));
        if !missing.is_empty() && self.opened.dialect.is_some() {
            notices.push(format!("missing from the data, and so null: {}", listed(missing)));
        }
        if !findings.cut_times.is_empty() {
            notices.push(format!("times are cut to microseconds in {}", listed(&findings.cut_times)));
        }
        if !findings.coerced.is_empty() {
            notices.push(format!("the declared types of {} drop leading zeros, a `+` or last digits of some values; `string` keeps them", listed(&findings.coerced)));
        }
        if findings.empty_rows > 0 {
            notices.push(format!("skipped {}", counted(findings.empty_rows, "empty row")));
        }
        if findings.repeated_headers > 0 {
            notices.push(format!(
                "skipped {} where the header or a title came again",
                counted(findings.repeated_headers, "row")
            ));
        }
        if !findings.has_rows
            && !self.opened.known.is_existing_table
            && self.opened.options.cdc.is_none()
            && sources.iter().any(|(source, _)| source.has_text)
        {
            notices.push("it is not empty, but has no records".into());
        }
        let met_later = planned
            .root
            .children
            .iter()
            .enumerate()
            .filter(|(_, column)| findings.met.contains(&column.path));
        let positions = planned.source_columns.iter().copied().chain(met_later.map(|(position, _)| position));
        Summary {
            notices,
            wider: findings.wider.clone(),
            source_columns: positions.map(|position| schema.columns[position].name.clone()).collect(),
        }
    }
}

/// An object that has none of a dataset's columns is something else, such as the error page of a download.
fn check_kinship(names: &[String], planned: &Planned, known: &SchemaHints) -> Result<(), Abort> {
    let stored = known.stored.as_ref().map_or(0, |schema| schema.columns.len());
    let is_known = |name: &String| match planned.root.targets.get(name) {
        Some(&Target::Field(column)) => {
            column < stored || planned.root.children[column].basis == Basis::Declared
        }
        _ => false,
    };
    let is_new_object = !known.is_existing_table && known.quarantine_dialect.is_none();
    if !is_new_object || stored == 0 || names.is_empty() || names.iter().any(is_known) {
        return Ok(());
    }
    Err(Abort::OtherColumns(
        "it has none of the dataset's columns; if it belongs here, declare its own under `columns`".into(),
    ))
}

/// What an object holds, and whether that is known of its beginning only.
fn survey(source: &Source, observer: &Observer, look: Look) -> Result<(ObservedTypes, bool), Abort> {
    let mut observed = source.reader.columns(observer)?;
    observer.check_width(observed.width())?;
    let Some(reader) = source.reader.as_text() else { return Ok((observed, false)) };
    let widths = Widths { row: observed.width(), item: 0 };
    let mut splits = source.splits(observer.options.limits, observer.conventions, widths, &|_| true);
    par_map_ordered(
        splits.by_ref().take(if look == Look::AtBeginning { 1 } else { usize::MAX }),
        |split| split.as_ref().map_or(0, |split| split.bytes(0)),
        |split| match split? {
            Split::Text(chunk) => reader.observe(&chunk, observer),
            Split::Rows(_) | Split::Slice(_) => Ok(ObservedTypes::default()),
        },
        |seen| {
            observed.add(seen?);
            observer.check_width(observed.width())
        },
    )?;
    Ok((observed, splits.next().is_some()))
}
