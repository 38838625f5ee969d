//! An Iceberg table that holds each key of another table once.

use chrono::{DateTime, Utc};
use lakegate_dqdl::Ruleset;
use lakegate_model::services::{SqlDialect, SqlEngine, TableName};
use lakegate_model::{Cdc, Column, ColumnType, Location, find_column};
use lakegate_rules::Context;
use lakegate_rules::pushdown::{Pushdown, PushdownError};
pub use lakegate_upsert::Merged;

use crate::pushdown::spark::Translator;
use crate::pushdown::table::{Table, TableColumn, qualified};
use crate::pushdown::{RemoteError, quote, scan};

/// Athena is reported to fail a `MERGE` with two clauses from 322 columns on.
const MAX_COLUMNS_FOR_TWO_CLAUSES: usize = 300;

const IS_DELETE: &str = "\"lakegate delete\"";

#[derive(Debug, Clone)]
pub struct Upsert {
    /// The table that has every delivery.
    pub source: TableName,
    /// The Iceberg table, which is created if it does not exist.
    pub target: TableName,
    /// Trino's catalog of the target, if it is not that of the source.
    pub catalog: Option<String>,
    /// The folder of a new target. Athena needs one; Trino defaults to that of the schema.
    pub location: Option<Location>,
    pub key: Vec<String>,
    /// Of the records with one key, that with the greatest value here wins. Without it, the first one stays.
    pub latest_by: Option<String>,
    /// Spark SQL that is true of the records that delete a row.
    pub delete_when: Option<String>,
    /// Debezium's placeholder stands for the value before it.
    pub has_placeholders: bool,
}

pub fn merge(engine: &dyn SqlEngine, upsert: &Upsert, now: DateTime<Utc>) -> Result<Merged, RemoteError> {
    let source = Table::describe(engine, &upsert.source)?;
    let column = |name: &String| {
        let place = find_column(source.columns.iter().map(|column| column.name.as_str()), name);
        place.map(|place| quote::name(&source.columns[place].name)).ok_or_else(|| {
            RemoteError::Unfit(format!(
                "`{}` has no column `{name}` to merge by; name another",
                upsert.source
            ))
        })
    };
    let key: Vec<_> = upsert.key.iter().map(column).collect::<Result<_, _>>()?;
    let latest_by = upsert.latest_by.as_ref().map(column).transpose()?;
    if key.is_empty() {
        return Err(RemoteError::Unfit(format!("`{}` has no key; name a column", upsert.target)));
    }
    let is_delete = upsert.delete_when.as_deref().map(|sql| translated(sql, &source, now)).transpose()?;
    let target = qualified(upsert.catalog.as_deref(), &upsert.target);
    for statement in preparations(engine, upsert, &source, &target)? {
        engine.query(&statement)?;
    }

    let is_keyed = each(&key, " AND ", |part| format!("{part} IS NOT NULL"));
    let winners = winners(upsert, &source, &key, &is_keyed, latest_by.as_deref(), is_delete.as_deref());
    let head = format!(
        "MERGE INTO {target} t USING ({winners}) s ON {}",
        each(&key, " AND ", |part| format!("t.{part} = s.{part}"))
    );
    for statement in merges(engine.dialect(), &source, &head, latest_by.as_deref(), is_delete.is_some()) {
        engine.query(&statement)?;
    }
    let counts = engine.query(&format!(
        "SELECT (SELECT count(*) FROM {target}), (SELECT count(*) FROM {} WHERE NOT ({is_keyed}))",
        source.sql
    ))?;
    let counts = scan::Answer::of(counts)?;
    Ok(Merged { rows: counts.count(0)?, unkeyed: counts.count(1)? })
}

fn translated(sql: &str, source: &Table, now: DateTime<Utc>) -> Result<String, RemoteError> {
    let unfit = |why: String| RemoteError::Unfit(format!("the engine cannot take `delete_when`: {why}"));
    let (ruleset, context) = (Ruleset::empty(), Context::isolated(now));
    let pushdown =
        Pushdown::new(&ruleset, source.schema(), &context).map_err(|error| unfit(error.to_string()))?;
    Translator::new(&pushdown, now)
        .holds(sql)
        .map_err(|(PushdownError::Unfit(why) | PushdownError::Unsupported(why))| unfit(why))
}

