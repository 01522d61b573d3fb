//! The ways in which the force between two particles can depend on their distance.

use crate::keys::choices;

// The order of these choices gives their numbers in `wgsl/rule/life_paired.wgsl`.
choices! {
    /// How the force depends on the distance. Below, `q` is the distance in radii and `m` is the matrix's entry.
    pub enum ForceProfile {
        /// Tom Mohr's: `radius` times the tent.
        Mohr = "mohr",
        /// `q / core - 1` within the core, and beyond it a tent of height `m` that ends at the radius.
        Tent = "tent",
        /// `m`, at any distance within the radius.
        Constant = "constant",
        /// `m * (1 - q) - repulsion * max(1 - q / core, 0)`.
        Linear = "linear",
    }
}

/// The numbers of one pair of types.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) attraction: f64,
    pub(super) radius: f64,
    pub(super) core: f64,
    pub(super) repulsion: f64,
}

impl ForceProfile {
    /// The force at this distance. A positive force attracts.
    pub(super) fn force(self, Pair { attraction, radius, core, repulsion }: Pair, distance: f64) -> f64 {
        let q = distance / radius;
        let tent = |scale: f64| match q < core {
            true => scale * (q / core - 1.0),
            false => scale * attraction * (1.0 - (1.0 + core - 2.0 * q).abs() / (1.0 - core)).max(0.0),
        };
        match self {
            Self::Mohr => tent(radius),
            Self::Tent => tent(1.0),
            Self::Constant if q < 1.0 => attraction,
            Self::Constant => 0.0,
            Self::Linear => attraction * (1.0 - q).max(0.0) - repulsion * (1.0 - q / core).max(0.0),
        }
    }

    /// The four numbers that `pair_force` in `wgsl/rule/life_paired.wgsl` reads.
    pub(super) fn coefficients(self, Pair { attraction, radius, core, repulsion }: Pair) -> [f32; 4] {
        let tent =
            |divisor: f64| [core * radius, radius, core.recip() / divisor, 2.0 * attraction / (1.0 - core) / divisor];
        let coefficients = match self {
            Self::Mohr => tent(1.0),
            Self::Tent => tent(radius),
            Self::Constant => [attraction, radius * radius, 0.0, 0.0],
            Self::Linear => [attraction, radius.recip(), repulsion, (core * radius).recip()],
        };
        coefficients.map(|number| number as f32)
    }
}
