//! Puts points into cell order with a counting sort.
//!
//! Atomics count the points in each cell and link them into a list, and a prefix sum gives each cell's first slot. A
//! point's position within its cell comes from comparing its index with the others in the list, so the result is
//! deterministic. That cost is quadratic in the number of points in a cell. The order is the same as that of
//! [`RadixOrder`](super::RadixOrder).

use super::{Domain, Lattice};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::sort::Scan;

/// What the counts of the cells hold when a sort begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Counts {
    /// Zeros, which is how `grid_slot` leaves them.
    Empty,
    /// The points as they are now, because the kernel that moved them called `grid_count`.
    Current,
    /// Points that have changed since they were counted.
    Stale,
}

#[derive(Debug)]
pub(crate) struct CountingOrder {
    uniform: Buffer,
    links: Buffer,
    scan: Scan,
    clear: Dispatch,
    count: Dispatch,
}

impl CountingOrder {
    /// `points` has a 16-byte record for each point, which starts with its position. In a periodic domain, the
    /// positions must already be wrapped into the domain.
    pub(crate) fn new(gpu: &Gpu, domain: Domain, lattice: Lattice, points: &Buffer) -> Result<Self> {
        let uniform = gpu.shared(lattice);
        // The spare words are the heads of the cells' lists.
        let scan = Scan::with_spare_words(gpu, lattice.total, lattice.total)?;
        let links = gpu.buffer("links", 8 * u64::from(lattice.count));
        let bindings = [("grid", &uniform), ("points", points), ("grid_tallies", &scan.counts), ("grid_links", &links)];
        let shader = Self::with_count(super::with_lattice(Shader::in_space(domain.axes), domain));
        let shader = shader.with(wgsl!("grid/counting.wgsl"));
        let clear = gpu.dispatch(&shader, "counts_clear", &bindings, lattice.total)?;
        let count = gpu.dispatch(&shader, "points_count", &bindings, lattice.count)?;
        Ok(Self { uniform, links, scan, clear, count })
    }

    /// Records the count, unless it is current, and its prefix sum. The passes get these names.
    pub(crate) fn record(&self, recorder: &mut Recorder<'_>, counts: Counts, [hash, ranges]: [&'static str; 2]) {
        match counts {
            Counts::Empty => recorder.run(hash, [&self.count]),
            Counts::Stale => recorder.run(hash, [&self.clear, &self.count]),
            Counts::Current if hash != ranges => recorder.skip(hash),
            Counts::Current => {}
        }
        recorder.run(ranges, &self.scan.dispatches);
    }

    /// Adds the function `grid_count` to a shader that has the lattice.
    pub(crate) fn with_count(shader: Shader) -> Shader {
        shader.with(wgsl!("grid/tally.wgsl"))
    }

    /// Adds the function `grid_slot` to a shader. It returns a point's slot in cell order.
    pub(crate) fn with_slots(shader: Shader, domain: Domain) -> Shader {
        super::with_spans(shader, domain).with(wgsl!("grid/slots.wgsl"))
    }

    /// The first slot of each cell.
    pub(crate) fn starts(&self) -> &Buffer {
        &self.scan.starts
    }

    /// The buffers that `grid_count`, `grid_slot` and `grid_spans` need.
    pub(crate) fn bindings(&self) -> [(&'static str, &Buffer); 4] {
        [
            ("grid", &self.uniform),
            ("grid_starts", &self.scan.starts),
            ("grid_tallies", &self.scan.counts),
            ("grid_links", &self.links),
        ]
    }
}
