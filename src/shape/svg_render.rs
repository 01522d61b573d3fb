//! Renders an SVG to pixels, within a bounded amount of memory.

use std::path::Path;

use resvg::tiny_skia::{Pixmap, Transform};
use usvg::{Group, ImageKind, Node, Tree};

use super::bitmap::{self, Bitmap};
use crate::{Error, Result};

const MAX_SIDE: f32 = 4096.0;
/// Each nested group with an opacity, a clip or a mask needs its own layer. This limits the pixels of all those layers.
const MAX_LAYER_PIXELS: f32 = 6e7;
/// The clear pixels around the artwork.
const MARGIN: f32 = 4.0;
/// The renderer clips curves in `f32`. With a point further away than this many pixels, it draws outside its buffer.
const MAX_REACH: f32 = 4e6;

/// What a part of the drawing asks of the renderer.
#[derive(Default)]
struct Demands {
    /// The greatest number of nested layers.
    layers: u32,
    /// The greatest coordinate of any path, in the units of the page.
    reach: f32,
}

/// Renders the part of the page that has artwork, at about this many `pixels`.
pub(super) fn render(path: &Path, tree: &Tree, pixels: f32) -> Result<Bitmap> {
    let blank = || Error::input(path.display(), "there is nothing visible in it");
    let Demands { layers, reach } = demands(path, tree.root())?;
    let page = tree.size().to_rect(0.0, 0.0).ok_or_else(blank)?;
    let artwork =
        tree.root().abs_layer_bounding_box().and_then(|all| all.to_rect().intersect(&page)).ok_or_else(blank)?;

    let pixels = pixels.min(MAX_LAYER_PIXELS / (layers + 1) as f32);
    let scale = (pixels / (artwork.width() * artwork.height())).sqrt();
    let scale = scale.min(MAX_SIDE / artwork.width().max(artwork.height()));
    // Enlarging an image would only blur its edges.
    let scale = image_resolution(tree.root()).map_or(scale, |resolution| scale.min(resolution));
    if reach * scale > MAX_REACH {
        let cause = format!("a shape reaches to {reach:e}, which is too far beyond the visible part to be drawn");
        return Err(Error::input(path.display(), cause));
    }

    let area =
        artwork.outset(MARGIN / scale, MARGIN / scale).and_then(|area| area.intersect(&page)).ok_or_else(blank)?;
    // A last pixel that is only partly on the page is left out, so that a backdrop stays opaque up to the border.
    let [width, height] = [area.width(), area.height()].map(|side| (scale * side + 1e-3) as u32);
    let mut pixmap = Pixmap::new(width, height).ok_or_else(blank)?;
    resvg::render(
        tree,
        Transform::from_scale(scale, scale).pre_translate(-area.left(), -area.top()),
        &mut pixmap.as_mut(),
    );
    let pixels: Vec<[u8; 4]> = pixmap.data().as_chunks().0.to_vec();
    if pixels.iter().all(|pixel| pixel[3] == 0) {
        return Err(blank());
    }
    Ok(Bitmap { width: width as usize, height: height as usize, pixels })
}

/// Also checks the size of every embedded image.
fn demands(path: &Path, group: &Group) -> Result<Demands> {
    let mut total = Demands::default();
    for node in group.children() {
        let mut inner = Vec::new();
        match node {
            Node::Group(group) => inner.push(demands(path, group)),
            Node::Path(shape) => total.reach = total.reach.max(reach(shape)),
            Node::Image(image) => {
                bitmap::check_size(path, image.size().width().ceil() as u32, image.size().height().ceil() as u32)?
            }
            Node::Text(_) => {}
        }
        // These are the contents of its clip, its mask and its patterns, which are drawn in a layer too.
        node.subroots(|root| {
            inner.push(demands(path, root).map(|found| Demands { layers: found.layers + 1, ..found }))
        });
        for found in inner {
            let Demands { layers, reach } = found?;
            total = Demands { layers: total.layers.max(layers), reach: total.reach.max(reach) };
        }
    }
    total.layers += u32::from(group.should_isolate());
    Ok(total)
}

fn reach(shape: &usvg::Path) -> f32 {
    let width = shape.stroke().map_or(0.0, |stroke| stroke.width().get());
    let bounds = shape.data().bounds().outset(width, width).and_then(|bounds| bounds.transform(shape.abs_transform()));
    let corners = |bounds: usvg::Rect| [bounds.left(), bounds.top(), bounds.right(), bounds.bottom()];
    bounds.map_or(f32::INFINITY, |bounds| corners(bounds).into_iter().map(f32::abs).fold(0.0, f32::max))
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
