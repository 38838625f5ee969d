//! Proving that the table holds what the gate let through: each file is compared with the hash and the count that
//! were committed with it.

mod iceberg;
pub(crate) mod report;

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error, HashingObject, Result};
use lakegate_ingest::{Landing, accepted_key, landing, open_if_present};
use lakegate_ledger::{ContentHash, Disposition, Etag, KeyId, Ledger, control};
use lakegate_model::text::{counted, grouped};
use lakegate_model::{Location, ReadOptions, is_hidden};
use lakegate_privacy::is_erasing;
use lakegate_reader::{ReadError, Records, SchemaHints};
use lakegate_store::{Entry, Object};
use lakegate_table::{DataFile, Listing, RowRange, Snapshot, Table, range_hashes};

use crate::reconcile::report::{Counts, Hop, Kind, Reconciliation};

/// How long an object may wait for the gate.
const IN_FLIGHT: TimeDelta = TimeDelta::hours(1);

const MOST_LOOKS: usize = 3;

/// Reads all of the dataset's files, and changes nothing. `until` replaces the watermark.
pub fn reconcile(cx: DatasetContext, until: Option<DateTime<Utc>>) -> Result<Reconciliation> {
    let mut looks = 1;
    loop {
        let landed = cx.store().list(&cx.dataset.source)?;
        let quarantined = cx.store().list(&cx.dataset.quarantine)?;
        let before = Table::of(cx).iceberg()?.map(|_| Ledger::of(cx).summaries()).transpose()?;
        let table = Table::of(cx).snapshot()?;
        let (snapshot, mut report) = (table.listing()?, Reconciliation::default());
        if let Snapshot::Iceberg(iceberg) = &table {
            iceberg::check_rows(cx, iceberg, [&before.unwrap_or_default(), &snapshot.keys], &mut report)?;
        }
        for rows in snapshot.keys.values().flat_map(|summary| summary.runs.values()) {
            report.gated += 1;
            report.results += *rows;
        }
        follow_landing(cx, landed, snapshot, until, &mut report)?;
        note_unfinished(cx, snapshot, &mut report)?;
        for (file, expected) in snapshot.files.iter().filter(|(file, _)| !snapshot.in_flight.contains(file)) {
            check_file(cx, file, expected, &mut report)?;
        }
        for Entry { location, .. } in snapshot.listed.values().chain(&quarantined) {
            check_belonging(cx, location, snapshot, &mut report)?;
        }
        // A replay or a compaction that went on meanwhile looks like a loss.
        if report.differences.is_empty() {
            return Ok(report);
        }
        let later = Table::of(cx).snapshot()?;
        if looks == MOST_LOOKS || later.progress()? == table.progress()? {
            let later = later.listing()?;
            // Work that has ended since was not interrupted.
            report.differences.retain(|it| it.kind != Kind::Unfinished || is_still_open(later, &it.objects));
            return Ok(report);
        }
        looks += 1;
    }
}

fn note_unfinished(cx: DatasetContext, snapshot: &Listing, report: &mut Reconciliation) -> Result<()> {
    let mut note = |work: &str, objects| {
        let message = format!(
            "{work} is unfinished, so a reader may see it in part; `lakegate run {}` finishes it",
            cx.dataset.name
        );
        report.note(Hop::Curated, Kind::Unfinished, &cx.dataset.curated, objects, message);
    };
    for commit in snapshot.keys.values().filter_map(|summary| summary.unpublished.as_ref()) {
        note(&format!("run {}", commit.result.run_id), vec![commit.result.source.clone()]);
    }
    if snapshot.is_rewriting() {
        note("a rewrite of its files", Vec::new());
    }
    if control(cx)?.migration.is_some() {
        note("a migration", Vec::new());
    }
    if is_erasing(cx)? {
        note("an erasure", Vec::new());
    }
    Ok(())
}

fn is_still_open(snapshot: &Listing, objects: &[String]) -> bool {
    let mut open = snapshot.keys.values().filter_map(|summary| summary.unpublished.as_ref());
    objects.is_empty() || open.any(|commit| objects.contains(&commit.result.source))
}

