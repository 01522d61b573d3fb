//! The files that `run` writes. All are opened before the first step, so a bad path costs nothing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{at_least_one, picture_size, say};
use crate::files::tracks::Tracks;
use crate::files::video::Video;
use crate::files::{Output, picture, state};
use crate::gpu::Profiler;
use crate::render::{Capture, Renderer};
use crate::{Error, Result, Simulation};

/// Frames that may be on their way to the host while the next is drawn.
const FRAMES_IN_FLIGHT: usize = 2;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Paths {
    /// A picture of the last step, which opens as its scene
    #[arg(long, value_name = "FILE.png")]
    pub(super) png: Option<PathBuf>,

    /// A video: .mp4, .webm or .mov (ProRes) through ffmpeg; .gif; or .png for numbered frames
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,

    /// The size of the picture and the video
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = picture_size)]
    size: [u32; 2],

    /// The video's frames a second [default: 60, or 30 in a GIF]
    #[arg(long, requires = "video")]
    fps: Option<f64>,

    /// The particles after the last step, as .csv or .npy
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,

    /// Positions from the start on, as an array of (frames, particles, axes)
    #[arg(long, value_name = "FILE.npy")]
    tracks_out: Option<PathBuf>,

    /// The steps from one frame of the video or the tracks to the next
    #[arg(long, value_name = "K", default_value = "1", value_parser = at_least_one::<u64>)]
    every: u64,

    /// A snapshot after the last step, for --resume
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// The GPU time of every pass, as a Chrome trace
    #[arg(long, value_name = "FILE.json")]
    pub(super) trace: Option<PathBuf>,
}

/// The open files of a run of `steps` steps.
pub(super) struct Outputs {
    steps: u64,
    every: u64,
    png: Option<(Output, Renderer)>,
    video: Option<(Video, Renderer, VecDeque<Capture>)>,
    tracks: Option<Tracks>,
    state: Option<Output>,
    snapshot: Option<Output>,
}

impl Paths {
    /// The checks that need no device.
    pub(super) fn check(&self, steps: u64) -> Result<()> {
        let paths = [&self.png, &self.video, &self.state_out, &self.tracks_out, &self.save, &self.trace];
        let paths: Vec<_> = paths.into_iter().flatten().map(|path| (path, std::path::absolute(path).ok())).collect();
        if let Some((_, (path, _))) =
            paths.iter().enumerate().find(|(index, path)| paths[..*index].iter().any(|other| other.1 == path.1))
        {
            return Err(Error::input(path.display(), "two outputs cannot go to one file"));
        }
        for (path, ending) in [(&self.png, "png"), (&self.tracks_out, "npy")] {
            if let Some(path) = path.as_ref().filter(|path| ![ending, ""].contains(&&*crate::files::extension(path))) {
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
        let outputs = [&self.video, &self.tracks_out, &self.save, &self.trace];
        let is_input = |output: &&PathBuf| output.canonicalize().is_ok_and(|output| inputs.contains(&output));
        match outputs.into_iter().flatten().find(is_input) {
            Some(path) => {
                Err(Error::input(path.display(), "the scene is read from this file, so an output cannot replace it"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn open(&self, simulation: &Simulation, steps: u64) -> Result<Outputs> {
        let create = |path: &Option<PathBuf>| path.as_deref().map(Output::create).transpose();
        let renderer = || Renderer::new(simulation.gpu(), self.size);
        let video = |path| Ok::<_, Error>((simulation.video(path, self.size, self.fps)?, renderer()?, VecDeque::new()));
        let tracks = |output| {
            Tracks::begin(output, steps / self.every + 1, simulation.ids_ahead(steps)?, simulation.keys().axes())
        };
        Ok(Outputs {
            steps,
            every: self.every,
            state: create(&self.state_out)?,
            snapshot: create(&self.save)?,
            png: create(&self.png)?.map(|output| renderer().map(|renderer| (output, renderer))).transpose()?,
            tracks: create(&self.tracks_out)?.map(tracks).transpose()?,
            video: self.video.as_deref().map(video).transpose()?,
        })
    }

    /// Says what was written.
    pub(super) fn report(&self) {
        let paths = [&self.png, &self.video, &self.state_out, &self.tracks_out, &self.save, &self.trace];
        for path in paths.into_iter().flatten() {
            let is_sequence = self.video.as_ref() == Some(path) && crate::files::extension(path) == "png";
            say(format_args!(
                "wrote {}{}",
                if is_sequence { "numbered frames named after " } else { "" },
                path.display()
            ));
        }
    }
}

impl Outputs {
    /// The next count of steps at which there is something to take, after `done`.
    pub(super) fn next_stop(&self, simulation: &Simulation, done: u64) -> u64 {
        let frame = (self.video.is_some() || self.tracks.is_some()).then(|| (done / self.every + 1) * self.every);
        let trail = self.png.is_some().then(|| self.trails_begin(simulation).max(done + 1));
        [frame, trail].into_iter().flatten().fold(self.steps, u64::min)
    }

    fn trails_begin(&self, simulation: &Simulation) -> u64 {
        self.steps.saturating_sub(simulation.look().trail_steps())
    }

    /// Takes whatever is due after `done` steps.
    pub(super) fn take(
        &mut self,
        simulation: &Simulation,
        done: u64,
        mut profiler: Option<&mut Profiler>,
    ) -> Result<()> {
        let (gpu, is_frame) = (simulation.gpu(), done.is_multiple_of(self.every));
        if let Some(tracks) = self.tracks.as_mut().filter(|_| is_frame) {
            tracks.add(&simulation.particles()?)?;
        }
        if let Some((video, renderer, captures)) = self.video.as_mut().filter(|_| is_frame && done > 0) {
            let (capture, _) = gpu.submit_timed(profiler.as_deref_mut(), |recorder| {
                simulation.draw(recorder, renderer)?;
                Ok(renderer.capture(recorder))
            })?;
            captures.push_back(capture);
            let ready = captures.len().saturating_sub(FRAMES_IN_FLIGHT);
            captures.drain(..ready).try_for_each(|capture| video.add(capture.wait(gpu)?))?;
        }
        let leaves_a_trail = self.png.is_some() && (self.trails_begin(simulation)..self.steps).contains(&done);
        if let Some((_, renderer)) = self.png.as_mut().filter(|_| leaves_a_trail) {
            gpu.submit_timed(profiler, |recorder| {
                renderer.record_trails(recorder, simulation.engine(), &simulation.look())
            })?;
        }
        Ok(())
    }

    /// Writes what describes the end, and closes every file. One failure does not cost the others.
    pub(super) fn finish(self, simulation: &Simulation) -> Result<()> {
        let gpu = simulation.gpu();
        let outcomes = [
            self.snapshot.map(|output| simulation.snapshot()?.write(output)),
            self.state.map(|output| state::write(output, simulation.keys().axes(), &simulation.particles()?)),
            self.tracks.map(Tracks::finish),
            self.png.map(|(output, mut renderer)| {
                let scene = simulation.scene().moved_to(output.path()).to_string();
                picture::write(output, &simulation.picture(&mut renderer)?, &scene)
            }),
            self.video.map(|(mut video, _, captures)| {
                captures.into_iter().try_for_each(|capture| video.add(capture.wait(gpu)?))?;
                video.finish()
            }),
        ];
        outcomes.into_iter().flatten().collect()
    }
}
