//! The two commands that use the viewer: `flockfield [SCENE]` and `flockfield record-viewer`.

use crate::file_names::extension;
use std::path::PathBuf;

use serde_json::json;

use super::live::Live;
use super::rounded;
use super::source::Source;
use super::{at_least_one, interrupt, picture_size, print, print_status};
use crate::text::counted;
use crate::viewer::offscreen::{self, Request};
use crate::viewer::{self, Performance, Startup, Tab};
use flockfield::formats::{FileKind, Video};
use flockfield::io::{self, Guard};
use flockfield::{Error, Gpu, Result, Scene};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Panel {
    Profiler,
    Analysis,
}

#[derive(Debug, clap::Args)]
pub(super) struct RecordViewer {
    #[command(flatten)]
    source: Source,

    /// The video: .mp4, .webm, .mov, .gif, or .png for numbered frames
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// How many frames to run, at up to 60 per second
    #[arg(long, value_name = "N", default_value = "600", value_parser = at_least_one::<u64>)]
    frames: u64,

    /// Write only every Kth frame to the video
    #[arg(long, value_name = "K", default_value = "1", value_parser = clap::value_parser!(u64).range(1..=600))]
    every: u64,

    /// The size of the offscreen window
    #[arg(long, value_name = "WxH", default_value = "1440x810", value_parser = picture_size)]
    size: [u32; 2],

    /// The panel to open on the right
    #[arg(long)]
    panel: Option<Panel>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn show(source: &Source, live: &Live) -> Result<()> {
    let startup = startup(source)?;
    let cues_out = live.cues_out.as_deref().map(|path| Guard::new(inputs(&startup)).create(path)).transpose()?;
    let performance = Performance { controller: live.listen()?, cues_out, ..Performance::default() };
    viewer::show(startup, performance, interrupt::is_requested)
}

fn inputs(startup: &Startup) -> Vec<PathBuf> {
    match startup {
        Startup::Scene(scene, _) => scene.inputs().collect(),
        Startup::File(path) => vec![path.clone()],
    }
}

fn startup(source: &Source) -> Result<Startup> {
    let is_weights_or_snapshot = |path: &PathBuf| {
        extension(path) == "safetensors" || FileKind::of(&io::first_bytes(path)) == Some(FileKind::Snapshot)
    };
    let file = source.scene.as_ref().filter(|name| Scene::built_in_names().all(|built_in| built_in != *name));
    match file.map(PathBuf::from).filter(is_weights_or_snapshot) {
        Some(path) if source.set.is_empty() => Ok(Startup::File(path)),
        Some(path) => Err(Error::input(path.display(), "--set changes a scene, and this is not one")),
        None => source.load("boids").map(|loaded| Startup::Scene(Box::new(loaded.scene), loaded.may_shrink)),
    }
}

impl RecordViewer {
    pub(super) fn run(self) -> Result<()> {
        let startup = startup(&self.source)?;
        Video::guard(&self.output, &mut Guard::new(inputs(&startup)))?;
        let tab = self.panel.map(|panel| match panel {
            Panel::Profiler => Tab::Profiler,
            Panel::Analysis => Tab::Analysis,
        });
        let request = Request { size: self.size, frames: self.frames, every: self.every, tab };
        let gpu = Gpu::open()?;
        let report = offscreen::record(&gpu, &startup, &self.output, request, interrupt::is_requested)?;
        print_status(format_args!("wrote {}", self.output.display()));
        if report.frames < self.frames {
            print_status(format_args!(
                "error: step {}: interrupted; the video holds the frames up to here",
                report.steps
            ));
            return Err(Error::Cancelled);
        }

        let [median, p99, longest] = report.frame_ms;
        if self.json {
            return print(json!({
                "frames": report.frames,
                "particles": report.particles,
                "steps": report.steps,
                "adapter": gpu.name(),
                "frame_ms": { "median": rounded(median), "p99": rounded(p99), "longest": rounded(longest) },
            }));
        }
        print(format_args!(
            "{} of {} on {}\na frame took {median:.2} ms; 99% took at most {p99:.2} ms, and the longest {longest:.2} ms",
            counted(report.frames, "frame"),
            counted(report.particles, "particle"),
            gpu.name()
        ))
    }
}