/// The last record of each key. All of the source is read, so a delete is its own tombstone.
fn winners(
    upsert: &Upsert,
    source: &Table,
    key: &[String],
    is_keyed: &str,
    latest_by: Option<&str>,
    is_delete: Option<&str>,
) -> String {
    let mut window = format!("PARTITION BY {}", key.join(", "));
    // No column tells which of two records with one version came later, and a delete often has that of its row.
    let order = latest_by
        .iter()
        .map(|version| format!("{version} DESC NULLS LAST"))
        .chain(is_delete.map(|sql| format!("{sql} DESC")));
    window.extend(order.reduce(|a, b| format!("{a}, {b}")).map(|order| format!(" ORDER BY {order}")));
    let value = |column: &TableColumn| match (quote::name(&column.name), &column.kind) {
        (name, ColumnType::String) if upsert.has_placeholders => {
            let [text, bytes] = [Cdc::PLACEHOLDER, Cdc::PLACEHOLDER_IN_BASE64].map(quote::text);
            // In an array, a null is a value like any other.
            format!(
                "element_at(coalesce(first_value(if({name} IS NULL OR {name} NOT IN ({text}, {bytes}), ARRAY[{name}])) IGNORE NULLS \
                 OVER ({window} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), ARRAY[{name}]), 1) AS {name}"
            )
        }
        (name, _) => name,
    };
    let values = if upsert.has_placeholders {
        Vec::from_iter(source.columns.iter().map(value)).join(", ")
    } else {
        "*".to_owned()
    };
    format!(
        "SELECT {stored}{flag} FROM (SELECT {values}, row_number() OVER ({window}) AS \"lakegate rank\" FROM {source} WHERE {is_keyed}) \
         WHERE \"lakegate rank\" = 1",
        stored = stored_columns(source),
        flag = is_delete.map(|sql| format!(", {sql} AS {IS_DELETE}")).unwrap_or_default(),
        source = source.sql,
    )
}

fn merges(
    dialect: SqlDialect,
    source: &Table,
    head: &str,
    latest_by: Option<&str>,
    has_deletes: bool,
) -> Vec<String> {
    let names: Vec<_> = source.columns.iter().map(|column| quote::name(&column.name)).collect();
    let no_delete = if has_deletes { format!(" AND NOT s.{IS_DELETE}") } else { String::new() };
    let delete = latest_by.filter(|_| has_deletes).map(|version| {
        format!("WHEN MATCHED AND s.{IS_DELETE} AND coalesce(s.{version} >= t.{version}, t.{version} IS NULL) THEN DELETE")
    });
    let update = latest_by.map(|version| {
        format!(
            "WHEN MATCHED{no_delete} AND coalesce(s.{version} > t.{version}, s.{version} IS NOT NULL) THEN UPDATE SET {}",
            each(&names, ", ", |name| format!("{name} = s.{name}"))
        )
    });
    let values = each(&names, ", ", |name| format!("s.{name}"));
    let insert = format!("WHEN NOT MATCHED{no_delete} THEN INSERT ({}) VALUES ({values})", names.join(", "));
    let clauses: Vec<_> = delete.into_iter().chain(update).chain([insert]).collect();
    let is_too_wide = dialect == SqlDialect::Athena && names.len() > MAX_COLUMNS_FOR_TWO_CLAUSES;
    clauses
        .chunks(if is_too_wide { 1 } else { clauses.len() })
        .map(|clauses| format!("{head} {}", clauses.join(" ")))
        .collect()
}

