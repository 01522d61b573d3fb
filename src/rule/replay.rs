//! Plays recorded tracks in a loop. It implements [`Rule`], so the engine can run it like any other.

use std::sync::Arc;

use glam::DVec3;

use super::{InitialState, Neighbour, ReferenceStep, Rule, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::{HasNumbers, Number};

/// Recorded positions, frame by frame. A missing position is NaN. They are `f64`, because in map coordinates an
/// `f32` is too coarse for the motion.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recording {
    pub(crate) axes: usize,
    pub(crate) particles: usize,
    pub(crate) positions: Vec<DVec3>,
}

impl Recording {
    pub(crate) fn frames(&self) -> usize {
        self.positions.len() / self.particles
    }

    /// The minimum and maximum corners of the box around all recorded positions.
    pub(crate) fn bounds(&self) -> [DVec3; 2] {
        let seen = self.positions.iter().filter(|position| position.is_finite());
        seen.fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], &position| {
            [low.min(position), high.max(position)]
        })
    }

    /// The corners of the square or cube around a ball that holds all recorded positions, and is nearly the smallest.
    pub(crate) fn bounds_of_ball(&self) -> [DVec3; 2] {
        let seen = || self.positions.iter().copied().filter(|position| position.is_finite());
        let sample: Vec<_> = seen().step_by(self.positions.len().div_ceil(50_000)).collect();
        // This is the method of Bădoiu and Clarkson: move toward the furthest point, by ever smaller steps.
        let mut centre = sample.first().copied().unwrap_or_default();
        for step in 2..300 {
            let furthest =
                sample.iter().max_by(|a, b| a.distance_squared(centre).total_cmp(&b.distance_squared(centre)));
            centre += furthest.map_or(DVec3::ZERO, |&furthest| (furthest - centre) / f64::from(step));
        }
        let radius = seen().map(|position| position.distance(centre)).fold(0.0, f64::max);
        let half = DVec3::splat(radius).with_z(if self.axes == 2 { 0.0 } else { radius });
        [centre - half, centre + half]
    }

    /// Counts how often a track crosses most of the bounds between two frames, as it does at the seam of a wrapped
    /// world.
    pub(crate) fn jumps(&self) -> usize {
        let [low, high] = self.bounds();
        let moves = self.positions.iter().zip(&self.positions[self.particles..]).map(|(now, next)| (next - now).abs());
        moves.filter(|distance| distance.cmpgt(0.8 * (high - low)).any()).count()
    }

    pub(crate) fn frame(&self, frame: usize) -> &[DVec3] {
        &self.positions[frame * self.particles..][..self.particles]
    }
}

/// Each step shows the next frame. The initial state is the second frame, which is the first that has velocities.
#[derive(Debug)]
pub(crate) struct Replay {
    pub(crate) recording: Arc<Recording>,
    /// The point of the recording that lies at the world's origin.
    pub(crate) origin: DVec3,
    /// The number of types in the scene that it runs beside, so that both are coloured alike.
    pub(crate) species: Option<u32>,
}

impl HasNumbers for Replay {
    fn numbers(&self) -> Vec<(String, Number)> {
        Vec::new()
    }
}

impl Rule for Replay {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.constant("FRAMES", self.recording.frames()).with(wgsl!("rule/replay.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        None
    }

    fn species(&self) -> Option<u32> {
        self.species
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Own
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let in_world = |position: &DVec3| (position - self.origin).as_vec3().extend(0.0);
        let positions: Vec<_> = self.recording.positions.iter().map(in_world).collect();
        vec![Table::new("positions", &positions)]
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        None
    }
}
