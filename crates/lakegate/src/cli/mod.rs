//! The `lakegate` command: arguments and presentation. The work is done in the rest of the library.

mod commands;
mod context;
mod data;
mod embedded;
mod flags;
mod help;
mod page;
mod present;

use std::ffi::OsString;
use std::io::{self, ErrorKind};

use chrono::{DateTime, Utc};
use clap::{Args, FromArgMatches, Parser};

pub use self::context::options;
pub use self::embedded::{call, describe};
pub use self::present::Transcript;
use crate::cli::commands::Command;
use crate::cli::context::Context;

/// Of the JSON documents that have no version of their own.
const JSON_VERSION: u32 = 1;

/// A quality gate for data lakes: good records become a table, bad ones go to quarantine, exactly once.
#[derive(Parser)]
#[command(
    name = "lakegate",
    version,
    max_term_width = 110,
    after_help = "Examples:
  lakegate peek orders.csv                         see how a file is read
  lakegate check orders.csv --expect 'total > 0'   evaluate it, and store nothing
  lakegate init orders.csv                         write a config for files like it
  lakegate run                                     gate everything that has landed

`lakegate help COMMAND` has the flags and examples of each.

Exit status: 0 fine; 1 the data failed; 2 lakegate could not do its job."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// The config file
    #[arg(
        long,
        global = true,
        env = "LAKEGATE_CONFIG",
        value_name = "PATH|URI",
        default_value = "lakegate.toml"
    )]
    config: String,
    /// Lay this environment of the config over it
    #[arg(long, global = true, env = "LAKEGATE_ENV", value_name = "NAME")]
    env: Option<String>,
    /// Use this time as the clock, and as the landing time of local objects
    #[arg(long, global = true, value_name = "RFC3339", value_parser = parse_time)]
    now: Option<DateTime<Utc>>,
    /// Print JSON, one document a line
    #[arg(long, global = true)]
    json: bool,
    /// Show the values of sensitive columns
    #[arg(long, global = true)]
    reveal: bool,
}

fn parse_time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let time = DateTime::parse_from_rfc3339(text).map_err(|_| "write it like `2025-03-31T09:00:00Z`")?;
    Ok(time.to_utc())
}

/// The exit status. Of several, the greatest counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Fine = 0,
    DataFailed = 1,
    Error = 2,
}

impl Status {
    fn failed_if(failed: bool) -> Self {
        if failed { Self::DataFailed } else { Self::Fine }
    }

    fn of(summary: &crate::RunSummary) -> Self {
        if summary.errors.is_empty() { Self::failed_if(summary.has_failed) } else { Self::Error }
    }
}

/// Runs the command that `arguments` name after the program, and gives its exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let Cli { command, globals } =
        match help::grouped().try_get_matches_from(&arguments).and_then(|it| Cli::from_arg_matches(&it)) {
            Ok(cli) => cli,
            Err(error) => return print_usage(&error, arguments.iter().any(|argument| argument == "--json")),
        };
    let is_json = globals.json;
    present::print_warnings();
    let outcome = Context::new(globals).and_then(|context| match crate::is_reader() {
        true => Ok(crate::read_for_parent(&context).map(|()| Status::Fine)?),
        false => command.run(&context),
    });
    present::clear_progress();
    let status = outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return Status::Fine;
        }
        present::error(&*error);
        Status::Error
    });
    if is_json && status == Status::Error {
        present::failure::print();
    }
    status as u8
}

fn print_usage(error: &clap::Error, is_json: bool) -> u8 {
    error.print().ok();
    if error.use_stderr() && is_json {
        present::failure::keep("usage", &first_paragraph(error), Some("see `--help`"));
        present::failure::print();
    }
    (if error.use_stderr() { Status::Error } else { Status::Fine }) as u8
}

fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let words: Vec<_> = text.split("\n\n").take(1).flat_map(str::split_whitespace).collect();
    words.join(" ").trim_start_matches("error: ").to_owned()
}

/// `lakegate peek … | head` has given its reader all that was wanted.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(crate::Error::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
