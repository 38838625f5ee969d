use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use lakegate_config::Dataset;
use lakegate_context::{DatasetContext, Error};
use lakegate_model::stored::Versioned;
use lakegate_model::{Closed, Format, HoldCause, Location, Rows, RunResult};
use lakegate_reader::Dialect;
use serde::{Deserialize, Serialize};

use crate::ids::{AttemptId, ContentHash, Etag, KeyId, Sequence};
use crate::ledger::Ledger;
use crate::marker::{Disposition, Marker, Scope};
use crate::parts::{DeliveredParts, Part};
use crate::staging::{LakePath, Output};

/// The decision on one content of one key, and all that is needed to publish it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Commit {
    pub key: String,
    pub delivery: Option<DeliveredParts>,
    pub sequence: Sequence,
    pub content: ContentHash,
    pub etag: Etag,
    /// Of the object, in bytes.
    pub size: Option<u64>,
    pub attempt: AttemptId,
    pub committed_at: DateTime<Utc>,
    /// How many of the dataset's erasures it has applied.
    pub erasures: u32,
    /// How many migrations had ended when its records were typed.
    pub migrations: u32,
    /// The number of the index of keys that its records were checked against.
    pub key_epoch: u32,
    pub precedents: Vec<Precedent>,
    /// When an earlier commit first loaded this content.
    pub loaded_before: Option<DateTime<Utc>>,
    /// Whether this generation or an earlier one has curated or dropped a record.
    pub has_released: bool,
    pub action: Action,
    pub result: RunResult,
}

/// A run that had loaded the keys of some records of a later one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Precedent {
    pub key_id: KeyId,
    pub run_id: String,
    /// The keys for which `dedupe_within` has dropped a record.
    pub dropped: u64,
    /// Those for which a record has failed a rule.
    pub failed: u64,
}

/// What publishing a commit does to the lake. `removes` are the files of earlier commits that go.
#[derive(Debug, Clone)]
pub enum Action {
    /// A first load, a reprocess, or a replay that releases records.
    Load {
        curated: Vec<Output>,
        quarantine: Option<Quarantine>,
        removes: Vec<LakePath>,
        supersedes: Option<Superseded>,
    },
    Hold,
    /// Records leave quarantine permanently, and the rest get a new file.
    RewriteQuarantine {
        quarantine: Option<Quarantine>,
        removes: Vec<LakePath>,
    },
    /// With a hold in its result, the object is to be gated again.
    Retract {
        removes: Vec<LakePath>,
        supersedes: Option<Superseded>,
    },
    Dismiss,
}

#[derive(Debug, Clone)]
pub struct Quarantine {
    pub file: Output,
    /// Of the records and their reasons.
    pub hash: String,
    /// How to read their text, should the object be gone.
    pub dialect: Option<Dialect>,
}

/// The earlier runs that a commit ends. It removes their files, but compactions may have copied their rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Superseded {
    #[serde(rename = "reach")]
    pub scope: Scope,
    /// The last generation that goes, by run id. A later one may load the same run again.
    pub runs: BTreeMap<String, u32>,
}

impl Action {
    /// It changes what an earlier commit left, and evaluates nothing. So it has no event.
    pub fn is_amendment(&self) -> bool {
        !matches!(self, Self::Load { .. } | Self::Hold)
    }

    /// Whether its result is stored for history and the monitoring tables.
    pub fn has_result(&self) -> bool {
        !matches!(self, Self::RewriteQuarantine { .. })
    }

    pub fn quarantine(&self) -> Option<&Quarantine> {
        match self {
            Self::Load { quarantine, .. } | Self::RewriteQuarantine { quarantine, .. } => quarantine.as_ref(),
            _ => None,
        }
    }

    pub fn curated(&self) -> &[Output] {
        if let Self::Load { curated, .. } = self { curated } else { &[] }
    }

