use std::cmp::Ordering;
use std::io::{self, Write};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::panic::resume_unwind;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{iter, thread};

use arrow::array::{AsArray, RecordBatch, StructArray};
use arrow::datatypes::SchemaRef;
use lakegate_context::Result;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{
    DEFAULT_MAX_ROW_GROUP_ROW_COUNT, EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;

/// A row group is kept in memory until it is complete. With more columns it may be larger, so that their chunks are
/// still worth a request.
const ROW_GROUP_BYTES: RangeInclusive<usize> = 16 << 20..=32 << 20;
const COLUMN_CHUNK_BYTES: usize = 512 << 10;

/// Fewer are encoded sooner than a thread has started.
const VALUES_PER_THREAD: usize = 20_000;

/// A first batch this long shows how the values are ordered, and a shorter one belongs to a small object.
const TELLING_ROWS: usize = 2000;

/// With more columns, dictionaries take too much memory before they have a value, and a column's share of a row
/// group is one page, which needs no index.
const WIDE: usize = 500;

/// How the files of some records are written. It is worked out once, however many files there are.
pub struct Encoding {
    pub schema: SchemaRef,
    /// The column chunks of one row group.
    pub(crate) width: usize,
    options: ArrowWriterOptions,
}

impl Encoding {
    pub fn for_records_like(first: &RecordBatch) -> Result<Self> {
        let (schema, mut shuffled) = (first.schema(), Vec::new());
        if first.num_rows() >= TELLING_ROWS {
            find_shuffled_text(&first.clone().into(), &[], &mut shuffled);
        }
        let columns = ArrowSchemaConverter::new().convert(&schema)?;
        let width = columns.num_columns();
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(width <= WIDE)
            .set_statistics_enabled(if width > WIDE {
                EnabledStatistics::Chunk
            } else {
                EnabledStatistics::Page
            })
            .set_offset_index_disabled(width > WIDE)
            .set_compression(Compression::SNAPPY)
            // A column with more distinct values than this gains little from a dictionary, and hashing them is slow.
            .set_dictionary_page_size_limit(128 << 10)
            .set_write_batch_size(8192);
        // The least and greatest of shuffled texts rule no page out, and finding them takes a tenth of a run.
        let without_bounds = |properties: WriterPropertiesBuilder, path| {
            properties.set_column_statistics_enabled(path, EnabledStatistics::None)
        };
        let properties = shuffled.into_iter().fold(properties, without_bounds).build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        Ok(Self { schema, width, options: options.with_parquet_schema(columns) })
    }
}

pub struct ParquetFile<W: Write + Send> {
    file: SerializedFileWriter<Lent<W>>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// The open row group, which has a writer for each leaf.
    columns: Vec<ArrowColumnWriter>,
    open_rows: usize,
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, schema: SchemaRef) -> Result<Self> {
        Self::encoded(out, &Encoding::for_records_like(&RecordBatch::new_empty(schema))?)
    }

    pub fn encoded(out: W, Encoding { schema, options, .. }: &Encoding) -> Result<Self> {
        let writer = ArrowWriter::try_new_with_options(Lent(Some(out)), schema.clone(), options.clone())?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(Self { file, factory, schema: schema.clone(), columns: Vec::new(), open_rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        if self.open_rows == 0 {
            self.columns = self.factory.create_column_writers(self.row_groups())?;
        }
        let mut leaves = Vec::with_capacity(self.columns.len());
        for (field, column) in self.schema.fields().iter().zip(batch.columns()) {
            leaves.extend(compute_leaves(field, column)?);
        }
        let threads = (batch.num_rows() * leaves.len() / VALUES_PER_THREAD).min(leaves.len());
        encode_columns(self.columns.iter_mut().zip(leaves), threads)?;
        self.open_rows += batch.num_rows();

        let bytes: usize = self.columns.iter().map(ArrowColumnWriter::memory_size).sum();
        let room =
            (self.columns.len() * COLUMN_CHUNK_BYTES).clamp(*ROW_GROUP_BYTES.start(), *ROW_GROUP_BYTES.end());
        if bytes > room || self.open_rows >= DEFAULT_MAX_ROW_GROUP_ROW_COUNT {
            self.end_row_group()
        } else {
            Ok(())
        }
    }

    pub fn rows(&self) -> u64 {
        let flushed: i64 = self.file.flushed_row_groups().iter().map(|group| group.num_rows()).sum();
        flushed.cast_unsigned() + self.open_rows as u64
    }

    /// Adds to the footer.
    pub(crate) fn note(&mut self, key: &str, value: &str) {
        self.file.append_key_value_metadata(KeyValue::new(key.to_owned(), value.to_owned()));
    }

    pub(crate) fn row_groups(&self) -> usize {
        self.file.flushed_row_groups().len()
    }

    pub(crate) fn end_row_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.open_rows) > 0 {
            let mut group = self.file.next_row_group()?;
            self.columns.drain(..).try_for_each(|column| column.close()?.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        self.end_row_group()?;
        self.file.finish()?;
        Ok(self.file.inner_mut().0.take().expect("only `finish` takes the output back"))
    }
}

/// Encodes and compresses on up to so many `threads`, this one among them.
fn encode_columns<'a>(
    columns: impl Iterator<Item = (&'a mut ArrowColumnWriter, ArrowLeafColumn)> + Send,
    threads: usize,
) -> parquet::errors::Result<()> {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    let columns = Mutex::new(columns);
    let work = || {
        let next = || columns.lock().unwrap_or_else(PoisonError::into_inner).next();
        iter::from_fn(next).try_for_each(|(writer, leaf)| writer.write(&leaf))
    };
    thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).take_while(|helper| *helper < *CORES).map(|_| scope.spawn(work)).collect();
        let own = work();
        helpers
            .into_iter()
            .try_for_each(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .and(own)
    })
}

/// The text columns, at any depth of structs, whose values go up and down rather than mostly one way.
fn find_shuffled_text(columns: &StructArray, parents: &[String], found: &mut Vec<ColumnPath>) {
    for (name, column) in columns.column_names().into_iter().zip(columns.columns()) {
        let path = [parents, &[name.to_owned()]].concat();
        if let Some(fields) = column.as_struct_opt() {
            find_shuffled_text(fields, &path, found);
        } else if let Some(texts) = column.as_string_opt::<i32>() {
            let texts: Vec<_> = texts.iter().flatten().take(TELLING_ROWS).collect();
            let steps = |way| texts.windows(2).filter(|pair| pair[0].cmp(pair[1]) == way).count();
            if steps(Ordering::Less).min(steps(Ordering::Greater)) > TELLING_ROWS / 100 {
                found.push(ColumnPath::new(path));
            }
        }
    }
}

/// An output that can be taken back. The library's own way to do that turns a full disk into mere text.
struct Lent<W>(Option<W>);

impl<W: Write> Write for Lent<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.as_mut().map_or(Ok(0), |out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.as_mut().map_or(Ok(()), Write::flush)
    }
}
