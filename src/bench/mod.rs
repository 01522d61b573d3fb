//! Standard workloads, timed and checked against the CPU. `docs/performance.md` defines them and the method.

mod networks;

use serde_json::{Value as Json, json};
use web_time::Instant;

use crate::analysis::Summariser;
use crate::engine::reference;
use crate::gpu::Recorder;
use crate::keys::choices;
use crate::random::Mulberry32;
use crate::rule::RuleKind;
use crate::runner::Timings;
use crate::settings::SortMethod;
use crate::simulation::{AssetCache, Pacer};
use crate::sort::Pairs;
use crate::{Error, Gpu, Particle, Renderer, Result, Scene, Simulation, Sort, Value};

const WARM_UP: u64 = 50;
/// The number of sorts, frames or analyses in one submission.
const REPEATS_PER_SUBMISSION: u64 = 10;
/// The number of steps that a flock runs before its frames or its statistics are timed.
const SETTLING_STEPS: u64 = 600;
/// The maximum number of pairs that the CPU reference tests. It still checks at least `MIN_CHECKED_PARTICLES`.
const MAX_CHECKED_PAIRS: usize = 20_000_000;
const MIN_CHECKED_PARTICLES: usize = 16;
const USER_BOIDS: &str = include_str!("../../examples/rules/boids.wgsl");
const USER_BOIDS_KEYS: &str = "rule.separation = 0.003125\nrule.alignment = 12\nrule.cohesion = 16
sliders = { separation = [0, 1], alignment = [0, 24], cohesion = [0, 60] }";
const EMITTER_FORCES: &str = "world.boundary = 'open'\nrule.kind = 'none'
forces = { gravity = [0, -0.1], wind = [0.2, 0], wind_period = 3 }
attractor = [{ position = [0.5, 1], strength = 0.1 }, { position = [1.5, 1], strength = -0.05 }]";

choices! {
    /// What to time.
    pub enum Workload {
        /// Boids in a wrapped square, with 57 neighbours each at first.
        Boids = "boids",
        /// Particle Life of 6 types, in the same square.
        Life = "life",
        /// The FLAME GPU benchmark, in an open cube.
        Circles = "circles",
        /// A liquid at rest density in the same square, with the same number of neighbours.
        Fluid = "fluid",
        /// The boids again, under the default learned rule.
        Learned = "learned",
        /// The same square, under untrained perceptrons of the default shape.
        Perceptrons = "perceptrons",
        /// The two passes and the 66-128-18 network of a growing organism, on evenly spread particles.
        Grow = "grow",
        /// The boids again, written as a user's rule.
        Wgsl = "wgsl",
        /// The boids again, with half of them in 1% of the world.
        Clump = "clump",
        /// A full pool under gravity, wind and two attractors.
        Emitters = "emitters",
        /// The statistics of settled boids, clusters and all.
        Analysis = "analysis",
        /// A stable sort of random 32-bit keys with 32-bit values.
        Sort = "sort",
        /// A 1920x1080 frame of settled boids, with trails and bloom.
        Frame = "frame",
        /// A forward pass of an 11-64-64-2 field and an Euler step, for every particle.
        Field = "field",
        /// An optimiser step of that network, with `particles` as the batch.
        TrainField = "train-field",
    }
}

/// A workload and its size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Bench {
    /// What to time.
    pub workload: Workload,
    /// How many particles, keys or samples there are.
    pub particles: u32,
    /// How many steps, sorts or frames to time.
    pub steps: u64,
    /// The neighbours that each particle has at first, which sets the size of the square.
    pub neighbours: u32,
}

/// What a benchmark measured.
#[derive(Clone, Debug)]
pub struct Report(Json);

impl Report {
    /// The wall time of one step, sort or frame: the median of three runs.
    pub fn ms_per_step(&self) -> f64 {
        self.0["ms_per_step"].as_f64().unwrap_or(f64::NAN)
    }

    /// Every figure, as the JSON object that `flockfield bench --json` prints.
    pub fn to_json(&self) -> String {
        self.0.to_string()
    }
}

