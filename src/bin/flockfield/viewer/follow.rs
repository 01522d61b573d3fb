//! Moves the camera to keep a group of particles in the centre, even across the edge of a wrapping world.

use glam::Vec3;

use super::pointer;
use flockfield::analysis::LocalMean;
use flockfield::render::Pose;
use flockfield::scene::Change;
use flockfield::{Pending, Recorder, Result, Simulation};

/// The fraction of the distance to the target that remains after the camera has moved for one second.
const LAG: f64 = 0.01;

#[derive(Debug)]
pub(super) struct Follower {
    /// The target's estimated position at the simulated time `time`.
    position: Vec3,
    velocity: Vec3,
    time: f64,
    /// The particles within this distance of `position` count as the target.
    radius: f32,
    pending: Option<Pending<Option<LocalMean>>>,
}

impl Follower {
    pub(super) fn new(simulation: &Simulation, position: Vec3, radius: f32) -> Self {
        Self { position, velocity: Vec3::ZERO, time: simulation.elapsed(), radius, pending: None }
    }

    /// Updates the estimate of the target, and returns the changes that move the camera for a frame of `seconds`.
    pub(super) fn advance(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        seconds: f64,
    ) -> Result<Vec<Change>> {
        let now = simulation.elapsed();
        let settings = simulation.settings();
        // Readbacks take a few frames, so extrapolate with the last known velocity in between.
        let displacement = self.velocity * (now - self.time) as f32;
        self.time = now;
        self.position += displacement;
        if let Some(pending) = self.pending.take_if(|pending| pending.is_ready()) {
            let mean = pending.take()?;
            self.velocity = mean.map_or(Vec3::ZERO, |mean| mean.velocity.into());
            // The mean is a few frames old by now, so extrapolate it too.
            let extrapolate = |mean: LocalMean| Vec3::from(mean.position) + self.velocity * (now - mean.elapsed) as f32;
            self.position = mean.map_or(self.position, extrapolate);
        }
        self.position = pointer::wrapped(self.position, &settings.world);
        if self.pending.is_none() {
            self.pending = Some(simulation.request_local_mean(recorder, self.position.into(), self.radius)?);
        }
        let mut pose = Pose::new(&settings.view);
        let centre = pointer::wrapped(Vec3::from(pose.centre) + displacement, &settings.world);
        let offset = Vec3::from(settings.world.offset(centre.into(), self.position.into()));
        pose.centre = pointer::wrapped(centre + offset * (1.0 - LAG.powf(seconds)) as f32, &settings.world).into();
        Ok(pointer::move_to(pose, settings))
    }
}
