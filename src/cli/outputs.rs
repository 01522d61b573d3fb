//! The files that `run` writes. All are opened before the first step, so a bad path costs nothing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{at_least_one, picture_size, say};
use crate::analysis::{Summaries, Summariser};
use crate::disk::Output;
use crate::files::snapshot::Snapshot;
use crate::files::statistics::Series;
use crate::files::tracks::Tracks;
use crate::files::video::Video;
use crate::files::{mohr, picture, state};
use crate::gpu::Profiler;
use crate::render::{Capture, Picture, Renderer};
use crate::{Error, Gpu, Particle, Result, Simulation};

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

    /// The particles after the last step, as .csv, .npy, or .zip for Tom Mohr's app
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,

    /// Positions from the start on, as an array of (frames, particles, axes)
    #[arg(long, value_name = "FILE.npy")]
    tracks_out: Option<PathBuf>,

    /// The steps from one frame of the video or the tracks to the next
    #[arg(long, value_name = "K", default_value = "1", value_parser = at_least_one::<u64>)]
    every: u64,

    /// The statistics from the start on, as a time series
    #[arg(long, value_name = "FILE.csv")]
    stats_out: Option<PathBuf>,
    /// The steps from one row of that to the next
    #[arg(long, value_name = "K", default_value = "60", value_parser = at_least_one::<u64>, requires = "stats_out")]
    stats_every: u64,
    /// A snapshot after the last step, for --resume
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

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

/// The open files of a run of `steps` steps. Each knows how much it has, so a stretch that is run
/// again after a lost device is not written twice.
pub(super) struct Outputs {
    steps: u64,
    every: u64,
    stats_every: u64,
    png: Option<(Output, Renderer)>,
    video: Option<Filming>,
    tracks: Option<Tracks>,
    stats: Option<Logging>,
    state: Option<Output>,
    snapshot: Option<Output>,
}

struct Filming {
    video: Video,
    frames: u64,
    renderer: Renderer,
    arriving: VecDeque<Capture>,
}

struct Logging {
    series: Series,
    summariser: Summariser,
    arriving: VecDeque<(u64, f64, Summaries)>,
}

