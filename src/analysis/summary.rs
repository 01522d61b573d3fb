//! The statistics of a world at one moment. `docs/analysis.md` defines them.

use glam::Mat4;

use super::{ObserverGrid, PASS, Sums};
use crate::Result;
use crate::engine::Engine;
use crate::gpu::{Buffer, Gpu, Readback, Recorder, shared_struct, wgsl};
use crate::grid::Grid;
use crate::settings::{KeyInfo, KeyKind, LARGE};

/// The work of counting a neighbour, and of joining its group if the two are linked.
const NEIGHBOUR_WORK: f64 = 6.0;

/// The statistics of the particles at one moment. With no particles, all are zero.
///
/// Where particles are too crowded to visit in bounded time, those from `neighbours` on are NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many particles there are.
    pub particles: u32,
    /// The mean length of the velocity.
    pub mean_speed: f64,
    /// The length of the mean unit velocity: 1 if all move one way. One at rest adds nothing.
    pub polarisation: f64,
    /// The mean number of others within the rule's radius.
    pub neighbours: f64,
    /// The length of the mean of `outward × heading`: 1 if all circle the centre of mass one way.
    pub milling: f64,
    /// The mean distance to the nearest other, among those that have one in sight.
    pub nearest: f64,
    /// How many groups of linked particles are large enough to be clusters.
    pub clusters: f64,
    /// The share of the particles that are in one.
    pub clustered: f64,
    /// The share of the links that would last, if every particle kept its velocity.
    pub stability: f64,
    /// The share of the links that join two of one type.
    pub segregation: f64,
}

/// A statistic's name in files, what it says, and how it is read.
pub(crate) type Statistic = (&'static str, &'static str, fn(&Summary) -> f64);

pub(crate) const STATISTICS: [Statistic; 10] = [
    ("particles", "How many are alive.", |summary| summary.particles.into()),
    ("mean_speed", "The mean length of the velocity.", |summary| summary.mean_speed),
    ("polarisation", "1 if all move the same way.", |summary| summary.polarisation),
    ("neighbours", "The mean number within the rule's radius.", |summary| summary.neighbours),
    ("milling", "1 if all circle the centre of mass the same way.", |summary| summary.milling),
    ("nearest", "The mean distance to the nearest other in sight.", |summary| summary.nearest),
    ("clusters", "Connected groups of linked particles that are large enough.", |summary| summary.clusters),
    ("clustered", "The share of the particles that are in a cluster.", |summary| summary.clustered),
    ("stability", "The share of the links that would last at the present velocities.", |summary| summary.stability),
    ("segregation", "The share of the links that join two of one type.", |summary| summary.segregation),
];

shared_struct! {
    /// `Linking` in `wgsl/analysis/groups.wgsl`.
    struct Linking {
        distance: f32,
        least: u32,
        horizon: f32,
    }
}

/// Works out [`Summary`]s.
#[derive(Debug, Default)]
pub(crate) struct Summariser {
    survey: ObserverGrid,
    groups: Option<(u32, Buffer)>,
}

/// A summary of each world, on its way to the host.
#[derive(Debug)]
pub(crate) struct Summaries {
    /// The sums of motion, and then of company and of clusters if those were asked for.
    sums: Vec<Readback<Mat4>>,
    sees: bool,
}

impl Summariser {
    pub(crate) fn params() -> Vec<KeyInfo> {
        vec![
            KeyInfo::number("analysis.link", 0.3, [0.001, 1.0], "Particles nearer than this, in radii, are linked."),
            KeyInfo::new(
                "analysis.cluster",
                KeyKind::Whole([1.0, 1e9]),
                "The fewest linked particles that make a cluster.",
            )
            .or(10)
            .useful(2.0, 200.0),
            KeyInfo::number("analysis.horizon", 10.0, [0.0, LARGE], "The steps for which a stable link would last.")
                .useful(0.0, 60.0),
        ]
    }

