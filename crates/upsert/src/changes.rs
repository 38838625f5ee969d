//! What some runs that come, and some that go, mean for the rows of the table.

use std::collections::{HashMap, HashSet};

use arrow::buffer::BooleanBuffer;
use lakegate_context::Result;
use lakegate_rules::keys::{Counter, KEYS_IN_MEMORY, KeySet};

use crate::columns::Columns;
use crate::contest::{Candidate, Contest};
use crate::patches::Patch;
use crate::source::{Origin, RowSet, Rows, Source};
use crate::state::News;

pub(crate) struct Sources<'a> {
    pub(crate) tombstones: Source<'a>,
    pub(crate) table: Source<'a>,
    pub(crate) log: Source<'a>,
    /// The numbers of the log's files that may have rows of the offered runs.
    pub(crate) offered: HashSet<u32>,
}

#[derive(Default)]
pub(crate) struct Changes {
    /// The records of the log that become rows, and those that become tombstones.
    pub(crate) new_rows: RowSet,
    pub(crate) new_tombstones: RowSet,
    pub(crate) lost_rows: RowSet,
    pub(crate) lost_tombstones: RowSet,
    pub(crate) patches: Vec<Patch>,
    pub(crate) has_placeholders: bool,
    /// Some record is earlier than the row of its key.
    pub(crate) has_late_record: bool,
    /// By offered run, the records with a null in their key.
    pub(crate) unkeyed: HashMap<String, u64>,
}

impl Changes {
    /// `ranks` has the runs that count.
    pub(crate) fn find(
        sources: &Sources,
        columns: &Columns,
        news: &News,
        ranks: &HashMap<String, u32>,
    ) -> Result<Self> {
        let (mut changes, mut contest) = (Self::default(), Contest::new());
        let stored = [&sources.tombstones, &sources.table];
        let has_stored = stored.iter().any(|source| !source.files.is_empty());
        let undecided = changes.withdraw(&stored, columns, news)?;
        let mut contested = Counter::new(KEYS_IN_MEMORY);

        let reads_all = !undecided.is_empty();
        sources.log.scan(
            |file| reads_all || sources.offered.contains(&file),
            Some(&columns.deciding(Origin::Log)),
            |rows| {
                let ((keys, is_keyed), runs) = (columns.keys(&rows.records)?, columns.runs(&rows.records));
                let is_offered = by_run(runs, |run| news.offered.contains(run));
                let is_again = &undecided.find(&keys)? & &by_run(runs, |run| ranks.contains_key(run));
                let chosen = &(&is_offered | &is_again) & &is_keyed;
                let unkeyed: Vec<_> =
                    (&is_offered & &!&is_keyed).set_indices().map(|row| runs.value(row).to_owned()).collect();
                let counted: Vec<_> =
                    chosen.set_indices().filter(|_| has_stored).map(|row| (keys[row], 1)).collect();
                Ok((columns.candidates(&rows, &keys, &chosen, ranks)?, counted, unkeyed))
            },
            |(candidates, keys, unkeyed)| {
                unkeyed.into_iter().for_each(|run| *changes.unkeyed.entry(run).or_default() += 1);
                Ok(contest.enter(&candidates).and_then(|()| contested.add(&keys))?)
            },
        )?;

        let contested = KeySet::of(contested)?;
        for (source, lost) in stored.into_iter().zip([&changes.lost_tombstones, &changes.lost_rows]) {
            source.scan(
                |_| !contested.is_empty(),
                Some(&columns.deciding(source.origin)),
                |rows| {
                    let (keys, is_keyed) = columns.keys(&rows.records)?;
                    let chosen = &(&contested.find(&keys)? & &is_keyed) & &!&rows.among(lost);
                    columns.candidates(&rows, &keys, &chosen, ranks)
                },
                |candidates| Ok(contest.enter(&candidates)?),
            )?;
        }
        contest.decide(|candidates| changes.settle(candidates, columns.is_ordered()))?;
        Ok(changes)
    }

    /// Takes out the rows and tombstones of the withdrawn runs, and gives their keys.
    fn withdraw(&mut self, stored: &[&Source], columns: &Columns, news: &News) -> Result<KeySet> {
        let mut undecided = Counter::new(KEYS_IN_MEMORY);
        for (source, lost) in stored.iter().zip([&mut self.lost_tombstones, &mut self.lost_rows]) {
            let withdrawn = |rows: Rows| {
                let is_withdrawn = by_run(columns.runs(&rows.records), |run| news.withdrawn.contains(run));
                let keys = if is_withdrawn.count_set_bits() > 0 {
                    columns.keys(&rows.records)?.0
                } else {
                    Vec::new()
                };
                Ok(is_withdrawn.set_indices().map(|row| (rows.address(row), (keys[row], 1))).unzip())
            };
            let take = |(addresses, keys): (Vec<_>, Vec<_>)| {
                addresses.into_iter().for_each(|address| lost.insert(address));
                Ok(undecided.add(&keys)?)
            };
            source.scan(|_| !news.withdrawn.is_empty(), Some(&columns.identifying()), withdrawn, take)?;
        }
        Ok(KeySet::of(undecided)?)
    }

    fn settle(&mut self, candidates: &[Candidate], is_ordered: bool) {
        let Some((&winner, losers)) =
            (if is_ordered { candidates.split_last() } else { candidates.split_first() })
        else {
            return;
        };
        for address in losers.iter().map(|loser| loser.address()) {
            match address.origin {
                Origin::Tombstones => self.lost_tombstones.insert(address),
                Origin::Table => self.lost_rows.insert(address),
                Origin::Log => {}
            }
        }
        let row = candidates.iter().rfind(|it| it.address().origin == Origin::Table);
        self.has_late_record |= row.is_some_and(|row| {
            candidates.iter().any(|it| it.address().origin == Origin::Log && it.order() < row.order())
        });
        match winner.address() {
            address if address.origin != Origin::Log => {}
            address if winner.is_delete() => self.new_tombstones.insert(address),
            target => {
                self.new_rows.insert(target);
                for column in winner.placeholders() {
                    let mut earlier = losers.iter().rev().take_while(|it| !it.is_delete());
                    let source = earlier.find(|it| it.placeholders().all(|other| other != column));
                    self.patches.extend(source.map(|source| Patch {
                        source: source.address(),
                        target,
                        column,
                    }));
                    self.has_placeholders = true;
                }
            }
        }
    }
}

/// The rows of a run lie together, so `holds` is asked once for many.
fn by_run(runs: &arrow::array::StringArray, holds: impl Fn(&str) -> bool) -> BooleanBuffer {
    let mut last = None;
    let of_run = |run: Option<_>| match last {
        Some((known, answer)) if known == run => answer,
        _ => last.insert((run, run.is_some_and(&holds))).1,
    };
    runs.iter().map(of_run).collect()
}
