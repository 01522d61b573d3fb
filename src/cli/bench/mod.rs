//! `flockfield bench`. `docs/performance.md` defines the workloads and the method.

mod networks;

use std::time::Instant;

use serde_json::{Value as Json, json};

use super::timings::{Timings, rounded};
use super::{at_least_one, print, say};
use crate::gpu::Recorder;
use crate::random::Mulberry32;
use crate::sim::twin;
use crate::simulation::Pacer;
use crate::{Error, Gpu, Renderer, Result, Scene, Simulation, Sort};

const WARM_UP: u64 = 50;
/// The steps that a flock runs before its frames are timed.
const SETTLING: u64 = 600;
/// The pairs that the CPU twin may look at, and the fewest particles that it checks all the same.
const CHECKED_PAIRS: usize = 250_000_000;
const FEWEST_CHECKED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Workload {
    /// Boids in a wrapped square, with 57 neighbours each at first
    Boids,
    /// Particle Life of 6 types, in the same square
    Life,
    /// The FLAME GPU benchmark, in an open cube
    Circles,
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
            _ => simulate(&gpu, &self.scene(count)?, steps, 1e-4)?,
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
        let side = (count * std::f64::consts::PI / 57.0).sqrt() / 32.0;
        let square = format!("world.size = [{side}, {side}]\nmotion.max_speed = 0.25");
        let keys = match self.workload {
            Workload::Circles => {
                let side = count.cbrt();
                format!(
                    "world = {{ size = [{side}, {side}, {side}], boundary = 'open' }}\nrule.kind = 'circles'\nmotion.dt = 1"
                )
            }
            Workload::Life => format!("{square}\nrule.kind = 'life'\nmotion.friction = 0.75"),
            _ => format!("{square}\nmotion.min_speed = 0.1\nview.trails = 6"),
        };
        Scene::parse_as(&format!("particles.count = {count}\n{keys}"), "bench")
    }
}

/// Wall milliseconds for each of `repeats`, from the first submission until the device is idle.
fn timed(gpu: &Gpu, repeats: u64, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    gpu.wait()?;
    let began = Instant::now();
    work()?;
    gpu.wait()?;
    Ok(rounded(began.elapsed().as_secs_f64() * 1e3 / repeats as f64))
}

/// `tolerance` is the error in velocity that rounding explains.
fn simulate(gpu: &Gpu, scene: &Scene, steps: u64, tolerance: f64) -> Result<Json> {
    let mut simulation = Simulation::new(gpu, scene)?;
    let memory = gpu.memory();
    let first = simulation.summary()?;
    simulation.run(WARM_UP.min(steps))?;
    simulation = Simulation::new(gpu, scene)?;
    let ms_per_step = timed(gpu, steps, || simulation.run(steps))?;
    let last = simulation.summary()?;

    // The passes are timed in a run of their own, since timestamps cost a little.
    simulation = Simulation::new(gpu, scene)?;
    let (mut timings, mut pacer) = (Timings::new(gpu, None), Pacer::new());
    while simulation.steps() < steps {
        let left = steps - simulation.steps();
        pacer.submit(&mut simulation, left, timings.profiler.as_mut())?;
        timings.collect()?;
    }
    pacer.finish(gpu)?;

    let before = simulation.particles()?;
    simulation.run(1)?;
    let stride = before.len().div_ceil((CHECKED_PAIRS / before.len()).max(FEWEST_CHECKED));
    let error = twin::compare(simulation.engine().setup(), steps, &before, &simulation.particles()?, stride);
    if error.velocity > tolerance || error.position > 1e-5 {
        say("warning: the step differs from its CPU twin by more than rounding explains");
    }

    Ok(json!({
        "ms_per_step": ms_per_step,
        "neighbours_first": first.neighbours,
        "neighbours_last": last.neighbours,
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
        for _ in 0..repeats {
            running.push_back(gpu.submit_timed(timings.profiler.as_mut(), &mut work)?.1);
            if running.len() > 4 {
                gpu.poll(wgpu::PollType::Wait { submission_index: running.pop_front(), timeout: None })?;
            }
            timings.collect()?;
        }
        gpu.wait()
    };
    run(WARM_UP.min(repeats), &mut Timings::default())?;
    let ms_per_step = timed(gpu, repeats, || run(repeats, &mut Timings::default()))?;
    let mut timings = Timings::new(gpu, None);
    run(repeats, &mut timings)?;
    Ok(json!({ "ms_per_step": ms_per_step, "passes_ms": timings.finish()? }))
}

fn sort(gpu: &Gpu, count: u32, repeats: u64) -> Result<Json> {
    gpu.check_fits(count.into(), 4, "keys")?;
    let mut random = Mulberry32::new(1);
    let (keys, mut order): (Vec<_>, Vec<_>) = (0..count).map(|index| (random.bits(), index)).unzip();
    let fresh = [&keys, &order].map(|items| gpu.buffer_of("unsorted", items));
    let sorted = [&keys, &order].map(|items| gpu.buffer_of("sorted", items));
    let sort = Sort::new(gpu, sorted[0].raw(), sorted[1].raw(), count, u32::BITS)?;
    // The sort is in place, so the time includes putting the random pairs back each time.
    let figures = repeat(gpu, repeats, |recorder| {
        for (from, to) in fresh.iter().zip(&sorted) {
            recorder.encoder().copy_buffer_to_buffer(from.raw(), 0, to.raw(), 0, None);
        }
        sort.record(recorder);
        Ok(())
    })?;
    order.sort_by_key(|&index| keys[index as usize]);
    if gpu.read::<u32>(&sorted[1], order.len())? != order {
        return Err(Error::Device("the sort differs from a stable sort on the CPU".to_owned()));
    }
    Ok(with(figures, json!({ "checked": count })))
}

fn frame(gpu: &Gpu, scene: &Scene, frames: u64) -> Result<Json> {
    let mut simulation = Simulation::new(gpu, scene)?;
    let first = simulation.summary()?;
    simulation.run(SETTLING)?;
    let mut renderer = Renderer::new(gpu, [1920, 1080])?;
    let figures = repeat(gpu, frames, |recorder| simulation.draw(recorder, &mut renderer))?;
    Ok(with(
        figures,
        json!({ "neighbours_first": first.neighbours, "neighbours_last": simulation.summary()?.neighbours }),
    ))
}

/// The keys of two objects together.
fn with(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
