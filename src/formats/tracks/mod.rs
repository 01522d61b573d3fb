//! Track files, which hold each particle's position in each frame.
//!
//! Reading a tracker's export has three stages. `layout` works out what the columns mean. `detections` collects the
//! rows, and arranges them by frame and by track. `lost` then finds positions that only stand for a lost animal.

mod choice;
mod detections;
mod folder;
mod frames;
mod layout;
mod lost;
mod names;
mod write;

use std::path::Path;

pub use choice::TrackColumns;
use detections::Detections;
pub(crate) use folder::from_files;
use glam::DVec3;
pub(crate) use write::{TrackedIds, Tracks, to_bytes};

use super::npy;
use crate::io::{self, Files};
use crate::rule::replay::Recording;
use crate::text::counted;
use crate::{Error, Result};

/// Within this many of its usual steps from the origin, float32 holds a position to a ten-thousandth of a step.
const MAX_STEPS_FROM_ORIGIN: f64 = 1000.0;

/// A recording, and what was found out while reading it.
#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub(crate) recording: Recording,
    /// The number of the file's frames from one frame of the recording to the next.
    pub(crate) stride: f64,
    /// The frames per unit of time, if the file states that or has a column of times.
    pub(crate) stated_fps: Option<f64>,
    /// Which columns were taken, and each thing that was left out or changed.
    pub(crate) notes: Vec<String>,
}

impl Import {
    /// Makes the recording 2D if it has a `z` that is only each track's height.
    pub(crate) fn drop_constant_height(&mut self) {
        let recording = &mut self.recording;
        let mut steps = recording.positions.iter().zip(&recording.positions[recording.particles..]);
        // A comparison with a gap is false, so gaps do not count as changes.
        if recording.axes == 3 && !steps.any(|(now, next)| (next.z - now.z).abs() > 0.0) {
            recording.axes = 2;
            recording
                .positions
                .iter_mut()
                .filter(|position| position.is_finite())
                .for_each(|position| position.z = 0.0);
            self.notes.push("z never changes along a track, so the tracks are taken as 2D".to_owned());
        }
    }

    /// Turns every way of writing a lost animal into a gap, and checks that enough is left.
    fn cleaned(mut self, path: &Path) -> Result<Self> {
        check_size(path, &self.recording, 3)?;
        // Some trackers write infinity for an animal that they have lost.
        for position in self.recording.positions.iter_mut().filter(|position| !position.is_finite()) {
            *position = DVec3::NAN;
        }
        for (marker, count) in lost::remove_markers(&mut self.recording) {
            let positions = counted(count as u64, "position");
            self.notes
                .push(format!("a jump to {marker}, {marker} means a lost animal, so that is a gap in {positions}"));
        }
        // A table of float32 positions has fewer digits than tell them exactly. Where float32 is fine enough for the
        // motion, rounding to it makes such a table give the same result as its array.
        let [low, high] = self.recording.bounds();
        if low.abs().max(high.abs()).max_element() <= MAX_STEPS_FROM_ORIGIN * lost::median_step(&self.recording) {
            self.recording.positions.iter_mut().for_each(|position| *position = position.as_vec3().as_dvec3());
        }
        Ok(self)
    }
}

fn check_size(path: &Path, recording: &Recording, min_frames: usize) -> Result<()> {
    if recording.particles == 0 || recording.frames() < min_frames {
        return Err(Error::input(path.display(), "tracks need at least one particle and three frames"));
    }
    Ok(())
}

/// Reads a file, which may be among `files`, or a folder that has a file for each animal.
pub(crate) fn open(path: &Path, files: &Files, columns: &TrackColumns) -> Result<Import> {
    if path.is_dir() {
        return folder::open(path, columns);
    }
    files.parse(path, io::ANY_SIZE, |path, bytes| from_bytes(path, bytes, columns))
}

/// Reads an npy array or a table.
pub(crate) fn from_bytes(path: &Path, bytes: &[u8], columns: &TrackColumns) -> Result<Import> {
    if bytes.starts_with(b"\x89HDF") {
        return Err(Error::input(path.display(), "this is an HDF5 file; export the tracks as CSV"));
    }
    if !npy::matches_file(path, bytes) {
        let mut detections = Detections::default();
        detections.add_table(path, &io::decode(path, bytes)?, columns, None)?;
        return detections.arrange(path)?.cleaned(path);
    }
    if !columns.is_empty() {
        return Err(Error::input(path.display(), "an npy array has no columns to choose"));
    }
    Import { recording: from_array(path, bytes)?, stride: 1.0, stated_fps: None, notes: Vec::new() }.cleaned(path)
}

/// Reads an npy array exactly as it is.
pub(crate) fn from_array(path: &Path, bytes: &[u8]) -> Result<Recording> {
    let array = npy::read(path, bytes)?;
    let [_, particles, axes @ (2 | 3)] = array.shape[..] else {
        let cause = format!("its shape is {:?}, and tracks are (frames, particles, 2 or 3 axes)", array.shape);
        return Err(Error::input(path.display(), cause));
    };
    let position = |axes: &[f64]| DVec3::new(axes[0], axes[1], axes.get(2).copied().unwrap_or(0.0));
    let recording = Recording { axes, particles, positions: array.numbers.chunks(axes).map(position).collect() };
    // A snapshot may hold only the last two frames of a recording.
    check_size(path, &recording, 2)?;
    Ok(recording)
}
