//! Maps between the world and the picture, as `project` in `wgsl/render/draw.wgsl` does.

use glam::{Vec2, Vec3};

use crate::engine::{Brush, World};
use crate::settings::{self, View, to_vec3};

/// At zoom 1, the eye is this many half diagonals from the centre of a 3D world.
const EYE_DISTANCE: f32 = 2.6;

/// The scene's keys for the camera.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// `view.centre`
    pub centre: [f32; 3],
    /// `view.zoom`
    pub zoom: f32,
    /// `view.yaw`, in degrees.
    pub yaw: f32,
    /// `view.pitch`, in degrees.
    pub pitch: f32,
}

impl Pose {
    /// The pose that a scene's `[view]` gives.
    pub fn new(view: &View) -> Self {
        Self {
            centre: to_vec3(view.centre).into(),
            zoom: view.zoom as f32,
            yaw: (view.yaw % 360.0) as f32,
            pitch: view.pitch as f32,
        }
    }
}

/// A pose, applied to a world and a picture. The world's y points up, and the picture's y points down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub(super) centre: Vec3,
    pub(super) right: Vec3,
    pub(super) up: Vec3,
    pub(super) forward: Vec3,
    pub(super) scale: f32,
    /// The distance from the eye to the centre. It is infinite in 2D.
    pub(super) distance: f32,
    pub(super) size: Vec2,
}

impl Camera {
    /// The camera of a picture of `[width, height]` pixels. At zoom 1 the whole world just fits.
    pub fn new(pose: Pose, world: &settings::World, size: [f32; 2]) -> Self {
        Self::over(pose, &World::new(world), size.into())
    }

    pub(super) fn over(pose: Pose, world: &World, size: Vec2) -> Self {
        let centre = Vec3::from(pose.centre);
        let zoom = pose.zoom;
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
        // The radius of the world's bounding sphere, and the radius that it appears to have in perspective.
        let radius = world.size.length() / 2.0;
        let apparent_radius = radius * EYE_DISTANCE / (EYE_DISTANCE.powi(2) - 1.0).sqrt();
        let scale = zoom * size.min_element() / (2.0 * apparent_radius);
        Self { centre, right, up, forward, scale, distance: EYE_DISTANCE * radius / zoom, size }
    }

    /// The pixel at which a point is seen, unless it is behind the eye.
    pub fn project(&self, point: [f32; 3]) -> Option<[f32; 2]> {
        let offset = Vec3::from(point) - self.centre;
        let range = 1.0 + offset.dot(self.forward) / self.distance;
        let flat = Vec2::new(offset.dot(self.right), -offset.dot(self.up));
        (range > 0.05).then(|| (flat * self.scale / range + self.size / 2.0).into())
    }

    /// The point under a pixel, at the depth of the centre.
    pub fn unproject(&self, pixel: [f32; 2]) -> [f32; 3] {
        let flat = (Vec2::from(pixel) - self.size / 2.0) / self.scale;
        (self.centre + flat.x * self.right - flat.y * self.up).into()
    }

    /// The number of pixels per world unit, at the depth of the centre.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// The brush that covers a circle of `radius` pixels in the picture.
    pub fn brush(&self, pixel: [f32; 2], radius: f32) -> Brush {
        let centre = self.unproject(pixel);
        let axis = if self.distance.is_finite() {
            let eye = self.centre - self.forward * self.distance;
            (Vec3::from(centre) - eye).normalize_or(self.forward)
        } else {
            Vec3::Z
        };
        Brush { centre, radius: radius / self.scale, axis: axis.into() }
    }
}
