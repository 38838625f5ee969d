//! A run's part in keeping keys across objects.

use chrono::{DateTime, Utc};
use lakegate_config::OnOverwrite;
use lakegate_context::{DatasetContext, Result};
use lakegate_keys::{Asker, Definitions, KeyIndex, begin_epoch, build};
use lakegate_ledger::{Control, KeyId, Ledger, Precedent, control};
use lakegate_model::{Duplicates, Withdrawn};
use lakegate_privacy::Mask;

use crate::publish::settle;

pub(crate) enum Keys<'a> {
    /// There is no index if the dataset keeps no keys.
    Ready(Option<Box<KeyIndex<'a>>>),
    /// The control has changed, or the ledgers may have.
    Outdated,
}

/// Opens the index, or takes the next step towards one that fits the config.
pub(crate) fn open<'a>(
    cx: DatasetContext<'a>,
    control: &Control,
    asker: impl FnOnce() -> Result<Asker>,
    dry_run: bool,
) -> Result<Keys<'a>> {
    let (wanted, epoch) = (Definitions::of(cx.dataset).id(control), control.keys.number);
    // Also for a load that keeps no keys, which the index would lack.
    if wanted != control.keys.definition && !dry_run {
        return begin_epoch(cx, Some(epoch)).map(|()| Keys::Outdated);
    }
    if wanted.is_none() {
        return Ok(Keys::Ready(None));
    }
    if dry_run {
        return Ok(Keys::Ready(KeyIndex::preview(cx, Asker { attempt: None, ..asker()? })?.map(Box::new)));
    }
    match KeyIndex::open(cx, epoch, asker()?)? {
        Some(index) => Ok(Keys::Ready(Some(index.into()))),
        None => build_index(cx, epoch).map(|()| Keys::Outdated),
    }
}

fn build_index(cx: DatasetContext, epoch: u32) -> Result<()> {
    if control(cx)?.keys.number != epoch {
        return Ok(());
    }
    settle(cx, DateTime::<Utc>::MAX_UTC)?;
    build(cx, epoch)
}

/// Builds the index again, so that it has no key of a row that has left the table.
pub fn rebuild_keys(cx: DatasetContext) -> Result<()> {
    if control(cx)?.keys.number == 0 {
        return Ok(());
    }
    begin_epoch(cx, None)?;
    let keys = control(cx)?.keys;
    if keys.definition.is_some() { build_index(cx, keys.number) } else { Ok(()) }
}

/// Notes which objects had records with the keys of the runs that are `withdrawn` from `key`.
pub(crate) fn note_duplicates(
    cx: DatasetContext,
    control: &Control,
    key: &str,
    withdrawn: &mut Withdrawn,
) -> Result<()> {
    if control.keys.number == 0 {
        return Ok(());
    }
    let (key_id, mask) = (KeyId::of(key), Mask::for_storage(cx.dataset));
    // A replacement has taken over the keys that it shares with the runs before it.
    let is_withdrawn = |earlier: &&Precedent| {
        earlier.key_id == key_id
            && (withdrawn.runs.contains(&earlier.run_id) || cx.dataset.on_overwrite == OnOverwrite::Replace)
    };
    let mut summaries: Vec<_> = Ledger::of(cx).summaries()?.into_values().collect();
    summaries.sort_by_key(|summary| summary.loaded_at);
    let duplicates = summaries.iter().filter_map(|summary| {
        let staying = summary.precedents.iter().filter(|(run_id, _)| !withdrawn.runs.contains(run_id));
        let precedents = staying.flat_map(|(_, precedents)| precedents).filter(is_withdrawn);
        let (dropped, failed) = precedents.fold((0, 0), |sums, it| (sums.0 + it.dropped, sums.1 + it.failed));
        let source = || mask.location(&cx.dataset.source.join(&summary.key)).to_string();
        (dropped + failed > 0).then(|| Duplicates { source: source(), dropped, failed })
    });
    withdrawn.duplicates = duplicates.collect();
    Ok(())
}
