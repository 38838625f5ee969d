//! Adding the keys of an attempt, unless another has been quicker with one of them.

use std::collections::HashSet;
use std::io;

use lakegate_context::Result;
use lakegate_ledger::Ledger;
use lakegate_rules::keys::{Counter, KEYS_IN_MEMORY, Key};

use crate::hash::key_of;
use crate::head::Head;
use crate::index::KeyIndex;
use crate::merge::merge_segments;
use crate::segment::{Load, Segment, SegmentWriter};
use crate::standing::Standing;

/// An attempt merges segments up to this many times its own keys, and leaves larger ones to the hourly job.
const MERGED_PER_KEY: u64 = 16;
const ALWAYS_MERGED: u64 = 1 << 19;

/// The keys of the records that an attempt curates.
pub struct NewKeys {
    keys: Counter,
    /// With repetitions.
    count: u64,
}

impl Default for NewKeys {
    fn default() -> Self {
        Self { keys: Counter::new(KEYS_IN_MEMORY), count: 0 }
    }
}

impl NewKeys {
    pub fn add(&mut self, keys: &[Key]) -> io::Result<()> {
        self.count += keys.len() as u64;
        self.keys.add(&Vec::from_iter(keys.iter().map(|key| (*key, 1))))
    }
}

enum Rivalry {
    None,
    Lost,
    /// A put that seemed to fail has taken effect.
    Claimed,
}

impl KeyIndex<'_> {
    /// False if a load that the attempt has not seen has one of the keys. It then has to begin again.
    pub fn claim(&self, NewKeys { keys, count }: NewKeys) -> Result<bool> {
        let Some((key_id, sequence, attempt)) = self.asker.attempt.as_ref().filter(|_| count > 0) else {
            return Ok(true);
        };
        let (cx, (store, folder)) = (self.cx, self.place());
        // Before the claim, since others wait for an attempt from then until its commit.
        merge_segments(cx, self.epoch, &self.head, ALWAYS_MERGED.max(count * MERGED_PER_KEY))?;

        let mut writer = SegmentWriter::new(store, &folder, count)?;
        keys.drain(|key, _| writer.push(key, 0))?;
        let (slot, attempt) = (Ledger::slot(key_id, *sequence), attempt.as_str().to_owned());
        let load = Load { slot, attempt, at: self.loaded_at(), keys: writer.entries() };
        let own = writer.finish(&[load])?;

        // A rule that only tags lets records through whose keys it has found.
        let seen: HashSet<_> = self.standings().keys().cloned().collect();
        let mut checked = self.head.claims;
        Head::document(cx, self.epoch).update(|head| {
            let Some(mut head) = head.filter(|head| head.seed == self.head.seed) else {
                return Ok((None, false));
            };
            let rivalry = if head.has(&own.name) {
                Rivalry::Claimed
            } else {
                self.rivalry(&head, checked, &own, &seen)?
            };
            match rivalry {
                Rivalry::Claimed => return Ok((None, true)),
                Rivalry::Lost => return Ok(store.delete(&folder.join(&own.name)).map(|()| (None, false))?),
                Rivalry::None => checked = head.claims,
            }
            head.claims += 1;
            head.segments.push(Segment { through: head.claims, ..own.clone() });
            Ok((Some(head), true))
        })
    }

    /// What the claims after number `checked` mean for the keys in `own`.
    fn rivalry(&self, head: &Head, checked: u64, own: &Segment, seen: &HashSet<Load>) -> Result<Rivalry> {
        if head.claims == checked {
            return Ok(Rivalry::None);
        }
        let ((store, folder), mut head) = (self.place(), head.clone());
        for entries in own.open(store, &folder)?.strides() {
            let hits =
                self.hits(&mut head, checked + 1, &Vec::from_iter(entries?.into_iter().map(key_of)))?;
            if hits.iter().any(|(_, standing)| *standing == Standing::Claimed) {
                return Ok(Rivalry::Claimed);
            }
            if self.standings().iter().any(|(load, it)| *it != Standing::Gone && !seen.contains(load)) {
                return Ok(Rivalry::Lost);
            }
        }
        Ok(Rivalry::None)
    }
}
