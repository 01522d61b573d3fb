//! The compiled half of the Python package. `flockfield/_core.pyi` describes it, and the Python half is the public one.
//!
//! Arrays cross as bytes, and everything else as JSON, so this depends on neither NumPy's C API nor its version.

mod bridge;
mod learning;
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

use bridge::{Job, floats, to_python};
use flockfield::{NeighbourList, block_on};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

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

/// Returns the count of each point's neighbours, and all the neighbours.
#[pyfunction]
fn neighbours<'py>(
    python: Python<'py>,
    coordinates: &[u8],
    axes: usize,
    radius: f64,
    period: Option<Vec<f64>>,
    max_pairs: u64,
) -> PyResult<[Bound<'py, PyByteArray>; 2]> {
    let list = Job::plain(python, |gpu| {
        block_on(NeighbourList::find(gpu, &floats(coordinates), axes, radius, period.as_deref(), max_pairs))
    })?;
    let found = PyByteArray::new_with(python, 4 * list.pair_count() as usize, |mut rest| {
        let mut interruption = Ok(());
        let outcome = python.detach(|| {
            block_on(list.read(&mut |part| {
                let bytes = bytemuck::cast_slice(part);
                rest.split_off_mut(..bytes.len()).unwrap_or_default().copy_from_slice(bytes);
                interruption = Python::attach(|python| python.check_signals());
                interruption.is_ok()
            }))
        });
        interruption.and(outcome.map_err(to_python))
    })?;
    Ok([PyByteArray::new(python, bytemuck::cast_slice(list.counts())), found])
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::learning::{compare, sweep, train_field, train_from_scene, train_from_tracks, train_grow};
    #[pymodule_export]
    use super::scene::Scene;
    #[pymodule_export]
    use super::simulation::Simulation;
    #[pymodule_export]
    use super::{adapter, main, neighbours, scenes};

    #[pymodule_init]
    fn start(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::cli::console::start_logging();
        pyo3::types::PyModuleMethods::add(module, "__version__", env!("CARGO_PKG_VERSION"))
    }
}
