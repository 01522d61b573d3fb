//! Measures particles on the GPU. It only reads them, so it never changes a trajectory.

pub(crate) mod attributes;
mod difference;
mod local_mean;
mod statistic;
mod summary;

pub(crate) use difference::Comparer;
use glam::Mat4;
pub use local_mean::LocalMean;
pub use statistic::Statistic;
pub use summary::Summary;
pub(crate) use summary::{Summaries, Summariser};

use crate::Result;
use crate::engine::{Engine, State};
use crate::gpu::{Bindings, Buffer, Pending, Readback, Recorder, Shader, Source, shared_struct, wgsl};
use crate::grid::{Domain, Grid, Lattice};

const PASS: &str = "analysis";
const LANES: u32 = 256;

/// A grid over an engine's particles, for code that only reads them. It is cached between uses, and created again
/// when the particles' buffers, the world or the cells change.
#[derive(Debug, Default)]
pub(crate) struct ObserverGrid(Option<(State, (Domain, Lattice), Grid)>);

impl ObserverGrid {
    /// Records a rebuild of the grid as part of `pass`. At the rule's radius, it has the same cells as the step's
    /// grid.
    pub(crate) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        radius: f32,
        pass: &'static str,
    ) -> Result<&Grid> {
        let gpu = engine.gpu();
        let state = engine.state();
        let setup = engine.setup();
        let domain = setup.world.domain();
        let lattice = setup.lattice(gpu, radius, state.count)?;
        let shape = (domain, lattice);
        let cached = self.0.take().filter(|(old_state, old_shape, _)| old_state.is(state) && *old_shape == shape);
        let entry = match cached {
            Some(entry) => entry,
            None => (state.clone(), shape, Grid::on(gpu, state.points(), domain, lattice)?),
        };
        let (.., grid) = self.0.insert(entry);
        grid.record_as(recorder, [pass; 3]);
        Ok(grid)
    }
}

shared_struct! {
    struct Sizes {
        per_world: u32,
        parts: u32,
        worlds: u32,
    }
}

/// Sixteen sums over the particles of each world, as one 4x4 matrix. `wgsl/analysis/reduce.wgsl` computes them.
#[derive(Debug)]
struct Sums<'a> {
    engine: &'a Engine,
    shader: Shader,
    sizes: Buffer,
    totals: Buffer,
}

impl<'a> Sums<'a> {
    /// A shader that can read the engine's particles and the step's parameters.
    fn shader(engine: &Engine) -> Shader {
        State::shader(&engine.state().layout).with(wgsl!("engine/step_params.wgsl"))
    }

    /// Records the sum of the WGSL function `term`, which `source` defines. `work` is the maximum cost of one term.
    fn record(
        recorder: &mut Recorder<'_>,
        engine: &'a Engine,
        (shader, source): (Shader, Source),
        bindings: &Bindings<'_>,
        work: f64,
    ) -> Result<Self> {
        let gpu = engine.gpu();
        let worlds = engine.setup().worlds;
        let per_world = engine.state().count / worlds;
        let parts = per_world.div_ceil(LANES).max(1);
        let sums_buffer = |count: u32| gpu.buffer("sums", size_of::<Mat4>() as u64 * u64::from(count));
        let partial_sums = sums_buffer(parts * worlds);
        let totals = sums_buffer(worlds);
        let sizes = gpu.shared(Sizes { per_world, parts, worlds });
        let step_params = gpu.shared(engine.setup().step_params);
        let common = [("sizes", &sizes), ("parts", &partial_sums), ("totals", &totals), ("step_params", &step_params)];
        let bindings = [bindings, &common, &engine.state().to_read()].concat();
        let shader = shader.with(wgsl!("analysis/reduce.wgsl")).with(source);
        for (entry, groups, work) in [("parts_sum", parts * worlds, work), ("totals_sum", worlds, 0.0)] {
            recorder.run(PASS, [&gpu.dispatch(&shader, entry, &bindings, groups * LANES)?.with_work(work)]);
        }
        Ok(Self { engine, shader, sizes, totals })
    }

    fn fetch(&self, recorder: &mut Recorder<'_>) -> Pending<Vec<Mat4>> {
        Readback::start(self.engine.gpu(), recorder, self.totals.raw(), self.engine.setup().worlds as usize).pending()
    }
}
