//! Looping GIFs, with a palette for each frame.

use std::io::Write;
use std::path::Path;

use super::{Encoder, VideoOptions};
use crate::io::Output;
use crate::render::Picture;
use crate::{Error, Result};

/// The maximum frame rate of a GIF, in frames per second.
pub const MAX_GIF_FPS: f64 = 50.0;
/// The colour quantiser builds its palette from one pixel in this many.
const SAMPLE_INTERVAL: i32 = 10;

pub(super) struct Gif {
    output: Output,
    encoder: gif::Encoder<Vec<u8>>,
    fps: f64,
    frames: u32,
}

impl Gif {
    pub(super) fn create(path: &Path, options: &VideoOptions) -> Result<Self> {
        let fps = options.fps.unwrap_or(30.0);
        if fps > MAX_GIF_FPS {
            return Err(Error::input(
                path.display(),
                format!("a GIF plays at most {MAX_GIF_FPS} frames a second, not {fps}"),
            ));
        }
        let [width, height] = options.size.map(|side| side as u16);
        let mut encoder =
            gif::Encoder::new(Vec::new(), width, height, &[]).map_err(|error| encoding_error(path, error))?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(|error| encoding_error(path, error))?;
        Ok(Self { output: Output::create(path)?, encoder, fps, frames: 0 })
    }
}

fn encoding_error(path: &Path, error: impl ToString) -> Error {
    Error::io(path, std::io::Error::other(error.to_string()))
}

impl Encoder for Gif {
    fn add(&mut self, picture: &Picture) -> Result<()> {
        let [width, height] = picture.size().map(|side| side as u16);
        let mut frame = gif::Frame::from_rgba_speed(width, height, &mut picture.pixels().concat(), SAMPLE_INTERVAL);
        // Delays are in whole hundredths of a second. Rounding the start and the end of each frame keeps the
        // mean rate exact.
        let start_of = |frame: u32| (f64::from(frame) * 100.0 / self.fps).round();
        let start = start_of(self.frames);
        let end = start_of(self.frames + 1);
        frame.delay = (end - start) as u16;
        self.frames += 1;
        self.encoder.write_frame(&frame).map_err(|error| encoding_error(self.output.path(), error))?;
        let bytes = std::mem::take(self.encoder.get_mut());
        self.output.write(|file| file.write_all(&bytes))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let rest = self.encoder.into_inner().map_err(|error| encoding_error(self.output.path(), error))?;
        self.output.finish_with(&rest)
    }
}
