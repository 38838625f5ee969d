use lakegate_context::{DatasetContext, Doc, Error};
use lakegate_model::Location;
use lakegate_model::stored::Versioned;
use serde::{Deserialize, Serialize};

use crate::segment::Segment;

/// The segments of one epoch's index.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) version: u32,
    /// Of the hashes.
    pub(crate) seed: u64,
    /// How many there have been.
    pub(crate) claims: u64,
    pub(crate) segments: Vec<Segment>,
}

impl Versioned for Head {
    const VERSION: u32 = 1;
}

impl Head {
    pub(crate) fn folder(cx: DatasetContext, epoch: u32) -> Location {
        cx.paths().keys().join(&epoch.to_string())
    }

    pub(crate) fn document(cx: DatasetContext<'_>, epoch: u32) -> Doc<'_, Self> {
        Doc::new(cx.store(), Self::folder(cx, epoch).join("head.json"))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.segments.iter().any(|segment| segment.name == name)
    }
}

/// The name of the file in `folder` whose absence is the cause of `error`.
pub(crate) fn lost_in(folder: &Location, error: &Error) -> Option<String> {
    use lakegate_store::Error::{Changed, NotFound};
    if let Error::Store(NotFound(file) | Changed(file)) = error { folder.key_of(file) } else { None }
}
