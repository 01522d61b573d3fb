//! Compares learned rules with the written rule that they imitate. Every force comes from the kernel of a real step.

use std::sync::Arc;

use glam::{DVec3, Vec3};
use web_time::Instant;

use super::{Encounter, ForceMap};
use crate::analysis::{Summariser, Summary};
use crate::engine::{Engine, Probe, Setup};
use crate::random::Mulberry32;
use crate::render::{Look, Picture, Renderer};
use crate::rule::learned::Learned;
use crate::simulation::AssetCache;
use crate::train::RuleWeights;
use crate::train::rule::teacher::{self, Neighbourhood};
use crate::{Error, Gpu, OnProgress, Particle, Progress, Result, Scene};

/// The width and height of a flock's picture, in pixels.
pub(super) const PICTURE_SIDE: u32 = 500;
const NEIGHBOURHOODS: usize = 2_000;
const DISTANCES: usize = 250;

/// The size of a comparison.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The most particles in each flock. A larger scene is scaled down at its own density. By default, 4,000.
    pub particles: u32,
    /// The steps in which the flocks settle. By default, 600.
    pub steps: u64,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { particles: 4000, steps: 600 }
    }
}

/// How a learned rule's outputs agree with the written rule's.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Agreement {
    /// `|learned - written| / |written|`, over all particles together.
    pub error: f64,
    /// The cosine of the angle between the two, over all particles together.
    pub cosine: f64,
    /// `|learned| / |written|`.
    pub size_ratio: f64,
}

/// Measurements of one rule, which do not depend on the other rules.
#[derive(Debug)]
#[non_exhaustive]
pub struct FlockReport {
    /// The statistics of its settled flock.
    pub summary: Summary,
    /// The wall time of one step, with [`Comparison::timed_particles`].
    pub ms_per_step: f64,
    /// How far the output is from rotating with the inputs, as a relative error.
    pub rotation_residual: f64,
    /// The mean output over neighbourhoods and their mirror images, divided by the typical output.
    pub drift: f64,
    /// The output toward a single neighbour that has the same velocity, at each of [`Comparison::distances`].
    pub pull: Vec<f64>,
    /// The force from such a neighbour, by where it is around the particle.
    pub force_map: ForceMap,
    /// A picture of its settled flock.
    pub picture: Picture,
}

/// How one learned rule compares with the written one.
#[derive(Debug)]
#[non_exhaustive]
pub struct LearnedReport {
    /// The name that it was given.
    pub name: String,
    /// In the order of [`Comparison::SETS`].
    pub agreements: [Agreement; 3],
    /// The measurements of this rule alone.
    pub flock: FlockReport,
}

/// Learned rules beside the written rule that they imitate.
#[derive(Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The particles in each flock.
    pub particles: u32,
    /// The particles that the steps were timed with.
    pub timed_particles: u32,
    /// The distances at which the pull was measured, in radii.
    pub distances: Vec<f64>,
    /// What the scene's own rule does.
    pub written: FlockReport,
    /// What each learned rule does.
    pub learned: Vec<LearnedReport>,
}

type FormatCell = fn(&FlockReport) -> String;

/// The inputs that every rule is measured with.
struct Trial<'a> {
    gpu: &'a Gpu,
    steps: u64,
    count: u32,
    /// The written rule's setup and the particle count for timing the steps.
    timed: (Setup, u32),
    neighbourhoods: Vec<Neighbourhood>,
    /// The precision of positions in the neighbourhoods. See [`teacher::grain`].
    grain: f32,
    /// Two particles at each distance, for the pull curve.
    pairs: Vec<Neighbourhood>,
    encounter: Encounter,
}

impl Agreement {
    fn of(found: &[Vec3], expected: &[Vec3]) -> Self {
        let products = |(a, b): (&Vec3, &Vec3)| {
            glam::vec4(a.distance_squared(*b), a.dot(*b), a.length_squared(), b.length_squared()).as_dvec4()
        };
        let sums: glam::DVec4 = found.iter().zip(expected).map(products).sum();
        let [squared_error, dot, found_squared, expected_squared] = sums.to_array();
        Self {
            error: (squared_error / expected_squared).sqrt(),
            cosine: dot / (found_squared * expected_squared).sqrt(),
            size_ratio: (found_squared / expected_squared).sqrt(),
        }
    }
}

impl Comparison {
    /// The particles that agreement is measured on: random neighbourhoods, the written rule's flock,
    /// and the learned rule's own.
    pub const SETS: [&str; 3] = ["scattered", "written_flock", "learned_flock"];

