//! The first half of an erasure, which changes nothing: finding the records, wherever they are.

use std::collections::{BTreeSet, HashMap, HashSet};

use lakegate_context::{DatasetContext, Error, Result, watched};
use lakegate_ledger::{Commit, Disposition, Etag, KeyId, Ledger};
use lakegate_model::text::{counted, grouped};
use lakegate_model::{Location, catalog_name};
use lakegate_pipeline::{LenientScanner, Matcher, Matches, Origin};
use lakegate_privacy::in_catalog;
use lakegate_reader::{ReadError, arrow_schema};
use lakegate_store::Entry;
use lakegate_store::Error::{Changed, NotFound};
use lakegate_table::{Snapshot, Table, finish_rewrite, stored_schema};

use crate::erase::curated::CuratedScanner;
use crate::erase::matcher::{ConditionMatcher, Mentions};
use crate::erase::{Erasure, ErasureReport, Reason};

/// A search can be taken up again, and then looks only at what has come since.
pub(crate) struct Search<'a> {
    cx: DatasetContext<'a>,
    erasure: Erasure<'a>,
    pub(crate) finder: ConditionMatcher,
    pub(crate) report: ErasureReport,
    /// Each file with what tells its versions apart.
    searched: HashSet<(Location, String)>,
    in_curated: HashMap<Location, u64>,
    /// Some file had changed before it could be searched.
    is_behind: bool,
}

struct SearchTarget {
    file: Location,
    key: String,
    /// What has put them there, if they are in quarantine.
    set_aside: Option<Commit>,
    /// A landing object whose records are in the table.
    is_loaded: bool,
}

/// Fails if the condition does not fit the dataset.
pub fn check_erasure(cx: DatasetContext, erasure: Erasure) -> Result<()> {
    Search::new(cx, erasure).map(drop)
}

impl<'a> Search<'a> {
    pub(crate) fn new(cx: DatasetContext<'a>, erasure: Erasure<'a>) -> Result<Self> {
        let fields = stored_schema(cx)?.map(|schema| in_catalog(arrow_schema(&schema).fields()));
        let finder = ConditionMatcher::new(erasure, fields.as_ref(), &cx.dataset.aliases, cx.now())?;
        let (report, searched, in_curated) = Default::default();
        Ok(Self { cx, erasure, finder, report, searched, in_curated, is_behind: false })
    }

    /// Searches all that has not been searched yet.
    pub(crate) fn run(&mut self) -> Result<()> {
        let mut progress = None;
        loop {
            if !self.erasure.dry_run {
                finish_rewrite(self.cx)?;
            }
            let snapshot = Table::of(self.cx).snapshot()?;
            self.is_behind = false;
            let (looked, now) = (self.look_at(&snapshot), snapshot.progress()?);
            let is_stuck = progress.replace(now) == Some(now);
            match looked {
                // Another erasure has deleted the snapshot's manifests.
                Err(Error::Store(NotFound(_))) if !is_stuck => {}
                Ok(()) if self.is_behind && !is_stuck => {}
                looked => return looked,
            }
        }
    }

    fn look_at(&mut self, snapshot: &Snapshot) -> Result<()> {
        let cx = self.cx;
        let scanner = LenientScanner::new(cx, &Vec::from_iter(self.finder.columns.iter().cloned()))?;
        let (mut with_unparsed, mut in_keys) = (Vec::new(), BTreeSet::new());
        for target in self.targets(snapshot)? {
            let Some(matches) = scan_one(cx, &scanner, &target, &mut self.finder)? else {
                self.is_behind |= target.set_aside.is_some();
                continue;
            };
            self.note_matches(&target, &matches);
            in_keys.extend(scanner.in_key(&target.key).into_iter().map(|(name, _)| catalog_name(&name)));
            with_unparsed.extend((!matches.unparsed.is_empty()).then_some(target));
        }
        // After those, which tell what `clean` has made of the records.
        self.search_curated(snapshot)?;
        self.finder.check_fit()?;
        for column in in_keys.intersection(&self.finder.columns) {
            let message =
                format!("the values of `{column}` are part of landing keys, which stored results name");
            self.report.note(Reason::PartitionFolder, &cx.dataset.source, message);
        }

        // Only now are all the values known that unparsed text might mention.
        let mut mentions = Mentions::of(&self.finder, self.erasure.includes_unparsed);
        for target in with_unparsed {
            mentions.doubtful.clear();
            if let Some(matches) = scan_one(cx, &scanner, &target, &mut mentions)? {
                self.note_unparsed(&target, &matches, mentions.doubtful.len() as u64);
            }
        }
        self.finder.texts.append(&mut mentions.texts);
        Ok(())
    }

