//! Sums a WGSL function over the particles of each world, in a fixed order. The kernels are in
//! `wgsl/analysis/reduce.wgsl`.

use glam::Mat4;

use super::PASS;
use crate::Result;
use crate::engine::{Engine, State};
use crate::gpu::{Bindings, Buffer, Gpu, Pending, Readback, Recorder, Shader, Source, shared_struct, wgsl};

const LANES: u32 = 256;

shared_struct! {
    /// `Sizes` in `wgsl/analysis/reduce.wgsl`, which describes the fields.
    struct Sizes {
        per_world: u32,
        parts: u32,
        worlds: u32,
    }
}

/// Records sums over an engine's particles. Buffers are slow to create, so all its sums share those that they can.
#[derive(Debug)]
pub(super) struct Reducer<'a> {
    engine: &'a Engine,
    /// The number of workgroups, each of which writes one of the `partial_sums`.
    groups: u32,
    partial_sums: Buffer,
    step_params: Buffer,
    sizes: Buffer,
}

impl<'a> Reducer<'a> {
    pub(super) fn new(engine: &'a Engine) -> Self {
        let gpu = engine.gpu();
        let worlds = engine.setup().worlds;
        let per_world = engine.state().count / worlds;
        let parts = per_world.div_ceil(LANES).max(1);
        Self {
            engine,
            groups: parts * worlds,
            partial_sums: sums_buffer(gpu, parts * worlds),
            step_params: gpu.shared(engine.setup().step_params),
            sizes: gpu.shared(Sizes { per_world, parts, worlds }),
        }
    }

    /// A shader that can read the engine's particles and the step's parameters.
    pub(super) fn shader(&self) -> Shader {
        State::shader(&self.engine.state().layout).with(wgsl!("engine/step_params.wgsl"))
    }

    /// Records the sum of the WGSL function `term`, which `source` defines. `work` is the maximum cost of one term.
    pub(super) fn record(
        &self,
        recorder: &mut Recorder<'_>,
        (shader, source): (Shader, Source),
        bindings: &Bindings<'_>,
        work: f64,
    ) -> Result<Sums> {
        let gpu = self.engine.gpu();
        let worlds = self.engine.setup().worlds;
        let totals = sums_buffer(gpu, worlds);
        let common = [
            ("sizes", &self.sizes),
            ("parts", &self.partial_sums),
            ("totals", &totals),
            ("step_params", &self.step_params),
        ];
        let bindings = [bindings, &common, &self.engine.state().to_read()].concat();
        let shader = shader.with(wgsl!("analysis/reduce.wgsl")).with(source);
        for (entry, groups, work) in [("parts_sum", self.groups, work), ("totals_sum", worlds, 0.0)] {
            recorder.run(PASS, [&gpu.dispatch(&shader, entry, &bindings, groups * LANES)?.with_work(work)]);
        }
        Ok(Sums { gpu: gpu.clone(), worlds, shader, sizes: self.sizes.clone(), totals })
    }
}

fn sums_buffer(gpu: &Gpu, count: u32) -> Buffer {
    gpu.buffer("sums", size_of::<Mat4>() as u64 * u64::from(count))
}

/// Sixteen sums for each world, as one 4x4 matrix.
#[derive(Debug)]
pub(super) struct Sums {
    gpu: Gpu,
    worlds: u32,
    /// The shader that computed them. It may have other kernels that read them.
    pub(super) shader: Shader,
    pub(super) sizes: Buffer,
    pub(super) totals: Buffer,
}

impl Sums {
    pub(super) fn fetch(&self, recorder: &mut Recorder<'_>) -> Pending<Vec<Mat4>> {
        Readback::start(&self.gpu, recorder, self.totals.raw(), self.worlds as usize).pending()
    }
}
