//! Carrying out a commit. Any worker may do it, any number of times, also at once.

use bytes::Bytes;
use lakegate_config::Dataset;
use lakegate_model::{Location, stored};
use lakegate_store::PutMode;

use crate::layout::Layout;
use crate::ledger::{Commit, Ledger, key_id};
use crate::output::Content;
use crate::{Error, Gate, Gated, Result};

impl Gate<'_> {
    pub(crate) fn publish(&self, dataset: &Dataset, mut commit: Commit) -> Result<Gated> {
        let layout = &self.layout(dataset);
        let store = &*self.environment.store;
        let key_id = key_id(&commit.key);
        let staging = layout.staging(&key_id, commit.sequence);

        let (mut had_staged, mut had_inline) = (false, false);
        for output in &mut commit.outputs {
            let target = output.target(&self.config.lake)?;
            match std::mem::replace(&mut output.content, Content::Published) {
                Content::Staged(name) => {
                    had_staged = true;
                    let staged = staging.join(&commit.attempt).join(&name);
                    if !self.move_into_place(&staged, &target)? {
                        return lost_or_superseded(self, layout, commit, &staged);
                    }
                }
                Content::Inline(content) => {
                    had_inline = true;
                    store.put(&target, content.into(), PutMode::Overwrite)?;
                }
                Content::Published => {}
            }
        }

        let result = &commit.result;
        let history = layout.result(result.started_at, commit.committed_at, &result.run_id);
        store.put(&history, stored::encode(result).into(), PutMode::Overwrite)?;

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
        if let (Some(events), Location::S3 { .. }) = (&self.environment.events, &self.config.lake) {
            events.send(&lakegate_alerts::event(result, dataset.table.as_ref()))?;
        }

        let is_new = match store.put(
            &layout.ledger(&key_id).join(&commit.mark().name()),
            Bytes::new(),
            PutMode::Create,
        ) {
            Ok(()) => true,
            Err(lakegate_store::Error::Conflict(_)) => false,
            Err(error) => return Err(error.into()),
        };
        Ok(Gated { result: commit.result, samples: Vec::new(), is_new })
    }

    /// False if the file is at neither place.
    fn move_into_place(&self, staged: &Location, target: &Location) -> Result<bool> {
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
fn lost_or_superseded(gate: &Gate, layout: &Layout, commit: Commit, staged: &Location) -> Result<Gated> {
    let key_id = key_id(&commit.key);
    if Ledger::load(&*gate.environment.store, layout, &key_id)?.unpublished() != Some(commit.sequence) {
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
