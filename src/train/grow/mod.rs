//! Trains particles to grow into a picture, by backpropagation through the steps of a simulation.

mod device;
mod target;
#[cfg(test)]
mod tests;

use std::path::Path;

use device::{Device, Step};
pub use target::{GrowTarget, Likeness};

use super::adam;
use crate::formats::weights;
use crate::gpu::{Dispatch, Recorder};
use crate::nn::{MAX_LAYER_WIDTH, Organism};
use crate::random::Mulberry32;
use crate::{Error, Gpu, OnProgress, Progress, Result, io};

/// As in `wgsl/train/grow.wgsl`.
const MAX_UNROLLED: u32 = 64;
const ITERATIONS_PER_SUBMISSION: u32 = 4;
/// The steps that an organism gets to heal.
const HEALING_STEPS: u32 = 128;

/// The size of an organism and of its training.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GrowOptions {
    /// The particles of one organism: a multiple of 32, up to 2,048. By default, 1,024.
    pub particles: u32,
    /// The units of the hidden layer. By default, 128.
    pub hidden: usize,
    /// The optimiser's steps. By default, 1,200.
    pub iterations: u32,
    /// The organisms in one iteration, up to 16. By default, 8.
    pub batch: u32,
    /// An iteration runs from half this many steps to this many. The default, and the most, is 64.
    pub max_steps: u32,
    /// The seed of the initial weights and of all random numbers.
    pub seed: u32,
    pub(crate) update_chance: f32,
}

impl Default for GrowOptions {
    fn default() -> Self {
        Self {
            particles: 1024,
            hidden: 128,
            iterations: 1200,
            batch: 8,
            max_steps: MAX_UNROLLED,
            seed: 0,
            update_chance: 0.5,
        }
    }
}

impl GrowOptions {
    /// A size that a software adapter can train.
    pub fn small() -> Self {
        Self { particles: 256, hidden: 64, iterations: 600, batch: 4, ..Self::default() }
    }

    /// The default size, or the small one on a software adapter.
    pub fn for_adapter(gpu: &Gpu) -> Self {
        if gpu.is_software() { Self::small() } else { Self::default() }
    }

    /// Checks that every option is within its range.
    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("particles", self.particles.into(), 32, 2048),
            ("hidden", self.hidden as u64, 1, MAX_LAYER_WIDTH as u64),
            ("iterations", self.iterations.into(), 1, 1_000_000),
            ("batch", self.batch.into(), 1, 16),
            ("max_steps", self.max_steps.into(), 1, MAX_UNROLLED.into()),
        ];
        if let Some((name, given, min, max)) =
            ranges.into_iter().find(|(_, given, min, max)| !(min..=max).contains(&given))
        {
            return Err(Error::input(name, format!("it is {given}, but must be from {min} to {max}")));
        }
        if self.particles.is_multiple_of(32) {
            Ok(())
        } else {
            Err(Error::input("particles", "it must be a multiple of 32"))
        }
    }
}

/// The weights of an organism, for `rule.weights` under the rule `grow`.
#[derive(Clone, Debug, PartialEq)]
pub struct GrowWeights(pub(crate) Organism);

impl GrowWeights {
    /// The contents of a weight file.
    pub fn to_bytes(&self) -> Vec<u8> {
        weights::grow::to_bytes(&self.0)
    }

    /// Writes a weight file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        io::Output::create(path.as_ref())?.finish_with(&self.to_bytes())
    }
}

/// How well a batch of new organisms grows, lasts and heals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GrowReport {
    /// At step 128.
    pub grown: Likeness,
    /// At step 1,024.
    pub kept: Likeness,
    /// 128 steps after that, when the state within 0.2 of one particle was erased.
    pub healed: Likeness,
}

/// Trains an organism on the device. The same options give the same weights on one adapter, and the memory that it
/// takes does not grow with the iterations.
#[derive(Debug)]
pub struct GrowTrainer {
    gpu: Gpu,
    options: GrowOptions,
    organism: Organism,
    picture: Vec<[f32; 4]>,
    device: Device,
    losses: Vec<f32>,
}

