//! The tables of `system.monitoring`.

use lakegate_gate::{Gate, Result};
use lakegate_records::Records;

/// The names of the tables.
pub const TABLES: [&str; 5] = ["expectations", "expectations_report", "runs", "rule_results", "metrics"];

/// The table of that name, if there is one.
pub fn table(_gate: Gate, _name: &str) -> Result<Option<Records>> {
    Ok(None)
}

/// Does the upkeep that is due.
pub fn catch_up(_gate: Gate) -> Result<()> {
    Ok(())
}
