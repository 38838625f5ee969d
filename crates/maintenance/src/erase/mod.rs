//! Forgetting records on request.
//!
//! A *search* finds the records that meet a condition, and stores fingerprints of the values that made them
//! match. From then on every run drops such records. A *purge* then removes them from the lake. It needs only the
//! fingerprints, so whoever finds it unfinished can finish it.

pub(crate) mod curated;
pub(crate) mod matcher;
pub(crate) mod purge;
pub(crate) mod search;

use std::sync::Arc;

use chrono::DateTime;
use indexmap::IndexSet;
use lakegate_config::{RemoteEngine, Upsert, UpsertTarget};
use lakegate_context::{DatasetContext, Result};
use lakegate_ingest::{finish_migration, settle};
use lakegate_ledger::control;
use lakegate_model::text::listed;
use lakegate_model::{Cdc, Location, find_column};
use lakegate_privacy::{MASKED, Mask, SuppressionList, change_suppressions, current_suppressions};
use lakegate_table::Table;
use lakegate_upsert::{UpsertTable, abandoned_tables};
use serde::Serialize;

use crate::erase::matcher::ConditionMatcher;
use crate::erase::purge::{begin_purge, finish_erasure};
use crate::erase::search::Search;

#[derive(Debug, Clone, Copy, Default)]
pub struct Erasure<'a> {
    /// SQL on one record. It is never stored.
    pub condition: &'a str,
    /// Erase the text that could not be parsed even if the erased value in it is a short one.
    pub includes_unparsed: bool,
    pub skips_landing: bool,
    /// Other datasets get the same condition, so the alternatives that do not fit this one are left out. If none
    /// fits, that is [`lakegate_context::Error::NotFound`].
    pub is_for_all: bool,
    pub dry_run: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct ErasureReport {
    pub curated: u64,
    pub quarantined: u64,
    /// What is kept out from now on.
    pub suppressed: Vec<Suppressed>,
    pub out_of_reach: Vec<OutOfReach>,
}

/// A record that has one of these values is dropped when it lands.
#[derive(Debug, Serialize)]
pub struct Suppressed {
    pub columns: Vec<String>,
    pub count: u64,
    /// The first few, masked if they are sensitive and the condition does not name them.
    pub values: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct OutOfReach {
    pub reason: Reason,
    /// A path, a URI or a table's name.
    pub place: String,
    pub message: String,
    /// A match is left in the table or in a file that lakegate wrote, so the erasure is not complete.
    pub remains: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Landing objects are never changed.
    LandingObject,
    /// A condition cannot be tried on a record that was not parsed.
    UnparsedText,
    Unreadable,
    ForeignFile,
    /// A bucket may keep the versions of what was deleted.
    OldVersions,
    /// An Iceberg table's tag, branch or catalog keeps the files of earlier snapshots.
    OldSnapshots,
    /// The value is part of a path.
    PartitionFolder,
    /// Curated does not have the column as it arrived.
    CleanedColumn,
    /// An engine keeps it, or nobody does any more.
    UpsertTable,
    /// The condition may take only some records of an upsert's key.
    OtherChanges,
    /// Athena stores its answers, and the least or greatest value of a column is some record's.
    QueryResults,
}

impl ErasureReport {
    pub fn is_complete(&self) -> bool {
        self.out_of_reach.iter().all(|each| !each.remains)
    }

