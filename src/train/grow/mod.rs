//! Trains particles to grow into a picture, by backpropagation through the steps of a simulation.

mod body;
mod cpu;
mod device;
mod target;
#[cfg(test)]
mod tests;

use std::path::Path;

use cpu::Cpu;
use device::Device;
use glam::Vec4;
pub use target::{GrowTarget, Likeness};

use super::adam::Rate;
use crate::formats::weights;
use crate::nn::{MAX_LAYER_WIDTH, Organism};
use crate::random::Mulberry32;
use crate::{Error, Gpu, OnProgress, Progress, Result, io};

/// As in `wgsl/train/grow.wgsl`.
const MAX_UNROLLED: u32 = 64;
/// The number of batches in the pool.
const POOL_BATCHES: u32 = 16;
/// The steps in which an organism grows, lasts and heals when it is measured.
const MEASURED_STEPS: [u32; 3] = [128, 1024 - 128, 128];

/// The size of an organism and of its training.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GrowOptions {
    /// The particles of one organism: a multiple of 32, up to 2,048. By default, 1,024.
    pub particles: u32,
    /// The units of the hidden layer. By default, 128.
    pub hidden: usize,
    /// The optimiser's steps. By default, 1,500.
    pub iterations: u32,
    /// The organisms in one iteration, up to 16. By default, 4.
    pub batch: u32,
    /// An iteration runs from half this many steps to this many, up to 64. By default, 48.
    pub max_steps: u32,
    /// The seed of the initial weights and of all random numbers.
    pub seed: u32,
    pub(crate) update_chance: f32,
    /// The gradient of the positions is multiplied by this for each step that it goes back. Later steps undo much of
    /// an early move, which the gradient cannot see, because none flows through sensing. At 1 it is the exact gradient.
    pub(crate) move_memory: f32,
}

impl Default for GrowOptions {
    fn default() -> Self {
        Self {
            particles: 1024,
            hidden: 128,
            iterations: 1500,
            batch: 4,
            max_steps: 48,
            seed: 0,
            update_chance: 0.5,
            move_memory: 0.95,
        }
    }
}

impl GrowOptions {
    /// A size that a CPU trains in about a minute.
    pub fn small() -> Self {
        Self { particles: 256, hidden: 64, iterations: 1200, max_steps: 32, ..Self::default() }
    }

    /// The default size, or the small one on a software adapter.
    pub fn for_adapter(gpu: &Gpu) -> Self {
        if gpu.is_software() { Self::small() } else { Self::default() }
    }

    fn rate(&self) -> Rate {
        Rate { peak: 0.003, warm_up: 10, steps: self.iterations }
    }

    /// How many fewer than `max_steps` an iteration runs.
    fn skipped_steps(&self, iteration: u32) -> u32 {
        Mulberry32::stream(self.seed, iteration, 0).index(self.max_steps as usize / 2 + 1) as u32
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

#[derive(Debug)]
enum Backend {
    Device(Box<Device>),
    Cpu(Box<Cpu>),
}

/// Trains an organism on the GPU, or on the CPU if the adapter is software. The same options give the same weights on
/// one adapter, and more iterations take no more memory, apart from their losses.
#[derive(Debug)]
pub struct GrowTrainer {
    gpu: Gpu,
    iterations: u32,
    untrained: Organism,
    picture: Vec<Vec4>,
    backend: Backend,
    losses: Vec<f32>,
}

impl GrowTrainer {
    /// Starts from an organism that does nothing.
    pub fn new(gpu: &Gpu, target: &GrowTarget, options: &GrowOptions) -> Result<Self> {
        Self::on(gpu, target, options, !gpu.is_software())
    }

    pub(crate) fn on(gpu: &Gpu, target: &GrowTarget, options: &GrowOptions, is_on_device: bool) -> Result<Self> {
        options.check()?;
        let untrained = Organism::seeded(options.particles, options.hidden, options.seed);
        let (canvas, picture) = target.splat(options.particles);
        let backend = if is_on_device {
            Backend::Device(Box::new(gpu.try_allocate(|| Device::new(gpu, &untrained, options, canvas, &picture))?))
        } else {
            Backend::Cpu(Box::new(Cpu::new(untrained.clone(), options, canvas, picture.clone())))
        };
        Ok(Self { gpu: gpu.clone(), iterations: options.iterations, untrained, picture, backend, losses: Vec::new() })
    }

    /// Whether every iteration has been run.
    pub fn is_done(&self) -> bool {
        self.losses.len() as u32 == self.iterations
    }

    /// Runs up to `iterations` more. After an error, which includes being cancelled, the trainer cannot go on.
    pub async fn train(&mut self, iterations: u32, on_progress: &mut OnProgress<'_>) -> Result<()> {
        let Self { gpu, iterations: total, backend, losses, .. } = self;
        let first = losses.len() as u32;
        let range = first..first.saturating_add(iterations).min(*total);
        let mut on_losses = |latest: &[f32]| {
            losses.extend(latest);
            on_progress(Progress { losses, ..Progress::new("an organism", losses.len() as u64, (*total).into()) })
        };
        match backend {
            Backend::Device(device) => device.train(range, &mut on_losses).await?.then_some(()).ok_or(Error::Cancelled),
            Backend::Cpu(cpu) => {
                for iteration in range {
                    gpu.yield_to_browser().await?;
                    if !on_losses(&[cpu.iterate(iteration).0]) {
                        return Err(Error::Cancelled);
                    }
                }
                Ok(())
            }
        }
    }

    /// The weights as they are now.
    pub async fn weights(&self) -> Result<GrowWeights> {
        let mut organism = self.untrained.clone();
        organism.network.parameters = match &self.backend {
            Backend::Device(device) => self.gpu.fetch(&device.parameters, organism.network.parameters.len()).await?,
            Backend::Cpu(cpu) => cpu.organism.network.parameters.clone(),
        };
        Ok(GrowWeights(organism))
    }

    /// Grows new organisms, and measures them. That ends the training.
    pub async fn report(self) -> Result<GrowReport> {
        let splats = match &self.backend {
            Backend::Device(device) => device.splats(MEASURED_STEPS).await?,
            Backend::Cpu(cpu) => cpu.splats(MEASURED_STEPS),
        };
        let [grown, kept, healed] = splats.map(|splats| Likeness::of(&splats, &self.picture));
        Ok(GrowReport { grown, kept, healed })
    }
}
