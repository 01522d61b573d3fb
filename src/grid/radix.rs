//! Puts points into cell order with a radix sort: hash, sort, and then find where each cell starts.

use super::{Domain, Lattice, Points, with_lattice};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::sort::{Pairs, Sort};

shared_struct! {
    /// The layout of the positions in their buffer, in floats.
    pub(crate) struct Placement {
        stride: u32,
        offset: u32,
    }
}

/// Sorts points into cell order. It takes the same time however the points are distributed.
#[derive(Debug)]
pub(crate) struct RadixOrder {
    pub(crate) lattice: Lattice,
    pub(crate) uniform: Buffer,
    /// The index of the point in each sorted slot.
    pub(crate) order: Buffer,
    /// The first slot of each cell.
    pub(crate) starts: Buffer,
    shader: Shader,
    /// The other buffers that the kernels of `wgsl/grid/radix.wgsl` bind.
    buffers: Vec<(&'static str, Buffer)>,
    hash: Dispatch,
    sort: Sort,
    find: Dispatch,
}

impl RadixOrder {
    pub(crate) fn new(gpu: &Gpu, domain: Domain, lattice: Lattice, points: Points<'_>) -> Result<Self> {
        let (positions, placement) = points.checked(gpu, domain.axes)?;
        let uniform = gpu.shared(lattice);
        let pairs = Pairs::new(gpu, lattice.count);
        let (sort, sorted) = Sort::fastest(gpu, pairs.clone(), lattice.count, lattice.key_bits())?;
        let starts = gpu.buffer("cell starts", 4 * u64::from(lattice.total + 1));
        let buffers = vec![
            ("placement", gpu.shared(placement)),
            ("positions", positions),
            ("keys", pairs.keys),
            ("indices", pairs.values),
            ("sorted_keys", sorted.keys),
            ("order", sorted.values.clone()),
            ("starts", starts.clone()),
        ];
        let shader = with_lattice(Shader::in_space(domain.axes), domain).with(wgsl!("grid/radix.wgsl"));
        let bindings = bindings(&buffers, &[("grid", &uniform)]);
        let hash = gpu.dispatch(&shader, "points_hash", &bindings, lattice.count)?;
        let find = gpu.dispatch(&shader, "cells_find", &bindings, lattice.total + 1)?;
        Ok(Self { lattice, uniform, order: sorted.values, starts, shader, buffers, hash, sort, find })
    }

    /// Sorts only the first `count` points from now on. The cells and the buffers are kept.
    pub(super) fn set_count(&mut self, gpu: &Gpu, count: u32) -> Result<()> {
        let lattice = Lattice { count, ..self.lattice };
        let uniform = gpu.shared(lattice);
        let bindings = bindings(&self.buffers, &[("grid", &uniform)]);
        let hash = gpu.dispatch(&self.shader, "points_hash", &bindings, count)?;
        let find = gpu.dispatch(&self.shader, "cells_find", &bindings, lattice.total + 1)?;
        // This is the last call that can fail, so an error leaves `self` unchanged.
        self.sort.set_count(count)?;
        self.lattice = lattice;
        self.uniform = uniform;
        self.hash = hash;
        self.find = find;
        Ok(())
    }

    /// Creates the dispatch that copies each position, with its index, into `points` in cell order.
    pub(super) fn gather_into(&self, gpu: &Gpu, points: &Buffer) -> Result<Dispatch> {
        let bindings = bindings(&self.buffers, &[("grid", &self.uniform), ("points", points)]);
        gpu.dispatch(&self.shader, "points_gather", &bindings, self.lattice.count)
    }

    /// Records the three passes, under these names.
    pub(crate) fn record(&self, recorder: &mut Recorder<'_>, [hash, sort, ranges]: [&'static str; 3]) {
        recorder.run(hash, [&self.hash]);
        self.sort.record_as(recorder, sort);
        recorder.run(ranges, [&self.find]);
    }
}

fn bindings<'a>(
    buffers: &'a [(&'static str, Buffer)],
    more: &[(&'static str, &'a Buffer)],
) -> Vec<(&'static str, &'a Buffer)> {
    buffers.iter().map(|(name, buffer)| (*name, buffer)).chain(more.iter().copied()).collect()
}
