//! The event loop: feeds winit's events to egui, and runs a frame whenever the window can show one.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::window::{Fullscreen, Window, WindowAttributes, WindowId};

use super::screen::Screen;
use super::{Action, Opening, Viewer, panels};
use crate::{Error, Result};

/// How long a window that cannot be drawn in rests before it tries again.
const REST: Duration = Duration::from_millis(50);
/// On a software adapter the picture has at most this many pixels, and is stretched to the window.
const SOFTWARE_PIXELS: f64 = 800.0 * 450.0;
/// A device that fails this often, each time within this long of the last, is given up on.
const MOST_FAILURES: (u32, Duration) = (3, Duration::from_secs(20));

/// Shows a scene until the window is closed, or `is_interrupted` says so.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn show(opening: Opening, is_interrupted: fn() -> bool) -> Result<()> {
    let no_window = |_| {
        Error::Device(
            "there is no display to open a window on; `flockfield run SCENE --png FILE` needs none".to_owned(),
        )
    };
    let mut program =
        Program::new(opening, Window::default_attributes().with_inner_size(winit::dpi::LogicalSize::new(1440, 810)));
    program.is_interrupted = is_interrupted;
    let ran = winit::event_loop::EventLoop::with_user_event().build().map_err(no_window)?.run_app(&mut program);
    program.outcome.and(ran.map_err(|error| Error::Device(format!("the window failed: {error}"))))
}

/// What a web page sends to the event loop.
#[derive(Debug)]
#[cfg_attr(not(target_family = "wasm"), expect(dead_code))]
pub(super) enum Message {
    Act(Action),
    Input(egui::Event),
    Close,
}

pub(super) struct Program {
    opening: Opening,
    attributes: WindowAttributes,
    viewer: Option<Viewer>,
    open: Option<Open>,
    /// Where a device arrives that has been asked for.
    arriving: Rc<RefCell<Option<Result<Screen>>>>,
    window: Option<Arc<Window>>,
    /// Actions that came before there was a viewer.
    early: Vec<Action>,
    /// Why the last device was given up, when, and how many in a row have been.
    failure: Option<(Error, Instant, u32)>,
    is_interrupted: fn() -> bool,
    outcome: Result<()>,
}

/// A window with a device.
struct Open {
    screen: Screen,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    last_frame: Instant,
    next_frame: Instant,
}

impl Program {
    pub(super) fn new(opening: Opening, attributes: WindowAttributes) -> Self {
        Self {
            opening,
            attributes,
            viewer: None,
            open: None,
            arriving: Rc::default(),
            window: None,
            early: Vec::new(),
            failure: None,
            is_interrupted: || false,
            outcome: Ok(()),
        }
    }

    fn end_at(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }

    /// Natively the device is there at once. If the program has ended by the time that a browser
    /// gives one, nothing else holds it, and it is freed.
    fn ask_for_device(&mut self) {
        let Some((window, arriving)) = self.window.clone().map(|window| (window, self.arriving.clone())) else {
            return;
        };
        let request = async move { drop(arriving.replace(Some(Screen::new(window).await))) };
        #[cfg(target_family = "wasm")]
        wasm_bindgen_futures::spawn_local(request);
        #[cfg(not(target_family = "wasm"))]
        pollster::block_on(request);
    }

    fn take_device(&mut self) -> Result<()> {
        let Some((screen, window)) = self.arriving.take().transpose()?.zip(self.window.clone()) else { return Ok(()) };
        match (&mut self.viewer, &self.failure) {
            (Some(viewer), Some((cause, ..))) => viewer.revive(&screen.gpu, cause)?,
            _ => self.viewer.insert(Viewer::new(&screen.gpu, &self.opening)?).actions.append(&mut self.early),
        }
        let context = egui::Context::default();
        panels::style(&context);
        let (scale, longest) = (window.scale_factor() as f32, screen.gpu.limits().max_texture_dimension_2d as usize);
        let input = egui_winit::State::new(context, egui::ViewportId::ROOT, &window, Some(scale), None, Some(longest));
        let now = Instant::now();
        self.open = Some(Open { screen, input, window, title: String::new(), last_frame: now, next_frame: now });
        Ok(())
    }

    /// Lets go of a device that has failed, and asks for another.
    fn replace_device(&mut self, error: Error) -> Result<()> {
        let (most, within) = MOST_FAILURES;
        let failures =
            1 + self.failure.take().filter(|(_, when, _)| when.elapsed() < within).map_or(0, |(.., count)| count);
        if failures > most {
            return Err(error);
        }
        (self.open, self.failure) = (None, Some((error, Instant::now(), failures)));
        self.ask_for_device();
        Ok(())
    }
}

