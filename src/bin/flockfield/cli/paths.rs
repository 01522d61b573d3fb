//! The flags that name the outputs of `run`.

use std::path::PathBuf;

use super::{at_least_one, guard, picture_size, print_status};
use flockfield::Result;
use flockfield::runner::Outputs;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Paths {
    /// A picture of the last step, which can also be opened as a scene
    #[arg(long, value_name = "FILE.png")]
    png: Option<PathBuf>,

    /// A video: .mp4, .webm or .mov (ProRes) through ffmpeg; .gif; or .png for numbered frames
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,

    /// The size of the picture and the video
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = picture_size)]
    size: [u32; 2],

    /// The video's frame rate [default: 60, or 30 for a GIF]
    #[arg(long, requires = "video")]
    fps: Option<f64>,

    /// Make the video this long, with an end that joins its start; --steps is then the number of steps before it
    #[arg(long = "loop", value_name = "SECONDS", requires = "video")]
    pub(super) loop_seconds: Option<f64>,

    /// Coloured points for Blender or Houdini: of the last step, or of every frame with a name such as frames/p%04d.ply
    #[arg(long, value_name = "FILE.ply")]
    points_out: Option<PathBuf>,

    /// The particles after the last step, as .csv, .npy, or .zip for Tom Mohr's app
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,

    /// The particles' positions during this run, as an array of (frames, particles, axes)
    #[arg(long, value_name = "FILE.npy")]
    tracks_out: Option<PathBuf>,

    /// The number of steps between frames of the video, the tracks or the points [default: 1, or 2 for a GIF without --fps]
    #[arg(long, value_name = "K", value_parser = at_least_one::<u64>)]
    every: Option<u64>,

    /// The statistics during this run, as a time series
    #[arg(long, value_name = "FILE.csv")]
    stats_out: Option<PathBuf>,
    /// The number of steps between rows of --stats-out
    #[arg(long, value_name = "K", default_value = "60", value_parser = at_least_one::<u64>, requires = "stats_out")]
    stats_every: u64,
    /// A snapshot after the last step, for --resume
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// A snapshot that is rewritten regularly during the run and at its end, for --resume after a crash
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The number of steps between checkpoints [default: about a minute's worth]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u64>)]
    checkpoint_every: Option<u64>,
    /// The GPU time of every pass, as a Chrome trace
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
}

impl Paths {
    pub(super) fn outputs(&self) -> Outputs {
        let mut outputs = Outputs::default();
        outputs.picture = self.png.clone();
        outputs.video = self.video.clone();
        outputs.size = self.size;
        outputs.fps = self.fps;
        outputs.loop_seconds = self.loop_seconds;
        outputs.points = self.points_out.clone();
        outputs.particles = self.state_out.clone();
        outputs.tracks = self.tracks_out.clone();
        outputs.frame_every = self.every;
        outputs.statistics = self.stats_out.clone();
        outputs.statistics_every = self.stats_every;
        outputs.snapshot = self.save.clone();
        outputs.checkpoint = self.checkpoint.clone();
        outputs.checkpoint_every = self.checkpoint_every;
        outputs.trace = self.trace.clone();
        outputs
    }

    /// Fails if an output would replace a file of another type.
    pub(super) fn check_file_types(&self) -> Result<()> {
        let extensions =
            [(&self.save, "flock"), (&self.checkpoint, "flock"), (&self.trace, "json"), (&self.stats_out, "csv")];
        for (path, extension) in extensions {
            if let Some(path) = path {
                guard::check_file_type(path, extension)?;
            }
        }
        Ok(())
    }

    /// Keeps the existing video, tracks and statistics under new names. A resumed run would otherwise overwrite the
    /// record of the steps before it.
    pub(super) fn keep_earlier_parts(&self) -> Result<()> {
        let is_one_file = self.outputs().numbered_frames().is_none();
        let video = self.video.iter().filter(|_| is_one_file);
        for path in video.chain(&self.tracks_out).chain(&self.stats_out).filter(|path| path.is_file()) {
            let part = guard::keep_as_part(path)?;
            log::info!("the earlier {} is kept as {}", path.display(), part.display());
        }
        Ok(())
    }

    /// Prints the names of the files that were written.
    pub(super) fn report(outputs: &Outputs) {
        for path in outputs.paths() {
            let is_numbered = [outputs.numbered_frames(), outputs.numbered_points()].contains(&Some(path));
            let what = if is_numbered { "numbered frames named after " } else { "" };
            print_status(format_args!("wrote {what}{}", path.display()));
        }
    }
}
