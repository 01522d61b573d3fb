//! Runs one frame of the window: reads input, lays out the panels, advances the viewer, and paints.

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use winit::window::{Fullscreen, Window};

use super::busy::BusyNotice;
use super::host::{Host, Job};
use super::painter::Layer;
use super::screen::Screen;
use super::{Viewer, panels};
use flockfield::Result;

/// How long a frame waits for the viewer's work. It is also the delay before retrying a window that cannot be drawn.
pub(super) const FRAME_TIMEOUT: Duration = Duration::from_millis(50);
/// The busy notice appears once the viewer's work has taken this long.
const NOTICE_DELAY: Duration = Duration::from_millis(300);
/// The time between frames while a scene is being timed. It is long, so that drawing rarely disturbs the timing.
const TIMING_FRAME_INTERVAL: Duration = Duration::from_millis(150);

/// A window that has a device to draw with.
pub(super) struct OpenWindow {
    pub(super) screen: Screen,
    pub(super) input: egui_winit::State,
    pub(super) window: Arc<Window>,
    pub(super) next_frame: Instant,
    /// Text that a web page has pasted since the last frame.
    pub(super) pasted: Vec<String>,
    title: String,
    /// The panels as they were last laid out. The next two fields give the time and the scale of that layout.
    panels: Layer,
    last_frame: Instant,
    pixels_per_point: f32,
    notice: BusyNotice,
    /// Whether a shader has been seen compiling since `last_frame`.
    has_compiled: bool,
    was_full_screen: bool,
    /// The job that starts the viewer on this device. It runs after the first frame, so that a notice is visible
    /// meanwhile.
    first_job: Option<Job>,
    /// Whether the first job has succeeded. An error before that is fatal, since another device would not fix it.
    pub(super) has_started: bool,
}

impl OpenWindow {
    pub(super) fn new(screen: Screen, window: Arc<Window>, first_job: Job) -> Self {
        let context = egui::Context::default();
        panels::style(&context);
        #[cfg(target_family = "wasm")]
        context.set_os(super::web::operating_system());
        let scale = window.scale_factor() as f32;
        let max_texture_side = screen.gpu.limits().max_texture_dimension_2d as usize;
        let input =
            egui_winit::State::new(context, egui::ViewportId::ROOT, &window, Some(scale), None, Some(max_texture_side));
        Self {
            screen,
            input,
            window,
            next_frame: Instant::now(),
            pasted: Vec::new(),
            title: String::new(),
            panels: Layer::default(),
            last_frame: Instant::now(),
            pixels_per_point: scale,
            notice: BusyNotice::new(),
            has_compiled: false,
            was_full_screen: false,
            first_job: Some(first_job),
            has_started: false,
        }
    }

    /// Presents a new frame, or repeats the last one while the viewer is busy.
    pub(super) fn frame(&mut self, host: &mut Host) -> Result<()> {
        let Some(frame) = self.screen.acquire(self.window.inner_size().into())? else {
            self.next_frame = Instant::now() + FRAME_TIMEOUT;
            return Ok(());
        };
        if let Err(error) = self.paint(&frame.texture, host) {
            super::screen::abandon(frame);
            return Err(error);
        }
        self.window.pre_present_notify();
        self.screen.present(frame);
        if let Some(job) = self.first_job.take() {
            host.start(job);
        } else if let Some(viewer) = host.viewer() {
            self.sync_window(viewer);
        }
        Ok(())
    }

    fn paint(&mut self, target: &wgpu::Texture, host: &mut Host) -> Result<()> {
        if self.first_job.is_some() {
            self.has_compiled = true;
            return self.paint_notice(target);
        }
        if let Some(viewer) = host.viewer() {
            let previous_frame = std::mem::replace(&mut self.last_frame, Instant::now());
            let seconds = previous_frame.elapsed().as_secs_f64();
            let size = self.lay_out(viewer);
            self.has_started = true;
            host.start(Box::new(move |viewer| viewer.as_mut().map_or(Ok(()), |viewer| viewer.advance(seconds, size))));
        }
        host.wait(FRAME_TIMEOUT).transpose()?;
        let painter = &mut self.screen.painter;
        // Right after the first job there are no panels to paint yet, so the notice stays for one more frame.
        if let Some(viewer) = host.viewer().filter(|_| self.has_started) {
            painter.finish_frame(target, viewer, &mut self.panels, self.pixels_per_point)?;
            viewer.timings.note_cpu(1e3 * self.last_frame.elapsed().as_secs_f64());
            return Ok(());
        }
        self.has_compiled |= self.screen.gpu.is_compiling();
        if self.last_frame.elapsed() < NOTICE_DELAY && !self.panels.meshes.is_empty() {
            return painter.paint(target, &mut [&mut self.panels], self.pixels_per_point);
        }
        self.paint_notice(target)
    }

    fn paint_notice(&mut self, target: &wgpu::Texture) -> Result<()> {
        let size = [target.width(), target.height()];
        let mut notice = self.notice.layer(self.has_compiled, self.last_frame.elapsed(), size, self.pixels_per_point);
        self.screen.painter.paint(target, &mut [&mut self.panels, &mut notice], self.pixels_per_point)
    }

    /// Passes the input to the panels and lays them out. Returns the size in pixels that is left for the picture.
    fn lay_out(&mut self, viewer: &mut Viewer) -> [u32; 2] {
        let mut input = self.input.take_egui_input(&self.window);
        // In a browser, the page's script handles pasting. Egui would also paste whatever it last copied.
        if cfg!(target_family = "wasm") {
            input.events.retain(|event| !matches!(event, egui::Event::Paste(_)));
        }
        input.events.extend(self.pasted.drain(..).map(egui::Event::Paste));
        // In a browser, each finger arrives as a separate device. Egui only detects a pinch within one device.
        for event in &mut input.events {
            if let egui::Event::Touch { device_id, .. } = event {
                *device_id = egui::TouchDeviceId(0);
            }
        }
        let context = self.input.egui_ctx().clone();
        let mut output = context.run_ui(input, |ui| viewer.show(ui, self.screen.painter.picture_id));
        #[cfg(target_family = "wasm")]
        super::web::copy(&output.platform_output);
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));

        self.panels = Layer::new(&context, &mut output);
        self.pixels_per_point = output.pixels_per_point;
        self.has_compiled = false;
        self.was_full_screen = self.window.fullscreen().is_some();
        viewer.full_screen = self.was_full_screen;
        viewer.canvas_pixels(self.pixels_per_point)
    }

    /// Applies the viewer's title and full-screen state to the window.
    fn sync_window(&mut self, viewer: &Viewer) {
        if viewer.full_screen != self.was_full_screen {
            self.window.set_fullscreen(viewer.full_screen.then_some(Fullscreen::Borderless(None)));
        }
        if self.title != viewer.title() {
            self.title = viewer.title();
            self.window.set_title(&self.title);
        }
        if viewer.fitting.scene().is_some() {
            self.next_frame = Instant::now() + TIMING_FRAME_INTERVAL;
        }
        #[cfg(target_family = "wasm")]
        super::web::report(viewer, self.input.egui_ctx().zoom_factor());
    }
}
