//! The gate's place in the lineage.
//!
//! Its edges are worked out from the config, the schemas and the results, so a run writes nothing for them.

use lakegate_config::{Dataset, Reference};
use lakegate_context::{DatasetContext, Error, LakeContext, Result};
use lakegate_lineage::{
    Declared, Direction, Facts, Folder, GateColumn, GateDataset, GateJob, Graph, Kind, Lineage, Name,
};
use lakegate_model::services::Event;
use lakegate_model::text::mentions;
use lakegate_model::{Location, RunResult, catalog_names};
use lakegate_results::latest_results;
use lakegate_store::par_map;
use lakegate_table::TableMetadata;
use serde_json::Value;

/// Enough to find a loaded object behind a few held ones.
const RESULTS_SHOWN: usize = 5;

pub fn lineage_graph(lake: LakeContext) -> Result<Graph> {
    graph(lake, |cx| {
        let job = job(cx, TableMetadata::document(cx).get()?);
        let results = latest_results(cx, RESULTS_SHOWN)?;
        Ok(results.iter().flat_map(|result| job.events(result)).chain([job.declaration()]).collect())
    })
}

/// The START and the ending of a run, as OpenLineage events.
pub fn lineage_events(cx: DatasetContext, result: &RunResult) -> Result<Vec<Value>> {
    Ok(job(cx, TableMetadata::document(cx).get()?).events(result).into())
}

pub fn name_downstream(cx: DatasetContext, event: &mut Event) -> Result<()> {
    let graph = graph(cx.lake(), |cx| Ok(vec![job(cx, None).declaration()]))?;
    let table = cx.dataset.table.as_ref().map(ToString::to_string);
    let mut names = [Name::of_location(&cx.dataset.curated).to_string()].into_iter().chain(table);
    if let Some(start) = names.find_map(|name| graph.find(&name).ok()) {
        let impact = graph.impact(start, None, Direction::Downstream);
        let tables = impact.datasets.iter().filter(|each| each.kind != Kind::Quarantine);
        let tables: Vec<_> = tables.map(|each| (each.label.as_str(), &each.owners[..])).collect();
        lakegate_alerts::add_downstream(event, &tables, &impact.owners);
    }
    Ok(())
}

fn graph(
    lake: LakeContext,
    events_of: impl Fn(DatasetContext) -> Result<Vec<Value>> + Sync,
) -> Result<Graph> {
    let mut facts: Facts = Lineage::new(lake.store(), &lake.config.lake).facts()?;
    let datasets = lake.config.datasets.iter().map(|dataset| lake.dataset(dataset));
    let others = datasets.flat_map(|cx| [stream_job(cx), merge_job(cx)]).flatten();
    let events =
        par_map(&lake.config.datasets, |dataset| events_of(lake.dataset(dataset)))?.into_iter().flatten();
    for event in events.chain(others.map(|job| job.declaration())) {
        facts.add(event.to_string().as_bytes()).map_err(|error| Error::Invalid(error.to_string()))?;
    }
    let declared = Declared {
        catalogs: lake.config.lineage.catalogs.clone(),
        folders: lake.config.datasets.iter().flat_map(folders).collect(),
        consumers: lake.config.consumers.clone(),
    };
    Ok(Graph::new(facts, &declared))
}

fn job(cx: DatasetContext, stored: Option<TableMetadata>) -> GateJob {
    let (columns, iceberg) = stored.map(|it| (it.columns.columns, it.iceberg)).unwrap_or_default();
    let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    let mut landing = Vec::new();
    let mut curated = Vec::new();
    for (column, name) in columns.iter().zip(catalog_names(&columns)) {
        let kind = Some(column.kind.to_string());
        let cleaned_from = cleaned_from(cx.dataset, &column.name, &names);
        let is_copy = cleaned_from.is_none();
        let sources = cleaned_from.unwrap_or_else(|| vec![column.name.clone()]);
        let landed = GateColumn { name: column.name.clone(), kind, sources: Vec::new(), is_copy };
        curated.push(GateColumn { name, kind: landed.kind.clone(), sources, is_copy });
        landing.push(landed);
    }
    if columns.is_empty() {
        curated.push(every_column());
    }
    let sources = curated.iter().flat_map(|column| column.sources.clone()).collect();
    let quarantine = vec![GateColumn { name: "record".to_owned(), kind: None, sources, is_copy: false }];

    let references = cx.dataset.references.values().filter_map(|reference| match reference {
        Reference::Path(path) => Some(path),
        Reference::Dataset(name) => cx.config.dataset(name).map(|other| &other.curated),
    });
    let mut tables: Vec<_> =
        cx.dataset.table.iter().flat_map(|table| in_catalogs(cx, &table.to_string())).collect();
    // As Spark names it. Nothing else joins the two where the server has chosen the table's folder.
    if let Some((server, table)) = cx.dataset.catalog.as_ref().zip(cx.dataset.table.as_ref()) {
        let name = Name::in_catalog(&server.url, &table.to_string());
        tables.extend(Some(name).filter(|name| !tables.contains(name)));
    }
    GateJob {
        producer: cx.config.lineage.producer.clone(),
        name: Name::new(&*cx.config.lineage.namespace, &*cx.dataset.name),
        owner: cx.dataset.owner.clone(),
        inputs: [at(&cx.dataset.source, landing)]
            .into_iter()
            .chain(references.map(|it| at(it, Vec::new())))
            .collect(),
        outputs: vec![
            GateDataset { tables, is_iceberg: iceberg.is_some(), ..at(&cx.dataset.curated, curated) },
            at(&cx.dataset.quarantine, quarantine),
        ],
    }
}

