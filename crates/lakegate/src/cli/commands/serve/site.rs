//! The lake behind the server. Everything here blocks.

use std::sync::{Arc, Mutex, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use crate::{Lake, Options, Result};
use lakegate_lineage::Facts;

use crate::cli::context::Context;

/// How long events go to a lake without a look at the config. The page always looks.
const MAX_AGE: Duration = Duration::from_secs(2);

pub(super) struct Site {
    options: Options,
    samples: bool,
    lake: Mutex<(Instant, Lake)>,
    compacting: Mutex<()>,
}

impl Site {
    pub(super) fn new(context: &Context, samples: bool) -> Result<Self> {
        let options = Options { observer: Arc::new(|_| {}), ..Options::clone(context) };
        Ok(Self {
            options,
            samples,
            lake: Mutex::new((Instant::now(), context.lake()?)),
            compacting: Mutex::default(),
        })
    }

    /// With its ETag.
    pub(super) fn page(&self) -> anyhow::Result<(String, String)> {
        Ok(Lake::open(&self.options)?.live_report(&lakegate_report::Options { samples: self.samples })?)
    }

    pub(super) fn receive(&self, facts: &Facts) -> Result<()> {
        self.lake().receive_lineage(facts)
    }

    /// Does nothing while another thread is at it.
    pub(super) fn compact(&self) -> Result<()> {
        match self.compacting.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(()),
            _turn => self.lake().compact_lineage(),
        }
    }

    /// While the config has an error, events go where they went before: few senders try again for long.
    fn lake(&self) -> Lake {
        let (looked_at, lake) = &mut *self.lake.lock().unwrap_or_else(PoisonError::into_inner);
        if looked_at.elapsed() > MAX_AGE {
            if let Ok(current) = Lake::open(&self.options) {
                *lake = current;
            }
            *looked_at = Instant::now();
        }
        lake.clone()
    }
}
