//! The list of commands in `--help`, by job. clap has no headings for commands.

use std::fmt::Write;

use clap::builder::StyledStr;
use clap::{Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Try out a file", &["peek", "profile", "suggest", "check", "diff"]),
    ("Set up", &["init", "validate", "completions"]),
    ("Load", &["run", "merge", "pause", "resume"]),
    ("See how things stand", &["status", "sql", "report", "serve", "lineage"]),
    ("Put things right", &["replay", "retract", "dismiss", "accept", "erase"]),
    ("Look after a table", &["audit", "reconcile", "compact", "migrate"]),
    ("On AWS", &["publish", "doctor", "crawler"]),
];

/// The parser, with the help that is shown.
pub(super) fn grouped() -> Command {
    let cli = Cli::command();
    let (heading, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in GROUPS {
        write!(template, "\n{heading}{job}:{heading:#}\n").ok();
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().cloned().unwrap_or_default();
            writeln!(template, "  {literal}{:13}{literal:#}{about}", command.get_name()).ok();
        }
    }
    write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}").ok();
    cli.help_template(template)
}
