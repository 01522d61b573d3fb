//! Computes the uniform that the kernels need for one frame, and estimates the cost of drawing it.

use std::f32::consts::PI;

use glam::{UVec2, Vec2, Vec3};

use super::{Camera, Look};
use crate::engine::{Engine, Landing};
use crate::gpu::shared_struct;
use crate::settings::TargetColours;

/// The fraction of an evenly filled world that particles of size 1 cover, however many there are.
const COVERAGE: f32 = 0.12;
/// The limit on the radius of a particle of size 1, as a fraction of the world's side. It applies when there are
/// few particles.
const MAX_RELATIVE_RADIUS: f32 = 0.005;
/// Discs of this radius, in spacings, leave no gap between rows of goals.
const COVERING_RADIUS: f32 = 0.8;
/// The largest integer that stands for a fully covered pixel in the canvas.
const MAX_QUANTUM: u32 = 1 << 14;
/// These three must match the constants in `wgsl/render`, which describes them.
const MAX_PIXEL_RADIUS: f32 = 24.0;
const DART_REACH: f32 = 2.3;
const MAX_COPIES: f32 = 32.0;
/// The number of links that a particle draws in full, before it starts to skip some.
pub(super) const FULL_LINKS: u32 = 128;
/// The cost of adding to one pixel, which takes four atomic operations.
const PIXEL_WORK: f32 = 50.0;
/// Cost estimates assume that the visible part of the world is at most this many times as dense as the whole.
const MAX_CROWDING: f32 = 64.0;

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
        size: UVec2,
        speeds: Vec2,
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
        pane_left: u32,
        pane_width: u32,
        step: u32,
        fade_in: f32,
        own_share: f32,
        solid: f32,
        opacity: f32,
    }
}

impl View {
    /// The view of the first of `panes` panes, without trails.
    pub(super) fn new(engine: &Engine, look: &Look, size: [u32; 2], pitch: u32, panes: u32) -> Self {
        let world = &engine.setup().world;
        let step_params = &engine.setup().step_params;
        let count = engine.state().count;
        let pane_width = (size[0] / panes).max(1);
        let camera = Camera::over(look.pose, world, glam::uvec2(pane_width, size[1]).as_vec2());
        let tiled = look.tile && world.axes == 2 && world.wraps();
        let side = engine.spacing() * engine.nominal_count().powf(1.0 / world.axes as f32);
        let slowest = (step_params.min_speed * step_params.friction).min(0.9 * look.top_speed);
        Self {
            right: camera.right,
            scale: camera.scale,
            up: camera.up,
            distance: camera.distance.min(f32::MAX),
            forward: camera.forward,
            fog_depth: camera.distance.min(world.size.length() / 2.0),
            centre: if tiled { camera.centre.rem_euclid(world.size.with_z(1.0)) } else { camera.centre },
            radius: look.size * side * (COVERAGE / PI / engine.nominal_count()).sqrt().min(MAX_RELATIVE_RADIUS),
            world: world.size,
            tiled: tiled.into(),
            background: look.background,
            exposure: look.exposure,
            size: size.into(),
            speeds: Vec2::new(slowest, look.top_speed),
            past_scale: 1.0,
            count,
            colour_by: look.colour_by as u32,
            even_neighbours: engine.uniform_neighbour_count(look.links.unwrap_or(engine.observation_radius())),
            // Small enough that a pixel's sum cannot overflow, even if every particle covers that pixel.
            quantum: (u32::MAX / count.max(1)).min(MAX_QUANTUM) as f32,
            darts: look.darts.into(),
            ink: look.ink.into(),
            transparent: look.transparent.into(),
            bloom: if look.ink { 0.0 } else { look.bloom },
            pitch,
            pane_width,
            step: engine.progress().steps as u32,
            opacity: look.opacity,
            ..Self::default()
        }
        .landed(engine)
    }

    /// Changes the look as the particles land on the target: first to its colours, and then to discs that cover it.
    fn landed(self, engine: &Engine) -> Self {
        let Landing { share, spacing } = engine.progress().landing;
        let target = &engine.setup().settings.target;
        let ramp = |from: f32, to: f32| {
            let along = ((share - from) / (to - from)).clamp(0.0, 1.0);
            along * along * (3.0 - 2.0 * along)
        };
        let solid = if target.solid { ramp(0.5, 1.0) } else { 0.0 };
        let toward = |from: f32, to: f32| from * (1.0 - solid) + to * solid;
        Self {
            own_share: if target.colours == TargetColours::Source { ramp(0.0, 0.6) } else { 0.0 },
            solid,
            radius: if spacing > 0.0 { toward(self.radius, COVERING_RADIUS * spacing) } else { self.radius },
            exposure: toward(self.exposure, 1.0),
            bloom: toward(self.bloom, 0.0),
            ..self
        }
    }

    /// An upper bound on the average cost of drawing one particle of this `size`.
    pub(super) fn particle_work(&self, size: f32) -> f64 {
        let radius = (self.radius * size * self.scale).min(MAX_PIXEL_RADIUS);
        let reach = radius * if self.darts == 1 { DART_REACH } else { 1.0 } + 1.0;
        f64::from(PIXEL_WORK * (2.0 * reach).powi(2) * self.times_drawn())
    }

    /// The same bound for one particle's links of this `length`, if it has up to `neighbours` of them.
    pub(super) fn link_work(&self, length: f32, neighbours: f64) -> f64 {
        let full = f64::from(FULL_LINKS);
        let lines = neighbours.min(full * (1.0 + 0.5 * (neighbours / full).max(1.0).log2().ceil()));
        // A particle draws half of a line, two pixels wide.
        let pixels = (length * self.scale).min(2.0 * self.size[0].max(self.size[1]) as f32) + 2.0;
        neighbours + lines * f64::from(PIXEL_WORK * pixels * self.times_drawn())
    }

    /// How many times an average particle appears in the picture. It is more than 1 if a wrapped world repeats, and
    /// less than 1 if the picture shows only a small part of the world.
    fn times_drawn(&self) -> f32 {
        let seen = glam::uvec2(self.pane_width, self.size[1]).as_vec2() / (self.scale * self.world.truncate());
        let copies = if self.tiled == 1 { seen.min(Vec2::splat(MAX_COPIES)).element_product().max(1.0) } else { 1.0 };
        copies * (MAX_CROWDING * seen.element_product()).min(1.0)
    }

    /// Continues the trails of `last`, which was drawn `steps` steps ago. In 2D, trails stay fixed in the world
    /// when the camera moves. In 3D they cannot, so they fade faster while it moves.
    pub(super) fn continue_trails(&mut self, last: &Self, steps: u64, half_life: f32) {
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
        let middle = glam::uvec2(self.pane_width, self.size[1]).as_vec2() / 2.0;
        self.past_scale = last.scale / self.scale;
        self.past_offset = middle * (1.0 - self.past_scale) + moved * Vec2::new(1.0, -1.0) * last.scale;
    }
}
