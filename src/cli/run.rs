//! `flockfield run`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::journey::{Arrival, Journey};
use super::outputs::Ending;
use super::paths::Paths;
use super::source::{Chosen, Source};
use super::timings::{Timings, rounded};
use super::{print, say, statistics, whole, with};
use crate::formats::trace::Trace;

use crate::text::counted;
use crate::{Error, Gpu, Result, Scene, Simulation};

/// The particles that a built-in scene keeps on a software adapter.
const SOFTWARE_PARTICLES: u32 = 40_000;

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
        self.paths.spare(
            &chosen.as_ref().map(|chosen| self.source.inputs(&chosen.scene)).unwrap_or_default(),
            self.resume.as_ref(),
        )?;
        let open = || Gpu::open_with(!self.portable);
        let gpu = open()?;
        let scene = chosen
            .as_ref()
            .filter(|_| self.resume.is_none())
            .map(|chosen| chosen.suited_to(&gpu, SOFTWARE_PARTICLES))
            .transpose()?;
        let begin = |gpu: &Gpu| match (&self.resume, &scene) {
            (Some(path), _) => self.resumed(gpu, path, chosen.as_ref()),
            (None, Some(scene)) => Simulation::new(gpu, scene),
            (None, None) => Err(Error::input("run", "name a scene, or a snapshot with --resume")),
        };
        let trace = self.paths.trace.as_deref().map(|path| Trace::create(path, gpu.name())).transpose()?;
        let (simulation, memory) = (begin(&gpu)?, gpu.memory());
        let timings = if self.json || trace.is_some() { Timings::new(&gpu, trace) } else { Timings::default() };
        let mut journey = Journey::new(simulation, self.steps, &self.paths, timings)?;
        if self.resume.is_some() {
            self.paths.keep_earlier_parts()?;
        }
        let receive = journey.run(open, begin);
        let is_complete = journey.is_complete();
        let Journey { simulation, outputs, timings, .. } = journey;
        let Arrival { ending, summary, dropped_births, seconds } = match receive {
            Ok(receive) => receive,
            // The frames, tracks and rows before a step that went wrong are still worth having.
            Err(error @ Error::Step { .. }) => return outputs.finish(&simulation, Ending::default()).and(Err(error)),
            Err(error) => return Err(error),
        };
        let next_frame = outputs.next_frame();
        outputs.finish(&simulation, ending)?;
        let passes = timings.finish()?;
        self.paths.report(next_frame);
        if !is_complete {
            return Err(Error::Step {
                step: simulation.steps(),
                cause: "interrupted; the outputs hold the run up to here".to_owned(),
            });
        }
        if summary.clusters.is_nan() {
            say("note: the particles are too crowded to count their neighbours and clusters");
        }
        if dropped_births > 0 {
            say(format_args!(
                "note: {} found the pool full; `particles.count` is its size",
                counted(dropped_births, "birth")
            ));
        }
        let adapter = simulation.gpu().name();
        if self.json {
            let run = json!({ "steps": simulation.steps(), "elapsed": simulation.elapsed(), "adapter": adapter, "dropped_births": dropped_births });
            return print(with(
                with(statistics(&summary), run),
                json!({ "passes_ms": passes, "wall_ms": rounded(1e3 * seconds), "memory_bytes": memory }),
            ));
        }
        let crate::Summary { neighbours, mean_speed, polarisation, clusters, .. } = summary;
        print(format_args!(
            "{}, {} in {seconds:.2} s on {adapter}\n\
             {neighbours:.1} neighbours each, mean speed {mean_speed:.4}, polarisation {polarisation:.3}, clusters {clusters}",
            counted(summary.particles, "particle"),
            counted(self.steps, "step")
        ))
    }

    /// Repeating the command line that made a snapshot changes nothing, so cues are not undone.
    fn resumed(&self, gpu: &Gpu, path: &Path, chosen: Option<&Chosen>) -> Result<Simulation> {
        let mut simulation = Simulation::resume(gpu, path)?;
        if let Some(chosen) = chosen {
            let forms = [&chosen.scene, &chosen.shrunk(SOFTWARE_PARTICLES)?].map(Scene::with_absolute_paths);
            if forms.contains(simulation.scene()) {
                return Ok(simulation);
            }
            say(format_args!("note: {} holds its own scene, which goes on with any --set applied", path.display()));
        }
        let changes = self.source.changes()?;
        simulation.settings().changed_live(&changes).map_err(|error| self.source.blame(error))?;
        let changes = changes.iter().map(|(key, value)| (key.as_str(), value.clone()));
        gpu.submit(|recorder| simulation.record_changes(recorder, changes))?;
        Ok(simulation)
    }
}
