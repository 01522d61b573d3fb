//! The bar of commands above the picture, and the line of figures below it.

use egui::{Align, Layout, RichText, Slider, Ui};

use super::{ACCENT, Dialog, WARNING};
use crate::viewer::perform::SPEEDS;
use crate::viewer::pointer::{RADII, Tool};
use crate::viewer::{Action, Viewer};
use crate::words::grouped;

const TOOLS: [(&str, Tool); 5] = [
    ("Attract", Tool::Attract),
    ("Repel", Tool::Repel),
    ("Add", Tool::Add),
    ("Erase", Tool::Erase),
    ("Move", Tool::Move),
];

impl Viewer {
    pub(super) fn top_bar(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().slider_width = 70.0;
            ui.label(RichText::new("flockfield").size(17.0).color(ACCENT));
            ui.add_space(8.0);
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
            for (label, tool) in TOOLS {
                self.button(ui, label, self.pointer.tool == tool, Action::Choose(tool));
            }
            let label = ui.label("Brush");
            let brush = Slider::new(&mut self.pointer.radius, RADII[0]..=RADII[1]).logarithmic(true).show_value(false);
            ui.add(brush).labelled_by(label.id).on_hover_text("The size of the brush  (Shift and the wheel)");
            ui.separator();
            self.button(ui, "Open", false, Action::Ask(Dialog::Open));
            self.button(ui, "Save", false, Action::Ask(Dialog::Save));
            self.button(ui, "Screenshot", false, Action::Screenshot);
            let recording = self.captures.seconds().is_some();
            self.button(ui, if recording { "Stop" } else { "Record" }, recording, Action::ToggleRecording);
            ui.separator();
            self.button(ui, "Profiler", self.panels.profiler, Action::ToggleProfiler);
            self.button(ui, "Full screen", self.full_screen, Action::ToggleFullScreen);
            self.button(ui, "Hide", false, Action::TogglePanels);
            self.button(ui, "Keys", false, Action::Ask(Dialog::Keys));
        });
    }

    pub(super) fn status_bar(&self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            let count = self.meters.summary.map_or(self.simulation.engine().state().count, |summary| summary.particles);
            let (steps, rate) = (grouped(self.simulation.steps()), self.meters.frame_rate());
            ui.label(format!("{} particles   ·   {rate:.0} fps   ·   step {steps}", grouped(count)));
            if let Some(seconds) = self.captures.seconds() {
                ui.colored_label(WARNING, format!("   Recording, {seconds:.1} s"));
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let turn = if self.simulation.keys().axes() == 3 { "orbit" } else { "pan" };
                let hint =
                    RichText::new(format!("Drag to play   ·   right-drag to {turn}   ·   scroll to zoom")).weak();
                ui.add(egui::Label::new(hint).truncate());
            });
        });
    }
}
