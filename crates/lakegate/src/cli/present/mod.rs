//! Everything that reaches the terminal. Results go to stdout, and the rest to stderr.

mod duplicates;
pub(crate) mod failure;
mod profile;
mod progress;
mod result;
mod row_file;
mod rows;
mod status;
mod table;
mod transcript;

use std::error::Error;
use std::fmt::Debug;
use std::io::{self, ErrorKind, Write};

use crate::Event;
use crate::cli::JSON_VERSION;
use console::style;
use lakegate_model::Diagnostic;
use lakegate_model::text::printable;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tracing::Level;
use tracing::field::Field;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

pub(crate) use self::duplicates::duplicates;
pub(crate) use self::profile::{profile, profile_notes};
pub(crate) use self::progress::clear as clear_progress;
pub(crate) use self::result::{Mood, gated, result, samples};
pub(crate) use self::row_file::RowFile;
pub(crate) use self::rows::{RowFormat, RowPrinter, json_rows};
pub(crate) use self::status::{operations, pause, problems, status};
pub(crate) use self::table::Table;
pub use self::transcript::Transcript;
pub(crate) use self::transcript::transcribed;

/// A line of the result. A reader that has left, such as `head`, changes neither the work nor its exit status.
pub(crate) fn line(text: &str) -> io::Result<()> {
    if transcript::record(|it| it.lines.push(text.to_owned())) {
        return Ok(());
    }
    match stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot write to stdout: {error}"))),
        Ok(()) => Ok(()),
    }
}

/// A document of lakegate's own, which gets a `version` unless it has one.
pub(crate) fn json(document: &impl Serialize) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<IgnoredAny>,
    }
    let mut text = serde_json::to_string(document)?;
    if serde_json::from_str::<Versioned>(&text).is_ok_and(|it| it.version.is_none()) {
        text.insert_str(1, &format!("\"version\":{JSON_VERSION},"));
    }
    line(&text)
}

/// A document in a format of others.
pub(crate) fn foreign_json(document: &impl Serialize) -> io::Result<()> {
    line(&serde_json::to_string(document)?)
}

pub(crate) fn note(text: &str) {
    aside(&format!("{} {}", style("note:").for_stderr().cyan().bold(), printable(text)));
}

pub(crate) fn diagnostics(findings: &[Diagnostic]) {
    for finding in findings {
        aside(&format!("{}\n", finding.render(console::colors_enabled_stderr())));
    }
}

pub(crate) fn error(error: &(dyn Error + 'static)) {
    if let Some(crate::Error::Config(findings)) = error.downcast_ref() {
        failure::keep_findings(&findings.0);
        return diagnostics(&findings.0);
    }
    let causes: Vec<_> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    let sentence = causes.join(": ");
    failure::keep_error(error, &sentence);
    aside(&format!("{} {}", style("error:").for_stderr().red().bold(), printable(&sentence)));
}

pub(crate) fn observe(event: Event<'_>) {
    match event {
        Event::Progress(object, position) => progress::advance(object, position),
        Event::Note(text) => note(text),
        Event::Warnings(findings) => diagnostics(findings),
    }
}

pub(crate) fn print_warnings() {
    struct Warnings;
    impl<S: tracing::Subscriber> Layer<S> for Warnings {
        fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
            event.record(&mut |_: &Field, text: &dyn Debug| aside(&printable(&format!("warning: {text:?}"))));
        }
    }
    tracing_subscriber::registry()
        .with(Warnings)
        .with(Targets::new().with_target("lakegate", Level::WARN))
        .try_init()
        .ok();
}

fn stdout() -> io::Stdout {
    progress::clear();
    io::stdout()
}

fn aside(text: &str) {
    if transcript::record(|it| it.asides.push(console::strip_ansi_codes(text).into_owned())) {
        return;
    }
    progress::clear();
    // With stderr gone there is nobody left to tell.
    writeln!(io::stderr(), "{text}").ok();
}
