//! The buffers for one picture size, and the passes that turn the accumulated particles into pixels.

use crate::gpu::{Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};
use crate::{Error, Result};

/// The most pixels along one side of a picture.
pub const MAX_SIDE: u32 = 16_384;
/// The bloom's coarsest level has about this many rows, so a glow is as wide at any size.
const COARSEST_ROWS: u32 = 24;

/// The size of one pixel of the canvas: four `u32` sums.
const CANVAS_BYTES: u64 = 16;

/// The most pixels that a picture can have on this device.
pub fn max_pixels(gpu: &Gpu) -> u64 {
    crate::gpu::max_binding_size(gpu.limits()) / CANVAS_BYTES
}

/// Returns `size` if it has at most `max_pixels` and can be drawn. Otherwise it is scaled down to fit.
pub fn size_within(size: [u32; 2], max_pixels: u64) -> [u32; 2] {
    let scale = (max_pixels as f64 / (f64::from(size[0]) * f64::from(size[1]))).sqrt().min(1.0);
    size.map(|side| ((f64::from(side) * scale) as u32).clamp(1, MAX_SIDE))
}

/// The row pitch in pixels of a buffer that is copied to or from a texture.
pub(super) fn pitch_of(width: u32) -> u32 {
    width.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT / 4)
}

shared_struct! {
    struct Level {
        size: glam::UVec2,
        source_size: glam::UVec2,
    }
}

/// An image in linear light, with four `f16` values for each pixel.
#[derive(Debug)]
struct Layer {
    size: [u32; 2],
    light: Buffer,
}

#[derive(Debug)]
pub(super) struct AccumulationBuffer {
    pub(super) size: [u32; 2],
    /// The row pitch of `pixels`, in pixels. It is aligned for a copy to a texture.
    pub(super) pitch: u32,
    /// The integer sums that the drawing kernels add to.
    pub(super) canvas: Buffer,
    /// The finished picture, in RGBA8.
    pub(super) pixels: Buffer,
    /// Frames alternate between two layers. Each frame reads the other layer for its trails. The current frame's
    /// passes are first.
    frame_passes: [FramePasses; 2],
    /// The passes that downsample the bloom pyramid from its first level, and then upsample it again.
    bloom: Vec<Dispatch>,
}

/// The passes that depend on which of the two layers a frame writes.
#[derive(Debug)]
struct FramePasses {
    gather: Dispatch,
    shrink: Dispatch,
    finish: Dispatch,
}

impl AccumulationBuffer {
    pub(super) fn new(gpu: &Gpu, view: &Buffer, size: [u32; 2]) -> Result<Self> {
        let [width, height] = size;
        if size.iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
            let cause = format!("each side of a picture must be from 1 to {MAX_SIDE}");
            return Err(Error::input(format!("{width}x{height}"), cause));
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
        let frame_passes = |past: &Layer, now: &Layer| {
            Ok::<_, Error>(FramePasses {
                gather: pass("light_gather", past, now)?,
                shrink: pass("bloom_shrink", now, &pyramid[0])?,
                finish: pass("pixels_finish", &pyramid[0], now)?,
            })
        };
        let even = layer(size);
        let odd = layer(size);
        let frame_passes = [frame_passes(&even, &odd)?, frame_passes(&odd, &even)?];
        Ok(Self { size, pitch, canvas, pixels, frame_passes, bloom })
    }

    /// Starts a new frame. Returns the dispatch that combines the canvas with the last frame's trails, and clears
    /// the canvas.
    pub(super) fn gather(&mut self) -> &Dispatch {
        self.frame_passes.swap(0, 1);
        &self.frame_passes[0].gather
    }

    /// The dispatches that add bloom to the current frame, if it `blooms`, and tone map it into `pixels`.
    pub(super) fn tone_map(&self, blooms: bool) -> impl Iterator<Item = &Dispatch> {
        let FramePasses { shrink, finish, .. } = &self.frame_passes[0];
        [shrink].into_iter().chain(&self.bloom).filter(move |_| blooms).chain([finish])
    }
}
