//! `flockfield [SCENE]` and `flockfield record-viewer`.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::source::Source;
use super::timings::rounded;
use super::{at_least_one, guard, interrupt, picture_size, print, say};
use crate::text::counted;
use crate::viewer::offscreen::{self, Request};
use crate::viewer::{self, Startup, Tab};
use crate::{Error, Gpu, Result, formats, io};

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

    /// How many frames to run, at up to 60 a second
    #[arg(long, value_name = "N", default_value = "600", value_parser = at_least_one::<u64>)]
    frames: u64,

    /// Write one frame in this many
    #[arg(long, value_name = "K", default_value = "1", value_parser = clap::value_parser!(u64).range(1..=600))]
    every: u64,

    /// The size of the window that is not there
    #[arg(long, value_name = "WxH", default_value = "1440x810", value_parser = picture_size)]
    size: [u32; 2],

    /// The panel to open on the right
    #[arg(long)]
    panel: Option<Panel>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn show(source: &Source) -> Result<()> {
    viewer::show(opening(source)?, interrupt::has_come)
}

fn opening(source: &Source) -> Result<Startup> {
    let is_no_scene = |path: &PathBuf| io::extension(path) == "safetensors" || is_snapshot(path);
    match source.file().filter(is_no_scene) {
        Some(path) if source.set.is_empty() => Ok(Startup::File(path)),
        Some(path) => Err(Error::input(path.display(), "--set changes a scene, and this is not one")),
        None => source.choose("boids").map(|chosen| Startup::Scene(Box::new(chosen.scene), chosen.may_shrink)),
    }
}

fn is_snapshot(path: &Path) -> bool {
    // A pipe can only be read once.
    let mut start = [0; 8];
    let read = path.is_file().then(|| std::fs::File::open(path)?.read_exact(&mut start));
    matches!(read, Some(Ok(()))) && formats::snapshot::is_one(&start)
}

impl RecordViewer {
    pub(super) fn run(self) -> Result<()> {
        let opening = opening(&self.source)?;
        let inputs = match &opening {
            Startup::Scene(scene, _) => self.source.inputs(scene),
            Startup::File(path) => vec![path.clone()],
        };
        guard::spare_inputs(&self.output, &inputs)?;
        let tab = self.panel.map(|panel| match panel {
            Panel::Profiler => Tab::Profiler,
            Panel::Analysis => Tab::Analysis,
        });
        let request = Request { size: self.size, frames: self.frames, every: self.every, tab };
        let gpu = Gpu::open()?;
        let warn = |error: &str| say(format_args!("warning: {error}"));
        let report = offscreen::record(&gpu, &opening, &self.output, request, interrupt::has_come, warn)?;
        say(format_args!("wrote {}", self.output.display()));
        if report.frames < self.frames {
            let cause = "interrupted; the video holds the frames up to here".to_owned();
            return Err(Error::Step { step: report.steps, cause });
        }

        let [median, high, longest] = report.frame_ms;
        if self.json {
            return print(json!({
                "frames": report.frames,
                "particles": report.particles,
                "steps": report.steps,
                "adapter": gpu.name(),
                "frame_ms": { "median": rounded(median), "p99": rounded(high), "longest": rounded(longest) },
            }));
        }
        print(format_args!(
            "{} of {} on {}\na frame took {median:.2} ms; 99% took at most {high:.2} ms, and the longest {longest:.2} ms",
            counted(report.frames, "frame"),
            counted(report.particles, "particle"),
            gpu.name()
        ))
    }
}
