//! Reads an SVG as a browser shows it. Its paths are used if they are the whole picture. Otherwise it is rendered, and
//! the pixels are traced.

use std::io::Read;
use std::path::Path;

use usvg::{ImageHrefResolver, Options, Resolvers, Tree, roxmltree};

use super::bitmap::Bitmap;
use super::{Shape, svg_paths, svg_render};
use crate::stack::with_large_stack;
use crate::{Error, Result, io};

pub(crate) const SVG_MEBIBYTES: u32 = 32;
/// The limit on coordinates and sizes. A larger arc is split into more curves, so a huge one would exhaust the
/// memory.
const MAX_NUMBER: f64 = 1e12;
/// The size of a rendering.
const RENDERED_PIXELS: f32 = 1.5e6;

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
        let bitmap = svg_render::render(path, &tree, pixels)?;
        // Artwork that leaves no room for a margin has a backdrop, which is then the ground.
        let has_clear_ground = bitmap.has_clear_ground() || bitmap.border().all(|index| bitmap.pixels[index][3] == 0);
        Self::from_bitmap(place, &bitmap, has_clear_ground)
    }
}

/// Renders the contents of an SVG file.
pub(super) fn render(path: &Path, bytes: &[u8]) -> Result<Bitmap> {
    with_large_stack(|| svg_render::render(path, &parse(path, &source(path, bytes)?)?, RENDERED_PIXELS))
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
