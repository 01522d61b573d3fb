//! Frames that have been read back to the CPU.

use crate::gpu::{Buffer, Gpu, Pending, Readback, Recorder};
use crate::{Error, Result};

/// A finished frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    size: [u32; 2],
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub(crate) fn new(size: [u32; 2], pixels: Vec<[u8; 4]>) -> Self {
        Self { size, pixels }
    }

    /// Requests a readback of your own texture. It must be `Rgba8Unorm` or `Rgba8UnormSrgb`, and have the
    /// `COPY_SRC` usage.
    pub fn request(gpu: &Gpu, recorder: &mut Recorder<'_>, texture: &wgpu::Texture) -> Result<Pending<Self>> {
        let is_rgba = texture.format().remove_srgb_suffix() == wgpu::TextureFormat::Rgba8Unorm;
        if !is_rgba || !texture.usage().contains(wgpu::TextureUsages::COPY_SRC) {
            return Err(Error::input("texture", "it must be Rgba8Unorm, and have the COPY_SRC usage"));
        }
        let size = [texture.width(), texture.height()];
        let pitch = super::accumulation::pitch_of(size[0]);
        let count = u64::from(pitch) * u64::from(size[1]);
        gpu.check_fits(count, 4, "pixels")?;
        let buffer = gpu.buffer("texture copy", 4 * count);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * pitch), ..Default::default() };
        let target = wgpu::TexelCopyBufferInfo { buffer: buffer.raw(), layout };
        let extent = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
        recorder.commands().copy_texture_to_buffer(texture.as_image_copy(), target, extent);
        Ok(request_pixels(gpu, recorder, &buffer, size, pitch))
    }

    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Red, green, blue and alpha in sRGB, not premultiplied, row by row from the top.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }
}

/// Requests a readback of a picture from a buffer whose rows are `pitch` pixels apart.
pub(super) fn request_pixels(
    gpu: &Gpu,
    recorder: &mut Recorder<'_>,
    buffer: &Buffer,
    size: [u32; 2],
    pitch: u32,
) -> Pending<Picture> {
    let [width, height] = size.map(|side| side as usize);
    let pitch = pitch as usize;
    Readback::<[u8; 4]>::start(gpu, recorder, buffer.raw(), pitch * height).pending().map(move |mut pixels| {
        if pitch != width {
            pixels = pixels.chunks(pitch).flat_map(|row| &row[..width]).copied().collect();
        }
        Picture { size, pixels }
    })
}
