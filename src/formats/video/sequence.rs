//! Numbered PNG frames.

use std::path::{Path, PathBuf};

use super::{Encoder, Format};
use crate::Result;
use crate::formats::picture;
use crate::io::Output;
use crate::render::Picture;

const DEFAULT_DIGITS: usize = 5;

/// `shot.png` gives `shot-00000.png` and on, and `shot%03d.png` gives `shot000.png`.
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
    pub(super) fn create(path: &Path, format: &Format) -> Result<Self> {
        Output::create(&frame_path(path, format.first_frame))?;
        Ok(Self { path: path.to_owned(), scene: format.scene.clone(), next: format.first_frame })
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
