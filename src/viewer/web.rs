//! The viewer on a web page. `web/flockfield.js` is the other side.

use std::cell::{Cell, RefCell};

use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::js_sys::{self, Function, Reflect};
use winit::event_loop::{EventLoop, EventLoopProxy};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::Window;

use super::window::{Message, Program};
use super::{Action, Startup, Viewer};
use crate::Scene;
use crate::io::browser;

thread_local! {
    static STATUS: RefCell<String> = RefCell::default();
    /// The kernels that the device had been given by the last frame.
    static COMPILES: Cell<u64> = Cell::default();
}

/// The page's hold on a running viewer.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Handle(EventLoopProxy<Message>);

/// A built-in scene's name, or a link.
fn opening(fragment: &str) -> crate::Result<(Scene, bool)> {
    match fragment {
        "" => opening("boids"),
        link if Scene::is_link(link) => Ok((Scene::from_link(link)?, false)),
        name => Ok((Scene::built_in(name)?, true)),
    }
}

#[wasm_bindgen]
impl Handle {
    /// Starts a viewer on `canvas`. It calls `page` for what only the page can do.
    #[wasm_bindgen(constructor)]
    pub fn new(
        canvas: web_sys::HtmlCanvasElement,
        fragment: &str,
        paused: bool,
        page: Function,
    ) -> Result<Self, JsError> {
        std::panic::set_hook(Box::new(|panic| browser::ask_page("ended", &panic.to_string(), &[])));
        browser::connect(page);
        STATUS.take();
        let (scene, may_shrink) = opening(fragment)?;
        let event_loop = EventLoop::with_user_event().build()?;
        let handle = Self(event_loop.create_proxy());
        // The page's script decides which of the browser's own gestures and keys to keep.
        let attributes = Window::default_attributes().with_canvas(Some(canvas)).with_prevent_default(false);
        event_loop.spawn_app(Program::new(Startup::Scene(Box::new(scene), may_shrink), attributes));
        if paused {
            handle.send(Message::Act(Action::TogglePause));
        }
        Ok(handle)
    }

    /// Goes over to the scene that a fragment names.
    pub fn navigate(&self, fragment: &str) {
        let name = Scene::built_in_names().find(|&name| name == fragment);
        self.send(Message::Act(name.map_or_else(|| Action::Paste(fragment.to_owned()), Action::OpenBuiltIn)));
    }

    /// Makes a file known by its name.
    pub fn keep(&self, name: &str, bytes: Vec<u8>) {
        browser::keep(name, bytes);
    }

    /// Opens a file that was kept.
    pub fn open(&self, name: &str) {
        self.send(Message::Act(Action::Open(name.into())));
    }

    /// Downloads what the name's ending asks for, as the Save dialog does.
    pub fn save(&self, name: &str) {
        self.send(Message::Act(Action::Save(name.into())));
    }

    /// Changes a key, as `--set` does.
    pub fn set(&self, change: &str) {
        self.send(Message::Act(Action::Set(Scene::typed_change(change).into_iter().collect())));
    }

    /// Text from the clipboard.
    pub fn paste(&self, text: String) {
        self.send(Message::Paste(text));
    }

    /// The scene, its step and the notices, as JSON. It is empty before the first frame.
    pub fn status(&self) -> String {
        STATUS.with_borrow(Clone::clone)
    }

    /// Ends the viewer and frees its device, even one that is still being asked for.
    pub fn close(&self) {
        self.send(Message::Close);
    }

    fn send(&self, message: Message) {
        // A viewer that has ended has said so.
        let _ = self.0.send_event(message);
    }
}

/// The system that the browser runs on. Egui needs it to take Cmd for the command key on a Mac.
pub(super) fn operating_system() -> egui::os::OperatingSystem {
    let navigator = Reflect::get(&js_sys::global(), &"navigator".into());
    let agent = navigator.and_then(|navigator| Reflect::get(&navigator, &"userAgent".into()));
    egui::os::OperatingSystem::from_user_agent(&agent.ok().and_then(|agent| agent.as_string()).unwrap_or_default())
}

/// Tells the page how things stand after a frame. `zoom` is the page's pixels to one of egui's points.
pub(super) fn report(viewer: &Viewer, zoom: f32) {
    // A browser compiles in another process, and holds back all later work until it is done. A
    // scene that is being timed has a notice of its own.
    if COMPILES.replace(viewer.gpu.compiles()) != viewer.gpu.compiles() && viewer.fitting.scene().is_none() {
        browser::ask_page("compiling", "", &[]);
        viewer.gpu.queue().on_submitted_work_done(|| browser::ask_page("compiled", "", &[]));
    }
    let open_button = viewer
        .panels
        .open_button
        .map(|area| [area.left(), area.top(), area.right(), area.bottom()].map(|side| side * zoom));
    let errors: Vec<_> = viewer.notices.0.iter().filter(|notice| notice.is_error).map(|notice| &notice.text).collect();
    let status = serde_json::json!({
        "scene": viewer.name(),
        "steps": viewer.simulation.steps(),
        "particles": viewer.simulation.engine().state().count,
        "training": viewer.training.waiting().is_some(),
        "opening": viewer.is_placeholder || viewer.fitting.scene().is_some(),
        "adapter": viewer.gpu.name(),
        "openButton": open_button,
        "trained": viewer.simulation.training_notes(),
        "finds": viewer.discovery.finds.len(),
        "errors": errors,
    });
    STATUS.set(status.to_string());
}

/// Hands the page the text that egui wants on the clipboard.
pub(super) fn copy(output: &egui::PlatformOutput) {
    for command in &output.commands {
        if let egui::OutputCommand::CopyText(text) = command {
            browser::ask_page(if Scene::is_link(text) { "share" } else { "copy" }, text, &[]);
        }
    }
}
