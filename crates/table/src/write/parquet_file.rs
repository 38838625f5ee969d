use std::cmp::Ordering;
use std::io::{self, Write};

use arrow::array::{AsArray, RecordBatch, StructArray};
use arrow::datatypes::SchemaRef;
use lakegate_context::Result;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::ColumnPath;

/// A row group is kept in memory until it is complete.
const ROW_GROUP_BYTES: usize = 32 << 20;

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

pub struct ParquetFile<W: Write + Send>(ArrowWriter<Lent<W>>);

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, schema: SchemaRef) -> Result<Self> {
        Self::encoded(out, &Encoding::for_records_like(&RecordBatch::new_empty(schema))?)
    }

    pub fn encoded(out: W, Encoding { schema, options, .. }: &Encoding) -> Result<Self> {
        Ok(Self(ArrowWriter::try_new_with_options(Lent(Some(out)), schema.clone(), options.clone())?))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch)?;
        if self.0.memory_size() > ROW_GROUP_BYTES { self.end_row_group() } else { Ok(()) }
    }

    pub fn rows(&self) -> u64 {
        let flushed: i64 = self.0.flushed_row_groups().iter().map(|group| group.num_rows()).sum();
        flushed.cast_unsigned() + self.0.in_progress_rows() as u64
    }

    /// Adds to the footer.
    pub(crate) fn note(&mut self, key: &str, value: &str) {
        self.0.append_key_value_metadata(KeyValue::new(key.to_owned(), value.to_owned()));
    }

    pub(crate) fn row_groups(&self) -> usize {
        self.0.flushed_row_groups().len()
    }

    pub(crate) fn end_row_group(&mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }

    pub fn finish(mut self) -> Result<W> {
        self.0.finish()?;
        Ok(self.0.inner_mut().0.take().expect("only `finish` takes the output back"))
    }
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
