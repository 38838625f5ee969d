//! `[audits.NAME]`.

use lakegate_model::services::TableName;
use lakegate_model::text::nearest;

use crate::config::Context;
use crate::rules::{GLUE_SCHEME, glue_name};
use crate::toml::{Entry, Fault, Section};
use crate::{Dataset, RemoteEngine, Schedule, dataset, engine, keys, path, reference, schedule, table_name};

/// Rules on a whole table at rest.
#[derive(Debug, Clone)]
pub struct Audit {
    /// Safe as a folder's name.
    pub name: String,
    /// The dataset whose curated records it judges. None for a table that no dataset keeps.
    pub dataset: Option<String>,
    /// Its rules, references, owner and table, as those of a dataset named `audits.NAME`. No real dataset can
    /// have that name, so the audit has a history of its own.
    pub settings: Dataset,
    /// None if it runs on demand only.
    pub schedule: Option<Schedule>,
    /// None if lakegate reads the files itself.
    pub engine: Option<RemoteEngine>,
}

pub(crate) fn read_all(table: &Entry<'_>, datasets: &[Dataset], context: &mut Context<'_>) -> Vec<Audit> {
    let entries = table.entries();
    let names: Vec<_> = entries.iter().map(|entry| entry.key).collect();
    let read_named = |entry: &Entry<'_>| {
        let audit = read(entry, datasets, context);
        dataset::check_name("audit", entry.key, &names).map_err(|fault| entry.key_error(fault)).ok()?;
        audit
    };
    entries.iter().filter_map(read_named).collect()
}

fn read(entry: &Entry<'_>, datasets: &[Dataset], context: &mut Context<'_>) -> Option<Audit> {
    if keys::AUDIT.has(entry.key) && !entry.is_table() {
        let help = "name the audit in the header: `[audits.NAME]`";
        entry.key_error(Fault::new(format!("`{}` belongs to no audit", entry.key), help));
        return None;
    }
    let section = entry.section(&keys::AUDIT)?;
    let (audited, table) = subject(&section, datasets);
    let engine = engine::read(&section);
    if let (Some(audited), Some(written), None) =
        (audited, engine.as_ref().and(section.get("engine")), &table)
    {
        let message = format!("this engine reads tables, and the dataset `{}` has none", audited.name);
        written.error(Fault::new(message, "give the dataset a `table`, or use `local`"));
    }

    let mut settings = Dataset { table, ..Dataset::new(&format!("audits.{}", entry.key), context.lake) };
    if let Some(audited) = audited {
        settings.owner.clone_from(&audited.owner);
        settings.references.clone_from(&audited.references);
        settings.sensitive.clone_from(&audited.sensitive);
        settings.read.nulls.clone_from(&audited.read.nulls);
    }
    settings.owner = section.read("owner", Entry::text).map(str::to_owned).or(settings.owner);
    if let Some(references) = section.get("references") {
        settings.references.extend(reference::read_all(references, context));
    }
    let schedule = schedule::read(&section);
    let rules = section.require("rules", "at_rest.dqdl")?;
    if rules.text()?.starts_with(GLUE_SCHEME) {
        settings.glue_ruleset = rules.parsed(glue_name);
    } else {
        let location = path::read(rules, context.folder)?;
        settings.ruleset = context.rule_files.load(rules, &location);
        settings.rules_location = Some(location);
    }
    let dataset = audited.map(|audited| audited.name.clone());
    Some(Audit { name: entry.key.to_owned(), dataset, settings, schedule, engine })
}

/// The dataset and the table that `dataset` or `table` stands for.
fn subject<'a>(section: &Section<'_>, datasets: &'a [Dataset]) -> (Option<&'a Dataset>, Option<TableName>) {
    if let Some(written) = section.get("table") {
        if section.get("dataset").is_some() {
            written.key_error(Fault::new("an audit has `dataset` or `table`, not both", "remove one"));
        }
        let table = written.parsed(table_name::parse);
        return (datasets.iter().find(|dataset| table.is_some() && dataset.table == table), table);
    }
    let named = |name: &str| {
        datasets.iter().find(|dataset| dataset.name == name).ok_or_else(|| {
            let help = match nearest(name, datasets.iter().map(|dataset| dataset.name.as_str())) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "name a dataset of this config, or write `table = \"DATABASE.TABLE\"`".to_owned(),
            };
            Fault::new(format!("there is no dataset `{name}`"), help)
        })
    };
    let dataset = section.require("dataset", "orders").and_then(|entry| entry.parsed(named));
    (dataset, dataset.and_then(|dataset| dataset.table.clone()))
}
