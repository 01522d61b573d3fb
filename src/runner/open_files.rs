//! The output files of a run that is in progress.
//!
//! Each file tracks how much has been written to it. If steps are run again after a lost device, nothing is written
//! twice.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::point_files::PointFiles;
use super::{Outputs, VideoRecorder};
use crate::analysis::{Summaries, Summariser};
use crate::engine::State;
use crate::formats::statistics::Series;
use crate::formats::tracks::{TrackedIds, Tracks};
use crate::formats::{Snapshot, VideoOptions, mohr, state};
use crate::io::Output;
use crate::particle::ParticleTable;
use crate::{Gpu, Picture, Profiler, Recorder, Renderer, Result, Simulation};

/// The number of rows of statistics whose readback may be pending while the run continues.
const ROWS_IN_FLIGHT: usize = 2;

#[derive(Debug)]
pub(super) struct OpenFiles {
    outputs: Outputs,
    /// The number of steps in the run.
    steps: u64,
    /// The number of steps before the video. Only a loop has any.
    video_start: u64,
    first_frame: u64,
    picture: Option<(Output, Renderer)>,
    video: Option<VideoRecorder>,
    tracks: Option<Tracks>,
    statistics: Option<StatisticsFile>,
    particles: Option<Output>,
    points: Option<PointFiles>,
    scene: Option<Output>,
    /// The files that get the final snapshot: the requested snapshot, and the checkpoint.
    snapshots: Vec<Output>,
}

#[derive(Debug)]
struct StatisticsFile {
    series: Series,
    summariser: Summariser,
    /// The pending rows, each with its step and its simulated time.
    pending: VecDeque<(u64, f64, Summaries, Means)>,
}

type Means = crate::Pending<Vec<(String, f64)>>;

/// The data from the last step that the files need, after readback.
#[derive(Default)]
pub(super) struct EndState {
    snapshot: Option<Snapshot>,
    particles: Option<ParticleTable>,
    picture: Option<Result<Picture>>,
}

impl OpenFiles {
    /// `steps` leaves out those that a loop adds.
    pub(super) fn create(outputs: &Outputs, simulation: &Simulation, steps: u64) -> Result<Self> {
        let video_start = if outputs.loop_seconds.is_some() { steps } else { 0 };
        let steps = outputs.total_steps(steps)?;
        let create = |path: &Option<PathBuf>| path.as_deref().map(Output::create).transpose();
        if let Some(path) = outputs.particles.as_ref().filter(|path| mohr::has_extension(path)) {
            mohr::check(path, simulation.settings())?;
        }
        let first_frame = outputs.first_frame(simulation.steps());
        let video_options = VideoOptions { first_frame, ..outputs.video_options() };
        let begin_tracks = |output| {
            let frames = steps / outputs.tracks_every() + 1;
            Tracks::begin(output, frames, tracked_ids(simulation, steps)?, simulation.settings().world.axes())
        };
        let with_renderer = |output| Renderer::new(simulation.gpu(), outputs.size).map(|renderer| (output, renderer));
        let snapshots = outputs.snapshot.iter().chain(outputs.separate_checkpoint());
        let create_video = |path: &PathBuf| VideoRecorder::create(path, simulation, &video_options);
        Ok(Self {
            outputs: outputs.clone(),
            steps,
            video_start,
            first_frame,
            points: outputs.points.as_ref().map(|path| PointFiles::create(path, outputs, simulation)).transpose()?,
            scene: create(&outputs.scene)?,
            statistics: create(&outputs.statistics)?
                .map(|output| StatisticsFile::begin(output, simulation))
                .transpose()?,
            particles: create(&outputs.particles)?,
            snapshots: snapshots.map(|path| Output::create(path)).collect::<Result<_>>()?,
            picture: create(&outputs.picture)?.map(with_renderer).transpose()?,
            tracks: create(&outputs.tracks)?.map(begin_tracks).transpose()?,
            video: outputs.video.as_ref().map(create_video).transpose()?,
        })
    }

