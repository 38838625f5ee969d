//! `sensitive`: which columns are hidden from people, in records and in what is said about them.
//!
//! Reasons, notices and metrics are read back from the store as text, perhaps from before a column was marked, so they
//! are known by their wording. The tests of the command line keep the wording and this file in step.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StringArray, StructArray};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use indexmap::IndexMap;
use lakegate_config::{ConfiguredExpectation, Dataset, SourceLayout};
use lakegate_context::{Environment, Result};
use lakegate_model::{
    Column, ColumnType, GroupResult, Location, Outcome, RuleResult, RunResult, Schema, binned_column,
    find_column, grouping_columns, hive,
};
use lakegate_reader::{Records, arrow_schema};
use serde_json::value::RawValue;

use crate::sample::Sample;
use crate::sensitive::{below, is_within, sensitive_columns};

pub const MASKED: &str = "***";

/// The columns that are not shown. The default hides nothing.
#[derive(Debug, Clone, Default)]
pub struct Mask {
    /// Columns, and dotted paths through structs and arrays.
    names: Vec<String>,
    is_of_quarantine: bool,
    /// The column in which a table names landing objects.
    source_column: Option<&'static str>,
    /// The source, with a `/` at its end, and which columns its keys have.
    layout: Option<(String, SourceLayout)>,
}

impl Mask {
    /// For what is shown of `dataset`. It hides nothing if the environment reveals.
    pub fn of(environment: &Environment, dataset: &Dataset) -> Self {
        if environment.reveal { Self::default() } else { Self::for_storage(dataset) }
    }

    /// For what is stored, which outlasts the wish of one reader.
    pub fn for_storage(dataset: &Dataset) -> Self {
        let source = format!("{}/", dataset.source.to_string().trim_end_matches('/'));
        let layout = dataset.source_layout.clone().map(|layout| (source, layout));
        Self { names: sensitive_columns(dataset), layout, ..Self::default() }
    }

    pub fn naming(names: &[String]) -> Self {
        Self { names: names.to_vec(), ..Self::default() }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The mask for a table with these top-level columns. Lines of quarantine have their record one level down,
    /// and again as text.
    #[must_use]
    pub fn fitted_to<'a>(&self, columns: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut mask = self.clone();
        if self.is_empty() {
            return mask;
        }
        mask.is_of_quarantine = are_of_quarantine(columns.clone());
        if mask.is_of_quarantine {
            mask.names.extend(self.names.iter().map(|name| format!("record.{name}")));
            mask.names.extend(["raw", "raw_base64", "failed"].map(str::to_owned));
        }
        let source = if mask.is_of_quarantine { "source" } else { "lakegate_source" };
        if columns.into_iter().any(|name| name == source) && !self.hides(source) {
            mask.names.push(source.to_owned());
            mask.source_column = Some(source);
        }
        mask
    }

    /// Whether the value at a dotted `path` is sensitive, or may have a sensitive one inside it.
    pub fn hides(&self, path: &str) -> bool {
        self.hides_all_of(path) || self.names.iter().any(|name| is_within(name, path))
    }

    fn hides_all_of(&self, path: &str) -> bool {
        self.names.iter().any(|name| is_within(path, name))
    }

    #[must_use]
    pub fn fitted_to_schema(&self, schema: &Schema) -> Self {
        self.fitted_to(schema.columns.iter().map(|column| column.name.as_str()))
    }

    /// A sample to show. `record` is its values as JSON, if it could be parsed and typed.
    pub fn sample(
        &self,
        sample: Sample,
        record: Option<&str>,
        expectations: &[ConfiguredExpectation],
    ) -> Sample {
        if self.is_empty() {
            return sample.abridged(record, expectations);
        }
        let record = record.map(|record| self.json(record, ""));
        let failed = sample.failed.iter().map(|reason| self.reason(reason)).collect();
        let (source, text) =
            (self.location(&sample.source), record.clone().unwrap_or_else(|| MASKED.to_owned()));
        Sample { source, text, failed, ..sample }.abridged(record.as_deref(), expectations)
    }

    /// A path or a URI without the hidden values in its `name=value` folders and in its `source_layout`.
    pub fn path(&self, path: &str) -> String {
        let mut path = path.to_owned();
        if let Some((source, layout)) = &self.layout
            && let Some(key) = path.strip_prefix(source)
        {
            let values = layout.values_of(key).into_iter().flatten();
            let hidden = values.filter(|(name, value)| self.hides(name) && !value.is_empty());
            let key = hidden.fold(key.to_owned(), |key, (_, value)| key.replace(value, MASKED));
            path = format!("{source}{key}");
        }
        let part = |part: &str| match part.strip_suffix('/').and_then(hive::read_folder) {
            Some((name, _)) if hive::unescape(name).is_some_and(|name| self.hides(&name)) => {
                format!("{name}={MASKED}/")
            }
            _ => part.to_owned(),
        };
        path.split_inclusive('/').map(part).collect()
    }

