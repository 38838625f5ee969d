//! Having the upsert table follow when rows leave curated.
//!
//! A merge goes by the ledgers, and so has to come after a commit's marker. A note from before the marker outlasts a
//! crash between the two.

use lakegate_context::{DatasetContext, Result};
use lakegate_ledger::{Commit, KeyId, Ledger, control};
use lakegate_store::PutMode;
use lakegate_upsert::{Merged, UpsertTable};

use crate::migrate::finish_migration;

/// False if the upsert table has nothing to follow.
pub(crate) fn note_withdrawal(cx: DatasetContext, commit: &Commit) -> Result<bool> {
    if commit.result.withdrawn.as_ref().is_none_or(|it| it.curated == 0) || UpsertTable::of(cx).is_none() {
        return Ok(false);
    }
    let note = cx.paths().unmerged().join(&Ledger::slot(&KeyId::of(&commit.key), commit.sequence));
    Ok(cx.store().put(&note, Vec::new().into(), PutMode::Overwrite).map(|()| true)?)
}

/// Whether the upsert table may have rows that curated has lost.
pub(crate) fn is_behind(cx: DatasetContext) -> Result<bool> {
    Ok(UpsertTable::of(cx).is_some() && !cx.store().list_first(&cx.paths().unmerged(), 1)?.is_empty())
}

/// Merges if rows have left curated since the last merge. During a migration, that waits for its end.
pub fn follow_withdrawals(cx: DatasetContext) -> Result<()> {
    match UpsertTable::of(cx) {
        Some(table) if is_behind(cx)? && control(cx)?.migration.is_none() => merge(cx, &table).map(drop),
        _ => Ok(()),
    }
}

/// Brings the table up to date with every run that has ended.
pub fn merge(cx: DatasetContext, table: &UpsertTable) -> Result<Merged> {
    let mut notes = Vec::new();
    for note in cx.store().list(&cx.paths().unmerged())? {
        if let Some((key_id, sequence)) = Ledger::parse_slot(&note.location.name())
            && Ledger::of(cx).key(&key_id)?.is_settled(sequence)
        {
            notes.push(note.location);
        }
    }
    let merged = loop {
        match table.merge()? {
            Some(merged) => break merged,
            None => drop(finish_migration(cx)?),
        }
    };
    notes.iter().try_for_each(|note| cx.store().delete(note))?;
    Ok(merged)
}