/// The statements that create the target, or give it the columns and fields that the source has gained.
fn preparations(
    engine: &dyn SqlEngine,
    upsert: &Upsert,
    source: &Table,
    target: &str,
) -> Result<Vec<String>, RemoteError> {
    let is_athena = engine.dialect() == SqlDialect::Athena;
    if let Some(existing) = Table::find(engine, upsert.catalog.as_deref(), &upsert.target)? {
        let alteration = |column: &TableColumn| {
            let known = existing.columns.iter().find(|known| known.name == column.name);
            if known.is_some_and(|known| !gains_a_field(&known.kind, &column.kind)) {
                return None;
            }
            Some(if is_athena {
                let [database, table, name] = [&upsert.target.database, &upsert.target.name, &column.name]
                    .map(|name| quote::ddl_name(name));
                let kind = in_iceberg(&column.kind);
                match known {
                    Some(_) => format!("ALTER TABLE {database}.{table} CHANGE COLUMN {name} {name} {kind}"),
                    None => format!("ALTER TABLE {database}.{table} ADD COLUMNS ({name} {kind})"),
                }
            } else {
                let (name, kind) = (quote::name(&column.name), stored_type(column));
                match known {
                    Some(_) => format!("ALTER TABLE {target} ALTER COLUMN {name} SET DATA TYPE {kind}"),
                    None => format!("ALTER TABLE {target} ADD COLUMN IF NOT EXISTS {name} {kind}"),
                }
            })
        };
        return Ok(source.columns.iter().filter_map(alteration).collect());
    }

    let location = upsert.location.as_ref().map(|folder| quote::text(&folder.to_string()));
    let properties = match location {
        Some(folder) if is_athena => {
            format!("table_type = 'ICEBERG', is_external = false, location = {folder}")
        }
        Some(folder) => format!("format_version = 2, location = {folder}"),
        None if is_athena => {
            return Err(RemoteError::Unfit(format!(
                "Athena cannot create `{}`; give it a location",
                upsert.target
            )));
        }
        None => "format_version = 2".to_owned(),
    };
    // Athena's `CREATE TABLE AS` is not documented to take it.
    let if_absent = if is_athena { "" } else { "IF NOT EXISTS " };
    Ok(vec![format!(
        "CREATE TABLE {if_absent}{target} WITH ({properties}) AS SELECT {} FROM {} WITH NO DATA",
        stored_columns(source),
        source.sql
    )])
}

/// Whether `new` has a field of a struct, at any depth, that `old` lacks.
fn gains_a_field(old: &ColumnType, new: &ColumnType) -> bool {
    match (old, new) {
        (ColumnType::Array(old), ColumnType::Array(new))
        | (ColumnType::Map(_, old), ColumnType::Map(_, new)) => gains_a_field(old, new),
        (ColumnType::Struct(old), ColumnType::Struct(new)) => new.iter().any(|new| {
            old.iter().find(|old| old.name == new.name).is_none_or(|old| gains_a_field(&old.kind, &new.kind))
        }),
        _ => false,
    }
}

fn stored_columns(source: &Table) -> String {
    let stored = |column: &TableColumn| {
        let name = quote::name(&column.name);
        format!("CAST({name} AS {}) AS {name}", stored_type(column))
    };
    source.columns.iter().map(stored).collect::<Vec<_>>().join(", ")
}

/// The engine's own name for the type, unless Iceberg needs wider integers or finer timestamps. Those lose their
/// zone, which is UTC: Athena cannot create a column that has one.
fn stored_type(column: &TableColumn) -> String {
    let kind = in_iceberg(&column.kind);
    if kind.to_string().contains("timestamp") || kind != column.kind {
        quote::type_name(&kind)
    } else {
        column.declared.clone()
    }
}

/// Iceberg has no small integers.
fn in_iceberg(kind: &ColumnType) -> ColumnType {
    let boxed = |kind| Box::new(in_iceberg(kind));
    match kind {
        ColumnType::TinyInt | ColumnType::SmallInt => ColumnType::Int,
        ColumnType::Array(item) => ColumnType::Array(boxed(item)),
        ColumnType::Map(key, value) => ColumnType::Map(boxed(key), boxed(value)),
        ColumnType::Struct(fields) => ColumnType::Struct(
            fields.iter().map(|field| Column::new(&field.name, in_iceberg(&field.kind))).collect(),
        ),
        other => other.clone(),
    }
}

fn each(names: &[String], separator: &str, form: impl Fn(&String) -> String) -> String {
    names.iter().map(form).collect::<Vec<_>>().join(separator)
}
