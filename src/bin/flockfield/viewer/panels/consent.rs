//! The dialog that shows a link's shader code, which only runs if its reader agrees.

use egui::{Color32, RichText, ScrollArea};

use crate::viewer::{Action, Viewer};

impl Viewer {
    pub(super) fn consent(&mut self, context: &egui::Context) {
        let Some(scene) = self.panels.offered.take() else { return };
        let window = context.viewport_rect().size();
        let modal = egui::Modal::new(egui::Id::unique("consent")).show(context, |ui| {
            ui.set_width((window.x - 40.0).clamp(1.0, 760.0));
            ui.label(RichText::new("This link holds a rule in WGSL").size(16.0).color(Color32::WHITE));
            ui.label(
                "It cannot read your files, but it could stall your GPU. Run it only if you trust where it came from.",
            );
            ui.separator();
            ScrollArea::both().max_height((window.y - 180.0).max(20.0)).show(ui, |ui| {
                for code in scene.shader_code() {
                    ui.add(egui::Label::new(RichText::new(code).monospace()).extend());
                }
            });
            ui.separator();
            ui.horizontal(|ui| ["Run this code", "Cancel"].map(|label| ui.button(label).clicked())).inner
        });
        match modal.inner {
            [true, _] => self.actions.push(Action::Begin(Box::new(scene), true)),
            [_, true] => {}
            _ => self.panels.offered = Some(scene),
        }
    }
}
