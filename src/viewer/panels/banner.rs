//! The line over the picture that says how the scene is being fitted to this adapter.

use egui::{Align2, Color32, Frame, Margin, Rect, RichText, Ui, vec2};

use super::GLASS;
use crate::text::grouped;
use crate::viewer::fitting::{FRAMES_PER_SECOND, Fitted};
use crate::viewer::{Action, Viewer};

/// From the top of the picture, in points. The labels of two flocks side by side are above it.
const MARGIN: [f32; 2] = [12.0, 44.0];

/// What a banner says, and what can be done about it.
struct Banner {
    text: String,
    /// A button's label, its tooltip and its action.
    button: Option<(String, &'static str, Action)>,
}

impl Viewer {
    pub(super) fn show_banner(&mut self, ui: &Ui, stage: Rect) {
        let Some(banner) = self.banner() else { return };
        let top = MARGIN[self.simulation.engines().len() - 1];
        let area =
            egui::Area::new(egui::Id::unique("banner")).pivot(Align2::CENTER_TOP).constrain_to(stage).fade_in(false);
        area.fixed_pos(stage.center_top() + vec2(0.0, top)).show(ui.ctx(), |ui| {
            Frame::NONE.fill(GLASS).corner_radius(6).inner_margin(Margin::symmetric(12, 7)).show(ui, |ui| {
                ui.set_max_width((stage.width() - 48.0).max(1.0));
                ui.horizontal_wrapped(|ui| {
                    ui.label(RichText::new(banner.text).color(Color32::WHITE));
                    let Some((label, help, action)) = banner.button else { return };
                    if ui.button(label).on_hover_text(help).clicked() {
                        self.actions.push(action);
                    }
                    if ui.button("Close").clicked() {
                        self.actions.push(Action::CloseBanner);
                    }
                });
            });
        });
    }

    fn banner(&self) -> Option<Banner> {
        if let Some(scene) = self.fitting.scene() {
            let text = format!("Opening {}: compiling shaders and timing this GPU…", scene.title());
            return Some(Banner { text, button: None });
        }
        if self.panels.hidden {
            return None;
        }
        if let Some(fewer) = self.offer() {
            let label = format!("Use {} particles", grouped(fewer));
            let help = "Starts the scene again with fewer particles.";
            return Some(Banner {
                text: "Frames are slow on this GPU.".to_owned(),
                button: Some((label, help, Action::Reduce(fewer))),
            });
        }
        self.fitted.as_deref().filter(|_| !self.panels.has_closed_banner).and_then(|fitted| self.reduction(fitted))
    }

    /// What was left out of a built-in scene, if anything was.
    fn reduction(&self, fitted: &Fitted) -> Option<Banner> {
        let count = self.simulation.engine().state().count;
        let full = fitted.full.settings().values.number("particles.count") as u32;
        let has_fewer_pixels = self.has_fewer_pixels();
        let (what, label) = match (fitted.fit.scene != fitted.full && count < full, has_fewer_pixels) {
            (false, false) => return None,
            (false, true) => ("a lower resolution".to_owned(), "Use full resolution".to_owned()),
            (true, _) => {
                let resolution = if has_fewer_pixels { " at a lower resolution" } else { "" };
                (format!("{} particles{resolution}", grouped(count)), format!("Use all {}", grouped(full)))
            }
        };
        let text = format!("Showing {what}, to aim for {FRAMES_PER_SECOND} frames a second on this GPU.");
        let help = "Starts the whole scene, however slow it is.";
        Some(Banner { text, button: Some((label, help, Action::UseFullScene)) })
    }
}
