//! Flow matching on the GPU.

use std::f32::consts::TAU;

use glam::Vec2;

use super::dataset::{Dataset, SAMPLES_PER_GROUP};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::nn::{Layout, Network, part_code};
use crate::train::adam::{self, OnLosses};

const LANES: u32 = 256;
/// The number of steps in one submission. They take a few milliseconds on a fast card, so frames can be drawn in
/// between.
const STEPS_PER_SUBMISSION: u32 = 100;

shared_struct! {
    struct Example {
        source: Vec2,
        goal: Vec2,
        code: f32,
    }
}

/// The GPU buffers and dispatches of one training run. The network's layers must need no padding.
#[derive(Debug)]
pub(crate) struct Trainer {
    gpu: Gpu,
    network: Network,
    weights: Buffer,
    gradients: Buffer,
    losses: Buffer,
    find_gradients: Dispatch,
    adam: Dispatch,
}

impl Trainer {
    pub(crate) fn new(gpu: &Gpu, dataset: &Dataset) -> Result<Self> {
        let network = dataset.field.network.clone();
        let schedule = dataset.schedule;
        let layout = Layout::portable(&network);
        let example =
            |pair: &crate::shape::Pair| Example { source: pair.source, goal: pair.target, code: part_code(pair.part) };
        let examples: Vec<_> = dataset.pairs.iter().map(example).collect();
        let waves: Vec<_> = dataset.field.waves.iter().map(|&wave| wave / TAU).collect();
        let floats = layout.floats() as u32;
        let groups = schedule.batch / SAMPLES_PER_GROUP;
        let bytes_per_sample = u64::from(4 * (floats + 4)).div_ceil(SAMPLES_PER_GROUP.into());
        gpu.check_fits(schedule.batch.into(), bytes_per_sample, "samples")?;

        let weights = gpu.buffer_of("weights", &layout.pack(&network));
        let gradients = gpu.buffer("gradients", 4 * u64::from(floats + 4) * u64::from(groups));
        let losses = gpu.buffer("losses", 4 * u64::from(schedule.steps));
        let bindings = [
            ("schedule", &gpu.shared(schedule)),
            ("examples", &gpu.buffer_of("examples", &examples)),
            ("waves", &gpu.buffer_of("waves", &waves)),
            ("weights", &weights),
            ("new_weights", &weights),
            ("gradients", &gradients),
            ("moments", &gpu.buffer("moments", 8 * u64::from(floats))),
            ("clock", &gpu.buffer("clock", 8)),
            ("losses", &losses),
        ];
        let shader = layout.with_sizes(Shader::in_space(2)).with(wgsl!("random.wgsl")).with(wgsl!("nn/features.wgsl"));
        let shader = shader.with(wgsl!("train/adam.wgsl")).with(wgsl!("train/flow.wgsl"));
        let find_gradients = gpu.dispatch(&shader, "gradients_find", &bindings, groups * LANES)?;
        // Each sample uses each weight three times, and 16 threads share the work of one sample.
        let find_gradients = find_gradients.with_work(f64::from(floats) * 3.0 / 16.0);
        let adam = gpu.dispatch(&shader, "weights_adam", &bindings, (floats / 4 + 1) * (LANES / SAMPLES_PER_GROUP))?;
        let adam = adam.with_work(f64::from(groups));
        Ok(Self { gpu: gpu.clone(), network, weights, gradients, losses, find_gradients, adam })
    }

    pub(crate) fn record_step(&self, recorder: &mut Recorder<'_>) {
        recorder.run("gradient", [&self.find_gradients]);
        recorder.run("adam", [&self.adam]);
    }

    /// Runs `steps` steps, and records each submission while the previous one runs. Returns `false` if `on_losses`
    /// cancels.
    pub(crate) async fn run(&self, steps: u32, on_losses: &mut OnLosses<'_>) -> Result<bool> {
        let record_step = |recorder: &mut Recorder<'_>, _| self.record_step(recorder);
        adam::run_on_device(&self.gpu, 0..steps, STEPS_PER_SUBMISSION, &self.losses, record_step, on_losses).await
    }

    /// Reads back the current weights.
    pub(crate) async fn network(&self) -> Result<Network> {
        let layout = Layout::portable(&self.network);
        let packed = self.gpu.fetch::<f32>(&self.weights, layout.floats()).await?;
        let parameters = layout.offsets(&self.network).into_iter().map(|offset| packed[offset]).collect();
        Ok(Network { parameters, ..self.network.clone() })
    }

    /// Returns the relative error of the first step's gradient, compared with the CPU reference.
    pub(crate) fn check(gpu: &Gpu, dataset: &Dataset) -> Result<f64> {
        let trainer = Self::new(gpu, dataset)?;
        pollster::block_on(trainer.run(1, &mut |_| true))?;
        let layout = Layout::portable(&trainer.network);
        let stride = layout.floats() + 4;
        let groups = (dataset.schedule.batch / SAMPLES_PER_GROUP) as usize;
        let partial_gradients = gpu.read::<f32>(&trainer.gradients, stride * groups)?;
        let (.., reference) = super::cpu::gradient(dataset, &trainer.network, 0);
        let mut squared_error = 0.0;
        let mut squared_norm = 0.0;
        for (offset, expected) in layout.offsets(&trainer.network).into_iter().zip(reference) {
            let found: f32 = partial_gradients.iter().skip(offset).step_by(stride).sum();
            squared_error += f64::from(found - expected).powf(2.0);
            squared_norm += f64::from(expected).powf(2.0);
        }
        Ok((squared_error / squared_norm).sqrt())
    }
}
