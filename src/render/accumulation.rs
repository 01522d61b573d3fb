//! The buffers of one picture size, and the passes that turn marks into pixels.

use crate::gpu::{Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};
use crate::{Error, Result};

/// The longest side of a picture.
pub(crate) const LONGEST_SIDE: u32 = 16_384;
/// The bloom's coarsest level has about this many rows, so a glow is as wide at any size.
const COARSEST_ROWS: u32 = 24;

/// For each pixel.
const CANVAS_BYTES: u64 = 16;

pub(crate) fn max_pixels(gpu: &Gpu) -> u64 {
    crate::gpu::largest_binding(gpu.limits()) / CANVAS_BYTES
}

/// `size`, or else the largest size of the same shape that has at most `max_pixels` and can be drawn.
pub(crate) fn size_within(size: [u32; 2], max_pixels: u64) -> [u32; 2] {
    let scale = (max_pixels as f64 / (f64::from(size[0]) * f64::from(size[1]))).sqrt().min(1.0);
    size.map(|side| ((f64::from(side) * scale) as u32).clamp(1, LONGEST_SIDE))
}

/// The pixels from one row to the next, in a buffer that is copied to or from a texture.
pub(super) fn pitch_of(width: u32) -> u32 {
    width.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT / 4)
}

shared_struct! {
    struct Level {
        size: glam::UVec2,
        source_size: glam::UVec2,
    }
}

/// A picture's worth of light, four halves to a pixel.
#[derive(Debug)]
struct Layer {
    size: [u32; 2],
    light: Buffer,
}

#[derive(Debug)]
pub(super) struct AccumulationBuffer {
    pub(super) size: [u32; 2],
    /// Pixels from one row of `pixels` to the next, as a copy to a texture needs them.
    pub(super) pitch: u32,
    pub(super) canvas: Buffer,
    pub(super) pixels: Buffer,
    /// Frames take turns between two layers, each reading the other's for its trails.
    turns: [Turn; 2],
    /// The pyramid below its first level, down and up again.
    bloom: Vec<Dispatch>,
}

#[derive(Debug)]
struct Turn {
    gather: Dispatch,
    shrink: Dispatch,
    finish: Dispatch,
}

impl AccumulationBuffer {
    pub(super) fn new(gpu: &Gpu, view: &Buffer, size: [u32; 2]) -> Result<Self> {
        let [width, height] = size;
        if size.iter().any(|side| !(1..=LONGEST_SIDE).contains(side)) {
            return Err(Error::input(
                format!("{width}x{height}"),
                format!("each side of a picture must be from 1 to {LONGEST_SIDE}"),
            ));
        }
        let area = |[width, height]: [u32; 2]| u64::from(width) * u64::from(height);
        gpu.check_count(area(size), max_pixels(gpu), "pixels")?;
        let pitch = pitch_of(width);
        let canvas = gpu.buffer("canvas", CANVAS_BYTES * area(size));
        let pixels = gpu.buffer("pixels", 4 * area([pitch, height]));

        let shader = Shader::new().with(wgsl!("render/view.wgsl")).with(wgsl!("render/tone_map.wgsl"));
        let pass = |entry, source: &Layer, target: &Layer| {
            let level = gpu.shared(Level { size: target.size.into(), source_size: source.size.into() });
            let layers = [("level", &level), ("source", &source.light), ("light", &target.light)];
            let bindings = [layers, [("view", view), ("canvas", &canvas), ("pixels", &pixels)]].concat();
            gpu.dispatch_over(&shader, entry, &bindings, target.size)
        };
        let layer = |size| Layer { size, light: gpu.buffer("light", 8 * area(size)) };
        let halved = |size: [u32; 2]| size.map(|side| side.div_ceil(2));
        let coarser = |size: &[u32; 2]| (size[1] >= 2 * COARSEST_ROWS).then(|| halved(*size));
        let pyramid: Vec<_> = std::iter::successors(Some(halved(size)), coarser).map(layer).collect();
        let down = pyramid.array_windows().map(|[fine, coarse]| pass("bloom_shrink", fine, coarse));
        let up = pyramid.array_windows().rev().map(|[fine, coarse]| pass("bloom_grow", coarse, fine));
        let bloom = down.chain(up).collect::<Result<_>>()?;
        let turn = |past: &Layer, now: &Layer| {
            Ok::<_, Error>(Turn {
                gather: pass("light_gather", past, now)?,
                shrink: pass("bloom_shrink", now, &pyramid[0])?,
                finish: pass("pixels_finish", &pyramid[0], now)?,
            })
        };
        let (even, odd) = (layer(size), layer(size));
        let turns = [turn(&even, &odd)?, turn(&odd, &even)?];
        Ok(Self { size, pitch, canvas, pixels, turns, bloom })
    }

    /// Takes a new frame's marks off the canvas, over the trails of the last.
    pub(super) fn gather(&mut self) -> &Dispatch {
        self.turns.swap(0, 1);
        &self.turns[0].gather
    }

    /// Turns the light that was last gathered into pixels.
    pub(super) fn tone_map(&self, blooms: bool) -> impl Iterator<Item = &Dispatch> {
        let Turn { shrink, finish, .. } = &self.turns[0];
        [shrink].into_iter().chain(&self.bloom).filter(move |_| blooms).chain([finish])
    }
}
