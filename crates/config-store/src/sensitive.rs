//! Keeping columns masked when their files are named by path rather than by dataset.

use lakegate_config::{Dataset, Upsert};
use lakegate_context::{Environment, Error, Result};
use lakegate_model::Location;
use lakegate_privacy::{derived_keys, is_same_column};

use crate::load::check_config;

/// Gives `settings` the sensitive names of every dataset that has some of `data` in its source, its quarantine or
/// one of its tables. A config that is absent, or has no such key, is not checked.
///
/// Settings that `are_bare` also read a dataset's landing files as it does: under another dialect, its values
/// could fall into columns of other names.
pub fn inherit_sensitive(
    environment: &Environment,
    config: &Location,
    data: &[&Location],
    settings: &mut Dataset,
    are_bare: bool,
) -> Result<()> {
    let Some((content, _)) = environment.store.get(config)? else { return Ok(()) };
    let text = String::from_utf8_lossy(&content);
    if !text.contains("sensitive") {
        return Ok(());
    }
    let datasets =
        check_config(&*environment.store, config, text.into_owned(), environment.overlay.as_deref())?
            .datasets;
    for dataset in datasets.iter().filter(|dataset| !dataset.sensitive.is_empty()) {
        let upsert = dataset.upsert.as_ref().and_then(Upsert::location);
        let overlaps = |folder| data.iter().any(|data| lies_in(data, folder) || lies_in(folder, data));
        if [&dataset.source, &dataset.curated, &dataset.quarantine].into_iter().chain(upsert).any(overlaps) {
            settings.sensitive.retain(|name| !dataset.sensitive.contains(name));
            settings.sensitive.extend(dataset.sensitive.iter().cloned());
            settings.sensitive.extend(derived_keys(dataset));
            settings.upstream_clean.extend(dataset.clean.iter().cloned());
            settings.upstream_aliases.0.extend(dataset.aliases.0.iter().cloned());
        }
        if are_bare && data.iter().all(|data| lies_in(data, &dataset.source)) {
            settings.read.clone_from(&dataset.read);
            settings.columns.clone_from(&dataset.columns);
            // The type of a cleaned column is not that of what arrives.
            let is_cleaned = |path: &str| dataset.clean.iter().any(|step| is_same_column(&step.column, path));
            settings.columns.retain(|column| !is_cleaned(&column.path));
        }
        // Read as other files are, changes have their values under other names, or none.
        if dataset.read.cdc.is_some() && settings.read.cdc != dataset.read.cdc && overlaps(&dataset.source) {
            return Err(Error::Invalid(format!(
                "the change files of `{}` can be masked only when they are read alone; name `{}` or a file in it",
                dataset.name, dataset.source
            )));
        }
    }
    Ok(())
}

/// As they are written, or at the end of their links.
fn lies_in(data: &Location, folder: &Location) -> bool {
    folder.contains(data) || folder.canonical().contains(&data.canonical())
}
