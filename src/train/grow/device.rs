//! The buffers and the dispatches that train an organism. `wgsl/train/grow.wgsl` describes them.

use glam::{UVec4, Vec4};

use super::target::Canvas;
use super::{GrowOptions, POOL_BATCHES};
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::nn::Organism;
use crate::nn::organism::{INPUTS, OUTPUTS};
use crate::train::adam::{self, OnLosses};
use crate::train::layers::{Backward, Batch, Builder, LANES, Matrix, Optimiser, Schedule, with_layers};

const ITERATIONS_PER_SUBMISSION: u32 = 4;
/// The threads that share one sample's neighbours in `wgsl/train/grow.wgsl`.
const THREADS_PER_SAMPLE: u32 = 32;

shared_struct! {
    /// `Growing` in `wgsl/train/pool.wgsl`.
    struct Growing {
        particles: u32,
        samples: u32,
        pool: u32,
        seed: u32,
        radius: f32,
        density_scale: f32,
        update_chance: f32,
        move_memory: f32,
        tensor_ends: UVec4,
    }
}

shared_struct! {
    struct Unrolled {
        index: u32,
    }
}

/// The dispatches of one step of a run.
#[derive(Debug)]
pub(super) struct Step {
    /// Finds the neighbours and the volumes, through which no gradient flows.
    pub(super) search: Dispatch,
    pub(super) forward: Vec<Dispatch>,
    pub(super) backward: Vec<Dispatch>,
}

#[derive(Debug)]
pub(super) struct Device {
    gpu: Gpu,
    options: GrowOptions,
    pixels: usize,
    pub(super) parameters: Buffer,
    pub(super) losses: Buffer,
    splats: Buffer,
    /// The gradient, the positions and the states.
    #[cfg(test)]
    pub(super) for_tests: [Buffer; 3],
    /// A shorter run takes the last of these, so that its backward pass starts with the one that resets the gradient.
    pub(super) steps: Vec<Step>,
    pub(super) load: Dispatch,
    pub(super) seed: Dispatch,
    wound: Dispatch,
    /// Centres each organism, and draws it.
    pub(super) splat: [Dispatch; 2],
    pub(super) gates: Dispatch,
    pub(super) loss: [Dispatch; 2],
    loss_backward: [Dispatch; 2],
    gradient_sum: Dispatch,
    /// Returns the batch to the pool, and changes the weights.
    optimise: [Dispatch; 3],
    advance: Dispatch,
}

impl Device {
    pub(super) fn new(
        gpu: &Gpu,
        organism: &Organism,
        options: &GrowOptions,
        canvas: Canvas,
        picture: &[Vec4],
    ) -> Result<Self> {
        let samples = options.batch * organism.particles;
        let pixels = options.batch * picture.len() as u32;
        let ends: Vec<_> =
            organism.network.layers().iter().flat_map(|layer| [layer.weights().end, layer.biases().end]).collect();
        let growing = Growing {
            particles: organism.particles,
            samples,
            pool: POOL_BATCHES * samples,
            seed: options.seed,
            radius: organism.radius,
            density_scale: organism.density_scale(),
            update_chance: options.update_chance,
            move_memory: options.move_memory,
            tensor_ends: UVec4::from_array(std::array::from_fn(|index| ends[index] as u32)),
        };
        let schedule = Schedule::new(options.rate(), organism.network.parameters.len(), 1, samples, [samples, 0]);
        let per_sample = |name, floats: u32| gpu.buffer(name, 4 * u64::from(floats) * u64::from(samples));
        let optimiser = Optimiser::new(gpu, organism.network.parameters.clone(), schedule);
        let splats = gpu.buffer("splats", 16 * u64::from(pixels));
        let (positions, states) = (per_sample("positions", 4), per_sample("states", 16));
        let own = [
            ("growing", &gpu.shared(growing)),
            ("canvas", &gpu.shared(canvas)),
            ("batches", &gpu.buffer_of("batches", &[Batch { examples: samples, ..Batch::default() }])),
            ("positions", &positions),
            ("states", &states),
            ("pool_positions", &per_sample("pool positions", 4 * POOL_BATCHES)),
            ("pool_states", &per_sample("pool states", 16 * POOL_BATCHES)),
            ("position_deltas", &per_sample("position deltas", 2)),
            ("state_deltas", &per_sample("state deltas", 16)),
            ("partial_losses", &gpu.buffer("partial losses", 4 * u64::from(LANES))),
            ("sum_deltas", &per_sample("sum deltas", 48)),
            ("picture", &gpu.buffer_of("picture", picture)),
            ("splats", &splats),
            ("gates", &gpu.buffer("gates", 4 * u64::from(pixels))),
        ];
        let shared = [&optimiser.bindings()[..], &own].concat();
        let shader = Shader::in_space(2)
            .with(wgsl!("random.wgsl"))
            .with(wgsl!("engine/seeds.wgsl"))
            .with(wgsl!("nn/sensing.wgsl"));
        let pieces = [wgsl!("train/splat.wgsl"), wgsl!("train/pool.wgsl"), wgsl!("train/grow.wgsl")];
        let shader = pieces.into_iter().fold(with_layers(shader), Shader::with);
        let builder = Builder { gpu, shader: &shader, shared: &shared, schedule };
        let dispatch = |entry, threads, work| builder.dispatch(entry, &[], threads, work);
        let seed_pool = dispatch("pool_seed", growing.pool, 0)?;
        let device = Self {
            gpu: gpu.clone(),
            options: options.clone(),
            pixels: pixels as usize,
            steps: steps(&builder, organism, options.max_steps)?,
            load: dispatch("batch_load", samples, 0)?,
            seed: dispatch("batch_seed", 4 * samples, 0)?,
            wound: dispatch("batch_wound", 4 * samples, 0)?,
            splat: [
                dispatch("positions_centre", options.batch * LANES, 0)?,
                dispatch("organisms_splat", pixels, organism.particles)?,
            ],
            gates: dispatch("gates_find", pixels, 0)?,
            loss: [
                dispatch("loss_find", LANES * LANES, 4 * pixels / (LANES * LANES))?,
                dispatch("loss_sum", LANES, 0)?,
            ],
            gradient_sum: builder.gradient_sum()?,
            loss_backward: [
                dispatch("loss_backward", samples, 2000)?,
                dispatch("centring_backward", options.batch * LANES, 0)?,
            ],
            optimise: [
                dispatch("batch_store", samples, 0)?,
                dispatch("gradient_normalise", 4 * LANES, 0)?,
                dispatch("parameters_adam", schedule.groups, 0)?,
            ],
            advance: dispatch("step_advance", 1, 0)?,
            #[cfg(test)]
            for_tests: [optimiser.gradient, positions, states],
            parameters: optimiser.parameters,
            losses: optimiser.losses,
            splats,
        };
        device.run([&seed_pool]).map(|()| device)
    }

