//! Pixels to be traced, and the image files that they come from.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};

use super::Shape;
use crate::text::grouped;
use crate::{Error, Result};

const MAX_PIXELS: u64 = 50_000_000;
pub(crate) const IMAGE_MEBIBYTES: u32 = 512;
/// Larger images are scaled down to this many pixels on a side. The averaging also reduces their noise.
const TRACED_SIDE: u32 = 1024;

/// Red, green, blue and alpha. The colour is premultiplied, so all clear pixels are alike.
pub(super) type Colour = [u8; 4];

/// The largest difference in any channel.
pub(super) fn contrast(a: Colour, b: Colour) -> u8 {
    (0..4).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max)
}

pub(super) fn premultiplied([red, green, blue, alpha]: [u8; 4]) -> Colour {
    let scaled = |channel: u8| ((u32::from(channel) * u32::from(alpha) + 127) / 255) as u8;
    [scaled(red), scaled(green), scaled(blue), alpha]
}

/// An image with at least one pixel. A pixel's index counts row by row from the top.
#[derive(Clone, PartialEq)]
pub(super) struct Bitmap {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) pixels: Vec<Colour>,
}

impl Bitmap {
    /// The indices of the pixels to the left, to the right, above and below. At an edge, the pixel itself stands in.
    pub(super) fn neighbours(&self, index: usize) -> [usize; 4] {
        let x = index % self.width;
        let y = index / self.width;
        [
            index - usize::from(x > 0),
            index + usize::from(x + 1 < self.width),
            index - self.width * usize::from(y > 0),
            index + self.width * usize::from(y + 1 < self.height),
        ]
    }

    /// The indices of the pixels along the edges.
    pub(super) fn border(&self) -> impl Iterator<Item = usize> {
        (0..self.pixels.len()).filter(|&index| self.neighbours(index).contains(&index))
    }

    /// Half of the greatest opacity.
    pub(super) fn half_opacity(&self) -> f32 {
        self.pixels.iter().map(|pixel| f32::from(pixel[3])).fold(1.0, f32::max) / 2.0
    }

    /// Whether at least 1% of the pixels are clear. A screenshot with rounded corners has fewer.
    pub(super) fn has_clear_ground(&self) -> bool {
        let half = self.half_opacity();
        100 * self.pixels.iter().filter(|pixel| f32::from(pixel[3]) < half).count() >= self.pixels.len()
    }
}

impl Shape {
    /// Traces the contents of a PNG, JPEG, WebP or GIF file. The subject is what differs from the clear ground or,
    /// in an opaque image, from the border. `name` is the file's name in error messages.
    pub fn image(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = name.as_ref();
        let bitmap = decode(path, bytes, TRACED_SIDE)?;
        Self::from_bitmap(path.display().to_string(), &bitmap, bitmap.has_clear_ground())
    }
}

/// Fails if an image is too large to decode.
pub(super) fn check_size(path: &Path, width: u32, height: u32) -> Result<()> {
    if (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))) {
        return Ok(());
    }
    let cause = format!("an image is {width} by {height}, and the limit is {} pixels", grouped(MAX_PIXELS));
    Err(Error::input(path.display(), cause))
}

/// The image is scaled down to the pixels of a square of [`TRACED_SIDE`], and to at most `max_side` on a side.
pub(super) fn decode(path: &Path, bytes: &[u8], max_side: u32) -> Result<Bitmap> {
    let unreadable = |error: ImageError| {
        Error::input(path.display(), format!("this is not a readable PNG, JPEG, WebP or GIF: {error}"))
    };
    let format = image::guess_format(bytes).map_err(unreadable)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    check_size(path, width, height)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(unreadable)?.into_rgba8();
    // This comes before the scaling, which would otherwise mix in the hidden colours of clear pixels.
    for pixel in pixels.pixels_mut() {
        pixel.0 = premultiplied(pixel.0);
    }
    let mut image = DynamicImage::from(pixels);
    let elongation = f64::from(width.max(height)) / f64::from(width.min(height));
    let side = max_side.min((f64::from(TRACED_SIDE) * elongation.sqrt()) as u32);
    if width.max(height) > side {
        image = image.thumbnail(side, side);
    }
    image.apply_orientation(orientation);
    let image = image.into_rgba8();
    let pixels = image.pixels().map(|pixel| pixel.0).collect();
    Ok(Bitmap { width: image.width() as usize, height: image.height() as usize, pixels })
}
