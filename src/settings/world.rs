//! The tables `[world]`, `[particles]` and `[grid]`.

use std::path::PathBuf;

use crate::grid::{CELL_RANGE, LENGTH_RANGE};
use crate::keys::{KeyKind, Reader, SettingsError, Unit, choice, choices, key, number, path, settings, whole};
use crate::rule::RuleKind;

/// The maximum number of particles in a scene, on any adapter.
pub const MAX_PARTICLES: u32 = 1 << 30;
/// The side of the square that one growing organism gets, as in `wgsl/engine/seeds.wgsl`.
pub(crate) const ORGANISM_PLOT: f64 = 2.5;
const DEFAULT_COUNT: u32 = 10_000;

// The order of these choices gives their numbers in `wgsl/engine/step_params.wgsl`.
choices! {
    /// What happens to a particle at the edge of the world.
    pub enum Boundary {
        /// It comes back in on the opposite side.
        Wrap = "wrap",
        /// It leaves the world and keeps moving.
        Open = "open",
        /// It is reflected.
        Bounce = "bounce",
        /// It is held at the edge.
        Clamp = "clamp",
    }
}

settings! {
    /// The box from the origin to `size`.
    pub struct World(keys, rule: RuleKind) {
        /// The world's length on each of its 2 or 3 axes.
        pub size: Vec<f64> = key(KeyKind::Point(LENGTH_RANGE))
            .or(match rule {
                RuleKind::Field => vec![3.2, 1.8],
                RuleKind::Grow => vec![ORGANISM_PLOT; 2],
                _ => vec![2.0, 2.0],
            })
            .extent(),
        /// What happens to a particle at the edge of the world.
        pub boundary: Boundary = choice(if matches!(rule, RuleKind::Field | RuleKind::Grow) { Boundary::Open } else { Boundary::Wrap }),
    }
}

impl World {
    /// The number of axes, which is 2 or 3.
    pub fn axes(&self) -> usize {
        self.size.len()
    }

    /// The corner opposite the origin. In a flat world, its z is zero.
    pub fn far_corner(&self) -> [f64; 3] {
        std::array::from_fn(|axis| self.size.get(axis).copied().unwrap_or_default())
    }

    /// The middle of the box.
    pub fn centre(&self) -> [f64; 3] {
        self.far_corner().map(|side| side / 2.0)
    }

    /// Whether a particle that leaves on one side comes back in on the other.
    pub fn wraps(&self) -> bool {
        self.boundary == Boundary::Wrap
    }

    /// The shortest offset from one point to another, which may cross the seam of a wrapped world.
    pub fn offset(&self, from: [f32; 3], to: [f32; 3]) -> [f32; 3] {
        std::array::from_fn(|axis| {
            let direct = to[axis] - from[axis];
            let period = self.size.get(axis).filter(|_| self.wraps()).map(|&side| side as f32);
            period.map_or(direct, |period| direct - period * (direct / period).round())
        })
    }

    pub(super) fn shortest_side(&self) -> f64 {
        self.size.iter().copied().fold(f64::INFINITY, f64::min)
    }
}

// The order of these choices gives their numbers in `wgsl/engine/patterns.wgsl`.
choices! {
    /// How the particles are laid out in the initial state.
    pub enum Pattern {
        /// Evenly through the world.
        Uniform = "uniform",
        /// In a disc, or in 3D a ball.
        Disc = "disc",
        /// In the rim of that disc.
        Ring = "ring",
        /// In a stripe for each type.
        Stripes = "stripes",
        /// In a sector of the disc for each type.
        Wheel = "wheel",
        /// In a ring for each type.
        Bullseye = "bullseye",
        /// In a clump for each type.
        Clumps = "clumps",
        /// Along a spiral.
        Spiral = "spiral",
        /// On a lattice, from the floor up, against the left wall. A fluid starts at its rest density.
        Block = "block",
    }
}

