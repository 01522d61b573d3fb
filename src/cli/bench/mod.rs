//! `flockfield bench`. `docs/performance.md` defines the workloads and the method.

mod networks;

use std::time::Instant;

use serde_json::{Value as Json, json};

use super::timings::{Timings, rounded};
use super::{at_least_one, print, say, with};
use crate::analysis::Summariser;
use crate::engine::reference;
use crate::gpu::Recorder;
use crate::random::Mulberry32;
use crate::rule::{Tuned, UserRule};
use crate::simulation::{AssetCache, Pacer};
use crate::sort::Pairs;
use crate::{Error, Gpu, Particle, Renderer, Result, Scene, Simulation, Sort, Value};

const WARM_UP: u64 = 50;
/// The sorts, frames or analyses in one submission.
const REPEATS_AT_ONCE: u64 = 10;
/// The steps that a flock runs before its frames are timed.
const SETTLING: u64 = 600;
/// The pairs that the CPU twin may look at, and the fewest particles that it checks all the same.
const CHECKED_PAIRS: usize = 20_000_000;
const FEWEST_CHECKED: usize = 16;
const USER_BOIDS: &str = include_str!("../../../examples/rules/boids.wgsl");
const USER_BOIDS_KEYS: &str = "rule.separation = 0.003125\nrule.alignment = 12\nrule.cohesion = 16
sliders = { separation = [0, 1], alignment = [0, 24], cohesion = [0, 60] }";
const WEATHER: &str = "world.boundary = 'open'\nrule.kind = 'none'
forces = { gravity = [0, -0.1], wind = [0.2, 0], wind_period = 3 }
attractor = [{ position = [0.5, 1], strength = 0.1 }, { position = [1.5, 1], strength = -0.05 }]";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Workload {
    /// Boids in a wrapped square, with 57 neighbours each at first
    Boids,
    /// Particle Life of 6 types, in the same square
    Life,
    /// The FLAME GPU benchmark, in an open cube
    Circles,
    /// The boids again, under the default learned rule
    Learned,
    /// The boids again, written as a user's rule
    Wgsl,
    /// The boids again, with half of them in 1% of the world
    Clump,
    /// A full pool under gravity, wind and two attractors
    Emitters,
    /// The statistics of settled boids, clusters and all
    Analysis,
    /// A stable sort of random 32-bit keys with 32-bit values
    Sort,
    /// A 1920x1080 frame of settled boids, with trails and bloom
    Frame,
    /// A forward pass of an 11-64-64-2 field and an Euler step, for every particle
    Field,
    /// An optimiser step of that network, with --particles as the batch
    TrainField,
}

#[derive(Debug, clap::Args)]
pub(super) struct Bench {
    workload: Workload,

    /// How many particles, keys or samples [default: 1M, or 1024 for train-field]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u32>)]
    particles: Option<u32>,

    /// How many steps, sorts or frames to time [default: 600, or 200 for circles]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u64>)]
    steps: Option<u64>,

    /// The neighbours that each particle has at first, which sets the size of the square
    #[arg(long, value_name = "N", default_value = "57", value_parser = at_least_one::<u32>)]
    neighbours: u32,
    /// Use none of the device's optional features
    #[arg(long)]
    portable: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub(super) fn run(self) -> Result<()> {
        let gpu = Gpu::open_with(!self.portable)?;
        let count = self.particles.unwrap_or(if self.workload == Workload::TrainField { 1024 } else { 1_000_000 });
        let steps = self.steps.unwrap_or(if self.workload == Workload::Circles { 200 } else { 600 });
        let figures = match self.workload {
            Workload::Sort => sort(&gpu, count, steps)?,
            Workload::Field => networks::field(&gpu, count, steps)?,
            Workload::TrainField => networks::train_field(&gpu, count, steps)?,
            Workload::Frame => frame(&gpu, &self.scene(count)?, steps)?,
            Workload::Analysis => analysis(&gpu, &self.scene(count)?, steps)?,
            Workload::Clump => {
                let scene = self.scene(count)?;
                let particles = clumped(&gpu, &scene)?;
                simulate(&gpu, || Simulation::with_particles(&gpu, &scene, &particles), steps, 1e-4)?
            }
            _ => {
                let (scene, cache) = (self.scene(count)?, AssetCache::default());
                simulate(&gpu, || Simulation::with_cache(&gpu, &scene, None, &cache), steps, 1e-4)?
            }
        };
        let name = clap::ValueEnum::to_possible_value(&self.workload).map(|value| value.get_name().to_owned());
        let report =
            with(json!({ "workload": name, "adapter": gpu.name(), "particles": count, "steps": steps }), figures);
        if self.json {
            return print(report);
        }
        let plain = |value: &Json| {
            value.as_str().map_or_else(
                || value.to_string().replace(['"', '{', '}'], "").replace(',', ", ").replace(':', " "),
                str::to_owned,
            )
        };
        let lines = report.as_object().into_iter().flatten().map(|(key, value)| format!("{key:29}{}", plain(value)));
        print(lines.collect::<Vec<_>>().join("\n"))
    }

