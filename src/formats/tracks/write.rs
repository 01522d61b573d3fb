//! Writes tracks as an npy array.

use std::collections::{HashMap, VecDeque};
use std::io::Seek;

use crate::formats::npy;
use crate::io::Output;
use crate::rule::replay::Recording;
use crate::{Particle, Result};

/// An npy array of `(frames, particles, axes)`, written a frame at a time.
#[derive(Debug)]
pub(crate) struct Tracks {
    output: Output,
    /// The column of each id.
    columns: HashMap<u32, usize>,
    /// If particles are born and die, the columns that have been empty for at least one frame and can be reused.
    free: Option<VecDeque<usize>>,
    width: usize,
    axes: usize,
    planned_frames: u64,
    pub(crate) written: u64,
}

/// Which particles a track file has columns for.
#[derive(Debug)]
pub(crate) enum TrackedIds {
    /// A column for each of these ids, in this order.
    Ids(Vec<u32>),
    /// A pool of this many slots, whose particles are born and die. It gets twice as many columns, so that two
    /// particles that share a column always have an empty frame between them.
    Pool(u32),
}

impl Tracks {
    pub(crate) fn begin(mut output: Output, frames: u64, tracked_ids: TrackedIds, axes: usize) -> Result<Self> {
        let (columns, free): (HashMap<_, _>, Option<VecDeque<_>>) = match tracked_ids {
            TrackedIds::Ids(ids) => (ids.into_iter().zip(0..).collect(), None),
            TrackedIds::Pool(count) => (HashMap::new(), Some((0..2 * count as usize).collect())),
        };
        let width = free.as_ref().map_or(columns.len(), VecDeque::len);
        output.write(|file| npy::write_header(file, &[frames, width as u64, axes as u64]))?;
        Ok(Self { output, columns, free, width, axes, planned_frames: frames, written: 0 })
    }

    /// Adds a frame of particles in id order.
    pub(crate) fn add(&mut self, particles: &[Particle]) -> Result<()> {
        let mut frame = vec![f32::NAN; self.width * self.axes];
        for particle in particles {
            let take_free_column = || self.free.as_mut()?.pop_front();
            if let Some(column) = self.columns.get(&particle.id).copied().or_else(take_free_column) {
                self.columns.insert(particle.id, column);
                frame[column * self.axes..][..self.axes].copy_from_slice(&particle.position[..self.axes]);
            }
        }
        if let Some(free) = &mut self.free {
            let missing = self.columns.extract_if(|_, column| frame[*column * self.axes].is_nan());
            let mut ended: Vec<_> = missing.map(|(_, column)| column).collect();
            // A hash map's order varies from run to run, and the file must not.
            ended.sort_unstable();
            free.extend(ended);
        }
        self.written += 1;
        self.output.write(|file| npy::write_floats(file, &frame))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        // The header has the planned number of frames, so correct it.
        if self.written != self.planned_frames {
            let shape = [self.written, self.width as u64, self.axes as u64];
            self.output.write(|file| file.rewind().and_then(|()| npy::write_header(file, &shape)))?;
        }
        self.output.finish()
    }
}

/// A recording as an npy array. It is float32 if that loses nothing, and float64 otherwise.
pub(crate) fn to_bytes(recording: &Recording) -> Vec<u8> {
    let shape = [recording.frames(), recording.particles, recording.axes].map(|side| side as u64);
    let numbers = recording.positions.iter().flat_map(|position| position.to_array().into_iter().take(recording.axes));
    if numbers.clone().all(|number| number.is_nan() || f64::from(number as f32) == number) {
        let data = numbers.flat_map(|number| (number as f32).to_le_bytes());
        npy::header("<f4", &shape).into_iter().chain(data).collect()
    } else {
        npy::header("<f8", &shape).into_iter().chain(numbers.flat_map(f64::to_le_bytes)).collect()
    }
}
