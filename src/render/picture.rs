//! Frames on the host.

use crate::gpu::{Gpu, Readback};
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
    pub(super) cut_short: Readback<u32>,
}

impl Capture {
    pub(crate) fn has_arrived(&self) -> bool {
        self.pixels.has_arrived() && self.cut_short.has_arrived()
    }

    /// The picture. It blocks only if that has not arrived.
    pub(crate) fn wait(self, gpu: &Gpu) -> Result<Picture> {
        pollster::block_on(self.arrival(gpu))
    }

    pub(crate) async fn arrival(self, gpu: &Gpu) -> Result<Picture> {
        if self.cut_short.arrival(gpu).await? != [0] {
            return Err(Error::Device(
                "part of the picture was left undrawn, since it would have stalled this adapter. Use a smaller \
                 `view.links` or `view.size`"
                    .to_owned(),
            ));
        }
        let mut pixels = self.pixels.arrival(gpu).await?;
        if self.pitch != self.size[0] {
            pixels =
                pixels.chunks(self.pitch as usize).flat_map(|row| &row[..self.size[0] as usize]).copied().collect();
        }
        Ok(Picture { size: self.size, pixels })
    }
}
