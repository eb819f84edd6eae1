//! The native module of the Python package. It carries values between the two languages, and decides nothing.

mod data;
mod errors;
mod job;
mod model;
mod results;
mod review;
mod site;
mod work;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::job::{label, simulate};
    #[pymodule_export]
    use super::model::{Model, embed};
    #[pymodule_export]
    use super::results::{Finished, Prediction};
    #[pymodule_export]
    use super::review::LivePage;
    #[pymodule_export]
    use super::site::Site;
    #[pymodule_export]
    use super::work::wait_for_stopped_work;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `colabel` command, and says whether it succeeded.
    #[pyfunction]
    fn command_line(py: Python<'_>, words: Vec<OsString>) -> bool {
        py.detach(|| colabel::command_line(words) == ExitCode::SUCCESS)
    }
}