fn forward(steps: &[Step]) -> impl Iterator<Item = &Dispatch> {
    steps.iter().flat_map(|step| step.search.iter().chain(&step.forward))
}

impl GrowTrainer {
    /// Starts from an organism that does nothing.
    pub fn new(gpu: &Gpu, target: &GrowTarget, options: &GrowOptions) -> Result<Self> {
        options.check()?;
        Self::from_organism(gpu, target, options, Organism::seeded(options.particles, options.hidden, options.seed))
    }

    fn from_organism(gpu: &Gpu, target: &GrowTarget, options: &GrowOptions, organism: Organism) -> Result<Self> {
        let (canvas, picture) = target.splat(options.particles);
        let device = gpu.try_allocate(|| Device::new(gpu, &organism, options, canvas, &picture))?;
        let trainer =
            Self { gpu: gpu.clone(), options: options.clone(), organism, picture, device, losses: Vec::new() };
        trainer.run([&trainer.device.seed_pool]).map(|()| trainer)
    }

    fn run<'a>(&self, dispatches: impl IntoIterator<Item = &'a Dispatch>) -> Result<()> {
        self.gpu.submit(|recorder| {
            recorder.run("train", dispatches);
            Ok(())
        })
    }

    /// Whether every iteration has been run.
    pub fn is_done(&self) -> bool {
        self.losses.len() as u32 == self.options.iterations
    }

    /// Runs up to `iterations` more. After an error, which includes being cancelled, the trainer cannot go on.
    pub async fn train(&mut self, iterations: u32, on_progress: &mut OnProgress<'_>) -> Result<()> {
        let Self { gpu, options, device, losses, .. } = self;
        let record = |recorder: &mut Recorder<'_>, iteration| {
            let skipped = Mulberry32::stream(options.seed, iteration, 0).index(device.steps.len() / 2 + 1);
            let steps = &device.steps[skipped..];
            let there = [&device.load].into_iter().chain(forward(steps)).chain([&device.splat, &device.gates]);
            let back = device.loss.iter().chain(steps.iter().rev().flat_map(|step| &step.backward));
            recorder.run("train", there.chain(back).chain(&device.optimise).chain([&device.advance]));
        };
        let first = losses.len() as u32;
        let range = first..options.iterations.min(first.saturating_add(iterations));
        let mut on_losses = |latest: &[f32]| {
            losses.extend(latest);
            on_progress(Progress {
                losses,
                ..Progress::new("an organism", losses.len() as u64, options.iterations.into())
            })
        };
        let per_submission = if gpu.is_software() { 1 } else { ITERATIONS_PER_SUBMISSION };
        let is_complete =
            adam::run_on_device(gpu, range, per_submission, &device.losses, record, &mut on_losses).await?;
        if is_complete { Ok(()) } else { Err(Error::Cancelled) }
    }

    /// The weights as they are now.
    pub async fn weights(&self) -> Result<GrowWeights> {
        let mut organism = self.organism.clone();
        organism.network.parameters =
            self.gpu.fetch(&self.device.parameters, organism.network.parameters.len()).await?;
        Ok(GrowWeights(organism))
    }

    /// Grows new organisms, and measures them. That ends the training.
    pub async fn report(self) -> Result<GrowReport> {
        self.run([&self.device.seed])?;
        let grown = self.likeness_after(128).await?;
        let kept = self.likeness_after(1024 - 128).await?;
        self.run([&self.device.wound])?;
        Ok(GrowReport { grown, kept, healed: self.likeness_after(HEALING_STEPS).await? })
    }

    async fn likeness_after(&self, steps: u32) -> Result<Likeness> {
        let Device { steps: all, advance, splat, splats, .. } = &self.device;
        for done in (0..steps as usize).step_by(all.len()) {
            self.run(forward(&all[..all.len().min(steps as usize - done)]).chain([advance]))?;
        }
        self.run([splat])?;
        let drawn = self.gpu.fetch(splats, self.options.batch as usize * self.picture.len()).await?;
        Ok(Likeness::of(&drawn, &self.picture))
    }
}
