//! The brush and the pointer: the two inputs through which a user acts on the particles.

use glam::Vec3;

use super::World;
use crate::gpu::shared_struct;

/// A circular region of the world. In 3D it is a cylinder along a line of sight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Brush {
    /// A point on its axis. In a wrapped world it may lie in any copy of the world.
    pub centre: [f32; 3],
    /// Its radius, measured from the axis.
    pub radius: f32,
    /// The direction of its axis, as a unit vector.
    pub axis: [f32; 3],
}

/// Where the pointer is, for the emitters and attractors that follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pointer {
    /// Its position in the world.
    pub position: [f32; 3],
    /// Its velocity, which emitted particles can inherit.
    pub velocity: [f32; 3],
    /// Whether its button is down.
    pub is_pressed: bool,
}

shared_struct! {
    /// `BrushInput` in `wgsl/engine/brush.wgsl`. The default one does nothing.
    pub(crate) struct BrushInput {
        centre: Vec3,
        radius: f32,
        axis: Vec3,
        strength: f32,
    }
}

shared_struct! {
    /// `PointerInput` in `wgsl/engine/begin.wgsl`.
    pub(super) struct PointerInput {
        position: Vec3,
        is_present: u32,
        velocity: Vec3,
        is_pressed: u32,
    }
}

impl Brush {
    /// A brush whose axis is z, as it must be in a flat world.
    pub fn new(centre: [f32; 3], radius: f32) -> Self {
        Self { centre, radius, axis: Vec3::Z.into() }
    }

    pub(crate) fn input(self, world: &World) -> BrushInput {
        BrushInput { centre: wrapped(self.centre, world), radius: self.radius, axis: self.axis.into(), strength: 0.0 }
    }
}

impl Pointer {
    /// A pointer at rest, with its button up.
    pub fn at(position: [f32; 3]) -> Self {
        Self { position, ..Self::default() }
    }

    pub(super) fn input(self, world: &World) -> PointerInput {
        let position = wrapped(self.position, world);
        PointerInput { position, is_present: 1, velocity: self.velocity.into(), is_pressed: self.is_pressed.into() }
    }
}

/// In a wrapped world, moves a point into the box that holds the particles. Other worlds leave it unchanged.
fn wrapped(mut point: [f32; 3], world: &World) -> Vec3 {
    if world.wraps() {
        for (axis, coordinate) in point[..world.axes].iter_mut().enumerate() {
            *coordinate = coordinate.rem_euclid(world.size[axis]);
        }
    }
    point.into()
}
