//! Obstacles, and the pass at the end of a step that keeps particles out of them.
//!
//! Every shape is a signed distance. A particle that is heading for a surface steers along it, one whose path has
//! hit a surface rebounds, and one that is still inside is moved out.

use std::sync::Arc;

use glam::{UVec2, Vec3, Vec4};

use super::{State, writing_shader};
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, shared_struct, wgsl};
use crate::settings::{self, to_vec3};
use crate::shape::{Cutout, DistanceField};

/// A bound on the cost of one obstacle for a particle that touches it, in the units of a neighbour test.
const WORK_PER_OBSTACLE: f64 = 200.0;

shared_struct! {
    /// `Obstacle` in `wgsl/engine/obstacle_shapes.wgsl`, which describes the fields.
    pub(super) struct Obstacle {
        centre: Vec3,
        shape: u32,
        half_size: Vec3,
        length: f32,
        colour: Vec4,
        cells: UVec2,
        first: u32,
        follows: u32,
        look_ahead: f32,
        bounce: f32,
    }
}

/// The shapes of the obstacles that are text or pictures, in their order in the scene.
#[derive(Default)]
pub(crate) struct Outlines {
    pub(crate) cutouts: Vec<Cutout>,
    /// For each cutout, where its distance field begins in `words`, and its size.
    fields: Vec<(u32, UVec2)>,
    pub(super) words: Arc<[u32]>,
}

impl std::fmt::Debug for Outlines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cutouts.fmt(f)
    }
}

impl Outlines {
    pub(crate) fn new(cutouts: Vec<Cutout>) -> Self {
        let mut fields = Vec::new();
        let mut words = Vec::new();
        for DistanceField { cells, distances } in cutouts.iter().map(DistanceField::of) {
            fields.push((words.len() as u32, cells));
            words.extend(distances.into_iter().map(f32::to_bits));
        }
        Self { cutouts, fields, words: words.into() }
    }

    /// The obstacles in the form that the GPU reads. Those that are outlines must be the ones that were loaded.
    pub(super) fn table(&self, given: &[settings::Obstacle]) -> Vec<Obstacle> {
        let mut outlines = self.cutouts.iter().zip(&self.fields);
        let convert = |given: &settings::Obstacle| {
            let size = to_vec3(given.size);
            let mut obstacle = Obstacle {
                centre: to_vec3(given.centre),
                shape: given.shape as u32,
                half_size: size / 2.0,
                length: given.radius as f32,
                colour: (Vec3::from(given.colour.map(f32::from)) / 255.0).extend(given.opacity as f32),
                follows: given.follow.into(),
                look_ahead: given.look_ahead as f32,
                bounce: given.bounce as f32,
                ..Obstacle::default()
            };
            if let Some((cutout, &(first, cells))) = given.is_outline().then(|| outlines.next()).flatten() {
                let cell = (size.truncate() / UVec2::from(cutout.size()).as_vec2()).min_element();
                obstacle = Obstacle { length: cell.max(1e-12), first, cells, ..obstacle };
            }
            obstacle
        };
        given.iter().map(convert).collect()
    }
}

/// The dispatch of one of the kernels in `wgsl/engine/obstacles.wgsl`, for a scene with `count` obstacles.
pub(super) fn dispatch(
    gpu: &Gpu,
    entry: &'static str,
    state: &State,
    count: usize,
    shared: &Bindings<'_>,
) -> Result<Dispatch> {
    let shader = writing_shader(&state.layout)
        .with(wgsl!("engine/boundary.wgsl"))
        .with(wgsl!("engine/obstacle_shapes.wgsl"))
        .with(wgsl!("engine/obstacles.wgsl"));
    let dispatch = gpu.dispatch(&shader, entry, &[shared, &state.to_write()].concat(), state.count)?;
    Ok(dispatch.with_work(WORK_PER_OBSTACLE * count as f64))
}