    /// The same for a location, which is then good only for showing.
    pub fn location(&self, location: &Location) -> Location {
        let masked = self.path(&location.to_string());
        if masked == location.to_string() {
            return location.clone();
        }
        location.resolve(&masked).unwrap_or_else(|_| Location::Local(masked.into()))
    }

    /// No value is quoted, whatever its column: in a malformed record, it may have slipped there from another.
    pub fn reason(&self, reason: &str) -> String {
        if self.is_empty() { reason.to_owned() } else { without_value(reason, MASKED) }
    }

    /// Takes the examples out of the notices about hidden columns.
    pub fn notices(&self, notices: &mut [String]) {
        for notice in notices {
            let subject = notice.strip_prefix('`').and_then(|rest| rest.split_once("` is read as text: "));
            if let Some((path, _)) = subject.filter(|(path, why)| self.hides(path) && why.contains('`')) {
                *notice = format!("`{path}` is read as text; `lakegate peek --reveal` says why");
            }
        }
    }

    pub fn hides_metric(&self, name: &str) -> bool {
        if let Some(column) = binned_column(name) {
            return self.hides(column);
        }
        let Some(name) = name.strip_prefix("Column.") else { return false };
        TELLING_METRICS.iter().flat_map(|statistic| name.match_indices(statistic)).any(|(at, statistic)| {
            let rest = &name[at + statistic.len()..];
            (rest.is_empty() || rest.starts_with('@')) && self.hides(&name[..at])
        })
    }

    /// What to show in place of the message of a `rule` that was evaluated, if that has such a metric or names such a group.
    pub fn message_of(&self, rule: &str) -> Option<&'static str> {
        let names_groups = grouping_columns(rule).any(|column| self.hides(column));
        self.figures_of(rule)
            .or(names_groups.then_some("its groups are withheld, since the column is sensitive"))
    }

    fn figures_of(&self, rule: &str) -> Option<&'static str> {
        let is_telling = TELLING_RULES.iter().any(|mark| rule.contains(mark))
            && rule.split('"').skip(1).step_by(2).any(|argument| self.hides(argument));
        is_telling.then_some("its figures are withheld, since the column is sensitive")
    }

    /// A result to show.
    pub fn result(&self, result: &mut RunResult) {
        self.stored_result(result);
        // It would confirm a guess at the value.
        result.rules.iter_mut().flat_map(|rule| &mut rule.groups).for_each(|group| group.masked_id = None);
        result.source = self.path(&result.source);
        if let Some(hold) = &mut result.hold {
            hold.reason = hold.reason.split('`').map(|part| self.path(part)).collect::<Vec<_>>().join("`");
        }
    }

    /// A result to store. It keeps the name of its object, by which that is found again.
    pub fn stored_result(&self, result: &mut RunResult) {
        self.notices(&mut result.notices);
        result.outputs.iter_mut().for_each(|output| *output = self.path(output));
        result.analyzers.retain(|name, _| !self.hides_metric(name));
        for rule in &mut result.rules {
            if !rule.groups.is_empty() {
                self.groups(rule);
                continue;
            }
            // An error has no figure, unless another part of its rule has measured one.
            let may_quote =
                rule.outcome != Outcome::Error || rule.metrics.keys().any(|name| self.hides_metric(name));
            rule.metrics.retain(|name, _| !self.hides_metric(name));
            rule.expected.retain(|name, _| !self.hides_metric(name));
            if let Some(message) = rule.message.as_mut().filter(|_| may_quote)
                && let Some(masked) = self.figures_of(&rule.rule)
            {
                masked.clone_into(message);
            }
        }
    }

    fn groups(&self, rule: &mut RuleResult) {
        if self.is_empty() {
            return;
        }
        let withheld = self.figures_of(&rule.rule);
        for group in &mut rule.groups {
            group.mask(|column| self.hides(column), MASKED);
            group.metrics.retain(|name, _| !self.hides_metric(name));
            group.expected.retain(|name, _| !self.hides_metric(name));
            group.message = group.message.take().map(|message| withheld.map_or(message, str::to_owned));
        }
        rule.message = GroupResult::summary(&rule.groups);
    }

    /// What stands for `value` where equal values have to stay equal, and others apart.
    pub fn token(value: &str) -> String {
        if value.is_empty() { String::new() } else { format!("{MASKED}{:016x}", KEY.hash_one(value)) }
    }

    /// `records` with a token in place of each hidden value. Nulls stay null, and hidden columns become text.
    pub fn records(&self, records: &Records) -> Records {
        if self.is_empty() {
            return records.clone();
        }
        let mask = self.fitted_to_schema(records.schema());
        let schema = mask.schema(records.schema());
        let fields = arrow_schema(&schema);
        records.map_columns(schema, move |batch| {
            if batch.records.num_columns() > 0 {
                batch.records = mask.batch(&batch.records, &fields)?;
            }
            Ok(())
        })
    }

    /// The columns that records of `schema` have once they are masked.
    pub fn schema(&self, schema: &Schema) -> Schema {
        Schema { columns: self.columns(&schema.columns, "") }
    }

    /// `masked` has the columns that [`Self::schema`] gives for `records`.
    pub fn batch(&self, records: &RecordBatch, masked: &SchemaRef) -> Result<RecordBatch, ArrowError> {
        let columns = records.columns().iter().zip(masked.fields());
        let columns = columns.map(|(values, field)| self.array(values, field.name(), field.data_type()));
        RecordBatch::try_new(masked.clone(), columns.collect::<Result<_, _>>()?)
    }

    fn columns(&self, columns: &[Column], parent: &str) -> Vec<Column> {
        let masked = |column: &Column| Column {
            kind: self.kind(&column.kind, &below(parent, &column.name)),
            ..column.clone()
        };
        columns.iter().map(masked).collect()
    }

    fn kind(&self, kind: &ColumnType, path: &str) -> ColumnType {
        match kind {
            _ if *kind == ColumnType::Unknown || !self.hides(path) => kind.clone(),
            ColumnType::Struct(fields) => ColumnType::Struct(self.columns(fields, path)),
            ColumnType::Array(item) => ColumnType::Array(self.kind(item, path).into()),
            _ => ColumnType::String,
        }
    }

    fn array(&self, values: &ArrayRef, path: &str, masked: &DataType) -> Result<ArrayRef, ArrowError> {
        let nulls = values.logical_nulls();
        Ok(match masked {
            _ if masked.is_null() || !self.hides(path) => Arc::clone(values),
            DataType::Struct(fields) => {
                let children = values.as_struct().columns().iter().zip(fields);
                let children = children
                    .map(|(child, field)| self.array(child, &below(path, field.name()), field.data_type()));
                let children = children.collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new_with_length(fields.clone(), children, nulls, values.len())?)
            }
            DataType::List(item) => {
                let lists = values.as_list::<i32>();
                let items = self.array(lists.values(), path, item.data_type())?;
                Arc::new(ListArray::try_new(item.clone(), lists.offsets().clone(), items, nulls)?)
            }
            _ => {
                let texts = ArrayFormatter::try_new(values, &FormatOptions::new())?;
                let shown = |row| {
                    let is_present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                    let text = is_present.then(|| texts.value(row).try_to_string()).transpose()?;
                    Ok(text.map(|text| self.scalar(&text, path)))
                };
                Arc::new((0..values.len()).map(shown).collect::<Result<StringArray, ArrowError>>()?)
            }
        })
    }

    fn scalar(&self, text: &str, path: &str) -> String {
        match path {
            "failed" if self.is_of_quarantine => self.reason(text),
            "record" if self.is_of_quarantine => self.json(text, path),
            "raw" | "raw_base64" if self.is_of_quarantine => MASKED.to_owned(),
            _ if self.source_column == Some(path) => self.path(text),
            _ => Self::token(text),
        }
    }

    /// The JSON value at `path`, with its hidden parts masked and the others as they are written.
    pub fn json(&self, text: &str, path: &str) -> String {
        if text == "null" || !(path.is_empty() || self.hides(path)) {
            return text.to_owned();
        }
        let object = || {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            let member = |(name, value): (&String, &&RawValue)| {
                // A member without a name must not be taken for the record.
                let path = below(path, if name.is_empty() { " " } else { name });
                format!("{}:{}", serde_json::Value::from(name.as_str()), self.json(value.get(), &path))
            };
            Some(format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(",")))
        };
        let array = || {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            let items: Vec<_> = items.iter().map(|item| self.json(item.get(), path)).collect();
            Some(format!("[{}]", items.join(",")))
        };
        let parts = if self.hides_all_of(path) { None } else { object().or_else(array) };
        parts.unwrap_or_else(|| format!("\"{MASKED}\""))
    }
}

