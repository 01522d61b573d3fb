//! A matrix over types, as a square of colours that can be dragged.

use egui::{Color32, Rect, Sense, Ui, Vec2, vec2};

use super::widgets::colour;
use crate::Value;
use crate::render::{Palette, Reading};

/// A larger matrix would have squares too small to hit.
const MOST_TYPES: usize = 24;
/// The drag that takes an entry from one end of its range to the other.
const FULL_DRAG_POINTS: f64 = 160.0;

/// Gives the new matrix, if the user changed it.
pub(super) fn show(ui: &mut Ui, matrix: &Value, [low, high]: [f64; 2], palette: &Palette) -> Option<Value> {
    let (types, mut entries) = (matrix.as_list()?.len(), matrix.numbers());
    if types > MOST_TYPES {
        ui.weak(format!("With over {MOST_TYPES} types, edit it in the scene's file."));
        return None;
    }
    let side = (ui.available_width() / (types + 1) as f32).min(24.0);
    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), side * (types + 1) as f32), Sense::hover());
    let corner = area.center_top() - vec2(area.height() / 2.0, 0.0);
    let square = |row: usize, column: usize| {
        Rect::from_min_size(corner + vec2(column as f32, row as f32) * side, Vec2::splat(side))
    };
    for index in 0..types {
        for heading in [square(0, index + 1), square(index + 1, 0)] {
            ui.painter().circle_filled(
                heading.center(),
                side / 4.0,
                colour(palette, Reading::Types(types as u32), index),
            );
        }
    }
    let mut changed = false;
    for (index, entry) in entries.iter_mut().enumerate() {
        let (row, column) = (index / types, index % types);
        let response = ui.interact(square(row + 1, column + 1), ui.scope_id().with(("matrix", index)), Sense::drag());
        response.widget_info(|| egui::WidgetInfo::slider(true, *entry, format!("Type {row} toward type {column}")));
        if response.drag_delta().y != 0.0 {
            let moved = *entry - f64::from(response.drag_delta().y) * (high - low) / FULL_DRAG_POINTS;
            *entry = (moved.clamp(low.min(*entry), high.max(*entry)) * 1e3).round() / 1e3;
            changed = true;
        }
        // Blue draws and orange repels, which stay apart for colour-blind eyes.
        let full = if *entry >= 0.0 { Color32::from_rgb(70, 170, 255) } else { Color32::from_rgb(255, 140, 50) };
        let fill = Color32::from_rgb(24, 27, 40).lerp_to_gamma(full, (entry.abs() / high).min(1.0) as f32);
        ui.painter().rect_filled(response.rect.shrink(if response.hovered() { 0.0 } else { 1.0 }), 3, fill);
        let text =
            format!("Type {row} {} type {column}: {entry:.2}", if *entry >= 0.0 { "is drawn to" } else { "flees" });
        if response.dragged() {
            response.show_tooltip_text(text);
        } else {
            response.on_hover_cursor(egui::CursorIcon::ResizeVertical).on_hover_text(text);
        }
    }
    changed.then(|| entries.chunks(types).map(<[f64]>::to_vec).collect::<Vec<_>>().into())
}
