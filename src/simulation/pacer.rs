//! Submits a long run in batches, so that the GPU is never idle and never holds too much work.

use std::collections::VecDeque;
use std::time::Duration;

use web_time::Instant;

use super::Simulation;
use crate::Result;
use crate::gpu::{Gpu, Pending, Profiler};

/// The target duration of one submission. Windows resets a GPU that is busy with one for 2 seconds.
const SUBMISSION_TIME: Duration = Duration::from_millis(20);
const MAX_STEPS_PER_SUBMISSION: u32 = 32;

/// Submits steps in batches of bounded time, recording one while the one before it runs.
#[derive(Debug)]
pub(crate) struct Pacer {
    batch: u32,
    /// The submissions in flight, each with its number of steps and its fault check.
    running: VecDeque<(wgpu::SubmissionIndex, u32, Pending<()>)>,
    last_done: Instant,
}

impl Pacer {
    pub(crate) fn new() -> Self {
        Self { batch: 1, running: VecDeque::new(), last_done: Instant::now() }
    }

    /// Submits one batch of at most `steps` steps, and returns how many steps it had.
    pub(crate) fn submit(
        &mut self,
        simulation: &mut Simulation,
        steps: u64,
        profiler: Option<&mut Profiler>,
    ) -> Result<u64> {
        let gpu = simulation.gpu().clone();
        let batch = steps.min(self.batch.into()) as u32;
        let (check, index) = gpu.submit_indexed(profiler, |recorder| {
            simulation.record_unchecked(recorder, batch)?;
            Ok(simulation.request_check(recorder))
        })?;
        self.running.push_back((index, batch, check));
        gpu.simulate_loss(simulation.steps());
        if self.running.len() > 1 {
            self.wait_for_oldest(&gpu)?;
        }
        Ok(batch.into())
    }

    /// Waits for all that was submitted.
    pub(crate) fn finish(&mut self, gpu: &Gpu) -> Result<()> {
        while !self.running.is_empty() {
            self.wait_for_oldest(gpu)?;
        }
        Ok(())
    }

    fn wait_for_oldest(&mut self, gpu: &Gpu) -> Result<()> {
        let Some((index, steps, check)) = self.running.pop_front() else { return Ok(()) };
        gpu.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None })?;
        let took = std::mem::replace(&mut self.last_done, Instant::now()).elapsed();
        // Size the next batch to take the target time, but let it grow by at most a factor of two.
        let fitting = f64::from(steps) * SUBMISSION_TIME.div_duration_f64(took);
        self.batch = (fitting as u32).clamp(1, (2 * self.batch).min(MAX_STEPS_PER_SUBMISSION));
        check.wait()
    }
}