    /// The next step count after `done` at which some output is due.
    pub(super) fn next_stop(&self, simulation: &Simulation, done: u64) -> u64 {
        let next_multiple = |every: u64| (done / every + 1) * every;
        let every = self.outputs.video_every(self.steps);
        let frame = self
            .video
            .is_some()
            .then(|| self.video_start + (done.saturating_sub(self.video_start) / every + 1) * every);
        let has_numbered_points = self.points.as_ref().is_some_and(|points| points.every.is_some());
        let tracked =
            (self.tracks.is_some() || has_numbered_points).then(|| next_multiple(self.outputs.tracks_every()));
        let trail = self.picture.is_some().then(|| self.start_of_trails(simulation).max(done + 1));
        let row = self.statistics.is_some().then(|| next_multiple(self.outputs.statistics_every));
        [frame, tracked, trail, row].into_iter().flatten().fold(self.steps, u64::min)
    }

    /// The first step that leaves a trail in the last picture.
    fn start_of_trails(&self, simulation: &Simulation) -> u64 {
        self.steps.saturating_sub(simulation.look().trail_steps())
    }

    pub(super) fn is_drawing_trails(&self, simulation: &Simulation, done: u64) -> bool {
        self.picture.is_some() && done > self.start_of_trails(simulation)
    }

    /// Captures the frames, rows and trails that are due after `done` steps.
    pub(super) fn capture(
        &mut self,
        simulation: &Simulation,
        done: u64,
        mut profiler: Option<&mut Profiler>,
    ) -> Result<()> {
        let mut submit = |work: &mut dyn FnMut(&mut Recorder<'_>) -> Result<()>| {
            simulation.gpu().submit_timed(profiler.as_deref_mut(), work)
        };
        let index_if_due = |every: u64| done.is_multiple_of(every).then_some(done / every);
        let every = self.outputs.video_every(self.steps);
        let frame =
            done.checked_sub(self.video_start).filter(|done| done.is_multiple_of(every)).map(|done| done / every);
        let tracked = index_if_due(self.outputs.tracks_every());
        let row = index_if_due(self.outputs.statistics_every);

        if let Some(tracks) = self.tracks.as_mut().filter(|tracks| tracked == Some(tracks.written)) {
            tracks.add(&simulation.particles()?)?;
        }
        if let Some(points) = self.points.as_mut().filter(|points| points.every.is_some() && tracked.is_some()) {
            points.write(simulation, done)?;
        }
        // Tracks begin with the initial state, and a video begins after it.
        if let (Some(video), Some(frame @ 1..)) = (&mut self.video, frame) {
            let draw = if frame > video.frames() { VideoRecorder::record } else { VideoRecorder::redraw };
            submit(&mut |recorder| draw(video, recorder, simulation))?;
            video.collect()?;
        }
        if let Some(file) = self.statistics.as_mut().filter(|file| row.is_some_and(|row| row >= file.series.rows)) {
            submit(&mut |recorder| file.request(recorder, simulation))?;
            file.write_until(ROWS_IN_FLIGHT)?;
        }
        let leaves_a_trail = self.picture.is_some() && (self.start_of_trails(simulation)..self.steps).contains(&done);
        if let Some((_, renderer)) = self.picture.as_mut().filter(|_| leaves_a_trail) {
            submit(&mut |recorder| renderer.record_trails(recorder, &simulation.engines(), &simulation.look()))?;
        }
        Ok(())
    }

    /// Waits for the pending frames and rows, and writes them.
    pub(super) fn write_all_pending(&mut self) -> Result<()> {
        self.video.iter_mut().try_for_each(VideoRecorder::collect_all)?;
        self.statistics.iter_mut().try_for_each(|file| file.write_until(0))
    }

