//! The `DATA` of a command, where `-` is standard input.

use std::fs::File;
use std::io;

use crate::{RunOutcome, Sample};
use anyhow::{Context as _, Result};
use tempfile::TempDir;

use crate::cli::context::Context;

const STDIN: &str = "stdin";

pub(crate) struct Data {
    pub(crate) path: String,
    /// Data is read more than once, so standard input is kept in here until the command ends.
    spool: Option<TempDir>,
}

impl Data {
    pub(crate) fn open(argument: &str) -> Result<Self> {
        if argument != "-" {
            return Ok(Self { path: argument.to_owned(), spool: None });
        }
        let spool = TempDir::new().context("cannot make a temporary folder for stdin; check `TMPDIR`")?;
        let file = spool.path().join(STDIN);
        File::create(&file)
            .and_then(|mut file| io::copy(&mut io::stdin(), &mut file))
            .with_context(|| format!("cannot copy stdin to `{}`", file.display()))?;
        Ok(Self { path: file.display().to_string(), spool: Some(spool) })
    }

    pub(crate) fn name(&self) -> &str {
        if self.spool.is_some() { STDIN } else { &self.path }
    }

    /// Puts its name in the place of the temporary file's.
    pub(crate) fn name_in(&self, context: &Context, RunOutcome { result, samples, .. }: &mut RunOutcome) {
        if self.spool.is_some() {
            STDIN.clone_into(&mut result.source);
            result.hold.iter_mut().for_each(|hold| hold.reason = hold.reason.replace(&self.path, STDIN));
        }
        self.name_in_samples(context, samples);
    }

    pub(crate) fn name_in_samples(&self, context: &Context, samples: &mut [Sample]) {
        if self.spool.is_some() {
            samples.iter_mut().for_each(|sample| sample.source = context.base.join(STDIN));
        }
    }
}
