//! The statistics by which a simulated school is compared with a recorded one. Both are measured by this code.

use glam::{DVec3, Vec3};

use crate::Particle;
use crate::engine::{World, reference};

/// The neighbours are found for at most this many particles of a frame.
const MAX_FOCAL_PARTICLES: usize = 200;

/// How a group moves. Each field has a sample of values from many frames.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Behaviour {
    /// A particle's speed.
    pub speed: Vec<f32>,
    /// The distance from a particle to its nearest neighbour, however far that is.
    pub nearest: Vec<f32>,
    /// The mean cosine between a particle's heading and those of its neighbours within the radius.
    pub alignment: Vec<f32>,
    /// For each frame, the length of the mean of `outward × heading`. It is 1 if all circle their centre one way.
    pub milling: Vec<f32>,
}

impl Behaviour {
    /// The names of the fields, in the order of [`samples`](Self::samples) and [`means`](Self::means).
    pub const NAMES: [&str; 4] = ["speed", "nearest", "alignment", "milling"];

    /// The values of each field.
    pub fn samples(&self) -> [&[f32]; 4] {
        [&self.speed, &self.nearest, &self.alignment, &self.milling]
    }

    /// The mean of each field. It is NaN for one that has no values.
    pub fn means(&self) -> [f64; 4] {
        self.samples().map(|values| values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64)
    }

    pub(super) fn add_frame(&mut self, world: &World, radius: f64, particles: &[Particle]) {
        if particles.is_empty() {
            return;
        }
        let heading = |particle: &Particle| reference::velocity(particle).normalize_or_zero();
        for me in particles.iter().step_by(particles.len().div_ceil(MAX_FOCAL_PARTICLES)) {
            let mut nearest = f64::INFINITY;
            let mut cosines = Vec::new();
            for other in particles.iter().filter(|other| other.id != me.id) {
                let distance = reference::offset(world, reference::position(me), reference::position(other)).length();
                nearest = nearest.min(distance);
                if distance < radius {
                    cosines.push(heading(me).dot(heading(other)));
                }
            }
            let alignment = cosines.iter().sum::<f64>() / cosines.len() as f64;
            self.speed.push(Vec3::from(me.velocity).length());
            self.nearest.extend(nearest.is_finite().then_some(nearest as f32));
            self.alignment.extend(alignment.is_finite().then_some(alignment as f32));
        }
        let count = particles.len() as f64;
        let centre = particles.iter().map(reference::position).sum::<DVec3>() / count;
        let turn =
            |particle: &Particle| (reference::position(particle) - centre).normalize_or_zero().cross(heading(particle));
        self.milling.push((particles.iter().map(turn).sum::<DVec3>().length() / count) as f32);
    }
}
