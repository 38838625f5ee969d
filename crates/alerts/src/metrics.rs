//! CloudWatch metrics, as a log line in embedded metric format.

use chrono::Utc;
use lakegate_model::RunResult;
use serde_json::json;

use crate::event::rule_counts;
use crate::text::{NAME, one_line};

/// The metrics of `result` as one line of JSON, without a line break. Print it once for each new result.
pub fn metrics_line(result: &RunResult) -> String {
    let (passed, failed) = rule_counts(result);
    let mut metrics = vec![
        ("RulesPassed", "Count", passed as u64),
        ("RulesFailed", "Count", failed as u64),
        ("RowsRead", "Count", result.rows.read),
        ("RowsCurated", "Count", result.rows.curated),
        ("RowsQuarantined", "Count", result.rows.quarantined),
        ("RowsDropped", "Count", result.rows.dropped),
        ("RowsHeld", "Count", result.rows.held),
        ("ObjectsHeld", "Count", result.hold.is_some().into()),
        ("Duration", "Milliseconds", result.duration_ms),
    ];
    if result.audit.is_some() {
        // Its records were counted when they were loaded, and its time is not that of one object.
        metrics.retain(|(name, ..)| name.starts_with("Rules"));
    }
    if result.backfill {
        // An alarm watches these, and a backfill has its digest.
        metrics.retain(|(name, ..)| !name.starts_with("Rules"));
    }
    let dimensions = if result.dataset.is_some() { json!([[], ["Dataset"]]) } else { json!([[]]) };
    let definitions: Vec<_> =
        metrics.iter().map(|(name, unit, _)| json!({"Name": name, "Unit": unit})).collect();
    let mut line = json!({
        "_aws": {
            // Not the run's own time: a retry may publish it days later, where no alarm looks any more.
            "Timestamp": Utc::now().timestamp_millis(),
            "CloudWatchMetrics": [{
                "Namespace": "lakegate",
                "Dimensions": dimensions,
                "Metrics": definitions,
            }],
        },
        // For log queries. As dimensions, each value would be billed as a metric of its own.
        "RunId": result.run_id,
        "Source": result.source,
        "State": result.state,
    });
    if let Some(dataset) = &result.dataset {
        line["Dataset"] = one_line(dataset, NAME).into();
    }
    if let Some(audit) = &result.audit {
        line["Audit"] = one_line(audit, NAME).into();
    }
    for (name, _, value) in metrics {
        line[name] = value.into();
    }
    line.to_string()
}

/// The same for `records` that Firehose was told to keep below `processing-failed/`.
pub fn diverted_line(stream: &str, records: u64) -> String {
    let metrics = json!([{"Name": "RecordsDiverted", "Unit": "Count"}]);
    let definitions = json!([{"Namespace": "lakegate", "Dimensions": [[]], "Metrics": metrics}]);
    let header = json!({"Timestamp": Utc::now().timestamp_millis(), "CloudWatchMetrics": definitions});
    json!({"_aws": header, "Stream": stream, "RecordsDiverted": records}).to_string()
}
