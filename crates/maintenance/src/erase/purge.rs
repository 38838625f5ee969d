//! The second half of an erasure: removing all that has a fingerprint. Anyone may do it, any number of times.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ingest::{RowSelection, finish_migration, rebuild_keys, rewrite_quarantine, settle};
use lakegate_ledger::{Disposition, Ledger, change_control, control};
use lakegate_pipeline::{LenientScanner, Origin};
use lakegate_privacy::{SuppressionList, scrub, scrub_rows, suppressions, uncounted_erasure};
use lakegate_results::History;
use lakegate_store::par_map;
use lakegate_table::Table;
use lakegate_upsert::UpsertTable;

use crate::erase::curated::CuratedScanner;
use crate::recover::clear_staging;

/// Every attempt that is in progress counts as abandoned.
const ALL: DateTime<Utc> = DateTime::<Utc>::MAX_UTC;

/// Makes runs obey the fingerprints of erasure number `erasure`, and ends or completes those that began without.
pub(crate) fn begin_purge(cx: DatasetContext, erasure: u32) -> Result<()> {
    change_control(cx, |control| {
        control.erasures = erasure.max(control.erasures + 1);
        control.purges_asked += 1;
    })?;
    settle(cx, ALL)
}

pub(crate) fn finish_erasure(cx: DatasetContext) -> Result<()> {
    loop {
        let control = control(cx)?;
        if let Some(erasure) = uncounted_erasure(cx, &control)? {
            begin_purge(cx, erasure)?;
            continue;
        }
        if !control.is_erasing() {
            return Ok(());
        }
        if let Some(erased) = suppressions(cx, &control)? {
            settle(cx, ALL)?;
            purge_curated(cx, &erased)?;
            purge_quarantine(cx, &erased)?;
            purge_results(cx, &erased)?;
            clear_staging(cx, ALL)?;
            clear_drafts(cx)?;
            rebuild_keys(cx)?;
            while !UpsertTable::of(cx).map_or(Ok(true), |table| table.purge(control.purges_asked))? {
                finish_migration(cx)?;
            }
        }
        change_control(cx, |now| now.purges_done = now.purges_done.max(control.purges_asked))?;
    }
}

fn purge_curated(cx: DatasetContext, mut erased: &SuppressionList) -> Result<()> {
    loop {
        let before = finish_migration(cx)?.migrations;
        let Some(scanner) = CuratedScanner::new(cx)? else { return Ok(()) };
        let purged = Table::of(cx).erase(&mut |file| scanner.scan(file, &mut erased));
        // A migration may have copied the rows to another table meanwhile.
        if control(cx)?.migrations == before {
            return purged;
        }
    }
}

fn purge_quarantine(cx: DatasetContext, erased: &SuppressionList) -> Result<()> {
    let scanner = LenientScanner::new(cx, &erased.columns())?;
    for (key_id, state) in Ledger::of(cx).all()? {
        for marker in state.latest_markers().filter(|marker| marker.disposition == Disposition::Partial) {
            rewrite_quarantine(cx, &key_id, &marker.content, &|commit, file| {
                let matches = scanner.scan_quarantine(file.clone(), Origin::of(commit), &mut { erased })?;
                Ok(RowSelection::At(matches.wanted))
            })?;
        }
    }
    Ok(())
}

/// Each result is stored in its commit and in a history, as are those of the dataset's audits.
fn purge_results(cx: DatasetContext, erased: &SuppressionList) -> Result<()> {
    let (ledger, mut published) = (Ledger::of(cx), Vec::new());
    // A result quotes values in its notices, and erased numbers in its metrics.
    let has_numbers = erased.columns_with_numbers().next().is_some();
    for (key_id, summary) in ledger.summaries()? {
        let measured = summary.with_metrics.iter().filter(|_| has_numbers);
        let quoting: BTreeSet<_> = summary.with_notices.iter().chain(measured).collect();
        published.extend(quoting.into_iter().map(|sequence| ledger.document(&key_id, *sequence)));
    }
    par_map(&published, |document| {
        if let Some(mut commit) = document.get()?
            && scrub(erased, &mut commit.result)
        {
            document.overwrite(&commit)?;
        }
        Ok::<_, Error>(())
    })?;
    cx.store()
        .temp_files_in(&cx.paths().ledgers())?
        .iter()
        .try_for_each(|draft| cx.store().delete(&draft.location))?;

    let audits = cx.config.audits.iter().filter(|audit| audit.dataset.as_ref() == Some(&cx.dataset.name));
    audits.map(|audit| &audit.settings).chain([cx.dataset]).try_for_each(|settings| {
        History::of(cx.lake().dataset(settings))
            .rewrite(|result| scrub(erased, result), |table, rows| scrub_rows(erased, table, rows))
    })
}

/// A file that goes to another disk is copied there under a hidden name. A copy that is going on begins again.
fn clear_drafts(cx: DatasetContext) -> Result<()> {
    for folder in [&cx.dataset.curated, &cx.dataset.quarantine] {
        let drafts = cx.store().temp_files_in(folder)?;
        drafts
            .iter()
            .try_for_each(|draft| cx.store().delete_and_prune(&draft.location, &cx.dataset.curated))?;
    }
    Ok(())
}
