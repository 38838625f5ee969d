use std::collections::BTreeMap;

use chrono::TimeDelta;
use lakegate_dqdl::Ruleset;
use lakegate_model::services::{Role, TableName};
use lakegate_model::{
    Aliases, Cdc, CompositeRules, DeclaredColumn, Diagnostic, Diagnostics, FilteredRows, Location,
    OnNewColumn, ReadOptions, RestCatalog, RowPolicy, RuleOptions, Sensitivity, find_column, is_hidden,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arrival::{self, Arrival, ArrivalTable};
use crate::budget::WrittenBudget;
use crate::catalog::{self, CatalogTable, TableFormat};
use crate::context::{Context, check_name};
use crate::dedupe::{self, DedupeWithin};
use crate::delivery::{self, Delivery, DeliveryTable};
use crate::document::{At, Choice, Dotted, Keyword, OneOrMore, Text, parsed};
use crate::expectation::ExpectationTable;
use crate::problem::Span;
use crate::read::{ReadEntries, ReadTable};
use crate::stream::{self, Stream, StreamService, StreamTable};
use crate::upsert::{self, Upsert, UpsertTable};
use crate::{
    Budget, CleanStep, ConfiguredExpectation, Filter, PartitionKey, Reference, SourceLayout, aliases, clean,
    columns, connection, expectation, partition, path, read, reference, retention, table_name,
};

/// A landing folder with its rules and its targets. A field means what the key of the same name does.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// Safe as a folder's name.
    pub name: String,
    pub source: Location,
    /// The role of its `connection`, under which the source is read.
    pub source_role: Option<Role>,
    pub curated: Location,
    pub quarantine: Location,
    /// None keeps quarantined records permanently.
    pub quarantine_retention: Option<TimeDelta>,
    pub filter: Filter,
    pub ruleset: Option<Ruleset>,
    pub rule_files: Vec<Location>,
    /// Parsing a config leaves their rules out of `ruleset`; the gate fetches them.
    pub glue_rulesets: Vec<String>,
    pub expectations: Vec<ConfiguredExpectation>,
    pub on_row_failure: RowPolicy,
    /// `composite_rules`, `filtered_rows` and `anomaly_sensitivity`.
    pub rule_options: RuleOptions,
    pub on_ruleset_failure: OnRulesetFailure,
    pub on_overwrite: OnOverwrite,
    pub on_duplicate: OnDuplicate,
    pub on_wider_value: OnWiderValue,
    pub max_widening_bytes: u64,
    pub on_new_column: OnNewColumn,
    pub alert_above: Option<Budget>,
    pub hold_above: Option<Budget>,
    pub owner: Option<String>,
    pub table: Option<TableName>,
    /// What a new table is to be, and what `migrate` makes of a stored one. None leaves a stored one as it is.
    pub table_format: Option<TableFormat>,
    pub catalog: Option<RestCatalog>,
    pub upsert: Option<Upsert>,
    pub delivery: Option<Delivery>,
    pub stream: Option<Stream>,
    pub arrival: Option<Arrival>,
    pub partition_by: Vec<PartitionKey>,
    /// Where a key holds its `$event_date`, and the values of columns.
    pub source_layout: Option<SourceLayout>,
    /// The `read` table, `nulls` and `cdc`.
    pub read: ReadOptions,
    pub columns: Vec<DeclaredColumn>,
    pub aliases: Aliases,
    pub ignore_columns: Vec<String>,
    pub clean: Vec<CleanStep>,
    pub dedupe_by: Vec<String>,
    pub dedupe_within: DedupeWithin,
    pub sensitive: Vec<String>,
    /// The `clean` of other datasets whose records these settings read, as those of an audit do.
    pub upstream_clean: Vec<CleanStep>,
    /// The `aliases` of those datasets.
    pub upstream_aliases: Aliases,
    pub provenance: bool,
    pub references: BTreeMap<String, Reference>,
    /// What is wrong with its rules or its SQL. Nothing may be judged by it then, but the other datasets go on.
    pub errors: Vec<Diagnostic>,
    /// Names the stored config that it was loaded from.
    pub config_version: Option<String>,
}

/// `on_ruleset_failure`: what to do when a rule does not pass or a record is malformed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnRulesetFailure {
    /// Load the good records.
    #[default]
    Continue,
    /// Hold the object.
    Fail,
    /// Load the good records, and fail the command.
    FailAfterLoad,
}

