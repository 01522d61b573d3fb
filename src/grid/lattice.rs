//! Chooses how to divide a domain into cells. This is only arithmetic, and does not use the device.

use glam::{IVec3, Vec3};

use crate::gpu::shared_struct;
use crate::{Error, Result};

/// The maximum number of cells across a world, on one axis. The shader can resolve twice as many.
const MAX_CELLS_ACROSS: f64 = (1 << 19) as f64;
/// Along a row, cells are up to this many times narrower than they are high, so that a span fits the search sphere
/// closely. The two values are for 2D and 3D.
const MAX_SLICES: [f64; 2] = [4.0, 8.0];
/// The table holds at most this many cells for each point.
const CELLS_PER_POINT: f64 = 2.0;
/// The table may have this many cells, however few points there are.
const MIN_CELL_BUDGET: f64 = 4096.0;
/// The table never has more cells than this, so that an index fits in an `i32`.
const MAX_CELL_BUDGET: f64 = (1 << 28) as f64;
/// The minimum and the maximum size of a cell, as a multiple of the radius.
pub(crate) const CELL_RANGE: [f64; 2] = [0.125, 8.0];
/// The minimum and the maximum radius or domain size. Their squares are well within the range of an `f32`.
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
    /// A 2D domain. `origin` is its corner with the lowest coordinates.
    pub fn plane(origin: [f32; 2], size: [f32; 2]) -> Self {
        Self { axes: 2, ..Self::space([origin[0], origin[1], 0.0], [size[0], size[1], 1.0]) }
    }

    /// A 3D domain. `origin` is its corner with the lowest coordinates.
    pub fn space(origin: [f32; 3], size: [f32; 3]) -> Self {
        Self { axes: 3, origin, size, wraps: false }
    }

    /// Makes the domain periodic. Opposite faces are joined, and distances are measured the shortest way.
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
        cells: IVec3,
        per_world: u32,
        period: Vec3,
        candidate_limit: u32,
        exponent_bits: u32,
        radius_squared: f32,
    }
}

impl Lattice {
    /// The maximum number of points that one search can test.
    pub(crate) fn max_candidates(&self) -> f64 {
        self.candidate_limit.min(self.per_world).into()
    }

    /// Chooses the cells for `count` points and searches of `radius`. `cell` is the height of a row of cells as a
    /// multiple of the radius. If it is `None`, it is chosen from the density. Cells are narrower along a row.
    pub(crate) fn new(domain: Domain, radius: f32, cell: Option<f32>, count: u32) -> Result<Self> {
        let [min, max] = LENGTH_RANGE.map(|length| length as f32);
        for (name, length) in domain.size.map(|size| ("domain size", size)).into_iter().chain([("radius", radius)]) {
            if !(min..=max).contains(&length) {
                return Err(Error::input(name, format!("{length} is not from {min:e} to {max:e}")));
            }
        }
        if !domain.origin.iter().all(|x| x.is_finite()) {
            return Err(Error::input("domain origin", format!("{:?} is not finite", domain.origin)));
        }

        let height = f64::from(radius) * f64::from(cell.unwrap_or_else(|| default_cell(domain, radius, count)));
        let budget = (CELLS_PER_POINT * f64::from(count)).clamp(MIN_CELL_BUDGET, MAX_CELL_BUDGET);
        let axes_with_slices = |slices: f64| -> Vec<Axis> {
            let new_axis = |axis: usize| {
                let width = if axis == 0 { height / slices } else { height };
                Axis::new(domain.size[axis].into(), radius.into(), width, domain.wraps)
            };
            (0..domain.axes).map(new_axis).collect()
        };
        let total_cells = |axes: &[Axis]| axes.iter().map(Axis::cells).product::<f64>();

        // Use the narrowest cells that fit the budget, but at least two slices.
        let mut slices = MAX_SLICES[domain.axes - 2];
        let mut axes = axes_with_slices(slices);
        while total_cells(&axes) > budget && slices > 2.0 {
            slices /= 2.0;
            axes = axes_with_slices(slices);
        }
        // If the table is still too large, repeat a smaller table across the world. Larger cells would make
        // searches in dense regions slow.
        while total_cells(&axes) > budget {
            let most_headroom = axes.iter_mut().max_by(|a, b| a.headroom().total_cmp(&b.headroom()));
            let Some(axis) = most_headroom.filter(|axis| axis.headroom() >= 2.0) else { break };
            axis.repeats *= 2.0;
        }

        let mut lattice = Self {
            origin: domain.origin.into(),
            size: domain.size.into(),
            count,
            per_world: count.max(1),
            candidate_limit: u32::MAX,
            exponent_bits: f32::INFINITY.to_bits(),
            cells: IVec3::ONE,
            ..Self::default()
        };
        for (index, axis) in axes.iter().enumerate() {
            if axis.is_narrow() {
                lattice.undivided = 1;
                continue;
            }
            let period = if domain.wraps { axis.cells() * axis.repeats } else { 0.0 };
            let width = if domain.wraps { f64::from(domain.size[index]) / period } else { axis.width };
            lattice.origin[index] -= (axis.margin * width) as f32;
            lattice.cells[index] = axis.cells() as i32;
            lattice.period[index] = period as f32;
            lattice.width[index] = width as f32;
            lattice.per_width[index] = width.recip() as f32;
        }
        lattice.total = lattice.cells.element_product() as u32;
        Ok(lattice.with_radius(radius))
    }

