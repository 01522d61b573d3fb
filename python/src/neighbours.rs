//! Neighbour lists as NumPy arrays.
//!
//! The first write to so much memory is slow, so all the cores share it.

use flockfield::{NeighbourList, block_on};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::bridge::{Job, to_python};

/// How many indices a thread copies at a time.
const COPIED_AT_ONCE: usize = 1 << 18;
/// For how many points a thread writes the index at a time.
const POINTS_AT_ONCE: usize = 1 << 14;

/// Returns the first and the second point of every pair.
#[pyfunction]
pub(crate) fn neighbours<'py>(
    python: Python<'py>,
    coordinates: PyReadonlyArray1<'py, f64>,
    axes: usize,
    radius: f64,
    period: Option<Vec<f64>>,
    max_pairs: u64,
) -> PyResult<[Bound<'py, PyArray1<u32>>; 2]> {
    let coordinates = coordinates.as_slice()?;
    let list = Job::plain(python, |gpu| {
        block_on(NeighbourList::find(gpu, coordinates, axes, radius, period.as_deref(), max_pairs))
    })?;
    // Python's own call raises a MemoryError, where `PyArray1::zeros` would panic.
    let empty = || -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(python.import("numpy")?.call_method1("empty", (list.pair_count(), "uint32"))?.cast_into()?)
    };
    let arrays = [empty()?, empty()?];
    let [mut firsts, mut seconds] = arrays.each_ref().map(|array| array.readwrite());
    let (firsts, seconds) = (firsts.as_slice_mut()?, seconds.as_slice_mut()?);
    python.detach(|| {
        rayon::in_place_scope(|scope| {
            write_firsts(scope, list.counts(), firsts);
            write_seconds(&list, seconds)
        })
    })?;
    Ok(arrays.clone())
}

/// Writes each point's index once for each of its neighbours.
fn write_firsts<'a>(scope: &rayon::Scope<'a>, counts: &'a [u32], mut rest: &'a mut [u32]) {
    for (counts, first) in counts.chunks(POINTS_AT_ONCE).zip((0..).step_by(POINTS_AT_ONCE)) {
        let pairs: usize = counts.iter().map(|&count| count as usize).sum();
        let mut part = rest.split_off_mut(..pairs).unwrap_or_default();
        scope.spawn(move |_| {
            for (&count, point) in counts.iter().zip(first..) {
                part.split_off_mut(..count as usize).unwrap_or_default().fill(point);
            }
        });
    }
}

fn write_seconds(list: &NeighbourList, mut rest: &mut [u32]) -> PyResult<()> {
    let mut interruption = Ok(());
    let outcome = block_on(list.read(&mut |part| {
        let places = rest.split_off_mut(..part.len()).unwrap_or_default().par_chunks_mut(COPIED_AT_ONCE);
        places.zip(part.par_chunks(COPIED_AT_ONCE)).for_each(|(place, indices)| place.copy_from_slice(indices));
        interruption = Python::attach(|python| python.check_signals());
        interruption.is_ok()
    }));
    interruption.and(outcome.map_err(to_python))
}
