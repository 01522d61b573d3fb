//! Telling an image's subject from its background.

use std::io::Cursor;
use std::path::Path;

use glam::Vec2;
use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, ImageDecoder, ImageError, ImageReader};
use kurbo::{BezPath, Shape as _};

use super::Shape;
use super::contour::FillRule;
use super::draw::Drawing;
use super::marching::Levels;
use crate::text::grouped;
use crate::{Error, Result};

const MAX_PIXELS: u64 = 50_000_000;
pub(crate) const IMAGE_MEBIBYTES: u32 = 512;
/// Larger images are averaged down to this many pixels a side, which also calms their noise.
const TRACED_SIDE: u32 = 1024;
/// A speck has less than this many pixels, or this share of the area of the largest contour.
const SPECK_PIXELS: f64 = 2.0;
const SPECK_SHARE: f64 = 2e-4;

impl Shape {
    /// The silhouette in a PNG or a JPEG: what is opaque, or else what differs from the border.
    pub(crate) fn image(path: &Path, bytes: &[u8]) -> Result<Self> {
        let image = decode(path, bytes)?;
        let values = by_opacity(&image).unwrap_or_else(|| by_shade(&image));
        let levels = Levels { width: image.width() as usize, height: image.height() as usize, values };
        let loops: Vec<_> = levels.loops().iter().map(|corners| smoothed(corners)).collect();
        let largest = loops.iter().map(|path| path.area().abs()).fold(0.0, f64::max);
        let speck = SPECK_PIXELS.max(SPECK_SHARE * largest);
        let outline: BezPath = loops.into_iter().filter(|path| path.area().abs() >= speck).flatten().collect();
        if outline.is_empty() {
            return Err(Error::input(path.display(), "nothing in it stands out from the background"));
        }
        let drawing = Drawing { path: outline, fill: Some(FillRule::EvenOdd), stroked: false };
        Self::drawn(path.display().to_string(), &[drawing], None)
    }
}

fn decode(path: &Path, bytes: &[u8]) -> Result<GrayAlphaImage> {
    let refuse = |cause: String| Error::input(path.display(), cause);
    let unreadable = |error: ImageError| refuse(format!("this is not a readable PNG or JPEG: {error}"));
    let format = image::guess_format(bytes).map_err(unreadable)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(refuse(format!("it is {width} by {height}, and the limit is {} pixels", grouped(MAX_PIXELS))));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from(DynamicImage::from_decoder(decoder).map_err(unreadable)?.into_luma_alpha8());
    if width.max(height) > TRACED_SIDE {
        image = image.thumbnail(TRACED_SIDE, TRACED_SIDE);
    }
    image.apply_orientation(orientation);
    Ok(image.into_luma_alpha8())
}

/// Opacity above half of the greatest. None if under 1% is clear, as with a screenshot's rounded corners.
fn by_opacity(image: &GrayAlphaImage) -> Option<Vec<f32>> {
    let alphas = || image.pixels().map(|pixel| f32::from(pixel[1]));
    let half = alphas().fold(1.0, f32::max) / 2.0;
    let clear = alphas().filter(|&alpha| alpha < half).count();
    (clear * 100 >= alphas().len()).then(|| alphas().map(|alpha| alpha - half).collect())
}

/// Shade beyond the threshold, on the side that most of the border is not.
fn by_shade(image: &GrayAlphaImage) -> Vec<f32> {
    let threshold = otsu(image.pixels().map(|pixel| pixel[0]));
    let on_border = |x, y| x == 0 || y == 0 || x + 1 == image.width() || y + 1 == image.height();
    let border = image.enumerate_pixels().filter(|&(x, y, _)| on_border(x, y));
    let lightness: i64 = border.map(|(_, _, pixel)| if f32::from(pixel[0]) > threshold { 1 } else { -1 }).sum();
    let sign = if lightness >= 0 { -1.0 } else { 1.0 };
    image.pixels().map(|pixel| sign * (f32::from(pixel[0]) - threshold)).collect()
}

/// Splits the shades into the two classes furthest apart, by Otsu's measure. The threshold is halfway
/// between their means, which is the shade of a pixel that the edge cuts in half.
fn otsu(shades: impl Iterator<Item = u8>) -> f32 {
    let mut counts = [0.0; 256];
    shades.for_each(|shade| counts[usize::from(shade)] += 1.0);
    let weigh = |shades: std::ops::Range<usize>| {
        let count: f64 = counts[shades.clone()].iter().sum();
        (count, shades.map(|shade| shade as f64 * counts[shade]).sum::<f64>() / count.max(1.0))
    };
    let splits = (1..256).map(|cut| {
        let ((darks, dark), (lights, light)) = (weigh(0..cut), weigh(cut..256));
        (darks * lights * (light - dark).powi(2), dark.midpoint(light))
    });
    splits.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, threshold)| threshold as f32)
}

/// A closed path with y up. Each corner is eased towards its neighbours, to soften the steps of hard edges.
fn smoothed(corners: &[Vec2]) -> BezPath {
    let at = |index: usize| corners[index % corners.len()];
    let mut path = BezPath::new();
    for index in 0..corners.len() {
        let Vec2 { x, y } = (at(index) + 2.0 * at(index + 1) + at(index + 2)) / 4.0;
        if index == 0 { path.move_to((x, -y)) } else { path.line_to((x, -y)) }
    }
    path.close_path();
    path
}
