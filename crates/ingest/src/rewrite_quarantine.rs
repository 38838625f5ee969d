//! Taking records out of quarantine permanently. They count as dropped, and no replay looks for them.

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use lakegate_context::{DatasetContext, Error, HashingObject, Result};
use lakegate_ledger::{
    Action, AttemptId, Commit, ContentHash, Control, Disposition, KeyId, Ledger, Quarantine, Sequence,
    Staging, Step, control,
};
use lakegate_model::{Quarantined, Rows, stored};
use lakegate_pipeline::{RecordId, RecordIds, RunInfo};
use lakegate_store::Object;

use crate::discover::open_if_present;
use crate::publish::publish;
use crate::quarantine::QuarantineFile;
use crate::retract::amend;

pub enum RowSelection {
    All,
    At(std::collections::BTreeSet<RecordId>),
}

type Choose<'a> = &'a dyn Fn(&Commit, &Arc<HashingObject>) -> Result<RowSelection>;

/// Commits the quarantine file of one content without the records that `choose` names, and counts those.
pub fn rewrite_quarantine(
    cx: DatasetContext,
    key_id: &KeyId,
    content: &ContentHash,
    choose: Choose,
) -> Result<u64> {
    let ledger = Ledger::of(cx);
    let count_dropped = |commit, origin| Ok(publish(cx, commit, origin)?.result.rows.dropped);
    ledger.commit(key_id, false, count_dropped, |state, _| {
        let control = control(cx)?;
        let Some(marker) = state.latest(content).filter(|marker| marker.disposition == Disposition::Partial)
        else {
            return Ok(Step::Done(0));
        };
        let (prior, sequence) = (ledger.read(key_id, marker.sequence)?, state.next_sequence());
        let staging = Staging::new(cx, &ledger.staging_folder(key_id, sequence), AttemptId::random(), false);
        let prepared = prepare(cx, &prior, sequence, &control, &staging, choose);
        Ok(match prepared.inspect_err(|_| staging.discard())? {
            Some(commit) => Step::Append(commit.into(), Some(staging)),
            // A rival's commit removes the quarantine file.
            None if ledger.has_advanced(key_id, state)? => Step::Retry,
            None => Step::Done(0),
        })
    })
}

/// None if no record is to go.
fn prepare(
    cx: DatasetContext,
    prior: &Commit,
    sequence: Sequence,
    control: &Control,
    staging: &Staging,
    choose: Choose,
) -> Result<Option<Commit>> {
    let Some(Quarantine { file: old, dialect, .. }) = prior.action.quarantine() else { return Ok(None) };
    let Some(file) = open_if_present(cx, &old.target(cx.dataset))? else { return Ok(None) };
    let (mut kept, mut rows) = (QuarantineFile::default(), Rows { read: old.rows, ..Rows::default() });
    match choose(prior, &file)? {
        RowSelection::All => {}
        RowSelection::At(going) if going.is_empty() => return Ok(None),
        RowSelection::At(going) => {
            let mut ids = RecordIds::default();
            let damaged = |cause| Error::Stored { location: file.entry().location.clone(), cause };
            for line in BufReader::new(file.stream()?).split(b'\n') {
                let line = line?;
                let record: Quarantined = stored::decode(&line).map_err(damaged)?;
                if !going.contains(&ids.next(record.part.unwrap_or(0), record.line)) {
                    kept.copy(&line)?;
                    rows.quarantined += 1;
                    rows.malformed += u64::from(record.record.is_none());
                }
            }
        }
    }
    rows.dropped = rows.read.saturating_sub(rows.quarantined);

    let mut info = RunInfo::new(cx.now(), Some(cx.dataset), &cx.dataset.source.join(prior.landing_key()));
    (info.run_id, info.generation) = (prior.result.run_id.clone(), prior.next_generation());
    info.source.clone_from(&prior.result.source);
    let quarantine = kept.finish(staging, cx.dataset, &info, dialect.as_ref())?;
    let action = Action::RewriteQuarantine { quarantine, removes: vec![old.place.clone()] };
    let mut commit = amend(cx, prior, action, sequence, control)?;
    commit.result.outputs.extend(commit.quarantine_file(cx.dataset).map(|file| file.to_string()));
    commit.result.rows = rows;
    Ok(Some(Commit { attempt: staging.attempt(), has_released: true, ..commit }))
}
