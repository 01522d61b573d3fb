//! Takes the exact paths from an SVG that has only one colour, and so shows nothing but their union.

use kurbo::{Affine, BezPath, Rect, Shape as _};
use usvg::tiny_skia_path::{self, PathSegment};
use usvg::{BlendMode, Group, Node, Paint, Tree};

use super::contour::FillRule;
use super::draw::Drawing;

/// The number of crossings in an outline can grow with the square of its length. So one that is longer than this many
/// times its own size is rendered, which takes a bounded time.
const MAX_LENGTH: f64 = 1000.0;
/// A stroke's outline is as exact as in a picture of this many pixels on a side.
const STROKE_RESOLUTION: f32 = 4000.0;

/// A fill, or the area of a stroke.
struct Painted {
    drawing: Drawing,
    /// The colour and the opacity. An opaque gradient has none.
    ink: Option<([u8; 3], f32)>,
}

/// The areas that the SVG paints, with y up. Returns `None` if they are not all of its picture.
pub(super) fn drawings(tree: &Tree) -> Option<Vec<Drawing>> {
    let page = Rect::new(0.0, -f64::from(tree.size().height()), f64::from(tree.size().width()), 0.0);
    let mut painted = Vec::new();
    collect(tree.root(), Affine::FLIP_Y, 1.0, &mut painted)?;
    painted.retain(|painted| painted.drawing.path.bounding_box().overlaps(page));
    // Exports often put a rectangle of colour behind the artwork.
    if painted.len() > 1 && is_rectangle_over(&painted[0].drawing.path, page) {
        painted.remove(0);
    }
    let has_one_ink = painted.array_windows().all(|[a, b]| a.ink.is_some() && a.ink == b.ink);
    let paths = painted.iter().map(|painted| &painted.drawing.path);
    let bounds = paths.clone().map(BezPath::bounding_box).reduce(|a, b| a.union(b)).unwrap_or(page);
    let size = bounds.size().max_side();
    let is_on_page = page.inflate(1e-4 * size, 1e-4 * size).contains_rect(bounds);
    let is_short = paths.map(|path| path.perimeter(1e-2 * size)).sum::<f64>() <= MAX_LENGTH * size;
    (has_one_ink && is_on_page && is_short).then(|| painted.into_iter().map(|painted| painted.drawing).collect())
}

fn collect(group: &Group, outer: Affine, outer_opacity: f32, painted: &mut Vec<Painted>) -> Option<()> {
    let opacity = outer_opacity * group.opacity().get();
    if opacity == 0.0 {
        return Some(());
    }
    if group.mask().is_some()
        || !group.filters().is_empty()
        || group.blend_mode() != BlendMode::Normal
        || is_clipped(group)
    {
        return None;
    }
    let transform = outer * affine(group.transform());
    for node in group.children() {
        match node {
            Node::Group(inner) => collect(inner, transform, opacity, painted)?,
            Node::Path(path) if path.is_visible() => add_path(path, transform, opacity, painted)?,
            Node::Path(_) => {}
            _ => return None,
        }
    }
    Some(())
}

fn add_path(path: &usvg::Path, transform: Affine, opacity: f32, painted: &mut Vec<Painted>) -> Option<()> {
    let mut add = |outline: &tiny_skia_path::Path, rule: FillRule, paint: &Paint, opacity: f32| {
        let is_opaque = |stops: &[usvg::Stop]| stops.iter().all(|stop| stop.opacity().get() == 1.0);
        let ink = match paint {
            Paint::Color(colour) => Some(([colour.red, colour.green, colour.blue], opacity)),
            Paint::LinearGradient(gradient) if is_opaque(gradient.stops()) => None,
            Paint::RadialGradient(gradient) if is_opaque(gradient.stops()) => None,
            _ => return None,
        };
        let drawing = Drawing::filled(transform * curves(outline), rule);
        // A line has a black fill by default, which covers nothing.
        if drawing.visible_subpaths().next().is_some() {
            painted.push(Painted { drawing, ink });
        }
        Some(())
    };
    if let Some(fill) = path.fill().filter(|fill| fill.opacity().get() > 0.0) {
        let rule = if fill.rule() == usvg::FillRule::EvenOdd { FillRule::EvenOdd } else { FillRule::NonZero };
        add(path.data(), rule, fill.paint(), opacity * fill.opacity().get())?;
    }
    if let Some(stroke) = path.stroke().filter(|stroke| stroke.opacity().get() > 0.0) {
        if stroke.dasharray().is_some() {
            return None;
        }
        let bounds = path.data().bounds();
        let scale = STROKE_RESOLUTION / bounds.width().max(bounds.height()).max(stroke.width().get());
        if let Some(outline) = path.data().stroke(&stroke.to_tiny_skia(), scale) {
            add(&outline, FillRule::NonZero, stroke.paint(), opacity * stroke.opacity().get())?;
        }
    }
    Some(())
}

/// Whether a clip may cut anything off. Figma clips every export to its frame, which does not.
fn is_clipped(group: &Group) -> bool {
    let Some(clip) = group.clip_path() else { return false };
    let [Node::Path(path)] = clip.root().children() else { return true };
    let Some(content) = group.stroke_bounding_box() else { return false };
    let [left, top, right, bottom] = [content.left(), content.top(), content.right(), content.bottom()].map(f64::from);
    let outline = affine(clip.transform()) * curves(path.data());
    clip.clip_path().is_some() || !is_rectangle_over(&outline, Rect::new(left, top, right, bottom))
}

/// Whether a path is an upright rectangle that covers `area`.
fn is_rectangle_over(path: &BezPath, area: Rect) -> bool {
    let bounds = path.bounding_box();
    bounds.intersect(area).area() > 0.999 * area.area() && path.area().abs() > 0.999 * bounds.area()
}

fn affine(usvg::Transform { sx, ky, kx, sy, tx, ty }: usvg::Transform) -> Affine {
    Affine::new([sx, ky, kx, sy, tx, ty].map(f64::from))
}

fn curves(path: &tiny_skia_path::Path) -> BezPath {
    let mut curves = BezPath::new();
    for segment in path.segments() {
        match segment {
            PathSegment::MoveTo(a) => curves.move_to((a.x, a.y)),
            PathSegment::LineTo(a) => curves.line_to((a.x, a.y)),
            PathSegment::QuadTo(a, b) => curves.quad_to((a.x, a.y), (b.x, b.y)),
            PathSegment::CubicTo(a, b, c) => curves.curve_to((a.x, a.y), (b.x, b.y), (c.x, c.y)),
            PathSegment::Close => curves.close_path(),
        }
    }
    curves
}
