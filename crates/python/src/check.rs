//! The functions that need no lake.

use std::io::{self, BufWriter, Write};

use lakegate::{Check, Checked, Keep, Options, Reading, RunOutcome, write_arrow_stream};
use pyo3::prelude::*;
use serde_json::json;
use tempfile::TempDir;

use crate::frame::Frame;
use crate::session::{Session, json};

/// What results call a frame, which has no path.
const FRAME: &str = "frame";

#[derive(FromPyObject)]
pub(crate) enum Data {
    Path(String),
    Frame(Py<Frame>),
}

/// Frames are read as objects, so that they get the verdicts that files get. They lie in here until the call ends.
#[derive(Default)]
struct Spool(Vec<TempDir>);

impl Spool {
    fn path_of(&mut self, data: &Data) -> io::Result<String> {
        let Frame { schema, batches } = match data {
            Data::Path(path) => return Ok(path.clone()),
            Data::Frame(frame) => frame.get(),
        };
        let folder = TempDir::new()?;
        let path = folder.path().join(FRAME);
        self.0.push(folder);
        let mut file = BufWriter::new(std::fs::File::create(&path)?);
        write_arrow_stream(schema, batches, &mut file)?;
        file.flush()?;
        Ok(path.display().to_string())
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
        let mut spool = Spool::default();
        let references = references.iter().map(|(alias, data)| Ok((alias.clone(), spool.path_of(data)?)));
        let check = Check {
            rules,
            expect,
            references: references.collect::<io::Result<_>>()?,
            rows_out: None,
            keep: Some(if keeps_records { Keep::Records } else { Keep::Failures }),
        };
        let path = spool.path_of(&data)?;
        let Checked { mut gated, rows, .. } = lakegate::check(options, &path, &Reading::default(), &check)?;
        if let Data::Frame(_) = data {
            lakegate::cli::rename_source(options, &mut gated, &path, FRAME);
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
        json(&lakegate::profile(options, &Spool::default().path_of(&data)?, &Reading::default(), None)?)
    })
}

#[pyfunction]
pub(crate) fn suggest(py: Python, session: &Session, data: Data) -> PyResult<String> {
    session.run(py, |options| {
        Ok(lakegate::suggest(options, &Spool::default().path_of(&data)?, &Reading::default())?.ruleset)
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
