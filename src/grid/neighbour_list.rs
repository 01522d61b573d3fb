//! Lists every pair of points within a radius, for a caller on the CPU.

use std::collections::HashMap;

use glam::{DVec3, Vec3};

use super::{Domain, Grid, Lattice, Points};
use crate::gpu::{Buffer, Dispatch, Gpu, Readback, Shader, shared_struct, wgsl};
use crate::text::grouped;
use crate::{Error, Result};

/// A point may test this many others at first. The limit grows until it is enough, and it lets the work be split.
const FIRST_ALLOWANCE: u32 = 2048;
/// Mesa's software driver ends loops after 65,535 iterations.
const SOFTWARE_ALLOWANCE: u32 = 32_768;
/// The most neighbours that are read back at a time. Parts of this size reuse each other's staging memory.
const MAX_PART: u64 = 1 << 22;

shared_struct! {
    /// `Listing` in `wgsl/grid/list.wgsl`, which describes the fields.
    struct Listing {
        size_remainder: Vec3,
        radius: f32,
        first: u32,
        end: u32,
        writes: u32,
    }
}

/// The neighbours of each of a set of points: all the others within a radius, or exactly at it. There is no cap on
/// their number.
///
/// ```
/// use flockfield::{Gpu, NeighbourList, block_on};
///
/// let points = [0.1, 0.5, 0.9, 0.5, 0.5, 0.5];
/// let list = block_on(NeighbourList::find(&Gpu::open()?, &points, 2, 0.25, Some(&[1.0, 1.0]), 1000))?;
/// assert_eq!(list.counts(), [1, 1, 0]);
/// assert_eq!(block_on(list.to_vec())?, [1, 0]);
/// # Ok::<(), flockfield::Error>(())
/// ```
#[derive(Debug)]
pub struct NeighbourList {
    grid: Grid,
    positions: Buffer,
    listing: Listing,
    counts: Vec<u32>,
}

impl NeighbourList {
    /// Counts the neighbours of each point. `coordinates` has `axes` numbers for each, and `period` has the sides of a
    /// periodic box, if there is one. More than `max_pairs` ordered pairs are an [`Error::Limit`].
    ///
    /// Offsets are computed from two `f32` for each coordinate, so they are precise however far out the points lie.
    pub async fn find(
        gpu: &Gpu,
        coordinates: &[f64],
        axes: usize,
        radius: f64,
        period: Option<&[f64]>,
        max_pairs: u64,
    ) -> Result<Self> {
        check(coordinates, axes, radius, period)?;
        gpu.check_fits((coordinates.len() / axes) as u64, 32, "points")?;
        // A power of two scales the radius to about 1, and rounds nothing.
        let scale = if radius.is_normal() { (-radius.log2().round()).exp2() } else { 1.0 };
        let (points, size) = placed(coordinates, axes, scale, period);
        let radius = radius * scale;
        // The grid only sees the first `f32` of each coordinate, so it searches a little further.
        let reach = (radius * 1.0001 + size.max_element() * 5e-7).max(1e-3) as f32;
        let sides = size.max(DVec3::splat(if period.is_some() { 0.0 } else { 1.0 })).as_vec3();
        let domain = if axes == 2 {
            Domain::plane([0.0; 2], sides.truncate().into())
        } else {
            Domain::space([0.0; 3], sides.into())
        };
        let domain = if period.is_some() { domain.wrapped() } else { domain };
        let remainder = |point: DVec3| (point - point.as_vec3().as_dvec3()).as_vec3();
        let halves = |point: DVec3| [point.as_vec3(), remainder(point)].map(|half| half.extend(0.0).to_array());
        let positions = gpu.buffer_from("positions", points.clone().map(halves));
        let count = points.len() as u32;
        let too_wide = |_| Error::input("radius", "it is out of all proportion to the extent of the points or the box");
        let lattice = Lattice::new(domain, reach, None, count).map_err(too_wide)?;
        let listing =
            Listing { size_remainder: remainder(size), radius: radius as f32, first: 0, end: count, writes: 0 };
        let counts = gpu.buffer("counts", 4 * u64::from(count));

        let mut candidate_limit = FIRST_ALLOWANCE;
        loop {
            let on_device = Points::new(positions.raw(), count, 32, 0);
            let grid = Grid::on(gpu, on_device, domain, Lattice { candidate_limit, ..lattice })?;
            let mut list = Self { grid, positions: positions.clone(), listing, counts: Vec::new() };
            let counting = list.dispatch(listing, &[0], &counts)?;
            gpu.submit(|recorder| {
                list.grid.record(recorder);
                recorder.run("neighbours", [&counting]);
                Ok(())
            })?;
            list.counts = gpu.fetch(&counts, points.len()).await?;
            if !list.counts.contains(&u32::MAX) {
                return check_size(list.pair_count(), max_pairs, "").map(|()| list);
            }
            check_size(fewest_pairs(points.clone(), radius), max_pairs, "at least ")?;
            if gpu.is_software() && candidate_limit >= SOFTWARE_ALLOWANCE {
                let limit = grouped(SOFTWARE_ALLOWANCE);
                return Err(Error::Limit(format!(
                    "on a software adapter, a point may have at most {limit} others near it"
                )));
            }
            candidate_limit = candidate_limit.saturating_mul(16);
        }
    }

    /// The number of neighbours of each point.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// The number of ordered pairs, which is the sum of the [`counts`](Self::counts).
    pub fn pair_count(&self) -> u64 {
        self.counts.iter().copied().map(u64::from).sum()
    }

