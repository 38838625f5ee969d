use chrono::{DateTime, TimeDelta, Utc};
use lakegate_config::{Dataset, DedupeWithin};
use lakegate_ledger::Control;
use lakegate_model::catalog_name;
use lakegate_rules::{DatasetCheck, dataset_checks};
use twox_hash::XxHash3_64;

/// What one kind of key is made of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub(crate) columns: Vec<String>,
    /// SQL that is true of the records that have such a key.
    pub(crate) filter: Option<String>,
    /// It is that of `dedupe_by`, and not that of a rule.
    pub is_for_dedupe: bool,
}

/// All that a dataset keeps keys for.
pub struct Definitions {
    pub all: Vec<Definition>,
    window: Option<TimeDelta>,
}

impl Definition {
    /// The same for every spelling of its columns.
    pub fn id(&self) -> u64 {
        let columns =
            self.columns.iter().map(|name| name.split('.').map(catalog_name).collect::<Vec<_>>().join("."));
        let parts: Vec<_> = [self.is_for_dedupe.to_string(), self.filter.clone().unwrap_or_default()]
            .into_iter()
            .chain(columns)
            .collect();
        XxHash3_64::oneshot(parts.join("\0").as_bytes())
    }
}

impl From<&DatasetCheck<'_>> for Definition {
    fn from(check: &DatasetCheck) -> Self {
        Self { columns: check.columns.clone(), filter: check.filter.clone(), is_for_dedupe: false }
    }
}

impl Definitions {
    pub fn of(dataset: &Dataset) -> Self {
        let dedupe = (dataset.dedupe_within != DedupeWithin::Object).then(|| Definition {
            columns: dataset.dedupe_by.clone(),
            filter: None,
            is_for_dedupe: true,
        });
        let checks =
            dataset.ruleset.iter().flat_map(|rules| dataset_checks(rules, dataset.delete_when().as_deref()));
        let mut all: Vec<_> = checks.map(|check| Definition::from(&check)).chain(dedupe).collect();
        all.sort_by_cached_key(Definition::id);
        all.dedup_by_key(|definition| definition.id());
        let window =
            if let DedupeWithin::Window(window) = dataset.dedupe_within { Some(window) } else { None };
        Self { all, window }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Changes whenever an index would lack keys, or have them under other hashes. None if there are no keys.
    pub fn id(&self, control: &Control) -> Option<String> {
        let ids = self
            .all
            .iter()
            .map(|definition| format!("{:016x}", definition.id()))
            .reduce(|a, b| a + "," + &b)?;
        Some(format!("{ids}/{}", control.migrations_done()))
    }

    /// Whether `dedupe_within` compares the records of two loads. One that is gated again may be the earlier.
    pub(crate) fn are_in_window(&self, one: DateTime<Utc>, other: DateTime<Utc>) -> bool {
        self.window.is_none_or(|window| (one - other).abs() < window)
    }
}
