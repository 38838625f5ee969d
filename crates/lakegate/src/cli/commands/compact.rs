use crate::Compaction;
use anyhow::Result;
use clap::Args;
use lakegate_model::text::{counted, printable};

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::{Status, present};

/// Merge a dataset's small Parquet files, and give its columns their declared types
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate compact orders --dry-run
  lakegate compact orders --target-mib 512

In an Iceberg table it also applies deletes, merges manifests, expires old snapshots and deletes orphans.
It is safe to stop a compaction, and to gate objects meanwhile.")]
pub(crate) struct Compact {
    /// The dataset
    dataset: String,
    /// Merge files up to this size
    #[arg(long, value_name = "MIB", default_value = "128", value_parser = clap::value_parser!(u32).range(1..))]
    target_mib: u32,
    /// Nobody reads the table now, so merge even where that cannot be done in one step, as with plain Parquet on S3
    #[arg(long)]
    no_readers: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Compact {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let compaction = Compaction {
            target_bytes: u64::from(self.target_mib) << 20,
            has_no_readers: self.no_readers,
            dry_run: self.change.dry_run,
        };
        let done = context.lake()?.compact(&self.dataset, compaction, self.change.reason.as_deref())?;
        let (before, after) = (counted(done.files_before, "file"), counted(done.files_after, "file"));
        if context.json {
            present::json(&done)?;
            return Ok(Status::Fine);
        }
        if done.files_before == 0 && done.retyped.is_empty() {
            present::note("nothing to compact");
        } else {
            let (merged, is) =
                if self.change.dry_run { ("would merge", "would be") } else { ("merged", "is now") };
            present::line(&format!("{merged} {before} into {after}, with {}", counted(done.rows, "record")))?;
            done.retyped.iter().try_for_each(|(column, kind)| {
                present::line(&printable(&format!("`{column}` {is} `{kind}`")))
            })?;
        }
        if done.snapshots_expired + done.orphans_deleted > 0 {
            let (snapshots, orphans) =
                (counted(done.snapshots_expired, "snapshot"), counted(done.orphans_deleted, "orphan"));
            present::line(&match self.change.dry_run {
                true => format!("would expire {snapshots}"),
                false => format!("expired {snapshots}, and deleted {orphans}"),
            })?;
        }
        Ok(Status::Fine)
    }
}