    /// The quarantine files and the landing objects that have not been searched yet.
    fn targets(&mut self, snapshot: &Snapshot) -> Result<Vec<SearchTarget>> {
        let (cx, keys, mut targets) = (self.cx, &snapshot.listing()?.keys, Vec::new());
        for (key_id, summary) in keys {
            for marker in
                summary.state.latest_markers().filter(|marker| marker.disposition == Disposition::Partial)
            {
                let ledger = Ledger::of(cx);
                if self.searched.insert((ledger.location(key_id, marker.sequence), String::new())) {
                    let commit = ledger.read(key_id, marker.sequence)?;
                    let (file, key) = (commit.quarantine_file(cx.dataset), commit.landing_key().to_owned());
                    targets.extend(file.map(|file| SearchTarget {
                        file,
                        key,
                        set_aside: Some(commit),
                        is_loaded: false,
                    }));
                }
            }
        }
        let landed =
            if self.erasure.skips_landing { Vec::new() } else { cx.store().list(&cx.dataset.source)? };
        for entry in landed {
            let Some(key) = cx.dataset.source.key_of(&entry.location).filter(|key| cx.dataset.accepts(key))
            else {
                continue;
            };
            let state = keys.get(&KeyId::of(&key)).map(|summary| &summary.state);
            let marker = state.and_then(|state| state.latest_with_etag(&Etag::of(&entry)));
            let is_loaded =
                cx.dataset.delivery.is_some() || marker.is_some_and(|marker| marker.disposition.has_loaded());
            if self.searched.insert((entry.location.clone(), entry.stamp)) {
                targets.push(SearchTarget { file: entry.location, key, set_aside: None, is_loaded });
            }
        }
        Ok(targets)
    }

    fn search_curated(&mut self, snapshot: &Snapshot) -> Result<()> {
        let Some(scanner) = CuratedScanner::new(self.cx)? else { return Ok(()) };
        let versions = snapshot.versions();
        for version @ (file, _) in &versions {
            if self.searched.insert(version.clone())
                && let Some(rows) = self.count_in(snapshot, &scanner, file)?
            {
                self.in_curated.insert(file.clone(), rows);
            }
        }
        let live: HashSet<_> = versions.iter().map(|(file, _)| file).collect();
        self.in_curated.retain(|file, _| live.contains(file));
        self.report.curated = self.report.curated.max(self.in_curated.values().sum());

        for Entry { location, stamp, .. } in snapshot.listing()?.foreign() {
            if self.searched.insert((location.clone(), stamp.clone()))
                && let Some(rows @ 1..) = self.count_in(snapshot, &scanner, location)?
            {
                let message =
                    format!("no run wrote this file, which has {}; delete it", counted(rows, "such record"));
                self.report.note(Reason::ForeignFile, location, message).remains = true;
            }
        }
        let Snapshot::Iceberg(iceberg) = snapshot else { return Ok(()) };
        for (name, file) in iceberg.kept_by_refs()? {
            if self.searched.insert((file.clone(), format!("kept by {name}")))
                && let Some(1..) = self.count_in(snapshot, &scanner, &file)?
            {
                let message =
                    format!("the tag or branch `{name}` keeps such records; drop it, and erase again");
                self.report.note(Reason::OldSnapshots, &self.cx.dataset.curated, message).remains = true;
            }
        }
        let is_within = |inner: &str, outer: &str| {
            format!("{inner}.").to_lowercase().starts_with(&format!("{outer}.").to_lowercase())
        };
        for former in iceberg.former_columns()? {
            if self.finder.columns.iter().any(|it| is_within(it, &former) || is_within(&former, it)) {
                let message = format!(
                    "another engine has renamed or dropped `{former}`, so its values could not be searched; give it \
                     that name again, or if it was dropped have that engine rewrite the files, and erase again"
                );
                self.report.note(Reason::Unreadable, &self.cx.dataset.curated, message).remains = true;
            }
        }
        if let Some((folder, is_forbidden)) = iceberg.retaining_folder() {
            let message = match is_forbidden {
                true => "the table's property `gc.enabled` keeps its old files; remove that, and erase again",
                false => "the files of expired snapshots stay until the table's catalog deletes them",
            };
            self.report.note(Reason::OldSnapshots, folder, message).remains = is_forbidden;
        }
        Ok(())
    }

