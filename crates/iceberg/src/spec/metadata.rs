//! `metadata.json`: one version of a table.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use chrono::{DateTime, Utc};
use lakegate_context::{Error, Result};
use lakegate_model::{Column, Location};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Rest;
use super::partition::{PartitionRule, Spec, SpecField, Transform};
use super::schema::{Primitive, Schema};

pub(crate) const MAIN: &str = "main";
pub(crate) const DEFAULT_ORDER: &str = "default-sort-order-id";

pub(crate) fn unsorted() -> Value {
    json!({"order-id": 0, "fields": []})
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Metadata {
    pub(crate) format_version: u8,
    #[serde(default)]
    pub table_uuid: String,
    pub(crate) location: String,
    #[serde(default)]
    pub(crate) last_sequence_number: i64,
    pub(crate) last_updated_ms: i64,
    pub(crate) last_column_id: i32,
    pub(crate) schemas: Vec<Schema>,
    pub(crate) current_schema_id: i32,
    pub(crate) partition_specs: Vec<Spec>,
    pub(crate) default_spec_id: i32,
    pub(crate) last_partition_id: i32,
    #[serde(default)]
    pub properties: BTreeMap<String, String>,
    /// Some writers say -1 for none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) current_snapshot_id: Option<i64>,
    #[serde(default)]
    pub snapshots: Vec<Snapshot>,
    #[serde(default)]
    pub(crate) snapshot_log: Vec<LoggedSnapshot>,
    #[serde(default)]
    pub(crate) metadata_log: Vec<LoggedMetadata>,
    #[serde(default)]
    pub(crate) refs: BTreeMap<String, Reference>,
    #[serde(flatten)]
    pub(crate) rest: Rest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    pub snapshot_id: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_snapshot_id: Option<i64>,
    #[serde(default)]
    pub sequence_number: i64,
    pub(crate) timestamp_ms: i64,
    pub(crate) manifest_list: String,
    #[serde(default)]
    pub summary: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) schema_id: Option<i32>,
}

/// A branch or a tag.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Reference {
    pub(crate) snapshot_id: i64,
    #[serde(flatten)]
    pub(crate) rest: Rest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct LoggedSnapshot {
    pub(crate) snapshot_id: i64,
    pub(crate) timestamp_ms: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct LoggedMetadata {
    pub(crate) metadata_file: String,
    pub(crate) timestamp_ms: i64,
}

impl Snapshot {
    pub fn committed_at(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.timestamp_ms).unwrap_or_default()
    }
}

impl Metadata {
    /// Of a table that has no columns yet.
    pub fn new(folder: &Location) -> Self {
        let unsorted = [("sort-orders", json!([unsorted()])), (DEFAULT_ORDER, json!(0))];
        Self {
            format_version: 2,
            table_uuid: uuid::Uuid::new_v4().to_string(),
            location: uri(folder),
            last_sequence_number: 0,
            last_updated_ms: 0,
            last_column_id: 0,
            schemas: Vec::new(),
            current_schema_id: 0,
            partition_specs: Vec::new(),
            default_spec_id: 0,
            last_partition_id: 999,
            properties: BTreeMap::new(),
            current_snapshot_id: None,
            snapshots: Vec::new(),
            snapshot_log: Vec::new(),
            metadata_log: Vec::new(),
            refs: BTreeMap::new(),
            rest: unsorted.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
        }
    }

    pub(crate) fn decode(content: &[u8], file: &Location) -> Result<Self> {
        let mut unpacked = Vec::new();
        let is_packed = file.name().contains(".gz")
            && flate2::read::GzDecoder::new(content).read_to_end(&mut unpacked).is_ok();
        let json = serde_json::from_slice(if is_packed { &unpacked } else { content });
        Self::from_json(json.map_err(|cause| unreadable(file, &cause))?, file)
    }

    pub(crate) fn from_json(mut json: Value, table: &dyn std::fmt::Display) -> Result<Self> {
        if let Some(version @ 3..) = json["format-version"].as_u64() {
            return Err(Error::Invalid(format!(
                "`{table}` is of Iceberg's format version {version}, and lakegate knows versions 1 and 2; use another \
                 engine for it"
            )));
        }
        if json["format-version"] == 1 {
            complete_version_1(&mut json);
        }
        let metadata: Self = serde_json::from_value(json).map_err(|cause| unreadable(table, &cause))?;
        match metadata.current_snapshot_id.filter(|id| *id != -1 && metadata.current().is_none()) {
            Some(id) => Err(unreadable(table, &format!("it lacks its current snapshot, {id}"))),
            None => Ok(metadata),
        }
    }

