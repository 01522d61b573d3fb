//! A camera that keeps a creature in the middle, across the seam too.

use glam::Vec3;

use super::pointer;
use crate::analysis::LocalMean;
use crate::engine::reference;
use crate::gpu::Recorder;
use crate::render::Pose;
use crate::scene::Change;
use crate::{Result, Simulation};

/// The share of the way to the creature that the camera has left after a second.
const LAG: f64 = 0.01;

#[derive(Debug)]
pub(super) struct Follower {
    /// Where the creature is thought to be at the simulated time `then`, and its velocity.
    position: Vec3,
    velocity: Vec3,
    then: f64,
    /// What lies within this is the creature.
    radius: f32,
    input: Option<LocalMean>,
}

impl Follower {
    pub(super) fn new(simulation: &Simulation, position: Vec3, radius: f32) -> Self {
        Self { position, velocity: Vec3::ZERO, then: simulation.elapsed(), radius, input: None }
    }

    /// Looks for the creature again, and gives the move of the camera after a frame of `seconds`.
    pub(super) fn advance(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        seconds: f64,
    ) -> Result<Vec<Change>> {
        let (now, look, world) = (simulation.elapsed(), simulation.look(), &simulation.engine().setup().world);
        let carried = self.velocity * (now - std::mem::replace(&mut self.then, now)) as f32;
        self.position += carried;
        if let Some(input) = self.input.take_if(|input| input.is_ready()) {
            [self.position, self.velocity] = input.take(now)?.unwrap_or([self.position, Vec3::ZERO]);
        }
        let home = |point: Vec3| {
            if world.wraps() { point.rem_euclid(world.size.max(Vec3::splat(f32::MIN_POSITIVE))) } else { point }
        };
        self.position = home(self.position);
        if self.input.is_none() {
            self.input = Some(LocalMean::record(recorder, simulation.engine(), self.position, self.radius)?);
        }
        let centre = home(look.pose.centre + carried);
        let way = reference::offset(world, centre.as_dvec3(), self.position.as_dvec3()) * (1.0 - LAG.powf(seconds));
        Ok(pointer::move_to(Pose { centre: home(centre + way.as_vec3()), ..look.pose }, world, look.tile))
    }
}
