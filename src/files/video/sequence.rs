//! Numbered PNG frames.

use std::path::{Path, PathBuf};

use super::{Encoder, Format};
use crate::Result;
use crate::disk::Output;
use crate::files::picture;
use crate::render::Picture;

const DEFAULT_DIGITS: usize = 5;

/// `shot.png` gives `shot-00000.png` and on, and `shot%03d.png` gives `shot000.png`.
pub(super) struct Sequence {
    path: PathBuf,
    scene: String,
    frames: u64,
}

impl Sequence {
    pub(super) fn create(path: &Path, format: &Format) -> Result<Self> {
        let sequence = Self { path: path.to_owned(), scene: format.scene.clone(), frames: 0 };
        Output::create(&sequence.next_path())?;
        Ok(sequence)
    }

    fn next_path(&self) -> PathBuf {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let pattern = stem.split_once('%').and_then(|(before, rest)| {
            let (digits, after) = rest.split_once('d')?;
            let digits = if digits.is_empty() { 0 } else { digits.parse::<u8>().ok()? };
            Some((before.to_owned(), digits.into(), after))
        });
        let (before, digits, after) = pattern.unwrap_or((format!("{stem}-"), DEFAULT_DIGITS, ""));
        self.path.with_file_name(format!("{before}{:0digits$}{after}.png", self.frames))
    }
}

impl Encoder for Sequence {
    fn add(&mut self, frame: &Picture) -> Result<()> {
        picture::write(Output::create(&self.next_path())?, frame, &self.scene)?;
        self.frames += 1;
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
