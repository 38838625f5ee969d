//! The commands for Glue crawlers.

use anyhow::Result;
use clap::Subcommand;

use crate::Status;
use crate::context::Context;

/// Keep Glue crawlers fast by excluding old date folders
#[derive(Subcommand)]
pub(crate) enum Crawler {}

impl Crawler {
    pub(super) fn run(&self, _context: &Context) -> Result<Status> {
        match *self {}
    }
}
