//! The commands for a program in another language, which wants their documents and no terminal.

use clap::Parser;

use super::context::Context;
use super::present::{self, Mood, Transcript};
use super::{Cli, Status};
use crate::{Options, RunOutcome};

/// Runs a command as under `--json`, with `options` in the place of the global flags.
pub fn call(options: Options, arguments: &[String]) -> Transcript {
    let run = || {
        let cli = Cli::try_parse_from(["lakegate"].into_iter().chain(arguments.iter().map(String::as_str)));
        let cli = cli.map_err(|error| crate::Error::InvalidRequest(super::first_paragraph(&error)))?;
        cli.command.run(&Context { options, json: true })
    };
    present::transcribed(|| match run() {
        Ok(Status::Error) => present::failure::keep_unknown(),
        Ok(_) => {}
        Err(error) => present::error(&*error),
    })
}

/// What `check` prints of a result, without colours.
pub fn describe(options: Options, gated: &RunOutcome) -> String {
    let context = Context { options, json: false };
    let transcript = present::transcribed(|| drop(present::gated(&context, gated, Mood::Checked)));
    console::strip_ansi_codes(&transcript.lines.join("\n")).into_owned()
}