    /// None if a rewrite has taken or changed the file. The next snapshot has what became of it.
    fn count_in(
        &mut self,
        snapshot: &Snapshot,
        scanner: &CuratedScanner,
        file: &Location,
    ) -> Result<Option<u64>> {
        let ranges = match snapshot
            .open(file)
            .and_then(|it| it.map(|it| scanner.scan(it, &mut self.finder)).transpose())
        {
            Err(Error::Read(ReadError::Store(Changed(_) | NotFound(_)))) => None,
            ranges => ranges?,
        };
        self.is_behind |= ranges.is_none();
        Ok(ranges.map(|ranges| ranges.iter().map(|range| range.end - range.start).sum()))
    }

    fn note_matches(&mut self, target: &SearchTarget, matches: &Matches) {
        let (file, count) = (&target.file, matches.wanted.len() as u64);
        if target.set_aside.is_some() {
            self.report.quarantined += count;
        } else if count > 0 {
            let message = format!("it has {}; {}", counted(count, "such record"), target.remedy());
            self.report.note(Reason::LandingObject, file, message);
        }
        if let Some(fault) = &matches.fault {
            let message = format!("it could not be searched: {fault}");
            self.report.note(Reason::Unreadable, file, message).remains = target.set_aside.is_some();
        }
    }

    /// `doubtful` of the lines that stay have an erased value, but one that may as well stand there by chance.
    fn note_unparsed(&mut self, target: &SearchTarget, mentions: &Matches, doubtful: u64) {
        let (file, named) = (&target.file, mentions.wanted.len() as u64);
        let mention = |count| format!("an erased value appears in {}", counted(count, "unparsed record"));
        if target.set_aside.is_none() {
            let is_noted = self.report.out_of_reach.iter().any(|noted| noted.place == file.to_string());
            if named + doubtful > 0 && !is_noted {
                self.report.note(
                    Reason::LandingObject,
                    file,
                    format!("{}; {}", mention(named + doubtful), target.remedy()),
                );
            }
            return;
        }
        self.report.quarantined += named;
        let others = (mentions.unparsed.len() as u64).saturating_sub(doubtful);
        if doubtful > 0 {
            let lines: Vec<_> = mentions.unparsed.iter().take(10).map(|id| grouped(id.line)).collect();
            let message = format!(
                "{}, but is so short that it may be someone else's (see line {}); `--unparsed` erases such text too",
                mention(doubtful),
                lines.join(", ")
            );
            self.report.note(Reason::UnparsedText, file, message).remains = true;
        } else if others > 0 {
            let message = format!(
                "the condition could not be tried on {}, in which no erased value stands out",
                counted(others, "unparsed record")
            );
            self.report.note(Reason::UnparsedText, file, message);
        }
    }
}

impl SearchTarget {
    /// Other content under a key that is loaded would be held, or loaded a second time.
    fn remedy(&self) -> &'static str {
        if self.is_loaded {
            "delete it, since its other records are loaded"
        } else {
            "delete it, or upload it without them"
        }
    }
}

/// None if it is gone.
fn scan_one(
    cx: DatasetContext,
    scanner: &LenientScanner,
    target: &SearchTarget,
    matcher: &mut dyn Matcher,
) -> Result<Option<Matches>> {
    let SearchTarget { file, key, set_aside, .. } = target;
    match cx.store().open(file) {
        Ok(object) => {
            let object = watched(cx.environment, vec![object]).remove(0);
            match set_aside {
                Some(commit) => scanner.scan_quarantine(object, Origin::of(commit), matcher).map(Some),
                None => scanner.scan_landed(object, key, matcher).map(Some),
            }
        }
        Err(NotFound(_)) => Ok(None),
        Err(lakegate_store::Error::Archived(_)) => {
            Ok(Some(Matches { fault: Some("it is archived".to_owned()), ..Matches::default() }))
        }
        Err(error) => Err(error.into()),
    }
}
