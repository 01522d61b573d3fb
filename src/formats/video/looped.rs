//! Makes a video whose end joins its start.
//!
//! The first frames are held back. Over as many frames at the end, the video fades into them. So the last frame is
//! the one that came just before the first.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::Encoder;
use crate::render::Picture;
use crate::{Error, Result};

/// The frames of a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    length: u64,
    fade: u64,
}

impl Loop {
    /// The fade takes a second, or a third of a short loop.
    pub(crate) fn new(seconds: f64, fps: f64) -> Self {
        let length = (seconds * fps).round().max(1.0) as u64;
        Self { length, fade: (length / 3).min(fps.round() as u64).max(1) }
    }

    /// The number of frames that it is made from.
    pub(crate) fn source_frames(self) -> u64 {
        self.length + self.fade
    }
}

pub(super) struct Looped {
    inner: Box<dyn Encoder>,
    frames: Loop,
    path: PathBuf,
    /// The pixels of the first frames, which could be too many for memory.
    held: File,
    received: u64,
}

impl Looped {
    pub(super) fn new(inner: Box<dyn Encoder>, frames: Loop, path: &Path) -> Result<Self> {
        let held = tempfile::tempfile().map_err(|error| Error::io(path, error))?;
        Ok(Self { inner, frames, path: path.to_owned(), held, received: 0 })
    }
}

impl Encoder for Looped {
    fn add(&mut self, picture: &Picture) -> Result<()> {
        let failed = |error| Error::io(&self.path, error);
        let Loop { length, fade } = self.frames;
        let index = self.received;
        self.received += 1;
        if index < fade {
            return self.held.write_all(picture.pixels().as_flattened()).map_err(failed);
        }
        if index < length {
            return self.inner.add(picture);
        }
        if index == length {
            self.held.rewind().map_err(failed)?;
        }
        if index >= length + fade {
            return Ok(());
        }
        let mut pixels = vec![[0; 4]; picture.pixels().len()];
        self.held.read_exact(pixels.as_flattened_mut()).map_err(failed)?;
        let share = (index - length + 1) as f32 / (fade + 1) as f32;
        pixels.iter_mut().zip(picture.pixels()).for_each(|(early, late)| *early = mixed(*late, *early, share));
        self.inner.add(&Picture::new(picture.size(), pixels))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.inner.finish()
    }
}

/// Interpolates two pixels. Each colour counts in proportion to its alpha.
fn mixed(from: [u8; 4], to: [u8; 4], share: f32) -> [u8; 4] {
    let weights = [f32::from(from[3]) * (1.0 - share), f32::from(to[3]) * share];
    let alpha = weights[0] + weights[1];
    let channel = |index: usize| (f32::from(from[index]) * weights[0] + f32::from(to[index]) * weights[1]) / alpha;
    [channel(0), channel(1), channel(2), alpha].map(|value| value.round() as u8)
}