    fn scene(&self, count: u32) -> Result<Scene> {
        let count = f64::from(count);
        let side = (count * std::f64::consts::PI / f64::from(self.neighbours)).sqrt() / 32.0;
        let square = format!("world.size = [{side}, {side}]\nmotion.max_speed = 0.25");
        let keys = match self.workload {
            Workload::Circles => {
                let side = count.cbrt();
                format!(
                    "world = {{ size = [{side}, {side}, {side}], boundary = 'open' }}\nrule.kind = 'circles'\nmotion.dt = 1"
                )
            }
            Workload::Life => format!("{square}\nrule.kind = 'life'\nmotion.friction = 0.75"),
            Workload::Learned => format!("{square}\nmotion.min_speed = 0.1\nrule.kind = 'learned'"),
            Workload::Wgsl => format!(
                "{square}\nmotion.min_speed = 0.1\nrule.kind = 'wgsl'\nrule.source = {}\n{USER_BOIDS_KEYS}",
                Value::from(USER_BOIDS)
            ),
            Workload::Emitters => format!(
                "{WEATHER}\nemitter = [{{ burst = {}, life = [4, 40] }}, {{ rate = {} }}]",
                count.min(1e8),
                count / 4.0
            ),
            _ => format!("{square}\nmotion.min_speed = 0.1\nview.trails = 6"),
        };
        Scene::parse_as(&format!("particles.count = {count}\n{keys}"), "bench")
    }
}

/// Wall milliseconds for each of `repeats`, from the first submission until the device is idle: the
/// median of three runs, each of which `prepare` sets up.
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
        let began = Instant::now();
        work(&mut prepared)?;
        gpu.wait()?;
        *time = rounded(began.elapsed().as_secs_f64() * 1e3 / repeats as f64);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[1])
}

/// `tolerance` is the error in velocity that rounding explains.
fn simulate(gpu: &Gpu, open: impl Fn() -> Result<Simulation>, steps: u64, tolerance: f64) -> Result<Json> {
    let before = gpu.memory();
    let mut simulation = open()?;
    let memory = gpu.memory() - before;
    let first = simulation.summary()?;
    simulation.run(WARM_UP.min(steps))?;
    drop(simulation);
    let ms_per_step = timed(gpu, steps, &open, |simulation| simulation.run(steps))?;

    // The passes are timed in a run of their own, since timestamps cost a little.
    simulation = open()?;
    let (mut timings, mut pacer) = (Timings::new(gpu, None), Pacer::new());
    while simulation.steps() < steps {
        let left = steps - simulation.steps();
        pacer.submit(&mut simulation, left, timings.profiler.as_mut())?;
        timings.collect()?;
    }
    pacer.finish(gpu)?;
    let last = simulation.summary()?;

    let before = simulation.particles()?;
    simulation.run(1)?;
    let stride = before.len().div_ceil((CHECKED_PAIRS / before.len().max(1)).max(FEWEST_CHECKED)).max(1);
    // A user's rule has no twin of its own, and this one is the built-in boids.
    let mut setup = simulation.engine().setup().clone();
    if setup.rule.rule.name() == UserRule::NAME {
        setup.rule = Scene::parse("rule.kind = 'boids'")
            .map(|scene| Tuned { rule: scene.settings().rule.clone(), values: scene.settings().values.clone() })?;
    }
    let error = reference::compare(&setup, steps, &before, &simulation.particles()?, stride);
    if error.velocity > tolerance || error.position > 1e-5 {
        say("warning: the step differs from its CPU twin by more than rounding explains");
    }

    Ok(json!({
        "ms_per_step": ms_per_step,
        "neighbours_first": first.neighbours,
        "neighbours_last": last.neighbours,
    "alive_last": last.particles,
        "passes_ms": timings.finish()?,
        "bytes_per_particle": (memory as f64 / before.len() as f64 * 10.0).round() / 10.0,
        "checked": before.len().div_ceil(stride),
        "velocity_error": error.velocity,
        "position_error": error.position,
    }))
}

