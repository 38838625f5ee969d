//! A dataset's table in the Glue Catalog: where its first schema may come from, and where its files are announced.

use indexmap::IndexSet;
use lakegate_config::{Dataset, PartitionKey};
use lakegate_context::{DatasetContext, Environment, Error, Result};
use lakegate_iceberg::Catalog as IcebergEntry;
use lakegate_ledger::Output;
use lakegate_model::services::{Catalog, CatalogTable, Partition, TableName};
use lakegate_model::{
    Column, ColumnType, Hold, HoldCause, IcebergCatalog, Location, Schema, catalog_name, catalog_names,
    find_column, hive, is_hidden,
};

use crate::iceberg::{RUN_COLUMN, wanted_catalog};
use crate::identity::check_layout;
use crate::listing::Listing;
use crate::metadata::TableMetadata;
use crate::write::level::Level;
use crate::write::partition::EVENT_DATE;
use crate::write::projection::is_tag;
use crate::write::provenance;

/// The most characters that Glue takes for the type of a column.
const MAX_TYPE_LENGTH: usize = 131_072;

/// Glue cannot describe a local folder, so a config that is tried on a laptop leaves the catalog alone.
pub(crate) fn of<'a>(
    environment: &'a Environment,
    dataset: &'a Dataset,
) -> Option<(&'a dyn Catalog, &'a TableName)> {
    let is_on_s3 = matches!(dataset.curated, Location::S3 { .. });
    environment.catalog.as_deref().zip(dataset.table.as_ref()).filter(|_| is_on_s3)
}

/// For a dataset's first load: its catalog if it is to be an Iceberg table, and the columns of any table that is there
/// already. Unless the config says otherwise, that keeps its format.
pub(crate) fn beginning(cx: DatasetContext) -> Result<(Option<IcebergCatalog>, Schema)> {
    let DatasetContext { environment, dataset, .. } = cx;
    let Some(kind) =
        wanted_catalog(cx, of(environment, dataset).is_some() && environment.metastore.is_some())
    else {
        return Ok((None, existing_columns(environment, dataset)?));
    };
    if let Some(table) = IcebergEntry::new(environment, kind.clone(), &dataset.curated).load()? {
        let mut columns = table.metadata.schema().columns();
        let derived = |key| Level::bind(key, &columns).filter(|level| level.whole_column().is_none());
        let name_of = |key| {
            derived(key)
                .map(|level| level.name)
                .or_else(|| key.column().is_none().then(|| EVENT_DATE.to_owned()))
        };
        let added: Vec<_> =
            dataset.partition_by.iter().filter_map(name_of).chain([RUN_COLUMN.to_owned()]).collect();
        columns.retain(|column| {
            !added.contains(&column.name) && !is_tag(column) && !provenance::is_name(&column.name)
        });
        return Ok((Some(kind), Schema { columns }));
    }
    match (&kind, of(environment, dataset)) {
        (IcebergCatalog::Glue(_), Some((catalog, name))) if catalog.table(name)?.is_some() => {
            match dataset.table_format {
                None => Ok((None, existing_columns(environment, dataset)?)),
                Some(_) => Err(Error::ForeignTable {
                    table: name.clone().into(),
                    difference: "is no Iceberg table".into(),
                }),
            }
        }
        _ => Ok((Some(kind), Schema::default())),
    }
}

/// The columns of the dataset's Glue table, if there is one. A table that describes other data is an error.
pub(crate) fn existing_columns(environment: &Environment, dataset: &Dataset) -> Result<Schema> {
    let Some((catalog, name)) = of(environment, dataset) else { return Ok(Schema::default()) };
    let Some(table) = catalog.table(name)? else { return Ok(Schema::default()) };
    let foreign = |difference| Err(Error::ForeignTable { table: name.clone().into(), difference });
    if table.location.key_of(&dataset.curated).is_none_or(|below| !below.is_empty()) {
        return foreign(format!("lies in `{}`, but `curated` is `{}`", table.location, dataset.curated));
    }
    let derived = |key| Level::bind(key, &table.columns).filter(|level| level.whole_column().is_none());
    let is_in_records: Vec<_> =
        dataset.partition_by.iter().map(|key| key.column().is_some() && derived(key).is_none()).collect();
    let names_folder = |(key, folder): (&PartitionKey, &String)| match key {
        PartitionKey::EventDate => folder == EVENT_DATE,
        _ => {
            let name = key.folder();
            *folder == catalog_name(&name) || find_column([folder.as_str()].into_iter(), &name).is_some()
        }
    };
    let keys: Vec<_> = table.partition_keys.iter().map(|key| key.name.clone()).collect();
    if dataset.partition_by.len() != keys.len() || !dataset.partition_by.iter().zip(&keys).all(names_folder) {
        return foreign(format!("is partitioned by {keys:?}, unlike `partition_by`"));
    }
    let in_records = table
        .partition_keys
        .into_iter()
        .zip(is_in_records)
        .filter_map(|(column, is_in_records)| is_in_records.then_some(column));
    let columns =
        table.columns.into_iter().filter(|column| !is_tag(column) && !provenance::is_name(&column.name));
    Ok(Schema { columns: columns.chain(in_records).collect() })
}

