//! What a world is like, in numbers that do not depend on its scale, and how much that is worth.

use crate::analysis::Summary;
use crate::engine::Engine;

/// Traits this far apart, once scaled, count as wholly unlike.
const UNLIKE: f64 = 1.8;
/// Beyond this crowding, particles are piling into a few lumps and leaving the rest empty.
const LUMPY: f64 = 3.0;

/// Crowding that grows by more than this factor in a long run is on its way to a collapse.
const STEADY_GROWTH: f64 = 1.5;

/// In the order of [`NAMES`](Self::NAMES).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits(pub(crate) [f64; 7]);

impl Traits {
    /// Crowding is neighbours over those of an even gas, and pace is radii in 60 steps. Segregation
    /// is 0 where types mix freely.
    pub(crate) const NAMES: [&str; 7] =
        ["crowding", "clusters", "clustered", "pace", "stability", "segregation", "polarisation"];

    /// The means over some summaries of one of an engine's worlds.
    pub(super) fn new(engine: &Engine, summaries: &[Summary]) -> Self {
        let mean = |read: fn(&Summary) -> f64| summaries.iter().map(read).sum::<f64>() / summaries.len() as f64;
        let (radius, step_params) = (engine.observation_radius(), &engine.setup().step_params);
        let by_chance = f64::from(step_params.species).recip();
        Self([
            mean(|own| own.neighbours) / f64::from(engine.even_count(radius)),
            mean(|own| own.clusters),
            mean(|own| own.clustered),
            mean(|own| own.mean_speed) * f64::from(60.0 * step_params.dt / radius),
            mean(|own| own.stability),
            (mean(|own| own.segregation) - by_chance) / (1.0 - by_chance).max(0.5),
            mean(|own| own.polarisation),
        ])
    }

    /// From 0 to 1: the product of structure, plurality, motion and coherence. A gas has no
    /// structure, one blob no plurality, a crystal no motion, and a boiling soup no coherence.
    pub(crate) fn score(&self) -> f64 {
        let [crowding, clusters, clustered, pace, stability, ..] = self.0;
        let structure = clustered * ((1.0 - crowding.recip()).max(0.0) * (LUMPY / crowding).min(1.0)).sqrt();
        let plurality = (clusters - 1.0).max(0.0) / (clusters + 1.0);
        let score = structure * plurality * pace / (pace + 0.7) * stability.sqrt();
        if score.is_finite() { score } else { 0.0 }
    }

    /// The score of a world with these traits early in its run, and the `later` ones after a long time.
    /// It is the lower of the two scores, marked down further if the crowding has kept growing.
    pub(super) fn lasting_score(&self, later: &Self) -> f64 {
        let growth = later.0[0] / self.0[0];
        // Crowding is NaN where the particles were too dense to count, and such a world scores zero already.
        self.score().min(later.score()) * (STEADY_GROWTH / growth).min(1.0).powi(2)
    }

    /// From 0 for the same traits to 1.
    pub(super) fn unlikeness(&self, other: &Self) -> f64 {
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
        (distance / UNLIKE).min(1.0)
    }
}
