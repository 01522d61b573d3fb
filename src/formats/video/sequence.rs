//! Numbered PNG frames.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Encoder, VideoOptions};
use crate::Result;
use crate::formats::picture;
use crate::io::{self, Guard, Output};
use crate::render::Picture;

const DEFAULT_DIGITS: usize = 5;

/// The path of one frame. For frame 0, `shot.png` gives `shot-00000.png`, and `shot%03d.png` gives `shot000.png`.
pub(crate) fn frame_path(path: &Path, frame: u64) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let pattern = stem.match_indices('%').find_map(|(at, _)| {
        let (digits, after) = stem[at + 1..].split_once('d')?;
        // In `50%done`, the d starts a word.
        let is_word = !digits.starts_with('0') && after.starts_with(char::is_alphabetic);
        let is_width = digits.bytes().all(|byte| byte.is_ascii_digit());
        let digits = if digits.is_empty() { 0 } else { digits.parse::<u8>().ok()? };
        (is_width && !is_word).then(|| (stem[..at].to_owned(), digits.into(), after))
    });
    let (before, digits, after) = pattern.unwrap_or((format!("{stem}-"), DEFAULT_DIGITS, ""));
    path.with_file_name(format!("{before}{frame:0digits$}{after}.{}", io::extension(path)))
}

/// Adds the frames that could clash to `guard`: those that exist already, and those that other outputs name.
pub(crate) fn guard_frames(pattern: &Path, guard: &mut Guard) -> Result<()> {
    let existing = io::folder_of(pattern).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let names: BTreeSet<_> =
        existing.chain(guard.outputs().to_vec()).filter_map(|path| Some(path.file_name()?.to_owned())).collect();
    // The first two frames' names differ in the last digit of the number.
    let [zero, one] =
        [0, 1].map(|frame| frame_path(pattern, frame).file_name().unwrap_or_default().to_string_lossy().into_owned());
    let after_number = zero.bytes().rev().zip(one.bytes().rev()).take_while(|(a, b)| a == b).count();
    for name in names {
        let text = name.to_string_lossy();
        let Some(up_to_number) = text.get(..text.len().saturating_sub(after_number)) else { continue };
        let tails =
            (1..=up_to_number.len().min(19)).filter_map(|length| up_to_number.get(up_to_number.len() - length..));
        let mut frames = tails.filter_map(|digits| digits.parse().ok()).map(|frame| frame_path(pattern, frame));
        if let Some(frame) = frames.find(|frame| frame.file_name() == Some(&name)) {
            guard.add(&frame)?;
        }
    }
    Ok(())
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
