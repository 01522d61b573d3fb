//! Runs a simulation without a window, and writes pictures, video and data on the way.
//!
//! ```no_run
//! use flockfield::runner::{Outputs, Runner};
//! use flockfield::{Gpu, Scene, Simulation};
//!
//! let simulation = Simulation::new(&Gpu::open()?, &Scene::built_in("boids")?)?;
//! let mut outputs = Outputs::default();
//! outputs.video = Some("boids.mp4".into());
//! outputs.snapshot = Some("boids.flock".into());
//! let report = Runner::new(simulation, 600, &outputs)?.run(&Gpu::open, &mut |_| true)?;
//! println!("polarisation {}", report.summary.polarisation);
//! # Ok::<(), flockfield::Error>(())
//! ```

mod open_files;
mod outputs;
mod point_files;
mod timings;
mod video_recorder;

use std::time::Duration;

use open_files::{EndState, OpenFiles};
pub use outputs::Outputs;
pub(crate) use timings::Timings;
pub use video_recorder::VideoRecorder;
use web_time::Instant;

use crate::formats::{Snapshot, Trace};
use crate::osc::OscListener;
use crate::simulation::Pacer;
use crate::text::counted;
use crate::{Error, Gpu, OnProgress, Progress, Result, Simulation, Summary};

/// The time between two checkpoints, unless [`Outputs::checkpoint_every`] counts steps.
const CHECKPOINT_PERIOD: Duration = Duration::from_secs(60);
/// The run fails if the device is lost more than this many times without a new checkpoint in between.
const MAX_LOSSES: u32 = 3;

/// One run of a simulation: its steps and cues, its output files, its checkpoints, and recovery from a lost device.
/// Warnings go to the [`log`] crate.
#[derive(Debug)]
pub struct Runner {
    simulation: Simulation,
    outputs: Outputs,
    files: OpenFiles,
    timings: Timings,
    /// The simulation's step when this run began.
    first_step: u64,
    steps: u64,
    /// The state to resume from if the device is lost. Without one, the scene starts again.
    checkpoint: Option<Snapshot>,
    losses: u32,
    controller: Option<OscListener>,
}

/// How a run ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The simulation after the last step. It is on another device if the first was lost.
    pub simulation: Simulation,
    /// Whether every step was run. If the run was cancelled, the files cover the steps up to that point.
    pub is_complete: bool,
    /// The statistics after the last step.
    pub summary: Summary,
    /// The number of births that were dropped because the pool was full.
    pub dropped_births: u64,
    /// The wall-clock time of the steps, including the output that was written during them.
    pub seconds: f64,
    /// The name and the mean GPU milliseconds of each pass, if passes were timed.
    pub passes_ms: Vec<(&'static str, f64)>,
}

/// The data that is read from the device after the last step.
struct Ending {
    state: EndState,
    summary: Summary,
    dropped_births: u64,
    seconds: f64,
}

impl Runner {
    /// Prepares to run `steps` more steps. It creates every file now, so that a bad path fails before any step
    /// runs.
    pub fn new(simulation: Simulation, steps: u64, outputs: &Outputs) -> Result<Self> {
        outputs.check(steps)?;
        outputs.check_against(simulation.scene())?;
        let gpu = simulation.gpu();
        let trace = outputs.trace.as_deref().map(|path| Trace::create(path, gpu.name())).transpose()?;
        let timings =
            if outputs.times_passes || trace.is_some() { Timings::new(gpu, trace) } else { Timings::default() };
        Ok(Self {
            files: OpenFiles::create(outputs, &simulation, steps)?,
            checkpoint: (!simulation.is_pristine()).then(|| simulation.snapshot()).transpose()?,
            first_step: simulation.steps(),
            outputs: outputs.clone(),
            simulation,
            timings,
            steps: outputs.total_steps(steps)?,
            losses: 0,
            controller: None,
        })
    }

    /// Takes changes from a controller before each step. The run is then no faster than real time.
    pub fn listen(&mut self, controller: OscListener) {
        self.controller = Some(controller);
    }

