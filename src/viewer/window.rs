//! The event loop: feeds winit's events to egui, and runs a frame whenever the window can show one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Fullscreen, Window, WindowId};

use super::screen::Screen;
use super::{Viewer, panels};
use crate::{Error, Result, Scene};

/// How long a window that cannot be drawn in rests before it tries again.
const REST: Duration = Duration::from_millis(50);
/// On a software adapter the picture has at most this many pixels, and is stretched to the window.
const SOFTWARE_PIXELS: f64 = 800.0 * 450.0;

/// Shows a scene until the window is closed. A built-in one `may_shrink` on a software adapter.
pub(crate) fn show(scene: Scene, may_shrink: bool) -> Result<()> {
    let no_window = |_| {
        Error::Device(
            "there is no display to open a window on; `flockfield run SCENE --png FILE` needs none".to_owned(),
        )
    };
    let mut program = Program { scene, may_shrink, open: None, outcome: Ok(()) };
    let ran = EventLoop::new().map_err(no_window)?.run_app(&mut program);
    program.outcome.and(ran.map_err(|error| Error::Device(format!("the window failed: {error}"))))
}

struct Program {
    scene: Scene,
    may_shrink: bool,
    open: Option<Open>,
    outcome: Result<()>,
}

struct Open {
    viewer: Viewer,
    screen: Screen,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    last_frame: Instant,
    next_frame: Instant,
}

impl Program {
    fn end_at(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Program {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.open.is_none() {
            let opened = Open::new(event_loop, &self.scene, self.may_shrink).map(|open| self.open = Some(open));
            self.end_at(event_loop, opened);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        let outcome = match event {
            WindowEvent::RedrawRequested if !event_loop.exiting() => open.frame(),
            event => {
                open.viewer.quitting |= matches!(event, WindowEvent::CloseRequested | WindowEvent::Destroyed);
                let _ = open.input.on_window_event(&open.window, &event);
                Ok(())
            }
        };
        if open.viewer.quitting {
            event_loop.exit();
        }
        self.end_at(event_loop, outcome);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(open) = &self.open else { return };
        if Instant::now() < open.next_frame {
            event_loop.set_control_flow(ControlFlow::WaitUntil(open.next_frame));
        } else {
            event_loop.set_control_flow(ControlFlow::Wait);
            open.window.request_redraw();
        }
    }

    /// The surface and the clipboard must go before the connection to the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        let closed = self.open.take().map_or(Ok(()), |open| open.viewer.close());
        if self.outcome.is_ok() {
            self.outcome = closed;
        }
    }
}

impl Open {
    fn new(event_loop: &ActiveEventLoop, scene: &Scene, may_shrink: bool) -> Result<Self> {
        let attributes = Window::default_attributes().with_title("flockfield");
        let window = event_loop.create_window(attributes.with_inner_size(winit::dpi::LogicalSize::new(1440, 810)));
        let window = Arc::new(window.map_err(|error| Error::Device(format!("cannot open a window: {error}")))?);
        let screen = pollster::block_on(Screen::new(window.clone()))?;
        let viewer = Viewer::new(&screen.gpu, scene, may_shrink)?;

        let context = egui::Context::default();
        panels::style(&context);
        let (scale, longest) = (window.scale_factor() as f32, screen.gpu.limits().max_texture_dimension_2d as usize);
        let input = egui_winit::State::new(context, egui::ViewportId::ROOT, &window, Some(scale), None, Some(longest));
        let now = Instant::now();
        Ok(Self { viewer, screen, input, window, title: String::new(), last_frame: now, next_frame: now })
    }

    fn frame(&mut self) -> Result<()> {
        let Some(frame) = self.screen.acquire(self.window.inner_size().into())? else {
            self.next_frame = Instant::now() + REST;
            return Ok(());
        };
        let began = Instant::now();
        let seconds = (began - std::mem::replace(&mut self.last_frame, began)).as_secs_f64();
        let context = self.input.egui_ctx().clone();
        let input = self.input.take_egui_input(&self.window);
        let mut output = context.run_ui(input, |ui| self.viewer.show(ui, self.screen.picture_id));
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));

        let was_full = self.window.fullscreen().is_some();
        self.viewer.full_screen = was_full;
        let stage = self.viewer.panels.stage.map_or(egui::Vec2::ONE, |stage| stage.size() * output.pixels_per_point);
        let size = self.picture_size([stage.x, stage.y].map(|side| (side.round() as u32).max(1)));
        let advanced =
            self.viewer.advance(seconds, size, |recorder, renderer| self.screen.take_picture(recorder, renderer));
        let meshes = context.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point);
        self.screen.paint(&frame, &meshes, &mut output.textures_delta, output.pixels_per_point);
        advanced?;
        self.viewer.meters.note_cpu(1e3 * began.elapsed().as_secs_f64());
        self.window.pre_present_notify();
        self.screen.gpu.queue().present(frame);

        if self.viewer.full_screen != was_full {
            self.window.set_fullscreen(self.viewer.full_screen.then_some(Fullscreen::Borderless(None)));
        }
        if self.title != self.viewer.title() {
            self.title = self.viewer.title();
            self.window.set_title(&self.title);
        }
        Ok(())
    }

    /// The stage's own size, unless the adapter is too slow or too small for that.
    fn picture_size(&self, stage: [u32; 2]) -> [u32; 2] {
        let gpu = &self.screen.gpu;
        let most = if gpu.is_software() { SOFTWARE_PIXELS } else { crate::render::most_pixels(gpu) as f64 };
        let scale = (most / (f64::from(stage[0]) * f64::from(stage[1]))).sqrt().min(1.0);
        stage.map(|side| ((f64::from(side) * scale) as u32).clamp(1, crate::render::LONGEST_SIDE))
    }
}
