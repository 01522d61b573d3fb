//! `flockfield run`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::json;

use super::outputs::{Outputs, Paths};
use super::source::{Chosen, Source};
use super::timings::{Timings, rounded};
use super::{print, progress_bar, say, whole};
use crate::files::trace::Trace;
use crate::simulation::Pacer;
use crate::words::counted;
use crate::{Error, Gpu, Result, Simulation};

/// The particles that a built-in scene keeps on a software adapter.
const SOFTWARE_PARTICLES: u32 = 40_000;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required_unless_present("resume")))]
pub(super) struct Run {
    #[command(flatten)]
    source: Source,

    /// How many steps to run; 0 gives the opening
    #[arg(long, value_name = "N", default_value = "600", value_parser = whole::<u64>, allow_negative_numbers = true)]
    steps: u64,

    /// Go on from a snapshot, which holds its own scene; --steps counts the steps after it
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,

    /// Use none of the device's optional features
    #[arg(long)]
    portable: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    paths: Paths,
}

impl Run {
    pub(super) fn run(self) -> Result<()> {
        self.paths.check(self.steps)?;
        let chosen = self.source.scene.as_ref().map(|name| self.source.choose(name)).transpose()?;
        self.paths.spare(chosen.iter().flat_map(|chosen| chosen.scene.files()).chain(self.source.file()))?;
        let gpu = Gpu::open_with(!self.portable)?;
        let mut simulation = match (&self.resume, chosen) {
            (Some(path), chosen) => self.resumed(&gpu, path, chosen)?,
            (None, Some(chosen)) => Simulation::new(&gpu, &chosen.suited_to(&gpu, SOFTWARE_PARTICLES)?)?,
            (None, None) => return Err(Error::input("run", "name a scene, or a snapshot with --resume")),
        };
        let memory = gpu.memory();
        // If the handler cannot be set, Ctrl-C keeps its usual meaning. So does a second one.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        });
        let trace = self.paths.trace.as_deref().map(|path| Trace::create(path, gpu.name())).transpose()?;
        let mut outputs = self.paths.open(&simulation, self.steps)?;
        let mut timings = if self.json || trace.is_some() { Timings::new(&gpu, trace) } else { Timings::default() };

        let began = Instant::now();
        let done = self.step(&mut simulation, &mut outputs, &mut timings)?;
        let seconds = began.elapsed().as_secs_f64();
        outputs.finish(&simulation)?;
        let passes = timings.finish()?;
        self.paths.report();
        if done < self.steps {
            let cause = "interrupted; the outputs hold the run up to here".to_owned();
            return Err(Error::Step { step: simulation.steps(), cause });
        }

        let summary = simulation.summary()?;
        if self.json {
            return print(json!({
                "particles": summary.particles,
                "steps": simulation.steps(),
                "elapsed": simulation.elapsed(),
                "adapter": gpu.name(),
                "neighbours": summary.neighbours,
                "mean_speed": summary.mean_speed,
                "polarisation": summary.polarisation,
                "passes_ms": passes,
                "wall_ms": rounded(1e3 * seconds),
                "memory_bytes": memory,
            }));
        }
        print(format_args!(
            "{}, {} in {seconds:.2} s on {}\n{:.1} neighbours each, mean speed {:.4}, polarisation {:.3}",
            counted(summary.particles, "particle"),
            counted(done, "step"),
            gpu.name(),
            summary.neighbours,
            summary.mean_speed,
            summary.polarisation
        ))
    }

    /// Repeating the command line that made a snapshot changes nothing, so cues are not undone.
    fn resumed(&self, gpu: &Gpu, path: &Path, chosen: Option<Chosen>) -> Result<Simulation> {
        let mut simulation = Simulation::resume(gpu, path)?;
        if let Some(Chosen { scene, .. }) = chosen {
            if [&scene, &scene.scaled_down(SOFTWARE_PARTICLES)?].contains(&simulation.scene()) {
                return Ok(simulation);
            }
            say(format_args!("note: {} holds its own scene, which goes on with any --set applied", path.display()));
        }
        let changes = self.source.changes()?;
        simulation.keys().changed_live(&changes).map_err(|mistake| self.source.blame(mistake))?;
        let changes = changes.iter().map(|(key, value)| (key.as_str(), value.clone()));
        gpu.submit(|recorder| simulation.record_changes(recorder, changes))?;
        Ok(simulation)
    }

    /// Runs until the last step or Ctrl-C, and says how many steps were done.
    fn step(&self, simulation: &mut Simulation, outputs: &mut Outputs, timings: &mut Timings) -> Result<u64> {
        let bar = progress_bar(self.steps);
        let (mut pacer, mut done) = (Pacer::new(), 0);
        loop {
            for warning in simulation.take_warnings() {
                bar.suspend(|| say(format_args!("warning: {warning}; the weights before it run on")));
            }
            outputs.take(simulation, done, timings.profiler.as_mut())?;
            if done == self.steps || INTERRUPTED.load(Ordering::Relaxed) {
                break;
            }
            let steps = outputs.next_stop(simulation, done) - done;
            done += pacer.submit(simulation, steps, timings.profiler.as_mut())?;
            timings.collect()?;
            bar.set_position(done);
        }
        pacer.finish(simulation.gpu())?;
        simulation.gpu().wait()?;
        Ok(done)
    }
}
