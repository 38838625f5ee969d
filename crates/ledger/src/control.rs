//! What people have ordered for a dataset, which every run obeys: a pause, erasures and migrations.

use chrono::{DateTime, Utc};
use lakegate_context::{DatasetContext, Doc, Result};
use lakegate_model::Migration;
use lakegate_model::stored::Versioned;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub since: DateTime<Utc>,
    pub who: String,
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Control {
    version: u32,
    pub paused: Option<Pause>,
    /// How many erasures there have been. A commit that has applied fewer may hold erased records.
    pub erasures: u32,
    /// Each erasure asks for a purge, and so does each such commit.
    pub purges_asked: u32,
    pub purges_done: u32,
    /// How many migrations have begun. Records that were typed before the last one had ended cannot be committed.
    #[serde(default)]
    pub migrations: u32,
    /// The last one, until it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migration: Option<Migration>,
    #[serde(default)]
    pub keys: KeyEpoch,
    /// The marker and the mode under which deliveries have been gated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<String>,
}

/// Which index has the keys of every load. Records that were checked against an earlier one cannot be committed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyEpoch {
    pub number: u32,
    /// Names what the keys are made of. None while no keys are kept.
    pub definition: Option<String>,
}

impl Versioned for Control {
    const VERSION: u32 = 1;
}

impl Control {
    pub fn migrations_done(&self) -> u32 {
        self.migrations - u32::from(self.migration.is_some())
    }

    /// Whether the rows are being copied to another table, which a change to the old one would not reach.
    pub fn is_converting(&self) -> bool {
        self.migration.as_ref().is_some_and(|migration| migration.conversion.is_some())
    }

    pub fn is_erasing(&self) -> bool {
        self.purges_done < self.purges_asked
    }
}

impl Default for Control {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            paused: None,
            erasures: 0,
            purges_asked: 0,
            purges_done: 0,
            migrations: 0,
            migration: None,
            keys: KeyEpoch::default(),
            delivery: None,
        }
    }
}

/// Keeps objects from being gated. A run that has begun still ends. False if it was paused already.
pub fn pause(cx: DatasetContext, pause: Pause) -> Result<bool> {
    change_control(cx, |control| {
        let was_running = control.paused.is_none();
        control.paused.get_or_insert_with(|| pause.clone());
        was_running
    })
}

/// False if it was not paused.
pub fn resume(cx: DatasetContext) -> Result<bool> {
    change_control(cx, |control| control.paused.take().is_some())
}

pub fn paused(cx: DatasetContext) -> Result<Option<Pause>> {
    Ok(control(cx)?.paused)
}

pub fn control(cx: DatasetContext) -> Result<Control> {
    Ok(Doc::new(cx.store(), cx.paths().control()).get()?.unwrap_or_default())
}

pub fn change_control<T>(cx: DatasetContext, change: impl Fn(&mut Control) -> T) -> Result<T> {
    Doc::new(cx.store(), cx.paths().control()).modify(Control::default, change)
}