    pub fn current(&self) -> Option<&Snapshot> {
        self.snapshot(self.current_snapshot_id?)
    }

    pub fn snapshot(&self, id: i64) -> Option<&Snapshot> {
        self.snapshots.iter().find(|snapshot| snapshot.snapshot_id == id)
    }

    /// The snapshot that was the current one at `time`, unless it has expired.
    pub fn snapshot_at(&self, time: DateTime<Utc>) -> Option<&Snapshot> {
        self.snapshot(
            self.snapshot_log.iter().rfind(|it| it.timestamp_ms <= time.timestamp_millis())?.snapshot_id,
        )
    }

    /// The tags, and the branches other than `main`.
    pub fn other_refs(&self) -> impl Iterator<Item = (&str, &Snapshot)> {
        let others = self.refs.iter().filter(|(name, _)| *name != MAIN);
        others.filter_map(|(name, reference)| Some((name.as_str(), self.snapshot(reference.snapshot_id)?)))
    }

    pub fn schema(&self) -> Schema {
        self.schemas
            .iter()
            .find(|schema| schema.schema_id == self.current_schema_id)
            .cloned()
            .unwrap_or_default()
    }

    /// The columns that the table had then.
    pub fn schema_of(&self, snapshot: &Snapshot) -> Schema {
        let then = self.schemas.iter().find(|schema| Some(schema.schema_id) == snapshot.schema_id);
        then.cloned().unwrap_or_else(|| self.schema())
    }

    /// The dotted paths that fields have had, each with the one that it has now.
    pub fn renames(&self) -> BTreeSet<(String, String)> {
        let now = self.schema().paths();
        let renamed =
            |(id, former)| Some((former, now.get(&id)?.clone())).filter(|(former, now)| former != now);
        self.schemas.iter().flat_map(Schema::paths).filter_map(renamed).collect()
    }

    /// Why lakegate cannot write to the table, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        (self.format_version == 1).then(|| "format version 1".to_owned()).or_else(|| self.schema().obstacle())
    }

    /// Adds the columns and fields that the table lacks.
    pub fn grow(&mut self, columns: &[Column]) -> Result<()> {
        let grown = self.schema().grown(columns, &mut self.last_column_id);
        self.use_schema(grown)
    }

    /// Makes `columns` the table's only ones. Every file has to be rewritten in the same commit.
    pub fn replace_columns(&mut self, columns: &[Column]) -> Result<()> {
        let replaced = self.schema().replaced(columns, &mut self.last_column_id);
        self.use_schema(replaced)?;
        self.unsort_if_dangling();
        Ok(())
    }

    /// Java refuses a table whose default sort order reads a column that is gone.
    fn unsort_if_dangling(&mut self) {
        let (schema, default) = (self.schema(), self.rest.get(DEFAULT_ORDER).cloned().unwrap_or_default());
        let Some(orders) = self.rest.get_mut("sort-orders").and_then(Value::as_array_mut) else { return };
        let fields =
            orders.iter().filter(|it| it["order-id"] == default).filter_map(|it| it["fields"].as_array());
        if fields
            .flatten()
            .filter_map(|field| field["source-id"].as_i64())
            .all(|id| schema.field(id as i32).is_some())
        {
            return;
        }
        if orders.iter().all(|order| order["order-id"] != 0) {
            orders.push(unsorted());
        }
        self.rest.insert(DEFAULT_ORDER.to_owned(), 0.into());
    }

    fn use_schema(&mut self, schema: Result<Schema, String>) -> Result<()> {
        let mut schema = schema.map_err(|clash| {
            Error::Displaced(format!(
                "the Iceberg table in `{}` has {clash}; restore the column's type there, or declare it under `columns` \
                 and use `lakegate migrate`",
                self.location
            ))
        })?;
        if let Some(known) = self.schemas.iter().find(|known| known.fields == schema.fields) {
            self.current_schema_id = known.schema_id;
            return Ok(());
        }
        schema.schema_id = self.schemas.iter().map(|known| known.schema_id + 1).max().unwrap_or(0);
        schema.rest.insert("type".into(), "struct".into());
        self.current_schema_id = schema.schema_id;
        self.schemas.push(schema);
        Ok(())
    }

    /// The id of the spec with these fields. One that the table lacks is added, and is its default from then on.
    pub fn spec_for(&mut self, rules: &[PartitionRule]) -> Result<i32> {
        let (schema, mut fields) = (self.schema(), Vec::new());
        for PartitionRule { source, transform } in rules {
            let source_id =
                schema.id_of(source).ok_or_else(|| Error::Encode(format!("no column {source:?}")))?;
            let mut known = self.partition_specs.iter().flat_map(|spec| &spec.fields);
            let known =
                known.find(|known| (known.source_id, &known.transform) == (source_id, transform)).cloned();
            fields.push(known.unwrap_or_else(|| {
                self.last_partition_id += 1;
                let mut name = source.join("_");
                if *transform != Transform::Identity {
                    name = format!("{name}_by_{}", transform.to_string().replace('[', "_").replace(']', ""));
                    // Only an identity may have the name of a column.
                    while schema.id_of(&[&name]).is_some() {
                        name.push('_');
                    }
                }
                SpecField { source_id, field_id: self.last_partition_id, name, transform: transform.clone() }
            }));
        }
        if let Some(known) = self.partition_specs.iter().find(|known| known.fields == fields) {
            return Ok(known.spec_id);
        }
        self.default_spec_id = self.partition_specs.iter().map(|known| known.spec_id + 1).max().unwrap_or(0);
        self.partition_specs.push(Spec { spec_id: self.default_spec_id, fields });
        Ok(self.default_spec_id)
    }

    /// Whether some spec reads a column that is gone. Several engines fail on such a table.
    pub fn has_dangling_spec(&self) -> bool {
        let schema = self.schema();
        self.partition_specs
            .iter()
            .flat_map(|spec| &spec.fields)
            .any(|it| schema.field(it.source_id).is_none())
    }

    /// Removes the other specs, which no snapshot may use any more.
    pub fn keep_only_spec(&mut self, id: i32) {
        self.partition_specs.retain(|spec| spec.spec_id == id);
        self.default_spec_id = id;
    }

    pub fn move_to(&mut self, folder: &Location) {
        self.location = uri(folder);
        self.metadata_log.clear();
    }

    /// The fields of a spec, each with the type of its values.
    pub(crate) fn partition_type(&self, spec_id: i32) -> Result<Vec<(&SpecField, Primitive)>> {
        let lacks = || unreadable(&self.location, &format!("it lacks a part of partition spec {spec_id}"));
        let spec = self.partition_specs.iter().find(|spec| spec.spec_id == spec_id).ok_or_else(lacks)?;
        let source = |id| self.schemas.iter().rev().find_map(|schema| schema.field(id)?.primitive());
        let typed =
            spec.fields.iter().map(|field| Some((field, field.transform.result(source(field.source_id)?))));
        typed.collect::<Option<_>>().ok_or_else(lacks)
    }
}

