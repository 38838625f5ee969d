//! What a rule with `labels=["by"="store"]` has found for each group.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::text::{counted, grouped};
use crate::{ExpectedRange, Outcome};

/// The label that names the columns, with commas between.
pub const BY_LABEL: &str = "by";
const NAMED: usize = 3;
const LONGEST_NAME: usize = 60;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupResult {
    /// Each column with its value.
    pub group: BTreeMap<String, Value>,
    pub outcome: Outcome,
    pub rows: u64,
    /// For how many runs it has had no records.
    #[serde(default, skip_serializing_if = "crate::result::is_zero")]
    pub absent: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expected: BTreeMap<String, ExpectedRange>,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Its id, once a value is masked. It is stored, and never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masked_id: Option<u64>,
}

impl GroupResult {
    /// Finds the group again in other runs. Stored results have these, so the hash must never change.
    pub fn id_of(group: &BTreeMap<String, Value>) -> u64 {
        let values: Vec<_> = group.values().map(Value::to_string).collect();
        XxHash3_64::oneshot(values.join(",").as_bytes()) >> 11
    }

    pub fn id(&self) -> u64 {
        self.masked_id.unwrap_or_else(|| Self::id_of(&self.group))
    }

    /// Puts `stand_in` in the place of the values that are hidden.
    pub fn mask(&mut self, is_hidden: impl Fn(&str) -> bool, stand_in: &str) {
        if self.group.keys().any(|column| is_hidden(column)) {
            self.masked_id = Some(self.id());
            let hidden = self.group.iter_mut().filter(|(column, _)| is_hidden(column));
            hidden.for_each(|(_, value)| *value = stand_in.into());
        }
    }

    /// The message of a rule whose `groups` have the worst first. None if all pass.
    pub fn summary(groups: &[Self]) -> Option<String> {
        let failing = groups.iter().filter(|group| group.outcome != Outcome::Pass);
        let worst = failing.clone().take(NAMED).map(Self::described).reduce(|a, b| format!("{a}, {b}"))?;
        let (count, all) = (grouped(failing.count() as u64), counted(groups.len() as u64, "group"));
        Some(format!("{count} of {all} did not pass; the worst: {worst}"))
    }

    fn described(&self) -> String {
        let part = |(column, value): (&String, &Value)| {
            format!("{column} = {}", String::from_iter(value.to_string().chars().take(LONGEST_NAME)))
        };
        let name = Vec::from_iter(self.group.iter().map(part)).join(" and ");
        self.message.as_ref().map_or_else(|| name.clone(), |message| format!("{name} ({message})"))
    }
}

/// The columns that a rule, in its normal form, is judged by.
pub fn grouping_columns(rule: &str) -> impl Iterator<Item = &str> {
    let label = rule.rsplit_once(" labels=[").and_then(|(_, labels)| labels.split_once("\"by\"=\""));
    let columns = label.and_then(|(_, rest)| rest.split('"').next());
    columns.into_iter().flat_map(|columns| columns.split(',')).map(str::trim).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_group_keeps_its_id() {
        let group = [("day".to_owned(), 7.into()), ("store".to_owned(), "s0".into())].into();
        assert_eq!(GroupResult::id_of(&group), 8_853_727_727_685_603);
    }
}