/// A schema never shrinks, so one type that Glue refuses would keep every later object out of the catalog.
pub fn check_type_lengths(dataset: &Dataset, stored: &Schema, grown: &Schema) -> Result<(), Hold> {
    let is_too_long = |column: &&Column| {
        column.kind.curated().is_some_and(|kind| kind.to_string().len() > MAX_TYPE_LENGTH)
            && !stored.columns.contains(column)
    };
    let Some(Column { name, .. }) =
        dataset.table.as_ref().and_then(|_| grown.columns.iter().find(is_too_long))
    else {
        return Ok(());
    };
    let reason = format!(
        "`{name}` would have more fields than Glue takes for one column; if its keys are data, such as ids, \
         declare it as a `map` under `columns`"
    );
    Err(Hold { cause: HoldCause::Unreadable, reason })
}

/// Tells the catalog of the table's columns, and of the partitions of `outputs`.
pub fn register(cx: DatasetContext, outputs: &[Output]) -> Result<()> {
    let Some((catalog, name)) = of(cx.environment, cx.dataset) else { return Ok(()) };
    let document = TableMetadata::document(cx);
    let Some((mut metadata, version)) =
        document.read()?.filter(|(it, _)| !it.columns.columns.is_empty() && it.iceberg.is_none())
    else {
        return Ok(());
    };

    // A `table` that is named after the first load has to learn of the older partitions too.
    let is_new_table = metadata.catalogued_as != Some(name.to_string());
    let files = if is_new_table {
        check_layout(cx)?;
        Listing::take(cx)?.listed.into_keys().collect()
    } else {
        outputs.iter().map(|output| output.target(cx.dataset)).collect::<Vec<_>>()
    };
    let table = described(cx.dataset, &metadata);
    let partitions: IndexSet<_> = files.iter().filter_map(|file| partition_of(file, &table)).collect();
    catalog.register(name, &table, &Vec::from_iter(partitions))?;

    if is_new_table {
        metadata.catalogued_as = Some(name.to_string());
        // If another worker has changed it, the next run lists the partitions again.
        document.swap(&metadata, Some(version))?;
    }
    Ok(())
}

pub(crate) fn described(dataset: &Dataset, metadata: &TableMetadata) -> CatalogTable {
    let names = catalog_names(&metadata.columns.columns);
    let typed = |at: usize| Some(Column::new(&names[at], metadata.columns.columns[at].kind.curated()?));
    let key = |written: &String| {
        let level = Level::bind(&written.as_str().into(), &metadata.columns.columns);
        level.map_or_else(|| Column::new(EVENT_DATE, ColumnType::Date), |level| level.in_catalog())
    };
    let partition_keys: Vec<_> = metadata.partition_by.iter().map(key).collect();
    let tags = lakegate_model::tag_columns().into_iter().filter(|_| metadata.is_tagged);
    let columns = (0..names.len())
        .filter_map(typed)
        .filter(|column| partition_keys.iter().all(|key| key.name != column.name))
        .chain(tags.map(|tag| Column::new(catalog_name(&tag.name), tag.kind)))
        .chain(provenance::columns(metadata.has_positions).filter(|_| metadata.has_provenance))
        .collect();
    CatalogTable { location: dataset.curated.clone(), columns, partition_keys }
}

/// `None` for a file that is in no partition of `table`.
fn partition_of(file: &Location, table: &CatalogTable) -> Option<Partition> {
    let key = table.location.key_of(file).filter(|_| !is_hidden(&file.name()))?;
    let folders: Vec<_> = key.rsplit_once('/')?.0.split('/').collect();
    let value = |(folder, key): (&&str, &Column)| {
        let (_, value) = hive::read_folder(folder).filter(|(name, _)| *name == key.name)?;
        // Text that only looks like the mark of a null has to stay apart from it here as well.
        Some(
            value
                .filter(|value| value != hive::NULL)
                .unwrap_or_else(|| folder[key.name.len() + 1..].to_owned()),
        )
    };
    let values = folders.iter().zip(&table.partition_keys).map(value).collect::<Option<Vec<_>>>()?;
    (folders.len() == table.partition_keys.len()).then(|| Partition { values, location: file.parent() })
}
