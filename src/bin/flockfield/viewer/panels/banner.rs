//! The banner over the picture, which says how the scene is being fitted to this adapter.

use egui::{Align2, Color32, Frame, Margin, Rect, RichText, Ui, vec2};

use super::PANEL_FILL;
use crate::text::grouped;
use crate::viewer::fitting::{FRAMES_PER_SECOND, Fitted};
use crate::viewer::{Action, Viewer};

/// The banner's distance from the top of the picture in points, with one pane and with two. Two panes have labels above
/// it.
const MARGIN: [f32; 2] = [12.0, 44.0];

/// A banner's text and its optional button.
struct Banner {
    text: String,
    /// A button's label, its tooltip and its action.
    button: Option<(String, &'static str, Action)>,
}

impl Viewer {
    pub(super) fn show_banner(&mut self, ui: &Ui, canvas: Rect) {
        let Some(banner) = self.banner() else { return };
        let top = MARGIN[crate::viewer::pane_count(&self.simulation) - 1];
        let area =
            egui::Area::new(egui::Id::unique("banner")).pivot(Align2::CENTER_TOP).constrain_to(canvas).fade_in(false);
        area.fixed_pos(canvas.center_top() + vec2(0.0, top)).show(ui.ctx(), |ui| {
            Frame::NONE.fill(PANEL_FILL).corner_radius(6).inner_margin(Margin::symmetric(12, 7)).show(ui, |ui| {
                ui.set_max_width((canvas.width() - 48.0).max(1.0));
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

    /// Returns the banner that says how a built-in scene was scaled down, if it was.
    fn reduction(&self, fitted: &Fitted) -> Option<Banner> {
        let count = self.simulation.slot_count();
        let full = fitted.full.settings().particles.count_or_zero();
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
        let help = "Starts the scene at full size, even if it is slow.";
        Some(Banner { text, button: Some((label, help, Action::UseFullScene)) })
    }
}