    /// The curated files, and then the quarantine file.
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.curated().iter().chain(self.quarantine().map(|quarantine| &quarantine.file))
    }

    /// Those of them that are found by listing a folder.
    pub fn listed_outputs(&self) -> impl Iterator<Item = &Output> {
        self.outputs().filter(|output| !output.is_for_iceberg())
    }

    pub fn outputs_mut(&mut self) -> impl Iterator<Item = &mut Output> {
        let (curated, quarantine) = match self {
            Self::Load { curated, quarantine, .. } => (&mut curated[..], quarantine.as_mut()),
            Self::RewriteQuarantine { quarantine, .. } => (&mut [][..], quarantine.as_mut()),
            _ => (&mut [][..], None),
        };
        curated.iter_mut().chain(quarantine.map(|quarantine| &mut quarantine.file))
    }

    pub fn removes(&self) -> &[LakePath] {
        match self {
            Self::Load { removes, .. }
            | Self::RewriteQuarantine { removes, .. }
            | Self::Retract { removes, .. } => removes,
            Self::Hold | Self::Dismiss => &[],
        }
    }

    pub fn supersedes(&self) -> Option<&Superseded> {
        match self {
            Self::Load { supersedes, .. } | Self::Retract { supersedes, .. } => supersedes.as_ref(),
            _ => None,
        }
    }
}

impl Commit {
    /// The next generation of the same content, with a result that has no records or outputs yet.
    pub fn amendment(&self, action: Action, sequence: Sequence, erasures: u32, now: DateTime<Utc>) -> Self {
        let result = RunResult {
            version: RunResult::VERSION,
            generation: self.next_generation(),
            rows: Rows::default(),
            causes: Vec::new(),
            notices: Vec::new(),
            outputs: Vec::new(),
            withdrawn: None,
            widened: Vec::new(),
            started_at: now,
            ..self.result.clone()
        };
        let (attempt, committed_at) = (AttemptId::random(), Utc::now());
        Self {
            sequence,
            attempt,
            committed_at,
            erasures,
            action,
            result,
            precedents: Vec::new(),
            loaded_before: self.first_loaded_at(),
            ..self.clone()
        }
    }

    /// The key of its object in landing, or of its delivery's marker.
    pub fn landing_key(&self) -> &str {
        self.delivery.as_ref().map_or(&self.key, |delivery| &delivery.marker)
    }

    pub fn parts(&self) -> &[Part] {
        self.delivery.as_ref().map_or(&[], |delivery| &delivery.parts)
    }

    pub fn first_loaded_at(&self) -> Option<DateTime<Utc>> {
        self.loaded_before.or(self.result.loaded.then_some(self.result.started_at))
    }

    /// Generations go on counting after a run is superseded, so that no file's name is ever used twice.
    pub fn next_generation(&self) -> u32 {
        self.result.generation + u32::from(self.result.was_evaluated())
    }

    pub fn quarantine_file(&self, dataset: &Dataset) -> Option<Location> {
        self.action.quarantine().map(|quarantine| quarantine.file.target(dataset))
    }

    pub fn quarantine_dialect(&self) -> Option<&Dialect> {
        // Only JSON can have records and no columns, and so no dialect: when all of them are malformed.
        static JSON: LazyLock<Dialect> = LazyLock::new(|| Dialect::of(Format::Json));
        Some(self.action.quarantine()?.dialect.as_ref().unwrap_or(&JSON))
    }

    /// Where the attempt that won has staged its outputs, below the dataset's state.
    pub fn staging_key(&self) -> String {
        format!("staging/{}-{}/{}", KeyId::of(&self.key).as_str(), self.sequence, self.attempt.as_str())
    }

    /// The error for an output that is neither staged nor in its place.
    pub fn lost(&self, cx: DatasetContext, output: &Output) -> Error {
        Error::Corrupt(format!(
            "`{}` was deleted before it was published; restore it, or delete `{}` and the files of run {} to gate \
             `{}` again",
            cx.paths().root().join(&self.staging_key()).join(output.staged_name().unwrap_or_default()),
            Ledger::of(cx).location(&KeyId::of(&self.key), self.sequence),
            self.result.run_id,
            self.result.source,
        ))
    }