    /// Runs the steps and completes the files. `open_device` is only called if the device is lost.
    ///
    /// If `on_progress` returns false, the run ends early, the files are completed, and [`Report::is_complete`] is
    /// false.
    /// After an [`Error::Step`], the frames, tracks and statistics before that step are still written.
    pub fn run(mut self, open_device: &dyn Fn() -> Result<Gpu>, on_progress: &mut OnProgress<'_>) -> Result<Report> {
        let began = Instant::now();
        let ending = loop {
            match self.attempt(began, on_progress) {
                Ok(ending) => break ending,
                Err(error) if self.losses < MAX_LOSSES && self.simulation.gpu().is_lost() => {
                    self.recover(&open_device()?, &error)?;
                }
                Err(error @ Error::Step { .. }) => {
                    return self.files.finish(&self.simulation, EndState::default()).and(Err(error));
                }
                Err(error) => return Err(error),
            }
        };
        let is_complete = self.steps_done() == self.steps;
        self.files.finish(&self.simulation, ending.state)?;
        Ok(Report {
            passes_ms: self.timings.finish()?,
            simulation: self.simulation,
            is_complete,
            summary: ending.summary,
            dropped_births: ending.dropped_births,
            seconds: ending.seconds,
        })
    }

    fn steps_done(&self) -> u64 {
        self.simulation.steps() - self.first_step
    }

    /// Runs on the current device to the end, or until it is cancelled.
    fn attempt(&mut self, began: Instant, on_progress: &mut OnProgress<'_>) -> Result<Ending> {
        let mut pacer = Pacer::new();
        let mut next_checkpoint = Instant::now() + CHECKPOINT_PERIOD;
        let mut next_step = Instant::now();
        let checkpoint_every = self.outputs.checkpoint_every;
        loop {
            for warning in self.simulation.take_warnings() {
                log::warn!("{warning}");
            }
            let done = self.steps_done();
            self.files.capture(&self.simulation, done, self.timings.profiler.as_mut())?;
            if !on_progress(Progress::new("steps", done, self.steps)) || done == self.steps {
                break;
            }
            let is_due = checkpoint_every.map_or(Instant::now() >= next_checkpoint, |every| done.is_multiple_of(every));
            if done > 0 && is_due {
                self.save_checkpoint(done)?;
                next_checkpoint = Instant::now() + CHECKPOINT_PERIOD;
            }
            let checkpoint_stop = checkpoint_every.map_or(u64::MAX, |every| (done / every + 1) * every);
            let mut stop = self.files.next_stop(&self.simulation, done).min(checkpoint_stop);
            if let Some(controller) = &mut self.controller {
                std::thread::sleep(next_step.saturating_duration_since(Instant::now()));
                next_step = Instant::now().max(next_step + Duration::from_secs_f64(self.simulation.step_seconds()));
                controller.apply(&mut self.simulation).iter().for_each(|refusal| log::warn!("{refusal}"));
                stop = done + 1;
            }
            pacer.submit(&mut self.simulation, stop - done, self.timings.profiler.as_mut())?;
            self.timings.collect()?;
        }
        pacer.finish(self.simulation.gpu())?;
        self.simulation.gpu().wait()?;
        Ok(Ending {
            seconds: began.elapsed().as_secs_f64(),
            state: self.files.end_state(&self.simulation)?,
            summary: self.simulation.summary()?,
            dropped_births: self.simulation.dropped_births()?,
        })
    }

    fn save_checkpoint(&mut self, done: u64) -> Result<()> {
        // Write all pending output first, because a run that resumes here will not produce the earlier frames
        // again.
        self.files.write_all_pending()?;
        let snapshot = self.simulation.snapshot()?;
        if let Some(path) = &self.outputs.checkpoint {
            snapshot.save(path)?;
        }
        // A snapshot does not hold trails, so resuming while they are being drawn would change the picture.
        if !self.files.is_drawing_trails(&self.simulation, done) {
            if self.checkpoint.as_ref().is_none_or(|kept| kept.steps() != snapshot.steps()) {
                self.losses = 0;
            }
            self.checkpoint = Some(snapshot);
        }
        Ok(())
    }

    fn recover(&mut self, gpu: &Gpu, cause: &Error) -> Result<()> {
        let lost_steps = self.simulation.recover(gpu, self.checkpoint.as_ref())?;
        let lost = counted(lost_steps, "step");
        self.files.move_to(gpu)?;
        self.timings.move_to(gpu);
        self.losses += 1;
        log::warn!("{cause}. Going on from step {}, {lost} back, on {}", self.simulation.steps(), gpu.name());
        Ok(())
    }
}
