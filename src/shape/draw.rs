//! Converts curves in a file's coordinates to a `Shape`, by centring, scaling and flattening them.

use glam::{DVec2, Vec2};
use kurbo::{Affine, BezPath, PathEl, Point, Rect, Shape as _};

use super::contour::{Contour, Figure, FillRule};
use super::{Geometry, Shape, unit_for};
use crate::text::grouped;
use crate::{Error, Result};

/// How far a segment may stray from its curve. It is under 1e-4 because the flattener only estimates.
const TOLERANCE: f64 = 7e-5;
const MAX_SEGMENTS: u32 = 1_000_000;
/// The maximum width or height of a shape, in units. In a larger one, f32 cannot resolve a letter's details.
const MAX_EXTENT: f64 = 4096.0;

/// A figure before it is flattened, with y up.
pub(super) struct Drawing {
    pub(super) path: BezPath,
    /// `None` for lines. Of a fill only the edge shows, so its open subpaths are closed, and those with no area are
    /// dropped.
    pub(super) fill: Option<FillRule>,
    /// Whether it is part of the shape's outline.
    pub(super) is_traced: bool,
}

impl Drawing {
    pub(super) fn filled(path: BezPath, rule: FillRule) -> Self {
        Self { path, fill: Some(rule), is_traced: true }
    }

    pub(super) fn line(path: BezPath) -> Self {
        Self { path, fill: None, is_traced: true }
    }

    pub(super) fn visible_subpaths(&self) -> impl Iterator<Item = &[PathEl]> {
        let subpaths = self.path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
        subpaths.filter(|subpath| {
            let [PathEl::MoveTo(start), rest @ ..] = subpath else { return false };
            let offsets = rest.iter().flat_map(control_points).map(|point| point - *start);
            let mut offsets = offsets.filter(|offset| offset.hypot2() > 0.0);
            let Some(first) = offsets.next() else { return false };
            // A fill has no area if all the control points are on one line.
            self.fill.is_none() || offsets.any(|offset| offset.normalize().cross(first.normalize()).abs() > 1e-6)
        })
    }
}

fn control_points(element: &PathEl) -> impl Iterator<Item = Point> {
    let points = match *element {
        PathEl::MoveTo(a) | PathEl::LineTo(a) => [Some(a), None, None],
        PathEl::QuadTo(a, b) => [Some(a), Some(b), None],
        PathEl::CurveTo(a, b, c) => [Some(a), Some(b), Some(c)],
        PathEl::ClosePath => [None; 3],
    };
    points.into_iter().flatten()
}

impl Shape {
    /// Builds a shape from drawings. `unit` is the length in the drawings that is scaled to 1. If it is `None`, it
    /// is derived from their bounding box.
    pub(super) fn from_drawings(place: String, drawings: &[Drawing], unit: Option<f64>) -> Result<Self> {
        let input_error = |cause: &str| Error::input(&place, cause);
        if !drawings.iter().all(|drawing| drawing.path.is_finite()) {
            return Err(input_error("a coordinate is not finite"));
        }
        let boxes = drawings.iter().flat_map(Drawing::visible_subpaths).map(|subpath| subpath.bounding_box());
        let bounds: Rect = boxes.reduce(|a, b| a.union(b)).unwrap_or_default();
        let size = DVec2::new(bounds.width(), bounds.height());
        if size == DVec2::ZERO {
            return Err(input_error("there is nothing visible in it"));
        }
        let unit = unit.unwrap_or_else(|| unit_for(size));
        if !(size.max_element() / unit).is_finite() || size.max_element() / unit > MAX_EXTENT {
            return Err(input_error("its coordinates are out of range"));
        }
        let normalise = Affine::translate(-bounds.center().to_vec2()).then_scale(1.0 / unit);

        let mut figures = Vec::new();
        let mut point_budget = MAX_SEGMENTS as usize;
        for drawing in drawings {
            let mut contours = Vec::new();
            for subpath in drawing.visible_subpaths() {
                let points = flatten(subpath, normalise, drawing.fill.is_some(), point_budget).ok_or_else(|| {
                    input_error(&format!("it is too detailed: the limit is {} segments", grouped(MAX_SEGMENTS)))
                })?;
                point_budget -= points.len();
                contours.extend((points.len() > 1).then_some(Contour(points)));
            }
            figures.extend((!contours.is_empty()).then_some(Figure {
                contours,
                fill: drawing.fill,
                is_traced: drawing.is_traced,
            }));
        }
        if figures.is_empty() {
            return Err(input_error("there is nothing visible in it"));
        }
        Ok(Self { place, half_size: (size / unit / 2.0).as_vec2(), geometry: Geometry::Figures(figures) })
    }
}

/// Flattens a subpath to a polyline with no repeated points. Returns `None` if it needs `point_budget` points or more.
fn flatten(subpath: &[PathEl], transform: Affine, mut close: bool, point_budget: usize) -> Option<Vec<Vec2>> {
    let mut points = Vec::new();
    let elements = subpath.iter().map(|&element| transform * element);
    kurbo::flatten(elements, TOLERANCE, |element| match element.end_point() {
        Some(point) if points.len() <= point_budget => points.push(Vec2::new(point.x as f32, point.y as f32)),
        Some(_) => {}
        None => close = true,
    });
    if points.len() >= point_budget {
        return None;
    }
    // Editors often end a loop on its start, give or take rounding, and leave it unclosed.
    if let [first, .., last] = points[..]
        && (close || first.distance(last) < 1e-3)
    {
        points.push(first);
    }
    points.dedup();
    Some(points)
}
