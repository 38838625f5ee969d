//! All ledgers at a glance: a checkpoint, and on top of it the ledgers that have a ticket.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use lakegate_context::{Checkpoint, Error, Result};
use lakegate_model::Rows;
use lakegate_store::par_map;
use serde::{Deserialize, Serialize};

use crate::commit::{Commit, Precedent};
use crate::ids::{KeyId, Sequence};
use crate::key_state::KeyState;
use crate::ledger::Ledger;
use crate::staging::LakePath;
use crate::ticket::Ticket;

/// Fewer tickets than this are quicker to read than to fold into the checkpoint.
const WORTH_A_CHECKPOINT: usize = 8;

/// Folded at once, so that a function which runs out of time has still made progress.
const MOST_TICKETS: usize = 8192;

/// What the commits of one key add up to.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct KeySummary {
    pub key: String,
    pub state: KeyState,
    /// The last commit that is counted here.
    through: Sequence,
    /// The outputs that no later commit has removed. The table may have rewritten them.
    pub files: Vec<CommittedFile>,
    pub removed: Vec<LakePath>,
    /// The outcomes of each content's records, after all its replays, by run id.
    pub runs: BTreeMap<String, Rows>,
    /// By run id, the runs that had loaded some of its keys before it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub precedents: BTreeMap<String, Vec<Precedent>>,
    pub loaded_at: Option<DateTime<Utc>>,
    /// When its newest object or delivery landed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed_at: Option<DateTime<Utc>>,
    /// Those of the snapshots that it has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<String>,
    /// The commits whose results an erasure has to look at.
    pub with_notices: Vec<Sequence>,
    pub with_metrics: Vec<Sequence>,
    /// The commit that is decided, but whose files may be in place only in part.
    #[serde(skip)]
    pub unpublished: Option<Box<Commit>>,
    /// It may have changed a moment ago.
    #[serde(skip)]
    pub has_ticket: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommittedFile {
    pub place: LakePath,
    pub rows: u64,
    pub hash: String,
    pub run_id: String,
    pub generation: u32,
    pub source: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Key(Box<KeySummary>),
    /// Under the id of a run, its key.
    Run(KeyId),
}

type Index<'a> = Checkpoint<'a, Record>;

impl KeySummary {
    fn add(
        &mut self,
        Commit { key, sequence, committed_at, result, action, precedents, delivery, .. }: Commit,
    ) {
        let marker =
            delivery.map(|it| it.marker).filter(|marker| *marker != key && !self.markers.contains(marker));
        self.markers.extend(marker);
        self.landed_at = self.landed_at.max(result.landed_at);
        (self.key, self.through) = (key, sequence);
        self.with_notices.extend(result.quotes_records().then_some(sequence));
        self.with_metrics
            .extend((!result.rules.is_empty() || !result.analyzers.is_empty()).then_some(sequence));
        self.files.retain(|file| !action.removes().contains(&file.place));
        self.removed.extend_from_slice(action.removes());
        self.files.extend(action.listed_outputs().map(|output| CommittedFile {
            place: output.place.clone(),
            rows: output.rows,
            hash: output.hash.clone(),
            run_id: result.run_id.clone(),
            generation: result.generation,
            source: result.source.clone(),
        }));
        let withdrawn = action.supersedes().into_iter().flat_map(|superseded| superseded.runs.keys());
        for run_id in withdrawn.chain(result.closed.map(|_| &result.run_id)) {
            self.runs.remove(run_id);
            self.precedents.remove(run_id);
        }
        if result.loaded
            && !action.is_amendment()
            && (!precedents.is_empty() || self.precedents.contains_key(&result.run_id))
        {
            let known = self.precedents.entry(result.run_id.clone()).or_default();
            // A replay has judged again what had failed.
            known.iter_mut().for_each(|earlier| earlier.failed = 0);
            known.extend(precedents);
        }
        if result.loaded && !action.is_amendment() {
            self.loaded_at = Some(committed_at);
        }
        if result.was_evaluated() {
            let rows = self.runs.entry(result.run_id).or_default();
            // A replay decides again on what was held or quarantined.
            let Rows { curated, dropped, .. } = *rows;
            *rows = Rows { read: curated + dropped, curated, dropped, ..Rows::default() };
            *rows += result.rows;
        }
    }
}

