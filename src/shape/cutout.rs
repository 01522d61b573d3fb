//! The subject of a picture as coloured pixels, with its ground removed.

use std::fmt;
use std::path::Path;

use glam::Vec2;
use resvg::tiny_skia::{self, Mask, PathBuilder, Transform};

use super::bitmap::{self, Bitmap, Colour, IMAGE_MEBIBYTES, contrast};
use super::contour::FillRule;
use super::regions::MIN_EDGE_CONTRAST;
use super::svg::{self, SVG_MEBIBYTES};
use super::trace::{MIN_EVEN_SHARE, even_share};
use super::{Geometry, Shape, bounds};
use crate::io::{self, Files, IS_PLAYER};
use crate::keys::choices;
use crate::{Error, Result};

const CLEAR: Colour = [0; 4];
const WHITE: Colour = [255; 4];
/// A picture has a plain ground if at least this fraction of its border is one colour.
const MIN_PLAIN_BORDER: f64 = 0.9;
/// Two pixels are on either side of an edge if they differ by this much.
const MIN_TRACED_CONTRAST: u8 = 32;
/// Text and dots are drawn with about this many pixels, and with no side over the maximum.
const DRAWN_PIXELS: f32 = 1e6;
const MAX_DRAWN_SIDE: f32 = 4096.0;

choices! {
    /// What becomes of the ground of an opaque picture, which is the colour of its border.
    pub enum Ground {
        /// It is left out if the picture is a drawing on a plain colour. A photograph keeps it.
        Auto = "auto",
        /// It is part of the picture.
        Keep = "keep",
        /// It is left out.
        Drop = "drop",
    }
}

/// Pixels that are either opaque or clear. Every side of the bitmap touches an opaque one.
#[derive(Clone, PartialEq)]
pub(crate) struct Cutout(pub(super) Bitmap);

impl Cutout {
    /// Reads an image. It is an SVG if `is_svg` or its name says so.
    pub(crate) fn open(path: &Path, is_svg: bool, ground: Ground, files: &Files) -> Result<Self> {
        let bitmap = if IS_PLAYER {
            files.parse(path, IMAGE_MEBIBYTES, from_raw)?
        } else if is_svg || io::extension(path).starts_with("svg") {
            files.parse(path, SVG_MEBIBYTES, svg::render)?
        } else {
            files.parse(path, IMAGE_MEBIBYTES, |path, bytes| bitmap::decode(path, bytes, MAX_DRAWN_SIDE as u32))?
        };
        Self::from_bitmap(&path.display(), &bitmap, ground)
    }

    /// White letters. An empty `font` means the bundled one.
    pub(crate) fn text(text: &str, font: &str, files: &Files) -> Result<Self> {
        #[cfg(target_family = "wasm")]
        if IS_PLAYER {
            let drawn = from_raw(super::TEXT_PLACE.as_ref(), &io::browser::draw_text(text, font))?;
            return Self::from_bitmap(&super::TEXT_PLACE, &drawn, Ground::Keep);
        }
        let shape = Shape::text_with_files(text, Some(font).filter(|font| !font.is_empty()), files)?;
        let Geometry::Figures(figures) = &shape.geometry else { unreachable!("text has outlines") };
        let paths = figures.iter().filter_map(|figure| {
            let mut path = PathBuilder::new();
            for contour in &figure.contours {
                path.move_to(contour.0[0].x, contour.0[0].y);
                contour.0[1..].iter().for_each(|point| path.line_to(point.x, point.y));
                path.close();
            }
            Some((path.finish()?, figure.fill?))
        });
        Self::drawn(&super::TEXT_PLACE, [-shape.half_size, shape.half_size], paths)
    }

    /// White dots that are just large enough to join up. It takes quadratic time, so there should be a few thousand.
    pub(crate) fn dots(place: &dyn fmt::Display, points: &[Vec2]) -> Result<Self> {
        let gap = |point: &Vec2| {
            let squared = points.iter().map(|other| point.distance_squared(*other)).filter(|&squared| squared > 0.0);
            squared.fold(f32::INFINITY, f32::min).sqrt()
        };
        let mut gaps: Vec<_> = points.iter().step_by(8).map(gap).collect();
        gaps.sort_by(f32::total_cmp);
        let (low, high) = bounds(points.iter().copied());
        let radius = (1.5 * gaps.get(gaps.len() * 3 / 4).unwrap_or(&0.0)).max((high - low).max_element() / 1000.0);
        let discs = points.iter().filter_map(|point| PathBuilder::from_circle(point.x, point.y, radius));
        Self::drawn(place, [low - radius, high + radius], discs.map(|disc| (disc, FillRule::NonZero)))
    }

    /// Fills paths that have y up, and lie between two corners.
    fn drawn(
        place: &dyn fmt::Display,
        [low, high]: [Vec2; 2],
        paths: impl Iterator<Item = (tiny_skia::Path, FillRule)>,
    ) -> Result<Self> {
        let size = high - low;
        let scale = (DRAWN_PIXELS / size.element_product()).sqrt().min(MAX_DRAWN_SIDE / size.max_element());
        let [width, height] = (size * scale).ceil().as_uvec2().to_array();
        let mut mask = Mask::new(width, height).ok_or_else(|| nothing_visible(place))?;
        let transform = Transform::from_scale(scale, -scale).pre_translate(-low.x, -high.y);
        for (path, rule) in paths {
            let rule =
                if rule == FillRule::EvenOdd { tiny_skia::FillRule::EvenOdd } else { tiny_skia::FillRule::Winding };
            mask.fill_path(&path, rule, false, transform);
        }
        let pixels = mask.data().iter().map(|&alpha| if alpha > 0 { WHITE } else { CLEAR }).collect();
        Self::cropped(&Bitmap { width: width as usize, height: height as usize, pixels })
            .ok_or_else(|| nothing_visible(place))
    }