/// What describes the end of a run, on the host.
#[derive(Default)]
pub(super) struct Ending {
    snapshot: Option<Snapshot>,
    particles: Option<Vec<Particle>>,
    picture: Option<Result<Picture>>,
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
            if let Some(path) = path.as_ref().filter(|path| ![ending, ""].contains(&&*crate::disk::extension(path))) {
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

    pub(super) fn open(&self, simulation: &Simulation, steps: u64) -> Result<Outputs> {
        let create = |path: &Option<PathBuf>| path.as_deref().map(Output::create).transpose();
        let renderer = || Renderer::new(simulation.gpu(), self.size);
        let video = |path| {
            Ok::<_, Error>(Filming {
                video: simulation.video(path, self.size, self.fps)?,
                frames: 0,
                renderer: renderer()?,
                arriving: VecDeque::new(),
            })
        };
        let stats = |output| {
            Series::begin(output).map(|series| Logging {
                series,
                summariser: Summariser::default(),
                arriving: VecDeque::new(),
            })
        };
        if let Some(path) = self.state_out.as_ref().filter(|path| mohr::is_meant(path)) {
            let lost = mohr::check(path, &simulation.keys().values)?;
            if !lost.is_empty() {
                say(format_args!(
                    "note: Tom Mohr's app has nothing like {}, so the save will move differently there",
                    lost.join(", ")
                ));
            }
        }
        let tracks =
            |output| Tracks::begin(output, steps / self.every + 1, simulation.roster(steps)?, simulation.keys().axes());
        Ok(Outputs {
            steps,
            every: self.every,
            stats_every: self.stats_every,
            stats: create(&self.stats_out)?.map(stats).transpose()?,
            state: create(&self.state_out)?,
            snapshot: create(&self.save)?,
            png: create(&self.png)?.map(|output| renderer().map(|renderer| (output, renderer))).transpose()?,
            tracks: create(&self.tracks_out)?.map(tracks).transpose()?,
            video: self.video.as_deref().map(video).transpose()?,
        })
    }

    /// Says what was written.
    pub(super) fn report(&self) {
        for path in self.all() {
            let is_sequence = self.video.as_ref() == Some(path) && crate::disk::extension(path) == "png";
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
        let row = self.stats.is_some().then(|| (done / self.stats_every + 1) * self.stats_every);
        [frame, trail, row].into_iter().flatten().fold(self.steps, u64::min)
    }

    fn trails_begin(&self, simulation: &Simulation) -> u64 {
        self.steps.saturating_sub(simulation.look().trail_steps())
    }

    /// Whether the picture's trails have begun, so that a run that went back to here would lack some.
    pub(super) fn is_exposing(&self, simulation: &Simulation, done: u64) -> bool {
        self.png.is_some() && done > self.trails_begin(simulation)
    }

    /// Takes whatever is due after `done` steps.
    pub(super) fn take(
        &mut self,
        simulation: &Simulation,
        done: u64,
        mut profiler: Option<&mut Profiler>,
    ) -> Result<()> {
        let (gpu, is_frame) = (simulation.gpu(), done.is_multiple_of(self.every));
        if let Some(tracks) = self.tracks.as_mut().filter(|tracks| is_frame && done / self.every == tracks.written) {
            tracks.add(&simulation.particles()?)?;
        }
        if let Some(Filming { frames, renderer, arriving, .. }) = self.video.as_mut().filter(|_| is_frame && done > 0) {
            let is_new = done / self.every > *frames;
            let draw = |recorder: &mut crate::Recorder<'_>| {
                simulation.draw(recorder, renderer).map(|()| is_new.then(|| renderer.capture(recorder)))
            };
            arriving.extend(gpu.submit_timed(profiler.as_deref_mut(), draw)?.0);
        }
        let is_new_row = |stats: &&mut Logging| {
            done.is_multiple_of(self.stats_every) && done / self.stats_every >= stats.series.rows
        };
        if let Some(Logging { summariser, arriving, .. }) = self.stats.as_mut().filter(is_new_row) {
            let (summaries, _) =
                gpu.submit_timed(profiler.as_deref_mut(), |recorder| summariser.record(recorder, simulation.engine()))?;
            arriving.push_back((simulation.steps(), simulation.elapsed(), summaries));
        }
        let leaves_a_trail = self.png.is_some() && (self.trails_begin(simulation)..self.steps).contains(&done);
        if let Some((_, renderer)) = self.png.as_mut().filter(|_| leaves_a_trail) {
            gpu.submit_timed(profiler, |recorder| {
                renderer.record_trails(recorder, &simulation.engines(), &simulation.look())
            })?;
        }
        self.drain(gpu, FRAMES_IN_FLIGHT)
    }

    /// Writes frames and rows until at most `left` of each are still on their way.
    pub(super) fn drain(&mut self, gpu: &Gpu, left: usize) -> Result<()> {
        if let Some(Filming { video, frames, arriving, .. }) = &mut self.video {
            for capture in arriving.drain(..arriving.len().saturating_sub(left)) {
                video.add(capture.wait(gpu)?)?;
                *frames += 1;
            }
        }
        if let Some(Logging { series, arriving, .. }) = &mut self.stats {
            for (step, time, summaries) in arriving.drain(..arriving.len().saturating_sub(left)) {
                series.add(step, time, &pollster::block_on(summaries.arrival(gpu))?[0])?;
            }
        }
        Ok(())
    }

    /// Goes over to another device. What was on its way from the last is lost, and is taken again.
    pub(super) fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        self.video.iter_mut().for_each(|filming| filming.arriving.clear());
        self.stats.iter_mut().for_each(|stats| (stats.summariser, stats.arriving) = Default::default());
        let renderers = self
            .png
            .iter_mut()
            .map(|(_, renderer)| renderer)
            .chain(self.video.iter_mut().map(|filming| &mut filming.renderer));
        renderers.into_iter().try_for_each(|renderer| Renderer::new(gpu, renderer.size()).map(|new| *renderer = new))
    }

    /// Takes all that is still needed from the device. A picture that fails does not cost the rest.
    pub(super) fn ending(&mut self, simulation: &Simulation) -> Result<Ending> {
        self.drain(simulation.gpu(), 0)?;
        Ok(Ending {
            picture: self.png.as_mut().map(|(_, renderer)| simulation.picture(renderer)),
            snapshot: self.snapshot.as_ref().map(|_| simulation.snapshot()).transpose()?,
            particles: self.state.as_ref().map(|_| simulation.particles()).transpose()?,
        })
    }

    /// Closes every file that there is something for. One failure does not cost the others.
    pub(super) fn finish(self, simulation: &Simulation, ending: Ending) -> Result<()> {
        let outcomes = [
            self.snapshot.zip(ending.snapshot).map(|(output, snapshot)| snapshot.write(output)),
            self.state.zip(ending.particles).map(|(output, particles)| simulation.write_state(output, &particles)),
            self.tracks.map(Tracks::finish),
            self.stats.map(|stats| stats.series.finish()),
            self.png.zip(ending.picture).map(|((output, _), picture)| {
                let scene = simulation.scene().moved_to(output.path()).to_string();
                picture::write(output, &picture?, &scene)
            }),
            self.video.filter(|filming| filming.frames > 0).map(|filming| filming.video.finish()),
        ];
        outcomes.into_iter().flatten().collect()
    }
}