fn follow_landing(
    cx: DatasetContext,
    landed: Vec<Entry>,
    snapshot: &Listing,
    until: Option<DateTime<Utc>>,
    report: &mut Reconciliation,
) -> Result<()> {
    let (mut watermark, mut waiting) = (cx.now() - IN_FLIGHT, Vec::new());
    if cx.dataset.delivery.is_some() {
        let Landing { gated, pending, incomplete } = landing(cx)?;
        report.landed = (gated.len() + pending.len() + incomplete.len()) as u64;
        let unmarked = incomplete.into_iter().map(|it| Entry {
            location: it.folder,
            size: 0,
            modified: it.since,
            stamp: String::new(),
        });
        waiting.extend(pending.into_iter().chain(unmarked));
    }
    for entry in landed.into_iter().filter(|_| cx.dataset.delivery.is_none()) {
        let Ok(key) = accepted_key(cx.dataset, &entry.location) else { continue };
        report.landed += 1;
        let is_gated = match snapshot.keys.get(&KeyId::of(&key)).map(|summary| &summary.state) {
            Some(state) if state.unpublished().is_some() => true,
            Some(state) if let Some(marker) = state.latest_with_etag(&Etag::of(&entry)) => {
                if marker.disposition == Disposition::Reopened {
                    let message = format!(
                        "a migration has taken it out; `lakegate run {}` loads it again",
                        cx.dataset.name
                    );
                    report.note(
                        Hop::Results,
                        Kind::NotGated,
                        &entry.location,
                        vec![entry.location.to_string()],
                        message,
                    );
                }
                true
            }
            Some(state) => open_if_present(cx, &entry.location)?
                .map(|object| ContentHash::of(&object))
                .transpose()?
                .is_none_or(|content| state.latest(&content).is_some()),
            None => false,
        };
        match entry.location {
            _ if !is_gated => waiting.push(entry),
            // A folder is gated oldest first, so whatever is older than a gated object was skipped.
            Location::Local(_) => watermark = watermark.max(entry.modified),
            Location::S3 { .. } => {}
        }
    }
    report.watermark = until.unwrap_or(watermark);
    for Entry { location, modified, .. } in waiting {
        report.not_gated.push(location.to_string());
        if modified < report.watermark {
            let message = format!(
                "it landed at {}, and was never gated; run `lakegate run {}`",
                modified.format("%F %T UTC"),
                cx.dataset.name
            );
            report.note(Hop::Results, Kind::NotGated, &location, vec![location.to_string()], message);
        }
    }
    Ok(())
}

fn check_file(
    cx: DatasetContext,
    file: &Location,
    expected: &DataFile,
    report: &mut Reconciliation,
) -> Result<()> {
    let rows = expected.segments.iter().map(|segment| segment.rows).sum();
    let mut concerned = expected.segments.clone();
    let records = counted(rows, "record");
    let (found, fault) = match open_if_present(cx, file)? {
        None => (0, Some((Kind::Missing, format!("it is gone, with {records}")))),
        Some(object) if object.content_hash()? == expected.hash => (rows, None),
        Some(object) => {
            let found = count_rows(cx.dataset, object, &mut concerned)?;
            let fault = match found {
                Some(found) if found == rows => {
                    format!(
                        "it still has {records}, but was written again with other values or in another form"
                    )
                }
                Some(found) => format!("it has {} in place of {}", counted(found, "record"), grouped(rows)),
                None => "it can no longer be read".to_owned(),
            };
            (found.unwrap_or(0), Some((Kind::Changed, fault)))
        }
    };
    let (hop, counts) = report.place_of(cx.dataset, file);
    *counts = Counts { expected: counts.expected + rows, found: counts.found + found };
    if let Some((kind, fault)) = fault {
        let objects: indexmap::IndexSet<_> = concerned.into_iter().map(|segment| segment.source).collect();
        let message = format!("{fault}; restore it from a backup or an earlier version");
        report.note(hop, kind, file, objects.into_iter().collect(), message);
    }
    Ok(())
}

fn check_belonging(
    cx: DatasetContext,
    file: &Location,
    snapshot: &Listing,
    report: &mut Reconciliation,
) -> Result<()> {
    let is_known =
        snapshot.files.contains_key(file) || snapshot.in_flight.contains(file) || is_hidden(&file.name());
    let Some(object) = (!is_known).then(|| open_if_present(cx, file)).transpose()?.flatten() else {
        return Ok(());
    };
    let (hop, counts) = report.place_of(cx.dataset, file);
    counts.found += count_rows(cx.dataset, object, &mut Vec::new())?.unwrap_or(0);
    let message = match snapshot.replaced.contains(file) {
        true => "another file has replaced it, so its records are there twice; delete it",
        false => "no run of this dataset wrote it; move it away",
    };
    report.note(hop, Kind::Unexpected, file, Vec::new(), message.to_owned());
    Ok(())
}

/// `None` if the file cannot be read. Where it can tell, this keeps only those of `segments` whose values differ.
fn count_rows(
    dataset: &Dataset,
    file: Arc<HashingObject>,
    segments: &mut Vec<RowRange>,
) -> Result<Option<u64>> {
    if dataset.quarantine.contains(&file.entry().location) {
        return Ok(Some(
            BufReader::new(file.stream()?).split(b'\n').try_fold(0, |count, line| line.map(|_| count + 1))?,
        ));
    }
    let options = ReadOptions { limits: dataset.read.limits, ..ReadOptions::default() };
    let records = Records::open(vec![file], &options, &SchemaHints::default()).map_err(Error::from);
    match records.and_then(|records| range_hashes(&records, segments, |_| Ok(()))) {
        Ok((hashes, rows)) => {
            let differing =
                segments.iter().zip(hashes).filter(|(segment, hash)| segment.hash.as_ref() != Some(hash));
            let differing: Vec<_> = differing.map(|(segment, _)| segment.clone()).collect();
            if !differing.is_empty() {
                *segments = differing;
            }
            Ok(Some(rows))
        }
        Err(Error::Read(error)) if error.reason().is_some() || matches!(error, ReadError::SchemaMismatch) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
