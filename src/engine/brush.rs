//! The pointer's hold on the world.

use glam::Vec3;

use super::World;
use crate::gpu::shared_struct;

shared_struct! {
    /// `Brush` in `wgsl/engine/brush.wgsl`. The default one does nothing.
    pub(crate) struct Brush {
        centre: Vec3,
        radius: f32,
        axis: Vec3,
        strength: f32,
    }
}

impl Brush {
    /// The same brush over the copy of a wrapped world that holds the particles.
    pub(crate) fn brought_into(mut self, world: &World) -> Self {
        for axis in (0..world.axes).filter(|_| world.wraps()) {
            self.centre[axis] = self.centre[axis].rem_euclid(world.size[axis]);
        }
        self
    }
}

shared_struct! {
    /// `Pointer` in `wgsl/engine/begin.wgsl`: the pointer, for emitters and attractors that follow it.
    pub(crate) struct Pointer {
        position: Vec3,
        is_there: u32,
        velocity: Vec3,
        is_pressed: u32,
    }
}
