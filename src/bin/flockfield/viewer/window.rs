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

use super::frames::{FRAME_TIMEOUT, OpenWindow};
use super::host::{Host, Job};
use super::screen::Screen;
use super::{Action, Performance, Startup, Viewer};
use flockfield::{Error, Result};

/// The viewer gives up after replacing this many failed devices in a row.
const MAX_FAILURES: u32 = 3;
/// Two failures count as in a row if they are closer together than this.
const FAILURE_WINDOW: Duration = Duration::from_secs(20);

/// Shows a scene until the window is closed or `is_interrupted` returns true.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn show(startup: Startup, performance: Performance, is_interrupted: fn() -> bool) -> Result<()> {
    let no_window = |_| {
        Error::Device(
            "there is no display to open a window on; `flockfield run SCENE --png FILE` needs none".to_owned(),
        )
    };
    let mut program =
        Program::new(startup, Window::default_attributes().with_inner_size(winit::dpi::LogicalSize::new(1440, 810)));
    program.is_interrupted = is_interrupted;
    program.performance = performance;
    let mut builder = winit::event_loop::EventLoop::with_user_event();
    // Under Wayland, winit does not receive dropped files. Under XWayland it does, and most desktops have that.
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

/// The winit application. It owns the window, and replaces the device when that fails.
pub(super) struct Program {
    startup: Startup,
    /// The viewer takes this when it starts.
    performance: Performance,
    attributes: WindowAttributes,
    host: Host,
    open: Option<OpenWindow>,
    /// Receives the device, which a browser provides asynchronously.
    new_screen: Rc<RefCell<Option<Result<Screen>>>>,
    window: Option<Arc<Window>>,
    /// Actions that a web page has sent since the last frame.
    page_actions: Vec<Action>,
    /// The last device failure: its error, its time, and the number of failures in a row.
    failure: Option<(Error, Instant, u32)>,
    is_interrupted: fn() -> bool,
    outcome: Result<()>,
}

impl Program {
    pub(super) fn new(startup: Startup, attributes: WindowAttributes) -> Self {
        Self {
            startup,
            performance: Performance::default(),
            attributes,
            host: Host::new(),
            open: None,
            new_screen: Rc::default(),
            window: None,
            page_actions: Vec::new(),
            failure: None,
            is_interrupted: || false,
            outcome: Ok(()),
        }
    }

    fn exit_on_error(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        if outcome.is_err() {
            self.outcome = outcome;
            event_loop.exit();
        }
    }

    /// Requests a device. In native code it arrives at once. In a browser it arrives later, and is simply dropped if
    /// the program has ended by then.
    fn ask_for_device(&mut self) {
        let Some(window) = self.window.clone() else { return };
        let new_screen = self.new_screen.clone();
        let request = async move { drop(new_screen.replace(Some(Screen::new(window).await))) };
        #[cfg(target_family = "wasm")]
        wasm_bindgen_futures::spawn_local(request);
        #[cfg(not(target_family = "wasm"))]
        pollster::block_on(request);
    }

    /// If a device has arrived, prepares to start the viewer on it, or to recover the viewer after a failure.
    fn take_device(&mut self) -> Result<()> {
        let Some((screen, window)) = self.new_screen.take().transpose()?.zip(self.window.clone()) else {
            return Ok(());
        };
        let gpu = screen.gpu.clone();
        let startup = self.startup.clone();
        let performance = std::mem::take(&mut self.performance);
        let cause = self.failure.as_ref().map(|(cause, ..)| cause.to_string());
        let start: Job = Box::new(move |viewer| match (viewer.as_mut(), cause) {
            (Some(viewer), Some(cause)) => viewer.recover(&gpu, &cause),
            _ => {
                let started = viewer.insert(Box::new(Viewer::new(&gpu, &startup)?));
                started.performance = performance;
                started.panels.has_desktop = true;
                Ok(())
            }
        });
        self.open = Some(OpenWindow::new(screen, window, start));
        Ok(())
    }

    /// Drops a device that has failed, and requests another. Returns the error if it is time to give up.
    fn replace_device(&mut self, error: Error) -> Result<()> {
        let recent_failure = self.failure.take().filter(|(_, when, _)| when.elapsed() < FAILURE_WINDOW);
        let failures = 1 + recent_failure.map_or(0, |(.., count)| count);
        let failed_at_start = self.open.as_ref().is_some_and(|open| !open.has_started);
        if failures > MAX_FAILURES || failed_at_start {
            return Err(error);
        }
        // A frame that is still running will fail with the same error, so its result is ignored.
        self.host.finish();
        self.open = None;
        self.failure = Some((error, Instant::now(), failures));
        self.ask_for_device();
        Ok(())
    }
}

impl ApplicationHandler<Message> for Program {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.window.is_none() {
            let window = event_loop.create_window(self.attributes.clone().with_title("flockfield"));
            let opened = window.map(|window| self.window = Some(Arc::new(window)));
            self.exit_on_error(
                event_loop,
                opened.map_err(|error| Error::Device(format!("cannot open a window: {error}"))),
            );
            self.ask_for_device();
        }
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, message: Message) {
        match message {
            Message::Act(action) => self.page_actions.push(action),
            Message::Paste(text) => {
                if let Some(open) = &mut self.open {
                    open.pasted.push(text);
                }
            }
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
                viewer.actions.append(&mut self.page_actions);
            }
            let drawn = open.frame(&mut self.host);
            if self.host.viewer().is_some_and(|viewer| viewer.quitting) {
                event_loop.exit();
            }
            let outcome = drawn.or_else(|error| self.replace_device(error));
            self.exit_on_error(event_loop, outcome);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if (self.is_interrupted)() {
            return event_loop.exit();
        }
        let taken = self.take_device();
        self.exit_on_error(event_loop, taken);
        match &self.open {
            Some(open) if Instant::now() >= open.next_frame => {
                event_loop.set_control_flow(ControlFlow::Wait);
                open.window.request_redraw();
            }
            _ => event_loop.set_control_flow(ControlFlow::wait_duration(FRAME_TIMEOUT)),
        }
    }

    /// The surface and the clipboard must be dropped before the connection to the display is closed.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        let mut viewer = self.host.close();
        if let Err(error) = &self.outcome
            && let Some(path) = viewer.as_mut().and_then(|viewer| viewer.save_latest_checkpoint())
        {
            self.outcome = Err(Error::Device(format!("{error}. The latest checkpoint is in {}", path.display())));
        }
        let closed = viewer.map_or(Ok(()), |viewer| viewer.close());
        self.open = None;
        self.window = None;
        self.new_screen = Rc::default();
        if self.outcome.is_ok() {
            self.outcome = closed;
        }
        #[cfg(target_family = "wasm")]
        super::web::ask_page("ended", &self.outcome.as_ref().err().map(Error::to_string).unwrap_or_default(), &[]);
    }
}
