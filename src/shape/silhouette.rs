//! Separates an image's subject from its background, and traces its outline.

use std::io::Cursor;
use std::path::Path;

use glam::Vec2;
use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage, ImageDecoder, ImageError, ImageReader};
use kurbo::{BezPath, Shape as _};

use super::Shape;
use super::contour::FillRule;
use super::draw::Drawing;
use super::marching::ScalarGrid;
use crate::text::grouped;
use crate::{Error, Result};

const MAX_PIXELS: u64 = 50_000_000;
pub(crate) const IMAGE_MEBIBYTES: u32 = 512;
/// Larger images are scaled down to this many pixels on a side. The averaging also reduces their noise.
const TRACED_SIDE: u32 = 1024;
/// A contour is dropped as noise if its area is below this many pixels, or below this fraction of the largest
/// contour's.
const MIN_CONTOUR_PIXELS: f64 = 2.0;
const MIN_CONTOUR_SHARE: f64 = 2e-4;

impl Shape {
    /// Traces the silhouette in a PNG or a JPEG. The subject is the opaque area or, in an opaque image, the area
    /// that differs from the border. `name` is the file's name in error messages.
    pub fn image(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = name.as_ref();
        let image = decode(path, bytes)?;
        let values = levels_from_alpha(&image).unwrap_or_else(|| levels_from_brightness(&image));
        let levels = ScalarGrid { width: image.width() as usize, height: image.height() as usize, values };
        let loops: Vec<_> = levels.loops().iter().map(|corners| smoothed(corners)).collect();
        let largest = loops.iter().map(|path| path.area().abs()).fold(0.0, f64::max);
        let min_area = MIN_CONTOUR_PIXELS.max(MIN_CONTOUR_SHARE * largest);
        let outline: BezPath = loops.into_iter().filter(|path| path.area().abs() >= min_area).flatten().collect();
        if outline.is_empty() {
            return Err(Error::input(path.display(), "nothing in it stands out from the background"));
        }
        let drawing = Drawing { path: outline, fill: Some(FillRule::EvenOdd), stroked: false };
        Self::from_drawings(path.display().to_string(), &[drawing], None)
    }
}

fn decode(path: &Path, bytes: &[u8]) -> Result<GrayAlphaImage> {
    let input_error = |cause: String| Error::input(path.display(), cause);
    let unreadable = |error: ImageError| input_error(format!("this is not a readable PNG or JPEG: {error}"));
    let format = image::guess_format(bytes).map_err(unreadable)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if !(1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Err(input_error(format!("it is {width} by {height}, and the limit is {} pixels", grouped(MAX_PIXELS))));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from(DynamicImage::from_decoder(decoder).map_err(unreadable)?.into_luma_alpha8());
    if width.max(height) > TRACED_SIDE {
        image = image.thumbnail(TRACED_SIDE, TRACED_SIDE);
    }
    image.apply_orientation(orientation);
    Ok(image.into_luma_alpha8())
}

/// Returns each pixel's opacity minus half the maximum, so that the subject is positive. Returns `None` if under 1%
/// of the pixels are transparent, as in a screenshot with rounded corners.
fn levels_from_alpha(image: &GrayAlphaImage) -> Option<Vec<f32>> {
    let alphas = || image.pixels().map(|pixel| f32::from(pixel[1]));
    let half = alphas().fold(1.0, f32::max) / 2.0;
    let clear = alphas().filter(|&alpha| alpha < half).count();
    (clear * 100 >= alphas().len()).then(|| alphas().map(|alpha| alpha - half).collect())
}

/// Returns each pixel's signed difference from the brightness threshold. Most of the border is taken to be
/// background, and the sign is chosen so that it is negative.
fn levels_from_brightness(image: &GrayAlphaImage) -> Vec<f32> {
    let threshold = otsu(image.pixels().map(|pixel| pixel[0]));
    let on_border = |x, y| x == 0 || y == 0 || x + 1 == image.width() || y + 1 == image.height();
    let border = image.enumerate_pixels().filter(|&(x, y, _)| on_border(x, y));
    let lightness: i64 = border.map(|(_, _, pixel)| if f32::from(pixel[0]) > threshold { 1 } else { -1 }).sum();
    let sign = if lightness >= 0 { -1.0 } else { 1.0 };
    image.pixels().map(|pixel| sign * (f32::from(pixel[0]) - threshold)).collect()
}

/// Splits the grey levels into two classes by Otsu's method, and returns the level halfway between their means.
/// That is the level of a pixel that the subject's edge cuts in half.
fn otsu(shades: impl Iterator<Item = u8>) -> f32 {
    let mut counts = [0.0; 256];
    shades.for_each(|shade| counts[usize::from(shade)] += 1.0);
    let count_and_mean = |shades: std::ops::Range<usize>| {
        let count: f64 = counts[shades.clone()].iter().sum();
        (count, shades.map(|shade| shade as f64 * counts[shade]).sum::<f64>() / count.max(1.0))
    };
    let splits = (1..256).map(|cut| {
        let (dark_count, dark_mean) = count_and_mean(0..cut);
        let (light_count, light_mean) = count_and_mean(cut..256);
        (dark_count * light_count * (light_mean - dark_mean).powi(2), dark_mean.midpoint(light_mean))
    });
    splits.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, threshold)| threshold as f32)
}

/// Builds a closed path with y up. Each vertex is averaged with its neighbours, to smooth the staircase of a hard
/// edge.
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
