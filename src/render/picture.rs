//! Frames on the host.

use crate::gpu::{Gpu, Readback, Recorder};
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

    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// Red, green, blue and alpha in sRGB, not premultiplied, row by row from the top.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }
}

/// A frame on its way to the host.
#[derive(Debug)]
pub(crate) struct Capture {
    pub(super) size: [u32; 2],
    pub(super) pitch: u32,
    pub(super) pixels: Readback<[u8; 4]>,
    /// Whether a renderer left part of it undrawn.
    pub(super) cut_short: Option<Readback<u32>>,
}

impl Capture {
    /// Starts an `Rgba8Unorm` texture with the `COPY_SRC` usage on its way to the host.
    pub(crate) fn of_texture(gpu: &Gpu, recorder: &mut Recorder<'_>, texture: &wgpu::Texture) -> Self {
        let size = [texture.width(), texture.height()];
        let pitch = super::accumulation::pitch_of(size[0]);
        let count = pitch as usize * size[1] as usize;
        let buffer = gpu.buffer("texture copy", 4 * count as u64);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * pitch), ..Default::default() };
        let target = wgpu::TexelCopyBufferInfo { buffer: buffer.raw(), layout };
        recorder.commands().copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
        Self { size, pitch, pixels: Readback::start(gpu, recorder, buffer.raw(), count), cut_short: None }
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.pixels.is_ready() && self.cut_short.as_ref().is_none_or(Readback::is_ready)
    }

    /// The picture. It blocks only if that has not arrived.
    pub(crate) fn wait(self, gpu: &Gpu) -> Result<Picture> {
        pollster::block_on(self.receive(gpu))
    }

    pub(crate) async fn receive(self, gpu: &Gpu) -> Result<Picture> {
        if let Some(cut_short) = self.cut_short
            && cut_short.receive(gpu).await? != [0]
        {
            return Err(Error::Device(
                "part of the picture was left undrawn, since it would have stalled this adapter. Use a smaller \
                 `view.links` or `view.size`"
                    .to_owned(),
            ));
        }
        let mut pixels = self.pixels.receive(gpu).await?;
        if self.pitch != self.size[0] {
            pixels =
                pixels.chunks(self.pitch as usize).flat_map(|row| &row[..self.size[0] as usize]).copied().collect();
        }
        Ok(Picture { size: self.size, pixels })
    }
}