/// Version 1 may have a single schema and a single spec, without ids.
fn complete_version_1(metadata: &mut Value) {
    if metadata["schemas"].is_null() && metadata["schema"].is_object() {
        metadata["schema"]["schema-id"] = 0.into();
        metadata["schemas"] = json!([metadata["schema"]]);
        metadata["current-schema-id"] = 0.into();
    }
    if metadata["partition-specs"].is_null() {
        metadata["partition-specs"] = json!([{"spec-id": 0, "fields": metadata["partition-spec"]}]);
        metadata["default-spec-id"] = 0.into();
    }
    let mut last_id = metadata["last-partition-id"].as_i64().unwrap_or(999);
    for spec in metadata["partition-specs"].as_array_mut().into_iter().flatten() {
        let fields = spec.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
        for (id, field) in (1000..).zip(fields.filter_map(Value::as_object_mut)) {
            last_id = last_id.max(field.entry("field-id").or_insert(id.into()).as_i64().unwrap_or(id));
        }
    }
    metadata["last-partition-id"] = last_id.into();
}

pub(crate) fn unreadable(file: &dyn std::fmt::Display, cause: &dyn std::fmt::Display) -> Error {
    Error::Corrupt(format!("`{file}` is not valid Iceberg metadata ({cause}); restore it"))
}

/// Paths in a table are literal, so nothing is escaped.
pub(crate) fn uri(location: &Location) -> String {
    let scheme = if matches!(location, Location::Local(_)) { "file://" } else { "" };
    format!("{scheme}{}", location.to_string().trim_end_matches('/'))
}

pub(crate) fn locate(uri: &str) -> Result<Location> {
    let path = match uri.split_once(':') {
        Some(("file", path)) => format!("/{}", path.trim_start_matches('/')),
        Some(("s3a" | "s3n", path)) => format!("s3:{path}"),
        _ => uri.to_owned(),
    };
    Location::Local("/".into()).resolve(&path).map_err(Error::Invalid)
}
