//! Scale-independent measurements of a world, and the score that the search computes from them.

use crate::analysis::Summary;
use crate::engine::Engine;

/// Scaled traits that are this far apart count as completely different.
const MAX_DISTANCE: f64 = 1.8;
/// The score falls above this crowding, where particles pile into a few lumps and leave the rest of the world
/// empty.
const MAX_USEFUL_CROWDING: f64 = 3.0;

/// A world whose crowding grows by more than this factor in a long run is collapsing.
const MAX_STEADY_GROWTH: f64 = 1.5;

/// Measurements of a world that do not depend on its scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traits(pub(crate) [f64; 7]);

impl Traits {
    /// Crowding is the number of neighbours, divided by that of a uniform distribution. Pace is the distance
    /// travelled in 60 steps, in radii. Segregation is 0 if the types mix freely.
    pub(crate) const NAMES: [&str; 7] =
        ["crowding", "clusters", "clustered", "pace", "stability", "segregation", "polarisation"];

    /// Each trait's name and value. `docs/analysis.md` defines them.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, f64)> + use<> {
        Self::NAMES.into_iter().zip(self.0)
    }

    /// Averages several summaries of one of the engine's worlds.
    pub(super) fn new(engine: &Engine, summaries: &[Summary]) -> Self {
        let mean = |read: fn(&Summary) -> f64| summaries.iter().map(read).sum::<f64>() / summaries.len() as f64;
        let radius = engine.observation_radius();
        let step_params = &engine.setup().step_params;
        let by_chance = f64::from(step_params.species).recip();
        Self([
            mean(|summary| summary.neighbours) / f64::from(engine.uniform_neighbour_count(radius)),
            mean(|summary| summary.clusters),
            mean(|summary| summary.clustered),
            mean(|summary| summary.mean_speed) * f64::from(60.0 * step_params.dt / radius),
            mean(|summary| summary.stability),
            (mean(|summary| summary.segregation) - by_chance) / (1.0 - by_chance).max(0.5),
            mean(|summary| summary.polarisation),
        ])
    }

    /// Returns a score from 0 to 1. It is the product of four factors, each of which rejects one kind of dull
    /// world: structure rejects a gas, the number of clusters rejects a single blob, pace rejects a frozen crystal,
    /// and stability rejects chaos.
    pub(crate) fn score(&self) -> f64 {
        let [crowding, clusters, clustered, pace, stability, ..] = self.0;
        let structure =
            clustered * ((1.0 - crowding.recip()).max(0.0) * (MAX_USEFUL_CROWDING / crowding).min(1.0)).sqrt();
        let cluster_factor = (clusters - 1.0).max(0.0) / (clusters + 1.0);
        let score = structure * cluster_factor * pace / (pace + 0.7) * stability.sqrt();
        if score.is_finite() { score } else { 0.0 }
    }

    /// Combines these traits from early in a run with the `later` ones from a long run. The result is the lower of
    /// the two scores, reduced further if the crowding kept growing.
    pub(super) fn lasting_score(&self, later: &Self) -> f64 {
        let growth = later.0[0] / self.0[0];
        // Crowding is NaN where the particles were too dense to count, and such a world scores zero already.
        self.score().min(later.score()) * (MAX_STEADY_GROWTH / growth).min(1.0).powi(2)
    }

    /// Returns the distance between two sets of traits, from 0 for identical to 1 for completely different.
    pub(super) fn dissimilarity(&self, other: &Self) -> f64 {
        let scaled = |Self([crowding, clusters, clustered, pace, stability, segregation, polarisation]): &Self| {
            [
                1.5 * crowding.ln_1p(),
                0.8 * clusters.ln_1p(),
                2.0 * clustered,
                1.2 * pace.ln_1p(),
                2.0 * stability,
                2.5 * segregation,
                1.5 * polarisation,
            ]
        };
        let distance = scaled(self).into_iter().zip(scaled(other)).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        (distance / MAX_DISTANCE).min(1.0)
    }
}
