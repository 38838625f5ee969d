//! `on_duplicate`: bytes that are loaded under another key.

use lakegate_config::OnDuplicate;
use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{Claim, ContentHash, Ledger};
use lakegate_model::{Closed, Hold, HoldCause, Rows, RunResult, State};
use lakegate_store::par_map;
use lakegate_table::{TableMetadata, TableState, key_columns};

/// Claims `content` for a load, or gives the key that has loaded the same rows.
pub(crate) fn original_of(
    cx: DatasetContext,
    table: &TableMetadata,
    content: &ContentHash,
    own: &Claim,
    dry_run: bool,
) -> Result<Option<String>> {
    let values = key_columns::given_by(cx.dataset, table, &own.key);
    let is_rival = |key: &str| key_columns::given_by(cx.dataset, table, key) == values;
    let original = Ledger::of(cx).claim(content, own, is_rival, dry_run)?;
    Ok(original.filter(|_| cx.dataset.on_duplicate != OnDuplicate::Load))
}

pub(crate) fn hold(original: &str) -> Hold {
    let reason = format!(
        "the same bytes are loaded as `{original}`; dismiss this copy, or set `on_duplicate` to `skip` or `load`, \
         and run again"
    );
    Hold { cause: HoldCause::Duplicate, reason }
}

/// The result of a copy or an old snapshot that is left out without anybody being asked.
pub(crate) fn skipped(held: RunResult, why: &str) -> RunResult {
    RunResult {
        state: State::Succeeded,
        hold: None,
        closed: Some(Closed::Dismissed),
        rows: Rows { read: held.rows.read, dropped: held.rows.read, ..Rows::default() },
        notices: vec![format!("skipped, since {why}")],
        ..held
    }
}

/// Claims the contents that were loaded in format version 1, which had no claims. It is done once.
pub fn claim_earlier_loads(cx: DatasetContext) -> Result<()> {
    if TableMetadata::document(cx).get()?.is_none_or(|metadata| metadata.has_claims) {
        return Ok(());
    }
    let (table, ledger) = (TableState::load(cx)?, Ledger::of(cx));
    let summaries = ledger.summaries()?;
    let loads = summaries.values().flat_map(|summary| {
        let loaded = summary.state.latest_markers().filter(|marker| marker.disposition.has_loaded());
        loaded.map(|marker| (&marker.content, Claim { key: summary.key.clone(), sequence: marker.sequence }))
    });
    par_map(&Vec::from_iter(loads), |(content, claim)| ledger.claim(content, claim, |_| false, false))?;
    table.mark_claimed()
}
