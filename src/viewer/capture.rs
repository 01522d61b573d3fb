//! Screenshots and recordings. Frames come back late, and files are written on other threads.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::Notices;
use super::task::{self, Task};
use crate::formats::picture;
use crate::formats::video::Video;
use crate::gpu::Recorder;
use crate::io::Output;
use crate::render::Capture;
use crate::{Gpu, Renderer, Result, Simulation};

/// Frames of a recording that may be on their way at once.
const FRAMES_IN_FLIGHT: usize = 3;

/// How to record.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Take {
    pub(super) path: PathBuf,
    pub(super) size: [u32; 2],
    pub(super) fps: f64,
    pub(super) steps_per_frame: u32,
}

struct Recording {
    take: Take,
    video: Video,
    renderer: Renderer,
    arriving: VecDeque<Capture>,
    frames: u64,
    last_step: u64,
}

#[derive(Default)]
pub(super) struct Captures {
    /// Where files go that the user does not name. Empty for the working directory.
    pub(super) folder: PathBuf,
    wants_screenshot: bool,
    screenshots: VecDeque<(Capture, Output, String)>,
    recording: Option<Recording>,
    /// Each gives the sentence that says it is done.
    writers: Vec<Task<String>>,
    /// Names given out, whose files may not exist yet.
    named: Vec<PathBuf>,
}

impl Captures {
    /// `boids-1.png`, or the next number that is free.
    pub(super) fn suggest_path(&self, simulation: &Simulation, extension: &str) -> PathBuf {
        let stem = simulation.scene().title().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
        let numbered = (1_u32..).map(|number| self.folder.join(format!("{stem}-{number}.{extension}")));
        numbered.into_iter().find(|path| !path.exists() && !self.named.contains(path)).unwrap_or_default()
    }

    /// As [`suggest_path`](Self::suggest_path), and never given again.
    pub(super) fn unused_path(&mut self, simulation: &Simulation, extension: &str) -> PathBuf {
        let path = self.suggest_path(simulation, extension);
        self.named.retain(|named| !named.exists());
        self.named.push(path.clone());
        path
    }

    pub(super) fn ask_for_screenshot(&mut self) {
        self.wants_screenshot = true;
    }

    /// While recording, every frame takes this many steps, however long it lasts.
    pub(super) fn steps_per_frame(&self) -> Option<u32> {
        self.recording.as_ref().map(|recording| recording.take.steps_per_frame)
    }

    /// The length of the recording so far.
    pub(super) fn seconds(&self) -> Option<f64> {
        self.recording.as_ref().map(|recording| recording.frames as f64 / recording.take.fps)
    }

    pub(super) fn start(&mut self, simulation: &Simulation, take: Take) -> Result<()> {
        let renderer = Renderer::new(simulation.gpu(), take.size)?;
        let video = simulation.video(&take.path, take.size, Some(take.fps), 0)?;
        let last_step = simulation.steps();
        self.recording = Some(Recording { take, video, renderer, arriving: VecDeque::new(), frames: 0, last_step });
        Ok(())
    }

    /// Ends a recording with the frames that it has, since the device is lost.
    pub(super) fn abandon(&mut self, gpu: &Gpu) {
        self.screenshots.clear();
        if let Some(recording) = &mut self.recording {
            recording.frames -= recording.arriving.drain(..).count() as u64;
        }
        self.stop(gpu);
    }

    pub(super) fn stop(&mut self, gpu: &Gpu) {
        let Some(Recording { take, mut video, arriving, frames, .. }) = self.recording.take() else { return };
        let gpu = gpu.clone();
        self.writers.push(Task::spawn(async move || {
            if frames == 0 {
                return Ok("No step was taken, so there was nothing to record.".to_owned());
            }
            arriving.into_iter().try_for_each(|capture| video.add(capture.wait(&gpu)?))?;
            video.finish().map(|()| format!("Saved {frames} frames to {}", take.path.display()))
        }));
    }

    /// Records the copies that are due. `shown` holds the frame that the window is about to show.
    pub(super) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        shown: &Renderer,
    ) -> Result<()> {
        if let Some(recording) = self.recording.as_mut().filter(|recording| recording.last_step != simulation.steps()) {
            simulation.draw(recorder, &mut recording.renderer)?;
            recording.arriving.push_back(recording.renderer.capture(recorder));
            (recording.frames, recording.last_step) = (recording.frames + 1, simulation.steps());
        }
        if std::mem::take(&mut self.wants_screenshot) {
            let output = Output::create(&self.unused_path(simulation, "png"))?;
            let scene = simulation.scene().moved_to(output.path()).to_string();
            self.screenshots.push_back((shown.capture(recorder), output, scene));
        }
        Ok(())
    }

    /// Passes on the frames that have arrived. A recording waits for its encoder, so that it loses none.
    pub(super) fn collect(&mut self, gpu: &Gpu, notices: &mut Notices) {
        self.write_screenshots(gpu);
        if let Some(Recording { video, arriving, .. }) = &mut self.recording {
            let arrived = arriving.iter().take_while(|capture| capture.is_ready()).count();
            let due = arrived.max(arriving.len().saturating_sub(FRAMES_IN_FLIGHT));
            let added = arriving.drain(..due).try_for_each(|capture| video.add(capture.wait(gpu)?));
            self.recording.take_if(|_| added.is_err());
            notices.report(added);
        }
        task::reap(&mut self.writers).into_iter().for_each(|outcome| notices.pass_on(outcome));
    }

    /// Finishes every file. The device must be idle.
    pub(super) fn close(&mut self, gpu: &Gpu) -> Result<()> {
        self.write_screenshots(gpu);
        self.stop(gpu);
        task::finish_all(&mut self.writers)
    }

    fn write_screenshots(&mut self, gpu: &Gpu) {
        while let Some((capture, output, scene)) = self.screenshots.pop_front_if(|(capture, ..)| capture.is_ready()) {
            let (gpu, news) = (gpu.clone(), format!("Saved {}", output.path().display()));
            self.writers
                .push(Task::spawn(async move || picture::write(output, &capture.wait(&gpu)?, &scene).map(|()| news)));
        }
    }
}
