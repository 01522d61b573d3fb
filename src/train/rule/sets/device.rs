//! Trains a rule with perceptrons on the GPU. The examples are uploaded once, and only the losses come back.

use super::batches::Batches;
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::nn::DeepSets;
use crate::train::adam::{self, OnLosses, Rate};
use crate::train::layers::{Backward, Builder, LANES, Matrix, Optimiser, Schedule, with_layers};

const STEPS_PER_SUBMISSION: u32 = 25;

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

/// Builds the dispatches of one training step. `max_neighbours` is the most that one example has.
fn step(builder: &Builder<'_>, rule: &DeepSets, max_neighbours: u32) -> Result<Vec<Dispatch>> {
    let seen = builder.matrix(rule.design.psi_inputs(), true)?;
    let messages = builder.matrix(rule.message(), true)?;
    let pooled = builder.matrix(rule.phi.sizes[0], false)?;
    let phi_outputs = builder.matrix(rule.design.axes, false)?;
    // The two outputs are added, so they have the same gradient.
    let skip_outputs = Matrix { deltas: phi_outputs.deltas.clone(), ..builder.matrix(rule.design.axes, false)? };

    let phi_start = rule.psi.parameters.len();
    let skip_start = phi_start + rule.phi.parameters.len();
    let psi = builder.network(&rule.psi, 0, [&seen, &messages], Backward::Skip)?;
    let phi = builder.network(&rule.phi, phi_start, [&pooled, &phi_outputs], Backward::Store)?;
    let skip = builder.network(&rule.skip, skip_start, [&pooled, &skip_outputs], Backward::Add)?;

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
    let dispatch = |entry, threads, work| builder.dispatch(entry, &bindings, threads, work);
    let Schedule { example_stride, neighbour_stride, groups, .. } = builder.schedule;
    let message = rule.message() as u32;
    let mut step = vec![dispatch("neighbours_see", neighbour_stride, 0)?];
    step.extend(psi.forward);
    step.push(dispatch("messages_sum", message * example_stride, max_neighbours)?);
    step.push(dispatch("pools_forward", message * example_stride, 0)?);
    step.extend(phi.forward.into_iter().chain(skip.forward));
    step.push(dispatch("loss_find", LANES, 0)?);
    step.extend(phi.backward.into_iter().chain(skip.backward));
    step.push(dispatch("pools_backward", message * example_stride, 0)?);
    step.push(dispatch("messages_backward", neighbour_stride, message)?);
    step.extend(psi.backward);
    step.push(builder.gradient_sum()?);
    step.push(dispatch("parameters_adam", groups, 0)?);
    step.push(dispatch("step_advance", 1, 0)?);
    Ok(step)
}

impl Trainer {
    pub(super) fn new(gpu: &Gpu, rule: &DeepSets, batches: &Batches, rate: Rate) -> Result<Self> {
        let initial = rule.parameters();
        let length = initial.len();
        let size = batches.size as u32;
        let neighbours = batches.batches.iter().map(|batch| batch.neighbours).fold(0, u32::max);
        let schedule = Schedule::new(rate, length, batches.batches.len(), size, [size, neighbours]);
        let optimiser = Optimiser::new(gpu, initial, schedule);
        let own = [
            ("batches", &gpu.buffer_of("batches", &batches.batches)),
            ("examples", &gpu.buffer_of("examples", &batches.examples)),
            ("neighbours", &gpu.buffer_of("neighbours", &batches.neighbours)),
            ("owners", &gpu.buffer_of("owners", &batches.owners)),
        ];
        let shared = [&optimiser.bindings()[..], &own].concat();
        let shader = rule.design.add_to(Shader::in_space(rule.design.axes), rule.message());
        let shader = with_layers(shader).with(wgsl!("train/sets.wgsl"));
        let max_neighbours = batches.examples.iter().map(|example| example.end - example.first).fold(0, u32::max);
        let step = step(&Builder { gpu, shader: &shader, shared: &shared, schedule }, rule, max_neighbours)?;
        Ok(Self {
            gpu: gpu.clone(),
            steps: rate.steps,
            length,
            parameters: optimiser.parameters,
            #[cfg(test)]
            gradient: optimiser.gradient,
            losses: optimiser.losses,
            step,
        })
    }

    /// Returns the trained parameters, or `None` if `on_losses` cancels.
    pub(super) async fn run(&self, on_losses: &mut OnLosses<'_>) -> Result<Option<Vec<f32>>> {
        let record_step = |recorder: &mut Recorder<'_>, _| recorder.run("train", &self.step);
        if !adam::run_on_device(&self.gpu, 0..self.steps, STEPS_PER_SUBMISSION, &self.losses, record_step, on_losses)
            .await?
        {
            return Ok(None);
        }
        self.gpu.fetch(&self.parameters, self.length).await.map(Some)
    }
}
