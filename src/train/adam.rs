//! The Adam optimiser on the CPU, which is the reference for `wgsl/train/adam.wgsl`, and the loop that runs a trainer
//! on the GPU.

use crate::gpu::{Buffer, Readback, Recorder};
use crate::{Gpu, Result};

/// The number of steps between progress reports on the CPU.
const REPORT_INTERVAL: usize = 50;

/// Receives the losses of the steps since its last call. It returns `false` to cancel.
pub(crate) type OnLosses<'a> = dyn FnMut(&[f32]) -> bool + 'a;

/// A learning rate with a linear warm-up and a cosine decay.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rate {
    pub(super) peak: f32,
    pub(super) warm_up: u32,
    pub(super) steps: u32,
}

/// The optimiser's state on the CPU.
#[derive(Debug)]
pub(super) struct Adam {
    rate: Rate,
    moments: Vec<[f32; 2]>,
}

impl Adam {
    pub(super) fn new(rate: Rate, parameters: usize) -> Self {
        Self { rate, moments: vec![[0.0; 2]; parameters] }
    }

    pub(super) fn apply(&mut self, parameters: &mut [f32], gradient: Vec<f32>, step: u32) {
        let Rate { peak, warm_up, steps } = self.rate;
        let done = (step + 1) as f32;
        // The rate also includes the first moment's bias correction.
        let cosine = 0.5 + 0.5 * (std::f32::consts::PI * step as f32 / steps as f32).cos();
        let rate = peak * (done / warm_up as f32).min(1.0) * cosine / (1.0 - 0.9_f32.powf(done));
        let bias_correction = (1.0 - 0.99_f32.powf(done)).recip();
        // The moments of a dead ReLU unit would decay to subnormal numbers, on which arithmetic is very slow.
        let flush_to_zero = |moment: f32| if moment.abs() < 1e-30 { 0.0 } else { moment };
        for ((weight, [mean, square]), derivative) in parameters.iter_mut().zip(&mut self.moments).zip(gradient) {
            *mean = flush_to_zero(0.9 * *mean + 0.1 * derivative);
            *square = flush_to_zero(0.99 * *square + 0.01 * derivative * derivative);
            *weight -= rate * *mean / ((*square * bias_correction).sqrt() + 1e-10);
        }
    }
}

/// Trains `parameters` on the CPU. `gradient` returns the loss and its gradient at a step. Returns `None` if
/// `on_losses` cancels.
pub(super) async fn minimise(
    gpu: &Gpu,
    mut parameters: Vec<f32>,
    rate: Rate,
    mut gradient: impl FnMut(&[f32], u32) -> (f32, Vec<f32>),
    on_losses: &mut OnLosses<'_>,
) -> Result<Option<Vec<f32>>> {
    let mut adam = Adam::new(rate, parameters.len());
    let mut losses = Vec::new();
    for step in 0..rate.steps {
        let (loss, gradient) = gradient(&parameters, step);
        adam.apply(&mut parameters, gradient, step);
        losses.push(loss);
        if losses.len() == REPORT_INTERVAL || step + 1 == rate.steps {
            gpu.yield_to_browser().await?;
            if !on_losses(&std::mem::take(&mut losses)) {
                return Ok(None);
            }
        }
    }
    Ok(Some(parameters))
}

/// Runs some `steps` of a trainer on the GPU, in submissions of `steps_per_submission`, and records each while the
/// previous one runs. Each step writes its entry of `losses`. Returns `false` if `on_losses` cancels.
pub(super) async fn run_on_device(
    gpu: &Gpu,
    steps: std::ops::Range<u32>,
    steps_per_submission: u32,
    losses: &Buffer,
    record_step: impl Fn(&mut Recorder<'_>, u32),
    on_losses: &mut OnLosses<'_>,
) -> Result<bool> {
    let mut running = std::collections::VecDeque::new();
    for first in steps.clone().step_by(steps_per_submission as usize) {
        let end = steps.end.min(first + steps_per_submission);
        running.push_back(gpu.submit_indexed(None, |recorder| {
            (first..end).for_each(|step| record_step(recorder, step));
            Ok(Readback::<f32>::of_range(gpu, recorder, losses.raw(), first as usize..end as usize))
        })?);
        // Leave the newest submission running, unless it is the last one.
        let finished = running.len() - usize::from(end < steps.end);
        for (errors, index) in running.drain(..finished) {
            gpu.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None })?;
            if !on_losses(&errors.receive(gpu).await?) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
