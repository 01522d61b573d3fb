//! Screenshots and video recordings. Pictures are read back asynchronously, and written on other threads.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::Notices;
use super::task::{self, Task};
use flockfield::formats::VideoOptions;
use flockfield::io::Output;
use flockfield::runner::VideoRecorder;
use flockfield::{Gpu, Pending, Picture, Recorder, Renderer, Result, Scene, Simulation};

/// The settings of a video recording.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RecordingOptions {
    pub(super) path: PathBuf,
    pub(super) size: [u32; 2],
    pub(super) fps: f64,
    pub(super) steps_per_frame: u32,
    pub(super) loop_seconds: Option<f64>,
}

struct Recording {
    options: RecordingOptions,
    video: VideoRecorder,
    last_step: u64,
    /// The number of frames after which a loop is complete.
    loop_frames: Option<u64>,
}

#[derive(Default)]
pub(super) struct Captures {
    /// The folder for files that the user does not name. It is empty for the working directory.
    pub(super) folder: PathBuf,
    wants_screenshot: bool,
    screenshots: VecDeque<(Pending<Picture>, Output, Scene)>,
    recording: Option<Recording>,
    /// The tasks that are writing files. Each returns a message for the user.
    writers: Vec<Task<String>>,
    /// Paths that have been handed out, but whose files may not exist yet.
    reserved: Vec<PathBuf>,
}

impl Captures {
    /// Suggests a file name such as `boids-1.png`, with the first number that is free.
    pub(super) fn suggest_path(&self, simulation: &Simulation, extension: &str) -> PathBuf {
        let stem = simulation.scene().title().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
        let numbered = (1_u32..).map(|number| self.folder.join(format!("{stem}-{number}.{extension}")));
        numbered.into_iter().find(|path| !path.exists() && !self.reserved.contains(path)).unwrap_or_default()
    }

    /// Like [`suggest_path`](Self::suggest_path), but it also reserves the path.
    pub(super) fn unused_path(&mut self, simulation: &Simulation, extension: &str) -> PathBuf {
        let path = self.suggest_path(simulation, extension);
        self.reserved.retain(|reserved| !reserved.exists());
        self.reserved.push(path.clone());
        path
    }

    pub(super) fn ask_for_screenshot(&mut self) {
        self.wants_screenshot = true;
    }

    /// The fixed number of steps per frame, if a video is being recorded.
    pub(super) fn steps_per_frame(&self) -> Option<u32> {
        self.recording.as_ref().map(|recording| recording.options.steps_per_frame)
    }

    /// The length of the recording so far.
    pub(super) fn seconds(&self) -> Option<f64> {
        self.recording.as_ref().map(|recording| recording.video.frames() as f64 / recording.options.fps)
    }

    pub(super) fn start(&mut self, simulation: &Simulation, options: RecordingOptions) -> Result<()> {
        let mut video_options = VideoOptions::new(options.size);
        video_options.fps = Some(options.fps);
        video_options.loop_seconds = options.loop_seconds;
        let loop_frames = video_options.loop_frames(&options.path)?;
        let video = VideoRecorder::create(&options.path, simulation, &video_options)?;
        self.recording = Some(Recording { options, video, last_step: simulation.steps(), loop_frames });
        Ok(())
    }

    /// Ends any recording after the device was lost, and keeps the frames that it already has. `gpu` is the new device.
    pub(super) fn abandon(&mut self, gpu: &Gpu) {
        self.screenshots.clear();
        if let Some(recording) = &mut self.recording {
            // The error can be ignored: the lost frames are dropped either way, and no more will be drawn.
            let _ = recording.video.move_to(gpu);
        }
        self.stop();
    }

    pub(super) fn stop(&mut self) {
        let Some(Recording { options, video, .. }) = self.recording.take() else { return };
        self.writers.push(Task::spawn(async move || {
            Ok(match video.finish()? {
                0 => "No step was taken, so there was nothing to record.".to_owned(),
                _ if options.loop_seconds.is_some() => format!("Saved the loop to {}", options.path.display()),
                frames => format!("Saved {frames} frames to {}", options.path.display()),
            })
        }));
    }

    /// Records the GPU work for a video frame or a screenshot, if one is due. `shown` holds the frame that the window
    /// is about to show.
    pub(super) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        shown: &Renderer,
    ) -> Result<()> {
        if let Some(recording) = self.recording.as_mut().filter(|recording| recording.last_step != simulation.steps()) {
            recording.video.record(recorder, simulation)?;
            recording.last_step = simulation.steps();
        }
        if std::mem::take(&mut self.wants_screenshot) {
            let output = Output::create(&self.unused_path(simulation, "png"))?;
            self.screenshots.push_back((shown.request_picture(recorder), output, simulation.scene().clone()));
        }
        Ok(())
    }

    /// Writes the pictures that have been read back. A recording waits for its encoder, so that no frame is lost.
    pub(super) fn collect(&mut self, notices: &mut Notices) {
        self.write_screenshots();
        let added = self.recording.as_mut().map_or(Ok(()), |recording| recording.video.collect());
        if added.is_err() {
            self.recording = None;
        }
        notices.report(added);
        if self.recording.as_ref().is_some_and(|recording| Some(recording.video.frames()) == recording.loop_frames) {
            self.stop();
        }
        for outcome in task::take_finished(&mut self.writers) {
            notices.show_outcome(outcome);
        }
    }

    /// Finishes every file. The device must be idle.
    pub(super) fn close(&mut self) -> Result<()> {
        self.write_screenshots();
        self.stop();
        task::finish_all(&mut self.writers)
    }

    fn write_screenshots(&mut self) {
        while let Some((picture, output, scene)) = self.screenshots.pop_front_if(|(picture, ..)| picture.is_ready()) {
            let message = format!("Saved {}", output.path().display());
            self.writers
                .push(Task::spawn(async move || scene.write_picture(output, &picture.take()?).map(|()| message)));
        }
    }
}
