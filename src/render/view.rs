//! Works out the numbers that the kernels need for one frame.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};

use super::{Camera, Look};
use crate::gpu::shared_struct;
use crate::sim::Engine;

/// The share of an evenly filled world that particles of size 1 cover, however many they are.
const COVER: f32 = 0.12;
/// Unless they are so few that each would be wider than this share of the world.
const LARGEST_RADIUS: f32 = 0.005;
/// The integer for a covered pixel is never more than this.
const FINEST_QUANTUM: u32 = 1 << 14;

shared_struct! {
    /// `View` in `wgsl/render/view.wgsl`, which describes the fields.
    pub(super) struct View {
        right: Vec3,
        scale: f32,
        up: Vec3,
        distance: f32,
        forward: Vec3,
        fog_depth: f32,
        centre: Vec3,
        radius: f32,
        world: Vec3,
        tiled: u32,
        background: Vec3,
        exposure: f32,
        size: [u32; 2],
        speeds: [f32; 2],
        past_offset: Vec2,
        past_scale: f32,
        fade: f32,
        count: u32,
        colour_by: u32,
        even_neighbours: f32,
        quantum: f32,
        darts: u32,
        ink: u32,
        transparent: u32,
        bloom: f32,
        pitch: u32,
    }
}

/// The scene's count, so that painting and erasing particles does not resize the others.
fn nominal_count(engine: &Engine) -> f32 {
    let count = engine.setup().rule.values.optional("particles.count").filter(|&count| count > 0.0);
    count.unwrap_or(engine.state().count.max(1).into()) as f32
}

/// The distance between particles that are spread evenly.
pub(crate) fn spacing(engine: &Engine) -> f32 {
    let world = &engine.setup().world;
    let root = |length: f32| length.powf(1.0 / world.axes as f32);
    world.size.to_array()[..world.axes].iter().copied().map(root).product::<f32>() / root(nominal_count(engine))
}

/// How many particles lie within `radius` of a point, if they are spread evenly.
pub(crate) fn even_count(engine: &Engine, radius: f32) -> f32 {
    let gaps = radius / spacing(engine);
    if engine.state().axes == 2 { PI * gaps.powi(2) } else { 4.0 / 3.0 * PI * gaps.powi(3) }
}

/// The radius within which links are drawn and density is counted.
pub(super) fn sight(engine: &Engine, look: &Look) -> f32 {
    look.links.or(engine.setup().rule.radius()).unwrap_or_else(|| 3.0 * spacing(engine))
}

impl View {
    /// A frame with no past.
    pub(super) fn new(engine: &Engine, look: &Look, size: [u32; 2], pitch: u32) -> Self {
        let (world, laws, count) = (&engine.setup().world, &engine.setup().laws, engine.state().count);
        let camera = Camera::new(look.pose, world, glam::UVec2::from(size).as_vec2());
        let tiled = look.tile && world.axes == 2 && world.wraps();
        let side = spacing(engine) * nominal_count(engine).powf(1.0 / world.axes as f32);
        let slowest = (laws.min_speed * laws.friction).min(0.9 * look.top_speed);
        Self {
            right: camera.right,
            scale: camera.scale,
            up: camera.up,
            distance: camera.distance.min(f32::MAX),
            forward: camera.forward,
            fog_depth: camera.distance.min(world.size.length() / 2.0),
            centre: if tiled { camera.centre.rem_euclid(world.size.with_z(1.0)) } else { camera.centre },
            radius: look.size * side * (COVER / PI / nominal_count(engine)).sqrt().min(LARGEST_RADIUS),
            world: world.size,
            tiled: tiled.into(),
            background: look.background,
            exposure: look.exposure,
            size,
            speeds: [slowest, look.top_speed],
            past_scale: 1.0,
            count,
            colour_by: look.colour_by as u32,
            even_neighbours: even_count(engine, sight(engine, look)),
            // Every particle could cover one pixel without overflowing it.
            quantum: (u32::MAX / count.max(1)).min(FINEST_QUANTUM) as f32,
            darts: look.darts.into(),
            ink: look.ink.into(),
            transparent: look.transparent.into(),
            bloom: if look.ink { 0.0 } else { look.bloom },
            pitch,
            ..Self::default()
        }
    }

    /// Carries on the trails of `last`, which was drawn `steps` steps ago. In a flat world they
    /// stay with the world as the camera moves; in 3D they fade faster while it does.
    pub(super) fn follow(&mut self, last: &Self, steps: u64, half_life: f32) {
        if half_life == 0.0 || self.ink != last.ink {
            return;
        }
        self.fade = 0.5_f32.powf(steps as f32 / half_life);
        if (self.centre, self.scale, self.right, self.up) == (last.centre, last.scale, last.right, last.up) {
            return;
        }
        if self.world.z > 0.0 {
            self.fade = self.fade.min(0.8);
            return;
        }
        let mut moved = (self.centre - last.centre).truncate();
        if self.tiled == 1 {
            moved -= self.world.truncate() * (moved / self.world.truncate()).round();
        }
        let middle = glam::UVec2::from(self.size).as_vec2() / 2.0;
        self.past_scale = last.scale / self.scale;
        self.past_offset = middle * (1.0 - self.past_scale) + moved * Vec2::new(1.0, -1.0) * last.scale;
    }
}
