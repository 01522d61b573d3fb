//! Dialogs: open, save, record, and the list of keys.

use std::path::{Path, PathBuf};

use egui::{DragValue, Grid, Key, RichText, ScrollArea, TextEdit, Ui};

use super::ACCENT;
use crate::render::LONGEST_SIDE;
use crate::viewer::capture::Take;
use crate::viewer::{Action, Viewer, action};
use crate::{formats, io};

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
const MOUSE: [(&str, &str); 7] = [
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
    Settings,
    Discover,
}

/// A dialog that is open, and what has been typed into it.
pub(in crate::viewer) struct Form {
    dialog: Dialog,
    folder: PathBuf,
    /// The folder's entries, each with whether it is a folder too.
    entries: Vec<(bool, String)>,
    name: String,
    take: Take,
    is_new: bool,
}

impl Viewer {
    /// Opens a dialog, or closes it if it is open.
    pub(in crate::viewer) fn ask(&mut self, dialog: Dialog) {
        if self.panels.dialog.take().is_some_and(|form| form.dialog == dialog) {
            return;
        }
        #[cfg(target_family = "wasm")]
        if dialog == Dialog::Open {
            return crate::io::browser::ask_page("open", "", &[]);
        }
        let name = match dialog {
            Dialog::Save => self.captures.suggest_path(&self.simulation, "toml"),
            Dialog::Record => self.captures.suggest_path(&self.simulation, "mp4"),
            Dialog::Open | Dialog::Settings | Dialog::Discover => PathBuf::new(),
        };
        let name = name.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let size = if self.gpu.is_software() { [640, 360] } else { [1920, 1080] };
        let take = Take { path: PathBuf::new(), size, fps: 60.0, steps_per_frame: 1 };
        let mut form = Form { dialog, folder: PathBuf::new(), entries: Vec::new(), name, take, is_new: true };
        form.enter(&self.captures.folder.join("."));
        self.panels.dialog = Some(form);
    }

    pub(super) fn dialog(&mut self, context: &egui::Context) {
        let Some(mut form) = self.panels.dialog.take() else { return };
        let modal = egui::Modal::new(egui::Id::unique("dialog")).show(context, |ui| {
            let width = WIDTH
                * match form.dialog {
                    Dialog::Settings => 1.5,
                    Dialog::Discover => 1.95,
                    _ => 1.0,
                };
            ui.set_width(width.min(context.viewport_rect().width() - 40.0).max(1.0));
            let title = match form.dialog {
                Dialog::Open => "Open a scene, a snapshot, a PNG, weights or a rule",
                Dialog::Save => "Save",
                Dialog::Discover => "Discover Particle Life",
                Dialog::Record => "Record a video",
                Dialog::Settings => "Keys and mouse",
            };
            ui.label(RichText::new(title).size(16.0).color(egui::Color32::WHITE));
            ui.separator();
            match form.dialog {
                Dialog::Settings => key_list(ui),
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
        self.dialog != Dialog::Settings
    }

    fn enter(&mut self, folder: &Path) {
        self.folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let entries = entries.filter_map(|entry| Some((entry.path().is_dir(), entry.file_name().into_string().ok()?)));
        self.entries = entries.filter(|(_, name)| !name.starts_with('.')).chain([(true, "..".to_owned())]).collect();
        self.entries.sort_by_key(|(is_folder, name)| (!is_folder, name.to_lowercase()));
    }

    fn show(&mut self, ui: &mut Ui) -> Option<Action> {
        let mut confirmed = !cfg!(target_family = "wasm") && self.browse(ui);
        let field = ui.horizontal(|ui| {
            let label = ui.label("File");
            let mut field = TextEdit::singleline(&mut self.name).desired_width(f32::INFINITY).show(ui);
            if std::mem::take(&mut self.is_new) {
                // Typing replaces the suggested name.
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

        let mut path = self.folder.join(self.name.trim());
        if self.dialog == Dialog::Save
            && !path.is_dir()
            && SAVE_FORMATS.iter().all(|(_, ending)| io::extension(&path) != *ending)
        {
            path.add_extension("toml");
        }
        // If the dialog stays open, typing goes on where it was.
        if entered {
            field.inner.request_focus();
        }
        // Enter alone never replaces a file; that takes the button.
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
        match self.dialog {
            _ if buttons.inner => Some(Action::Back),
            _ if !confirmed && (!entered || replaces) => None,
            _ if path.is_dir() => {
                self.enter(&path);
                (self.name, self.is_new) = (String::new(), true);
                None
            }
            Dialog::Open => Some(Action::Open(path)),
            Dialog::Save => Some(Action::Save(path)),
            _ => Some(Action::Record(Take { path, ..self.take.clone() })),
        }
    }

    /// The folder's entries. Says whether a file to open was double-clicked.
    fn browse(&mut self, ui: &mut Ui) -> bool {
        ui.add(egui::Label::new(RichText::new(self.folder.to_string_lossy()).weak()).truncate());
        let (mut entered, mut opened) = (None, false);
        let area = ScrollArea::vertical().auto_shrink(false).max_height(260.0).min_scrolled_height(260.0);
        area.show_rows(ui, 20.0, self.entries.len(), |ui, rows| {
            for (is_folder, name) in &self.entries[rows] {
                let text =
                    if *is_folder { RichText::new(format!("{name}/")).color(ACCENT) } else { RichText::new(name) };
                let response = ui.selectable_label(*name == self.name, text);
                if response.clicked() && *is_folder {
                    entered = Some(self.folder.join(name));
                } else if response.clicked() {
                    self.name.clone_from(name);
                    opened = response.double_clicked() && self.dialog == Dialog::Open;
                }
            }
        });
        entered.into_iter().for_each(|folder| self.enter(&folder));
        opened
    }

    fn formats(&mut self, ui: &mut Ui, formats: [(&str, &str); 5]) {
        let current = io::extension(self.name.as_ref());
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
        let Take { size: [width, height], fps, steps_per_frame, .. } = &mut self.take;
        if io::extension(self.name.as_ref()) == "gif" && *fps > formats::video::FASTEST_GIF {
            (*fps, *steps_per_frame) = (30.0, 2 * *steps_per_frame);
        }
        ui.horizontal(|ui| {
            ui.add(DragValue::new(width).range(1..=LONGEST_SIDE));
            ui.label("×");
            ui.add(DragValue::new(height).range(1..=LONGEST_SIDE));
            ui.label("pixels,");
            ui.add(DragValue::new(fps).range(1.0..=240.0).speed(0.2));
            ui.label("frames a second,");
            ui.add(DragValue::new(steps_per_frame).range(1..=64).speed(0.05));
            ui.label("steps a frame");
        });
    }
}

fn key_list(ui: &mut Ui) -> Option<Action> {
    let keys = action::shortcuts().into_iter().filter(|(_, action, _)| !matches!(action, Action::Press(1..))).map(
        |(shortcut, _, help)| {
            let key = shortcut.logical_key;
            let is_sign = matches!(key, Key::Period | Key::OpenBracket | Key::CloseBracket);
            (if is_sign { key.symbol_or_name().to_owned() } else { ui.ctx().format_shortcut(&shortcut) }, help)
        },
    );
    let lines: Vec<_> = keys.chain(MOUSE.map(|(gesture, help)| (gesture.to_owned(), help))).collect();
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
    ui.weak("A double click on a setting's name puts back the scene's own value.");
    ui.button("Close").clicked().then_some(Action::Back)
}
