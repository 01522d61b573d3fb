//! The files that `run` writes. All are opened before the first step, so a bad path costs nothing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::paths::Paths;
use super::say;
use crate::analysis::{Summaries, Summariser};
use crate::formats::snapshot::Snapshot;
use crate::formats::statistics::Series;
use crate::formats::tracks::Tracks;
use crate::formats::video::Video;
use crate::formats::{mohr, picture};
use crate::gpu::Profiler;
use crate::io::Output;
use crate::render::{Capture, Picture, Renderer};
use crate::{Error, Gpu, Particle, Result, Simulation};

/// Frames that may be on their way to the host while the next is drawn.
const FRAMES_IN_FLIGHT: usize = 2;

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
    /// The one that is saved, and the last checkpoint.
    snapshots: Vec<Output>,
}

struct Filming {
    video: Video,
    first_frame: u64,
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

impl Outputs {
    pub(super) fn open(paths: &Paths, simulation: &Simulation, steps: u64) -> Result<Self> {
        let create = |path: &Option<PathBuf>| path.as_deref().map(Output::create).transpose();
        let renderer = || Renderer::new(simulation.gpu(), paths.size);
        let first_frame = paths.first_frame(simulation.steps());
        let video = |path| {
            Ok::<_, Error>(Filming {
                video: simulation.video(path, paths.size, paths.fps, first_frame)?,
                first_frame,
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
        if let Some(path) = paths.state_out.as_ref().filter(|path| mohr::is_meant(path)) {
            let lost = mohr::check(path, &simulation.settings().values)?;
            if !lost.is_empty() {
                say(format_args!(
                    "note: Tom Mohr's app has nothing like {}, so the save will move differently there",
                    lost.join(", ")
                ));
            }
        }
        let tracks = |output| {
            Tracks::begin(output, steps / paths.every + 1, simulation.roster(steps)?, simulation.settings().axes())
        };
        Ok(Self {
            steps,
            every: paths.every,
            stats_every: paths.stats_every,
            stats: create(&paths.stats_out)?.map(stats).transpose()?,
            state: create(&paths.state_out)?,
            snapshots: [
                create(&paths.save)?,
                create(&paths.checkpoint.clone().filter(|_| paths.checkpoint != paths.save))?,
            ]
            .into_iter()
            .flatten()
            .collect(),
            png: create(&paths.png)?.map(|output| renderer().map(|renderer| (output, renderer))).transpose()?,
            tracks: create(&paths.tracks_out)?.map(tracks).transpose()?,
            video: paths.video.as_deref().map(video).transpose()?,
        })
    }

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
                series.add(step, time, &pollster::block_on(summaries.receive(gpu))?[0])?;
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
            snapshot: self.snapshots.first().map(|_| simulation.snapshot()).transpose()?,
            particles: self.state.as_ref().map(|_| simulation.particles()).transpose()?,
        })
    }

    /// The number that the next frame of the video would have.
    pub(super) fn next_frame(&self) -> u64 {
        self.video.as_ref().map_or(0, |filming| filming.first_frame + filming.frames)
    }

    /// Closes every file that there is something for. One failure does not cost the others.
    pub(super) fn finish(self, simulation: &Simulation, ending: Ending) -> Result<()> {
        let outcomes = [
            ending.snapshot.map(|snapshot| self.snapshots.into_iter().try_for_each(|output| snapshot.write(output))),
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
