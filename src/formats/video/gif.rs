//! Looping GIFs, with a palette for each frame.

use std::io::Write;
use std::path::Path;

use super::{Encoder, Format};
use crate::io::Output;
use crate::render::Picture;
use crate::{Error, Result};

/// Browsers slow down frames that are shorter than two hundredths of a second.
pub(crate) const FASTEST_GIF: f64 = 50.0;
/// The quantiser learns from one pixel in this many.
const SAMPLING: i32 = 10;

pub(super) struct Gif {
    output: Output,
    encoder: gif::Encoder<Vec<u8>>,
    fps: f64,
    frames: u32,
}

impl Gif {
    pub(super) fn create(path: &Path, format: &Format) -> Result<Self> {
        let fps = format.fps.unwrap_or(30.0);
        if fps > FASTEST_GIF {
            return Err(Error::input(
                path.display(),
                format!("a GIF plays at most {FASTEST_GIF} frames a second, not {fps}"),
            ));
        }
        let [width, height] = format.size.map(|side| side as u16);
        let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[]).map_err(|error| failed(path, error))?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(|error| failed(path, error))?;
        Ok(Self { output: Output::create(path)?, encoder, fps, frames: 0 })
    }
}

fn failed(path: &Path, error: impl ToString) -> Error {
    Error::io(path, std::io::Error::other(error.to_string()))
}

impl Encoder for Gif {
    fn add(&mut self, picture: &Picture) -> Result<()> {
        let [width, height] = picture.size().map(|side| side as u16);
        let mut frame = gif::Frame::from_rgba_speed(width, height, &mut picture.pixels().concat(), SAMPLING);
        // Delays are whole hundredths, so they vary a little to keep the mean rate.
        let [start, end] = [0, 1].map(|next| (f64::from(self.frames + next) * 100.0 / self.fps).round());
        frame.delay = (end - start) as u16;
        self.frames += 1;
        self.encoder.write_frame(&frame).map_err(|error| failed(self.output.path(), error))?;
        let bytes = std::mem::take(self.encoder.get_mut());
        self.output.write(|file| file.write_all(&bytes))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let rest = self.encoder.into_inner().map_err(|error| failed(self.output.path(), error))?;
        self.output.finish_with(&rest)
    }
}
