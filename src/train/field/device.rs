//! Flow matching on the GPU.

use std::f32::consts::TAU;

use glam::Vec2;

use super::dataset::{Dataset, SAMPLES_PER_GROUP, Watcher};
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Readback, Recorder, Shader, shared_struct, wgsl};
use crate::nn::{Layout, Network, code_of};

const LANES: u32 = 256;
/// Steps in a submission: a few milliseconds on a fast card, so that frames get their turn.
const CHUNK: u32 = 100;

shared_struct! {
    struct Example {
        source: Vec2,
        goal: Vec2,
        code: f32,
    }
}

/// A course on the device. Its network must need no padding.
#[derive(Debug)]
pub(crate) struct Trainer {
    gpu: Gpu,
    network: Network,
    weights: Buffer,
    gradients: Buffer,
    losses: Buffer,
    find: Dispatch,
    adam: Dispatch,
}

impl Trainer {
    pub(crate) fn new(gpu: &Gpu, dataset: &Dataset) -> Result<Self> {
        let (network, schedule) = (dataset.field.network.clone(), dataset.schedule);
        let layout = Layout::portable(&network);
        let example =
            |pair: &crate::shape::Pair| Example { source: pair.source, goal: pair.target, code: code_of(pair.part) };
        let examples: Vec<_> = dataset.pairs.iter().map(example).collect();
        let waves: Vec<_> = dataset.field.waves.iter().map(|&wave| wave / TAU).collect();
        let (floats, groups) = (layout.floats() as u32, schedule.batch / SAMPLES_PER_GROUP);
        gpu.check_fits(
            schedule.batch.into(),
            u64::from(4 * (floats + 4)).div_ceil(SAMPLES_PER_GROUP.into()),
            "samples",
        )?;

        let weights = gpu.buffer_of("weights", &layout.pack(&network));
        let gradients = gpu.buffer("gradients", 4 * u64::from(floats + 4) * u64::from(groups));
        let losses = gpu.buffer("losses", 4 * u64::from(schedule.steps));
        let bindings = [
            ("course", &gpu.shared(schedule)),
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
        let shader = shader.with(wgsl!("train/flow.wgsl"));
        let find = gpu.dispatch(&shader, "gradients_find", &bindings, groups * LANES)?;
        // Each weight is used three times for each sample, and a thread's share of that is a sixteenth.
        let find = find.with_work(f64::from(floats) * 3.0 / 16.0);
        let adam = gpu.dispatch(&shader, "weights_adam", &bindings, (floats / 4 + 1) * (LANES / SAMPLES_PER_GROUP))?;
        let adam = adam.with_work(f64::from(groups));
        Ok(Self { gpu: gpu.clone(), network, weights, gradients, losses, find, adam })
    }

    pub(crate) fn record_step(&self, recorder: &mut Recorder<'_>) {
        recorder.run("gradient", [&self.find]);
        recorder.run("adam", [&self.adam]);
    }

    /// Runs `steps` steps, recording each chunk while the one before it runs.
    pub(crate) async fn run(&self, steps: u32, watcher: &mut Watcher<'_>) -> Result<bool> {
        let (gpu, mut running) = (&self.gpu, std::collections::VecDeque::new());
        for first in (0..steps).step_by(CHUNK as usize) {
            let end = steps.min(first + CHUNK);
            running.push_back(gpu.submit_timed(None, |recorder| {
                (first..end).for_each(|_| self.record_step(recorder));
                Ok(Readback::<f32>::of_range(gpu, recorder, self.losses.raw(), first as usize..end as usize))
            })?);
            for (errors, index) in running.drain(..running.len() - usize::from(end < steps)) {
                gpu.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None })?;
                if !watcher(&errors.receive(gpu).await?) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The weights as they are now.
    pub(crate) async fn network(&self) -> Result<Network> {
        let layout = Layout::portable(&self.network);
        let packed = self.gpu.fetch::<f32>(&self.weights, layout.floats()).await?;
        let parameters = layout.places(&self.network).into_iter().map(|place| packed[place]).collect();
        Ok(Network { parameters, ..self.network.clone() })
    }

    /// How far the gradient of the course's first step is from the CPU twin's, over its length.
    pub(crate) fn check(gpu: &Gpu, dataset: &Dataset) -> Result<f64> {
        let trainer = Self::new(gpu, dataset)?;
        pollster::block_on(trainer.run(1, &mut |_| true))?;
        let layout = Layout::portable(&trainer.network);
        let stride = layout.floats() + 4;
        let parts =
            gpu.read::<f32>(&trainer.gradients, stride * (dataset.schedule.batch / SAMPLES_PER_GROUP) as usize)?;
        let found = layout
            .places(&trainer.network)
            .into_iter()
            .map(|place| parts.iter().skip(place).step_by(stride).sum::<f32>());
        let (.., expected) = super::cpu::gradient(dataset, &trainer.network, 0);
        let squares =
            found.zip(expected).map(|(found, expected)| glam::vec2(found - expected, expected).as_dvec2().powf(2.0));
        let sums: glam::DVec2 = squares.sum();
        Ok((sums.x / sums.y).sqrt())
    }
}
