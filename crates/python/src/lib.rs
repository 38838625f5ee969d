//! `lakegate._native`. The package in `python/` gives it its types and its docs. Documents cross as JSON.

mod check;
mod frame;
mod lake;
mod session;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::check::{check, describe, parse, profile, suggest};
    #[pymodule_export]
    use crate::frame::Frame;
    #[pymodule_export]
    use crate::lake::{command, load, open, sql};
    #[pymodule_export]
    use crate::session::Session;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| lakegate::cli::main(arguments))
    }
}