    /// Returns the same cells, for searches of `radius`.
    pub(crate) fn with_radius(self, radius: f32) -> Self {
        Self { radius, radius_squared: radius * radius, ..self }
    }

    /// Returns a lattice for `worlds` separate copies of this world, whose points are stored one world after another.
    pub(crate) fn times(self, worlds: u32) -> Self {
        Self { count: self.count * worlds, total: self.total * worlds, ..self }
    }

    /// The number of rows that a search reaches on each side of its centre's row, without the margin for rounding.
    pub(crate) fn row_reach(&self) -> u32 {
        let rows = self.radius * self.per_width.y.max(self.per_width.z);
        (rows - 0.01).ceil().max(1.0) as u32
    }

    /// The number of bits in a sort key. The largest key is `total`, which marks a point that is not finite.
    pub(crate) fn key_bits(&self) -> u32 {
        self.total.ilog2() + 1
    }
}

/// Chooses the height of a row, as a multiple of the radius. Thin rows fit the search sphere closely, but each row
/// costs two lookups. So they are only faster in 2D, when points have many neighbours.
pub(crate) fn default_cell(domain: Domain, radius: f32, count: u32) -> f32 {
    let volume: f64 = domain.size[..domain.axes].iter().map(|&size| f64::from(size / radius).max(2.0)).product();
    // The mean number of points in a square or cube whose side is the radius.
    let density = f64::from(count) / volume;
    match density {
        _ if domain.axes == 3 => 1.0,
        ..4.0 => 1.0,
        ..100.0 => 0.5,
        _ => 0.25,
    }
}

/// The cells along one axis.
struct Axis {
    width: f64,
    /// The number of cells beyond each end of a domain that does not wrap. Without them, a search near one end would
    /// run off the table and test the points at the other end.
    margin: f64,
    /// The number of cells across the domain and its margins.
    across: f64,
    /// The minimum size of the table on this axis, so that a search never visits a cell twice.
    min_cells: f64,
    /// How many times the table repeats across the domain.
    repeats: f64,
    wraps: bool,
}

impl Axis {
    fn new(size: f64, radius: f64, width: f64, wraps: bool) -> Self {
        let width = width.max(size / MAX_CELLS_ACROSS);
        // A search covers the diameter, a partial cell at each end, and up to one cell of rounding margin.
        let min_cells = (2.0 * radius / width).ceil() + 3.0;
        let margin = if wraps { 0.0 } else { (radius / width).ceil() };
        let across = if wraps { (size / width).floor() } else { ((size / width).ceil() + 2.0 * margin).max(min_cells) };
        Self { width, margin, across, min_cells, repeats: 1.0, wraps }
    }

    /// Whether the axis is periodic and so short that a search would go all the way around it. It then has one cell.
    fn is_narrow(&self) -> bool {
        self.wraps && self.across < self.min_cells
    }

    fn cells(&self) -> f64 {
        if self.is_narrow() { 1.0 } else { (self.across / self.repeats).floor() }
    }

    /// The factor by which the table could shrink on this axis.
    fn headroom(&self) -> f64 {
        self.cells() / self.min_cells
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
    fn a_radius_that_is_not_positive_and_finite_is_refused() {
        for radius in [0.0, -1.0, f32::NAN, f32::INFINITY] {
            let error = Lattice::new(Domain::plane([0.0; 2], [1.0; 2]), radius, None, 1).unwrap_err();
            assert!(error.to_string().starts_with("radius: "), "{error}");
        }
    }
}
