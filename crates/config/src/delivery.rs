use schemars::JsonSchema;
use serde::Deserialize;

use crate::Dataset;
use crate::document::{At, Choice, Keyword, Text};
use crate::problem::{Problem, Report};

/// `delivery`: the files of a folder are one run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    /// The name of the file that says that its folder is complete.
    pub marker: String,
    /// That file lists the parts.
    pub is_manifest: bool,
    pub mode: DeliveryMode,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeliveryMode {
    #[default]
    Append,
    Snapshot,
}

impl Keyword for DeliveryMode {
    const WORDS: &[(&str, Self)] = &[("append", Self::Append), ("snapshot", Self::Snapshot)];
}

impl Delivery {
    /// The key of the one ledger that all snapshots share, so that two of them cannot both be current.
    pub const SNAPSHOT_KEY: &str = "_snapshot";

    /// The folder of which `key` is the marker: empty, or with a `/` at its end.
    pub fn folder_of<'k>(&self, key: &'k str) -> Option<&'k str> {
        key.strip_suffix(&self.marker).filter(|folder| folder.is_empty() || folder.ends_with('/'))
    }

    /// The key under which the ledger has the delivery with this marker.
    pub fn ledger_key<'k>(&self, marker: &'k str) -> &'k str {
        if self.mode == DeliveryMode::Snapshot { Self::SNAPSHOT_KEY } else { marker }
    }

    /// S3 Inventory writes `manifest.checksum` beside its `manifest.json`.
    pub(crate) fn is_no_data(&self, key: &str) -> bool {
        let stem = self.marker.split('.').next().unwrap_or_default();
        let is_checksum =
            key.rsplit('/').next().and_then(|name| name.strip_suffix(".checksum")) == Some(stem);
        self.folder_of(key).is_some() || is_checksum
    }
}

/// The files of a folder wait for a marker or a manifest, and are then one run. It has one of the two.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeliveryTable {
    /// The name of the file that comes last.
    #[schemars(example = &"_SUCCESS")]
    marker: Option<Text>,
    /// The name of the file that lists the parts.
    #[schemars(example = &"manifest.json")]
    manifest: Option<Text>,
    /// Whether a delivery adds to the table, or takes the place of the one before.
    #[serde(default)]
    mode: Choice<DeliveryMode>,
}

pub(crate) fn read(keys: &At<DeliveryTable>, dataset: &Dataset, report: &Report) -> Option<Delivery> {
    let error = |span, message, help| report.error(span, Problem::new(message, help));
    let ((Some(name), None) | (None, Some(name))) = (&keys.marker, &keys.manifest) else {
        error(
            keys.span(),
            "a delivery has either `marker` or `manifest`",
            r#"write one, such as `marker = "_SUCCESS"`"#,
        );
        return None;
    };
    if name.is_empty() || name.contains(['/', '*']) {
        error(
            name.span(),
            "this is no file's name",
            "write the name alone, as it is in each delivery's folder",
        );
    }
    if dataset.read.cdc.is_some() {
        error(keys.span(), "change files do not come in deliveries", "remove `delivery` or `cdc`");
    }
    Some(Delivery { marker: name.to_string(), is_manifest: keys.manifest.is_some(), mode: keys.mode.0 })
}
