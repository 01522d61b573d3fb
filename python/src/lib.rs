//! The compiled half of the Python package. `flockfield/_core.pyi` describes it, and the Python half is the public one.
//!
//! Arrays cross as bytes, and everything else as JSON. Only neighbour lists, which are too large to copy, cross as NumPy arrays.

mod bridge;
mod learning;
mod neighbours;
mod scene;
mod simulation;

// The `flockfield` command.
#[path = "../../src/bin/flockfield/cli/mod.rs"]
mod cli;
#[path = "../../src/bin/flockfield/file_names.rs"]
mod file_names;
#[path = "../../src/stack.rs"]
mod stack;
#[path = "../../src/text.rs"]
mod text;
#[path = "../../src/bin/flockfield/viewer/mod.rs"]
mod viewer;

use std::ffi::OsString;

use bridge::Job;
use pyo3::prelude::*;

#[pyfunction]
fn main(python: Python<'_>, words: Vec<OsString>) -> u8 {
    python.detach(|| cli::run(&words))
}

#[pyfunction]
fn adapter(python: Python<'_>) -> PyResult<String> {
    Job::plain(python, |gpu| Ok(gpu.name().to_owned()))
}

#[pyfunction]
fn scenes() -> Vec<&'static str> {
    flockfield::Scene::built_in_names().collect()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::learning::{compare, sweep, train_field, train_from_scene, train_from_tracks, train_grow};
    #[pymodule_export]
    use super::neighbours::neighbours;
    #[pymodule_export]
    use super::scene::Scene;
    #[pymodule_export]
    use super::simulation::Simulation;
    #[pymodule_export]
    use super::{adapter, main, scenes};

    #[pymodule_init]
    fn start(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::cli::console::start_logging();
        pyo3::types::PyModuleMethods::add(module, "__version__", env!("CARGO_PKG_VERSION"))
    }
}
