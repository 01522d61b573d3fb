//! The dialogs for opening, saving and recording, and the list of shortcuts.
//!
//! On a desktop, the system's own dialog chooses the file. The form here takes a typed name where there is none.

use crate::file_names::extension;
use std::path::{Path, PathBuf};

use egui::{DragValue, Grid, Key, RichText, TextEdit, Ui};

use super::ACCENT;
use crate::viewer::capture::RecordingOptions;
#[cfg(not(target_family = "wasm"))]
use crate::viewer::picker::{Answer, Picker};
use crate::viewer::{Action, Viewer, action};
use flockfield::formats;
use flockfield::render::MAX_SIDE;

const WIDTH: f32 = 460.0;
const VIDEO_FORMATS: [(&str, &str); 5] =
    [("MP4", "mp4"), ("WebM", "webm"), ("ProRes", "mov"), ("GIF", "gif"), ("PNG frames", "png")];
const SAVE_FORMATS: [(&str, &str); 5] = [
    ("Scene", "toml"),
    ("Snapshot", "flock"),
    ("Particles", "csv"),
    ("Weights", "safetensors"),
    ("Tom Mohr's app", "zip"),
];
/// The lines in the list of shortcuts that [`action::shortcuts`] does not cover.
const OTHER_SHORTCUTS: [(&str, &str); 7] = [
    ("Ctrl+V", "Paste a link or a matrix"),
    ("Drag", "The chosen tool"),
    ("Shift+drag", "Repel, or erase"),
    ("Right-drag", "Pan, or orbit in 3D"),
    ("Middle-drag", "Pan"),
    ("Wheel", "Zoom to the cursor"),
    ("Shift+wheel", "The size of the brush"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::viewer) enum Dialog {
    Open,
    Save,
    Record,
    Shortcuts,
    Discover,
}

/// The state of an open dialog.
pub(in crate::viewer) struct Form {
    dialog: Dialog,
    folder: PathBuf,
    /// The system's dialog, while that is open.
    #[cfg(not(target_family = "wasm"))]
    picker: Option<Picker>,
    name: String,
    video: RecordingOptions,
    /// Whether the name field should take the focus in the next frame.
    needs_focus: bool,
}

impl Viewer {
    /// Opens a dialog, or closes it if it is already open.
    pub(in crate::viewer) fn toggle_dialog(&mut self, dialog: Dialog) {
        if self.panels.dialog.take().is_some_and(|form| form.dialog == dialog) {
            return;
        }
        #[cfg(target_family = "wasm")]
        if dialog == Dialog::Open {
            return crate::viewer::web::ask_page("open", "", &[]);
        }
        let name = match dialog {
            Dialog::Save => self.captures.suggest_path(&self.simulation, "toml"),
            Dialog::Record => self.captures.suggest_path(&self.simulation, "mp4"),
            Dialog::Open | Dialog::Shortcuts | Dialog::Discover => PathBuf::new(),
        };
        let name = name.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let size = if self.gpu.is_software() { [640, 360] } else { [1920, 1080] };
        let video = RecordingOptions { path: PathBuf::new(), size, fps: 60.0, steps_per_frame: 1, loop_seconds: None };
        let folder = self.captures.folder.join(".");
        let mut form = Form {
            dialog,
            folder: folder.canonicalize().unwrap_or(folder),
            #[cfg(not(target_family = "wasm"))]
            picker: None,
            name,
            video,
            needs_focus: true,
        };
        if self.panels.has_desktop && matches!(dialog, Dialog::Open | Dialog::Save) {
            form.pick();
        }
        self.panels.dialog = Some(form);
    }

    pub(super) fn dialog(&mut self, context: &egui::Context) {
        let Some(mut form) = self.panels.dialog.take() else { return };
        let modal = egui::Modal::new(egui::Id::unique("dialog")).show(context, |ui| {
            let width = match form.dialog {
                Dialog::Shortcuts => WIDTH * 1.5,
                Dialog::Discover => WIDTH * 1.95,
                _ => WIDTH,
            };
            ui.set_width(width.min(context.viewport_rect().width() - 40.0).max(1.0));
            let title = match form.dialog {
                Dialog::Open => "Open a scene, a snapshot, a picture, weights or a rule",
                Dialog::Save => "Save",
                Dialog::Discover => "Discover Particle Life",
                Dialog::Record => "Record a video",
                Dialog::Shortcuts => "Keys and mouse",
            };
            ui.label(RichText::new(title).size(16.0).color(egui::Color32::WHITE));
            ui.separator();
            match form.dialog {
                Dialog::Shortcuts => key_list(ui),
                Dialog::Discover => self.discover(ui),
                _ => form.show(ui),
            }
        });
        self.panels.dialog = Some(form);
        let dismissed = modal.backdrop_response.clicked().then_some(Action::Back);
        self.actions.extend(modal.inner.or(dismissed));
    }
}

impl Form {
    pub(super) fn takes_text(&self) -> bool {
        self.dialog != Dialog::Shortcuts
    }

    /// Opens the system's dialog.
    fn pick(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        {
            let (name, formats) = match self.dialog {
                Dialog::Open => (None, &[][..]),
                Dialog::Save => (Some(&*self.name), &SAVE_FORMATS[..]),
                _ => (Some(&*self.name), &VIDEO_FORMATS[..]),
            };
            self.picker = Some(Picker::open(&self.folder, name, formats));
        }
    }

    /// The action that the system's dialog has ended with, if it has.
    #[cfg(not(target_family = "wasm"))]
    fn picked(&mut self) -> Option<Action> {
        let answer = self.picker.as_ref()?.answer()?;
        self.picker = None;
        match answer {
            // That dialog only asked about replacing the file as it was named there.
            Answer::Chosen(path) if self.completed(path.clone()) != path && self.completed(path.clone()).exists() => {
                self.name = self.completed(path).to_string_lossy().into_owned();
                None
            }
            Answer::Chosen(path) => Some(self.action(self.completed(path))),
            Answer::Cancelled if self.dialog != Dialog::Record => Some(Action::Back),
            Answer::Cancelled | Answer::Missing => None,
        }
    }

    /// Gives a scene's file its extension, if the name has none that can be saved.
    fn completed(&self, mut path: PathBuf) -> PathBuf {
        let is_unknown = SAVE_FORMATS.iter().all(|(_, known)| extension(&path) != *known);
        if self.dialog == Dialog::Save && is_unknown && !path.is_dir() {
            path.add_extension("toml");
        }
        path
    }

    fn action(&self, path: PathBuf) -> Action {
        match self.dialog {
            Dialog::Open => Action::Open(path),
            Dialog::Save => Action::Save(path),
            _ => Action::Record(RecordingOptions { path, ..self.video.clone() }),
        }
    }

    fn show(&mut self, ui: &mut Ui) -> Option<Action> {
        #[cfg(not(target_family = "wasm"))]
        if let Some(action) = self.picked() {
            return Some(action);
        }
        if cfg!(not(target_family = "wasm")) {
            ui.horizontal(|ui| {
                if ui.button("Browse").on_hover_text("Choose the file in the system's own dialog").clicked() {
                    self.pick();
                }
                ui.add(egui::Label::new(RichText::new(self.folder.to_string_lossy()).weak()).truncate());
            });
        }
        let mut confirmed = false;
        let field = ui.horizontal(|ui| {
            let label = ui.label("File");
            let mut field = TextEdit::singleline(&mut self.name).desired_width(f32::INFINITY).show(ui);
            if std::mem::take(&mut self.needs_focus) {
                // Select the suggested name, so that typing replaces it.
                field.response.request_focus();
                field.state.cursor.set_char_range(Some(egui::text::CCursorRange::select_all(&field.galley)));
                field.state.store(ui.ctx(), field.response.id);
            }
            egui::Response::clone(&field.response).labelled_by(label.id)
        });
        let entered = field.inner.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        match self.dialog {
            Dialog::Record => self.video_settings(ui),
            Dialog::Save => self.formats(ui, SAVE_FORMATS),
            _ => {}
        }

        let path = self.completed(self.folder.join(self.name.trim()));
        // Enter takes the focus away. Give it back, in case the dialog stays open.
        if entered {
            field.inner.request_focus();
        }
        // Enter never overwrites a file. The user must click the button for that.
        let replaces = self.dialog != Dialog::Open && path.is_file();
        let verb = match self.dialog {
            _ if replaces => "Replace the file",
            Dialog::Open => "Open file",
            Dialog::Save => "Save file",
            _ => "Start recording",
        };
        ui.separator();
        let buttons = ui.horizontal(|ui| {
            confirmed |= ui.add_enabled(!self.name.trim().is_empty(), egui::Button::new(verb).selected(true)).clicked();
            ui.button("Cancel").clicked()
        });
        let cancelled = buttons.inner;
        match self.dialog {
            _ if cancelled => Some(Action::Back),
            _ if !confirmed && (!entered || replaces) => None,
            _ if path.is_dir() => {
                self.folder = path;
                self.name = String::new();
                self.needs_focus = true;
                None
            }
            _ => Some(self.action(path)),
        }
    }

    /// Shows a button for each format, which sets the file name's extension.
    fn formats(&mut self, ui: &mut Ui, formats: [(&str, &str); 5]) {
        let current = extension(self.name.as_ref());
        ui.horizontal(|ui| {
            for (label, extension) in formats {
                if ui.selectable_label(current == extension, label).clicked() {
                    self.name = Path::new(&self.name).with_extension(extension).to_string_lossy().into_owned();
                }
            }
        });
    }

    fn video_settings(&mut self, ui: &mut Ui) {
        self.formats(ui, VIDEO_FORMATS);
        let RecordingOptions { size: [width, height], fps, steps_per_frame, .. } = &mut self.video;
        if extension(self.name.as_ref()) == "gif" && *fps > formats::MAX_GIF_FPS {
            *fps = 30.0;
            *steps_per_frame *= 2;
        }
        ui.horizontal(|ui| {
            ui.add(DragValue::new(width).range(1..=MAX_SIDE));
            ui.label("×");
            ui.add(DragValue::new(height).range(1..=MAX_SIDE));
            ui.label("pixels,");
            ui.add(DragValue::new(fps).range(1.0..=240.0).speed(0.2));
            ui.label("frames a second,");
            ui.add(DragValue::new(steps_per_frame).range(1..=64).speed(0.05));
            ui.label("steps a frame");
        });
        ui.horizontal(|ui| {
            let mut is_loop = self.video.loop_seconds.is_some();
            ui.checkbox(&mut is_loop, "Make a loop")
                .on_hover_text("The recording ends by itself, and fades into its start");
            self.video.loop_seconds = is_loop.then(|| self.video.loop_seconds.unwrap_or(6.0));
            if let Some(seconds) = &mut self.video.loop_seconds {
                ui.add(DragValue::new(seconds).range(0.1..=600.0).speed(0.05).suffix(" seconds"));
            }
        });
    }
}

fn key_list(ui: &mut Ui) -> Option<Action> {
    let mut lines = Vec::new();
    for (shortcut, action, help) in action::shortcuts() {
        // The first of the scene's buttons stands for all nine.
        if matches!(action, Action::PressButton(1..)) {
            continue;
        }
        let key = shortcut.logical_key;
        let is_symbol = matches!(key, Key::Period | Key::OpenBracket | Key::CloseBracket);
        let name = if is_symbol { key.symbol_or_name().to_owned() } else { ui.ctx().format_shortcut(&shortcut) };
        lines.push((name, help));
    }
    lines.extend(OTHER_SHORTCUTS.map(|(gesture, help)| (gesture.to_owned(), help)));
    let (left, right) = lines.split_at(lines.len().div_ceil(2));
    Grid::new("keys").spacing([18.0, 4.0]).show(ui, |ui| {
        for (row, first) in left.iter().enumerate() {
            for (key, help) in std::iter::once(first).chain(right.get(row)) {
                ui.colored_label(ACCENT, key);
                ui.label(*help);
            }
            ui.end_row();
        }
    });
    ui.separator();
    ui.weak("Double-click a setting's name to restore the scene's original value.");
    ui.button("Close").clicked().then_some(Action::Back)
}