/// The config does not say which account or cluster has the stream, so its namespace is only its service.
fn stream_job(cx: DatasetContext) -> Option<GateJob> {
    let stream = cx.dataset.stream.as_ref()?;
    let name = Name::dataset(stream.service.word(), &stream.name);
    Some(GateJob {
        producer: cx.config.lineage.producer.clone(),
        name: Name::new(&*cx.config.lineage.namespace, format!("{}.stream", cx.dataset.name)),
        owner: cx.dataset.owner.clone(),
        inputs: vec![GateDataset { name, tables: Vec::new(), columns: Vec::new(), is_iceberg: false }],
        outputs: vec![at(&cx.dataset.source, vec![every_column()])],
    })
}

fn merge_job(cx: DatasetContext) -> Option<GateJob> {
    let upsert = cx.dataset.upsert.as_ref()?;
    let mut tables: Vec<_> =
        upsert.table().iter().flat_map(|table| in_catalogs(cx, &table.to_string())).collect();
    let name = match upsert.location().filter(|_| upsert.is_local()) {
        Some(folder) => at(folder, Vec::new()).name,
        None => tables.remove(0),
    };
    Some(GateJob {
        producer: cx.config.lineage.producer.clone(),
        name: Name::new(&*cx.config.lineage.namespace, format!("{}.merge", cx.dataset.name)),
        owner: cx.dataset.owner.clone(),
        inputs: vec![at(&cx.dataset.curated, Vec::new())],
        outputs: vec![GateDataset { name, tables, columns: vec![every_column()], is_iceberg: true }],
    })
}

/// The table's name in each catalog of the config. With none, it has only its name in SQL.
fn in_catalogs(cx: DatasetContext, table: &str) -> Vec<Name> {
    match &cx.config.lineage.catalogs[..] {
        [] => vec![Name::table(table)],
        catalogs => catalogs.iter().map(|catalog| Name::in_catalog(catalog, table)).collect(),
    }
}

fn at(location: &Location, columns: Vec<GateColumn>) -> GateDataset {
    GateDataset { name: Name::of_location(location), tables: Vec::new(), columns, is_iceberg: false }
}

fn every_column() -> GateColumn {
    GateColumn { name: "*".to_owned(), kind: None, sources: vec!["*".to_owned()], is_copy: true }
}

fn folders(dataset: &Dataset) -> [Folder; 3] {
    let folder = |location, kind, tables: Vec<String>| Folder {
        name: Name::of_location(location),
        tables: tables.iter().map(|table| Name::table(table)).collect(),
        kind,
        gate: dataset.name.clone(),
        owner: dataset.owner.clone(),
    };
    let own_names = [dataset.name.clone()].into_iter().chain(dataset.table.as_ref().map(ToString::to_string));
    [
        folder(&dataset.curated, Kind::Curated, own_names.collect()),
        folder(&dataset.source, Kind::Landing, vec![format!("landing.{}", dataset.name)]),
        folder(&dataset.quarantine, Kind::Quarantine, vec![format!("quarantine.{}", dataset.name)]),
    ]
}

/// The columns that `clean` makes `column` from, if it sets it. A name anywhere in the SQL counts: an edge too
/// many does less harm than one too few.
fn cleaned_from(dataset: &Dataset, column: &str, names: &[&str]) -> Option<Vec<String>> {
    let mut needed = vec![column];
    let mut is_cleaned = false;
    for step in dataset.clean.iter().rev() {
        let sets = |name: &&str| name.eq_ignore_ascii_case(&step.column);
        let sets_a_field_of =
            |name: &&str| step.column.split('.').next().is_some_and(|top| name.eq_ignore_ascii_case(top));
        if needed.iter().any(|name| sets(name) || sets_a_field_of(name)) {
            is_cleaned = true;
            needed.retain(|name| !sets(name));
            needed.extend(names.iter().filter(|name| mentions(&step.sql, name)));
        }
    }
    is_cleaned
        .then(|| names.iter().filter(|name| needed.contains(name)).map(|name| (*name).to_owned()).collect())
}