/// `on_overwrite`: what new content under a key that was loaded means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnOverwrite {
    /// Nobody has said, so hold the object.
    #[default]
    Hold,
    /// It is more data.
    Append,
    /// It is a correction, and takes the place of all that the key has loaded.
    Replace,
}

/// `on_duplicate`: what to do with bytes that are loaded under another key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnDuplicate {
    #[default]
    Hold,
    Skip,
    Load,
}

/// `on_wider_value`: what to do with a value that needs a wider type than was inferred for its column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnWiderValue {
    #[default]
    Widen,
    Quarantine,
}

/// What a function rewrites in a few minutes.
pub const SMALL_TABLE_BYTES: u64 = 1 << 30;

impl Keyword for OnWiderValue {
    const WORDS: &[(&str, Self)] = &[("widen", Self::Widen), ("quarantine", Self::Quarantine)];
}

impl Keyword for OnDuplicate {
    const WORDS: &[(&str, Self)] = &[("hold", Self::Hold), ("skip", Self::Skip), ("load", Self::Load)];
}

impl Keyword for OnRulesetFailure {
    const WORDS: &[(&str, Self)] =
        &[("continue", Self::Continue), ("fail", Self::Fail), ("fail_after_load", Self::FailAfterLoad)];
}

impl Keyword for OnOverwrite {
    const WORDS: &[(&str, Self)] =
        &[("hold", Self::Hold), ("append", Self::Append), ("replace", Self::Replace)];
}

impl Keyword for OnNewColumn {
    const WORDS: &[(&str, Self)] = &[("add", Self::Add), ("ignore", Self::Ignore), ("hold", Self::Hold)];
}

impl Keyword for CompositeRules {
    const WORDS: &[(&str, Self)] = &[("column", Self::Column), ("row", Self::Row)];
}

impl Keyword for FilteredRows {
    const WORDS: &[(&str, Self)] = &[("passed", Self::Passed), ("skipped", Self::Skipped)];
}

impl Keyword for Sensitivity {
    const WORDS: &[(&str, Self)] = &[("low", Self::Low), ("medium", Self::Medium), ("high", Self::High)];
}

impl Keyword for Cdc {
    const WORDS: &[(&str, Self)] = &[("dms", Self::Dms), ("debezium", Self::Debezium)];
}

impl Keyword for RowPolicy {
    const WORDS: &[(&str, Self)] = &Self::NAMES;
}

impl Dataset {
    pub fn new(name: &str, lake: &Location) -> Self {
        Self {
            name: name.to_owned(),
            source: lake.join("landing").join(name),
            source_role: None,
            curated: lake.join("curated").join(name),
            quarantine: lake.join("quarantine").join(name),
            quarantine_retention: None,
            filter: Filter::default(),
            ruleset: None,
            rule_files: Vec::new(),
            glue_rulesets: Vec::new(),
            expectations: Vec::new(),
            on_row_failure: RowPolicy::default(),
            rule_options: RuleOptions::default(),
            on_ruleset_failure: OnRulesetFailure::default(),
            on_overwrite: OnOverwrite::default(),
            on_duplicate: OnDuplicate::default(),
            on_wider_value: OnWiderValue::default(),
            max_widening_bytes: SMALL_TABLE_BYTES,
            on_new_column: OnNewColumn::default(),
            alert_above: None,
            hold_above: None,
            owner: None,
            table: None,
            table_format: None,
            catalog: None,
            upsert: None,
            delivery: None,
            stream: None,
            arrival: None,
            partition_by: Vec::new(),
            source_layout: None,
            read: ReadOptions::default(),
            columns: Vec::new(),
            aliases: Aliases::default(),
            ignore_columns: Vec::new(),
            clean: Vec::new(),
            dedupe_by: Vec::new(),
            dedupe_within: DedupeWithin::default(),
            sensitive: Vec::new(),
            upstream_clean: Vec::new(),
            upstream_aliases: Aliases::default(),
            provenance: false,
            references: BTreeMap::new(),
            errors: Vec::new(),
            config_version: None,
        }
    }

    /// Itself, unless it has errors.
    pub fn valid(&self) -> Result<&Self, Diagnostics> {
        if self.errors.is_empty() { Ok(self) } else { Err(Diagnostics(self.errors.clone())) }
    }

