//! The text in which a good record goes on: as it was sent, but for the columns that the dataset changes.
//!
//! Its target knows nothing of the table's types and columns, so those must not show in the rest.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use indexmap::IndexMap;
use lakegate_config::Dataset;
use lakegate_context::{Error, Result};
use lakegate_model::{ColumnType, Format, OnNewColumn, Schema, find_column, tag_columns};
use lakegate_pipeline::RoutedBatch;
use lakegate_reader::JsonRows;
use serde_json::value::RawValue;

type Members<'a> = IndexMap<String, &'a RawValue>;

#[derive(Clone)]
pub(crate) struct Shape {
    columns: Vec<(String, Fate)>,
    /// Nothing changes, so not even a record's keys have to be looked at.
    is_as_sent: bool,
    has_tags: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    AsSent,
    Typed,
    LeftOut,
}

impl Shape {
    pub(crate) fn of(dataset: &Dataset, schema: &Schema, has_tags: bool) -> Self {
        let ignores_new = dataset.on_new_column == OnNewColumn::Ignore;
        let cleaned = dataset.clean.iter().map(|step| step.column.as_str());
        let ignored = dataset.ignore_columns.iter().map(String::as_str);
        let paths: Vec<_> =
            cleaned.chain(dataset.aliases.groups().flatten()).chain(ignored.clone()).collect();
        let roots = paths.iter().flat_map(|path| [path, path.split('.').next().unwrap_or_default()]);
        let fate = |name: &str, kind: &ColumnType| match kind {
            _ if find_column(ignored.clone(), name).is_some() => Fate::LeftOut,
            _ if find_column(roots.clone(), name).is_some() || dataset.read.format == Some(Format::Csv) => {
                Fate::Typed
            }
            ColumnType::Struct(_) | ColumnType::Array(_) if ignores_new => Fate::Typed,
            _ => Fate::AsSent,
        };
        let columns = schema.columns.iter().map(|it| (it.name.clone(), fate(&it.name, &it.kind))).collect();
        Self { columns, is_as_sent: paths.is_empty() && !ignores_new && !has_tags, has_tags }
    }

    /// That of each record that has passed.
    pub(crate) fn texts(&self, routed: &RoutedBatch) -> Result<Vec<Vec<u8>>> {
        let sent = |row| routed.batch.raw(row).unwrap_or_default();
        if self.is_as_sent {
            return Ok(routed.curated.set_indices().map(|row| sent(row).to_vec()).collect());
        }
        let typed = self.typed(routed)?;
        let mut rows = typed.as_ref().map(JsonRows::new).transpose()?;
        let mut known = HashMap::new();
        let mut column_of = |key: &String| {
            let names = self.columns.iter().map(|(name, _)| name.as_str());
            *known.entry(key.clone()).or_insert_with(|| Some(&self.columns[find_column(names, key)?]))
        };
        let text = |row| {
            let mut json = Vec::new();
            rows.iter_mut().for_each(|rows| rows.write(row, &mut json));
            // CSV has no members, and neither has a record without changed columns.
            let [sent, mut changed]: [Members; 2] =
                [sent(row), &json].map(|it| serde_json::from_slice(it).unwrap_or_default());
            let mut members = Members::new();
            for (key, value) in sent {
                match column_of(&key) {
                    Some((_, Fate::AsSent)) => members.extend([(key, value)]),
                    Some((name, Fate::Typed)) => members.extend(changed.shift_remove_entry(name)),
                    Some((_, Fate::LeftOut)) | None => {}
                }
            }
            members.extend(changed);
            serde_json::to_vec(&members).map_err(|error| Error::Encode(error.to_string()))
        };
        routed.curated.set_indices().map(text).collect()
    }

    fn typed(&self, routed: &RoutedBatch) -> Result<Option<RecordBatch>> {
        let own = self
            .columns
            .iter()
            .zip(routed.batch.records.columns())
            .filter(|((_, fate), _)| *fate == Fate::Typed);
        let mut columns: Vec<_> = own.map(|((name, _), values)| (name.clone(), values.clone())).collect();
        if self.has_tags {
            columns.extend(
                tag_columns().into_iter().map(|column| column.name).zip(routed.outcomes.tag_columns()),
            );
        }
        Ok((!columns.is_empty()).then(|| RecordBatch::try_from_iter(columns)).transpose()?)
    }
}
