//! The statistics of a world at one moment. `docs/analysis.md` defines them.

use glam::Mat4;

use super::{ObserverGrid, PASS, Reducer, Sums};
use crate::Result;
use crate::engine::Engine;
use crate::gpu::{Buffer, Gpu, Pending, Recorder, shared_struct, wgsl};
use crate::grid::Grid;

/// The cost of a candidate when all neighbours are linked, which is the worst case. An H200 takes about 4.7 units.
const NEIGHBOUR_WORK: f64 = 5.0;

/// The statistics of the particles at one moment. With no particles, all are zero.
///
/// If the particles are too crowded to visit in bounded time, `neighbours` and the fields after it are NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many particles there are.
    pub particles: u32,
    /// The mean length of the velocity.
    pub mean_speed: f64,
    /// The length of the mean unit velocity. It is 1 if all particles move the same way. A particle at rest adds
    /// zero.
    pub polarisation: f64,
    /// The mean number of others within the rule's radius.
    pub neighbours: f64,
    /// The length of the mean of `outward × heading`: 1 if all circle the centre of mass one way.
    pub milling: f64,
    /// The mean distance to the nearest neighbour, over the particles that have one within the radius.
    pub nearest: f64,
    /// How many groups of linked particles are large enough to be clusters.
    pub clusters: f64,
    /// The fraction of the particles that are in a cluster.
    pub clustered: f64,
    /// The fraction of the links that would last for `analysis.horizon` steps, if every particle kept its velocity.
    pub stability: f64,
    /// The fraction of the links that join two particles of the same type.
    pub segregation: f64,
}

shared_struct! {
    /// `Linking` in `wgsl/analysis/groups.wgsl`.
    struct Linking {
        distance: f32,
        min_members: u32,
        horizon: f32,
    }
}

/// Computes [`Summary`]s on the GPU. It keeps its buffers between calls.
#[derive(Debug, Default)]
pub(crate) struct Summariser {
    grid: ObserverGrid,
    groups: Option<(u32, Buffer)>,
}

/// A pending readback of one summary for each world.
pub(crate) type Summaries = Pending<Vec<Summary>>;

impl Summariser {
    /// Records only the count, the mean speed and the polarisation, which need no grid.
    pub(crate) fn record_motion_only(recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Summaries> {
        let sums = record_motion_sums(recorder, &Reducer::new(engine))?.fetch(recorder);
        Ok(summaries(engine.gpu(), [sums], false))
    }

    pub(crate) fn record(&mut self, recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Summaries> {
        let gpu = engine.gpu();
        let count = engine.state().count;
        let setup = engine.setup();
        let reducer = Reducer::new(engine);
        let motion = record_motion_sums(recorder, &reducer)?;
        let grid = self.grid.record(recorder, engine, engine.observation_radius(), PASS)?;
        let cached = self.groups.take().filter(|(length, _)| *length == count);
        let entry = cached.unwrap_or_else(|| (count, gpu.buffer("groups", 8 * u64::from(count))));
        let (_, groups) = &*self.groups.insert(entry);
        let analysis = &setup.settings.analysis;
        let linking = gpu.shared(Linking {
            distance: analysis.link as f32 * engine.observation_radius(),
            min_members: analysis.cluster,
            horizon: analysis.horizon as f32 * setup.step_params.dt,
        });
        let bindings =
            [grid.bindings(), [("groups", groups), ("linking", &linking), ("motions", &motion.totals)]].concat();
        let shader = Grid::with_walk(reducer.shader(), setup.world.domain()).with(wgsl!("analysis/groups.wgsl"));

        recorder.run(PASS, [&gpu.dispatch(&shader, "groups_reset", &bindings, count)?]);
        let work = NEIGHBOUR_WORK * grid.max_candidates();
        let neighbour_sums =
            reducer.record(recorder, (shader.clone(), wgsl!("analysis/neighbour_sums.wgsl")), &bindings, work)?;
        recorder.run(PASS, [&gpu.dispatch(&shader, "members_count", &bindings, count)?]);
        let clusters = reducer.record(recorder, (shader, wgsl!("analysis/clusters.wgsl")), &bindings, 0.0)?;
        let sums = [&motion, &neighbour_sums, &clusters].map(|sums| sums.fetch(recorder));
        Ok(summaries(gpu, sums, setup.radius().is_some()))
    }

    /// A summary of each world, as it is after everything submitted so far.
    pub(crate) async fn read(&mut self, engine: &Engine) -> Result<Vec<Summary>> {
        engine.gpu().submit(|recorder| self.record(recorder, engine))?.receive().await
    }
}

fn record_motion_sums(recorder: &mut Recorder<'_>, reducer: &Reducer<'_>) -> Result<Sums> {
    reducer.record(recorder, (reducer.shader(), wgsl!("analysis/motion.wgsl")), &[], 0.0)
}

/// Turns the sums into a summary of each world. `sums` holds the motion sums, followed by the neighbour sums and
/// the cluster sums if they were recorded. The `term` functions in `wgsl/analysis` describe their layouts.
fn summaries(gpu: &Gpu, sums: impl IntoIterator<Item = Pending<Vec<Mat4>>>, has_neighbours: bool) -> Summaries {
    Pending::all(gpu, sums).map(move |sums| {
        let summary = |world: usize| {
            let sums_of = |pass: usize| sums.get(pass).map_or(Mat4::NAN, |sums| sums[world]).as_dmat4();
            let motion = sums_of(0);
            // This sum counts the particles whose search for neighbours was cut short.
            let is_complete = sums_of(1).x_axis.w == 0.0;
            let neighbour_sums = if is_complete { sums_of(1) } else { glam::DMat4::NAN };
            let clusters = if is_complete { sums_of(2) } else { glam::DMat4::NAN };
            let particles = motion.w_axis.element_sum();
            let count = particles.max(1.0);
            let links = neighbour_sums.y_axis.x.max(1.0);
            Summary {
                particles: particles as u32,
                mean_speed: motion.x_axis.w / count,
                polarisation: (motion.x_axis.truncate().length() / count).min(1.0),
                neighbours: if has_neighbours { neighbour_sums.x_axis.x / count } else { 0.0 },
                milling: neighbour_sums.z_axis.length() / count,
                nearest: neighbour_sums.x_axis.y / neighbour_sums.x_axis.z.max(1.0),
                clusters: clusters.x_axis.x,
                clustered: clusters.x_axis.y / count,
                stability: neighbour_sums.y_axis.y / links,
                segregation: neighbour_sums.y_axis.z / links,
            }
        };
        (0..sums[0].len()).map(summary).collect()
    })
}