    /// Only the count, the speed and the polarisation, which need no grid.
    pub(crate) fn record_motion_only(recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Summaries> {
        Ok(Summaries { sums: vec![motion(recorder, engine)?.fetch(recorder)], sees: false })
    }

    pub(crate) fn record(&mut self, recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Summaries> {
        let (gpu, count, setup) = (engine.gpu(), engine.state().count, engine.setup());
        let motion = motion(recorder, engine)?;
        let grid = self.survey.record(recorder, engine, engine.observation_radius(), PASS)?;
        let kept = self.groups.take().filter(|kept| kept.0 == count);
        let (_, groups) =
            &*self.groups.insert(kept.unwrap_or_else(|| (count, gpu.buffer("groups", 8 * u64::from(count)))));
        let values = &setup.rule.values;
        let linking = gpu.shared(Linking {
            distance: values.float("analysis.link") * engine.observation_radius(),
            least: values.number("analysis.cluster") as u32,
            horizon: values.float("analysis.horizon") * setup.step_params.dt,
        });
        let bindings =
            [grid.bindings(), [("groups", groups), ("linking", &linking), ("motions", &motion.wholes)]].concat();
        let shader = Grid::with_walk(Sums::shader(engine), setup.world.domain()).with(wgsl!("analysis/groups.wgsl"));

        recorder.run(PASS, [&gpu.dispatch(&shader, "groups_reset", &bindings, count)?]);
        let work = NEIGHBOUR_WORK * grid.max_candidates();
        let neighbour_sums =
            Sums::record(recorder, engine, (shader.clone(), wgsl!("analysis/neighbour_sums.wgsl")), &bindings, work)?;
        recorder.run(PASS, [&gpu.dispatch(&shader, "members_count", &bindings, count)?]);
        let clusters = Sums::record(recorder, engine, (shader, wgsl!("analysis/clusters.wgsl")), &bindings, 0.0)?;
        let sums = [&motion, &neighbour_sums, &clusters].map(|sums| sums.fetch(recorder)).into();
        Ok(Summaries { sums, sees: setup.rule.radius().is_some() })
    }

    /// A summary of each world, as it is after everything submitted so far.
    pub(crate) async fn read(&mut self, engine: &Engine) -> Result<Vec<Summary>> {
        engine.gpu().submit(|recorder| self.record(recorder, engine))?.receive(engine.gpu()).await
    }
}

fn motion<'a>(recorder: &mut Recorder<'_>, engine: &'a Engine) -> Result<Sums<'a>> {
    Sums::record(recorder, engine, (Sums::shader(engine), wgsl!("analysis/motion.wgsl")), &[], 0.0)
}

impl Summaries {
    pub(crate) fn is_ready(&self) -> bool {
        self.sums.iter().all(Readback::is_ready)
    }

    pub(crate) async fn receive(self, gpu: &Gpu) -> Result<Vec<Summary>> {
        let mut sums = Vec::new();
        for readback in self.sums {
            sums.push(readback.receive(gpu).await?);
        }
        let summary = |world: usize| {
            let [motion, neighbour_sums, clusters] =
                [0, 1, 2].map(|pass| sums.get(pass).map_or(Mat4::NAN, |sums| sums[world]).as_dmat4());
            let [neighbour_sums, clusters] = [neighbour_sums, clusters]
                .map(|sums| if neighbour_sums.x_axis.w == 0.0 { sums } else { glam::DMat4::NAN });
            let particles = motion.w_axis.element_sum();
            let (count, links) = (particles.max(1.0), neighbour_sums.y_axis.x.max(1.0));
            Summary {
                particles: particles as u32,
                mean_speed: motion.x_axis.w / count,
                polarisation: (motion.x_axis.truncate().length() / count).min(1.0),
                neighbours: if self.sees { neighbour_sums.x_axis.x / count } else { 0.0 },
                milling: neighbour_sums.z_axis.length() / count,
                nearest: neighbour_sums.x_axis.y / neighbour_sums.x_axis.z.max(1.0),
                clusters: clusters.x_axis.x,
                clustered: clusters.x_axis.y / count,
                stability: neighbour_sums.y_axis.y / links,
                segregation: neighbour_sums.y_axis.z / links,
            }
        };
        Ok((0..sums[0].len()).map(summary).collect())
    }
}
