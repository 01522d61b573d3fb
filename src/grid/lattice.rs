//! Divides a domain into cells. Arithmetic only: nothing here touches the device.

use glam::{UVec3, Vec3};

use crate::gpu::shared_struct;
use crate::{Error, Result};

/// Cells that a world may span on one axis. `wgsl/grid/lattice.wgsl` tells twice as many apart.
const MAX_ACROSS: f64 = (1 << 19) as f64;
/// A row is cut into cells up to this many times narrower than it is high, to fit a chord closely:
/// in a plane, and in space.
const SLICES: [f64; 2] = [4.0, 8.0];
/// The table holds at most this many cells for each point.
const CELLS_PER_POINT: f64 = 2.0;
/// It may hold this many however few the points are.
const SMALLEST_BUDGET: f64 = 4096.0;
/// The table never holds more cells than this, which an `i32` counts.
const LARGEST_BUDGET: f64 = (1 << 28) as f64;
/// The least and the greatest size of a cell, in radii.
pub(crate) const CELL_RANGE: [f64; 2] = [0.125, 8.0];
/// The least and the greatest radius or size: f32 holds their squares with room to spare.
pub(crate) const LENGTH_RANGE: [f64; 2] = [1e-9, 1e9];

/// The box that a [`Grid`](crate::Grid) is laid out for. Points outside it are still found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    pub(crate) axes: usize,
    pub(crate) origin: [f32; 3],
    pub(crate) size: [f32; 3],
    pub(crate) wraps: bool,
}

impl Domain {
    /// A rectangle, from its lowest corner.
    pub fn plane(origin: [f32; 2], size: [f32; 2]) -> Self {
        Self { axes: 2, ..Self::space([origin[0], origin[1], 0.0], [size[0], size[1], 1.0]) }
    }

    /// A cuboid, from its lowest corner.
    pub fn space(origin: [f32; 3], size: [f32; 3]) -> Self {
        Self { axes: 3, origin, size, wraps: false }
    }

    /// Joins opposite faces, so that distances are taken the shortest way round.
    #[must_use]
    pub fn wrapped(self) -> Self {
        Self { wraps: true, ..self }
    }
}

shared_struct! {
    /// `GridLattice` in `wgsl/grid/lattice.wgsl`, which describes the fields.
    pub(crate) struct Lattice {
        origin: Vec3,
        radius: f32,
        size: Vec3,
        count: u32,
        width: Vec3,
        undivided: u32,
        per_width: Vec3,
        total: u32,
        cells: UVec3,
        per_world: u32,
        period: Vec3,
        allowance: u32,
        exponent_bits: u32,
    }
}

impl Lattice {
    /// The most points that one walk can look at.
    pub(crate) fn max_candidates(&self) -> f64 {
        self.allowance.min(self.per_world).into()
    }

    /// Cells for `count` points that look `radius` around them. `cell` is the height of a row of
    /// cells in radii, chosen from the density if `None`; along a row they are cut finer.
    pub(crate) fn new(domain: Domain, radius: f32, cell: Option<f32>, count: u32) -> Result<Self> {
        let [least, most] = LENGTH_RANGE.map(|length| length as f32);
        for (name, length) in domain.size.map(|size| ("domain size", size)).into_iter().chain([("radius", radius)]) {
            if !(least..=most).contains(&length) {
                return Err(Error::input(name, format!("{length} is not from {least:e} to {most:e}")));
            }
        }
        if !domain.origin.iter().all(|x| x.is_finite()) {
            return Err(Error::input("domain origin", format!("{:?} is not finite", domain.origin)));
        }

        let height = f64::from(radius) * f64::from(cell.unwrap_or_else(|| default_cell(domain, radius, count)));
        let budget = (CELLS_PER_POINT * f64::from(count)).clamp(SMALLEST_BUDGET, LARGEST_BUDGET);
        let sliced = |slices: f64| {
            let axis = |axis: usize| {
                Axis::new(
                    domain.size[axis].into(),
                    radius.into(),
                    if axis == 0 { height / slices } else { height },
                    domain.wraps,
                )
            };
            (0..domain.axes).map(axis).collect::<Vec<_>>()
        };
        let finest =
            std::iter::successors(Some(SLICES[domain.axes - 2]), |slices| (*slices > 2.0).then_some(slices / 2.0));
        let mut axes: Vec<Axis> = finest
            .map(sliced)
            .find(|axes: &Vec<Axis>| axes.iter().map(Axis::cells).product::<f64>() <= budget)
            .unwrap_or_else(|| sliced(2.0));
        // A sparse world folds onto a smaller table, in place of growing its cells.
        while axes.iter().map(Axis::cells).product::<f64>() > budget {
            let roomiest = axes.iter_mut().max_by(|a, b| a.room().total_cmp(&b.room()));
            let Some(axis) = roomiest.filter(|axis| axis.room() >= 2.0) else { break };
            axis.folds *= 2.0;
        }

        let mut lattice = Self {
            origin: domain.origin.into(),
            size: domain.size.into(),
            radius,
            count,
            per_world: count.max(1),
            allowance: u32::MAX,
            exponent_bits: f32::INFINITY.to_bits(),
            cells: UVec3::ONE,
            ..Self::default()
        };
        for (index, axis) in axes.iter().enumerate() {
            if axis.is_narrow() {
                lattice.undivided = 1;
                continue;
            }
            let period = if domain.wraps { axis.cells() * axis.folds } else { 0.0 };
            let width = if domain.wraps { f64::from(domain.size[index]) / period } else { axis.width };
            lattice.cells[index] = axis.cells() as u32;
            lattice.period[index] = period as f32;
            lattice.width[index] = width as f32;
            lattice.per_width[index] = width.recip() as f32;
        }
        lattice.total = lattice.cells.element_product();
        Ok(lattice)
    }

