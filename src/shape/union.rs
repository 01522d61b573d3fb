//! Removes the parts of an outline that lie inside the shape, where two of its figures or two strokes of a glyph overlap.

use glam::{DVec2, Vec2};
use i_overlay::core::fill_rule::FillRule as OverlayRule;
use i_overlay::float::simplify::SimplifyShape;

use super::contour::{Contour, Figure, FillRule};
use super::{Geometry, Shape, contours};

/// Points are rounded to this, so that two edges that only differ by rounding cancel.
const GRID: f64 = 1.0 / 65536.0;
/// If the union changes the outline's length by less than this fraction, nothing overlaps.
const MIN_CHANGE: f64 = 2e-4;

impl Shape {
    /// The same area, with only the outline of the union of its figures. Every figure must be filled.
    pub(super) fn without_overlaps(self) -> Self {
        let Geometry::Figures(figures) = &self.geometry else { return self };
        // Each figure first gets the usual windings, so that one rule then serves for all of them.
        let polygons: Vec<_> = figures.iter().flat_map(simple_polygons).collect();
        let merged = polygons.simplify_shape(OverlayRule::NonZero).into_iter().flatten();
        let merged: Vec<_> =
            merged.filter(|polygon| !is_sliver(polygon)).map(|polygon| closed_contour(&polygon)).collect();
        let old_length: f64 = contours(figures).map(length).sum();
        let new_length: f64 = merged.iter().map(length).sum();
        if merged.is_empty() || (new_length / old_length - 1.0).abs() < MIN_CHANGE {
            return self;
        }
        let figure = Figure { contours: merged, fill: Some(FillRule::NonZero), is_traced: true };
        Self { geometry: Geometry::Figures(vec![figure]), ..self }
    }
}

/// Polygons that do not cross, with the same area as the figure. Holes go the other way round.
fn simple_polygons(figure: &Figure) -> impl Iterator<Item = Vec<[f64; 2]>> + use<> {
    let on_grid = |point: &Vec2| ((point.as_dvec2() / GRID).round() * GRID).to_array();
    let polygons: Vec<Vec<_>> = figure.contours.iter().map(|contour| contour.0.iter().map(on_grid).collect()).collect();
    let rule = if figure.fill == Some(FillRule::EvenOdd) { OverlayRule::EvenOdd } else { OverlayRule::NonZero };
    polygons.simplify_shape(rule).into_iter().flatten()
}

/// Whether a polygon is only the crack between two edges that were meant to meet.
fn is_sliver(polygon: &[[f64; 2]]) -> bool {
    let points = polygon.iter().map(|&point| DVec2::from(point));
    let sides = points.clone().zip(points.cycle().skip(1));
    let twice_area: f64 = sides.clone().map(|(from, to)| from.perp_dot(to)).sum();
    twice_area.abs() < 2.0 * GRID * sides.map(|(from, to)| from.distance(to)).sum::<f64>()
}

fn closed_contour(polygon: &[[f64; 2]]) -> Contour {
    Contour(polygon.iter().chain(polygon.first()).map(|&point| DVec2::from(point).as_vec2()).collect())
}

fn length(contour: &Contour) -> f64 {
    contour.segments().map(|[from, to]| f64::from(from.distance(to))).sum()
}
