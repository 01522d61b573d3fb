//! The canvas: the picture, and overlays such as the brush, the driver's marker and notices.

use egui::{Align2, Color32, Frame, Margin, Pos2, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use flockfield::settings::BesideKind;

use super::{ACCENT, PANEL_FILL, WARNING};
use crate::viewer::Viewer;
use crate::viewer::pointer::{self, Tool};
use flockfield::render::Pose;
use glam::Vec3;

/// The pointer counts as in use for this long after it has moved.
const ACTIVE_SECONDS: f32 = 1.0;

impl Viewer {
    /// Shows `picture` in the space that the panels leave, and handles the pointer over it.
    pub(super) fn canvas(&mut self, ui: &mut Ui, picture: egui::TextureId) {
        let canvas = ui.allocate_rect(ui.max_rect(), Sense::CLICK | Sense::DRAG);
        self.panels.canvas = Some(canvas.rect);
        ui.painter().image(picture, canvas.rect, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
        canvas.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Canvas, true, "Particles"));
        if !self.is_placeholder {
            self.actions.extend(self.pointer.read(ui, &canvas, &self.simulation));
        }
        let is_active =
            ui.input(|input| input.pointer.any_down() || input.pointer.time_since_last_movement() < ACTIVE_SECONDS);
        let is_over_panels =
            ui.input(|input| input.pointer.has_pointer()) && !canvas.contains_pointer() && !canvas.dragged();
        self.panels.are_in_use = is_active && is_over_panels;
        if let Some(cursor) = canvas.hover_pos() {
            if self.pointer.tool == Tool::Move {
                let icon = if canvas.dragged() { egui::CursorIcon::Grabbing } else { egui::CursorIcon::Grab };
                ui.ctx().set_cursor_icon(icon);
            } else if !self.panels.hidden || canvas.is_pointer_button_down_on() {
                ring(ui, cursor, self.pointer.radius, Color32::from_white_alpha(110));
            }
        }
        let panes = pointer::panes(canvas.rect, &self.simulation);
        if !self.panels.hidden {
            for &pane in &panes {
                self.mark_driver(ui, pane);
            }
            self.legend(ui, canvas.rect);
        }
        if let [left, right] = panes[..] {
            self.label_panes(ui, left, right);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_filled(canvas.rect, 0.0, Color32::from_black_alpha(150));
            let font = egui::FontId::proportional(22.0);
            ui.painter().text(
                canvas.rect.center(),
                Align2::CENTER_CENTER,
                "Drop a scene, a snapshot, a picture, weights or a rule",
                font,
                ACCENT,
            );
        }
        self.show_notices(ui, canvas.rect);
        self.show_banner(ui, canvas.rect);
    }

    fn label_panes(&self, ui: &Ui, left: Rect, right: Rect) {
        let error = self
            .statistics
            .force_error
            .0
            .back()
            .map(|[_, error]| format!(", force error {error:.3}"))
            .unwrap_or_default();
        let left_label = if self.simulation.settings().rule.kind() == flockfield::rule::RuleKind::Learned {
            "learned"
        } else {
            "written"
        };
        let right_label = if self.simulation.settings().beside.kind == BesideKind::Learned {
            format!("learned{error}")
        } else {
            "recorded".to_owned()
        };
        ui.painter().vline(right.left(), right.y_range(), ui.visuals().window_stroke);
        for ((pane, label), colour) in
            [(left, left_label), (right, &right_label)].into_iter().zip(super::analysis::COLOURS)
        {
            let text = ui.painter().layout_no_wrap(label.to_owned(), egui::FontId::proportional(16.0), colour);
            let area = Align2::CENTER_TOP.anchor_size(pane.center_top() + vec2(0.0, 12.0), text.size());
            ui.painter().rect_filled(area.expand2(vec2(8.0, 3.0)), 6, PANEL_FILL);
            ui.painter().galley(area.min, text, colour);
        }
    }

    fn mark_driver(&self, ui: &Ui, canvas: Rect) {
        let settings = self.simulation.settings();
        if settings.driver.strength == 0.0 {
            return;
        }
        let mut driver = self.simulation.driver_position();
        if settings.world.axes() == 2 {
            // A wrapping world is tiled, so put the marker on the copy that is nearest the camera.
            let centre = Pose::new(&settings.view).centre;
            driver = (Vec3::from(centre) + Vec3::from(settings.world.offset(centre, driver))).into();
        }
        if let Some(point) = pointer::camera(canvas, &self.simulation).project(driver) {
            ring(ui, canvas.min + point.into(), 6.0, if settings.driver.strength < 0.0 { WARNING } else { ACCENT });
        }
    }

    fn show_notices(&self, ui: &Ui, canvas: Rect) {
        if self.notices.0.is_empty() {
            return;
        }
        let area = egui::Area::new(egui::Id::unique("notices")).order(egui::Order::Tooltip).interactable(false);
        area.pivot(Align2::CENTER_BOTTOM).fixed_pos(canvas.center_bottom() - vec2(0.0, 14.0)).show(ui.ctx(), |ui| {
            ui.set_width((canvas.width() - 40.0).clamp(1.0, 760.0));
            ui.vertical_centered(|ui| {
                for notice in &self.notices.0 {
                    ui.set_opacity((2.0 * notice.seconds_left).min(1.0) as f32);
                    Frame::NONE.fill(PANEL_FILL).corner_radius(6).inner_margin(Margin::symmetric(12, 7)).show(
                        ui,
                        |ui| {
                            let colour = if notice.is_error { WARNING } else { Color32::WHITE };
                            ui.label(RichText::new(&notice.text).color(colour));
                        },
                    );
                }
            });
        });
    }
}

/// Draws a ring with a dark outline, so that it is visible on both dark and light pictures.
fn ring(ui: &Ui, centre: Pos2, radius: f32, colour: Color32) {
    ui.painter().circle_stroke(centre, radius + 1.0, Stroke::new(1.0, Color32::from_black_alpha(70)));
    ui.painter().circle_stroke(centre, radius, Stroke::new(1.2, colour));
}
