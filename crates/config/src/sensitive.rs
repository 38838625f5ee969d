//! `sensitive`.

use lakegate_model::find_column;

use crate::PartitionKey;
use crate::toml::{Entry, Fault};

pub(crate) fn read(list: &Entry<'_>, partition_by: &[PartitionKey]) -> Vec<String> {
    let names_folders = |name: &str| {
        partition_by.iter().any(|key| match key {
            PartitionKey::Column(column) => find_column([column.as_str()].into_iter(), name).is_some(),
            PartitionKey::EventDate => false,
        })
    };
    let mut names = Vec::new();
    for item in list.items() {
        let Some(name) = item.text() else { continue };
        if names_folders(name) {
            let message = format!("`{name}` names the curated folders, and paths are not masked");
            item.warn(Fault::new(message, "partition by another column"));
        }
        names.push(name.to_owned());
    }
    names
}
