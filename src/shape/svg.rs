//! Extracts the visible paths from an SVG. Colours, stroke widths, clips, masks and embedded images are ignored.

use std::io::Read;
use std::path::Path;

use kurbo::{Affine, BezPath, Rect, Shape as _};
use usvg::tiny_skia_path::PathSegment;
use usvg::{Group, ImageHrefResolver, Node, Options, Resolvers, Tree, roxmltree};

use super::Shape;
use super::contour::FillRule;
use super::draw::Drawing;
use crate::stack::with_large_stack;
use crate::{Error, Result, io};

pub(crate) const SVG_MEBIBYTES: u32 = 32;
/// The limit on coordinates and sizes. A larger arc is split into more curves, so a huge one would exhaust the
/// memory.
const MAX_NUMBER: f64 = 1e12;

impl Shape {
    /// Reads the paths in the contents of an SVG file. `name` is the file's name in error messages.
    pub fn svg(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = name.as_ref();
        with_large_stack(|| Self::read_svg(path, bytes))
    }

    fn read_svg(path: &Path, bytes: &[u8]) -> Result<Self> {
        let tree = parse(path, &source(path, bytes)?)?;
        let mut drawings = Vec::new();
        collect(tree.root(), Affine::FLIP_Y, &mut drawings);
        let page = Rect::new(0.0, -f64::from(tree.size().height()), f64::from(tree.size().width()), 0.0);
        let backdrops = usize::from(drawings.len() > 1 && is_backdrop(&drawings[0], page));
        Self::from_drawings(path.display().to_string(), &drawings[backdrops..], None)
    }
}

/// Decodes the file's text. A gzipped file (`.svgz`) is decompressed first.
fn source(path: &Path, bytes: &[u8]) -> Result<String> {
    let max_bytes = (SVG_MEBIBYTES as usize) << 20;
    let mut unpacked = Vec::new();
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        let read = flate2::read::GzDecoder::new(bytes).take(max_bytes as u64 + 1).read_to_end(&mut unpacked);
        read.map_err(|error| Error::input(path.display(), format!("cannot be unpacked: {error}")))?;
        &unpacked
    } else {
        bytes
    };
    if bytes.len() > max_bytes {
        return Err(Error::input(path.display(), format!("it is over the limit of {SVG_MEBIBYTES} MiB of SVG")));
    }
    io::decode(path, bytes)
}

pub(super) fn parse(path: &Path, source: &str) -> Result<Tree> {
    let invalid = |cause: String| Error::input(path.display(), format!("this is not a valid SVG: {cause}"));
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document =
        roxmltree::Document::parse_with_options(source, options).map_err(|error| invalid(error.to_string()))?;
    let place = |node: roxmltree::Node| format!("{}:{}", path.display(), document.text_pos_at(node.range().start).row);
    if let Some(text) = document.descendants().find(shows_text) {
        let cause = "a <text> element cannot be drawn: convert text to paths (outlines) in the editor";
        return Err(Error::input(place(text), cause));
    }
    if let Some(node) = document.descendants().find(has_oversized_number) {
        return Err(Error::input(place(node), format!("a number here is over the limit of {MAX_NUMBER:e}")));
    }
    // The default resolver would open whatever file an <image> names.
    let image_href =
        ImageHrefResolver { resolve_data: Box::new(|_, _, _, _| None), resolve_string: Box::new(|_, _, _| None) };
    Tree::from_xmltree(&document, &Options::default(), &Resolvers { image_href })
        .map_err(|error| invalid(error.to_string()))
}

fn has_oversized_number(node: &roxmltree::Node) -> bool {
    let names = ["d", "x", "y", "cx", "cy", "r", "rx", "ry", "width", "height", "viewBox", "font-size"];
    let values = names.into_iter().filter_map(|name| node.attribute(name));
    let lists = values.flat_map(|value| value.split(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E')));
    lists.flat_map(|list| svgtypes::NumberListParser::from(list).flatten()).any(|number| number.abs() > MAX_NUMBER)
}

/// Whether this node is visible text. Editors leave empty text boxes and hidden layers in files, and those should
/// not cause an error.
fn shows_text(node: &roxmltree::Node) -> bool {
    let hidden = |node: roxmltree::Node| {
        node.attribute("display") == Some("none")
            || node.attribute("style").is_some_and(|style| style.replace(' ', "").contains("display:none"))
    };
    let written = |node: roxmltree::Node| node.is_text() && node.text().is_some_and(|text| !text.trim().is_empty());
    matches!(node.tag_name().name(), "text" | "flowRoot")
        && node.descendants().any(written)
        && !node.ancestors().any(hidden)
}

fn collect(group: &Group, outer: Affine, drawings: &mut Vec<Drawing>) {
    if group.opacity().get() == 0.0 {
        return;
    }
    let usvg::Transform { sx, ky, kx, sy, tx, ty } = group.transform();
    let transform = outer * Affine::new([sx, ky, kx, sy, tx, ty].map(f64::from));
    for node in group.children() {
        match node {
            Node::Group(inner) => collect(inner, transform, drawings),
            Node::Path(path) if path.is_visible() => {
                let fill = path.fill().filter(|fill| fill.opacity().get() > 0.0).map(|fill| match fill.rule() {
                    usvg::FillRule::NonZero => FillRule::NonZero,
                    usvg::FillRule::EvenOdd => FillRule::EvenOdd,
                });
                let stroked = path.stroke().is_some_and(|stroke| stroke.opacity().get() > 0.0);
                if stroked || fill.is_some() {
                    drawings.push(Drawing { path: transform * curves(path), fill, stroked });
                }
            }
            _ => {}
        }
    }
}

fn curves(path: &usvg::Path) -> BezPath {
    let mut curves = BezPath::new();
    for segment in path.data().segments() {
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

/// Whether this is a filled rectangle that covers the whole page. Exporters put one behind the artwork, and in a
/// filled shape it would hide everything else.
fn is_backdrop(drawing: &Drawing, page: Rect) -> bool {
    let bounds = drawing.path.bounding_box();
    !drawing.stroked
        && bounds.intersect(page).area() > 0.999 * page.area()
        && drawing.path.area().abs() > 0.999 * bounds.area()
}