impl Bench {
    /// The workload at its standard size.
    pub fn new(workload: Workload) -> Self {
        let particles = if workload == Workload::TrainField { 1024 } else { 1_000_000 };
        let steps = match workload {
            Workload::Circles => 200,
            Workload::Perceptrons | Workload::Grow => 20,
            _ => 600,
        };
        Self { workload, particles, steps, neighbours: 57 }
    }

    /// Runs the benchmark, and waits for it. The device should have no other work.
    pub fn run(&self, gpu: &Gpu) -> Result<Report> {
        let Self { particles: count, steps, .. } = *self;
        if count == 0 || steps == 0 || self.neighbours == 0 {
            return Err(Error::input("bench", "the particles, the steps and the neighbours must each be at least 1"));
        }
        let measurements = match self.workload {
            Workload::Sort => sort(gpu, count, steps)?,
            Workload::Field => networks::field(gpu, count, steps)?,
            Workload::TrainField => networks::train_field(gpu, count, steps)?,
            Workload::Perceptrons => networks::perceptrons(gpu, self.scene(count)?, steps)?,
            Workload::Grow => networks::grow(gpu, count, self.neighbours, steps)?,
            Workload::Frame => frame(gpu, &self.scene(count)?, steps)?,
            Workload::Analysis => analysis(gpu, &self.scene(count)?, steps)?,
            Workload::Clump => {
                let scene = self.scene(count)?;
                let particles = clumped(gpu, &scene)?;
                simulate(gpu, &scene, |scene| Simulation::with_particles(gpu, scene, &particles), steps, 1e-4)?
            }
            _ => {
                let cache = AssetCache::default();
                simulate(gpu, &self.scene(count)?, |scene| Simulation::with_cache(gpu, scene, &cache), steps, 1e-4)?
            }
        };
        let workload =
            json!({ "workload": self.workload.name(), "adapter": gpu.name(), "particles": count, "steps": steps });
        Ok(Report(merged(workload, measurements)))
    }

    fn scene(&self, count: u32) -> Result<Scene> {
        let count = f64::from(count);
        // This side gives each particle `neighbours` others within the default radius of 1/32.
        let side = (count * std::f64::consts::PI / f64::from(self.neighbours)).sqrt() / 32.0;
        let square = format!("world.size = [{side}, {side}]\nmotion.max_speed = 0.25");
        let keys = match self.workload {
            Workload::Circles => {
                let side = count.cbrt();
                format!(
                    "world = {{ size = [{side}, {side}, {side}], boundary = 'open' }}\nrule.kind = 'circles'\nmotion.dt = 1"
                )
            }
            Workload::Fluid => {
                let spacing = (std::f64::consts::PI / f64::from(self.neighbours)).sqrt().clamp(0.05, 1.0);
                format!("{square}\nrule = {{ kind = 'fluid', spacing_fraction = {spacing} }}")
            }
            Workload::Life => format!("{square}\nrule.kind = 'life'\nmotion.friction = 0.75"),
            Workload::Learned | Workload::Perceptrons => {
                format!("{square}\nmotion.min_speed = 0.1\nrule.kind = 'learned'")
            }
            Workload::Wgsl => format!(
                "{square}\nmotion.min_speed = 0.1\nrule.kind = 'wgsl'\nrule.source = {}\n{USER_BOIDS_KEYS}",
                Value::from(USER_BOIDS)
            ),
            Workload::Emitters => format!(
                "{EMITTER_FORCES}\nemitter = [{{ burst = {}, life = [4, 40] }}, {{ rate = {} }}]",
                count.min(1e8),
                count / 4.0
            ),
            _ => format!("{square}\nmotion.min_speed = 0.1\nview.trails = 6"),
        };
        Scene::parse_as(&format!("particles.count = {count}\n{keys}"), "bench")
    }
}

