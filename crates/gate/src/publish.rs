//! Carrying out a commit. Any worker may do it, any number of times, also at once.

use bytes::Bytes;
use lakegate_config::Dataset;
use lakegate_model::{Location, stored};
use lakegate_store::PutMode;

use crate::ledger::{Commit, Ledger, key_id};
use crate::output::Content;
use crate::{Error, Gate, Gated, Result};

impl Gate<'_> {
    pub(crate) fn publish(&self, dataset: &Dataset, mut commit: Commit) -> Result<Gated> {
        let layout = &self.layout(dataset);
        let store = &*self.environment.store;
        let key_id = key_id(&commit.key);
        let staging = layout.staging(&key_id, commit.sequence);

        // First, because once the staged files have moved, nothing but the object leads a `run` to this commit.
        let result = &commit.result;
        let history = layout.result(result.started_at, commit.committed_at, &result.run_id);
        store.put(&history, stored::encode(result).into(), PutMode::Overwrite)?;

        let (mut had_staged, mut had_inline) = (false, false);
        for output in &mut commit.outputs {
            let target = output.target(&self.config.lake)?;
            match std::mem::replace(&mut output.content, Content::Published) {
                Content::Staged(name) => {
                    had_staged = true;
                    let staged = staging.join(&commit.attempt).join(&name);
                    if !self.move_into_place(&staged, &target)? {
                        return lost_or_superseded(self, dataset, commit, &staged);
                    }
                }
                Content::Inline(content) => {
                    had_inline = true;
                    store.put(&target, content.into(), PutMode::Overwrite)?;
                }
                Content::Published => {}
            }
        }

        for place in &commit.removes {
            store.delete(&place.locate(&self.config.lake)?)?;
        }

        if had_inline {
            // The ledger is kept for good, and must not be a second copy of the records.
            let location = Commit::location(layout, &key_id, commit.sequence);
            store.put(&location, stored::encode(&commit).into(), PutMode::Overwrite)?;
        }
        if had_staged {
            // What is left is from attempts that crashed or are bound to lose. Failing to clear it harms nobody.
            store.delete_all(&staging).ok();
        }

        self.register(dataset, &commit)?;
        self.send_event(dataset, &commit.result)?;

        let is_new = match store.put(
            &layout.ledger(&key_id).join(&commit.mark().name()),
            Bytes::new(),
            PutMode::Create,
        ) {
            Ok(()) => true,
            Err(lakegate_store::Error::Conflict(_)) => false,
            Err(error) => return Err(error.into()),
        };
        if is_new {
            crate::history::refresh_at_times(store, layout, dataset, &commit.result.run_id);
            self.emit_lineage(dataset, &commit.result);
        } else {
            self.remove_superseded(dataset, &commit)?;
        }
        Ok(Gated { result: commit.result, samples: Vec::new(), is_new })
    }

    /// A worker that was stalled may just have put back a file that a later generation or a compaction has removed.
    fn remove_superseded(&self, dataset: &Dataset, commit: &Commit) -> Result<()> {
        self.remove_merged(dataset, &mut commit.outputs.iter())?;
        let layout = &self.layout(dataset);
        let (store, key_id) = (&*self.environment.store, key_id(&commit.key));
        let ledger = Ledger::load(store, layout, &key_id)?;
        for sequence in commit.sequence + 1..ledger.next_sequence() {
            for place in Commit::load(store, layout, &key_id, sequence)?.removes {
                store.delete(&place.locate(&self.config.lake)?)?;
            }
        }
        Ok(())
    }

    /// False if the file is at neither place.
    pub(crate) fn move_into_place(&self, staged: &Location, target: &Location) -> Result<bool> {
        let store = &self.environment.store;
        match store.rename(staged, target) {
            Ok(()) => Ok(true),
            Err(lakegate_store::Error::NotFound(_)) => Ok(store.head(target)?.is_some()),
            Err(error) => Err(error.into()),
        }
    }
}

/// An output may be gone because the commit was published long ago, while this worker was stalled.
/// Otherwise someone has deleted records, and a mark would hide that.
fn lost_or_superseded(gate: &Gate, dataset: &Dataset, commit: Commit, staged: &Location) -> Result<Gated> {
    let (layout, key_id) = (&gate.layout(dataset), key_id(&commit.key));
    if Ledger::load(&*gate.environment.store, layout, &key_id)?.unpublished() != Some(commit.sequence) {
        gate.remove_superseded(dataset, &commit)?;
        return Ok(Gated { result: commit.result, samples: Vec::new(), is_new: false });
    }
    Err(Error::Refused(format!(
        "`{staged}` was deleted before it was published; restore it, or delete `{}` and the files of run {} \
         to gate `{}` afresh",
        Commit::location(layout, &key_id, commit.sequence),
        commit.result.run_id,
        commit.result.source,
    )))
}