    /// The columns whose period names folders, unless `clean` makes them.
    pub fn arriving_times(&self) -> Vec<String> {
        let is_cleaned =
            |path| find_column(self.clean.iter().map(|step| step.column.as_str()), path).is_some();
        let times = self.partition_by.iter().filter(|key| matches!(key, PartitionKey::Time(..)));
        times.filter_map(PartitionKey::column).filter(|path| !is_cleaned(path)).map(str::to_owned).collect()
    }

    /// SQL that is true of the records that delete a row.
    pub fn delete_when(&self) -> Option<String> {
        let own = self.upsert.as_ref().and_then(|upsert| upsert.delete_when.clone());
        match (self.read.cdc.map(Cdc::delete_when), own) {
            (Some(logged), Some(own)) => Some(format!("{logged} OR ({own}\n)")),
            (logged, own) => logged.or(own),
        }
    }

    /// Whether the object at `key` has records of the dataset.
    pub fn accepts(&self, key: &str) -> bool {
        !is_hidden(key) && (self.filter.allows(key) || self.is_batch(key)) && !self.describes_delivery(key)
    }

    /// Whether it is a batch of the dataset's stream.
    pub fn is_batch(&self, key: &str) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_batch(key))
    }

    /// Whether its good records go back to Firehose.
    pub fn is_firehose(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.service == StreamService::Firehose)
    }

    /// Whether it is the marker or the manifest of a delivery, whose own name may be a hidden one.
    pub fn is_marker(&self, key: &str) -> bool {
        let folder = self.delivery.as_ref().and_then(|delivery| delivery.folder_of(key));
        folder.is_some_and(|folder| !folder.split('/').any(|name| name.starts_with(['_', '.'])))
    }

    pub fn describes_delivery(&self, key: &str) -> bool {
        self.delivery.as_ref().is_some_and(|delivery| delivery.is_no_data(key))
    }

    /// Whether its landing is any concern of the dataset.
    pub fn takes(&self, key: &str) -> bool {
        self.accepts(key) || self.is_marker(key)
    }
}

