//! The event loop: feeds winit's events to egui, and runs a frame whenever the window can show one.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow};
use winit::window::{Window, WindowAttributes, WindowId};

use super::frames::{Open, REST};
use super::host::{Host, Job};
use super::screen::Screen;
use super::{Action, Startup, Viewer};
use crate::{Error, Result};

/// A device that fails this often, each time within this long of the last, is given up on.
const MAX_FAILURES: (u32, Duration) = (3, Duration::from_secs(20));

/// Shows a scene until the window is closed, or `is_interrupted` says so.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn show(opening: Startup, is_interrupted: fn() -> bool) -> Result<()> {
    let no_window = |_| {
        Error::Device(
            "there is no display to open a window on; `flockfield run SCENE --png FILE` needs none".to_owned(),
        )
    };
    let mut program =
        Program::new(opening, Window::default_attributes().with_inner_size(winit::dpi::LogicalSize::new(1440, 810)));
    program.is_interrupted = is_interrupted;
    let mut builder = winit::event_loop::EventLoop::with_user_event();
    // Under Wayland, winit is not told of dropped files. XWayland is, and most desktops have it.
    #[cfg(target_os = "linux")]
    if std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty()) {
        winit::platform::x11::EventLoopBuilderExtX11::with_x11(&mut builder);
    }
    let ran = builder.build().map_err(no_window)?.run_app(&mut program);
    program.outcome.and(ran.map_err(|error| Error::Device(format!("the window failed: {error}"))))
}

/// What a web page sends to the event loop.
#[derive(Debug)]
#[cfg_attr(not(target_family = "wasm"), expect(dead_code))]
pub(super) enum Message {
    Act(Action),
    Paste(String),
    Close,
}

pub(super) struct Program {
    opening: Startup,
    attributes: WindowAttributes,
    host: Host,
    open: Option<Open>,
    /// Where a device arrives that has been asked for.
    arriving: Rc<RefCell<Option<Result<Screen>>>>,
    window: Option<Arc<Window>>,
    /// Actions that a web page has sent since the last frame.
    sent: Vec<Action>,
    /// Why the last device was given up, when, and how many in a row have been.
    failure: Option<(Error, Instant, u32)>,
    is_interrupted: fn() -> bool,
    outcome: Result<()>,
}

impl Program {
    pub(super) fn new(opening: Startup, attributes: WindowAttributes) -> Self {
        Self {
            opening,
            attributes,
            host: Host::new(),
            open: None,
            arriving: Rc::default(),
            window: None,
            sent: Vec::new(),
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
        let gpu = screen.gpu.clone();
        let opening = self.opening.clone();
        let cause = self.failure.as_ref().map(|(cause, ..)| cause.to_string());
        let start: Job = Box::new(move |viewer| match (viewer.as_mut(), cause) {
            (Some(viewer), Some(cause)) => viewer.recover(&gpu, &cause),
            _ => Viewer::new(&gpu, &opening).map(|new| *viewer = Some(Box::new(new))),
        });
        self.open = Some(Open::new(screen, window, start));
        Ok(())
    }

    /// Lets go of a device that has failed, and asks for another.
    fn replace_device(&mut self, error: Error) -> Result<()> {
        let (most, within) = MAX_FAILURES;
        let failures =
            1 + self.failure.take().filter(|(_, when, _)| when.elapsed() < within).map_or(0, |(.., count)| count);
        if failures > most || self.open.as_ref().is_some_and(|open| !open.has_started) {
            return Err(error);
        }
        // A frame that is still under way ends with the same failure.
        self.host.finish();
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
            Message::Act(action) => self.sent.push(action),
            Message::Paste(text) => self.open.iter_mut().for_each(|open| open.pasted.push(text.clone())),
            Message::Close => event_loop.exit(),
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if matches!(event, WindowEvent::CloseRequested | WindowEvent::Destroyed) {
            return event_loop.exit();
        }
        let Some(open) = self.open.as_mut() else { return };
        if event != WindowEvent::RedrawRequested {
            let _ = open.input.on_window_event(&open.window, &event);
        } else if !event_loop.exiting() {
            if let Some(viewer) = self.host.viewer() {
                viewer.actions.append(&mut self.sent);
            }
            let drawn = open.frame(&mut self.host);
            if self.host.viewer().is_some_and(|viewer| viewer.quitting) {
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
        let mut viewer = self.host.close();
        if let Err(error) = &self.outcome
            && let Some(path) = viewer.as_mut().and_then(|viewer| viewer.rescue())
        {
            self.outcome = Err(Error::Device(format!("{error}. The latest checkpoint is in {}", path.display())));
        }
        let closed = viewer.map_or(Ok(()), |viewer| viewer.close());
        (self.open, self.window, self.arriving) = (None, None, Rc::default());
        if self.outcome.is_ok() {
            self.outcome = closed;
        }
        #[cfg(target_family = "wasm")]
        crate::io::browser::ask_page(
            "ended",
            &self.outcome.as_ref().err().map(Error::to_string).unwrap_or_default(),
            &[],
        );
    }
}