    /// As many separate worlds like this one, whose points lie one world after another.
    pub(crate) fn times(self, worlds: u32) -> Self {
        Self { count: self.count * worlds, total: self.total * worlds, ..self }
    }

    /// Bits in a key, which is a cell or the one after the last.
    pub(crate) fn key_bits(&self) -> u32 {
        self.total.ilog2() + 1
    }
}

/// The height of a row in radii. Thin rows fit the sphere closely, and each costs two lookups, so
/// they pay only in a plane, among many neighbours.
pub(crate) fn default_cell(domain: Domain, radius: f32, count: u32) -> f32 {
    let volume: f64 = domain.size[..domain.axes].iter().map(|&size| f64::from(size / radius).max(2.0)).product();
    let per_cube = f64::from(count) / volume;
    match per_cube {
        _ if domain.axes == 3 => 1.0,
        ..4.0 => 1.0,
        ..100.0 => 0.5,
        _ => 0.25,
    }
}

/// The cells along one axis.
struct Axis {
    width: f64,
    /// Cells across the domain.
    across: f64,
    /// The fewest cells in the table with which a walk meets none twice.
    fewest: f64,
    /// How many times the table repeats across the domain.
    folds: f64,
    wraps: bool,
}

impl Axis {
    fn new(size: f64, radius: f64, width: f64, wraps: bool) -> Self {
        let width = width.max(size / MAX_ACROSS);
        // A walk covers the diameter, a part cell at each end, and up to a cell of slack.
        let fewest = (2.0 * radius / width).ceil() + 3.0;
        let across = if wraps { (size / width).floor() } else { (size / width).ceil().max(fewest) };
        Self { width, across, fewest, folds: 1.0, wraps }
    }

    /// Whether a walk would go right round a wrapped axis. Such an axis is left as one cell.
    fn is_narrow(&self) -> bool {
        self.wraps && self.across < self.fewest
    }

    fn cells(&self) -> f64 {
        if self.is_narrow() { 1.0 } else { (self.across / self.folds).floor() }
    }

    fn room(&self) -> f64 {
        self.cells() / self.fewest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_sparse_world_has_a_small_table_of_small_cells() {
        for domain in [Domain::plane([0.0; 2], [1e4; 2]), Domain::space([0.0; 3], [1e4; 3]).wrapped()] {
            let lattice = Lattice::new(domain, 0.5, None, 10_000).unwrap();
            assert!(lattice.total <= 20_000, "{lattice:?}");
            assert!(lattice.width.to_array().iter().all(|&width| width < 0.6), "{lattice:?}");
        }
    }

    #[test]
    fn a_radius_that_is_no_length_is_refused() {
        for radius in [0.0, -1.0, f32::NAN, f32::INFINITY] {
            let error = Lattice::new(Domain::plane([0.0; 2], [1.0; 2]), radius, None, 1).unwrap_err();
            assert!(error.to_string().starts_with("radius: "), "{error}");
        }
    }
}
