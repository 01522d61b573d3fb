//! The Rust side of the viewer on a web page. `web/editor.js` is the JavaScript side.

use std::cell::{Cell, RefCell};

use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::js_sys::{self, Function, Reflect, Uint8Array};
use winit::event_loop::{EventLoop, EventLoopProxy};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::Window;

use super::window::{Message, Program};
use super::{Action, Startup, Viewer};
use flockfield::io::browser;
use flockfield::{Scene, Value};

thread_local! {
    /// The JavaScript callback that [`ask_page`] calls.
    static PAGE: RefCell<Option<Function>> = RefCell::default();
    static STATUS: RefCell<String> = RefCell::default();
    /// The keys as they were in the last frame.
    static KEYS: RefCell<Option<Scene>> = RefCell::default();
    /// The number of kernels that had been sent for compilation by the last frame.
    static COMPILES: Cell<u64> = Cell::default();
}

/// The page's handle to a running viewer.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Handle(EventLoopProxy<Message>);

/// Asks the page's script to do something that needs the browser, such as a download or a file picker.
pub(super) fn ask_page(request: &str, text: &str, bytes: &[u8]) {
    if let Some(page) = PAGE.with_borrow(Clone::clone) {
        // An exception in the page's callback is ignored.
        let _ = page.call3(&JsValue::NULL, &request.into(), &text.into(), &Uint8Array::from(bytes));
    }
}

/// Loads the scene that a URL fragment names, which is a built-in name or a link. The flag is true if it is built in.
fn scene_of(fragment: &str) -> flockfield::Result<(Scene, bool)> {
    match fragment {
        "" => scene_of("boids"),
        link if Scene::is_link(link) => Ok((Scene::from_link(link)?, false)),
        name => Ok((Scene::built_in(name)?, true)),
    }
}

/// The files that the TOML of a scene names. There are none if it is invalid, which opening it will report.
#[wasm_bindgen]
#[allow(unreachable_pub, reason = "wasm-bindgen only exports public functions")]
pub fn files_of_scene(text: &str) -> Vec<String> {
    let paths = |scene: Scene| scene.files().map(|path| path.to_string_lossy().into_owned()).collect();
    Scene::parse(text).map(paths).unwrap_or_default()
}

#[wasm_bindgen]
impl Handle {
    /// Starts a viewer on `canvas`. Without a `fragment`, it is empty until a file is opened. It calls `page` for what only the page can do.
    #[wasm_bindgen(constructor)]
    pub fn new(
        canvas: web_sys::HtmlCanvasElement,
        fragment: Option<String>,
        paused: bool,
        page: Function,
    ) -> Result<Self, JsError> {
        std::panic::set_hook(Box::new(|panic| ask_page("ended", &panic.to_string(), &[])));
        PAGE.set(Some(page));
        browser::on_download(|name, contents| ask_page("download", name, contents));
        STATUS.take();
        // A link with shader code is pasted into the first scene, which asks its reader.
        let has_code =
            |link: &&str| Scene::from_link_with_code(link).is_ok_and(|scene| scene.shader_code().next().is_some());
        let with_code = fragment.as_deref().filter(has_code);
        let named = with_code.map(|_| "").or(fragment.as_deref()).map(scene_of).transpose()?;
        let startup = named.map_or(Startup::Empty, |(scene, may_shrink)| Startup::Scene(Box::new(scene), may_shrink));
        let event_loop = EventLoop::with_user_event().build()?;
        let handle = Self(event_loop.create_proxy());
        // The page's script decides which of the browser's default gestures and keys to prevent.
        let attributes = Window::default_attributes().with_canvas(Some(canvas)).with_prevent_default(false);
        event_loop.spawn_app(Program::new(startup, attributes));
        if paused {
            handle.send(Message::Act(Action::TogglePause));
        }
        with_code.into_iter().for_each(|link| handle.navigate(link));
        Ok(handle)
    }

    /// Switches to the scene that a URL fragment names.
    pub fn navigate(&self, fragment: &str) {
        let name = Scene::built_in_names().find(|&name| name == fragment);
        self.send(Message::Act(name.map_or_else(|| Action::Paste(fragment.to_owned()), Action::OpenBuiltIn)));
    }

    /// Stores a file in memory, so that it can be opened by name.
    pub fn keep(&self, name: &str, bytes: Vec<u8>) {
        browser::add_file(name, bytes);
    }

