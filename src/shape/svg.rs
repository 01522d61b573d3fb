//! Reads an SVG as a browser shows it. Its paths are used if they are the whole picture. Otherwise it is rendered, and
//! the pixels are traced.

use std::io::Read;
use std::path::Path;

use resvg::tiny_skia::{Pixmap, Rect, Transform};
use usvg::{Group, ImageHrefResolver, ImageKind, Node, Options, Resolvers, Tree, roxmltree};

use super::bitmap::{self, Bitmap};
use super::{Shape, svg_paths};
use crate::stack::with_large_stack;
use crate::{Error, Result, io};

pub(crate) const SVG_MEBIBYTES: u32 = 32;
/// The limit on coordinates and sizes. A larger arc is split into more curves, so a huge one would exhaust the
/// memory.
const MAX_NUMBER: f64 = 1e12;
/// The size of a rendering, and the limit on each of its sides.
const RENDERED_PIXELS: f32 = 1.5e6;
const MAX_RENDERED_SIDE: f32 = 4096.0;
/// Each nested group with an opacity, a clip or a mask needs its own layer. This limits the pixels of all those layers.
const MAX_LAYER_PIXELS: f32 = 6e7;
/// The clear pixels around the artwork in a rendering.
const MARGIN: f32 = 4.0;

impl Shape {
    /// Reads the contents of an SVG file. `name` is the file's name in error messages.
    pub fn svg(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        Self::svg_at(name.as_ref(), bytes, RENDERED_PIXELS)
    }

    /// Like [`svg`](Self::svg). If the file must be rendered, that has about this many `pixels`.
    pub(crate) fn svg_at(path: &Path, bytes: &[u8], pixels: f32) -> Result<Self> {
        with_large_stack(|| Self::read_svg(path, bytes, pixels))
    }

    fn read_svg(path: &Path, bytes: &[u8], pixels: f32) -> Result<Self> {
        let tree = parse(path, &source(path, bytes)?)?;
        let place = path.display().to_string();
        if let Some(drawings) = svg_paths::drawings(&tree) {
            return Self::from_drawings(place, &drawings, None).map(Self::without_overlaps);
        }
        let depth = inspect(path, tree.root())?;
        let rendering = render(&tree, pixels.min(MAX_LAYER_PIXELS / (depth + 1) as f32));
        let bitmap = rendering.ok_or_else(|| Error::input(&place, "there is nothing visible in it"))?;
        // Artwork that leaves no room for a margin has a backdrop, which is then the ground.
        let has_clear_ground = bitmap.has_clear_ground() || bitmap.border().all(|index| bitmap.pixels[index][3] == 0);
        Self::from_bitmap(place, &bitmap, has_clear_ground)
    }
}

/// Checks the size of every embedded image, and returns the greatest number of nested layers.
fn inspect(path: &Path, group: &Group) -> Result<u32> {
    let mut depth = 0;
    for node in group.children() {
        match node {
            Node::Group(inner) => depth = depth.max(inspect(path, inner)?),
            Node::Image(image) => {
                bitmap::check_size(path, image.size().width().ceil() as u32, image.size().height().ceil() as u32)?
            }
            _ => {}
        }
        // These are the contents of its clip, its mask and its patterns.
        let mut subroots = Vec::new();
        node.subroots(|root| subroots.push(inspect(path, root)));
        for subroot in subroots {
            depth = depth.max(subroot? + 1);
        }
    }
    Ok(depth + u32::from(group.should_isolate()))
}

/// If a group has only raster images, the most pixels that any of them has in a unit of the page.
fn image_resolution(group: &Group) -> Option<f32> {
    let resolution = |node: &Node| match node {
        Node::Group(inner) => image_resolution(inner),
        Node::Image(image) if !matches!(image.kind(), ImageKind::SVG(_)) => {
            Some(image.abs_transform().get_scale().0.recip())
        }
        _ => None,
    };
    group.children().iter().map(resolution).reduce(|a, b| Some(a?.max(b?)))?
}

/// Renders the part of the page that has artwork, at about this many `pixels`.
fn render(tree: &Tree, pixels: f32) -> Option<Bitmap> {
    let page = tree.size().to_rect(0.0, 0.0)?;
    let artwork = tree.root().abs_layer_bounding_box()?.to_rect().intersect(&page)?;
    let scale = (pixels / (artwork.width() * artwork.height()))
        .sqrt()
        .min(MAX_RENDERED_SIDE / artwork.width().max(artwork.height()));
    // Enlarging an image would only blur its edges.
    let scale = image_resolution(tree.root()).map_or(scale, |resolution| scale.min(resolution));
    let area: Rect = artwork.outset(MARGIN / scale, MARGIN / scale)?.intersect(&page)?;
    let mut pixmap = Pixmap::new((scale * area.width() + 1e-3) as u32, (scale * area.height() + 1e-3) as u32)?;
    resvg::render(
        tree,
        Transform::from_scale(scale, scale).pre_translate(-area.left(), -area.top()),
        &mut pixmap.as_mut(),
    );
    let pixels: Vec<[u8; 4]> = pixmap.data().as_chunks().0.to_vec();
    let is_visible = pixels.iter().any(|pixel| pixel[3] > 0);
    is_visible.then_some(Bitmap { width: pixmap.width() as usize, height: pixmap.height() as usize, pixels })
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
    // Embedded images are read. The default resolver would also open whatever file an <image> names.
    let name = path.display().to_string();
    let refuse_link =
        move |link: &str| log::warn!("{name}: the linked image `{link}` is left out; embed it in the editor");
    let image_href = ImageHrefResolver {
        resolve_data: ImageHrefResolver::default_data_resolver(),
        resolve_string: Box::new(move |link, _, _| {
            refuse_link(link);
            None
        }),
    };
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