impl<'a> Ledger<'a> {
    /// The state of every key. No commit is fetched.
    pub fn all(self) -> Result<BTreeMap<KeyId, KeyState>> {
        self.with_index(|index, tickets| {
            let stored = summaries_in(index.scan("")?).map(|(key_id, summary)| (key_id, summary.state));
            Ok(stored.chain(self.changed(index, tickets)?).collect())
        })
    }

    /// The same with each key's files and counts. Only the commits since the checkpoint are fetched.
    pub fn summaries(self) -> Result<BTreeMap<KeyId, KeySummary>> {
        self.with_index(|index, tickets| {
            let mut summaries: BTreeMap<_, _> = summaries_in(index.scan("")?).collect();
            for (key_id, state) in self.changed(index, tickets)? {
                let summary = summaries.entry(key_id).or_default();
                (summary.state, summary.has_ticket) = (state, true);
            }
            for commit in self.news(summaries.iter().filter(|(_, summary)| summary.has_ticket))? {
                summaries.entry(KeyId::of(&commit.key)).or_default().add(commit);
            }
            for (key_id, summary) in summaries.iter_mut().filter(|(_, summary)| summary.has_ticket) {
                summary.unpublished = self.unpublished(key_id, &summary.state)?.map(Box::new);
            }
            Ok(summaries)
        })
    }

    /// The keys that may have a run whose id begins with `prefix`.
    pub(crate) fn keys_of_runs(self, prefix: &str) -> Result<BTreeSet<KeyId>> {
        self.with_index(|index, tickets| {
            if !index.exists() {
                return Ok(self.list_all()?.into_keys().collect());
            }
            let recent = tickets.iter().filter(|ticket| ticket.subject.starts_with(prefix));
            let stored = index.scan(prefix)?.into_values().filter_map(|record| match record {
                Record::Run(key_id) => Some(key_id),
                Record::Key(_) => None,
            });
            Ok(recent.map(|ticket| ticket.key_id.clone()).chain(stored).collect())
        })
    }

    /// The keys whose last commit is not published. An attempt that has been about to commit since before
    /// `abandoned` loses its number.
    pub fn unfinished(self, abandoned: DateTime<Utc>) -> Result<Vec<KeyId>> {
        self.with_index(|index, tickets| {
            let mut states = self.changed(index, tickets)?;
            for Ticket { key_id, sequence, .. } in tickets.iter().filter(|ticket| ticket.written < abandoned)
            {
                if states.get(key_id).is_none_or(|state| state.next_sequence() <= *sequence) {
                    self.void(key_id, *sequence)?;
                    states.insert(key_id.clone(), self.key(key_id)?);
                }
            }
            Ok(states.into_iter().filter_map(|(key_id, state)| state.unpublished().map(|_| key_id)).collect())
        })
    }

    /// Folds the ledgers that have changed into the checkpoint, if there are enough of them.
    pub fn checkpoint(self) -> Result<()> {
        while self.with_index(|index, tickets| self.fold(index, tickets))? {
            self.0.environment.check_in_time(&self.0.paths().index())?;
        }
        Ok(())
    }