    pub(super) fn run<'a>(&self, dispatches: impl IntoIterator<Item = &'a Dispatch>) -> Result<()> {
        self.gpu.submit(|recorder| {
            recorder.run("train", dispatches);
            Ok(())
        })
    }

    /// The dispatches that find the gradient, after these steps have run and the organisms have been drawn.
    pub(super) fn backward<'a>(&'a self, steps: &'a [Step]) -> impl Iterator<Item = &'a Dispatch> {
        let through_steps = steps.iter().rev().flat_map(|step| &step.backward);
        self.loss_backward.iter().chain(through_steps).chain([&self.gradient_sum])
    }

    /// Runs these iterations. Returns `false` if `on_losses` cancels.
    pub(super) async fn train(&self, iterations: std::ops::Range<u32>, on_losses: &mut OnLosses<'_>) -> Result<bool> {
        let record = |recorder: &mut Recorder<'_>, iteration| {
            let steps = &self.steps[self.options.skipped_steps(iteration) as usize..];
            let there = [&self.load].into_iter().chain(forward(steps)).chain(&self.splat).chain([&self.gates]);
            let back = self.loss.iter().chain(self.backward(steps));
            recorder.run("train", there.chain(back).chain(&self.optimise).chain([&self.advance]));
        };
        adam::run_on_device(&self.gpu, iterations, ITERATIONS_PER_SUBMISSION, &self.losses, record, on_losses).await
    }

    /// As [`Cpu::splats`](super::cpu::Cpu::splats).
    pub(super) async fn splats(&self, stages: [u32; 3]) -> Result<[Vec<Vec4>; 3]> {
        let mut splats = [const { Vec::new() }; 3];
        for ((start, steps), drawn) in
            [Some(&self.seed), None, Some(&self.wound)].into_iter().zip(stages).zip(&mut splats)
        {
            self.run(start)?;
            for done in (0..steps as usize).step_by(self.steps.len()) {
                self.run(forward(&self.steps[..self.steps.len().min(steps as usize - done)]).chain([&self.advance]))?;
            }
            self.run(&self.splat)?;
            *drawn = self.gpu.fetch(&self.splats, self.pixels).await?;
        }
        Ok(splats)
    }
}

pub(super) fn forward(steps: &[Step]) -> impl Iterator<Item = &Dispatch> {
    steps.iter().flat_map(|step| [&step.search].into_iter().chain(&step.forward))
}

/// Each step keeps its inputs and its outputs. The backward pass computes the hidden units again, to save memory.
fn steps(builder: &Builder<'_>, organism: &Organism, count: u32) -> Result<Vec<Step>> {
    let gpu = builder.gpu;
    let samples = builder.schedule.example_stride;
    let words = organism.particles / 32;
    let per_sample = |name, floats: usize| gpu.buffer(name, 4 * floats as u64 * u64::from(samples));
    let hidden = builder.matrix(organism.network.sizes[1], false)?;
    let (input_deltas, output_deltas) = (per_sample("input deltas", INPUTS), per_sample("output deltas", OUTPUTS));
    let step = |index: u32| {
        let inputs = Matrix { values: per_sample("inputs", INPUTS), deltas: input_deltas.clone() };
        let outputs = Matrix { values: per_sample("outputs", OUTPUTS), deltas: output_deltas.clone() };
        let own: &Bindings<'_> = &[
            ("unrolled", &gpu.shared(Unrolled { index })),
            ("near", &per_sample("near", words as usize)),
            ("places", &per_sample("places", 4)),
            ("inverses", &per_sample("inverses", 4)),
            ("inputs", &inputs.values),
            ("input_deltas", &inputs.deltas),
            ("outputs", &outputs.values),
            ("deltas", &outputs.deltas),
        ];
        let matrices = [inputs.clone(), hidden.clone(), outputs.clone()];
        let layers = builder.layers(&organism.network, 0, &matrices, Backward::Store, index + 1 < count)?;
        let by_group = |entry| builder.dispatch(entry, own, 4 * samples, 0);
        let over_neighbours =
            |entry| builder.dispatch(entry, own, THREADS_PER_SAMPLE * samples, organism.particles / 4);
        Ok(Step {
            search: over_neighbours("neighbours_find")?,
            backward: [
                vec![by_group("update_backward")?, layers.forward[0].clone()],
                layers.backward,
                vec![by_group("inputs_backward")?, over_neighbours("sensing_backward")?],
            ]
            .concat(),
            forward: [vec![over_neighbours("neighbours_sense")?], layers.forward, vec![by_group("particles_update")?]]
                .concat(),
        })
    };
    (0..count).map(step).collect()
}
