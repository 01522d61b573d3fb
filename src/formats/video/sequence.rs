//! Numbered PNG frames.

use std::path::{Path, PathBuf};

use super::{Encoder, VideoOptions};
use crate::Result;
use crate::formats::picture;
use crate::io::Output;
use crate::render::Picture;

const DEFAULT_DIGITS: usize = 5;

/// The path of one frame. For frame 0, `shot.png` gives `shot-00000.png`, and `shot%03d.png` gives `shot000.png`.
pub(crate) fn frame_path(path: &Path, frame: u64) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let pattern = stem.split_once('%').and_then(|(before, rest)| {
        let (digits, after) = rest.split_once('d')?;
        let digits = if digits.is_empty() { 0 } else { digits.parse::<u8>().ok()? };
        Some((before.to_owned(), digits.into(), after))
    });
    let (before, digits, after) = pattern.unwrap_or((format!("{stem}-"), DEFAULT_DIGITS, ""));
    path.with_file_name(format!("{before}{frame:0digits$}{after}.png"))
}

pub(super) struct Sequence {
    path: PathBuf,
    scene: String,
    next: u64,
}

impl Sequence {
    pub(super) fn create(path: &Path, options: &VideoOptions) -> Result<Self> {
        // Check now that the first frame can be written. Dropping the output leaves no file.
        Output::create(&frame_path(path, options.first_frame))?;
        Ok(Self { path: path.to_owned(), scene: options.scene.clone(), next: options.first_frame })
    }
}

impl Encoder for Sequence {
    fn add(&mut self, frame: &Picture) -> Result<()> {
        picture::write(Output::create(&frame_path(&self.path, self.next))?, frame, &self.scene)?;
        self.next += 1;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
