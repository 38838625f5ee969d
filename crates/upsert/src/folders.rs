//! Where a dataset's upsert tables have been. One stays behind when the config names another place, or none.

use std::collections::BTreeSet;

use lakegate_config::Upsert;
use lakegate_context::{DatasetContext, Doc, Result};
use lakegate_model::Location;
use lakegate_model::stored::Versioned;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Folders {
    version: u32,
    /// Below the lake, if they are in it.
    folders: BTreeSet<String>,
}

impl Versioned for Folders {
    const VERSION: u32 = 1;
}

fn document(cx: DatasetContext<'_>) -> Doc<'_, Folders> {
    Doc::new(cx.store(), cx.paths().upsert_folders())
}

pub(crate) fn remember(cx: DatasetContext, folder: &Location) -> Result<()> {
    let text = cx.config.lake.key_of(folder).unwrap_or_else(|| folder.to_string());
    let initial = || Folders { version: Folders::VERSION, folders: BTreeSet::new() };
    document(cx).modify(initial, |known| _ = known.folders.insert(text.clone()))
}

/// The folders of the tables that lakegate no longer keeps, and that nobody has deleted.
pub fn abandoned_tables(cx: DatasetContext) -> Result<Vec<Location>> {
    let (current, mut abandoned) = (cx.dataset.upsert.as_ref().and_then(Upsert::location), Vec::new());
    let known = document(cx).get()?.into_iter().flat_map(|known| known.folders);
    for folder in known.filter_map(|text| cx.config.lake.resolve(&text).ok()) {
        if Some(&folder) != current && !cx.store().list_first(&folder, 1)?.is_empty() {
            abandoned.push(folder);
        }
    }
    Ok(abandoned)
}
