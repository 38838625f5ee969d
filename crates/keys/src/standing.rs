//! Whether the keys of a load count.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{AttemptId, KeyId, Ledger, Sequence};

use crate::segment::Load;

/// How often to look whether a rival has committed, before it is taken to have crashed.
const LOOKS: u32 = 6;

/// Who looks keys up.
#[derive(Default)]
pub struct Asker {
    /// The commit that it means to make. Without one, it writes nothing.
    pub attempt: Option<(KeyId, Sequence, AttemptId)>,
    /// The commits that it takes the place of.
    pub supersedes: BTreeSet<(KeyId, Sequence)>,
    /// The run whose quarantined records it tries again.
    pub extends: Option<String>,
    /// When its object was first loaded, if it has been. The window of `dedupe_within` counts from then.
    pub first_loaded_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Its records are in the table, or bound to be, under this key and run.
    Loaded(KeyId, String),
    /// Somebody else has put its rows there.
    Foreign,
    /// It is an earlier generation of the asker's run.
    Extended,
    /// It is the asker's own claim.
    Claimed,
    /// It never was committed and never will be, or it has been superseded.
    Gone,
}

impl Asker {
    pub(crate) fn standing(&self, cx: DatasetContext, load: &Load) -> Result<Standing> {
        let Some(slot) = Ledger::parse_slot(&load.slot) else { return Ok(Standing::Foreign) };
        let (ledger, (key_id, sequence)) = (Ledger::of(cx), &slot);
        match &self.attempt {
            Some((.., own)) if own.as_str() == load.attempt => return Ok(Standing::Claimed),
            // If that one commits, the asker cannot.
            Some((own, next, _)) if own == key_id && sequence >= next => return Ok(Standing::Gone),
            _ if self.supersedes.contains(&slot) => return Ok(Standing::Gone),
            _ => {}
        }
        for look in 0.. {
            let began = Instant::now();
            match ledger.key(key_id)? {
                state if state.is_superseded(*sequence) => return Ok(Standing::Gone),
                state if state.next_sequence() > *sequence => break,
                _ if self.attempt.is_none() => return Ok(Standing::Gone),
                _ if look < LOOKS => sleep((began.elapsed() * 2).max(Duration::from_millis(1 << look))),
                _ => {
                    ledger.void(key_id, *sequence)?;
                    break;
                }
            }
        }
        Ok(match ledger.entry(key_id, *sequence)?.filter(|commit| commit.attempt.as_str() == load.attempt) {
            Some(commit) if self.extends.as_ref() == Some(&commit.result.run_id) => Standing::Extended,
            Some(commit) => Standing::Loaded(key_id.clone(), commit.result.run_id),
            None => Standing::Gone,
        })
    }
}
