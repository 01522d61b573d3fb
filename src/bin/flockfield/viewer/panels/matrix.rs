//! A widget that shows a matrix as a grid of coloured cells. Dragging a cell changes its entry.

use egui::{Color32, Rect, Sense, Ui, Vec2, vec2};

use super::widgets::colour;
use flockfield::render::Palette;
use flockfield::rule::Matrix;

/// With more types, the cells would be too small to click.
const MAX_TYPES: usize = 24;
/// The drag distance that moves an entry from one end of its range to the other.
const FULL_DRAG_POINTS: f64 = 160.0;

/// Shows the matrix, and returns it if it was changed. Clicking or dragging a cell sets `pair` to its row and column.
pub(super) fn show(
    ui: &mut Ui,
    matrix: &Matrix,
    [low, high]: [f64; 2],
    palette: &Palette,
    pair: &mut [usize; 2],
) -> Option<Matrix> {
    let types = matrix.types();
    let mut matrix = matrix.clone();
    if types > MAX_TYPES {
        ui.weak(format!("With over {MAX_TYPES} types, edit it as text."));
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
                colour(palette.type_colour(index as u32, types as u32)),
            );
        }
    }
    let mut changed = false;
    for (index, entry) in matrix.entries_mut().iter_mut().enumerate() {
        let row = index / types;
        let column = index % types;
        let response =
            ui.interact(square(row + 1, column + 1), ui.scope_id().with(("matrix", index)), Sense::click_and_drag());
        response.widget_info(|| egui::WidgetInfo::slider(true, *entry, format!("Type {row} toward type {column}")));
        if response.drag_started() || response.clicked() {
            *pair = [row, column];
        }
        if response.drag_delta().y != 0.0 {
            let moved = *entry - f64::from(response.drag_delta().y) * (high - low) / FULL_DRAG_POINTS;
            // Round to about a hundredth of the range, which keeps share links short.
            let steps = 10_f64.powf(2.0 - high.log10().round());
            *entry = (moved.clamp(low.min(*entry), high.max(*entry)) * steps).round() / steps;
            changed = true;
        }
        // Blue attracts and orange repels. Colour-blind users can tell these two apart.
        let full = if *entry >= 0.0 { Color32::from_rgb(70, 170, 255) } else { Color32::from_rgb(255, 140, 50) };
        let fill = Color32::from_rgb(24, 27, 40).lerp_to_gamma(full, (entry.abs() / high).min(1.0) as f32);
        ui.painter().rect_filled(response.rect.shrink(if response.hovered() { 0.0 } else { 1.0 }), 3, fill);
        if *pair == [row, column] {
            ui.painter().rect_stroke(response.rect, 3, (1.0, Color32::WHITE), egui::StrokeKind::Inside);
        }
        let text =
            format!("Type {row} toward type {column}: {}. Drag it up or down.", super::widgets::four_digits(*entry));
        if response.dragged() {
            response.show_tooltip_text(text);
        } else {
            response.on_hover_cursor(egui::CursorIcon::ResizeVertical).on_hover_text(text);
        }
    }
    changed.then_some(matrix)
}
