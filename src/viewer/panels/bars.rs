//! The bar of commands above the picture, and the line of figures below it.

use egui::{Align, Layout, RichText, Slider, Ui};

use super::{ACCENT, Dialog, NARROWEST_WITH_SETTINGS, Tab, WARNING};
use crate::text::grouped;
use crate::viewer::apply::SPEEDS;
use crate::viewer::pointer::{RADII, Tool};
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
            if ui.ctx().viewport_rect().width() < NARROWEST_WITH_SETTINGS {
                // A phone has room for the picture and little else.
                self.panels.drawer ^= ui.add(egui::Button::new("Scenes").selected(self.panels.drawer)).clicked();
                self.button(ui, if self.paused { "Play" } else { "Pause" }, self.paused, Action::TogglePause);
                self.button(ui, "Share", false, Action::Share);
                return;
            }
            self.button(ui, if self.paused { "Play" } else { "Pause" }, self.paused, Action::TogglePause);
            self.button(ui, "Step", false, Action::Step);
            self.button(ui, "Reset", false, Action::Reset);
            let label = ui.label("Speed");
            let speed =
                Slider::new(&mut self.speed, SPEEDS[0]..=SPEEDS[1]).logarithmic(true).max_decimals(2).suffix("×");
            ui.add(speed)
                .labelled_by(label.id)
                .on_hover_text("Supplies time faster or slower. A step stays as long as it was.");
            ui.separator();
            let setup = self.simulation.engine().setup();
            let (has_types, is_pool) = (
                setup.rule.species().is_some_and(|types| types > 1) && setup.rule.radius().is_some(),
                setup.layout().has_lifetime,
            );
            for (label, tool) in TOOLS.into_iter().filter(|&(_, tool)| tool != Tool::Paint || has_types) {
                let label = if is_pool && tool == Tool::Add { "Emit" } else { label };
                self.button(ui, label, self.pointer.tool == tool, Action::Choose(tool));
            }
            let label = ui.label("Brush");
            let brush = Slider::new(&mut self.pointer.radius, RADII[0]..=RADII[1]).logarithmic(true).show_value(false);
            ui.add(brush).labelled_by(label.id).on_hover_text("The size of the brush  (Shift and the wheel)");
            ui.separator();
            self.button(ui, "Open", false, Action::Ask(Dialog::Open));
            self.button(ui, "Save", false, Action::Ask(Dialog::Save));
            self.button(ui, "Share", false, Action::Share);
            self.button(ui, "Screenshot", false, Action::Screenshot);
            let recording = self.captures.seconds().is_some();
            if !cfg!(target_family = "wasm") {
                self.button(ui, if recording { "Stop" } else { "Record" }, recording, Action::ToggleRecording);
            }
            ui.separator();
            self.button(ui, "Discover", self.discovery.is_running(), Action::Ask(Dialog::Discover));
            for (label, tab) in [("Analysis", Tab::Analysis), ("Profiler", Tab::Profiler)] {
                self.button(ui, label, self.panels.tab == Some(tab), Action::Show(tab));
            }
            self.button(ui, "Full screen", self.full_screen, Action::ToggleFullScreen);
            self.button(ui, "Hide", false, Action::TogglePanels);
            self.button(ui, "Keys", false, Action::Ask(Dialog::Settings));
        });
    }

    pub(super) fn status_bar(&self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            let state = self.simulation.engine().state();
            let count = grouped(self.gauges.alive.unwrap_or(if state.layout.has_lifetime { 0 } else { state.count }));
            let count = if state.layout.has_lifetime { format!("{count} of {}", grouped(state.count)) } else { count };
            let (steps, rate) = (grouped(self.simulation.steps()), self.meters.frame_rate());
            ui.label(format!("{count} particles   ·   {rate:.0} fps   ·   step {steps}"));
            if self.gauges.dropped_births > 0 {
                ui.colored_label(
                    WARNING,
                    format!("   {} dropped", crate::text::counted(self.gauges.dropped_births, "birth")),
                );
            }
            if let Some(seconds) = self.captures.seconds() {
                ui.colored_label(WARNING, format!("   Recording, {seconds:.1} s"));
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let turn = if self.simulation.settings().axes() == 3 { "orbit" } else { "pan" };
                let hint = if self.follower.is_some() {
                    "Following   ·   Esc lets go".to_owned()
                } else {
                    format!("Drag to play   ·   right-drag to {turn}   ·   scroll to zoom")
                };
                let hint = RichText::new(hint).weak();
                ui.add(egui::Label::new(hint).truncate());
            });
        });
    }
}
