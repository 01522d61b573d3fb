//! From curves in a file's own coordinates to a shape: centred, scaled and flattened.

use glam::{DVec2, Vec2};
use kurbo::{Affine, BezPath, PathEl, Point, Rect, Shape as _};

use super::contour::{Contour, Figure, FillRule};
use super::{Body, Shape, unit_for};
use crate::text::grouped;
use crate::{Error, Result};

/// How far a segment may stray from its curve. It is under 1e-4 because the flattener only estimates.
const TOLERANCE: f64 = 7e-5;
const MAX_SEGMENTS: u32 = 1_000_000;
/// Beyond this many units across, f32 no longer holds a letter's details.
const WIDEST: f64 = 4096.0;

/// A figure before it is flattened, with y up.
pub(super) struct Drawing {
    pub(super) path: BezPath,
    pub(super) fill: Option<FillRule>,
    /// Without a stroke, only the edge of the fill shows: open subpaths close, and flat ones vanish.
    pub(super) stroked: bool,
}

impl Drawing {
    fn visible_subpaths(&self) -> impl Iterator<Item = &[PathEl]> {
        let subpaths = self.path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
        subpaths.filter(|subpath| {
            let [PathEl::MoveTo(start), rest @ ..] = subpath else { return false };
            let mut arms = rest.iter().flat_map(controls).map(|point| point - *start).filter(|arm| arm.hypot2() > 0.0);
            let Some(first) = arms.next() else { return false };
            self.stroked || arms.any(|arm| arm.normalize().cross(first.normalize()).abs() > 1e-6)
        })
    }
}

fn controls(element: &PathEl) -> impl Iterator<Item = Point> {
    let points = match *element {
        PathEl::MoveTo(a) | PathEl::LineTo(a) => [Some(a), None, None],
        PathEl::QuadTo(a, b) => [Some(a), Some(b), None],
        PathEl::CurveTo(a, b, c) => [Some(a), Some(b), Some(c)],
        PathEl::ClosePath => [None; 3],
    };
    points.into_iter().flatten()
}

impl Shape {
    /// `unit` is the length in the drawings that becomes 1. Without it, their bounding box decides.
    pub(super) fn drawn(place: String, drawings: &[Drawing], unit: Option<f64>) -> Result<Self> {
        let refuse = |cause: &str| Error::input(&place, cause);
        if !drawings.iter().all(|drawing| drawing.path.is_finite()) {
            return Err(refuse("a coordinate is not finite"));
        }
        let boxes = drawings.iter().flat_map(Drawing::visible_subpaths).map(|subpath| subpath.bounding_box());
        let bounds: Rect = boxes.reduce(|a, b| a.union(b)).unwrap_or_default();
        let size = DVec2::new(bounds.width(), bounds.height());
        if size == DVec2::ZERO {
            return Err(refuse("there is nothing visible in it"));
        }
        let unit = unit.unwrap_or_else(|| unit_for(size));
        if !(size.max_element() / unit).is_finite() || size.max_element() / unit > WIDEST {
            return Err(refuse("its coordinates are out of range"));
        }
        let normalise = Affine::translate(-bounds.center().to_vec2()).then_scale(1.0 / unit);

        let (mut figures, mut room) = (Vec::new(), MAX_SEGMENTS as usize);
        for drawing in drawings {
            let mut contours = Vec::new();
            for subpath in drawing.visible_subpaths() {
                let points = flatten(subpath, normalise, !drawing.stroked, room).ok_or_else(|| {
                    refuse(&format!("it is too detailed: the limit is {} segments", grouped(MAX_SEGMENTS)))
                })?;
                room -= points.len();
                contours.extend((points.len() > 1).then_some(Contour(points)));
            }
            figures.extend((!contours.is_empty()).then_some(Figure { contours, fill: drawing.fill }));
        }
        if figures.is_empty() {
            return Err(refuse("there is nothing visible in it"));
        }
        Ok(Self { place, half_size: (size / unit / 2.0).as_vec2(), body: Body::Figures(figures) })
    }
}

/// The corners of a subpath, without repeats, or None if there are more than `room`.
fn flatten(subpath: &[PathEl], transform: Affine, mut close: bool, room: usize) -> Option<Vec<Vec2>> {
    let mut points = Vec::new();
    let elements = subpath.iter().map(|&element| transform * element);
    kurbo::flatten(elements, TOLERANCE, |element| match element.end_point() {
        Some(point) if points.len() <= room => points.push(Vec2::new(point.x as f32, point.y as f32)),
        Some(_) => {}
        None => close = true,
    });
    if points.len() >= room {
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
