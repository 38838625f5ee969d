use std::collections::HashMap;

use lakegate_model::{Action, Format, OnNewColumn};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dataset::Written;
use crate::document::{At, Text};
use crate::problem::{Problem, Report};
use crate::{Dataset, OnRulesetFailure, TableFormat};

/// `stream`: where the function of that name gets a dataset's records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stream {
    pub service: StreamService,
    /// Safe as a part of a folder's name.
    pub name: String,
    pub epoch: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamService {
    Kinesis,
    Kafka,
    Firehose,
}

impl StreamService {
    /// Its key in the config.
    pub fn word(self) -> &'static str {
        match self {
            Self::Kinesis => "kinesis",
            Self::Kafka => "kafka",
            Self::Firehose => "firehose",
        }
    }
}

impl Stream {
    pub const BATCH_EXTENSION: &str = ".jsonl.gz";

    /// How the folders of its batches begin.
    pub fn folder(&self) -> String {
        format!("{}-{}", self.service.word(), self.name)
    }

    /// Whether a landing key is one that the function gives to its batches.
    pub fn is_batch(&self, key: &str) -> bool {
        let folder = key.split_once('/').and_then(|(folder, _)| folder.strip_prefix(&self.folder()));
        let is_id = |id: &str| id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        folder.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_id))
            && key.ends_with(Self::BATCH_EXTENSION)
    }
}

/// The stream whose records the function `stream` gates. It has one of `kinesis`, `kafka` and `firehose`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StreamTable {
    /// The name of a Kinesis data stream.
    kinesis: Option<Text>,
    /// The name of a Kafka topic.
    kafka: Option<Text>,
    /// The name of a Firehose stream, which gets the good records back.
    firehose: Option<Text>,
    /// Raise it when a topic has been created anew, so that its offsets count from the start. Default: 1.
    #[schemars(range(min = 1))]
    epoch: Option<u32>,
}

pub(crate) fn read(keys: &At<StreamTable>, dataset: &Dataset, report: &Report) -> Option<Stream> {
    use StreamService::{Firehose, Kafka, Kinesis};
    let error = |span, message: &str, help: &str| report.error(span, Problem::new(message, help));
    let named = [(Kinesis, &keys.kinesis), (Kafka, &keys.kafka), (Firehose, &keys.firehose)];
    let named: Vec<_> =
        named.into_iter().filter_map(|(service, name)| Some((service, name.as_ref()?))).collect();
    let [(service, name)] = named[..] else {
        let help = r#"write one, such as `kinesis = "clicks"`"#;
        error(keys.span(), "a stream has one of `kinesis`, `kafka` and `firehose`", help);
        return None;
    };
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        error(name.span(), "this is no stream's name", "write the name alone, and not an ARN");
    }
    if dataset.read.format.is_some_and(|format| !matches!(format, Format::Json | Format::Csv)) {
        error(keys.span(), "a stream's records are JSON or CSV", "remove `format`, or set it to `csv`");
    }
    if dataset.read.format == Some(Format::Csv) && dataset.columns.is_empty() {
        error(keys.span(), "a stream has no header", "declare its `columns`, in their order");
    }
    let for_files = [
        ("delivery", dataset.delivery.is_some()),
        ("source_layout", dataset.source_layout.is_some()),
        ("connection", dataset.source_role.is_some()),
    ];
    for (key, _) in for_files.into_iter().filter(|(_, is_set)| *is_set) {
        let help = "remove it, or give the files a dataset of their own";
        error(keys.span(), &format!("`{key}` is for files that others land, and not for a stream"), help);
    }
    for (setting, _) in for_tables(dataset).into_iter().filter(|(_, is_set)| *is_set && service == Firehose) {
        let message =
            format!("{setting} needs a table or a whole object, and Firehose hands over single records");
        error(keys.span(), &message, "remove it, or let Firehose write files, and gate those");
    }
    Some(Stream { service, name: name.to_string(), epoch: keys.epoch.unwrap_or(1) })
}

/// Only one dataset can answer Firehose.
pub(crate) fn check_firehoses(datasets: &[Written<'_>], report: &Report) {
    let mut first = HashMap::new();
    for Written { dataset, name_span, .. } in datasets.iter().filter(|it| it.dataset.is_firehose()) {
        let name = dataset.stream.as_ref().map(|stream| &stream.name);
        if let Some(other) = first.insert(name, &dataset.name) {
            let message = format!("its Firehose stream is already that of `{other}`");
            report.error(name_span.clone(), Problem::new(message, "keep one of the two"));
        }
    }
}

fn for_tables(dataset: &Dataset) -> [(&'static str, bool); 9] {
    let fails = dataset.expectations.iter().any(|it| it.expectation.action == Action::Fail);
    [
        ("`table`", dataset.table.is_some()),
        ("`table_format = \"iceberg\"`", dataset.table_format == Some(TableFormat::Iceberg)),
        ("`upsert`", dataset.upsert.is_some()),
        ("`cdc`", dataset.read.cdc.is_some()),
        ("`dedupe_by`", !dataset.dedupe_by.is_empty()),
        ("`hold_above`", dataset.hold_above.is_some()),
        ("`on_violation = \"fail\"`", fails),
        ("`on_ruleset_failure = \"fail\"`", dataset.on_ruleset_failure == OnRulesetFailure::Fail),
        ("`on_new_column = \"hold\"`", dataset.on_new_column == OnNewColumn::Hold),
    ]
}
