//! Why the exit status is 2, for a program: the last line of stderr under `--json`.

use std::error::Error;
use std::io;
use std::sync::OnceLock;

use lakegate_model::{Diagnostic, Severity};
use serde_json::{Value, json};

/// A command may go on after an error and meet more. The first is likely to be the cause.
static FIRST: OnceLock<Value> = OnceLock::new();

pub(crate) fn keep(kind: &str, message: &str, help: Option<&str>) {
    let failure = || json!({"version": crate::cli::JSON_VERSION, "error": {"kind": kind, "message": message, "help": help}});
    if !super::transcript::record(|it| it.failure = it.failure.take().or_else(|| Some(failure()))) {
        FIRST.get_or_init(failure);
    }
}

pub(super) fn keep_error(error: &(dyn Error + 'static), sentence: &str) {
    let kind = anyhow::Chain::new(error).find_map(|cause| match cause.downcast_ref::<crate::Error>() {
        Some(known) => Some(known.kind()),
        None => cause.is::<io::Error>().then_some("io"),
    });
    // A message says what is wrong, and after its last semicolon what to do.
    let (message, help) = sentence.rsplit_once("; ").unzip();
    keep(kind.unwrap_or("other"), message.unwrap_or(sentence), help);
}

pub(crate) fn keep_findings(findings: &[Diagnostic]) {
    if let Some(error) = findings.iter().find(|finding| finding.severity == Severity::Error) {
        let (line, column) = error.line_and_column();
        let message = format!("{}:{line}:{column}: {}", error.source.name, error.message);
        keep("config", &message, error.help.as_deref());
    }
}

pub(crate) fn keep_unknown() {
    keep("other", "the command could not do all of its job", Some("its output has the details"));
}

pub(crate) fn print() {
    keep_unknown();
    FIRST.get().iter().for_each(|failure| super::aside(&failure.to_string()));
}
