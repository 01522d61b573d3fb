//! The step's own way into cell order: a radix sort with one digit, the whole cell.
//!
//! It gives the order that [`Cells`](super::Cells) gives, in less than half the time. Putting a
//! cell's points in order costs the square of their number, which a step spends on them anyway.

use super::{Domain, Lattice};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::sort::Scan;

#[derive(Debug)]
pub(crate) struct Bins {
    uniform: Buffer,
    tickets: Buffer,
    arrivals: Buffer,
    scan: Scan,
    count: Dispatch,
    scatter: Dispatch,
}

impl Bins {
    /// `points` has a position at the start of each 16 bytes, inside the domain if that wraps.
    pub(crate) fn new(gpu: &Gpu, domain: Domain, lattice: Lattice, points: &Buffer) -> Result<Self> {
        let (uniform, scan) = (gpu.shared(lattice), Scan::new(gpu, lattice.total)?);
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
        let shader = super::with_lattice(Shader::in_space(domain.axes), domain).with(wgsl!("grid/bins.wgsl"));
        let count = gpu.dispatch(&shader, "points_count", &bindings, lattice.count)?;
        let scatter = gpu.dispatch(&shader, "points_scatter", &bindings, lattice.count)?;
        Ok(Self { uniform, tickets, arrivals, scan, count, scatter })
    }

    /// Records the three passes, under these names.
    pub(crate) fn record(&self, recorder: &mut Recorder<'_>, [hash, ranges, sort]: [&'static str; 3]) {
        recorder.run(hash, [&self.count]);
        recorder.run(ranges, &self.scan.dispatches);
        recorder.run(sort, [&self.scatter]);
    }

    /// Adds `grid_slot`, the place of a point in cell order, to a shader.
    pub(crate) fn with_slots(shader: Shader, domain: Domain) -> Shader {
        super::with_spans(shader, domain).with(wgsl!("grid/slots.wgsl"))
    }

    /// What `grid_slot` and `grid_spans` bind.
    pub(crate) fn bindings(&self) -> [(&'static str, &Buffer); 4] {
        [
            ("grid", &self.uniform),
            ("grid_starts", &self.scan.starts),
            ("grid_tickets", &self.tickets),
            ("grid_arrivals", &self.arrivals),
        ]
    }
}
