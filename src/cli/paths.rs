//! The outputs that a command line asks `run` for, and what can be found wrong with them at once.

use std::path::PathBuf;

use super::{at_least_one, picture_size, say};
use crate::disk::{self, Output};
use crate::files::state;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Paths {
    /// A picture of the last step, which opens as its scene
    #[arg(long, value_name = "FILE.png")]
    pub(super) png: Option<PathBuf>,

    /// A video: .mp4, .webm or .mov (ProRes) through ffmpeg; .gif; or .png for numbered frames
    #[arg(long, value_name = "FILE")]
    pub(super) video: Option<PathBuf>,

    /// The size of the picture and the video
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = picture_size)]
    pub(super) size: [u32; 2],

    /// The video's frames a second [default: 60, or 30 in a GIF]
    #[arg(long, requires = "video")]
    pub(super) fps: Option<f64>,

    /// The particles after the last step, as .csv, .npy, or .zip for Tom Mohr's app
    #[arg(long, value_name = "FILE")]
    pub(super) state_out: Option<PathBuf>,

    /// Positions from the start on, as an array of (frames, particles, axes)
    #[arg(long, value_name = "FILE.npy")]
    pub(super) tracks_out: Option<PathBuf>,

    /// The steps from one frame of the video or the tracks to the next
    #[arg(long, value_name = "K", default_value = "1", value_parser = at_least_one::<u64>)]
    pub(super) every: u64,

    /// The statistics from the start on, as a time series
    #[arg(long, value_name = "FILE.csv")]
    pub(super) stats_out: Option<PathBuf>,
    /// The steps from one row of that to the next
    #[arg(long, value_name = "K", default_value = "60", value_parser = at_least_one::<u64>, requires = "stats_out")]
    pub(super) stats_every: u64,
    /// A snapshot after the last step, for --resume
    #[arg(long, value_name = "FILE")]
    pub(super) save: Option<PathBuf>,

    /// A snapshot that is written again and again during the run, for --resume after a crash
    #[arg(long, value_name = "FILE")]
    pub(super) checkpoint: Option<PathBuf>,
    /// The steps from one checkpoint to the next [default: about a minute's worth]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u64>)]
    pub(super) checkpoint_every: Option<u64>,
    /// The GPU time of every pass, as a Chrome trace
    #[arg(long, value_name = "FILE.json")]
    pub(super) trace: Option<PathBuf>,
}

impl Paths {
    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.png, &self.video, &self.state_out, &self.tracks_out, &self.stats_out, &self.save, &self.trace]
            .into_iter()
            .flatten()
    }

    /// The checks that need no device.
    pub(super) fn check(&self, steps: u64) -> Result<()> {
        self.checkpoint.as_deref().map(Output::create).transpose()?;
        // The last snapshot may replace the checkpoints.
        let paths: Vec<_> = self
            .all()
            .chain(self.checkpoint.iter().filter(|_| self.checkpoint != self.save))
            .map(|path| (path, std::path::absolute(path).ok()))
            .collect();
        if let Some((_, (path, _))) =
            paths.iter().enumerate().find(|(index, path)| paths[..*index].iter().any(|other| other.1 == path.1))
        {
            return Err(Error::input(path.display(), "two outputs cannot go to one file"));
        }
        for (path, ending) in [(&self.png, "png"), (&self.tracks_out, "npy")] {
            if let Some(path) = path.as_ref().filter(|path| ![ending, ""].contains(&&*disk::extension(path))) {
                return Err(Error::input(path.display(), format!("this output's name must end in .{ending}")));
            }
        }
        if self.video.is_some() && steps < self.every {
            let cause = format!("a frame comes every {} steps, so {steps} steps make none", self.every);
            return Err(Error::input("--video", cause));
        }
        self.state_out.as_deref().map(state::is_npy).transpose().map(drop)
    }

    /// Refuses an output that would replace a file that the scene is made of. Only a picture may
    /// replace a picture, which keeps its scene, and a state the state that it went on from.
    pub(super) fn spare(&self, inputs: impl Iterator<Item = PathBuf>) -> Result<()> {
        let inputs: Vec<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
        let outputs = [&self.video, &self.tracks_out, &self.stats_out, &self.save, &self.checkpoint, &self.trace];
        let is_input = |output: &&PathBuf| output.canonicalize().is_ok_and(|output| inputs.contains(&output));
        match outputs.into_iter().flatten().find(is_input) {
            Some(path) => {
                Err(Error::input(path.display(), "the scene is read from this file, so an output cannot replace it"))
            }
            None => Ok(()),
        }
    }

    /// Says what was written.
    pub(super) fn report(&self) {
        for path in self.all() {
            let is_sequence = self.video.as_ref() == Some(path) && disk::extension(path) == "png";
            say(format_args!(
                "wrote {}{}",
                if is_sequence { "numbered frames named after " } else { "" },
                path.display()
            ));
        }
    }
}