pub(crate) fn are_of_quarantine<'a>(columns: impl Iterator<Item = &'a str> + Clone) -> bool {
    ["run_id", "failed", "record"].into_iter().all(|wanted| columns.clone().any(|name| name == wanted))
}

pub fn is_same_column(name: &str, other: &str) -> bool {
    find_column([name].into_iter(), other).is_some()
}

/// Statistics that are some record's value, or are so in a small object.
const TELLING_METRICS: [&str; 4] = [".Minimum", ".Maximum", ".Mean", ".Sum"];

/// Substrings of a rule whose message has such a statistic.
const TELLING_RULES: [&str; 6] =
    ["Mean \"", "Sum \"", "\"Mean\"", "\"Sum\"", "\"ColumnValues\"", "\"AllStatistics\""];

/// What comes before and after the value in a reason.
const QUOTES: [(&str, &str); 2] = [("` is `", "`, and "), ("the key `", "` occurs twice")];

/// Why a record is malformed, with `stand_in` for any value that the reason quotes.
pub fn without_value(reason: &str, stand_in: &str) -> String {
    let value = QUOTES.iter().find_map(|(before, after)| {
        let start = reason.find(before)? + before.len();
        Some(start..start + reason[start..].rfind(after)?)
    });
    let mut reason = reason.to_owned();
    if let Some(value) = value {
        reason.replace_range(value, stand_in);
    }
    reason
}

/// Each process has a key of its own, so nobody can work out the token of a value that they guess.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
