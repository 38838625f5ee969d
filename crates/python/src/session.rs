//! How a call runs: without the GIL, until it ends or is interrupted.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use chrono::DateTime;
use lakegate::{Error, Event, Options};
use lakegate_model::Severity;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(lakegate._errors, LakegateError);
import_exception!(lakegate._errors, RulesError);

/// That of a program's main thread, on which the command line does the same work.
const STACK_BYTES: usize = 8 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The global options of the command line. Credentials are looked up for each call, since they do not outlast a fork.
#[pyclass(frozen, module = "lakegate._native")]
pub(crate) struct Session {
    config: String,
    env: Option<String>,
    now: Option<String>,
    reveal: bool,
}

#[pymethods]
impl Session {
    #[new]
    fn new(config: String, env: Option<String>, now: Option<String>, reveal: bool) -> Self {
        Self { config, env, now, reveal }
    }
}

impl Session {
    fn options(&self) -> lakegate::Result<Options> {
        let defaults = lakegate::cli::options()?;
        let now = self.now.as_deref().map(DateTime::parse_from_rfc3339).transpose().map_err(|_| {
            Error::InvalidRequest("`now` needs a time zone; write it like `2025-03-31T09:00:00Z`".to_owned())
        })?;
        Ok(Options {
            config: defaults.locate(&self.config)?,
            env: self.env.clone().or_else(|| defaults.env.clone()),
            now: now.map(|now| now.to_utc()),
            reveal: self.reveal,
            ..defaults
        })
    }

    /// Only Python's main thread hears of Ctrl-C, so `work` gets a thread of its own while this one listens.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Options) -> lakegate::Result<T> + Send,
    ) -> PyResult<T> {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let mut options =
            Options { observer: keeping(Arc::clone(&notes)), ..self.options().map_err(raised)? };
        let cancel = options.cancel.clone();
        let (caller, done, mut interruption) = (thread::current(), Mutex::new(None), None);
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                let outcome = work(&mut options);
                *done.lock().unwrap_or_else(PoisonError::into_inner) = Some(outcome);
                caller.unpark();
            })?;
            while !worker.is_finished() && done.lock().is_ok_and(|done| done.is_none()) {
                py.detach(|| thread::park_timeout(SIGNAL_INTERVAL));
                if let Err(error) = py.check_signals() {
                    cancel.cancel();
                    interruption = Some(error);
                }
            }
            PyResult::Ok(())
        })?;
        if let Some(error) = interruption {
            return Err(error);
        }
        let logger = py.import("logging")?.call_method1("getLogger", ("lakegate",))?;
        for note in notes.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            logger.call_method1("warning", (note,))?;
        }
        let outcome = done.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome.unwrap_or(Err(Error::Cancelled)).map_err(raised)
    }
}

fn keeping(notes: Arc<Mutex<Vec<String>>>) -> Arc<dyn Fn(Event<'_>) + Send + Sync> {
    Arc::new(move |event| {
        let mut notes = notes.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Note(text) => notes.push(text.to_owned()),
            Event::Warnings(findings) => notes.extend(findings.iter().map(|finding| finding.render(false))),
            Event::Progress(..) => {}
        }
    })
}

pub(crate) fn raised(error: Error) -> PyErr {
    if let Error::Config(findings) = &error
        && let Some(first) = findings.0.iter().find(|finding| finding.severity == Severity::Error)
    {
        let rendered: Vec<_> = findings.0.iter().map(|finding| finding.render(false)).collect();
        let (line, column) = first.line_and_column();
        return RulesError::new_err((rendered.join("\n\n"), line, column));
    }
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&cause| cause.source());
    LakegateError::new_err((Vec::from_iter(causes.map(ToString::to_string)).join(": "), error.kind()))
}

pub(crate) fn json(document: &impl serde::Serialize) -> lakegate::Result<String> {
    Ok(serde_json::to_string(document).map_err(std::io::Error::from)?)
}
