//! Looking after a table: small files, deletes, manifests, old snapshots and orphans.

use std::time::Instant;

use lakegate_context::Result;
use lakegate_iceberg::{LiveFile, Operation, Outcome, Table};

use super::rewrites::Rewrites;
use super::{Contest, IcebergTable};
use crate::compaction::{Compacted, Compaction, packed};

/// What the hourly job merges files to.
const TARGET_BYTES: u64 = 128 << 20;

/// The hourly job leaves fewer small files of one partition alone.
const WORTH_MERGING: usize = 8;

impl<'a> IcebergTable<'a> {
    pub(crate) fn compact(&self, Compaction { target_bytes, dry_run, .. }: Compaction) -> Result<Compacted> {
        let plan = |files: &[LiveFile]| groups(files, target_bytes);
        if !dry_run {
            return self.maintain(plan);
        }
        let Some(table) = self.load()? else { return Ok(Compacted::default()) };
        let (groups, mut metadata) =
            (plan(&table.files(table.metadata.current(), None)?), table.metadata.clone());
        metadata.expire(self.cx.now());
        Ok(Compacted {
            files_before: groups.iter().flatten().count() as u64,
            files_after: groups.len() as u64,
            rows: groups.iter().flatten().map(LiveFile::rows).sum(),
            snapshots_expired: (table.metadata.snapshots.len() - metadata.snapshots.len()) as u64,
            ..Compacted::default()
        })
    }

    /// The hourly job. A file that outweighs the others of its group stays, so no row is written again every hour.
    pub fn optimize(&self) -> Result<Compacted> {
        self.maintain(|files| {
            let mut groups = groups(files, TARGET_BYTES);
            for group in &mut groups {
                while let Some(at) = (0..group.len()).find(|at| group[*at].file.size * 2 > bytes_of(group)) {
                    group.remove(at);
                }
            }
            groups.retain(|group| group.len() >= WORTH_MERGING || bytes_of(group) > TARGET_BYTES / 2);
            groups
        })
    }

    fn maintain(&self, plan: impl Fn(&[LiveFile]) -> Vec<Vec<LiveFile>>) -> Result<Compacted> {
        let Some(mut table) = self.load_for_change()? else { return Ok(Compacted::default()) };
        self.check_place(&table)?;
        let (snapshots, mut compacted) = (table.metadata.snapshots.clone(), Compacted::default());
        table = loop {
            match self.merge(&table, &plan, &mut compacted) {
                Ok(now) => break now,
                Err(error) => table = self.after_failure(&table, error)?,
            }
        };
        let mut metadata = table.metadata.clone();
        if metadata.expire(self.cx.now()) {
            self.catalog.swap(&table, metadata)?;
        }
        (table, compacted.orphans_deleted) = self.delete_orphans()?;
        let expired =
            snapshots.iter().filter(|snapshot| table.metadata.snapshot(snapshot.snapshot_id).is_none());
        Ok(Compacted { snapshots_expired: expired.count() as u64, ..compacted })
    }

    fn merge(
        &self,
        table: &Table<'a>,
        plan: impl Fn(&[LiveFile]) -> Vec<Vec<LiveFile>>,
        compacted: &mut Compacted,
    ) -> Result<Table<'a>> {
        let (mut table, mut rewrites) = (table.clone(), Rewrites::new(self));
        let mut files = rewrites.catch_up(&table)?;
        // A function commits what it has done while there is time.
        let half_time =
            self.cx.environment.deadline.map(|end| end - end.saturating_duration_since(Instant::now()) / 2);
        for group in
            plan(&files).into_iter().take_while(|_| half_time.is_none_or(|time| Instant::now() < time))
        {
            rewrites.replace(&table, group, Vec::new())?;
        }
        let mut contest = Contest::of_rewrite(self.cx);
        loop {
            let mut change = self.change(&table, Operation::Replace);
            let [files_before, files_after, rows] = rewrites.add_to(&mut change, &files);
            if files_before == 0 && !change.has_manifests_to_merge()? {
                break;
            }
            table = match change.commit(&self.catalog)? {
                Outcome::Lost => contest.lose().and_then(|()| self.reload())?,
                Outcome::Unknown(now) => return Ok(now),
                Outcome::Won(now) => {
                    *compacted = Compacted { files_before, files_after, rows, ..Compacted::default() };
                    return Ok(now);
                }
            };
            files = rewrites.catch_up(&table)?;
        }
        Ok(table)
    }
}

fn bytes_of(files: &[LiveFile]) -> u64 {
    files.iter().map(|live| live.file.size).sum()
}

/// The small files and those with deletes, oldest first, in groups that are worth one new file each.
fn groups(files: &[LiveFile], target_bytes: u64) -> Vec<Vec<LiveFile>> {
    let partition = |live: &LiveFile| (live.file.spec_id, live.file.partition.clone());
    let is_wanted = |live: &&LiveFile| live.file.size < target_bytes / 2 || !live.deleted.is_empty();
    let mut files: Vec<_> = files.iter().filter(is_wanted).cloned().collect();
    files.sort_by_cached_key(partition);
    let mut groups = packed(files, target_bytes, |live| (partition(live), live.file.size));
    groups.retain(|group| group.len() > 1 || !group[0].deleted.is_empty());
    groups
}
