//! The notice that the window shows while the viewer's worker thread is busy.

use std::time::Duration;

use egui::{Align2, Color32, Frame, Margin, RichText, TextureId};

use super::painter::Layer;
use super::panels;

/// The ID of the notice's font texture. It must not clash with the panels' textures, which count up from zero.
const FONT_TEXTURE: TextureId = TextureId::Managed(u64::MAX);

/// The notice has its own egui context, so that drawing it does not consume input that is meant for the panels.
pub(super) struct BusyNotice(egui::Context);

impl BusyNotice {
    pub(super) fn new() -> Self {
        let context = egui::Context::default();
        panels::style(&context);
        Self(context)
    }

    /// Lays out the notice for a window of `size` pixels. `waited` drives the spinner.
    pub(super) fn layer(&self, is_compiling: bool, waited: Duration, size: [u32; 2], pixels_per_point: f32) -> Layer {
        let points = egui::vec2(size[0] as f32, size[1] as f32) / pixels_per_point;
        let mut input = egui::RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, points)),
            time: Some(waited.as_secs_f64()),
            ..Default::default()
        };
        input.viewports.entry(egui::ViewportId::ROOT).or_default().native_pixels_per_point = Some(pixels_per_point);
        let text = if is_compiling { "Compiling shaders…" } else { "Working…" };
        let mut output = self.0.run_ui(input, |ui| {
            // Egui's first pass only measures an area. Ask for a second pass, since no other frame may follow soon.
            if ui.ctx().cumulative_pass_nr() == 0 {
                ui.ctx().request_discard("the notice has not been measured");
            }
            let area = egui::Area::new(egui::Id::unique("busy")).anchor(Align2::CENTER_CENTER, [0.0, 0.0]);
            area.fade_in(false).show(ui.ctx(), |ui| {
                Frame::popup(ui.style()).inner_margin(Margin::symmetric(16, 10)).show(ui, |ui| {
                    ui.horizontal(|ui| {
                        ui.spinner();
                        ui.add(egui::Label::new(RichText::new(text).size(16.0).color(Color32::WHITE)).extend());
                    });
                });
            });
        });

        let mut layer = Layer::new(&self.0, &mut output);
        layer.textures.set = layer.textures.set.drain().map(|(_, changes)| (FONT_TEXTURE, changes)).collect();
        for clipped in &mut layer.meshes {
            if let egui::epaint::Primitive::Mesh(mesh) = &mut clipped.primitive {
                mesh.texture_id = FONT_TEXTURE;
            }
        }
        layer
    }
}
