//! `[datasets.NAME.references]`.

use std::collections::BTreeMap;

use lakegate_model::Location;
use lakegate_model::text::nearest;

use crate::config::Context;
use crate::path;
use crate::toml::{Entry, Fault};

/// The data that an alias stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reference {
    /// A file or a folder.
    Path(Location),
    /// The curated records of a dataset of the same config.
    Dataset(String),
}

pub(crate) fn read_all(table: &Entry<'_>, context: &Context<'_>) -> BTreeMap<String, Reference> {
    let mut references = BTreeMap::<String, _>::new();
    for (alias, entry) in table.leaves() {
        if alias.is_empty() || alias.eq_ignore_ascii_case("primary") {
            let help = "choose another name; `primary` is the data under test";
            entry.key_error(Fault::new(format!("`{alias}` cannot be an alias"), help));
        } else if references.keys().any(|earlier| earlier.eq_ignore_ascii_case(&alias)) {
            let help = "rename one: SQL ignores the letter case of an alias";
            entry.key_error(Fault::new(format!("the alias `{alias}` is declared twice"), help));
        } else if let Some(reference) = read(&entry, context) {
            references.insert(alias, reference);
        }
    }
    references
}

fn read(entry: &Entry<'_>, context: &Context<'_>) -> Option<Reference> {
    let text = entry.text()?;
    if context.dataset_names.contains(&text) {
        return Some(Reference::Dataset(text.to_owned()));
    }
    if !text.contains(['/', '.'])
        && let Some(near) = nearest(text, context.dataset_names.iter().copied())
    {
        let help = format!("did you mean `{near}`? for a path, write `./{text}`");
        entry.warn(Fault::new(format!("`{text}` is no dataset, so it is taken as a path"), help));
    }
    path::read(entry, context.folder).map(Reference::Path)
}
