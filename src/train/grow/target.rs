//! The picture that an organism is to grow into, and how like it an organism is.

use std::path::Path;

use glam::{DVec2, Vec2, Vec4};

use crate::Result;
use crate::gpu::shared_struct;
use crate::io::Files;
use crate::shape::{Cutout, Ground};

/// How far the picture and the canvas reach along an axis, from the picture's centroid.
const PICTURE_REACH: f32 = 0.95;
const CANVAS_REACH: f32 = 1.15;
/// The standard deviation of a dot, in the distances between evenly spread particles.
const BLUR: f32 = 0.7;
/// As in `wgsl/train/splat.wgsl`.
const DOT_REACH: f32 = 4.0;
/// The picture is sampled at about this many places.
const SAMPLES: f32 = 250_000.0;

shared_struct! {
    /// `Canvas` in `wgsl/train/splat.wgsl`, which describes the fields.
    pub(super) struct Canvas {
        side: u32,
        reach: f32,
        blur: f32,
        peak: f32,
    }
}

/// A picture to grow. A transparent or plain ground is left out.
#[derive(Clone, Debug)]
pub struct GrowTarget(Cutout);

/// How like its picture an organism is, with both blurred alike.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Likeness {
    /// The peak signal-to-noise ratio of the colours, in decibels.
    pub psnr: f64,
    /// The area that both cover, over the area that either covers.
    pub overlap: f64,
}

impl GrowTarget {
    /// A PNG, JPEG, WebP, GIF or SVG file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Cutout::open(path.as_ref(), false, Ground::Auto, &Files::default()).map(Self)
    }

    /// White letters, in an installed font or a font file. By default, DejaVu Sans.
    pub fn text(text: &str, font: Option<&str>) -> Result<Self> {
        Cutout::text(text, font.unwrap_or_default(), &Files::default()).map(Self)
    }

    /// The canvas for an organism of this many particles, and the picture on it.
    pub(super) fn splat(&self, particles: u32) -> (Canvas, Vec<Vec4>) {
        let [width, height] = self.0.size();
        let size = glam::uvec2(width, height).as_vec2();
        let stride = (size.element_product() / SAMPLES).sqrt();
        let counts = (size / stride).ceil().as_uvec2();
        let sample = |index: u32| {
            let pixel = ((glam::uvec2(index % counts.x, index / counts.x).as_vec2() + 0.5) * stride).min(size - 0.5);
            let colour = self.0.pixels()[(pixel.y as u32 * width + pixel.x as u32) as usize];
            (colour[3] > 0)
                .then(|| (pixel * Vec2::new(1.0, -1.0), Vec4::from(colour.map(f32::from)).with_w(255.0) / 255.0))
        };
        let mut samples: Vec<_> = (0..counts.element_product()).filter_map(sample).collect();
        let centroid =
            (samples.iter().map(|(place, _)| place.as_dvec2()).sum::<DVec2>() / samples.len() as f64).as_vec2();
        let reach = samples.iter().map(|(place, _)| (*place - centroid).abs().max_element()).fold(stride, f32::max);
        samples.iter_mut().for_each(|(place, _)| *place = (*place - centroid) * PICTURE_REACH / reach);
        let area = samples.len().max(1) as f32 * (stride * PICTURE_REACH / reach).powi(2);

        let side = (4.0 * (particles as f32).sqrt()) as u32;
        let pixel_width = 2.0 * CANVAS_REACH / side as f32;
        let blur = (BLUR * (area / particles as f32).sqrt()).max(0.8 * pixel_width);
        let peak = area / particles as f32 / (std::f32::consts::TAU * blur * blur);
        let canvas = Canvas { side, reach: CANVAS_REACH, blur, peak };
        let share = particles as f32 / samples.len() as f32;
        (canvas, canvas.splat(samples.into_iter().map(|(place, paint)| (place, share * paint))))
    }
}

impl Canvas {
    pub(super) fn variance(&self) -> f32 {
        self.blur * self.blur
    }

    /// Calls `visit` with each pixel that a dot covers, the offset from that pixel to the dot, and the dot's density there.
    pub(super) fn for_each_pixel(&self, place: Vec2, mut visit: impl FnMut(usize, Vec2, f32)) {
        let pixel_width = 2.0 * self.reach / self.side as f32;
        let [low, high] =
            [-DOT_REACH, DOT_REACH].map(|reach| ((place + self.reach + reach * self.blur) / pixel_width).as_uvec2());
        for y in low.y..self.side.min(high.y.saturating_add(1)) {
            for x in low.x..self.side.min(high.x.saturating_add(1)) {
                let offset = place + self.reach - (glam::uvec2(x, y).as_vec2() + 0.5) * pixel_width;
                let squared = offset.length_squared() / self.variance();
                if squared < DOT_REACH * DOT_REACH {
                    visit((y * self.side + x) as usize, offset, self.peak * (-0.5 * squared).exp());
                }
            }
        }
    }

    /// Draws a dot of paint at each place.
    pub(super) fn splat(&self, dots: impl Iterator<Item = (Vec2, Vec4)>) -> Vec<Vec4> {
        let mut pixels = vec![Vec4::ZERO; (self.side * self.side) as usize];
        for (place, paint) in dots {
            self.for_each_pixel(place, |pixel, _, density| pixels[pixel] += density * paint);
        }
        pixels
    }
}

impl Likeness {
    /// Compares the splats of several organisms with the picture.
    pub(super) fn of(splats: &[Vec4], picture: &[Vec4]) -> Self {
        let (mut squares, mut both, mut either) = (0.0, 0.0, 0.0);
        for (drawn, wanted) in splats.iter().zip(picture.iter().cycle()) {
            squares += f64::from((*drawn - *wanted).truncate().length_squared());
            both += f64::from(drawn[3] > 0.5 && wanted[3] > 0.5);
            either += f64::from(drawn[3] > 0.5 || wanted[3] > 0.5);
        }
        Self { psnr: -10.0 * (squares / (3 * splats.len()) as f64).log10(), overlap: both / f64::max(either, 1.0) }
    }
}
