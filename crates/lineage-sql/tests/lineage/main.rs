//! SQL and logs in; the edges of their events out.
#![allow(clippy::unwrap_used)]

mod logs;
mod queries;
mod scripts;

use std::collections::BTreeMap;

use chrono::DateTime;
use lakegate_lineage_sql::{Found, Reader};
use serde_json::Value;

fn reader() -> Reader {
    Reader::new(None, BTreeMap::new(), DateTime::UNIX_EPOCH)
}

fn events(found: &Found) -> Vec<Value> {
    found.events.iter().map(|event| serde_json::from_str(event).unwrap()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `a.x > b.y` carries a value and `a.x ~ b.y` influences one. With no column, an end is the whole dataset.
fn edges(found: &Found) -> String {
    let text = |value: &Value| value.as_str().unwrap_or("reader").to_owned();
    let mut edges = Vec::new();
    for event in events(found) {
        let (output, first) = (&event["outputs"][0], edges.len());
        let (name, lineage) = (text(&output["name"]), &output["facets"]["columnLineage"]);
        let fields = lineage["fields"].as_object().into_iter().flatten();
        let columns = fields.map(|(column, field)| (format!("{name}.{column}"), &field["inputFields"]));
        for (to, inputs) in columns.chain([(name.clone(), &lineage["dataset"])]) {
            for input in items(inputs) {
                let is_direct = items(&input["transformations"]).any(|each| each["type"] == "DIRECT");
                let arrow = if is_direct { ">" } else { "~" };
                edges.push(format!("{}.{} {arrow} {to}", text(&input["name"]), text(&input["field"])));
            }
        }
        for input in items(&event["inputs"]).map(|input| text(&input["name"])) {
            if !edges[first..].iter().any(|edge| edge.starts_with(&format!("{input}."))) {
                edges.push(format!("{input} > {name}"));
            }
        }
    }
    edges.join(", ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(sql, expected)| {
        let found = reader().script("job.sql", sql);
        let is_right = found.unparsed.is_empty() && edges(&found) == *expected;
        (!is_right)
            .then(|| format!("{sql}\n  gives {} {:?}\n  not   {expected}\n", edges(&found), found.unparsed))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
