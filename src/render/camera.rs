//! Where the world lies in the picture. `project` in `wgsl/render/draw.wgsl` is its twin.

use glam::{Vec2, Vec3};

use crate::engine::World;

/// At zoom 1, the eye is this many half diagonals from the centre of a 3D world.
const EYE_DISTANCE: f32 = 2.6;

/// The scene's keys for the camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub(crate) centre: Vec3,
    pub(crate) zoom: f32,
    /// In degrees.
    pub(crate) yaw: f32,
    pub(crate) pitch: f32,
}

/// A pose, applied to a world and a picture. The world's y points up, and the picture's down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    pub(crate) centre: Vec3,
    pub(crate) right: Vec3,
    pub(crate) up: Vec3,
    pub(crate) forward: Vec3,
    /// Pixels to a unit of the world, at the centre.
    pub(crate) scale: f32,
    /// From the eye to the centre. A flat world is seen from infinitely far.
    pub(crate) distance: f32,
    pub(crate) size: Vec2,
}

impl Camera {
    /// At zoom 1 the whole world just fits.
    pub(crate) fn new(pose: Pose, world: &World, size: Vec2) -> Self {
        let Pose { centre, zoom, .. } = pose;
        if world.axes == 2 {
            let scale = zoom * (size / world.size.truncate()).min_element();
            return Self {
                centre,
                right: Vec3::X,
                up: Vec3::Y,
                forward: Vec3::NEG_Z,
                scale,
                distance: f32::INFINITY,
                size,
            };
        }
        let turn =
            glam::Quat::from_rotation_y(pose.yaw.to_radians()) * glam::Quat::from_rotation_x(-pose.pitch.to_radians());
        let [right, up, forward] = [Vec3::X, Vec3::Y, Vec3::NEG_Z].map(|axis| turn * axis);
        let reach = world.size.length() / 2.0;
        let outline = reach * EYE_DISTANCE / (EYE_DISTANCE.powi(2) - 1.0).sqrt();
        let scale = zoom * size.min_element() / (2.0 * outline);
        Self { centre, right, up, forward, scale, distance: EYE_DISTANCE * reach / zoom, size }
    }

    /// The pixel at which a point is seen, unless it is behind the eye.
    pub(crate) fn project(&self, point: Vec3) -> Option<Vec2> {
        let offset = point - self.centre;
        let range = 1.0 + offset.dot(self.forward) / self.distance;
        let flat = Vec2::new(offset.dot(self.right), -offset.dot(self.up));
        (range > 0.05).then(|| flat * self.scale / range + self.size / 2.0)
    }

    /// The point under a pixel, at the depth of the centre.
    pub(crate) fn unproject(&self, pixel: Vec2) -> Vec3 {
        let flat = (pixel - self.size / 2.0) / self.scale;
        self.centre + flat.x * self.right - flat.y * self.up
    }
}