    /// Compares each of the named `rules` with the scene's own rule.
    pub async fn run(
        gpu: &Gpu,
        scene: &Scene,
        rules: &[(String, RuleWeights)],
        options: CompareOptions,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Self> {
        let CompareOptions { particles: count, steps } = options;
        let teacher = AssetCache::default().teacher(gpu, scene).await?;
        let seed = teacher.scene.settings().seed;
        let timed = if gpu.is_software() { count } else { 1_000_000 };
        let (setup, count) = teacher.setup(count, seed)?;
        let (large, timed_particles) = teacher.setup(timed, seed)?;
        let mut written = Engine::seeded(gpu, setup.clone(), count)?;
        written.run(steps).await?;

        let slots = written.state().read(gpu).await?;
        let speeds: Vec<_> =
            slots.iter().filter(|slot| slot.is_alive()).map(|slot| Vec3::from(slot.velocity).length()).collect();
        let neighbourhoods = teacher::scattered(&setup, &speeds, NEIGHBOURHOODS, &mut Mulberry32::stream(seed, 3, 0));
        let radius = setup.radius().unwrap_or_default();
        let distances = (0..DISTANCES).map(|index| (index as f64 + 0.5) / DISTANCES as f64);
        let mean_speed = speeds.iter().sum::<f32>() / speeds.len().max(1) as f32;
        let moving = |id, x| Particle { velocity: [0.0, mean_speed, 0.0], ..Particle::new(id, [x, 0.0, 0.0]) };
        let pairs = distances.clone().map(|q| vec![moving(0, 0.0), moving(1, q as f32 * radius)]).collect();
        let trial = Trial {
            gpu,
            steps,
            count,
            timed: (large.clone(), timed_particles),
            grain: teacher::grain(&setup, NEIGHBOURHOODS),
            neighbourhoods,
            pairs,
            encounter: Encounter { speed: mean_speed, ..Encounter::default() },
        };

        let mut learned = Vec::new();
        for (name, RuleWeights(rule)) in rules {
            if !on_progress(Progress::new("rules", learned.len() as u64, rules.len() as u64)) {
                return Err(Error::Cancelled);
            }
            if rule.particle_types() != setup.rule.species().unwrap_or(1) {
                let types = crate::text::counted(rule.particle_types(), "type");
                return Err(Error::input(name, format!("these weights have {types}, and the scene's rule does not")));
            }
            let with_learned_rule = |setup: &Setup| {
                let rule = Learned::new(rule.clone(), setup.world.axes);
                rule.map(|rule| setup.with_rule(Arc::new(rule))).map_err(|error| Error::input(name, error.cause))
            };
            learned.push(
                trial.compare_learned(name, &written, &with_learned_rule(&setup)?, &with_learned_rule(&large)?).await?,
            );
        }
        let written = trial.measure_flock(written, &large).await?;
        Ok(Self { particles: count, timed_particles, distances: distances.collect(), written, learned })
    }

    /// A figure with each flock's picture and force map, the pull curves and the table.
    pub fn figure(&self) -> Picture {
        super::plots::comparison_plot(self)
    }

    /// Each row's label, and a cell for the written rule and for each learned one.
    pub fn table(&self) -> Vec<(String, Vec<String>)> {
        let mut rows = Vec::new();
        for (set, set_name) in ["scattered", "written flock", "own flock"].into_iter().enumerate() {
            let read = |agreement: Agreement| [agreement.error, agreement.cosine, agreement.size_ratio];
            for (index, measure) in ["relative error", "cosine", "size ratio"].into_iter().enumerate() {
                let cells = self.learned.iter().map(|report| format!("{:.4}", read(report.agreements[set])[index]));
                rows.push((format!("{measure}, {set_name}"), [String::new()].into_iter().chain(cells).collect()));
            }
        }
        let cost = format!("ms a step, {}", crate::text::counted(self.timed_particles, "particle"));
        let measures: [(&str, FormatCell); 7] = [
            ("polarisation", |flock| format!("{:.3}", flock.summary.polarisation)),
            ("neighbours", |flock| format!("{:.1}", flock.summary.neighbours)),
            ("mean speed", |flock| format!("{:.4}", flock.summary.mean_speed)),
            ("nearest neighbour", |flock| format!("{:.5}", flock.summary.nearest)),
            ("rotation residual", |flock| format!("{:.1e}", flock.rotation_residual)),
            ("drift", |flock| format!("{:.1e}", flock.drift)),
            (&cost, |flock| format!("{:.3}", flock.ms_per_step)),
        ];
        let flocks = || [&self.written].into_iter().chain(self.learned.iter().map(|report| &report.flock));
        rows.extend(measures.map(|(label, cell)| (label.to_owned(), flocks().map(cell).collect())));
        rows
    }
}

impl Trial<'_> {
    /// An engine under `setup` that starts from the written rule's initial state.
    fn start(&self, written: &Setup, setup: &Setup, count: u32) -> Result<Engine> {
        let seeded = Engine::seeded(self.gpu, written.clone(), count)?;
        let fork = seeded.prepare_fork(None, setup.clone(), None)?;
        self.gpu.submit(|recorder| Ok(fork.commit(recorder)))
    }