    fn note(&mut self, reason: Reason, place: &impl ToString, message: impl Into<String>) -> &mut OutOfReach {
        let (place, message) = (place.to_string(), message.into());
        self.out_of_reach.retain(|noted| (&noted.place, &noted.message) != (&place, &message));
        self.out_of_reach.push_mut(OutOfReach { reason, place, message, remains: false })
    }
}

/// Removes the records that meet the condition, and keeps them from being loaded again.
pub fn erase(cx: DatasetContext, erasure: Erasure) -> Result<ErasureReport> {
    if !erasure.dry_run {
        finish_migration(cx)?;
        Table::of(cx).check_changeable()?;
        settle(cx, DateTime::UNIX_EPOCH)?;
    }
    let mut search = Search::new(cx, erasure)?;
    search.run()?;
    if !erasure.dry_run {
        suppress(cx, &search.finder)?;
        // What was gated during the search may have records that only its landing object gives away.
        let findings = search.finder.findings();
        search.run()?;
        if search.finder.findings() > findings {
            suppress(cx, &search.finder)?;
        }
        finish_erasure(cx)?;
    }
    let Search { finder, mut report, .. } = search;
    note_copies(cx, &finder, Table::of(cx).iceberg()?.is_some(), &mut report);
    note_upserts(cx, &finder, &mut report)?;
    Ok(ErasureReport { suppressed: suppressed(cx, &finder), ..report })
}

fn suppress(cx: DatasetContext, finder: &ConditionMatcher) -> Result<()> {
    let next = control(cx)?.erasures + 1;
    let erasure = change_suppressions(cx, |erased| {
        finder.values.iter().for_each(|(columns, values)| erased.add_values(columns, values));
        finder.texts.iter().for_each(|text| erased.add_text(text));
        finder.row_digests.iter().for_each(|row_digest| erased.add_row_digest(row_digest));
        erased.erasure = next.max(erased.erasure + 1);
        erased.erasure
    })?;
    begin_purge(cx, erasure)
}

fn suppressed(cx: DatasetContext, finder: &ConditionMatcher) -> Vec<Suppressed> {
    const SHOWN: usize = 10;
    let (mask, mut all) = (Mask::of(cx.environment, cx.dataset), Vec::<Suppressed>::new());
    for found @ (columns, values) in &finder.values {
        let key = match all.last_mut().filter(|key| key.columns == *columns) {
            Some(key) => key,
            None => all.push_mut(Suppressed { columns: columns.clone(), count: 0, values: Vec::new() }),
        };
        let shown = columns.iter().zip(values).map(|(column, value)| match value {
            Some(_) if mask.hides(column) && !finder.named.contains(found) => MASKED,
            Some(value) => value,
            None => "null",
        });
        key.count += 1;
        key.values.extend((key.values.len() < SHOWN).then(|| shown.collect::<Vec<_>>().join(", ")));
    }
    all
}

/// Lets records that meet the condition be loaded again. Counts the fingerprints that this takes away.
pub fn lift_erasure(cx: DatasetContext, erasure: Erasure) -> Result<usize> {
    let Some(erased) = current_suppressions(cx)? else { return Ok(0) };
    let mut search = Search::new(cx, Erasure { includes_unparsed: true, ..erasure })?;
    search.run()?;
    let finder = search.finder;
    let lift = |erased: &mut SuppressionList| {
        finder.values.iter().filter(|(columns, values)| erased.remove_values(columns, values)).count()
            + finder.texts.iter().filter(|text| erased.remove_text(text)).count()
            + finder.row_digests.iter().filter(|row_digest| erased.remove_row_digest(row_digest)).count()
    };
    if erasure.dry_run { Ok(lift(&mut Arc::unwrap_or_clone(erased))) } else { change_suppressions(cx, lift) }
}

/// The places that may hold the values by the config alone.
fn note_copies(cx: DatasetContext, finder: &ConditionMatcher, is_iceberg: bool, report: &mut ErasureReport) {
    let state = cx.config.lake.join("_lakegate");
    let iceberg = cx.dataset.upsert.iter().filter_map(Upsert::location);
    for folder in
        [&cx.dataset.source, &cx.dataset.curated, &cx.dataset.quarantine, &state].into_iter().chain(iceberg)
    {
        if matches!(folder, Location::S3 { .. }) {
            let message = "if its bucket keeps versions, expire the noncurrent ones";
            report.note(Reason::OldVersions, folder, message);
        }
    }
    for audit in cx.config.audits.iter().filter(|audit| audit.settings.table == cx.dataset.table) {
        if let Some(RemoteEngine::Athena { query_results: Some(folder), .. }) = &audit.engine {
            report.note(
                Reason::QueryResults,
                folder,
                "Athena's answers may hold single numbers; let them expire",
            );
        }
    }
    for key in cx.dataset.partition_by.iter().filter(|_| !is_iceberg) {
        if let Some(name) = key.column()
            && find_column(finder.columns.iter().map(String::as_str), name).is_some()
        {
            let message = format!(
                "the values of `{key}` name its folders, and so stay in stored paths and in the catalog"
            );
            report.note(Reason::PartitionFolder, &cx.dataset.curated, message);
        }
    }
    let read = Mask::naming(&Vec::from_iter(finder.columns.iter().cloned()));
    let cleaned: IndexSet<_> =
        cx.dataset.clean.iter().map(|step| &step.column).filter(|column| read.hides(column)).collect();
    if !cleaned.is_empty() {
        let message = format!(
            "it has {} as `clean` left it; name the cleaned values too, or a record is missed whose landing \
             object is gone or reads differently today",
            listed(cleaned)
        );
        report.note(Reason::CleanedColumn, &cx.dataset.curated, message);
    }
}

fn note_upserts(cx: DatasetContext, finder: &ConditionMatcher, report: &mut ErasureReport) -> Result<()> {
    let has_erased = report.curated > 0;
    for folder in abandoned_tables(cx)? {
        let message = "the config no longer names this upsert table, so it keeps its rows; delete it";
        report.note(Reason::UpsertTable, &folder, message).remains = has_erased;
    }
    let Some(upsert) = &cx.dataset.upsert else { return Ok(()) };
    if let UpsertTarget::Remote { table, .. } = &upsert.target {
        let message = "delete the rows there too, and expire its snapshots";
        report.note(Reason::UpsertTable, table, message).remains = has_erased;
    }
    if let Some(folder) = upsert.location()
        && let Some(message) = UpsertTable::of(cx).map_or(Ok(None), |table| table.keeps_history())?
    {
        report.note(Reason::OldSnapshots, folder, message).remains = has_erased;
    }
    let is_of_key = |column: &String| find_column(upsert.key.iter().map(String::as_str), column).is_some();
    if has_erased && !finder.columns.iter().all(is_of_key) {
        let before = match cx.dataset.read.cdc {
            Some(Cdc::Debezium) => ", and their landing objects may have the erased values under `before`",
            _ => "",
        };
        let message = format!(
            "changes to the same rows that do not meet the condition stay, so an older one may be current again{before}; \
             erase by {} to take a row's whole history",
            listed(&upsert.key)
        );
        report.note(Reason::OtherChanges, &cx.dataset.curated, message);
    }
    Ok(())
}
