//! Numbering the groups of one rule as they are met.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use hashbrown::HashMap;
use lakegate_dqdl::{Rule, RuleKind};
use lakegate_model::BY_LABEL;
use lakegate_model::text::{grouped, listed};
use lakegate_sql::cast::lenient;
use serde_json::Value;

use crate::binder::Table;
use crate::error::{BindError, RuleError};
use crate::keys::{Key, KeyColumns};
use crate::observation::States;
use crate::types::{takes_groups, texts};

pub(crate) type GroupId = u16;
const MOST_GROUPS: usize = 20_000;

pub(crate) struct Grouping {
    names: Vec<String>,
    columns: KeyColumns,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    ids: HashMap<Key, GroupId>,
    values: Vec<Vec<Value>>,
}

/// Those that `rule` is judged by, if any.
pub(crate) fn columns_of(rule: &Rule) -> Result<Vec<String>, RuleError> {
    if has_inner_label(rule) {
        return Err(RuleError::new(
            "`by` cannot stand on a part of a rule; put it after parentheses around the whole",
        ));
    }
    let Some(label) = rule.label(BY_LABEL) else { return Ok(Vec::new()) };
    match rule.checks().into_iter().find(|check| !takes_groups(check)) {
        None => Ok(label
            .value
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect()),
        // A default label stands outside the rule, and is meant for whichever rules it suits.
        Some(_) if !rule.span.contains(&label.span.start) => Ok(Vec::new()),
        Some(check) => Err(RuleError::new(format!(
            "this `{}` cannot be judged for each group; remove the label `by`",
            check.rule_type
        ))),
    }
}

fn has_inner_label(rule: &Rule) -> bool {
    let RuleKind::Composite(_, parts) = &rule.kind else { return false };
    parts.iter().any(|part| part.label(BY_LABEL).is_some() || has_inner_label(part))
}

impl Grouping {
    pub(crate) fn of(rule: &Rule, table: &Table) -> Result<Option<Arc<Self>>, RuleError> {
        let names = columns_of(rule)?;
        if names.is_empty() {
            return Ok(None);
        }
        let part = |name: &String| {
            let column = table.column_of(name, |kind| !kind.is_nested(), "plain values");
            column
                .map(|it| (it.clone(), it.kind))
                .map_err(|it| RuleError::unfit(format!("for the label `by`, {it}")))
        };
        let columns = KeyColumns::new(names.iter().map(part).collect::<Result<_, _>>()?)?;
        Ok(Some(Arc::new(Self { names, columns, known: RwLock::default() })))
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    /// All that have been met, in the order of their ids.
    pub(super) fn groups(&self) -> Vec<BTreeMap<String, Value>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known
            .values
            .iter()
            .map(|values| self.names.iter().cloned().zip(values.iter().cloned()).collect())
            .collect()
    }

    /// The group of each record.
    pub(crate) fn ids(&self, batch: &RecordBatch) -> Result<Vec<GroupId>, RuleError> {
        self.ids_by(&self.columns, batch)
    }

    /// One state for each group of a reference. `add` gets all the rows of each batch.
    pub(crate) fn fold<T: Default>(
        &self,
        reference: &Table,
        add: impl Fn(&BooleanBuffer, &RecordBatch, States<T>) -> Result<(), BindError>,
    ) -> Result<Vec<T>, BindError> {
        let parts = self
            .names
            .iter()
            .zip(&self.columns.parts)
            .map(|(name, (_, kind))| Ok((reference.column(name)?, kind.clone())));
        let (columns, mut states) = (KeyColumns::new(parts.collect::<Result<_, RuleError>>()?)?, Vec::new());
        reference.records.scan(
            |batch| Ok::<_, BindError>((self.ids_by(&columns, &batch.records)?, batch.records)),
            |(ids, batch)| {
                states.resize_with(
                    ids.iter().map(|id| usize::from(*id) + 1).fold(states.len(), usize::max),
                    T::default,
                );
                add(&BooleanBuffer::new_set(ids.len()), &batch, States(&mut states, Some(&ids)))
            },
        )?;
        Ok(states)
    }

    fn ids_by(&self, columns: &KeyColumns, batch: &RecordBatch) -> Result<Vec<GroupId>, RuleError> {
        const NEW: GroupId = GroupId::MAX;
        let keys = columns.read(batch)?.keys;
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        let mut ids: Vec<_> = keys.iter().map(|key| known.ids.get(key).copied().unwrap_or(NEW)).collect();
        drop(known);
        if !ids.contains(&NEW) {
            return Ok(ids);
        }
        let parts = columns.parts.iter().map(|(column, kind)| lenient(&column.read(batch)?, kind));
        let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
        let Known { ids: numbers, values } = &mut *self.known.write().unwrap_or_else(PoisonError::into_inner);
        for (row, id) in ids.iter_mut().enumerate().filter(|(_, id)| **id == NEW) {
            if !numbers.contains_key(&keys[row]) {
                if values.len() == MOST_GROUPS {
                    let (most, names) = (grouped(MOST_GROUPS as u64), listed(&self.names));
                    return Err(RuleError::new(format!(
                        "there are more than {most} groups of {names}; judge by a column with fewer values"
                    )));
                }
                values
                    .push(parts.iter().map(|part| value_of(&part.slice(row, 1))).collect::<Result<_, _>>()?);
                numbers.insert(keys[row], (values.len() - 1) as GroupId);
            }
            *id = numbers[&keys[row]];
        }
        Ok(ids)
    }
}

/// The one value of `array`. A number stays the same when its column is widened.
fn value_of(array: &ArrayRef) -> Result<Value, RuleError> {
    if array.logical_null_count() > 0 {
        return Ok(Value::Null);
    }
    let text = texts(array)?.value(0).to_owned();
    Ok(match array.data_type() {
        DataType::Boolean => array.as_boolean().value(0).into(),
        kind if kind.is_integer() || kind.is_floating() => {
            text.strip_suffix(".0").unwrap_or(&text).parse().map_or(Value::String(text), Value::Number)
        }
        _ => text.into(),
    })
}
