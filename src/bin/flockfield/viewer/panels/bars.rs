//! The toolbar above the picture, and the status bar below it.

use egui::{Align, Layout, RichText, Slider, Ui};

use super::{ACCENT, Dialog, MIN_WIDTH_FOR_SETTINGS, Tab, WARNING};
use crate::text::grouped;
use crate::viewer::apply::SPEED_RANGE;
use crate::viewer::pointer::{BRUSH_RADIUS_RANGE, Tool};
use crate::viewer::{Action, Viewer};

const TOOLS: [(&str, Tool); 7] = [
    ("Attract", Tool::Attract),
    ("Repel", Tool::Repel),
    ("Add", Tool::Add),
    ("Erase", Tool::Erase),
    ("Paint", Tool::Paint),
    ("Follow", Tool::Follow),
    ("Move", Tool::Move),
];

impl Viewer {
    pub(super) fn top_bar(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().slider_width = 44.0;
            ui.spacing_mut().button_padding.x = 5.0;
            ui.spacing_mut().item_spacing.x = 3.0;
            ui.label(RichText::new("flockfield").size(17.0).color(ACCENT));
            if ui.ctx().viewport_rect().width() < MIN_WIDTH_FOR_SETTINGS {
                // A phone's screen only has room for the essential buttons.
                self.panels.is_drawer_open ^=
                    ui.add(egui::Button::new("Scenes").selected(self.panels.is_drawer_open)).clicked();
                self.button(ui, if self.paused { "Play" } else { "Pause" }, self.paused, Action::TogglePause);
                self.button(ui, "Share", false, Action::Share);
                return;
            }
            self.button(ui, if self.paused { "Play" } else { "Pause" }, self.paused, Action::TogglePause);
            self.button(ui, "Step", false, Action::Step);
            self.button(ui, "Reset", false, Action::Reset);
            let label = ui.label("Speed");
            let speed = Slider::new(&mut self.speed, SPEED_RANGE[0]..=SPEED_RANGE[1])
                .logarithmic(true)
                .max_decimals(2)
                .suffix("×");
            ui.add(speed)
                .labelled_by(label.id)
                .on_hover_text("Runs more or fewer steps per second. The time step does not change.");
            ui.separator();
            let has_types =
                self.simulation.species().is_some_and(|types| types > 1) && self.simulation.radius().is_some();
            let has_emitters = !self.simulation.settings().emitters.is_empty();
            for (label, tool) in TOOLS.into_iter().filter(|&(_, tool)| tool != Tool::Paint || has_types) {
                let label = if has_emitters && tool == Tool::Add { "Emit" } else { label };
                self.button(ui, label, self.pointer.tool == tool, Action::SelectTool(tool));
            }
            let label = ui.label("Brush");
            let brush = Slider::new(&mut self.pointer.radius, BRUSH_RADIUS_RANGE[0]..=BRUSH_RADIUS_RANGE[1])
                .logarithmic(true)
                .show_value(false);
            ui.add(brush).labelled_by(label.id).on_hover_text("The size of the brush  (Shift and the wheel)");
            ui.separator();
            self.button(ui, "Undo", false, Action::Undo);
            self.button(ui, "Redo", false, Action::Redo);
            self.button(ui, "Open", false, Action::ToggleDialog(Dialog::Open));
            self.button(ui, "Save", false, Action::ToggleDialog(Dialog::Save));
            self.button(ui, "Share", false, Action::Share);
            self.button(ui, "Screenshot", false, Action::Screenshot);
            let recording = self.captures.seconds().is_some();
            if !cfg!(target_family = "wasm") {
                self.button(ui, if recording { "Stop" } else { "Record" }, recording, Action::ToggleRecording);
            }
            ui.separator();
            self.button(ui, "Discover", self.discovery.is_running(), Action::ToggleDialog(Dialog::Discover));
            for (label, tab) in [("Analysis", Tab::Analysis), ("Profiler", Tab::Profiler)] {
                self.button(ui, label, self.panels.tab == Some(tab), Action::ToggleTab(tab));
            }
            self.button(ui, "Full screen", self.full_screen, Action::ToggleFullScreen);
            self.button(ui, "Hide", false, Action::TogglePanels);
            self.button(ui, "Keys", false, Action::ToggleDialog(Dialog::Shortcuts));
        });
    }

    pub(super) fn status_bar(&self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            let slots = self.simulation.slot_count();
            let has_pool = self.simulation.has_pool();
            let count = grouped(self.statistics.alive.unwrap_or(if has_pool { 0 } else { slots }));
            let count = if has_pool { format!("{count} of {}", grouped(slots)) } else { count };
            let steps = grouped(self.simulation.steps());
            let rate = self.timings.frame_rate();
            ui.label(format!("{count} particles   ·   {rate:.0} fps   ·   step {steps}"));
            if self.statistics.dropped_births > 0 {
                ui.colored_label(
                    WARNING,
                    format!("   {} dropped", crate::text::counted(self.statistics.dropped_births, "birth")),
                );
            }
            if let Some(seconds) = self.captures.seconds() {
                ui.colored_label(WARNING, format!("   Recording, {seconds:.1} s"));
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let gesture = if self.simulation.settings().world.axes() == 3 { "orbit" } else { "pan" };
                let hint = if self.follower.is_some() {
                    "Following   ·   Esc to stop".to_owned()
                } else {
                    format!("Drag to play   ·   right-drag to {gesture}   ·   scroll to zoom")
                };
                let hint = RichText::new(hint).weak();
                ui.add(egui::Label::new(hint).truncate());
            });
        });
    }
}
