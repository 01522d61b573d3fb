//! The outputs that a command line asks `run` for, and what can be found wrong with them at once.

use std::path::PathBuf;

use super::{at_least_one, guard, picture_size, say};
use crate::formats::{state, video};
use crate::io::{self, Output};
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

    /// Positions from this run's start on, as an array of (frames, particles, axes)
    #[arg(long, value_name = "FILE.npy")]
    pub(super) tracks_out: Option<PathBuf>,

    /// The steps from one frame of the video or the tracks to the next
    #[arg(long, value_name = "K", default_value = "1", value_parser = at_least_one::<u64>)]
    pub(super) every: u64,

    /// The statistics from this run's start on, as a time series
    #[arg(long, value_name = "FILE.csv")]
    pub(super) stats_out: Option<PathBuf>,
    /// The steps from one row of that to the next
    #[arg(long, value_name = "K", default_value = "60", value_parser = at_least_one::<u64>, requires = "stats_out")]
    pub(super) stats_every: u64,
    /// A snapshot after the last step, for --resume
    #[arg(long, value_name = "FILE")]
    pub(super) save: Option<PathBuf>,

    /// A snapshot that is written again and again during the run and at its end, for --resume after a crash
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
            if let Some(path) = path.as_ref().filter(|path| ![ending, ""].contains(&&*io::extension(path))) {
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
    /// replace a picture, which keeps its scene, and a state or a snapshot the one that it went on from.
    pub(super) fn spare(&self, inputs: &[PathBuf], resumed: Option<&PathBuf>) -> Result<()> {
        let snapshots = [&self.save, &self.checkpoint].into_iter().flatten();
        for output in self.all().chain(&self.checkpoint) {
            if ![&self.png, &self.state_out].into_iter().flatten().any(|own| own == output) {
                guard::spare_inputs(output, inputs)?;
            }
            if snapshots.clone().all(|own| own != output) {
                guard::spare_inputs(output, resumed.cloned().as_slice())?;
            }
        }
        let kinds =
            [(&self.save, "flock"), (&self.checkpoint, "flock"), (&self.trace, "json"), (&self.stats_out, "csv")];
        kinds
            .into_iter()
            .try_for_each(|(path, ending)| path.iter().try_for_each(|path| guard::spare_other_kinds(path, ending)))
    }

    /// The name that numbered frames are called after.
    fn sequence(&self) -> Option<&PathBuf> {
        self.video.as_ref().filter(|path| io::extension(path) == "png")
    }

    /// The number of the first frame of a run that begins at `step`. It goes on from those of the steps before, if they are there.
    pub(super) fn first_frame(&self, step: u64) -> u64 {
        let is_there = |frame: &u64| self.sequence().is_some_and(|path| video::frame_path(path, *frame).exists());
        (step / self.every).checked_sub(1).filter(is_there).map_or(0, |last| last + 1)
    }

    /// For a resumed run, whose series would replace those of the steps before it.
    pub(super) fn keep_earlier_parts(&self) -> Result<()> {
        let video = self.video.iter().filter(|_| self.sequence().is_none());
        for path in video.chain(&self.tracks_out).chain(&self.stats_out).filter(|path| path.is_file()) {
            say(format_args!(
                "note: the earlier {} is kept as {}",
                path.display(),
                guard::keep_as_part(path)?.display()
            ));
        }
        Ok(())
    }

    /// Says what was written. Numbered frames end before `next_frame`.
    pub(super) fn report(&self, next_frame: u64) {
        if let Some(next) = self.sequence().map(|path| video::frame_path(path, next_frame)).filter(|next| next.exists())
        {
            say(format_args!("note: {} and those after it are from an earlier run", next.display()));
        }
        for path in self.all() {
            let is_sequence = self.sequence() == Some(path);
            say(format_args!(
                "wrote {}{}",
                if is_sequence { "numbered frames named after " } else { "" },
                path.display()
            ));
        }
    }
}