    pub fn marker(&self) -> Marker {
        let cause = self.result.hold.as_ref().map(|hold| hold.cause);
        let disposition = match &self.action {
            Action::Retract { .. } if cause.is_some() => Disposition::Reopened,
            Action::Retract { .. } => Disposition::Retracted,
            Action::Dismiss => Disposition::Dismissed,
            Action::Hold if cause == Some(HoldCause::Overwrite) => Disposition::Overwrite,
            Action::Hold if cause == Some(HoldCause::Duplicate) => Disposition::Duplicate,
            Action::Hold if self.content == ContentHash::unread() => Disposition::Unread,
            Action::Hold => Disposition::Held,
            _ if self.result.rows.read == 0 => Disposition::Empty,
            action if action.quarantine().is_some() => Disposition::Partial,
            _ => Disposition::Loaded,
        };
        let ends = self.action.supersedes().map(|superseded| superseded.scope);
        Marker {
            sequence: self.sequence,
            content: self.content.clone(),
            etag: self.etag.clone(),
            disposition,
            ends,
        }
    }
}

impl Versioned for Commit {
    const VERSION: u32 = 2;
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delivery: Option<DeliveredParts>,
    sequence: Sequence,
    content: ContentHash,
    stamp: Etag,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    attempt: AttemptId,
    committed_at: DateTime<Utc>,
    result: RunResult,
    /// With a `quarantine_hash`, the last one is the quarantine file.
    outputs: Vec<Output>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removes: Vec<LakePath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withdraws: Option<Superseded>,
    erasures: u32,
    #[serde(default)]
    migrations: u32,
    #[serde(default)]
    key_epoch: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    precedents: Vec<Precedent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    loaded_before: Option<DateTime<Utc>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_amendment: bool,
    has_released: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    quarantine_hash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dialect: Option<Dialect>,
}

impl From<Stored> for Commit {
    fn from(stored: Stored) -> Self {
        let Stored { key, sequence, content, stamp: etag, size, attempt, committed_at, result, .. } = stored;
        let Stored { mut outputs, removes, withdraws: supersedes, erasures, has_released, dialect, .. } =
            stored;
        let quarantine =
            stored.quarantine_hash.and_then(|hash| Some(Quarantine { file: outputs.pop()?, hash, dialect }));
        let action = match result.closed {
            Some(Closed::Retracted) => Action::Retract { removes, supersedes },
            Some(Closed::Dismissed) => Action::Dismiss,
            None if stored.is_amendment && result.hold.is_some() => Action::Retract { removes, supersedes },
            None if stored.is_amendment => Action::RewriteQuarantine { quarantine, removes },
            None if result.hold.is_some() => Action::Hold,
            None => Action::Load { curated: outputs, quarantine, removes, supersedes },
        };
        Self {
            key,
            delivery: stored.delivery,
            sequence,
            content,
            etag,
            size,
            attempt,
            committed_at,
            erasures,
            migrations: stored.migrations,
            key_epoch: stored.key_epoch,
            precedents: stored.precedents,
            loaded_before: stored.loaded_before,
            has_released,
            action,
            result,
        }
    }
}

impl From<Commit> for Stored {
    fn from(commit: Commit) -> Self {
        let action = commit.action;
        Self {
            version: Commit::VERSION,
            key: commit.key,
            delivery: commit.delivery,
            sequence: commit.sequence,
            content: commit.content,
            stamp: commit.etag,
            size: commit.size,
            attempt: commit.attempt,
            committed_at: commit.committed_at,
            result: commit.result,
            outputs: action.outputs().cloned().collect(),
            removes: action.removes().to_vec(),
            withdraws: action.supersedes().cloned(),
            erasures: commit.erasures,
            migrations: commit.migrations,
            key_epoch: commit.key_epoch,
            precedents: commit.precedents,
            loaded_before: commit.loaded_before,
            is_amendment: action.is_amendment(),
            has_released: commit.has_released,
            quarantine_hash: action.quarantine().map(|quarantine| quarantine.hash.clone()),
            dialect: action.quarantine().and_then(|quarantine| quarantine.dialect.clone()),
        }
    }
}