    /// Runs a learned rule from the written rule's initial state, and compares the two rules' outputs.
    async fn compare_learned(
        &self,
        name: &str,
        written: &Engine,
        setup: &Setup,
        large: &Setup,
    ) -> Result<LearnedReport> {
        let gpu = self.gpu;
        let teacher = written.setup();
        let mut learned_engine = self.start(teacher, setup, self.count)?;
        learned_engine.run(self.steps).await?;
        let agreement_on = async |engine: &Engine| {
            let ask = async |setup| Probe::new(gpu, setup, engine.state(), self.steps)?.read(gpu).await;
            Ok::<_, Error>(Agreement::of(&ask(setup).await?, &ask(teacher).await?))
        };
        let scattered = Agreement::of(
            &teacher::ask(gpu, setup, &self.neighbourhoods).await?,
            &teacher::ask(gpu, teacher, &self.neighbourhoods).await?,
        );
        let agreements = [scattered, agreement_on(written).await?, agreement_on(&learned_engine).await?];
        Ok(LearnedReport { name: name.to_owned(), agreements, flock: self.measure_flock(learned_engine, large).await? })
    }

    /// Measures one rule. `settled` has already run under that rule, and `large` is its setup for timing.
    async fn measure_flock(&self, mut settled: Engine, large: &Setup) -> Result<FlockReport> {
        let gpu = self.gpu;
        let setup = settled.setup().clone();
        // Evaluates the rule on every neighbourhood, after transforming its positions and velocities.
        let outputs_after = async |transform: &dyn Fn(DVec3) -> DVec3| {
            let apply = |vector: [f32; 3]| transform(Vec3::from(vector).as_dvec3()).as_vec3();
            let snap = |position: Vec3| (position / self.grain).round() * self.grain;
            let transform_particle = |particle: &Particle| Particle {
                position: snap(apply(particle.position)).into(),
                velocity: apply(particle.velocity).into(),
                ..*particle
            };
            let transform_all = |particles: &Neighbourhood| particles.iter().map(transform_particle).collect();
            let neighbourhoods: Vec<Neighbourhood> = self.neighbourhoods.iter().map(transform_all).collect();
            teacher::ask(gpu, &setup, &neighbourhoods).await
        };
        // The angle is that of a 3-4-5 triangle, so the offsets from `teacher::scattered` rotate exactly.
        let rotate = |v: DVec3| {
            let flat = glam::dvec3(0.6 * v.x - 0.8 * v.y, 0.8 * v.x + 0.6 * v.y, v.z);
            if setup.world.axes == 2 {
                flat
            } else {
                glam::dvec3(flat.x, 0.6 * flat.y - 0.8 * flat.z, 0.8 * flat.y + 0.6 * flat.z)
            }
        };
        let outputs = outputs_after(&|v| v).await?;
        let rotated = outputs_after(&rotate).await?;
        let mirrored = outputs_after(&|v| -v).await?;
        let expected: Vec<_> = outputs.iter().map(|output| rotate(output.as_dvec3()).as_vec3()).collect();
        let sum_of_squares: f64 = outputs.iter().map(|output| f64::from(output.length_squared())).sum();
        let rms = (sum_of_squares / outputs.len() as f64).sqrt();
        let bias =
            outputs.iter().zip(&mirrored).map(|(a, b)| (a + b).as_dvec3()).sum::<DVec3>() / (2 * outputs.len()) as f64;

        let mut timed = self.start(&self.timed.0, large, self.timed.1)?;
        let steps = if gpu.is_software() { 20 } else { 200 };
        timed.run(1).await?;
        let start_time = Instant::now();
        timed.run(steps).await?;
        let ms_per_step = 1e3 * start_time.elapsed().as_secs_f64() / steps as f64;

        let mut look = Look::new(&setup.settings.view);
        look.pose.zoom = 1.0;
        Ok(FlockReport {
            summary: Summariser::default().read(&settled).await?[0],
            ms_per_step,
            rotation_residual: Agreement::of(&rotated, &expected).error,
            drift: bias.length() / rms,
            pull: teacher::ask(gpu, &setup, &self.pairs).await?.into_iter().map(|output| output.x.into()).collect(),
            force_map: ForceMap::of_rule(gpu, &setup, self.encounter).await?,
            picture: super::render_with_trails(&mut settled, &mut Renderer::new(gpu, [PICTURE_SIDE; 2])?, &look)
                .await?,
        })
    }
}
