//! One frame of a window: input, panels, the viewer's work, and painting.

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use winit::window::{Fullscreen, Window};

use super::busy::BusyNotice;
use super::host::{Host, Job};
use super::painter::Layer;
use super::screen::Screen;
use super::{Viewer, panels};
use crate::Result;

/// How long a window that cannot be drawn in rests before it tries again, and how long a frame
/// waits for the viewer.
pub(super) const REST: Duration = Duration::from_millis(50);
/// Work that has held the viewer up for this long gets a notice.
const NOTICE_DELAY: Duration = Duration::from_millis(300);
/// While a scene is being timed, frames are this far apart, so that they seldom hold up a timing.
const TIMING_REST: Duration = Duration::from_millis(150);

/// A window with a device.
pub(super) struct Open {
    pub(super) screen: Screen,
    pub(super) input: egui_winit::State,
    pub(super) window: Arc<Window>,
    pub(super) next_frame: Instant,
    /// Text that a web page has pasted since the last frame.
    pub(super) pasted: Vec<String>,
    title: String,
    /// The panels as they were last laid out, when that was, and at what scale.
    panels: Layer,
    last_frame: Instant,
    pixels_per_point: f32,
    notice: BusyNotice,
    /// Whether a shader has been seen compiling since that frame.
    has_compiled: bool,
    was_full_screen: bool,
    /// What starts the viewer on this device. It waits for one frame, so that there is a notice to look at.
    first_job: Option<Job>,
    /// Whether that has ended well. Another device would not mend an error before then.
    pub(super) has_started: bool,
}

impl Open {
    pub(super) fn new(screen: Screen, window: Arc<Window>, first_job: Job) -> Self {
        let context = egui::Context::default();
        panels::style(&context);
        #[cfg(target_family = "wasm")]
        context.set_os(super::web::operating_system());
        let scale = window.scale_factor() as f32;
        let longest = screen.gpu.limits().max_texture_dimension_2d as usize;
        let input = egui_winit::State::new(context, egui::ViewportId::ROOT, &window, Some(scale), None, Some(longest));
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

    /// Shows a new frame, or the last one again while the viewer is held up.
    pub(super) fn frame(&mut self, host: &mut Host) -> Result<()> {
        let Some(frame) = self.screen.acquire(self.window.inner_size().into())? else {
            self.next_frame = Instant::now() + REST;
            return Ok(());
        };
        if let Err(error) = self.paint(&frame.texture, host) {
            #[cfg(not(target_family = "wasm"))]
            super::screen::abandon(frame);
            return Err(error);
        }
        self.window.pre_present_notify();
        self.screen.gpu.queue().present(frame);
        if let Some(job) = self.first_job.take() {
            host.start(job);
        } else if let Some(viewer) = host.viewer() {
            self.follow(viewer);
        }
        Ok(())
    }

    fn paint(&mut self, target: &wgpu::Texture, host: &mut Host) -> Result<()> {
        if self.first_job.is_some() {
            self.has_compiled = true;
            return self.paint_notice(target);
        }
        if let Some(viewer) = host.viewer() {
            let seconds = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
            let size = self.lay_out(viewer);
            self.has_started = true;
            host.start(Box::new(move |viewer| viewer.as_mut().map_or(Ok(()), |viewer| viewer.advance(seconds, size))));
        }
        host.wait(REST).transpose()?;
        let painter = &mut self.screen.painter;
        // The job that starts the viewer has laid out no panels.
        if let Some(viewer) = host.viewer().filter(|_| self.has_started) {
            painter.finish_frame(target, viewer, &mut self.panels, self.pixels_per_point)?;
            viewer.meters.note_cpu(1e3 * self.last_frame.elapsed().as_secs_f64());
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

    /// Gives the input to the panels, and says how many pixels they leave for the picture.
    fn lay_out(&mut self, viewer: &mut Viewer) -> [u32; 2] {
        let mut input = self.input.take_egui_input(&self.window);
        // In a browser the page does the pasting. Egui would paste whatever it last copied as well.
        if cfg!(target_family = "wasm") {
            input.events.retain(|event| !matches!(event, egui::Event::Paste(_)));
        }
        input.events.extend(self.pasted.drain(..).map(egui::Event::Paste));
        // There, each finger also comes as a device of its own, and two would never make a pinch.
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
        viewer.stage_pixels(self.pixels_per_point)
    }

    /// Has the window follow what the viewer asked for in its frame.
    fn follow(&mut self, viewer: &Viewer) {
        if viewer.full_screen != self.was_full_screen {
            self.window.set_fullscreen(viewer.full_screen.then_some(Fullscreen::Borderless(None)));
        }
        if self.title != viewer.title() {
            self.title = viewer.title();
            self.window.set_title(&self.title);
        }
        if viewer.fitting.scene().is_some() {
            self.next_frame = Instant::now() + TIMING_REST;
        }
        #[cfg(target_family = "wasm")]
        super::web::report(viewer, self.input.egui_ctx().zoom_factor());
    }
}
