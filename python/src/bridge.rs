//! What every call needs: the device, the release of the GIL, progress, and errors as exceptions.

use std::sync::{Mutex, OnceLock, PoisonError};

use flockfield::{Error, Gpu, OnProgress, Picture, Progress};
use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::stack::with_large_stack;

/// The process that opened the device.
static OWNER: OnceLock<u32> = OnceLock::new();
static GPU: Mutex<Option<Gpu>> = Mutex::new(None);

/// A picture's width, its height and its RGBA bytes.
pub(crate) type Pixels = (u32, u32, Vec<u8>);

pub(crate) fn pixels(picture: &Picture) -> Pixels {
    let [width, height] = picture.size();
    (width, height, picture.pixels().as_flattened().to_vec())
}

/// The numbers of a float64 array.
pub(crate) fn floats(bytes: &[u8]) -> Vec<f64> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// Whether this process was forked from one that had opened the device. It then has none of the driver's threads.
pub(crate) fn is_forked() -> bool {
    OWNER.get().is_some_and(|&owner| owner != std::process::id())
}

pub(crate) fn to_python(error: Error) -> PyErr {
    let message = error.to_string();
    match &error {
        Error::Input { place, cause, .. } if is_missing(place, cause) => PyFileNotFoundError::new_err(message),
        _ if error.is_bad_input() => PyValueError::new_err(message),
        Error::Io { .. } => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// Whether an input error is the system's report that there is no such file.
fn is_missing(place: &str, cause: &str) -> bool {
    std::fs::metadata(place)
        .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound && cause.contains(&error.to_string()))
}

/// Work on the device, which runs without the GIL.
pub(crate) struct Job;

impl Job {
    /// Runs `work` with a stack that is large enough for any user's file.
    pub(crate) fn plain<T: Send>(
        python: Python<'_>,
        work: impl FnOnce(&Gpu) -> flockfield::Result<T> + Send,
    ) -> PyResult<T> {
        python.detach(|| {
            let gpu = gpu()?;
            with_large_stack(|| work(&gpu)).map_err(to_python)
        })
    }

    /// Runs long work on this thread, where Python sees Ctrl-C. It calls `report` with a subject, the work done and the
    /// total, and stops if that raises.
    pub(crate) fn with_progress<T: Send>(
        report: &Bound<'_, PyAny>,
        work: impl FnOnce(&Gpu, &mut OnProgress<'_>) -> flockfield::Result<T> + Send,
    ) -> PyResult<T> {
        let (python, report) = (report.py(), report.as_unbound());
        python.detach(|| {
            let mut interruption = Ok(());
            let outcome = work(&gpu()?, &mut |Progress { subject, done, total, .. }| {
                if interruption.is_ok() {
                    interruption = Python::attach(|python| {
                        python.check_signals()?;
                        report.call1(python, (subject, done, total)).map(drop)
                    });
                }
                interruption.is_ok()
            });
            interruption.and(outcome.map_err(to_python))
        })
    }
}

/// The device that all calls share. It is opened at the first call, and again if it has been lost.
fn gpu() -> PyResult<Gpu> {
    if is_forked() {
        return Err(PyRuntimeError::new_err(
            "this process was forked after flockfield had opened the GPU, which does not survive a fork. Start workers \
             with multiprocessing.get_context(\"spawn\")",
        ));
    }
    OWNER.get_or_init(std::process::id);
    let mut shared = GPU.lock().unwrap_or_else(PoisonError::into_inner);
    let gpu = shared.take().filter(|gpu| !gpu.is_lost()).map_or_else(Gpu::open, Ok).map_err(to_python)?;
    Ok(shared.insert(gpu).clone())
}