/// A landing folder with its rules and its targets.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct DatasetTable {
    /// Where files land. They are never changed or deleted. Default: {lake}/landing/NAME.
    pub(crate) source: Option<Text>,
    /// Where good records go. Default: {lake}/curated/NAME.
    pub(crate) curated: Option<Text>,
    /// Where bad records go, as JSON Lines with their reasons. Default: {lake}/quarantine/NAME.
    pub(crate) quarantine: Option<Text>,
    /// Globs of the files to take, as in .gitignore. Default: every file.
    include: Option<At<Vec<Text>>>,
    /// Globs of the files to leave. It wins over `include`.
    exclude: Vec<Text>,
    /// A file of DQDL rules, glue://NAME for a ruleset that is stored in Glue, or a list of them.
    rules: Option<OneOrMore>,
    /// For a record that fails a row-level rule. `tag` keeps it, and adds Glue's four DataQuality* columns to
    /// every record.
    on_row_failure: Choice<RowPolicy>,
    /// Whether `and` and `or` combine the outcomes of their parts on the whole file, or on each record.
    composite_rules: Choice<CompositeRules>,
    /// How a record is tagged that a rule's `where` leaves out.
    filtered_rows: Choice<FilteredRows>,
    /// How narrow the ranges of DetectAnomalies are. `medium` gives about one false alarm in 100 runs.
    anomaly_sensitivity: Choice<Sensitivity>,
    /// When a rule does not pass or a record is malformed. `fail` holds the file; `fail_after_load` loads it, and
    /// `run` exits with 1.
    on_ruleset_failure: Choice<OnRulesetFailure>,
    /// For new content under a key that was loaded: hold it, load it as more data, or load it in place of the
    /// old records.
    on_overwrite: Choice<OnOverwrite>,
    /// For a file whose bytes are loaded under another key: hold it, skip it, or load its records once more.
    on_duplicate: Choice<OnDuplicate>,
    /// For a fraction among whole numbers, or a time among dates, in a column whose type is not declared.
    on_wider_value: Choice<OnWiderValue>,
    /// A table up to this size widens by itself, and a larger one with `lakegate migrate`. Default: 1073741824.
    max_widening_bytes: Option<u64>,
    /// For a column that the dataset does not have yet.
    on_new_column: Choice<OnNewColumn>,
    /// With more quarantined or dropped records than this, the state is FAILED, but the good records are loaded.
    /// A share of the records read, such as "0.5%", or a count.
    alert_above: Option<At<WrittenBudget>>,
    /// With more quarantined or dropped records than this, the file is held. A share of the records read, such
    /// as "0.5%", or a count. Without it, a file that has mostly failed is held.
    hold_above: Option<At<WrittenBudget>>,
    /// Who answers for the data. It is copied into each result.
    owner: Option<String>,
    /// The dataset's name in the Glue Catalog, as database.table. The table is created and kept up to date.
    pub(crate) table: Option<Text>,
    /// How good records are stored. A dataset keeps its format until `lakegate migrate`. Default: iceberg for a new
    /// dataset with `table` on S3 or with `catalog`, and else parquet.
    table_format: Option<Choice<TableFormat>>,
    catalog: Option<At<CatalogTable>>,
    /// The levels of curated folders: columns, dotted paths, year(COLUMN), month(COLUMN), day(COLUMN),
    /// hour(COLUMN), bucket(N, COLUMN), or $event_date, the UTC day on which the file landed.
    partition_by: Option<Vec<Text>>,
    /// Takes $event_date from the file's key, so that a backfill lands on its own days. Other names in braces
    /// become columns.
    #[schemars(example = &"{yyyy}/{MM}/{dd}", example = &"{region}/{yyyy}/{MM}")]
    source_layout: Option<Text>,
    /// Texts that mean null in every column, string columns included.
    #[schemars(inner(length(min = 0)))]
    nulls: Vec<String>,
    #[schemars(with = "ReadTable")]
    pub(crate) read: ReadEntries,
    /// Declared types in Glue's names, such as bigint, decimal(12,2) or array<string>. A key is a column or a
    /// dotted path.
    columns: Dotted<String>,
    /// For a column or a dotted path, the other names under which it arrives.
    aliases: Dotted<Vec<String>>,
    /// Columns, or dotted paths, that are never loaded.
    ignore_columns: Vec<Text>,
    /// Aliases for multi-dataset rules. Each is a dataset's name, or the path of a file or a folder.
    references: Dotted<String>,
    /// SQL expectations.
    expect: Vec<ExpectationTable>,
    /// The name of the connection through which the source is read.
    connection: Option<Text>,
    /// SQL expressions that set columns, in order, before the rules see them.
    clean: Dotted<String>,
    /// The columns of a key. Each file keeps the first record of a key, and the rest count as dropped.
    dedupe_by: Vec<String>,
    /// Where `dedupe_by` looks for a key: in the same `object`, also in what was loaded within some time, or in the
    /// whole `dataset`. Default: object.
    #[schemars(example = &"7 days", example = &"dataset")]
    dedupe_within: Option<Text>,
    /// The records are changes to a database's rows, as AWS DMS or Debezium writes them.
    cdc: Option<Choice<Cdc>>,
    pub(crate) upsert: Option<At<UpsertTable>>,
    delivery: Option<At<DeliveryTable>>,
    stream: Option<At<StreamTable>>,
    arrival: Option<ArrivalTable>,
    /// Columns whose values are masked in the terminal, profiles, suggested rules and the report.
    sensitive: Vec<Text>,
    /// Whether each curated record gets its source and line as columns.
    provenance: bool,
    /// How long quarantined records are kept. Default: permanently.
    #[schemars(example = &"90 days")]
    quarantine_retention: Option<Text>,
}

/// A dataset with the table that it was read from, for the checks that compare datasets.
pub(crate) struct Written<'a> {
    pub(crate) dataset: Dataset,
    pub(crate) name_span: Span,
    pub(crate) keys: &'a DatasetTable,
}

