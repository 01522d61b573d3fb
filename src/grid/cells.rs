//! Hash, sort, ranges: puts the indices of points in cell order, and finds where each cell starts.

use super::{Domain, Lattice, with_lattice};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::sort::{Pairs, Sort};

shared_struct! {
    /// Where positions lie in their buffer, in floats.
    pub(crate) struct Placement {
        stride: u32,
        offset: u32,
    }
}

/// The order by radix sort, which takes the same time however the points are spread.
#[derive(Debug)]
pub(crate) struct Cells {
    pub(crate) lattice: Lattice,
    pub(crate) uniform: Buffer,
    /// The index of the point in each sorted slot.
    pub(crate) order: Buffer,
    /// The first slot of each cell.
    pub(crate) starts: Buffer,
    hash: Dispatch,
    sort: Sort,
    find: Dispatch,
}

impl Cells {
    pub(crate) fn new(gpu: &Gpu, domain: Domain, lattice: Lattice, positions: &Buffer, at: Placement) -> Result<Self> {
        let uniform = gpu.shared(lattice);
        let pairs = Pairs::new(gpu, lattice.count);
        let (sort, sorted) = Sort::fastest(gpu, pairs.clone(), lattice.count, lattice.key_bits())?;
        let starts = gpu.buffer("cell starts", 4 * u64::from(lattice.total + 1));
        let bindings = [
            ("grid", &uniform),
            ("placement", &gpu.shared(at)),
            ("positions", positions),
            ("keys", &pairs.keys),
            ("indices", &pairs.values),
            ("sorted_keys", &sorted.keys),
            ("starts", &starts),
        ];
        let shader = build_shader(domain);
        let hash = gpu.dispatch(&shader, "points_hash", &bindings, lattice.count)?;
        let find = gpu.dispatch(&shader, "cells_find", &bindings, lattice.total + 1)?;
        Ok(Self { lattice, uniform, order: sorted.values, starts, hash, sort, find })
    }

    /// Records the three passes, under these names.
    pub(crate) fn record(&self, recorder: &mut Recorder<'_>, [hash, sort, ranges]: [&'static str; 3]) {
        recorder.run(hash, [&self.hash]);
        self.sort.record_as(recorder, sort);
        recorder.run(ranges, [&self.find]);
    }
}

pub(super) fn build_shader(domain: Domain) -> Shader {
    with_lattice(Shader::in_space(domain.axes), domain).with(wgsl!("grid/build.wgsl"))
}
