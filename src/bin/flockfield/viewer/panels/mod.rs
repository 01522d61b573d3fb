//! Everything that egui draws. Panels read the viewer and push actions.

mod analysis;
mod banner;
mod bars;
mod canvas;
mod consent;
mod dialogs;
mod discover;
mod gallery;
mod legend;
mod life;
mod matrix;
mod profiler;
mod settings;
mod training;
mod widgets;

pub(super) use dialogs::Dialog;
use egui::{Color32, CornerRadius, Frame, Margin, Panel, Stroke, Ui};

use super::{Action, Viewer, action};

const ACCENT: Color32 = Color32::from_rgb(0x5c, 0xc8, 0xff);
const WARNING: Color32 = Color32::from_rgb(0xff, 0x8a, 0x7a);
const PANEL_FILL: Color32 = Color32::from_rgb(13, 15, 23);
/// A window smaller than this, in egui points, shows only the picture.
const MIN_SIZE_FOR_PANELS: egui::Vec2 = egui::vec2(320.0, 240.0);
/// In a window narrower than this, the settings panel is closed until the user opens it.
const MIN_WIDTH_FOR_SETTINGS: f32 = 700.0;

/// In a window narrower than this, the panel on the right takes the place of the settings.
const MIN_WIDTH_FOR_BOTH_PANELS: f32 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tab {
    Profiler,
    Analysis,
}

/// Which panels are open, and what they keep between frames.
#[derive(Default)]
pub(super) struct Panels {
    pub(super) hidden: bool,
    /// The panel on the right.
    pub(super) tab: Option<Tab>,
    pub(super) life: life::Editor,
    /// Whether the user has opened the settings panel in a narrow window.
    pub(super) is_drawer_open: bool,
    pub(super) dialog: Option<dialogs::Form>,
    /// The scene of a link with shader code, while it waits for the user to agree.
    pub(super) offered: Option<flockfield::Scene>,
    /// Whether there is a desktop whose dialogs can choose files.
    pub(super) has_desktop: bool,
    gallery: gallery::Gallery,
    /// The area of the picture, in egui points.
    pub(super) canvas: Option<egui::Rect>,
    /// The area of the Open button, if it can be clicked. A web page needs it to open its file picker during the click.
    pub(super) open_button: Option<egui::Rect>,
    /// Whether the pointer has recently been moved or pressed outside the picture.
    pub(super) are_in_use: bool,
    /// Whether the user has closed the banner that says how this scene was scaled down.
    pub(super) has_closed_banner: bool,
}

impl Panels {
    /// Drops the textures of the old egui context, after that has been replaced.
    pub(super) fn forget_textures(&mut self) {
        self.gallery = Default::default();
    }
}

/// Applies the viewer's theme: dark panels with one accent colour.
pub(super) fn style(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        style.spacing.item_spacing = egui::vec2(6.0, 5.0);
        style.spacing.button_padding = egui::vec2(8.0, 3.0);
        style.spacing.slider_rail_height = 4.0;
        style.interaction.selectable_labels = false;
        style.interaction.tooltip_delay = 0.3;
        let visuals = &mut style.visuals;
        visuals.panel_fill = PANEL_FILL;
        visuals.window_fill = Color32::from_rgb(18, 21, 32);
        visuals.window_stroke = Stroke::new(1.0, Color32::from_rgb(48, 54, 74));
        visuals.extreme_bg_color = Color32::from_rgb(7, 8, 14);
        visuals.selection.bg_fill = Color32::from_rgb(0x1f, 0x64, 0x96);
        visuals.selection.stroke.color = Color32::WHITE;
        visuals.slider_trailing_fill = true;
        visuals.indent_has_left_vline = false;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = Color32::from_rgb(190, 197, 214);
        widgets.noninteractive.bg_stroke.color = Color32::from_rgb(38, 43, 60);
        widgets.inactive.fg_stroke.color = Color32::from_rgb(216, 222, 236);
        let fills = [
            (&mut widgets.inactive, 36),
            (&mut widgets.hovered, 54),
            (&mut widgets.active, 68),
            (&mut widgets.open, 46),
        ];
        for (state, shade) in fills {
            state.bg_fill = Color32::from_rgb(shade, shade + 5, shade + 22);
            state.weak_bg_fill = state.bg_fill;
            state.corner_radius = CornerRadius::same(4);
        }
    });
}

