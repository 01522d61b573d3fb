//! The picture, and what is drawn over it but is no part of it: the brush, the driver and notices.

use egui::{Align2, Color32, Frame, Margin, Pos2, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};

use super::{ACCENT, GLASS, WARNING};
use crate::engine::reference;
use crate::viewer::Viewer;
use crate::viewer::pointer::{self, Tool};

/// The pointer counts as in use for this long after it has moved.
const ACTIVE_SECONDS: f32 = 1.0;

impl Viewer {
    /// `picture` fills what the panels leave.
    pub(super) fn stage(&mut self, ui: &mut Ui, picture: egui::TextureId) {
        let stage = ui.allocate_rect(ui.max_rect(), Sense::CLICK | Sense::DRAG);
        self.panels.stage = Some(stage.rect);
        ui.painter().image(picture, stage.rect, Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0)), Color32::WHITE);
        stage.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Canvas, true, "Particles"));
        if !self.is_placeholder {
            self.actions.extend(self.pointer.read(ui, &stage, &self.simulation));
        }
        let is_active =
            ui.input(|input| input.pointer.any_down() || input.pointer.time_since_last_movement() < ACTIVE_SECONDS);
        let is_over_panels =
            ui.input(|input| input.pointer.has_pointer()) && !stage.contains_pointer() && !stage.dragged();
        self.panels.are_in_use = is_active && is_over_panels;
        if let Some(cursor) = stage.hover_pos() {
            if self.pointer.tool == Tool::Move {
                ui.ctx().set_cursor_icon(if stage.dragged() {
                    egui::CursorIcon::Grabbing
                } else {
                    egui::CursorIcon::Grab
                });
            } else if !self.panels.hidden || stage.is_pointer_button_down_on() {
                ring(ui, cursor, self.pointer.radius, Color32::from_white_alpha(110));
            }
        }
        let panes = pointer::panes(stage.rect, &self.simulation);
        if !self.panels.hidden {
            panes.iter().for_each(|&pane| self.mark_driver(ui, pane));
        }
        if let [left, right] = panes[..] {
            self.label_panes(ui, left, right);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            ui.painter().rect_filled(stage.rect, 0.0, Color32::from_black_alpha(150));
            let font = egui::FontId::proportional(22.0);
            ui.painter().text(
                stage.rect.center(),
                Align2::CENTER_CENTER,
                "Drop a scene, a snapshot, a PNG, weights or a rule",
                font,
                ACCENT,
            );
        }
        self.show_notices(ui, stage.rect);
        self.show_banner(ui, stage.rect);
    }

    fn label_panes(&self, ui: &Ui, left: Rect, right: Rect) {
        let error =
            self.gauges.force_error.0.back().map(|[_, error]| format!(", force error {error:.3}")).unwrap_or_default();
        let own = if self.simulation.settings().rule.name() == "learned" { "learned" } else { "written" };
        let other = if self.simulation.student().is_some() { format!("learned{error}") } else { "recorded".to_owned() };
        ui.painter().vline(right.left(), right.y_range(), ui.visuals().window_stroke);
        for ((pane, label), colour) in [(left, own), (right, &other)].into_iter().zip(super::analysis::COLOURS) {
            let text = ui.painter().layout_no_wrap(label.to_owned(), egui::FontId::proportional(16.0), colour);
            let area = Align2::CENTER_TOP.anchor_size(pane.center_top() + vec2(0.0, 12.0), text.size());
            ui.painter().rect_filled(area.expand2(vec2(8.0, 3.0)), 6, GLASS);
            ui.painter().galley(area.min, text, colour);
        }
    }

    fn mark_driver(&self, ui: &Ui, stage: Rect) {
        let (setup, pose) = (self.simulation.engine().setup(), self.simulation.look().pose);
        if setup.step_params.driver_strength == 0.0 {
            return;
        }
        let centre = pose.centre.as_dvec3();
        let driver = reference::driver(setup, self.simulation.steps().saturating_sub(1));
        let nearest =
            if setup.world.axes == 2 { centre + reference::offset(&setup.world, centre, driver) } else { driver };
        if let Some(point) = pointer::camera(stage, &self.simulation, pose).project(nearest.as_vec3()) {
            ring(
                ui,
                stage.min + vec2(point.x, point.y),
                6.0,
                if setup.step_params.driver_strength < 0.0 { WARNING } else { ACCENT },
            );
        }
    }

    fn show_notices(&self, ui: &Ui, stage: Rect) {
        if self.notices.0.is_empty() {
            return;
        }
        let area = egui::Area::new(egui::Id::unique("notices")).order(egui::Order::Tooltip).interactable(false);
        area.pivot(Align2::CENTER_BOTTOM).fixed_pos(stage.center_bottom() - vec2(0.0, 14.0)).show(ui.ctx(), |ui| {
            ui.set_width((stage.width() - 40.0).clamp(1.0, 760.0));
            ui.vertical_centered(|ui| {
                for notice in &self.notices.0 {
                    ui.set_opacity((2.0 * notice.seconds_left).min(1.0) as f32);
                    Frame::NONE.fill(GLASS).corner_radius(6).inner_margin(Margin::symmetric(12, 7)).show(ui, |ui| {
                        ui.label(RichText::new(&notice.text).color(if notice.is_error {
                            WARNING
                        } else {
                            Color32::WHITE
                        }));
                    });
                }
            });
        });
    }
}

/// A ring that shows on both dark and pale pictures.
fn ring(ui: &Ui, centre: Pos2, radius: f32, colour: Color32) {
    ui.painter().circle_stroke(centre, radius + 1.0, Stroke::new(1.0, Color32::from_black_alpha(70)));
    ui.painter().circle_stroke(centre, radius, Stroke::new(1.2, colour));
}
