//! The legend of a scene that is coloured by an attribute.

use egui::{Align2, Color32, FontId, Rect, Ui, vec2};
use flockfield::render::Palette;

use super::PANEL_FILL;
use super::widgets::four_digits;
use crate::viewer::Viewer;

const BAR: egui::Vec2 = vec2(180.0, 10.0);
const BANDS: u16 = 60;

impl Viewer {
    pub(super) fn legend(&self, ui: &Ui, canvas: Rect) {
        let Some([low, high]) = self.statistics.colour_range else { return };
        let view = &self.simulation.settings().view;
        let name = view.colour_attribute().unwrap_or_default();
        let bar = Rect::from_min_size(canvas.right_bottom() - BAR - vec2(22.0, 36.0), BAR);
        let painter = ui.painter();
        painter.rect_filled(bar.expand2(vec2(10.0, 22.0)), 6, PANEL_FILL);
        let palette = Palette::of(view);
        let width = BAR.x / f32::from(BANDS);
        for band in (0..BANDS).map(f32::from) {
            let [red, green, blue] = palette.ramp_colour(band / f32::from(BANDS - 1));
            let area = Rect::from_min_size(bar.min + vec2(band * width, 0.0), vec2(width + 0.5, BAR.y));
            painter.rect_filled(area, 0, Color32::from_rgb(red, green, blue));
        }
        let label =
            |place, anchor, text: &str| painter.text(place, anchor, text, FontId::proportional(12.0), Color32::WHITE);
        label(bar.center_top() - vec2(0.0, 3.0), Align2::CENTER_BOTTOM, name);
        label(bar.left_bottom() + vec2(0.0, 3.0), Align2::LEFT_TOP, &four_digits(low.into()));
        label(bar.right_bottom() + vec2(0.0, 3.0), Align2::RIGHT_TOP, &four_digits(high.into()));
    }
}
