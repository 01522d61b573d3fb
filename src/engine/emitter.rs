//! Emitters, and the passes that put new particles into the free slots of a fixed-size pool.
//!
//! The k-th birth of a step takes the k-th free slot, which a prefix sum finds. So births need no
//! readback, and are the same on every run.

use glam::{UVec2, Vec2, Vec3};

use super::{Engine, State};
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, Recorder, shared_struct, wgsl};
use crate::settings::{self, to_vec3};
use crate::sort::Scan;

const LANES: u32 = 256;

shared_struct! {
    /// `Emitter` in `wgsl/engine/births.wgsl`, which describes the fields.
    pub(crate) struct Emitter {
        position: Vec3,
        shape: u32,
        span: Vec3,
        radius: f32,
        direction: f32,
        spread: f32,
        speed: Vec2,
        size: Vec2,
        hue: Vec2,
        life: Vec2,
        species: Vec2,
        whole: u32,
        fraction: u32,
        burst: u32,
        start: u32,
        every: u32,
        follows: u32,
        inherit: f32,
        scatter: f32,
        hue_scatter: f32,
        travel: Vec3,
        turn: f32,
    }
}

shared_struct! {
    /// `Pool` in `wgsl/engine/pool.wgsl`, which describes the fields.
    pub(crate) struct Pool {
        first_id: u32,
        next_id: u32,
        dropped: UVec2,
        alive: u32,
    }
}

impl Pool {
    /// The number of births that found no free slot.
    pub(crate) fn dropped(&self) -> u64 {
        u64::from(self.dropped.y) << 32 | u64::from(self.dropped.x)
    }
}

impl Emitter {
    /// Converts an emitter's settings to the GPU's form, for a rule that has `species` types.
    pub(super) fn new(given: &settings::Emitter, dt: f64, species: u32) -> Self {
        let range = |ends: [f64; 2]| glam::DVec2::from(ends).as_vec2();
        let births_per_step = (given.rate * dt).min(settings::Emitter::MAX_BIRTHS.into());
        Self {
            position: to_vec3(given.position),
            shape: given.shape as u32,
            span: to_vec3(given.span),
            radius: given.radius as f32,
            direction: (given.direction as f32).to_radians(),
            spread: (given.spread as f32).to_radians(),
            speed: range(given.speed),
            size: range(given.size),
            hue: range(given.hue),
            life: range(given.life),
            species: range(given.r#type).floor().min(Vec2::splat((species - 1) as f32)),
            whole: births_per_step as u32,
            fraction: (births_per_step.fract() * (1_u64 << 32) as f64).ceil() as u32,
            burst: given.burst,
            start: given.start,
            every: given.every,
            follows: given.follow as u32,
            inherit: given.inherit as f32,
            scatter: given.scatter as f32,
            hue_scatter: given.hue_scatter as f32,
            travel: Vec3::ZERO,
            turn: 0.0,
        }
    }
}

impl Engine {
    /// Says how far each emitter moves during the next step, and by how many radians it turns.
    pub(crate) fn set_emitter_motion(&mut self, recorder: &mut Recorder<'_>, motions: &[(Vec3, f32)]) {
        let mut is_changed = false;
        for (emitter, &motion) in self.setup.emitters.iter_mut().zip(motions) {
            is_changed |= (emitter.travel, emitter.turn) != motion;
            (emitter.travel, emitter.turn) = motion;
        }
        if is_changed {
            self.tables.upload_emitters(&self.gpu, recorder, &self.setup);
        }
    }
}

/// The last passes of a step that has emitters: count the free slots, scan the counts, and fill the slots.
#[derive(Debug)]
pub(super) struct Births {
    count: Dispatch,
    scan: Scan,
    spawn: Dispatch,
}

impl Births {
    pub(super) fn new(gpu: &Gpu, state: &State, shared: &Bindings<'_>) -> Result<Self> {
        let threads = state.count.max(1);
        let scan = Scan::new(gpu, threads.div_ceil(LANES))?;
        let bindings = [shared, &state.to_write(), &[("free", &scan.counts), ("free_before", &scan.starts)]].concat();
        let shader = super::writing_shader(&state.layout)
            .with(wgsl!("sort/lanes.wgsl"))
            .with(wgsl!("engine/pool.wgsl"))
            .with(wgsl!("engine/births.wgsl"));
        let count = gpu.dispatch(&shader, "free_count", &bindings, threads)?;
        let spawn = gpu.dispatch(&shader, "particles_spawn", &bindings, threads)?;
        Ok(Self { count, scan, spawn })
    }

    pub(super) fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        [&self.count].into_iter().chain(&self.scan.dispatches).chain([&self.spawn])
    }
}
