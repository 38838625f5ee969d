//! What a reader is told of a dataset.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakegate_model::{
    Aliases, Cdc, DeclaredColumn, Limits, Location, OnNewColumn, ReadOptions, Schema, find_column,
};

use crate::{Dialect, View};

#[derive(Debug, Clone, Default)]
pub struct SchemaHints {
    /// Its schema so far.
    pub stored: Option<Schema>,
    pub declared: Vec<DeclaredColumn>,
    /// The paths of that table in order, where `declared` has been changed since. They name columns by position.
    pub declared_order: Option<Vec<String>>,
    pub aliases: Aliases,
    /// The paths of columns that are not read. One that is stored already is null.
    pub ignored: Vec<String>,
    /// The paths of columns that are known to hold times, although JSON writes those as strings.
    pub times: Vec<String>,
    pub on_new_column: OnNewColumn,
    /// How its first object was written.
    pub dialect: Option<Dialect>,
    /// The folder below which `name=value` folders are columns.
    pub root: Option<Location>,
    /// For each object, the columns that its landing key gives, with their values. They take the place of `root`.
    pub in_keys: BTreeMap<Location, Vec<(String, Option<String>)>>,
    /// For each file of an Iceberg table, what it means there.
    pub views: BTreeMap<Location, Arc<dyn View>>,
    /// The objects are quarantine files, whose records came from an object of this dialect.
    pub quarantine_dialect: Option<Dialect>,
    /// Those of them that came from an object of another dialect.
    pub other_dialects: BTreeMap<Location, Dialect>,
    /// The objects are an existing table, so a record that does not fit is an error and not a rejection.
    pub is_existing_table: bool,
    /// Its columns are asked for by name, so a first row that may be a header or a record is taken for a header.
    pub presumes_header: bool,
    /// Nothing else in its stream says that a key is deleted, so a tombstone must not pass unnoticed.
    pub rejects_tombstones: bool,
    /// The paths of columns that are computed after reading, so that nobody misses them in the data.
    pub computed: Vec<String>,
}

impl SchemaHints {
    /// A row of an existing table was within the limit as it arrived, however large it is in its stored types.
    pub(crate) fn limits_of_rows(&self, limits: Limits) -> Limits {
        Limits {
            record_bytes: if self.is_existing_table { usize::MAX } else { limits.record_bytes },
            ..limits
        }
    }

    /// An existing table has what `cdc` makes of changes.
    pub(crate) fn cdc(&self, options: &ReadOptions) -> Option<Cdc> {
        options.cdc.filter(|_| !self.is_existing_table)
    }

    /// Whether a landing key gives this column, so that the objects themselves need not have it.
    pub fn is_in_key(&self, column: &str) -> bool {
        find_column(self.in_keys.values().flatten().map(|(name, _)| name.as_str()), column).is_some()
    }

    /// The names that objects may have, although the dataset has no such column.
    pub(crate) fn other_names(&self) -> impl Iterator<Item = &str> + Clone {
        let aliases = self.aliases.0.iter().flat_map(|(column, others)| others.iter().chain([column]));
        aliases.chain(&self.ignored).map(String::as_str)
    }

    /// Whether the column at `path` is computed, ignored, or only another name of a stored one.
    pub(crate) fn never_arrives(&self, path: &str) -> bool {
        let is_among = |names: &[String]| find_column(names.iter().map(String::as_str), path).is_some();
        let stored = self.stored.iter().flat_map(|schema| &schema.columns).map(|column| column.name.as_str());
        let is_alias = |(column, others): &(String, Vec<String>)| {
            is_among(others)
                && find_column(stored.clone(), column).is_some_and(|at| stored.clone().nth(at) != Some(path))
        };
        is_among(&self.computed) || is_among(&self.ignored) || self.aliases.0.iter().any(is_alias)
    }

    /// The paths in the dataset's `columns` table, in order.
    pub fn declared_paths(&self) -> Vec<String> {
        let unchanged = || self.declared.iter().map(|column| column.path.clone()).collect();
        self.declared_order.clone().unwrap_or_else(unchanged)
    }
}