impl ApplicationHandler<Message> for Program {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.window.is_none() {
            let window = event_loop.create_window(self.attributes.clone().with_title("flockfield"));
            let opened = window.map(|window| self.window = Some(Arc::new(window)));
            self.end_at(event_loop, opened.map_err(|error| Error::Device(format!("cannot open a window: {error}"))));
            self.ask_for_device();
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, message: Message) {
        match message {
            Message::Act(action) => {
                self.viewer.as_mut().map_or(&mut self.early, |viewer| &mut viewer.actions).push(action)
            }
            Message::Input(event) => {
                self.open.iter_mut().for_each(|open| open.input.egui_input_mut().events.push(event.clone()))
            }
            Message::Close => event_loop.exit(),
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if matches!(event, WindowEvent::CloseRequested | WindowEvent::Destroyed) {
            return event_loop.exit();
        }
        let Some((open, viewer)) = self.open.as_mut().zip(self.viewer.as_mut()) else { return };
        if event != WindowEvent::RedrawRequested {
            let _ = open.input.on_window_event(&open.window, &event);
        } else if !event_loop.exiting() {
            let drawn = open.frame(viewer);
            if viewer.quitting {
                event_loop.exit();
            }
            let outcome = drawn.or_else(|error| self.replace_device(error));
            self.end_at(event_loop, outcome);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if (self.is_interrupted)() {
            return event_loop.exit();
        }
        let taken = self.take_device();
        self.end_at(event_loop, taken);
        match &self.open {
            Some(open) if Instant::now() >= open.next_frame => {
                event_loop.set_control_flow(ControlFlow::Wait);
                open.window.request_redraw();
            }
            _ => event_loop.set_control_flow(ControlFlow::wait_duration(REST)),
        }
    }

    /// The surface and the clipboard must go before the connection to the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        if let Err(error) = &self.outcome
            && let Some(path) = self.viewer.as_mut().and_then(Viewer::rescue)
        {
            self.outcome = Err(Error::Device(format!("{error}. The latest checkpoint is in {}", path.display())));
        }
        let closed = self.viewer.take().map_or(Ok(()), Viewer::close);
        (self.open, self.window, self.arriving) = (None, None, Rc::default());
        if self.outcome.is_ok() {
            self.outcome = closed;
        }
        #[cfg(target_family = "wasm")]
        crate::disk::browser::ask_page(
            "ended",
            &self.outcome.as_ref().err().map(Error::to_string).unwrap_or_default(),
            &[],
        );
    }
}

impl Open {
    fn frame(&mut self, viewer: &mut Viewer) -> Result<()> {
        let Some(frame) = self.screen.acquire(self.window.inner_size().into())? else {
            self.next_frame = Instant::now() + REST;
            return Ok(());
        };
        let began = Instant::now();
        let seconds = (began - std::mem::replace(&mut self.last_frame, began)).as_secs_f64();
        let context = self.input.egui_ctx().clone();
        let mut input = self.input.take_egui_input(&self.window);
        // In a browser each finger comes as a device of its own, and two would never make a pinch.
        for event in &mut input.events {
            if let egui::Event::Touch { device_id, .. } = event {
                *device_id = egui::TouchDeviceId(0);
            }
        }
        let mut output = context.run_ui(input, |ui| viewer.show(ui, self.screen.picture_id));
        #[cfg(target_family = "wasm")]
        super::web::copy(&output.platform_output);
        self.input.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));

        let was_full = self.window.fullscreen().is_some();
        viewer.full_screen = was_full;
        let stage = viewer.panels.stage.map_or(egui::Vec2::ONE, |stage| stage.size() * output.pixels_per_point);
        let size = self.picture_size([stage.x, stage.y].map(|side| (side.round() as u32).max(1)));
        let advanced = viewer.advance(seconds, size, |recorder, renderer| self.screen.take_picture(recorder, renderer));
        let painted = advanced.and_then(|()| self.screen.check()).and_then(|()| {
            let meshes = context.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point);
            self.screen.paint(&frame, &meshes, &mut output.textures_delta, output.pixels_per_point);
            self.screen.check()
        });
        if let Err(error) = painted {
            output.textures_delta.clear();
            #[cfg(not(target_family = "wasm"))]
            super::screen::abandon(frame);
            return Err(error);
        }
        viewer.meters.note_cpu(1e3 * began.elapsed().as_secs_f64());
        self.window.pre_present_notify();
        self.screen.gpu.queue().present(frame);

        if viewer.full_screen != was_full {
            self.window.set_fullscreen(viewer.full_screen.then_some(Fullscreen::Borderless(None)));
        }
        if self.title != viewer.title() {
            self.title = viewer.title();
            self.window.set_title(&self.title);
        }
        #[cfg(target_family = "wasm")]
        super::web::report(viewer);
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