    /// The indices of the first point's neighbours, then those of the second, and so on. Their order is the same on
    /// every run.
    pub async fn to_vec(&self) -> Result<Vec<u32>> {
        let mut all = Vec::new();
        let mut keep = |part: &[u32]| {
            all.extend_from_slice(part);
            true
        };
        self.read(&mut keep).await.map(|()| all)
    }

    /// Like [`to_vec`](Self::to_vec), in parts. It ends with [`Error::Cancelled`] if `on_part` returns `false`.
    pub async fn read(&self, on_part: &mut dyn FnMut(&[u32]) -> bool) -> Result<()> {
        let mut first = 0;
        let mut next = self.start_part(&mut first)?;
        while let Some(part) = next {
            part.until_ready().await?;
            // The device lists the next part while the caller takes this one.
            next = self.start_part(&mut first)?;
            if !part.with_bytes(|bytes| on_part(bytemuck::cast_slice(bytes)))? {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }

    /// Starts to list the neighbours of some points from `first` on, if there are any, and moves `first` past them.
    fn start_part(&self, first: &mut usize) -> Result<Option<Readback<u32>>> {
        let gpu = &self.grid.gpu;
        let mut starts = Vec::new();
        let mut length = 0;
        for &count in &self.counts[*first..] {
            if length > 0 && length + u64::from(count) > MAX_PART {
                break;
            }
            starts.push(length as u32);
            length += u64::from(count);
        }
        if starts.is_empty() {
            return Ok(None);
        }
        let listing = Listing { first: *first as u32, end: (*first + starts.len()) as u32, writes: 1, ..self.listing };
        *first += starts.len();
        let found = gpu.buffer("neighbours", 4 * length);
        let writing = self.dispatch(listing, &starts, &found)?;
        gpu.submit(|recorder| {
            recorder.run("neighbours", [&writing]);
            Ok(Some(Readback::start(gpu, recorder, found.raw(), length as usize)))
        })
    }

    fn dispatch(&self, listing: Listing, starts: &[u32], found: &Buffer) -> Result<Dispatch> {
        let gpu = &self.grid.gpu;
        let common = [("listing", &gpu.shared(listing)), ("positions", &self.positions)];
        let own = [("starts", &gpu.buffer_of("starts", starts)), ("found", found)];
        let bindings = [&own[..], &common, &self.grid.bindings()].concat();
        let shader =
            Grid::with_walk(Shader::in_space(self.grid.domain.axes), self.grid.domain).with(wgsl!("grid/list.wgsl"));
        let dispatch = gpu.dispatch(&shader, "neighbours_list", &bindings, self.listing.end)?;
        Ok(dispatch.with_work(2.0 * self.grid.max_candidates()))
    }
}

fn check(coordinates: &[f64], axes: usize, radius: f64, period: Option<&[f64]>) -> Result<()> {
    if !(2..=3).contains(&axes) || !coordinates.len().is_multiple_of(axes) {
        return Err(Error::input("points", "each must have 2 or 3 coordinates"));
    }
    if let Some(index) = coordinates.iter().position(|coordinate| !coordinate.is_finite()) {
        return Err(Error::input("points", format!("point {} is not finite", index / axes)));
    }
    if !(radius.is_finite() && radius >= 0.0) {
        return Err(Error::input(
            "radius",
            format!("it is {radius}, but must be a finite number that is not negative"),
        ));
    }
    if period.is_some_and(|sides| sides.len() != axes || sides.iter().any(|&side| !(side.is_finite() && side > 0.0))) {
        return Err(Error::input("box", format!("it must have a positive length for each of the {axes} axes")));
    }
    Ok(())
}

/// Returns the points in a box that starts at the origin, and the size of that box. Both are multiplied by `scale`.
fn placed(
    coordinates: &[f64],
    axes: usize,
    scale: f64,
    period: Option<&[f64]>,
) -> (impl ExactSizeIterator<Item = DVec3> + Clone, DVec3) {
    let vector = |numbers: &[f64], z: f64| DVec3::new(numbers[0], numbers[1], numbers.get(2).copied().unwrap_or(z));
    let points = coordinates.chunks(axes).map(move |point| vector(point, 0.0));
    let period = period.map(|sides| vector(sides, scale.recip()));
    let widen = |[low, high]: [DVec3; 2], [point, _]: [DVec3; 2]| [low.min(point), high.max(point)];
    let [low, high] = points.clone().map(|point| [point; 2]).reduce(widen).unwrap_or_default();
    let place = move |point: DVec3| period.map_or(point - low, |size| point.rem_euclid(size)) * scale;
    (points.map(place), period.unwrap_or(high - low) * scale)
}

/// A lower bound on the ordered pairs. All the points in a cube of half the radius are neighbours.
fn fewest_pairs(points: impl Iterator<Item = DVec3>, radius: f64) -> u64 {
    let mut cubes: HashMap<_, u64> = HashMap::new();
    for point in points {
        *cubes.entry((point * 2.0 / radius.max(1e-9)).as_i64vec3()).or_default() += 1;
    }
    cubes.values().map(|count| count * (count - 1)).sum()
}

fn check_size(pairs: u64, max_pairs: u64, qualifier: &str) -> Result<()> {
    if pairs <= max_pairs {
        return Ok(());
    }
    let [gigabytes, room] = [pairs, max_pairs].map(|pairs| pairs as f64 * 8e-9);
    Err(Error::Limit(format!(
        "there are {qualifier}{} pairs, whose indices take {gigabytes:.1} GB, and there is room for {room:.1} GB; use a smaller radius",
        grouped(pairs)
    )))
}
