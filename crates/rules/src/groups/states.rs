//! The state of each group. Workers only hand in what they have seen, so that no batch needs a state for every group.

use arrow::buffer::BooleanBuffer;

use super::GroupId;
use crate::check::Seen;
use crate::observation::States;
use crate::state::MetricState;

#[derive(Debug, Clone, Default)]
pub(crate) struct GroupStates {
    /// The group of each record, what each check has seen, and the records that fail the rule.
    batches: Vec<(Vec<GroupId>, Vec<Seen>, Option<BooleanBuffer>)>,
    /// For each group, all its records and those that fail.
    rows: Vec<[u64; 2]>,
    /// For each check, the state of each group.
    checks: Vec<Vec<MetricState>>,
}

impl GroupStates {
    pub(crate) fn add(&mut self, ids: Vec<GroupId>, seen: Vec<Seen>, failed: Option<BooleanBuffer>) {
        self.batches.push((ids, seen, failed));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.grow(other.rows.len(), other.checks.len());
        for (rows, [all, failed]) in self.rows.iter_mut().zip(other.rows) {
            *rows = [rows[0] + all, rows[1] + failed];
        }
        for (states, others) in self.checks.iter_mut().zip(other.checks) {
            states.iter_mut().zip(others).for_each(|(state, other)| state.merge(other));
        }
        self.batches.extend(other.batches);
        self.add_batches();
    }

    /// The records of a group, those that fail, and its state in each of so many `checks`.
    pub(super) fn take(&mut self, group: usize, checks: usize) -> (u64, u64, Vec<MetricState>) {
        self.add_batches();
        self.grow(group + 1, checks);
        let states =
            self.checks.iter_mut().map(|states| MetricState { group, ..std::mem::take(&mut states[group]) });
        (self.rows[group][0], self.rows[group][1], states.collect())
    }

    fn grow(&mut self, groups: usize, checks: usize) {
        self.rows.resize(self.rows.len().max(groups), [0; 2]);
        self.checks.resize(self.checks.len().max(checks), Vec::new());
        self.checks.iter_mut().for_each(|states| states.resize_with(self.rows.len(), MetricState::default));
    }

    fn add_batches(&mut self) {
        for (ids, seen, failed) in std::mem::take(&mut self.batches) {
            self.grow(ids.iter().max().map_or(0, |last| usize::from(*last) + 1), seen.len());
            let mut rows = States(&mut self.rows, Some(&ids));
            rows.count(&BooleanBuffer::new_set(ids.len()), |[all, _]| all);
            failed.iter().for_each(|failed| rows.count(failed, |[_, failed]| failed));
            for (Seen { selected, observation }, states) in seen.iter().zip(&mut self.checks) {
                observation.add_to(selected, States(states, Some(&ids)));
            }
        }
    }
}
