//! Puts points into cell order with a counting sort.
//!
//! Atomics count the points in each cell, and a prefix sum gives each cell's first slot. A point's position within
//! its cell comes from comparing its index with the others there, so the result is deterministic. That cost is
//! quadratic in the number of points in a cell. The order is the same as that of [`RadixOrder`](super::RadixOrder).

use super::{Domain, Lattice};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::sort::Scan;

#[derive(Debug)]
pub(crate) struct CountingOrder {
    uniform: Buffer,
    tickets: Buffer,
    arrivals: Buffer,
    scan: Scan,
    count: Dispatch,
    scatter: Dispatch,
}

impl CountingOrder {
    /// `points` has a 16-byte record for each point, which starts with its position. In a periodic domain, the
    /// positions must already be wrapped into the domain.
    pub(crate) fn new(gpu: &Gpu, domain: Domain, lattice: Lattice, points: &Buffer) -> Result<Self> {
        let uniform = gpu.shared(lattice);
        let scan = Scan::new(gpu, lattice.total)?;
        let tickets = gpu.buffer("tickets", 8 * u64::from(lattice.count));
        let arrivals = gpu.buffer("arrivals", 4 * u64::from(lattice.count));
        let bindings = [
            ("grid", &uniform),
            ("points", points),
            ("counts", &scan.counts),
            ("starts", &scan.starts),
            ("tickets", &tickets),
            ("arrivals", &arrivals),
        ];
        let shader = super::with_lattice(Shader::in_space(domain.axes), domain).with(wgsl!("grid/counting.wgsl"));
        let count = gpu.dispatch(&shader, "points_count", &bindings, lattice.count)?;
        let scatter = gpu.dispatch(&shader, "points_scatter", &bindings, lattice.count)?;
        Ok(Self { uniform, tickets, arrivals, scan, count, scatter })
    }

    /// Records the three passes, under these names.
    pub(crate) fn record(&self, recorder: &mut Recorder<'_>, [hash, sort, ranges]: [&'static str; 3]) {
        recorder.run(hash, [&self.count]);
        recorder.run(ranges, &self.scan.dispatches);
        recorder.run(sort, [&self.scatter]);
    }

    /// Adds the function `grid_slot` to a shader. It returns a point's slot in cell order.
    pub(crate) fn with_slots(shader: Shader, domain: Domain) -> Shader {
        super::with_spans(shader, domain).with(wgsl!("grid/slots.wgsl"))
    }

    /// The first slot of each cell.
    pub(crate) fn starts(&self) -> &Buffer {
        &self.scan.starts
    }

    /// The buffers that `grid_slot` and `grid_spans` need.
    pub(crate) fn bindings(&self) -> [(&'static str, &Buffer); 4] {
        [
            ("grid", &self.uniform),
            ("grid_starts", &self.scan.starts),
            ("grid_cell_ranks", &self.tickets),
            ("grid_arrivals", &self.arrivals),
        ]
    }
}