    /// Switches to another device. Pending readbacks from the old one are dropped, and are captured again later.
    pub(super) fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        if let Some(file) = &mut self.statistics {
            file.summariser = Summariser::default();
            file.pending.clear();
        }
        if let Some((_, renderer)) = &mut self.picture {
            *renderer = Renderer::new(gpu, renderer.size())?;
        }
        self.points.iter_mut().try_for_each(|points| points.move_to(gpu))?;
        self.video.iter_mut().try_for_each(|video| video.move_to(gpu))
    }

    /// Reads the remaining data from the device. If the picture fails, the other outputs are still read.
    pub(super) fn end_state(&mut self, simulation: &Simulation) -> Result<EndState> {
        self.write_all_pending()?;
        if let Some(points) = self.points.as_mut().filter(|points| points.every.is_none()) {
            points.write(simulation, self.steps)?;
        }
        let read_table = || simulation.gpu().submit(|recorder| Ok(simulation.request_slots(recorder)))?.wait();
        Ok(EndState {
            picture: self.picture.as_mut().map(|(_, renderer)| simulation.picture(renderer)),
            snapshot: self.snapshots.first().map(|_| simulation.snapshot()).transpose()?,
            particles: self.particles.as_ref().map(|_| read_table()).transpose()?,
        })
    }

    /// Completes every file that has data. If one fails, the others are still written, and the first error is
    /// returned.
    pub(super) fn finish(self, simulation: &Simulation, end: EndState) -> Result<()> {
        let next_frame = self.first_frame + self.video.as_ref().map_or(0, VideoRecorder::frames);
        if let Some(stale) = self.outputs.existing_frame(next_frame) {
            log::info!("{} and those after it are from an earlier run", stale.display());
        }
        let mut outcomes = Vec::new();
        if let Some(snapshot) = &end.snapshot {
            outcomes.extend(self.snapshots.into_iter().map(|output| snapshot.write(output)));
        }
        if let Some((output, particles)) = self.particles.zip(end.particles) {
            outcomes.push(state::export(output, simulation.settings(), &particles.alive_by_id()));
        }
        outcomes.extend(self.scene.map(|output| simulation.scene().write(output)));
        outcomes.extend(self.tracks.map(Tracks::finish));
        outcomes.extend(self.statistics.map(StatisticsFile::finish));
        if let Some(((output, _), picture)) = self.picture.zip(end.picture) {
            outcomes.push(picture.and_then(|picture| simulation.scene().write_picture(output, &picture)));
        }
        outcomes.extend(self.video.map(|video| video.finish().map(drop)));
        outcomes.into_iter().collect()
    }
}

impl StatisticsFile {
    fn begin(output: Output, simulation: &Simulation) -> Result<Self> {
        let series = Series::begin(output, crate::analysis::attributes::column_names(simulation.engine()))?;
        Ok(Self { series, summariser: Summariser::default(), pending: VecDeque::new() })
    }

    fn request(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation) -> Result<()> {
        let summaries = self.summariser.record(recorder, simulation.engine())?;
        self.pending.push_back((
            simulation.steps(),
            simulation.elapsed(),
            summaries,
            simulation.request_attribute_means(recorder)?,
        ));
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.write_until(0)?;
        self.series.finish()
    }

    /// Writes rows until at most `left` are still pending.
    fn write_until(&mut self, left: usize) -> Result<()> {
        for (step, time, summaries, means) in self.pending.drain(..self.pending.len().saturating_sub(left)) {
            self.series.add(step, time, &summaries.wait()?[0], &means.wait()?)?;
        }
        Ok(())
    }
}

/// The ids that the tracks need: those in use now, and those that cues may add in the next `steps` steps.
fn tracked_ids(simulation: &Simulation, steps: u64) -> Result<TrackedIds> {
    let engine = simulation.engine();
    let mut min_count = simulation.slot_count();
    let mut max_count = min_count;
    for count in simulation.scene().cue_targets("particles.count", simulation.steps() + 1..=simulation.steps() + steps)
    {
        min_count = min_count.min(count as u32);
        max_count = max_count.max(count as u32);
    }
    State::check_fits(simulation.gpu(), &engine.state().layout, max_count.into())?;
    if simulation.has_pool() {
        return Ok(TrackedIds::Pool(max_count));
    }
    let mut ids: Vec<_> = simulation.particles()?.iter().map(|particle| particle.id).collect();
    ids.extend((min_count..max_count).map(|slot| slot.saturating_add(engine.progress().id_gap)));
    ids.sort_unstable();
    ids.dedup();
    Ok(TrackedIds::Ids(ids))
}