impl Viewer {
    /// Lays out one frame. `picture` is the texture that the renderer's frame will be in.
    pub(super) fn show(&mut self, ui: &mut Ui, picture: egui::TextureId) {
        self.read_keys_and_drops(ui);
        let window = ui.ctx().viewport_rect();
        self.panels.open_button = None;

        let fits_panels = window.width() >= MIN_SIZE_FOR_PANELS.x && window.height() >= MIN_SIZE_FOR_PANELS.y;
        if !self.panels.hidden && fits_panels {
            let frame = Frame::NONE.fill(PANEL_FILL).inner_margin(Margin::symmetric(12, 8));
            Panel::top("top").frame(frame).show(ui, |ui| self.top_bar(ui));
            let has_room = self.panels.tab.is_none() || window.width() >= MIN_WIDTH_FOR_BOTH_PANELS;
            if has_room && (self.panels.is_drawer_open || window.width() >= MIN_WIDTH_FOR_SETTINGS) {
                Panel::left("settings")
                    .frame(frame)
                    .resizable(false)
                    .exact_size(352.0)
                    .show(ui, |ui| self.settings(ui));
            }
            if let Some(tab) = self.panels.tab {
                Panel::right("profiler")
                    .frame(frame)
                    .resizable(false)
                    .exact_size(320.0)
                    .show(ui, |ui| if tab == Tab::Profiler { self.profiler(ui) } else { self.analysis(ui) });
            }
            Panel::bottom("status")
                .frame(frame.inner_margin(Margin::symmetric(12, 4)))
                .show(ui, |ui| self.status_bar(ui));
        }
        egui::CentralPanel::no_frame().show(ui, |ui| self.canvas(ui, picture));
        self.dialog(ui.ctx());
        self.consent(ui.ctx());
        if let Some(text) = self.copied.take() {
            ui.ctx().copy_text(text);
        }
    }

    fn read_keys_and_drops(&mut self, ui: &Ui) {
        let dialog = self.panels.dialog.as_ref();
        let typing = ui.ctx().text_edit_focused() || dialog.is_some_and(dialogs::Form::takes_text);
        ui.input_mut(|input| {
            if input.pointer.any_pressed() {
                self.history.end_gesture();
            } else if !input.pointer.any_down() {
                self.history.idle(input.stable_dt.into());
            }
            for (shortcut, action, _) in action::shortcuts() {
                // Ctrl shortcuts still work while the user types, except for undo and redo, which the text field needs.
                let works_while_typing = shortcut.modifiers.command && shortcut.logical_key != egui::Key::Z;
                let closes_dialog = action == Action::Back && self.panels.dialog.is_some();
                if !typing || works_while_typing || closes_dialog {
                    // Consume the key, so that it does not also activate the button that has the focus.
                    let presses = input.count_and_consume_key(shortcut.modifiers, shortcut.logical_key);
                    self.actions.extend(std::iter::repeat_n(action, presses));
                }
            }
            let pasted = input
                .events
                .iter()
                .filter_map(|event| if let egui::Event::Paste(text) = event { Some(text.clone()) } else { None });
            self.actions.extend(pasted.filter(|_| !typing).map(Action::Paste));
            self.actions.extend(input.raw.dropped_files.iter().map(|file| Action::Open(file.path().to_owned())));
        });
    }

    /// Shows a button that pushes `action`. Its tooltip names the action's shortcut, if there is one.
    fn button(&mut self, ui: &mut Ui, label: &str, selected: bool, action: Action) {
        // The button that alternates between Play and Pause keeps one width, so that its neighbours do not move.
        let min_width = if action == Action::TogglePause { 52.0 } else { 0.0 };
        let is_enabled = match action {
            Action::Undo => !self.history.undo.is_empty(),
            Action::Redo => !self.history.redo.is_empty(),
            _ => true,
        };
        let button = egui::Button::new(label).selected(selected).min_size(egui::vec2(min_width, 0.0));
        let mut response = ui.add_enabled(is_enabled, button);
        if let Some((shortcut, _, help)) = action::shortcuts().into_iter().find(|(_, other, _)| *other == action) {
            response = response.on_hover_text(format!("{help}  ({})", ui.ctx().format_shortcut(&shortcut)));
        }
        if action == Action::ToggleDialog(Dialog::Open) && self.panels.dialog.is_none() {
            self.panels.open_button = Some(response.rect);
        }
        if response.clicked() {
            self.actions.push(action);
        }
    }
}