settings! {
    /// How many particles there are, and where they start.
    pub struct Particles(keys, world: &World, has_emitters: bool, rule: RuleKind) {
        /// How many particles there are. With emitters, it is the maximum that can be alive at once. By default,
        /// 10,000, or one organism under the rule `grow`.
        pub count: Option<u32> = whole([0, MAX_PARTICLES]).or_maybe(default_count(keys, has_emitters, rule)).excludes("counts"),
        /// Exactly how many there are of each type. Without this, types are drawn at random.
        pub counts: Option<Vec<u32>> = key(KeyKind::Wholes([0.0, MAX_PARTICLES.into()])),
        /// A CSV or npy file with the initial state, in place of a count.
        pub from: Option<PathBuf> = {
            // A pool has a capacity as well as an initial state, so there the file does not replace the count.
            let file = path().needs_restart();
            if has_emitters { file } else { file.excludes("count").excludes("counts") }
        },
        /// How the particles are laid out in the initial state.
        pub pattern: Pattern = choice(Pattern::Uniform).needs_restart(),
        /// The width of the pattern `block`. By default, half the world's.
        pub block_width: f64 = number(LENGTH_RANGE).or(world.size[0] / 2.0).extent().needs_restart(),
        /// The most that can be alive at once under a rule that spawns particles. By default, twice as many as at the start.
        pub capacity: Option<u32> = whole([0, MAX_PARTICLES]).unit(Unit::Births).needs_restart(),
    }
}

/// The default of `particles.count`. It is `None` if a state file or an organism's weights decide the count.
fn default_count(keys: &mut Reader<'_>, has_emitters: bool, rule: RuleKind) -> Option<u32> {
    if let Some(counts) = keys.look_ahead::<Vec<u32>>("counts") {
        return Some(counts.into_iter().fold(0, u32::saturating_add));
    }
    let has_file = keys.look_ahead::<PathBuf>("from").is_some();
    (has_emitters || !(has_file || rule == RuleKind::Grow)).then_some(DEFAULT_COUNT)
}

impl Particles {
    /// The count, or zero if a state file or an organism's weights decide it.
    pub fn count_or_zero(&self) -> u32 {
        self.count.unwrap_or(0)
    }

    pub(super) fn check(&self, has_emitters: bool) -> Result<(), SettingsError> {
        if let Some(counts) = &self.counts {
            let sum: u64 = counts.iter().copied().map(u64::from).sum();
            let count = self.count_or_zero();
            let refuse = |cause: &str| Err(SettingsError::new("particles.counts", cause));
            if self.from.is_some() || has_emitters {
                return refuse("cannot be given with `particles.from`, or with emitters");
            }
            if sum > u64::from(MAX_PARTICLES) {
                return refuse(&format!("adds up to more than {MAX_PARTICLES}"));
            }
            if sum != u64::from(count) {
                return refuse(&format!("adds up to {sum}, but `particles.count` is {count}"));
            }
        }
        if self.count.is_some() && self.from.is_some() && !has_emitters {
            return Err(SettingsError::new("particles.count", "cannot be given with `particles.from`"));
        }
        Ok(())
    }
}

choices! {
    /// How a step puts the particles into cell order. Every choice gives bit-identical results.
    pub enum SortMethod {
        /// The counting sort, or the radix sort while the cells are crowded.
        Auto = "auto",
        /// A radix sort, whose time does not depend on how the particles are spread.
        Radix = "radix",
        /// A counting sort, which is faster unless cells hold hundreds of particles.
        Counting = "counting",
    }
}

settings! {
    /// The grid that the step uses to find neighbours.
    pub struct GridSettings(keys) {
        /// The height of a row of cells, in radii. It changes the speed and the rounding, but never
        /// which neighbours are found. By default it follows from the density.
        pub cell: Option<f64> = number(CELL_RANGE).slider_range(CELL_RANGE[0], 4.0),
        /// How particles are put into cell order. It changes the speed, and never the result. Auto uses
        /// the counting sort, or the radix sort while the cells are crowded.
        pub sort: SortMethod = choice(SortMethod::Auto),
        /// The run stops with an error if a particle would have to test more than this many candidate neighbours.
        /// By default, it depends on the particle count and the kind of adapter.
        pub max_neighbours: Option<u32> = whole([1, u32::MAX]).unlisted(),
    }
}
