//! The output files that a run should write, and the checks on them that need no device.

use std::path::{Path, PathBuf};

use crate::formats::{VideoOptions, mohr, picture, snapshot, state, video};
use crate::io::{self, Guard, Output};
use crate::{Error, Result, Scene};

/// What a [`Runner`](super::Runner) writes. The default writes nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// A PNG of the last step. The scene is embedded in it, so it can be opened as a scene.
    pub picture: Option<PathBuf>,
    /// A video, in one of the formats of [`Video::create`](crate::formats::Video::create).
    pub video: Option<PathBuf>,
    /// The size of the picture and of the video. By default, 1920 by 1080.
    pub size: [u32; 2],
    /// The video's frames per second. By default 60, or 30 in a GIF.
    pub fps: Option<f64>,
    /// Makes the video a loop of this many seconds. The run's steps then come before the video, and the run goes on
    /// for as many more as the loop needs.
    pub loop_seconds: Option<f64>,
    /// Point clouds in PLY, with the particles' colours. With a number such as `%04d` in the name, or with
    /// `frame_every`, there is a file for each frame from the run's start on. Otherwise there is one, of the last step.
    pub points: Option<PathBuf>,
    /// The scene after the last step, with any cues that were added during the run.
    pub scene: Option<PathBuf>,
    /// The particles after the last step, as CSV, npy, or a save of Tom Mohr's app.
    pub particles: Option<PathBuf>,
    /// Positions from the run's start on, as an npy array of `(frames, particles, axes)`.
    pub tracks: Option<PathBuf>,
    /// The steps from one frame of the video, the tracks or the points to the next. By default it is 1. A GIF with no `fps`
    /// gets 2, so that it plays as fast as other videos.
    pub frame_every: Option<u64>,
    /// The statistics from the run's start on, as a CSV.
    pub statistics: Option<PathBuf>,
    /// The steps from one row of the statistics to the next. By default, 60.
    pub statistics_every: u64,
    /// A snapshot after the last step.
    pub snapshot: Option<PathBuf>,
    /// A snapshot that is written periodically during the run, and at its end.
    pub checkpoint: Option<PathBuf>,
    /// The steps from one checkpoint to the next. By default, about a minute's worth.
    pub checkpoint_every: Option<u64>,
    /// The GPU time of every pass, as a Chrome trace.
    pub trace: Option<PathBuf>,
    /// Whether to time the passes for the report, which costs a little.
    pub times_passes: bool,
}

impl Default for Outputs {
    fn default() -> Self {
        Self {
            picture: None,
            video: None,
            size: [1920, 1080],
            fps: None,
            loop_seconds: None,
            points: None,
            scene: None,
            particles: None,
            tracks: None,
            frame_every: None,
            statistics: None,
            statistics_every: 60,
            snapshot: None,
            checkpoint: None,
            checkpoint_every: None,
            trace: None,
            times_passes: false,
        }
    }
}

