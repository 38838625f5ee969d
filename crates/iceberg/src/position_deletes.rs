//! Writing a file of position deletes, for a table without partitions.

use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema};
use lakegate_context::Result;
use lakegate_model::Location;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::read::LiveFile;
use crate::spec::manifest::{Content, DataFile, Metrics};
use crate::spec::metadata::uri;
use crate::table::Table;

const COLUMNS: [(&str, DataType, i32); 2] =
    [("file_path", DataType::Utf8, 2_147_483_546), ("pos", DataType::Int64, 2_147_483_545)];
const BATCH_ROWS: usize = 8192;

impl Table<'_> {
    /// Each file comes with its positions, in order. None if there are none.
    pub fn write_deletes(
        &self,
        target: &Location,
        mut deletes: Vec<(&LiveFile, Vec<u64>)>,
    ) -> Result<Option<DataFile>> {
        deletes.retain(|(_, positions)| !positions.is_empty());
        deletes.sort_by(|(a, _), (b, _)| a.file.path.cmp(&b.file.path));
        let Some(spec_id) = deletes.first().map(|(live, _)| live.file.spec_id) else { return Ok(None) };
        let field = |(name, kind, id): (&str, _, i32)| {
            Field::new(name, kind, false)
                .with_metadata([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())])
        };
        let schema = Arc::new(Schema::new(Vec::from(COLUMNS.map(field))));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(Vec::new(), Arc::clone(&schema), options)?;
        for (live, positions) in &deletes {
            for positions in positions.chunks(BATCH_ROWS) {
                let paths = StringArray::from_iter_values(positions.iter().map(|_| &live.file.path));
                let positions = Int64Array::from_iter_values(positions.iter().map(|it| it.cast_signed()));
                writer.write(&RecordBatch::try_new(
                    Arc::clone(&schema),
                    vec![Arc::new(paths), Arc::new(positions)],
                )?)?;
            }
        }
        let content = writer.into_inner()?;
        let size = content.len() as u64;
        self.environment.store.put(target, content.into(), lakegate_store::PutMode::Overwrite)?;
        Ok(Some(DataFile {
            content: Content::PositionDeletes,
            path: uri(target),
            format: "PARQUET".to_owned(),
            spec_id,
            partition: Vec::new(),
            rows: deletes.iter().map(|(_, positions)| positions.len() as u64).sum(),
            size,
            metrics: Metrics::default(),
        }))
    }
}