/// Times `work` after a warm-up: by the wall, and then by its passes.
fn repeat(gpu: &Gpu, repeats: u64, mut work: impl FnMut(&mut Recorder<'_>) -> Result<()>) -> Result<Json> {
    let mut run = |repeats: u64, timings: &mut Timings| {
        let mut running = std::collections::VecDeque::new();
        for first in (0..repeats).step_by(REPEATS_AT_ONCE as usize) {
            let batch = |recorder: &mut Recorder<'_>| {
                (first..repeats.min(first + REPEATS_AT_ONCE)).try_for_each(|_| work(recorder))
            };
            running.push_back(gpu.submit_timed(timings.profiler.as_mut(), batch)?.1);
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
    Ok(json!({ "ms_per_step": ms_per_step, "passes_ms": timings.finish()? }))
}

fn sort(gpu: &Gpu, count: u32, repeats: u64) -> Result<Json> {
    gpu.check_fits(count.into(), 4, "keys")?;
    let mut random = Mulberry32::new(1);
    let (keys, mut order): (Vec<_>, Vec<_>) = (0..count).map(|index| (random.bits(), index)).unzip();
    // As in the baseline, the random pairs stay where they are, and the sorted ones go elsewhere.
    let (sort, sorted) = Sort::copying(
        gpu,
        &Pairs { keys: gpu.buffer_of("keys", &keys), values: gpu.buffer_of("values", &order) },
        count,
    )?;
    let figures = repeat(gpu, repeats, |recorder| {
        sort.record(recorder);
        recorder.end_span();
        Ok(())
    })?;
    order.sort_by_key(|&index| keys[index as usize]);
    if gpu.read::<u32>(&sorted.values, order.len())? != order {
        return Err(Error::Device("the sort differs from a stable sort on the CPU".to_owned()));
    }
    Ok(with(figures, json!({ "checked": count })))
}

/// The opening, with every other particle drawn into a tenth of each side.
fn clumped(gpu: &Gpu, scene: &Scene) -> Result<Vec<Particle>> {
    let (mut particles, side) =
        (Simulation::new(gpu, scene)?.particles()?, scene.settings().values.numbers("world.size")[0] as f32);
    particles
        .iter_mut()
        .step_by(2)
        .flat_map(|particle| &mut particle.position[..2])
        .for_each(|x| *x = 0.45 * side + 0.1 * *x);
    Ok(particles)
}

fn analysis(gpu: &Gpu, scene: &Scene, repeats: u64) -> Result<Json> {
    let (mut simulation, mut summariser) = (Simulation::new(gpu, scene)?, Summariser::default());
    simulation.run(SETTLING)?;
    let figures =
        repeat(gpu, repeats, |recorder| summariser.record(recorder, simulation.engine()).map(|_| recorder.end_span()))?;
    Ok(with(figures, json!({ "neighbours_last": simulation.summary()?.neighbours })))
}

fn frame(gpu: &Gpu, scene: &Scene, frames: u64) -> Result<Json> {
    let mut simulation = Simulation::new(gpu, scene)?;
    let first = simulation.summary()?;
    simulation.run(SETTLING)?;
    let mut renderer = Renderer::new(gpu, [1920, 1080])?;
    let figures =
        repeat(gpu, frames, |recorder| simulation.draw(recorder, &mut renderer).map(|()| recorder.end_span()))?;
    Ok(with(
        figures,
        json!({ "neighbours_first": first.neighbours, "neighbours_last": simulation.summary()?.neighbours }),
    ))
}
