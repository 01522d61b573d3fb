//! `flockfield run`: runs a scene without a window, and writes its outputs.

use std::path::{Path, PathBuf};

use serde_json::json;

use flockfield::runner::{Report, Runner};
use flockfield::{Error, Gpu, Result, Scene, Simulation, Summary};

use super::live::Live;
use super::paths::Paths;
use super::source::{LoadedScene, Source};
use super::{interrupt, merge_json, open_gpu, print, print_status, progress_bar, rounded, statistics, whole_number};
use crate::text::counted;

/// On a software adapter, a built-in scene is scaled down to this many particles.
pub(crate) const SOFTWARE_PARTICLES: u32 = 40_000;

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required_unless_present("resume")))]
pub(super) struct Run {
    #[command(flatten)]
    source: Source,

    /// How many steps to run; 0 gives the initial state [default: 600, or 0 before a loop]
    #[arg(long, value_name = "N", value_parser = whole_number::<u64>, allow_negative_numbers = true)]
    steps: Option<u64>,

    /// Continue from a snapshot, which contains its own scene; --steps is the number of further steps
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,

    /// Use none of the device's optional features
    #[arg(long)]
    portable: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    paths: Paths,
}

impl Run {
    pub(super) fn run(self) -> Result<()> {
        let mut outputs = self.paths.outputs();
        outputs.times_passes = self.json;
        outputs.scene = self.live.cues_out.clone();
        let steps = self.steps.unwrap_or(if self.paths.loop_seconds.is_some() { 0 } else { 600 });
        outputs.check(steps)?;
        let loaded = self.source.scene.as_ref().map(|name| self.source.load(name)).transpose()?;
        // This needs no device, and also covers a scene that a snapshot overrides.
        if let Some(loaded) = &loaded {
            outputs.check_against(&loaded.scene)?;
        }

        let open = || open_gpu(self.portable);
        let gpu = open()?;
        let simulation = match (&self.resume, &loaded) {
            (Some(path), _) => self.resumed(&gpu, path, loaded.as_ref())?,
            (None, Some(loaded)) => Simulation::new(&gpu, &loaded.for_adapter(&gpu, SOFTWARE_PARTICLES)?)?,
            (None, None) => return Err(Error::input("run", "name a scene, or a snapshot with --resume")),
        };
        let memory = gpu.memory();
        outputs.check_against(simulation.scene())?;
        self.paths.check_file_types()?;
        let mut runner = Runner::new(simulation, steps, &outputs)?;
        if let Some(controller) = self.live.listen()? {
            runner.listen(controller);
        }
        if self.resume.is_some() {
            self.paths.keep_earlier_parts()?;
        }
        let mut bar = progress_bar("steps");
        let report = runner.run(&open, &mut move |progress| bar(progress) && !interrupt::is_requested())?;
        Paths::report(&outputs);
        if !report.is_complete {
            let step = report.simulation.steps();
            print_status(format_args!("error: step {step}: interrupted; the outputs hold the run up to here"));
            return Err(Error::Cancelled);
        }
        self.print(&report, outputs.total_steps(steps)?, memory)
    }

    fn print(&self, report: &Report, steps: u64, memory_bytes: u64) -> Result<()> {
        let Report { simulation, summary, dropped_births, seconds, passes_ms, .. } = report;
        if summary.clusters.is_nan() {
            log::info!("the particles are too crowded to count their neighbours and clusters");
        }
        if *dropped_births > 0 {
            log::info!("{} found the pool full; `particles.count` is its size", counted(*dropped_births, "birth"));
        }
        let adapter = simulation.gpu().name();
        if self.json {
            let run = json!({
                "steps": simulation.steps(),
                "elapsed": simulation.elapsed(),
                "adapter": adapter,
                "dropped_births": dropped_births,
                "attributes": serde_json::Value::from_iter(simulation.attribute_means()?),
                "passes_ms": serde_json::Value::from_iter(passes_ms.iter().map(|&(name, ms)| (name, rounded(ms)))),
                "wall_ms": rounded(1e3 * seconds),
                "memory_bytes": memory_bytes,
            });
            return print(merge_json(statistics(summary), run));
        }
        let Summary { neighbours, mean_speed, polarisation, clusters, .. } = summary;
        print(format_args!(
            "{}, {} in {seconds:.2} s on {adapter}\n\
             {neighbours:.1} neighbours each, mean speed {mean_speed:.4}, polarisation {polarisation:.3}, clusters {clusters}",
            counted(summary.particles, "particle"),
            counted(steps, "step")
        ))
    }

    /// Resumes from the snapshot at `path`, and applies any `--set`.
    ///
    /// If the command line describes the very scene that the snapshot was made from, nothing is applied. Applying the
    /// same `--set` again would undo changes that cues have made since.
    fn resumed(&self, gpu: &Gpu, path: &Path, loaded: Option<&LoadedScene>) -> Result<Simulation> {
        let mut simulation = Simulation::resume(gpu, path)?;
        if let Some(loaded) = loaded {
            let variants = [&loaded.scene, &loaded.shrunk(SOFTWARE_PARTICLES)?].map(Scene::with_absolute_paths);
            if variants.contains(&simulation.scene().with_absolute_paths()) {
                return Ok(simulation);
            }
            log::info!("{} holds its own scene, which goes on with any --set applied", path.display());
        }
        let changes = self.source.changes()?;
        // Check the changes first, so that an error can name the `--set` that caused it.
        simulation.current().with_live(&changes).map_err(|error| self.source.locate_error(error))?;
        let changes = changes.iter().map(|(key, value)| (key.as_str(), value.clone()));
        gpu.submit(|recorder| simulation.record_changes(recorder, changes))?;
        Ok(simulation)
    }
}