    /// True if enough may be left for another go.
    fn fold(self, index: &Index, all_tickets: &[Ticket]) -> Result<bool> {
        let tickets = &all_tickets[..all_tickets.len().min(MOST_TICKETS)];
        if index.exists() && tickets.len() < WORTH_A_CHECKPOINT {
            return Ok(false);
        }
        let states = self.changed(index, tickets)?;
        if !index.exists() && states.len().max(tickets.len()) < WORTH_A_CHECKPOINT {
            return Ok(false);
        }
        // A commit of version 1 has no ticket yet.
        for (key_id, state) in states.iter().filter(|_| !index.exists()) {
            state.unpublished().map_or(Ok(()), |sequence| self.put_ticket(key_id, sequence, "open"))?;
        }
        let is_settled =
            |ticket: &&Ticket| states.get(&ticket.key_id).is_some_and(|it| it.is_settled(ticket.sequence));
        let settled: Vec<_> = tickets.iter().filter(is_settled).collect();

        let mut stored: BTreeMap<_, _> =
            summaries_in(index.around(states.keys().map(KeyId::as_str))?).collect();
        let mut summaries = BTreeMap::new();
        for (key_id, state) in states {
            let summary = KeySummary { state, ..stored.remove(&key_id).unwrap_or_default() };
            summaries.insert(key_id, summary);
        }
        let mut changes = BTreeMap::new();
        for commit in self.news(summaries.iter())? {
            let key_id = KeyId::of(&commit.key);
            changes.insert(commit.result.run_id.clone(), Record::Run(key_id.clone()));
            summaries.entry(key_id).or_default().add(commit);
        }
        changes.extend(summaries.into_iter().map(|(KeyId(id), summary)| (id, Record::Key(summary.into()))));
        let ids = changes.keys().cloned().collect();
        if !index.update(&ids, 0, |records| records.append(&mut changes))? {
            return Ok(false);
        }
        par_map(&settled, |ticket| self.0.store().delete(&ticket.location))?;
        Ok(!settled.is_empty() && all_tickets.len() > tickets.len())
    }

    fn with_index<T>(self, mut work: impl FnMut(&Index<'a>, &[Ticket]) -> Result<T>) -> Result<T> {
        // In this order, a commit whose ticket has been deleted is in the checkpoint.
        let tickets = self.tickets()?;
        Index::with(self.0.store(), self.0.paths().index(), |index| work(index, &tickets))
    }

    /// The present state of the keys that the checkpoint may be wrong about.
    fn changed(self, index: &Index, tickets: &[Ticket]) -> Result<BTreeMap<KeyId, KeyState>> {
        if !index.exists() {
            return self.list_all();
        }
        let keys = Vec::from_iter(BTreeSet::from_iter(tickets.iter().map(|ticket| &ticket.key_id)));
        let states = par_map(&keys, |key_id| Ok::<_, Error>(((*key_id).clone(), self.key(key_id)?)))?;
        Ok(states.into_iter().collect())
    }

    /// The published commits that these summaries have not counted, in order.
    fn news<'s>(self, summaries: impl Iterator<Item = (&'s KeyId, &'s KeySummary)>) -> Result<Vec<Commit>> {
        let mut wanted = Vec::new();
        for (key_id, KeySummary { state, through, .. }) in summaries {
            let end = state.unpublished().unwrap_or(state.next_sequence());
            let new = state.published().into_iter().filter(|sequence| through < sequence && *sequence < end);
            wanted.extend(new.map(|sequence| (key_id, sequence)));
        }
        par_map(&wanted, |(key_id, sequence)| {
            let mut commit = self.read(key_id, *sequence)?;
            // There may be very many, and the rules are most of each. One that an erasure must see is enough.
            let rules = &mut commit.result.rules;
            let by_group = rules.iter().position(|rule| !rule.groups.is_empty());
            let telling = by_group.or_else(|| {
                rules.iter().position(|rule| rule.metrics.keys().any(|name| may_be_a_value(name)))
            });
            *rules = Vec::from_iter(telling.map(|at| rules.swap_remove(at)));
            rules.iter_mut().for_each(|rule| rule.groups = Vec::from_iter(rule.groups.pop()));
            Ok(commit)
        })
    }
}

fn summaries_in(records: BTreeMap<String, Record>) -> impl Iterator<Item = (KeyId, KeySummary)> {
    records.into_iter().filter_map(|(id, record)| match record {
        Record::Key(summary) => Some((KeyId(id), *summary)),
        Record::Run(_) => None,
    })
}

/// Whether a metric of this name can be the value of one record.
fn may_be_a_value(metric: &str) -> bool {
    [".Minimum", ".Maximum", ".Mean", ".Sum", ".CustomSQL"].iter().any(|statistic| metric.contains(statistic))
}
