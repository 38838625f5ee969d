//! The functions that need no lake.

use std::io;

use lakegate::{Check, Checked, Keep, Options, Reading, RunOutcome};
use pyo3::prelude::*;
use serde_json::json;

use crate::frame::Frame;
use crate::session::{Session, json};

/// What results call a frame, which has no path.
const FRAME: &str = "<frame>";

#[derive(FromPyObject)]
pub(crate) enum Data {
    Path(String),
    Frame(Py<Frame>),
}

impl Data {
    /// The path by which `options` find it.
    fn path_in(&self, options: &mut Options, name: &str) -> String {
        let Frame { schema, batches } = match self {
            Self::Path(path) => return path.clone(),
            Self::Frame(frame) => frame.get(),
        };
        let location = options.base.join(name);
        options.frames.push(lakegate::Frame::new(location.clone(), schema.clone(), batches));
        location.to_string()
    }
}

/// Gives the result's document, its text, and a row for each record.
#[pyfunction]
pub(crate) fn check(
    session: &Bound<Session>,
    data: Data,
    rules: Option<String>,
    expect: Vec<(String, String)>,
    references: Vec<(String, Data)>,
    keeps_records: bool,
) -> PyResult<(String, String, Option<Frame>)> {
    session.get().run(session.py(), |options| {
        let references = (1..)
            .zip(references)
            .map(|(number, (alias, data))| (alias, data.path_in(options, &format!("<reference {number}>"))));
        let check = Check {
            rules,
            expect,
            references: references.collect(),
            rows_out: None,
            keep: Some(if keeps_records { Keep::Records } else { Keep::Failures }),
        };
        let path = data.path_in(options, FRAME);
        let Checked { mut gated, rows, .. } = lakegate::check(options, &path, &Reading::default(), &check)?;
        if let Data::Frame(_) = data {
            FRAME.clone_into(&mut gated.result.source);
        }
        let (document, text) = presented(options, &gated)?;
        Ok((document, text, Frame::of(rows)))
    })
}

pub(crate) fn presented(options: &Options, gated: &RunOutcome) -> lakegate::Result<(String, String)> {
    Ok((json(&gated.result)?, lakegate::cli::describe(options.clone(), gated)))
}

/// The text of a result's document.
#[pyfunction]
pub(crate) fn describe(py: Python, session: &Session, document: &str) -> PyResult<String> {
    session.run(py, |options| {
        let result = serde_json::from_str(document).map_err(io::Error::from)?;
        Ok(lakegate::cli::describe(options.clone(), &RunOutcome::new(result)))
    })
}

#[pyfunction]
pub(crate) fn profile(py: Python, session: &Session, data: Data) -> PyResult<String> {
    session.run(py, |options| {
        let path = data.path_in(options, FRAME);
        json(&lakegate::profile(options, &path, &Reading::default(), None)?)
    })
}

#[pyfunction]
pub(crate) fn suggest(py: Python, session: &Session, data: Data) -> PyResult<String> {
    session.run(py, |options| {
        let path = data.path_in(options, FRAME);
        Ok(lakegate::suggest(options, &path, &Reading::default())?.ruleset)
    })
}

#[pyfunction]
pub(crate) fn parse(py: Python, session: &Session, rules: &str) -> PyResult<String> {
    session.run(py, |options| {
        let ruleset = lakegate::parse_rules(options, rules)?;
        (options.observer)(lakegate::Event::Warnings(&ruleset.warnings));
        let rules = (1..).zip(&ruleset.rules).map(|(number, rule)| {
            let labels = rule.labels.iter().map(|label| (label.key.clone(), json!(label.value)));
            json!({"name": format!("Rule_{number}"), "rule": rule.to_string(), "labels": serde_json::Map::from_iter(labels)})
        });
        json(&Vec::from_iter(rules))
    })
}
