//! Trains a rule with perceptrons on the GPU. The examples are uploaded once, and only the losses come back.

use super::batches::Batches;
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Recorder, Shader, shared_struct, wgsl};
use crate::nn::{DeepSets, Network};
use crate::train::adam::{self, OnLosses, Rate};

const LANES: u32 = 128;
const STEPS_PER_SUBMISSION: u32 = 25;

shared_struct! {
    /// `Schedule` in `wgsl/train/layers.wgsl`, which describes the fields.
    struct Schedule {
        steps: u32,
        warm_up: u32,
        rate: f32,
        batches: u32,
        example_stride: u32,
        neighbour_stride: u32,
        groups: u32,
    }
}

shared_struct! {
    /// `Layer` in `wgsl/train/layers.wgsl`, which describes the fields.
    struct Layer {
        inputs: u32,
        outputs: u32,
        start: u32,
        is_hidden: u32,
        per_neighbour: u32,
        backward: u32,
    }
}

/// What a layer does with the gradient of its inputs. The numbers match the constants in `wgsl/train/layers.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Backward {
    ThroughRelu = 0,
    Store = 1,
    Add = 2,
    /// Nothing needs it, so it is not computed.
    Skip = 3,
}

/// A matrix of activations, and its gradient.
#[derive(Clone)]
struct Matrix {
    values: Buffer,
    deltas: Buffer,
}

/// What the dispatches of every layer have in common.
struct Builder<'a> {
    gpu: &'a Gpu,
    shader: &'a Shader,
    shared: &'a Bindings<'a>,
    schedule: Schedule,
}

/// The dispatches of one network, each list in the order in which it runs.
#[derive(Default)]
struct Passes {
    forward: Vec<Dispatch>,
    backward: Vec<Dispatch>,
}

#[derive(Debug)]
pub(super) struct Trainer {
    gpu: Gpu,
    steps: u32,
    length: usize,
    parameters: Buffer,
    #[cfg(test)]
    pub(super) gradient: Buffer,
    losses: Buffer,
    step: Vec<Dispatch>,
}

impl Builder<'_> {
    fn stride(&self, per_neighbour: bool) -> u32 {
        if per_neighbour { self.schedule.neighbour_stride } else { self.schedule.example_stride }
    }

    fn matrix(&self, units: usize, per_neighbour: bool) -> Result<Matrix> {
        let samples = u64::from(self.stride(per_neighbour));
        self.gpu.check_fits(samples, 4 * units as u64, "neighbours in a batch")?;
        let [values, deltas] = ["activations", "deltas"].map(|name| self.gpu.buffer(name, 4 * units as u64 * samples));
        Ok(Matrix { values, deltas })
    }

    fn dispatch(&self, entry: &'static str, bindings: &Bindings<'_>, threads: u32, work: u32) -> Result<Dispatch> {
        let bindings = [self.shared, bindings].concat();
        Ok(self.gpu.dispatch(self.shader, entry, &bindings, threads)?.with_work(work.into()))
    }

    /// Builds the layers between two matrices. `start` is the index of the network's first parameter, and
    /// `first_backward` is for its first layer.
    fn network(
        &self,
        network: &Network,
        start: usize,
        [first, last]: [&Matrix; 2],
        first_backward: Backward,
    ) -> Result<Passes> {
        let per_neighbour = first_backward == Backward::Skip;
        let stride = self.stride(per_neighbour);
        let layers = network.layers();
        let mut passes = Passes::default();
        let mut before = first.clone();
        for (index, layer) in layers.iter().enumerate() {
            let is_hidden = index + 1 < layers.len();
            let after = if is_hidden { self.matrix(layer.outputs, per_neighbour)? } else { last.clone() };
            let [inputs, outputs] = [layer.inputs as u32, layer.outputs as u32];
            let backward = if index == 0 { first_backward } else { Backward::ThroughRelu };
            let uniform = self.gpu.shared(Layer {
                inputs,
                outputs,
                start: (start + layer.start) as u32,
                is_hidden: is_hidden.into(),
                per_neighbour: per_neighbour.into(),
                backward: backward as u32,
            });
            let dispatch = |entry, threads, work| {
                let bindings = [
                    ("layer", &uniform),
                    ("inputs", &before.values),
                    ("input_deltas", &before.deltas),
                    ("outputs", &after.values),
                    ("deltas", &after.deltas),
                ];
                self.dispatch(entry, &bindings, threads, work)
            };
            passes.forward.push(dispatch("layer_forward", outputs * stride, inputs)?);
            let workgroups = outputs * (inputs + 1).div_ceil(4);
            passes.backward.push(dispatch("layer_gradient", workgroups * LANES, 2 * stride / LANES)?);
            if backward != Backward::Skip {
                passes.backward.push(dispatch("layer_backward", inputs * stride, outputs)?);
            }
            before = after;
        }
        passes.backward.reverse();
        Ok(passes)
    }

    /// Builds the dispatches of one training step. `max_neighbours` is the most that one example has.
    fn step(&self, rule: &DeepSets, max_neighbours: u32) -> Result<Vec<Dispatch>> {
        let seen = self.matrix(rule.design.psi_inputs(), true)?;
        let messages = self.matrix(rule.message(), true)?;
        let pooled = self.matrix(rule.phi.sizes[0], false)?;
        let phi_outputs = self.matrix(rule.design.axes, false)?;
        // The two outputs are added, so they have the same gradient.
        let skip_outputs = Matrix { deltas: phi_outputs.deltas.clone(), ..self.matrix(rule.design.axes, false)? };

        let phi_start = rule.psi.parameters.len();
        let skip_start = phi_start + rule.phi.parameters.len();
        let psi = self.network(&rule.psi, 0, [&seen, &messages], Backward::Skip)?;
        let phi = self.network(&rule.phi, phi_start, [&pooled, &phi_outputs], Backward::Store)?;
        let skip = self.network(&rule.skip, skip_start, [&pooled, &skip_outputs], Backward::Add)?;

        let bindings = [
            ("psi_inputs", &seen.values),
            ("messages", &messages.values),
            ("message_deltas", &messages.deltas),
            ("pooled", &pooled.values),
            ("pooled_deltas", &pooled.deltas),
            ("phi_outputs", &phi_outputs.values),
            ("skip_outputs", &skip_outputs.values),
            ("output_deltas", &phi_outputs.deltas),
        ];
        let dispatch = |entry, threads, work| self.dispatch(entry, &bindings, threads, work);
        let Schedule { example_stride, neighbour_stride, groups, .. } = self.schedule;
        let message = rule.message() as u32;
        let mut step = vec![dispatch("neighbours_see", neighbour_stride, 0)?];
        step.extend(psi.forward);
        step.push(dispatch("messages_sum", message * example_stride, max_neighbours)?);
        step.push(dispatch("pools_forward", example_stride, 4 * message)?);
        step.extend(phi.forward.into_iter().chain(skip.forward));
        step.push(dispatch("loss_find", LANES, 0)?);
        step.extend(phi.backward.into_iter().chain(skip.backward));
        step.push(dispatch("pools_backward", example_stride, 8 * message)?);
        step.push(dispatch("messages_backward", neighbour_stride, message)?);
        step.extend(psi.backward);
        step.push(dispatch("parameters_adam", groups, 0)?);
        step.push(dispatch("step_advance", 1, 0)?);
        Ok(step)
    }
}

