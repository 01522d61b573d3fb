//! Draws a simulation's frames, and passes them to a video as they arrive from the device.

use std::collections::VecDeque;
use std::path::Path;

use crate::formats::{Video, VideoOptions};
use crate::io::Guard;
use crate::{Gpu, Pending, Picture, Recorder, Renderer, Result, Simulation};

/// The number of frames whose readback may be pending while the next is drawn.
const FRAMES_IN_FLIGHT: usize = 2;

/// Records a video of a simulation from any loop. Call [`record`](Self::record) for each frame, submit,
/// and then call [`collect`](Self::collect).
#[derive(Debug)]
pub struct VideoRecorder {
    video: Video,
    renderer: Renderer,
    pending: VecDeque<Pending<Picture>>,
    written: u64,
}

impl VideoRecorder {
    /// Begins a video of `simulation`. It is transparent if the scene's `view.transparent` says so.
    pub fn create(path: impl AsRef<Path>, simulation: &Simulation, options: &VideoOptions) -> Result<Self> {
        let path = path.as_ref();
        Video::guard(path, &mut Guard::new(simulation.scene().inputs()))?;
        let renderer = Renderer::new(simulation.gpu(), options.size)?;
        let options = VideoOptions {
            transparent: simulation.settings().view.transparent,
            scene: simulation.scene().shared_as(path).to_string(),
            ..options.clone()
        };
        Ok(Self { video: Video::create(path, &options)?, renderer, pending: VecDeque::new(), written: 0 })
    }

    /// The number of frames so far, including those whose readback is pending.
    pub fn frames(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// Records one frame of the simulation as it is.
    pub fn record(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation) -> Result<()> {
        self.redraw(recorder, simulation)?;
        self.pending.push_back(self.renderer.request_picture(recorder));
        Ok(())
    }

    /// Draws a frame without adding it to the video, so that the next frames get their trails.
    pub(super) fn redraw(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation) -> Result<()> {
        simulation.draw(recorder, &mut self.renderer)
    }

    /// Writes the frames that have arrived. It only waits if the device or the encoder is several frames behind.
    pub fn collect(&mut self) -> Result<()> {
        let arrived = self.pending.iter().take_while(|picture| picture.is_ready()).count();
        self.write(arrived.max(self.pending.len().saturating_sub(FRAMES_IN_FLIGHT)))
    }

    /// Waits for every frame that has been recorded, and writes it.
    pub(super) fn collect_all(&mut self) -> Result<()> {
        self.write(self.pending.len())
    }

    /// Switches to another device. Pending frames from the old one are dropped.
    pub fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        self.pending.clear();
        self.renderer = Renderer::new(gpu, self.renderer.size())?;
        Ok(())
    }

    /// Completes the file, and returns the number of frames. If there are none, no file is written.
    pub fn finish(mut self) -> Result<u64> {
        self.collect_all()?;
        if self.written > 0 {
            self.video.finish()?;
        }
        Ok(self.written)
    }

    fn write(&mut self, count: usize) -> Result<()> {
        for picture in self.pending.drain(..count) {
            self.video.add(picture.wait()?)?;
            self.written += 1;
        }
        Ok(())
    }
}