pub(crate) fn read<'a>(
    name: &Text,
    keys: &'a DatasetTable,
    context: &mut Context<'_>,
) -> Option<Written<'a>> {
    let report = context.report;
    let rules = keys.rules.as_ref().map(|rules| context.rule_files.read(rules)).unwrap_or_default();
    let defaults = Dataset::new(name, context.lake);
    let location = |text| parsed(text, report, |text| path::resolve(text, context.folder));
    let table = parsed(&keys.table, report, table_name::parse);
    let target = context.targets.iter().find(|target| Some(&target.name) == table.as_ref());
    let partition_by = keys.partition_by.as_ref().map(|list| partition::read_keys(list, report));
    let partition_by = partition_by.or_else(|| Some(target?.partition_by.clone())).unwrap_or_default();
    let mut columns = columns::read(&keys.columns, report);
    for inherited in target.iter().flat_map(|target| &target.columns) {
        if !columns.iter().any(|own| own.path.eq_ignore_ascii_case(&inherited.path)) {
            columns.push(inherited.clone());
        }
    }
    let mut dataset = Dataset {
        name: defaults.name,
        source: location(&keys.source).unwrap_or(defaults.source),
        source_role: parsed(&keys.connection, report, |name| connection::role_of(name, &context.roles))
            .flatten(),
        curated: location(&keys.curated).unwrap_or(defaults.curated),
        quarantine: location(&keys.quarantine).unwrap_or(defaults.quarantine),
        quarantine_retention: parsed(&keys.quarantine_retention, report, retention::parse),
        filter: Filter::read(keys.include.as_ref(), &keys.exclude, report),
        source_layout: keys
            .source_layout
            .as_ref()
            .and_then(|layout| partition::read_layout(layout, &partition_by, report)),
        ruleset: rules.ruleset,
        rule_files: rules.locations,
        glue_rulesets: rules.names_in_glue,
        expectations: expectation::read_all(&keys.expect, report),
        on_row_failure: keys.on_row_failure.0,
        rule_options: RuleOptions {
            composite_rules: keys.composite_rules.0,
            filtered_rows: keys.filtered_rows.0,
            anomaly_sensitivity: keys.anomaly_sensitivity.0,
        },
        on_ruleset_failure: keys.on_ruleset_failure.0,
        on_overwrite: keys.on_overwrite.0,
        on_duplicate: keys.on_duplicate.0,
        on_wider_value: keys.on_wider_value.0,
        max_widening_bytes: keys.max_widening_bytes.unwrap_or(SMALL_TABLE_BYTES),
        on_new_column: keys.on_new_column.0,
        alert_above: keys.alert_above.as_ref().and_then(|budget| Budget::read(budget, report)),
        hold_above: keys.hold_above.as_ref().and_then(|budget| Budget::read(budget, report)),
        owner: keys.owner.clone(),
        upsert: None,
        delivery: None,
        stream: None,
        arrival: keys.arrival.as_ref().map(|keys| arrival::read(keys, report)),
        table,
        table_format: keys.table_format.as_ref().map(|choice| choice.0),
        catalog: None,
        sensitive: keys.sensitive.iter().map(|name| name.to_string()).collect(),
        upstream_clean: Vec::new(),
        upstream_aliases: Aliases::default(),
        provenance: keys.provenance,
        partition_by,
        read: ReadOptions {
            nulls: keys.nulls.clone(),
            cdc: keys.cdc.as_ref().map(|choice| choice.0),
            ..read::options(&keys.read, report)
        },
        columns,
        aliases: aliases::read(&keys.aliases, report),
        ignore_columns: keys.ignore_columns.iter().map(|name| name.to_string()).collect(),
        clean: clean::read_steps(&keys.clean, report),
        dedupe_by: keys.dedupe_by.clone(),
        dedupe_within: parsed(&keys.dedupe_within, report, |text| dedupe::parse(text, &keys.dedupe_by))
            .unwrap_or_default(),
        references: reference::read_all(&keys.references, context),
        errors: rules.errors,
        config_version: None,
    };
    dataset.catalog = keys.catalog.as_ref().and_then(|keys| catalog::read(keys, &dataset, report));
    dataset.delivery = keys.delivery.as_ref().and_then(|keys| delivery::read(keys, &dataset, report));
    dataset.upsert = keys.upsert.as_ref().and_then(|keys| upsert::read(keys, &dataset, context));
    dataset.stream = keys.stream.as_ref().and_then(|keys| stream::read(keys, &dataset, report));
    if dataset.is_firehose() {
        // How many records of a buffer fail is chance.
        dataset.hold_above = Some(Budget::UNLIMITED);
    }
    aliases::check_ignored(&keys.ignore_columns, &dataset, report);
    // The default folders of a bad name could be anywhere, so they are not compared with others.
    report.ok(name.span(), check_name("dataset", name, &context.dataset_names))?;
    Some(Written { dataset, name_span: name.span(), keys })
}