    /// Opens a file that `keep` has stored.
    pub fn open(&self, name: &str) {
        self.send(Message::Act(Action::Open(name.into())));
    }

    /// Downloads a file, as the Save dialog does. The name's extension selects its contents.
    pub fn save(&self, name: &str) {
        self.send(Message::Act(Action::Save(name.into())));
    }

    /// Changes a key, as `--set` does.
    pub fn set(&self, change: &str) {
        self.send(Message::Act(Action::Set(Scene::parse_change(change).into_iter().collect())));
    }

    /// The value of a key in the last frame, as JSON.
    pub fn get(&self, key: &str) -> Option<String> {
        fn to_json(value: &Value) -> serde_json::Value {
            let plain = value
                .as_number()
                .map(Into::into)
                .or(value.as_flag().map(Into::into))
                .or(value.as_text().map(Into::into));
            plain.unwrap_or_else(|| value.as_list().unwrap_or_default().iter().map(to_json).collect())
        }
        KEYS.with_borrow(|keys| Some(to_json(keys.as_ref()?.get(key)?).to_string()))
    }

    /// Pauses or plays.
    pub fn set_paused(&self, paused: bool) {
        self.send(Message::Act(Action::SetPaused(paused)));
    }

    /// Starts the scene again.
    pub fn restart(&self) {
        self.send(Message::Act(Action::Reset));
    }

    /// Pastes text from the clipboard.
    pub fn paste(&self, text: String) {
        self.send(Message::Paste(text));
    }

    /// The scene, its step and the notices, as JSON. It is empty before the first frame.
    pub fn status(&self) -> String {
        STATUS.with_borrow(Clone::clone)
    }

    /// Ends the viewer and frees its device, even if the request for the device is still pending.
    pub fn close(&self) {
        self.send(Message::Close);
    }

    fn send(&self, message: Message) {
        // Sending only fails if the viewer has ended, and the page has already been told that.
        let _ = self.0.send_event(message);
    }
}

pub(super) fn user_agent() -> String {
    let navigator = Reflect::get(&js_sys::global(), &"navigator".into());
    let agent = navigator.and_then(|navigator| Reflect::get(&navigator, &"userAgent".into()));
    agent.ok().and_then(|agent| agent.as_string()).unwrap_or_default()
}

/// The operating system that the browser runs on. Egui needs it to use Cmd instead of Ctrl on a Mac.
pub(super) fn operating_system() -> egui::os::OperatingSystem {
    egui::os::OperatingSystem::from_user_agent(&user_agent())
}

/// Updates the status that the page can read after a frame. `zoom` is the number of CSS pixels per egui point.
pub(super) fn report(viewer: &Viewer, zoom: f32) {
    // A browser compiles shaders in another process, and delays all later GPU work until it is done. So the end of the
    // submitted work marks the end of compiling. A scene that is being timed has its own notice.
    if COMPILES.replace(viewer.gpu.compiles()) != viewer.gpu.compiles() && viewer.fitting.scene().is_none() {
        ask_page("compiling", "", &[]);
        viewer.gpu.queue().on_submitted_work_done(|| ask_page("compiled", "", &[]));
    }
    let open_button = viewer
        .panels
        .open_button
        .map(|area| [area.left(), area.top(), area.right(), area.bottom()].map(|side| side * zoom));
    let errors: Vec<_> = viewer.notices.0.iter().filter(|notice| notice.is_error).map(|notice| &notice.text).collect();
    let status = serde_json::json!({
        "scene": viewer.name(),
        "steps": viewer.simulation.steps(),
        "particles": viewer.simulation.slot_count(),
        "playing": !viewer.paused,
        "training": viewer.training.waiting().is_some(),
        "opening": viewer.is_placeholder || viewer.fitting.scene().is_some(),
        "asking": viewer.panels.offered.is_some(),
        "adapter": viewer.gpu.name(),
        "openButton": open_button,
        "trained": viewer.simulation.training_notes(),
        "finds": viewer.discovery.finds.len(),
        "errors": errors,
    });
    STATUS.set(status.to_string());
    KEYS.set(Some(viewer.simulation.current().clone()));
}

/// Passes the text that egui wants to copy to the page, which has access to the clipboard.
pub(super) fn copy(output: &egui::PlatformOutput) {
    for command in &output.commands {
        if let egui::OutputCommand::CopyText(text) = command {
            ask_page(if Scene::is_link(text) { "share" } else { "copy" }, text, &[]);
        }
    }
}
