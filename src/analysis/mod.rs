//! Measures particles on the device. It only reads them, so it never changes a trajectory.

mod difference;
mod local_mean;
mod summary;

pub(crate) use difference::{Comparer, Difference};
use glam::Mat4;
pub(crate) use local_mean::LocalMean;
pub use summary::Summary;
pub(crate) use summary::{STATISTICS, Statistic, Summaries, Summariser};

use crate::Result;
use crate::engine::{Engine, State};
use crate::gpu::{Bindings, Buffer, Readback, Recorder, Shader, Source, shared_struct, wgsl};
use crate::grid::{Domain, Grid, Lattice};

const PASS: &str = "analysis";
const LANES: u32 = 256;

/// A grid over an engine's particles for someone who only looks. It is kept between uses, and
/// made anew when the particles' buffers, the world or the cells change.
#[derive(Debug, Default)]
pub(crate) struct ObserverGrid(Option<(State, (Domain, Lattice), Grid)>);

impl ObserverGrid {
    /// Records a rebuild of the grid as part of `pass`. At the rule's radius, it is the step's grid.
    pub(crate) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        radius: f32,
        pass: &'static str,
    ) -> Result<&Grid> {
        let (gpu, state, setup) = (engine.gpu(), engine.state(), engine.setup());
        let shape = (setup.world.domain(), setup.lattice(gpu, radius, state.count)?);
        let kept = match self.0.take().filter(|kept| kept.0.is(state) && kept.1 == shape) {
            Some(kept) => kept,
            None => (state.clone(), shape, Grid::on(gpu, state.points(), shape.0, shape.1)?),
        };
        let (.., grid) = self.0.insert(kept);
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

/// Sixteen sums for each of an engine's worlds. `wgsl/analysis/reduce.wgsl` finds them.
#[derive(Debug)]
struct Sums<'a> {
    engine: &'a Engine,
    shader: Shader,
    sizes: Buffer,
    wholes: Buffer,
}

impl<'a> Sums<'a> {
    /// A shader that can read the engine's particles and laws.
    fn shader(engine: &Engine) -> Shader {
        State::shader(engine.state().layout).with(wgsl!("engine/step_params.wgsl"))
    }

    /// Records the sum of the `term` in `source`. `work` is the most that one term can take.
    fn record(
        recorder: &mut Recorder<'_>,
        engine: &'a Engine,
        (shader, source): (Shader, Source),
        bindings: &Bindings<'_>,
        work: f64,
    ) -> Result<Self> {
        let (gpu, worlds) = (engine.gpu(), engine.setup().worlds);
        let per_world = engine.state().count / worlds;
        let parts = per_world.div_ceil(LANES).max(1);
        let [partial, wholes] =
            [parts * worlds, worlds].map(|count| gpu.buffer("sums", size_of::<Mat4>() as u64 * u64::from(count)));
        let (sizes, step_params) =
            (gpu.shared(Sizes { per_world, parts, worlds }), gpu.shared(engine.setup().step_params));
        let own = [("sizes", &sizes), ("parts", &partial), ("wholes", &wholes), ("step_params", &step_params)];
        let bindings = [bindings, &own, &engine.state().to_read()].concat();
        let shader = shader.with(wgsl!("analysis/reduce.wgsl")).with(source);
        for (entry, groups, work) in [("parts_sum", parts * worlds, work), ("wholes_sum", worlds, 0.0)] {
            recorder.run(PASS, [&gpu.dispatch(&shader, entry, &bindings, groups * LANES)?.with_work(work)]);
        }
        Ok(Self { engine, shader, sizes, wholes })
    }

    fn fetch(&self, recorder: &mut Recorder<'_>) -> Readback<Mat4> {
        Readback::start(self.engine.gpu(), recorder, self.wholes.raw(), self.engine.setup().worlds as usize)
    }
}
