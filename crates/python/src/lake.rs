//! The functions on a lake. Each reads the config anew, as a command does.

use lakegate::{Error, Lake, SqlOutput};
use pyo3::prelude::*;

use crate::check::presented;
use crate::frame::Frame;
use crate::session::{Session, json};

#[pyfunction]
pub(crate) fn open(py: Python, session: &Session) -> PyResult<()> {
    session.run(py, |options| Lake::open(options).map(drop))
}

/// Gives the command's transcript.
#[pyfunction]
pub(crate) fn command(py: Python, session: &Session, arguments: Vec<String>) -> PyResult<String> {
    session.run(py, |options| json(&lakegate::cli::call(options.clone(), &arguments)))
}

/// Gives the result's document and its text.
#[pyfunction]
pub(crate) fn load(
    py: Python,
    session: &Session,
    dataset: &str,
    key: &str,
    frame: &Frame,
) -> PyResult<(String, String)> {
    session.run(py, |options| {
        presented(options, &Lake::open(options)?.load(dataset, key, &frame.schema, &frame.batches)?)
    })
}

/// Gives the rows of the last query, if there is one.
#[pyfunction]
pub(crate) fn sql(py: Python, session: &Session, script: &str) -> PyResult<Option<Frame>> {
    session.run(py, |options| {
        let (mut batches, mut last) = (Vec::new(), None);
        lakegate::sql(options, "statement", script, &mut |output| {
            match output {
                SqlOutput::Rows(batch) => batches.push(batch),
                SqlOutput::End => last = Frame::of(std::mem::take(&mut batches)),
                SqlOutput::Changed(_) => {}
            }
            Ok(())
        })?;
        Ok::<_, Error>(last)
    })
}
