//! Makes a rule that was learned from tracks behave like the recording.
//!
//! A network learns only the mean force. Real animals also move at random, and without that a school is too orderly.
//! Most of what the network leaves unexplained is tail beats and tracking error, which cancel within a few frames, so
//! its size says little about the noise that is needed. The noise and a forward push are therefore found by short runs.

use std::path::Path;
use std::sync::Arc;

use glam::{DVec2, dvec2};

use super::Behaviour;
use crate::engine::{Engine, Setup};
use crate::particle::ParticleTable;
use crate::render::Picture;
use crate::rule::RuleSettings;
use crate::rule::learned::Learned;
use crate::train::{RuleWeights, TrackedFlock};
use crate::{Error, Gpu, OnProgress, Progress, Result, Scene};

/// A run has a step for each recorded frame, up to this many.
const MAX_STEPS: usize = 1000;
/// On a software adapter, the runs of a large group are shortened to about this many particles times steps.
const MAX_SOFTWARE_WORK: usize = 300_000;
/// The number of its frames that are measured.
const MEASURED_FRAMES: usize = 60;
/// A small group is run with several seeds, until it has this many particles in all or has used `MAX_SEEDS`.
const MIN_PARTICLES: usize = 300;
const MAX_SEEDS: usize = 4;
/// The differences that count as 1: relative for the speed and the nearest distance, and absolute for the alignment.
const TOLERANCES: [f64; 3] = [0.15, 0.3, 0.1];
/// The search ends at a mismatch below this. A rule that needs no noise gets none.
const GOOD_MISMATCH: f64 = 0.3;
const MAX_TRIALS: u64 = 24;
/// The first changes that are tried in the push and in the noise, as multiples of the rule's typical force.
const FIRST_CHANGES: DVec2 = dvec2(0.05, 0.2);
/// The noise takes this many frames to change. If it were new in every frame, it would mostly cancel.
const NOISE_FRAMES: f64 = 4.0;

/// The forces that make a learned rule behave most like its recording, and how both behave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// `rule.push`
    pub push: f64,
    /// `rule.noise`
    pub noise: f64,
    /// `rule.noise_time`
    pub noise_time: f64,
    /// How the recorded group moves.
    pub recorded: Behaviour,
    /// How the learned rule's group moves with those forces, from the recording's first frame and for as long.
    pub learned: Behaviour,
}

impl Calibration {
    /// Searches for the push and the noise. `weights` should have been trained on the examples of `flock`.
    pub async fn run(
        gpu: &Gpu,
        flock: &TrackedFlock,
        weights: &RuleWeights,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Self> {
        // The scene only supplies its settings, so these files are never read.
        let scene = flock.scene(Path::new("weights"), Path::new("initial state"))?;
        let affordable = MAX_SOFTWARE_WORK / flock.particles_after(0).len().max(1);
        let max_steps = if gpu.is_software() { affordable.clamp(10, MAX_STEPS) } else { MAX_STEPS };
        let steps = flock.frames_to_run().min(max_steps);
        let measured: Vec<_> = (0..=steps).step_by(steps.div_ceil(MEASURED_FRAMES).max(1)).collect();
        let trial = Trial { gpu, flock, scene, weights, measured };
        let mut best = trial.run(DVec2::ZERO).await?;
        let mut changes = FIRST_CHANGES;
        let mut axis = 1;
        // Along each axis in turn, a change that helps is tried again larger, and one that does not is reversed and
        // made smaller.
        for done in 1..MAX_TRIALS {
            if best.mismatch() < GOOD_MISMATCH {
                break;
            }
            if !on_progress(Progress::new("runs to calibrate the noise", done, MAX_TRIALS)) {
                return Err(Error::Cancelled);
            }
            let forces = dvec2(best.push, best.noise) + changes * DVec2::AXES[axis];
            let candidate = trial.run(forces.with_y(forces.y.abs())).await?;
            if candidate.mismatch() < best.mismatch() {
                best = candidate;
                changes[axis] *= 1.5;
            } else {
                changes[axis] *= -0.6;
            }
            axis = 1 - axis;
        }
        Ok(best)
    }

    /// Sets the three keys in a scene from [`TrackedFlock::scene`].
    pub fn apply(&self, scene: &mut Scene) -> Result<()> {
        let keys = [("rule.push", self.push), ("rule.noise", self.noise), ("rule.noise_time", self.noise_time)];
        scene.set_all(keys.map(|(key, value)| (key, crate::Value::from(value))))
    }

    /// A figure with the distributions of the recording and of the run.
    pub fn figure(&self) -> Picture {
        super::plots::behaviour_plot(&self.recorded, &self.learned)
    }

    /// The length of the differences of the means, in units of their tolerances. Milling varies too much between
    /// runs to be matched.
    fn mismatch(&self) -> f64 {
        let [speed, nearest, alignment, _] = self.learned.means();
        let [wanted_speed, wanted_nearest, wanted_alignment, _] = self.recorded.means();
        let differences = [speed / wanted_speed - 1.0, nearest / wanted_nearest - 1.0, alignment - wanted_alignment];
        let squares = differences.into_iter().zip(TOLERANCES).map(|(difference, unit)| (difference / unit).powi(2));
        squares.filter(|square| square.is_finite()).sum::<f64>().sqrt()
    }
}

/// What every run has in common.
struct Trial<'a> {
    gpu: &'a Gpu,
    flock: &'a TrackedFlock,
    scene: Scene,
    weights: &'a RuleWeights,
    /// The steps at which a run and the recording are measured, in increasing order.
    measured: Vec<usize>,
}

impl Trial<'_> {
    /// `forces` holds the push and the noise.
    async fn run(&self, forces: DVec2) -> Result<Calibration> {
        let [push, noise] = forces.to_array().map(|force| (force * 1e3).round() / 1e3);
        let noise_time = NOISE_FRAMES * self.scene.settings().motion.dt;
        let mut result =
            Calibration { push, noise, noise_time, recorded: Behaviour::default(), learned: Behaviour::default() };
        let mut scene = self.scene.clone();
        result.apply(&mut scene)?;
        let start = self.flock.particles_after(0);
        for seed in 0..MIN_PARTICLES.div_ceil(start.len().max(1)).min(MAX_SEEDS) {
            scene.set("seed", seed as f64 + 1.0)?;
            let setup = self.setup(&scene)?;
            let (world, radius) = (setup.world, f64::from(setup.radius().unwrap_or_default()));
            let particles = ParticleTable::new(&setup.layout, start.clone());
            let mut engine = Engine::given(self.gpu, setup, &particles, Default::default(), Default::default())?;
            for &step in &self.measured {
                engine.run(step as u64 - engine.progress().steps).await?;
                result.learned.add_frame(&world, radius, &engine.state().read(self.gpu).await?);
                if seed == 0 {
                    result.recorded.add_frame(&world, radius, &self.flock.particles_after(step));
                }
            }
        }
        Ok(result)
    }

    fn setup(&self, scene: &Scene) -> Result<Setup> {
        let settings = scene.settings();
        let mut rule =
            Learned::new(self.weights.0.clone(), settings.world.axes()).map_err(|error| scene.error(error))?;
        if let RuleSettings::Learned(learned) = &settings.rule {
            rule = rule.with_settings(learned);
        }
        Ok(Setup::new(scene.shared_settings(), Arc::new(rule)))
    }
}
