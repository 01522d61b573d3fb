//! The whole viewer, panels included, drawn into a video in place of a window.
//!
//! It is for machines whose GPU cannot draw in a window, such as most in datacentres. It runs in
//! real time, so it shows the frame rate that a window would have, and files are watched as usual.

use std::path::Path;
use std::time::{Duration, Instant};

use super::fitting::FRAMES_PER_SECOND;
use super::meters::Series;
use super::painter::{self, Layer, Painter};
use super::panels::{self, Tab};
use super::{Startup, Viewer};
use crate::formats::video::{Format, Video};
use crate::render::Capture;
use crate::{Error, Gpu, Result};

/// What to record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) size: [u32; 2],
    pub(crate) frames: u64,
    /// One frame in this many goes into the video.
    pub(crate) every: u64,
    pub(crate) tab: Option<Tab>,
}

/// How a recording went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Report {
    pub(crate) frames: u64,
    pub(crate) particles: u32,
    pub(crate) steps: u64,
    /// From the start of a frame until the GPU has painted it: the median, the 99th percentile and the longest.
    pub(crate) frame_ms: [f64; 3],
}

/// A viewer with a texture for its window.
struct Offscreen {
    viewer: Viewer,
    context: egui::Context,
    painter: Painter,
    target: wgpu::Texture,
    last_frame: Instant,
}

/// Records the viewer into `path` from when its scene is ready, until `is_interrupted` at the latest.
/// `warn` is told each error that the viewer shows.
pub(crate) fn record(
    gpu: &Gpu,
    opening: &Startup,
    path: &Path,
    request: Request,
    is_interrupted: fn() -> bool,
    warn: fn(&str),
) -> Result<Report> {
    let fps = Some(FRAMES_PER_SECOND / request.every as f64);
    let format = Format { size: request.size, fps, transparent: false, scene: String::new(), first_frame: 0 };
    let mut video = Video::create(path, &format)?;
    let mut offscreen = Offscreen::new(gpu, opening, request)?;
    offscreen.wait_for_scene(is_interrupted)?;

    let mut frame_ms = Vec::new();
    let mut shown_errors = Vec::new();
    while (frame_ms.len() as u64) < request.frames && !is_interrupted() {
        let index = frame_ms.len() as u64;
        frame_ms.push([index as f64, 1e3 * offscreen.frame()?.as_secs_f64()]);
        if index.is_multiple_of(request.every) {
            video.add(gpu.submit(|recorder| Ok(Capture::of_texture(gpu, recorder, &offscreen.target)))?.wait(gpu)?)?;
        }
        let errors = offscreen.errors();
        errors.iter().filter(|error| !shown_errors.contains(*error)).for_each(|error| warn(error));
        shown_errors = errors;
    }
    let frames = frame_ms.len() as u64;
    let longest = frame_ms.iter().map(|&[_, ms]| ms).fold(0.0, f64::max);
    let [median, high] = Series(frame_ms.into()).percentiles().ok_or(Error::Cancelled)?;
    video.finish()?;
    let simulation = &offscreen.viewer.simulation;
    let (particles, steps) = (simulation.engine().state().count, simulation.steps());
    offscreen.viewer.close()?;
    Ok(Report { frames, particles, steps, frame_ms: [median, high, longest] })
}

impl Offscreen {
    fn new(gpu: &Gpu, opening: &Startup, request: Request) -> Result<Self> {
        let longest = request.size[0].max(request.size[1]);
        gpu.check_count(longest.into(), gpu.limits().max_texture_dimension_2d.into(), "pixels along a side")?;
        gpu.check_fits(u64::from(request.size[0] + 64) * u64::from(request.size[1]), 4, "pixels")?;
        let mut viewer = Viewer::new(gpu, opening)?;
        viewer.panels.tab = request.tab.or(viewer.panels.tab);
        let context = egui::Context::default();
        panels::style(&context);
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let target = painter::create_texture(gpu, "offscreen window", request.size, usage);
        Ok(Self { viewer, context, painter: Painter::new(gpu, target.format()), target, last_frame: Instant::now() })
    }

    /// Runs frames until training and timing are done and the scene has been drawn. Nobody can open
    /// another scene here, so one that fails to open is an error.
    fn wait_for_scene(&mut self, is_interrupted: fn() -> bool) -> Result<()> {
        loop {
            self.frame()?;
            if !self.viewer.is_placeholder || is_interrupted() {
                return Ok(());
            }
            if !self.viewer.is_preparing() {
                return Err(Error::input("the scene cannot be opened", self.errors().join("; ")));
            }
        }
    }

    /// Waits until a screen would be ready, draws a frame, and says how long that took.
    fn frame(&mut self) -> Result<Duration> {
        let period = Duration::from_secs_f64(FRAMES_PER_SECOND.recip());
        std::thread::sleep(period.saturating_sub(self.last_frame.elapsed()));
        let seconds = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        let size = egui::vec2(self.target.width() as f32, self.target.height() as f32);
        let input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, size)),
            time: Some(self.viewer.meters.now + seconds),
            ..Default::default()
        };
        let mut output = self.context.run_ui(input, |ui| self.viewer.show(ui, self.painter.picture_id));
        let mut panels = Layer::new(&self.context, &mut output);
        self.viewer.advance(seconds, self.viewer.stage_pixels(1.0))?;
        self.painter.finish_frame(&self.target, &self.viewer, &mut panels, 1.0)?;
        self.viewer.meters.note_cpu(1e3 * self.last_frame.elapsed().as_secs_f64());
        self.viewer.gpu.wait()?;
        Ok(self.last_frame.elapsed())
    }

    fn errors(&self) -> Vec<String> {
        self.viewer.notices.0.iter().filter(|notice| notice.is_error).map(|notice| notice.text.clone()).collect()
    }
}