/// Merges the fields of two JSON objects.
fn merged(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// Rounds milliseconds to the nearest nanosecond.
fn rounded(ms: f64) -> f64 {
    (ms * 1e6).round() / 1e6
}

/// The mean milliseconds of each pass, as a JSON object.
fn passes(timings: Timings) -> Result<Json> {
    Ok(timings.finish()?.into_iter().map(|(name, ms)| (name, rounded(ms))).collect())
}

/// Returns the wall time of `work` in milliseconds, divided by `repeats`. It is the median of three runs. Each run
/// is set up by `prepare`, which is not timed, and ends when the device is idle.
fn timed<T>(
    gpu: &Gpu,
    repeats: u64,
    prepare: impl Fn() -> Result<T>,
    mut work: impl FnMut(&mut T) -> Result<()>,
) -> Result<f64> {
    let mut times = [0.0; 3];
    for time in &mut times {
        let mut prepared = prepare()?;
        gpu.wait()?;
        let start = Instant::now();
        work(&mut prepared)?;
        gpu.wait()?;
        *time = rounded(start.elapsed().as_secs_f64() * 1e3 / repeats as f64);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[1])
}

/// Measures the wall time of `steps` steps, and then the time of each pass. It also returns the simulation after
/// those steps.
fn time_steps(gpu: &Gpu, open: impl Fn() -> Result<Simulation>, steps: u64) -> Result<(Json, Simulation)> {
    open()?.run(WARM_UP.min(steps))?;
    let ms_per_step = timed(gpu, steps, &open, |simulation| simulation.run(steps))?;

    // The passes are timed in a run of their own, since timestamps cost a little.
    let mut simulation = open()?;
    let mut timings = Timings::new(gpu, None);
    let mut pacer = Pacer::new();
    while simulation.steps() < steps {
        let left = steps - simulation.steps();
        pacer.submit(&mut simulation, left, timings.profiler.as_mut())?;
        timings.collect()?;
    }
    pacer.finish(gpu)?;
    Ok((json!({ "ms_per_step": ms_per_step, "passes_ms": passes(timings)? }), simulation))
}

/// Times a scene under each sort, and checks one step against the CPU reference.
///
/// `open` starts a simulation of a scene. `tolerance` is the largest velocity error that rounding can explain.
fn simulate(
    gpu: &Gpu,
    scene: &Scene,
    open: impl Fn(&Scene) -> Result<Simulation>,
    steps: u64,
    tolerance: f64,
) -> Result<Json> {
    let memory_before = gpu.memory();
    let simulation = open(scene)?;
    let memory = gpu.memory() - memory_before;
    let first = simulation.summary()?;
    drop(simulation);

    let mut sorts = json!({});
    if scene.settings().rule.sees_neighbours() {
        for sort in [SortMethod::Counting, SortMethod::Radix] {
            let scene = scene.with(&[("grid.sort".to_owned(), sort.into())])?;
            sorts[sort.name()] = time_steps(gpu, || open(&scene), steps)?.0;
        }
    }
    let (times, mut simulation) = time_steps(gpu, || open(scene), steps)?;
    let last = simulation.summary()?;

    let before = simulation.particles()?;
    simulation.run(1)?;
    let max_checked = (MAX_CHECKED_PAIRS / before.len().max(1)).max(MIN_CHECKED_PARTICLES);
    let stride = before.len().div_ceil(max_checked).max(1);
    // A user rule has no CPU reference. This one implements boids, so the built-in rule's reference applies.
    let mut setup = simulation.engine().setup().clone();
    if setup.settings.rule.kind() == RuleKind::Wgsl {
        setup.rule = Scene::parse("rule.kind = 'boids'")?.settings().rule.to_rule().unwrap_or(setup.rule);
    }
    let error = reference::compare(&setup, steps, &before, &simulation.particles()?, stride)?;
    if error.velocity > tolerance || error.position > 1e-5 {
        log::warn!("the step differs from its CPU reference by more than rounding explains");
    }

    Ok(merged(
        times,
        json!({
            "neighbours_first": first.neighbours,
            "neighbours_last": last.neighbours,
            "alive_last": last.particles,
            "bytes_per_particle": (memory as f64 / before.len() as f64 * 10.0).round() / 10.0,
            "checked": before.len().div_ceil(stride),
            "velocity_error": error.velocity,
            "position_error": error.position,
            "sort_last": simulation.grid_shape().map(|grid| grid.sort.name()),
            "sorts": sorts,
        }),
    ))
}

/// After a warm-up, measures the wall time of `work`, and then the time of each pass.
fn repeat(gpu: &Gpu, repeats: u64, mut work: impl FnMut(&mut Recorder<'_>) -> Result<()>) -> Result<Json> {
    let mut run = |repeats: u64, timings: &mut Timings| {
        let mut running = std::collections::VecDeque::new();
        for first in (0..repeats).step_by(REPEATS_PER_SUBMISSION as usize) {
            let batch = |recorder: &mut Recorder<'_>| {
                (first..repeats.min(first + REPEATS_PER_SUBMISSION)).try_for_each(|_| work(recorder))
            };
            running.push_back(gpu.submit_indexed(timings.profiler.as_mut(), batch)?.1);
            if running.len() > 2 {
                gpu.poll(wgpu::PollType::Wait { submission_index: running.pop_front(), timeout: None })?;
            }
            timings.collect()?;
        }
        gpu.wait()
    };
    run(WARM_UP.min(repeats), &mut Timings::default())?;
    let ms_per_step = timed(gpu, repeats, || Ok(()), |()| run(repeats, &mut Timings::default()))?;
    let mut timings = Timings::new(gpu, None);
    run(repeats, &mut timings)?;
    Ok(json!({ "ms_per_step": ms_per_step, "passes_ms": passes(timings)? }))
}

fn sort(gpu: &Gpu, count: u32, repeats: u64) -> Result<Json> {
    gpu.check_fits(count.into(), 4, "keys")?;
    let mut random = Mulberry32::new(1);
    let keys: Vec<_> = (0..count).map(|_| random.bits()).collect();
    let mut order: Vec<_> = (0..count).collect();
    // As in the baseline, the sort writes to other buffers, so every repeat starts from the same random input.
    let unsorted = Pairs { keys: gpu.buffer_of("keys", &keys), values: gpu.buffer_of("values", &order) };
    let (sort, sorted) = Sort::copying(gpu, &unsorted, count)?;
    let measurements = repeat(gpu, repeats, |recorder| {
        sort.record(recorder);
        recorder.end_span();
        Ok(())
    })?;
    order.sort_by_key(|&index| keys[index as usize]);
    if gpu.read::<u32>(&sorted.values, order.len())? != order {
        return Err(Error::Device("the sort differs from a stable sort on the CPU".to_owned()));
    }
    Ok(merged(measurements, json!({ "checked": count })))
}

/// Returns the initial state, with every second particle moved into a central square whose side is a tenth of the
/// world's.
fn clumped(gpu: &Gpu, scene: &Scene) -> Result<Vec<Particle>> {
    let mut particles = Simulation::new(gpu, scene)?.particles()?;
    let side = scene.settings().world.size[0] as f32;
    for particle in particles.iter_mut().step_by(2) {
        for coordinate in &mut particle.position[..2] {
            *coordinate = 0.45 * side + 0.1 * *coordinate;
        }
    }
    Ok(particles)
}

fn analysis(gpu: &Gpu, scene: &Scene, repeats: u64) -> Result<Json> {
    let mut simulation = Simulation::new(gpu, scene)?;
    let mut summariser = Summariser::default();
    simulation.run(SETTLING_STEPS)?;
    let measurements =
        repeat(gpu, repeats, |recorder| summariser.record(recorder, simulation.engine()).map(|_| recorder.end_span()))?;
    Ok(merged(measurements, json!({ "neighbours_last": simulation.summary()?.neighbours })))
}

fn frame(gpu: &Gpu, scene: &Scene, frames: u64) -> Result<Json> {
    let mut simulation = Simulation::new(gpu, scene)?;
    let first = simulation.summary()?;
    simulation.run(SETTLING_STEPS)?;
    let mut renderer = Renderer::new(gpu, [1920, 1080])?;
    let measurements =
        repeat(gpu, frames, |recorder| simulation.draw(recorder, &mut renderer).map(|()| recorder.end_span()))?;
    Ok(merged(
        measurements,
        json!({ "neighbours_first": first.neighbours, "neighbours_last": simulation.summary()?.neighbours }),
    ))
}
