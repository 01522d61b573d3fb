//! The two ways in which a step puts its particles into cell order. Both give the same order.

use super::State;
use crate::Result;
use crate::gpu::{Buffer, Gpu, Recorder, Shader, wgsl};
use crate::grid::{self, CountingOrder, Counts, Domain, Lattice, RadixOrder};
use crate::settings::SortMethod;

/// The cost of comparing a particle with one other in its cell, in the units of `Rule::work`.
const RANKING_WORK: f64 = 0.5;

#[derive(Debug)]
pub(super) enum Sorting {
    Counting(Box<CountingOrder>),
    Radix(Box<RadixOrder>),
}

impl Sorting {
    /// Any `method` but the radix sort gives the counting sort.
    pub(super) fn new(gpu: &Gpu, method: SortMethod, domain: Domain, lattice: Lattice, state: &State) -> Result<Self> {
        Ok(match method {
            SortMethod::Radix => Self::Radix(Box::new(RadixOrder::new(gpu, domain, lattice, state.points())?)),
            _ => Self::Counting(Box::new(CountingOrder::new(gpu, domain, lattice, &state.heads)?)),
        })
    }

    /// Adds the kernels `particles_gather` and `outputs_collect`.
    pub(super) fn with_gather(shader: Shader, method: SortMethod, domain: Domain) -> Shader {
        match method {
            SortMethod::Radix => grid::with_spans(shader, domain).with(wgsl!("engine/gather_radix.wgsl")),
            _ => CountingOrder::with_slots(shader, domain).with(wgsl!("engine/gather_counting.wgsl")),
        }
    }

    /// The most work that one thread of the gather kernels can have.
    pub(super) fn gather_work(&self, lattice: &Lattice) -> f64 {
        match self {
            Self::Counting(_) => RANKING_WORK * lattice.max_candidates(),
            Self::Radix(_) => 0.0,
        }
    }

    /// The buffers that the gather kernels and the neighbour loop bind.
    pub(super) fn bindings(&self) -> Vec<(&'static str, &Buffer)> {
        match self {
            Self::Counting(order) => order.bindings().into(),
            Self::Radix(order) => {
                vec![("grid", &order.uniform), ("grid_starts", &order.starts), ("grid_order", &order.order)]
            }
        }
    }

    /// The first slot of each cell.
    pub(super) fn starts(&self) -> &Buffer {
        match self {
            Self::Counting(order) => order.starts(),
            Self::Radix(order) => &order.starts,
        }
    }

    /// Records the passes that find the order, under these names. Only the counting sort reads `counts`.
    pub(super) fn record(&self, recorder: &mut Recorder<'_>, counts: Counts, [hash, sort, ranges]: [&'static str; 3]) {
        match self {
            Self::Counting(order) => order.record(recorder, counts, [hash, ranges]),
            Self::Radix(order) => order.record(recorder, [hash, sort, ranges]),
        }
    }
}