impl Outputs {
    /// Every file that is named, apart from the checkpoint.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.picture, &self.video, &self.particles, &self.tracks, &self.statistics, &self.snapshot, &self.trace]
            .into_iter()
            .chain([&self.points, &self.scene])
            .flatten()
    }

    /// Checks these outputs for a run of `steps` steps, as far as is possible without a device.
    pub fn check(&self, steps: u64) -> Result<()> {
        if self.frame_every == Some(0) || self.statistics_every == 0 || self.checkpoint_every == Some(0) {
            let cause = "the steps between two frames, rows or checkpoints must be at least 1";
            return Err(Error::input("outputs", cause));
        }
        let steps = self.total_steps(steps)?;
        // The checkpoint is not written until later, so test now that its file can be created.
        if let Some(path) = &self.checkpoint {
            Output::create(path)?;
        }
        self.check_overwrites(Guard::default(), None)?;
        for (path, ending) in
            [(&self.picture, "png"), (&self.tracks, "npy"), (&self.points, "ply"), (&self.scene, "toml")]
        {
            if let Some(path) = path.as_ref().filter(|path| ![ending, ""].contains(&&*io::extension(path))) {
                return Err(Error::input(path.display(), format!("this output's name must end in .{ending}")));
            }
        }
        if let Some(path) = self.video.as_ref().filter(|_| steps < self.video_every(steps)) {
            let cause = format!("a frame comes every {} steps, so {steps} steps make none", self.video_every(steps));
            return Err(Error::input(path.display(), cause));
        }
        if let Some(path) = &self.particles {
            // This fails if the name's ending is not that of a known format.
            state::is_npy(path)?;
        }
        Ok(())
    }

    /// Checks that no output replaces a file that `scene` is made from.
    ///
    /// An output may only replace the input that it continues. The particles may replace `particles.from`, a snapshot
    /// the one that was resumed, and the picture a PNG that the scene was read from.
    pub fn check_against(&self, scene: &Scene) -> Result<()> {
        self.check_overwrites(Guard::new(scene.inputs()), Some(scene))
    }

    fn check_overwrites(&self, mut guard: Guard, scene: Option<&Scene>) -> Result<()> {
        let source = scene.map(|scene| Path::new(scene.origin()));
        let source_if = |has_magic: fn(&[u8]) -> bool| source.filter(|&source| has_magic(&io::first_bytes(source)));
        let initial_state = scene.and_then(|scene| scene.settings().particles.from.as_deref());
        let single_video = self.video.as_ref().filter(|_| self.numbered_frames().is_none());
        let outputs = [
            (self.picture.as_ref(), [source_if(picture::has_magic), None]),
            // A save of Tom Mohr's app is both the scene and its initial state.
            (self.particles.as_ref(), [initial_state, source_if(mohr::has_magic)]),
            (self.snapshot.as_ref(), [source_if(snapshot::has_magic), None]),
            (self.separate_checkpoint(), [source_if(snapshot::has_magic), None]),
            (single_video, [None; 2]),
            (self.tracks.as_ref(), [None; 2]),
            (self.statistics.as_ref(), [None; 2]),
            (self.trace.as_ref(), [None; 2]),
            (self.scene.as_ref(), [None; 2]),
            (self.points.as_ref().filter(|_| self.numbered_points().is_none()), [None; 2]),
        ];
        for (output, continued) in outputs {
            if let Some(output) = output {
                guard.add_continuing(output, &Vec::from_iter(continued.into_iter().flatten()))?;
            }
        }
        let mut patterns = self.numbered_frames().into_iter().chain(self.numbered_points());
        patterns.try_for_each(|pattern| video::guard_frames(pattern, &mut guard))
    }

    /// The options of the video, apart from its first frame.
    pub(super) fn video_options(&self) -> VideoOptions {
        VideoOptions { fps: self.fps, loop_seconds: self.loop_seconds, ..VideoOptions::new(self.size) }
    }

    /// The steps that a run takes if `steps` are asked for. A loop adds its own.
    pub fn total_steps(&self, steps: u64) -> Result<u64> {
        let frames = match (&self.video, self.loop_seconds) {
            (None, Some(_)) => return Err(Error::input("outputs", "a loop needs a video")),
            (None, None) => None,
            (Some(path), _) => self.video_options().loop_frames(path)?,
        };
        Ok(steps.saturating_add(frames.unwrap_or(0).saturating_mul(self.video_every(u64::MAX))))
    }

    /// If there is a file of points for each frame: the path that they are named after.
    pub fn numbered_points(&self) -> Option<&Path> {
        let has_number = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains('%'));
        self.points.as_deref().filter(|path| self.frame_every.is_some() || has_number(path))
    }

    /// The steps from one frame of the video to the next, in a run of `steps` steps.
    pub(super) fn video_every(&self, steps: u64) -> u64 {
        let is_default_gif = self.fps.is_none() && self.video.as_ref().is_some_and(|path| io::extension(path) == "gif");
        self.frame_every.unwrap_or(if is_default_gif && steps >= 2 { 2 } else { 1 })
    }

    /// The steps from one frame of the tracks or the points to the next.
    pub(super) fn tracks_every(&self) -> u64 {
        self.frame_every.unwrap_or(1)
    }

    /// If the video is numbered PNGs: the path that they are named after.
    pub fn numbered_frames(&self) -> Option<&Path> {
        self.video.as_deref().filter(|path| io::extension(path) == "png")
    }

    /// The checkpoint's file, unless the last snapshot replaces it.
    pub(super) fn separate_checkpoint(&self) -> Option<&PathBuf> {
        self.checkpoint.as_ref().filter(|_| self.checkpoint != self.snapshot)
    }

    /// The file of this numbered frame, if it exists.
    pub(super) fn existing_frame(&self, frame: u64) -> Option<PathBuf> {
        Some(video::frame_path(self.numbered_frames()?, frame)).filter(|path| path.exists())
    }

    /// The number of the first frame of a run that begins at `step`. If the numbered frames of the earlier steps
    /// exist, the numbering continues from them.
    pub(super) fn first_frame(&self, step: u64) -> u64 {
        let next = step / self.frame_every.unwrap_or(1);
        if next > 0 && self.existing_frame(next - 1).is_some() { next } else { 0 }
    }
}