    fn from_bitmap(place: &dyn fmt::Display, bitmap: &Bitmap, ground: Ground) -> Result<Self> {
        let half_opacity = bitmap.half_opacity();
        let without = |ground: Option<Colour>| {
            let pixel = |(index, &[red, green, blue, alpha]): (usize, &Colour)| {
                let is_kept =
                    f32::from(alpha) >= half_opacity && ground.is_none_or(|ground| stands_out(bitmap, index, ground));
                let straight = |channel: u8| (255.0 * f32::from(channel) / f32::from(alpha)).round() as u8;
                if is_kept { [straight(red), straight(green), straight(blue), 255] } else { CLEAR }
            };
            Self::cropped(&Bitmap { pixels: bitmap.pixels.iter().enumerate().map(pixel).collect(), ..*bitmap })
        };
        // A picture of one colour is all ground, and is then kept whole.
        let subject = plain_ground(bitmap, ground).and_then(|ground| without(Some(ground)));
        subject.or_else(|| without(None)).ok_or_else(|| nothing_visible(place))
    }

    fn cropped(bitmap: &Bitmap) -> Option<Self> {
        let is_opaque = |pixel: &Colour| *pixel != CLEAR;
        let rows: Vec<_> = bitmap.pixels.chunks(bitmap.width).collect();
        let top = rows.iter().position(|row| row.iter().any(is_opaque))?;
        let bottom = rows.iter().rposition(|row| row.iter().any(is_opaque))?;
        let left = rows.iter().filter_map(|row| row.iter().position(is_opaque)).min()?;
        let right = rows.iter().filter_map(|row| row.iter().rposition(is_opaque)).max()?;
        let pixels = rows[top..=bottom].iter().flat_map(|row| &row[left..=right]).copied().collect();
        Some(Self(Bitmap { width: right - left + 1, height: bottom - top + 1, pixels }))
    }

    /// Only the pixels along its outline, and along the edges between its colours.
    pub(super) fn edges(&self) -> Self {
        let bitmap = &self.0;
        let pixel = |(index, &colour): (usize, &Colour)| {
            let differs =
                |other: usize| other == index || contrast(colour, bitmap.pixels[other]) >= MIN_TRACED_CONTRAST;
            if bitmap.neighbours(index).into_iter().any(differs) { colour } else { CLEAR }
        };
        Self(Bitmap { pixels: bitmap.pixels.iter().enumerate().map(pixel).collect(), ..*bitmap })
    }

    /// The width and the height, in pixels.
    pub(crate) fn size(&self) -> [u32; 2] {
        [self.0.width as u32, self.0.height as u32]
    }

    /// Row by row from the top.
    pub(crate) fn pixels(&self) -> &[[u8; 4]] {
        &self.0.pixels
    }

    /// The width and then the pixels, as a snapshot holds them.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&(self.0.width as u32).to_le_bytes(), self.0.pixels.as_flattened()].concat()
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::from_bitmap(&path.display(), &from_raw(path, bytes)?, Ground::Keep)
    }
}

impl fmt::Debug for Cutout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cutout({}x{})", self.0.width, self.0.height)
    }
}

fn nothing_visible(place: &dyn fmt::Display) -> Error {
    Error::input(place, "there is nothing visible in it")
}

/// Reads a width and then RGBA pixels that are not premultiplied.
fn from_raw(path: &Path, bytes: &[u8]) -> Result<Bitmap> {
    let parts =
        bytes.split_first_chunk().map(|(width, rest)| (u32::from_le_bytes(*width) as usize, rest.as_chunks().0));
    let whole_rows = parts.filter(|(width, pixels)| !pixels.is_empty() && pixels.len().is_multiple_of(*width));
    let (width, pixels) = whole_rows.ok_or_else(|| nothing_visible(&path.display()))?;
    let pixels: Vec<_> = pixels.iter().copied().map(bitmap::premultiplied).collect();
    Ok(Bitmap { width, height: pixels.len() / width, pixels })
}

/// The colour that is to be left out of an opaque picture, if there is one.
fn plain_ground(bitmap: &Bitmap, ground: Ground) -> Option<Colour> {
    if ground == Ground::Keep || bitmap.has_clear_ground() {
        return None;
    }
    let mut border: Vec<_> = bitmap.border().map(|index| bitmap.pixels[index]).collect();
    border.sort_unstable();
    let median = border[border.len() / 2];
    let alike = border.iter().filter(|&&pixel| contrast(pixel, median) < MIN_EDGE_CONTRAST).count();
    let is_plain = alike as f64 >= MIN_PLAIN_BORDER * border.len() as f64;
    (ground == Ground::Drop || (is_plain && even_share(bitmap) >= MIN_EVEN_SHARE)).then_some(median)
}

/// Whether a pixel is unlike the ground. Of the blended pixels along an edge, the half that is nearer the ground is not.
fn stands_out(bitmap: &Bitmap, index: usize, ground: Colour) -> bool {
    let difference = |index: usize| contrast(bitmap.pixels[index], ground);
    let greatest_near = bitmap.neighbours(index).map(difference).into_iter().fold(0, u8::max);
    difference(index) >= MIN_EDGE_CONTRAST.max(greatest_near / 2)
}
