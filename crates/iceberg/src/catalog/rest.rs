//! A table in a catalog that speaks Iceberg's REST protocol. The server writes the metadata, from a list of updates.

use std::collections::BTreeMap;

use lakegate_context::{Environment, Error, Result};
use lakegate_model::RestCatalog;
use lakegate_model::services::{Method, Reply, TableName};
use serde_json::{Value, json};

use crate::spec::metadata::{DEFAULT_ORDER, MAIN, Metadata, unsorted};
use crate::table::Table;

/// The reply has a status of success, or one of `expected`.
fn call(
    environment: &Environment,
    server: &RestCatalog,
    (method, path, body): (Method, String, Value),
    expected: &[u16],
) -> Result<Reply> {
    let unreachable =
        || Error::Invalid(format!("this program has no way to the catalog at `{}`", server.url));
    let client = environment.rest.as_ref().ok_or_else(unreachable)?;
    client.call(server, method, &path, &body, expected).map_err(Error::Catalog)
}

/// Both parts of a name are made of letters, digits, `_` and `-`.
fn path_of(name: &TableName) -> String {
    format!("namespaces/{}/tables/{}", name.database, name.name)
}

pub(super) fn load<'a>(
    environment: &'a Environment,
    server: &RestCatalog,
    name: &TableName,
) -> Result<Option<Table<'a>>> {
    let Reply { status, mut body } =
        call(environment, server, (Method::Get, path_of(name), Value::Null), &[404])?;
    if status == 404 {
        return Ok(None);
    }
    let metadata = Metadata::from_json(body.get_mut("metadata").map(Value::take).unwrap_or_default(), name)?;
    let version = body["metadata-location"].as_str().unwrap_or(&metadata.location).to_owned();
    Table::new(environment, metadata, Some(version)).map(Some)
}

pub(super) fn create(
    environment: &Environment,
    server: &RestCatalog,
    name: &TableName,
    table: &Metadata,
) -> Result<()> {
    let spec = table.partition_specs.iter().find(|spec| spec.spec_id == table.default_spec_id);
    let mut request = json!({
        "name": name.name, "schema": table.schema(), "partition-spec": spec, "properties": {"format-version": "2"},
    });
    // These may say whose table it is, which must hold from its first moment.
    for (key, value) in table.properties.iter().filter(|(key, _)| key.starts_with("lakegate.")) {
        request["properties"][key] = value.as_str().into();
    }
    // S3 Tables chooses the place itself.
    if server.sigv4.as_deref() != Some("s3tables") {
        request["location"] = table.location.as_str().into();
    }
    let namespace = format!("namespaces/{}", name.database);
    if call(environment, server, (Method::Get, namespace.clone(), Value::Null), &[403, 404])?.status == 404 {
        call(
            environment,
            server,
            (Method::Post, "namespaces".into(), json!({"namespace": [name.database]})),
            &[409],
        )?;
    }
    call(environment, server, (Method::Post, format!("{namespace}/tables"), request), &[409]).map(drop)
}

pub(super) fn swap(base: &Table, server: &RestCatalog, name: &TableName, next: &Metadata) -> Result<()> {
    let old = &base.metadata;
    let mut requirements = vec![
        json!({"type": "assert-table-uuid", "uuid": old.table_uuid}),
        json!({"type": "assert-ref-snapshot-id", "ref": MAIN, "snapshot-id": old.current().map(|it| it.snapshot_id)}),
        json!({"type": "assert-current-schema-id", "current-schema-id": old.current_schema_id}),
    ];
    if next.last_column_id != old.last_column_id {
        requirements.push(
            json!({"type": "assert-last-assigned-field-id", "last-assigned-field-id": old.last_column_id}),
        );
    }
    if next.default_spec_id != old.default_spec_id {
        requirements.push(json!({"type": "assert-default-spec-id", "default-spec-id": old.default_spec_id}));
    }
    let identifier = json!({"namespace": [name.database], "name": name.name});
    let request =
        json!({"identifier": identifier, "requirements": requirements, "updates": updates(old, next)});
    call(base.environment, server, (Method::Post, path_of(name), request), &[409]).map(drop)
}

pub(super) fn drop_table(environment: &Environment, server: &RestCatalog, name: &TableName) -> Result<()> {
    // S3 Tables drops a table only with its files.
    let path = format!("{}?purgeRequested={}", path_of(name), server.sigv4.as_deref() == Some("s3tables"));
    call(environment, server, (Method::Delete, path, Value::Null), &[404]).map(drop)
}

/// What makes `next` of `old`. An id of -1 stands for what the same request has just added.
fn updates(old: &Metadata, next: &Metadata) -> Vec<Value> {
    let mut updates = Vec::new();
    let mut update = |action: &str, mut fields: Value| {
        fields["action"] = action.into();
        updates.push(fields);
    };
    if next.location != old.location {
        update("set-location", json!({"location": next.location}));
    }
    if next.rest.get(DEFAULT_ORDER) != old.rest.get(DEFAULT_ORDER) {
        update("add-sort-order", json!({"sort-order": unsorted()}));
        update("set-default-sort-order", json!({"sort-order-id": 0}));
    }
    if next.current_schema_id != old.current_schema_id {
        let is_new = old.schemas.iter().all(|schema| schema.schema_id != next.current_schema_id);
        if is_new {
            update("add-schema", json!({"schema": next.schema(), "last-column-id": next.last_column_id}));
        }
        update("set-current-schema", json!({"schema-id": if is_new { -1 } else { next.current_schema_id }}));
    }
    let new_specs =
        Vec::from_iter(next.partition_specs.iter().filter(|spec| !old.partition_specs.contains(spec)));
    new_specs.iter().for_each(|spec| update("add-spec", json!({"spec": spec})));
    if next.default_spec_id != old.default_spec_id {
        update(
            "set-default-spec",
            json!({"spec-id": if new_specs.is_empty() { next.default_spec_id } else { -1 }}),
        );
    }
    if let Some(snapshot) = next.current().filter(|snapshot| old.snapshot(snapshot.snapshot_id).is_none()) {
        update("add-snapshot", json!({"snapshot": snapshot}));
        let mut branch = json!(next.refs.get(MAIN));
        branch["ref-name"] = MAIN.into();
        update("set-snapshot-ref", branch);
    }
    // Some servers take only one at a time.
    for id in
        old.snapshots.iter().map(|snapshot| snapshot.snapshot_id).filter(|id| next.snapshot(*id).is_none())
    {
        update("remove-snapshots", json!({"snapshot-ids": [id]}));
    }
    let removed = old.partition_specs.iter().filter(|spec| !next.partition_specs.contains(spec));
    let removed: Vec<_> = removed.map(|spec| spec.spec_id).collect();
    if !removed.is_empty() {
        update("remove-partition-specs", json!({"spec-ids": removed}));
    }
    let changed = next.properties.iter().filter(|(key, value)| old.properties.get(*key) != Some(value));
    let changed: BTreeMap<_, _> = changed.collect();
    if !changed.is_empty() {
        update("set-properties", json!({"updates": changed}));
    }
    updates
}