impl Trainer {
    pub(super) fn new(gpu: &Gpu, rule: &DeepSets, batches: &Batches, rate: Rate) -> Result<Self> {
        let mut initial = rule.parameters();
        let length = initial.len();
        initial.resize(length.next_multiple_of(4), 0.0);
        let schedule = Schedule {
            steps: rate.steps,
            warm_up: rate.warm_up,
            rate: rate.peak,
            batches: batches.batches.len() as u32,
            example_stride: batches.size as u32,
            neighbour_stride: batches.batches.iter().map(|batch| batch.neighbours).fold(1, u32::max),
            groups: initial.len() as u32 / 4,
        };
        let parameters = gpu.buffer_of("parameters", &initial);
        let gradient = gpu.buffer("gradient", 4 * initial.len() as u64);
        let losses = gpu.buffer("losses", 4 * u64::from(rate.steps));
        let shared = [
            ("schedule", &gpu.shared(schedule)),
            ("step", &gpu.buffer("step", 4)),
            ("batches", &gpu.buffer_of("batches", &batches.batches)),
            ("examples", &gpu.buffer_of("examples", &batches.examples)),
            ("neighbours", &gpu.buffer_of("neighbours", &batches.neighbours)),
            ("owners", &gpu.buffer_of("owners", &batches.owners)),
            ("parameters", &parameters),
            ("parameter_groups", &parameters),
            ("gradient", &gradient),
            ("gradient_groups", &gradient),
            ("moments", &gpu.buffer("moments", 8 * initial.len() as u64)),
            ("losses", &losses),
        ];
        let shader = rule
            .design
            .add_to(Shader::in_space(rule.design.axes), rule.message())
            .with(wgsl!("train/adam.wgsl"))
            .with(wgsl!("train/layers.wgsl"))
            .with(wgsl!("train/sets.wgsl"));
        let max_neighbours = batches.examples.iter().map(|example| example.end - example.first).fold(0, u32::max);
        let step = Builder { gpu, shader: &shader, shared: &shared, schedule }.step(rule, max_neighbours)?;
        Ok(Self {
            gpu: gpu.clone(),
            steps: rate.steps,
            length,
            parameters,
            #[cfg(test)]
            gradient,
            losses,
            step,
        })
    }

    /// Returns the trained parameters, or `None` if `on_losses` cancels.
    pub(super) async fn run(&self, on_losses: &mut OnLosses<'_>) -> Result<Option<Vec<f32>>> {
        let record_step = |recorder: &mut Recorder<'_>| recorder.run("train", &self.step);
        let steps = [self.steps, STEPS_PER_SUBMISSION];
        if !adam::run_on_device(&self.gpu, steps, &self.losses, record_step, on_losses).await? {
            return Ok(None);
        }
        self.gpu.fetch(&self.parameters, self.length).await.map(Some)
    }
}
