//! The steps of a headless run: its checkpoints, and its way back after a lost device.

use std::path::Path;

use std::time::{Duration, Instant};

use super::outputs::{Ending, Outputs};
use super::paths::Paths;
use super::timings::Timings;
use super::{interrupt, progress_bar, say};
use crate::formats::snapshot::Snapshot;
use crate::io::Output;
use crate::simulation::Pacer;
use crate::text::counted;
use crate::{Gpu, Result, Simulation, Summary};

/// Between two checkpoints, unless the command line counts steps.
const PERIOD: Duration = Duration::from_secs(60);
/// A device that is lost this often with no checkpoint between is given up on.
const MAX_LOSSES: u32 = 3;

pub(super) struct Journey<'a> {
    pub(super) simulation: Simulation,
    pub(super) outputs: Outputs,
    pub(super) timings: Timings,
    paths: &'a Paths,
    /// The simulation's steps when this run began, and when it is to end.
    first: u64,
    last: u64,
    checkpoint: Option<Snapshot>,
    losses: u32,
}

/// How a run ended.
pub(super) struct Arrival {
    pub(super) ending: Ending,
    pub(super) summary: Summary,
    pub(super) dropped_births: u64,
    /// The time of the steps, and of what was written during them.
    pub(super) seconds: f64,
}

impl<'a> Journey<'a> {
    pub(super) fn new(simulation: Simulation, steps: u64, paths: &'a Paths, timings: Timings) -> Result<Self> {
        let (outputs, first) = (Outputs::open(paths, &simulation, steps)?, simulation.steps());
        Ok(Self { simulation, outputs, timings, paths, first, last: first + steps, checkpoint: None, losses: 0 })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.simulation.steps() == self.last
    }

    /// Runs to the end, or until it is interrupted. `open` gives a new device, and `begin` the run's beginning on it.
    pub(super) fn run(
        &mut self,
        open: impl Fn() -> Result<Gpu>,
        begin: impl Fn(&Gpu) -> Result<Simulation>,
    ) -> Result<Arrival> {
        let began = Instant::now();
        loop {
            let error = match self.attempt(began) {
                Err(error) if self.losses < MAX_LOSSES && self.simulation.gpu().is_lost() => error,
                outcome => return outcome,
            };
            let (gpu, reached) = (open()?, self.simulation.steps());
            self.simulation = self
                .checkpoint
                .as_ref()
                .map_or_else(|| begin(&gpu), |snapshot| Simulation::restore(&gpu, Path::new("checkpoint"), snapshot))?;
            self.outputs.move_to(&gpu)?;
            self.timings.move_to(&gpu);
            self.losses += 1;
            let (step, back) = (self.simulation.steps(), counted(reached - self.simulation.steps(), "step"));
            say(format_args!("warning: {error}. Going on from step {step}, {back} back, on {}", gpu.name()));
        }
    }

    fn attempt(&mut self, began: Instant) -> Result<Arrival> {
        let (bar, gpu) = (progress_bar(self.last - self.first, "steps"), self.simulation.gpu().clone());
        let (mut pacer, mut next_checkpoint) = (Pacer::new(), Instant::now() + PERIOD);
        loop {
            for warning in self.simulation.take_warnings() {
                bar.suspend(|| say(format_args!("warning: {warning}")));
            }
            let done = self.simulation.steps() - self.first;
            self.outputs.take(&self.simulation, done, self.timings.profiler.as_mut())?;
            if interrupt::has_come() || self.is_complete() {
                break;
            }
            let every = self.paths.checkpoint_every;
            if done > 0 && every.map_or(Instant::now() >= next_checkpoint, |every| done.is_multiple_of(every)) {
                self.keep_checkpoint(done)?;
                next_checkpoint = Instant::now() + PERIOD;
            }
            let stop = self
                .outputs
                .next_stop(&self.simulation, done)
                .min(every.map_or(u64::MAX, |every| (done / every + 1) * every));
            bar.set_position(done + pacer.submit(&mut self.simulation, stop - done, self.timings.profiler.as_mut())?);
            self.timings.collect()?;
        }
        pacer.finish(&gpu)?;
        gpu.wait()?;
        let seconds = began.elapsed().as_secs_f64();
        let ending = self.outputs.ending(&self.simulation)?;
        Ok(Arrival {
            ending,
            summary: self.simulation.summary()?,
            dropped_births: self.simulation.dropped_births()?,
            seconds,
        })
    }

    fn keep_checkpoint(&mut self, done: u64) -> Result<()> {
        self.outputs.drain(self.simulation.gpu(), 0)?;
        let snapshot = self.simulation.snapshot()?;
        self.paths.checkpoint.iter().try_for_each(|path| snapshot.write(Output::create(path)?))?;
        if !self.outputs.is_exposing(&self.simulation, done) {
            self.losses *= u32::from(self.checkpoint.as_ref().is_some_and(|kept| kept.progress == snapshot.progress));
            self.checkpoint = Some(snapshot);
        }
        Ok(())
    }
}
