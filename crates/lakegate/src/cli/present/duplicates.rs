//! What a retraction or a replacement means for the records that had given way to its keys.

use std::io;

use lakegate_model::Withdrawn;
use lakegate_model::text::{counted, printable};

use super::line;
use crate::cli::context::Context;

const SHOWN: usize = 10;

pub(crate) fn duplicates(context: &Context, withdrawn: &Withdrawn) -> io::Result<()> {
    let objects = &withdrawn.duplicates;
    if objects.is_empty() {
        return Ok(());
    }
    let records = counted(objects.iter().map(|it| it.dropped + it.failed).sum(), "later record");
    line(&format!(" {records} had the keys of the withdrawn ones. To gate them again:"))?;
    for object in objects.iter().take(SHOWN) {
        let counts = [(object.dropped, "dropped"), (object.failed, "failed a rule")];
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}"));
        let path = context.short(&object.source);
        let path = shlex::try_quote(&path).unwrap_or_default();
        line(&printable(&format!(
            "  lakegate run --reprocess {path}  # {}",
            Vec::from_iter(counts).join(", ")
        )))?;
    }
    match objects.len().saturating_sub(SHOWN) as u64 {
        0 => Ok(()),
        more => line(&format!("  and {}, which `--json` lists", counted(more, "more object"))),
    }
}
