use crate::{MigrateOptions, Migrated};
use anyhow::Result;
use clap::Args;
use lakegate_model::text::{counted, listed, printable};

use crate::cli::context::Context;
use crate::cli::flags::ChangeFlags;
use crate::cli::present::Mood;
use crate::cli::{Status, present};

/// Make a dataset's table match its config, and load what that releases
#[derive(Args)]
#[command(after_help = "Examples:
  lakegate migrate orders --dry-run
  lakegate migrate orders --reason 'postcodes are text'
  lakegate migrate orders --from-landing

It applies types, aliases, `ignore_columns`, `partition_by`, `curated` and `quarantine`, and widens
columns however large the table is. If a value would be lost, nothing changes. It is safe to stop a
migration; the next `migrate` or `run` finishes it.")]
pub(crate) struct Migrate {
    /// The dataset
    dataset: String,
    /// Empty the table, and gate its objects again under today's config. Retractions and erasures stay
    #[arg(long)]
    from_landing: bool,
    /// Nobody reads the table now, so change partitions even where that cannot be done in one step, as on S3
    #[arg(long)]
    no_readers: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Migrate {
    pub(super) fn run(&self, context: &Context) -> Result<Status> {
        let dry_run = self.change.dry_run;
        let options =
            MigrateOptions { is_from_landing: self.from_landing, has_no_readers: self.no_readers, dry_run };
        let summary = context.lake()?.migrate(
            &self.dataset,
            options,
            self.change.reason.as_deref(),
            &mut |migrated| if context.json { present::json(migrated) } else { self.describe(migrated) },
            &mut |gated| present::gated(context, gated, Mood::Replayed { is_dry: dry_run }),
        )?;
        present::problems(&summary);
        if dry_run {
            present::note("nothing was changed");
        }
        Ok(Status::of(&summary))
    }

    fn describe(&self, migrated: &Migrated) -> std::io::Result<()> {
        let Migrated { retyped, renamed, dropped, partition_by, files_rewritten, bytes_rewritten, .. } =
            migrated;
        let mut lines: Vec<_> =
            retyped.iter().map(|(column, kind)| format!("`{column}` becomes `{kind}`")).collect();
        lines.extend(renamed.iter().map(|(alias, name)| format!("`{alias}` goes into `{name}`")));
        lines.extend(dropped.iter().map(|column| format!("`{column}` is dropped")));
        lines.extend(partition_by.iter().map(|keys| match keys.is_empty() {
            true => "the partitions go".to_owned(),
            false => format!("the partitions are by {}", listed(keys)),
        }));
        lines.extend(
            migrated
                .table_format
                .map(|format| format!("the rows go to a new table, with `table_format = \"{format}\"`")),
        );
        let (moved, size) = (migrated.files_moved, indicatif::BinaryBytes(*bytes_rewritten));
        lines.extend((moved > 0).then(|| format!("{} to move", counted(moved, "file"))));
        lines.extend(match *files_rewritten {
            _ if self.from_landing => {
                Some(format!("{} to gate again, in place of {size}", counted(migrated.objects, "object")))
            }
            0 => lines.is_empty().then(|| "the table matches the config".to_owned()),
            files => Some(format!("{} to rewrite, with {size}", counted(files, "file"))),
        });
        lines.iter().try_for_each(|line| present::line(&printable(line)))
    }
}
