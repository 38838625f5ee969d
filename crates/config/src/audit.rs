use lakegate_model::services::TableName;
use lakegate_model::{CompositeRules, Sensitivity};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, check_name};
use crate::document::{Choice, Dotted, Named, OneOrMore, Text, parsed};
use crate::problem::{Problem, Report, did_you_mean};
use crate::{Dataset, RemoteEngine, Schedule, engine, reference, schedule, table_name};

/// Rules on a whole existing table.
#[derive(Debug, Clone)]
pub struct Audit {
    /// Safe as a folder's name.
    pub name: String,
    /// The dataset whose curated records it evaluates. None for a table that no dataset keeps.
    pub dataset: Option<String>,
    /// Its rules, references, owner and table, as those of a dataset named `audits.NAME`. No real dataset can
    /// have that name, so the audit has a history of its own.
    pub settings: Dataset,
    /// None if it runs on demand only.
    pub schedule: Option<Schedule>,
    /// None if lakegate reads the files itself.
    pub engine: Option<RemoteEngine>,
}

/// Rules on a whole table. It has either `dataset` or `table`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{"required": ["dataset"]}, {"required": ["table"]}]))]
pub(crate) struct AuditTable {
    /// The dataset whose curated records are evaluated.
    dataset: Option<Text>,
    /// DATABASE.TABLE: any table of the Glue Catalog or of the engine.
    table: Option<Text>,
    /// A file of DQDL rules, glue://NAME, or a list of them.
    #[schemars(example = &"at_rest.dqdl")]
    rules: OneOrMore,
    /// Aliases for multi-dataset rules, besides the dataset's.
    #[serde(default)]
    references: Dotted<String>,
    /// As in a dataset. Default: the dataset's, or else column.
    composite_rules: Option<Choice<CompositeRules>>,
    /// As in a dataset. Default: the dataset's, or else medium.
    anomaly_sensitivity: Option<Choice<Sensitivity>>,
    /// Who hears of failures. Default: the dataset's owner.
    owner: Option<String>,
    /// Minutes, hours, days or weeks, from 15 minutes to 366 days. Default: 1 day with `at`, else on demand only.
    #[schemars(example = &"1 hour", example = &"1 day")]
    every: Option<Text>,
    /// The time of day from which `every` counts. Default: 00:00.
    at: Option<Text>,
    /// The IANA zone of that clock. Default: UTC.
    timezone: Option<Text>,
    /// `local`, which is the default, `athena`, or a Trino's URL.
    #[schemars(pattern("^(local$|athena$|https?://)"), example = &"local", example = &"athena")]
    engine: Option<Text>,
    /// Athena's workgroup. Default: LAKEGATE_ATHENA_WORKGROUP, or else primary.
    workgroup: Option<Text>,
    /// The s3:// folder for Athena's results. Default: {lake}/_lakegate/athena/.
    query_results: Option<Text>,
}

pub(crate) fn read_all(
    tables: &Named<AuditTable>,
    datasets: &[Dataset],
    context: &mut Context<'_>,
) -> Vec<Audit> {
    let names: Vec<_> = tables.keys().map(|name| name.as_str()).collect();
    let audits = tables.iter().map(|(name, keys)| {
        context.report.ok(name.span(), check_name("audit", name, &names));
        read(name, keys, datasets, context)
    });
    audits.collect()
}

fn read(name: &Text, keys: &AuditTable, datasets: &[Dataset], context: &mut Context<'_>) -> Audit {
    let report = context.report;
    let (audited, table) = subject(name, keys, datasets, report);
    let engine =
        engine::read(keys.engine.as_ref(), &keys.workgroup, &keys.query_results, context.lake, report);
    if let (Some(audited), Some(_), Some(written), None) = (audited, &engine, &keys.engine, &table) {
        let message = format!("this engine reads tables, and the dataset `{}` has none", audited.name);
        report.error(written.span(), Problem::new(message, "give the dataset a `table`, or use `local`"));
    }

    let rules = context.rule_files.read(&keys.rules);
    let mut settings = Dataset {
        table,
        ruleset: rules.ruleset,
        rule_files: rules.locations,
        glue_rulesets: rules.names_in_glue,
        errors: rules.errors,
        owner: keys.owner.clone().or_else(|| audited?.owner.clone()),
        ..Dataset::new(&format!("audits.{}", **name), context.lake)
    };
    if let Some(audited) = audited {
        settings.references.clone_from(&audited.references);
        settings.sensitive.clone_from(&audited.sensitive);
        settings.upstream_clean.clone_from(&audited.clean);
        settings.upstream_aliases.clone_from(&audited.aliases);
        settings.read.nulls.clone_from(&audited.read.nulls);
        settings.rule_options = audited.rule_options;
    }
    let options = &mut settings.rule_options;
    options.composite_rules = keys.composite_rules.as_ref().map_or(options.composite_rules, |it| it.0);
    options.anomaly_sensitivity =
        keys.anomaly_sensitivity.as_ref().map_or(options.anomaly_sensitivity, |it| it.0);
    settings.references.extend(reference::read_all(&keys.references, context));
    let schedule = schedule::read(&keys.every, &keys.at, &keys.timezone, report);
    let dataset = audited.map(|audited| audited.name.clone());
    Audit { name: name.to_string(), dataset, settings, schedule, engine }
}

/// The dataset and the table that `dataset` or `table` stands for.
fn subject<'a>(
    name: &Text,
    keys: &AuditTable,
    datasets: &'a [Dataset],
    report: &Report,
) -> (Option<&'a Dataset>, Option<TableName>) {
    if let Some(written) = &keys.table {
        if keys.dataset.is_some() {
            report.error(
                written.span(),
                Problem::new("an audit has `dataset` or `table`, not both", "remove one"),
            );
        }
        let table = parsed(written, report, table_name::parse);
        return (datasets.iter().find(|dataset| table.is_some() && dataset.table == table), table);
    }
    if keys.dataset.is_none() {
        report.error(name.span(), Problem::missing("dataset", r#""orders""#, "[audits.NAME]"));
    }
    let dataset = parsed(&keys.dataset, report, |name| {
        datasets.iter().find(|dataset| dataset.name == name).ok_or_else(|| {
            let guess = did_you_mean(name, datasets.iter().map(|dataset| dataset.name.as_str()));
            let otherwise = r#"name a dataset of this config, or write `table = "DATABASE.TABLE"`"#;
            Problem::new(format!("there is no dataset `{name}`"), guess.as_deref().unwrap_or(otherwise))
        })
    });
    (dataset, dataset.and_then(|dataset| dataset.table.clone()))
}
