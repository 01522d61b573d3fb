//! Draws the whole viewer, panels included, into a video instead of a window.
//!
//! It is for machines whose GPU cannot draw in a window, such as most in datacentres. It runs in
//! real time, so it shows the frame rate that a window would have, and files are watched as usual.

use std::path::Path;
use std::time::{Duration, Instant};

use super::fitting::FRAMES_PER_SECOND;
use super::painter::{self, Layer, Painter};
use super::panels::{self, Tab};
use super::timings::Series;
use super::{Startup, Viewer};
use flockfield::formats::{Video, VideoOptions};
use flockfield::{Error, Gpu, Picture, Result};

/// What to record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) size: [u32; 2],
    pub(crate) frames: u64,
    /// One frame in this many goes into the video.
    pub(crate) every: u64,
    pub(crate) tab: Option<Tab>,
}

/// The results of a recording.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Report {
    pub(crate) frames: u64,
    pub(crate) particles: u32,
    pub(crate) steps: u64,
    /// The time from the start of a frame until the GPU has painted it: the median, the 99th percentile and the
    /// maximum.
    pub(crate) frame_ms: [f64; 3],
}

/// A viewer that draws into a texture instead of a window.
struct Offscreen {
    viewer: Viewer,
    context: egui::Context,
    painter: Painter,
    target: wgpu::Texture,
    last_frame: Instant,
}

/// Records the viewer into `path`, starting when its scene is ready. It stops early if `is_interrupted` returns true.
/// Each error that the viewer shows is also logged.
pub(crate) fn record(
    gpu: &Gpu,
    startup: &Startup,
    path: &Path,
    request: Request,
    is_interrupted: fn() -> bool,
) -> Result<Report> {
    let mut options = VideoOptions::new(request.size);
    options.fps = Some(FRAMES_PER_SECOND / request.every as f64);
    let mut video = Video::create(path, &options)?;
    let mut offscreen = Offscreen::new(gpu, startup, request)?;
    offscreen.wait_for_scene(is_interrupted)?;

    let mut frame_ms = Vec::new();
    let mut shown_errors = Vec::new();
    while (frame_ms.len() as u64) < request.frames && !is_interrupted() {
        let index = frame_ms.len() as u64;
        frame_ms.push([index as f64, 1e3 * offscreen.frame()?.as_secs_f64()]);
        if index.is_multiple_of(request.every) {
            let picture = gpu.submit(|recorder| Picture::request(gpu, recorder, &offscreen.target))?.wait()?;
            video.add(picture)?;
        }
        let errors = offscreen.errors();
        for error in errors.iter().filter(|error| !shown_errors.contains(*error)) {
            log::warn!("{error}");
        }
        shown_errors = errors;
    }
    let frames = frame_ms.len() as u64;
    let longest = frame_ms.iter().map(|&[_, ms]| ms).fold(0.0, f64::max);
    let [median, p99] = Series(frame_ms.into()).percentiles().ok_or(Error::Cancelled)?;
    video.finish()?;
    let simulation = &offscreen.viewer.simulation;
    let particles = simulation.slot_count();
    let steps = simulation.steps();
    offscreen.viewer.close()?;
    Ok(Report { frames, particles, steps, frame_ms: [median, p99, longest] })
}

impl Offscreen {
    fn new(gpu: &Gpu, startup: &Startup, request: Request) -> Result<Self> {
        let [width, height] = request.size;
        let max_side = gpu.limits().max_texture_dimension_2d;
        let pixels = u64::from(width) * u64::from(height);
        if width.max(height) > max_side || pixels > 4 * flockfield::render::max_pixels(gpu) {
            return Err(Error::Limit(format!("a window of {width}x{height} pixels does not fit on {}", gpu.name())));
        }
        let mut viewer = Viewer::new(gpu, startup)?;
        viewer.panels.tab = request.tab.or(viewer.panels.tab);
        let context = egui::Context::default();
        panels::style(&context);
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC;
        let target = painter::create_texture(gpu, "offscreen window", request.size, usage);
        Ok(Self { viewer, context, painter: Painter::new(gpu, target.format()), target, last_frame: Instant::now() })
    }

    /// Runs frames until training and timing are done and the scene has been drawn. There is no user to open another
    /// scene, so a scene that fails to open is an error.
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

    /// Sleeps until the next frame is due, draws it, and returns how long the drawing took.
    fn frame(&mut self) -> Result<Duration> {
        let period = Duration::from_secs_f64(FRAMES_PER_SECOND.recip());
        std::thread::sleep(period.saturating_sub(self.last_frame.elapsed()));
        let previous_frame = std::mem::replace(&mut self.last_frame, Instant::now());
        let seconds = previous_frame.elapsed().as_secs_f64();
        let size = egui::vec2(self.target.width() as f32, self.target.height() as f32);
        let input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, size)),
            time: Some(self.viewer.timings.now + seconds),
            ..Default::default()
        };
        let mut output = self.context.run_ui(input, |ui| self.viewer.show(ui, self.painter.picture_id));
        let mut panels = Layer::new(&self.context, &mut output);
        self.viewer.advance(seconds, self.viewer.canvas_pixels(1.0))?;
        self.painter.finish_frame(&self.target, &self.viewer, &mut panels, 1.0)?;
        self.viewer.timings.note_cpu(1e3 * self.last_frame.elapsed().as_secs_f64());
        self.viewer.gpu.wait()?;
        Ok(self.last_frame.elapsed())
    }

    fn errors(&self) -> Vec<String> {
        self.viewer.notices.0.iter().filter(|notice| notice.is_error).map(|notice| notice.text.clone()).collect()
    }
}
