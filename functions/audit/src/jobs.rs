//! What is done each hour. Every job is safe to repeat, and one that fails does not stop the others.

use lakegate_gate::{Gate, Result};
use lakegate_tables::monitoring;
use serde_json::{Value, json};

/// Gives what each job did, or else a line for each that failed.
pub(crate) fn run_all(gate: Gate) -> Result<Value, String> {
    let mut problems = Vec::new();
    let mut settle = |job: &str, outcome: Result<Value>| {
        outcome.map_err(|error| problems.push(format!("{job}: {error}"))).unwrap_or_default()
    };

    let mut rolled_up = json!({});
    for dataset in &gate.config.datasets {
        let job = format!("rolling up `{}`", dataset.name);
        rolled_up[&dataset.name] = settle(&job, monitoring::roll_up(gate, dataset).map(Value::from));
    }
    let snapshot = settle("the snapshot", monitoring::take_snapshot(gate).map(Value::from));

    let done = json!({"rolled_up": rolled_up, "snapshot": snapshot});
    println!("{done}");
    if problems.is_empty() { Ok(done) } else { Err(problems.join("\n")) }
}
