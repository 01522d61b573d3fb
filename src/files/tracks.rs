//! Tracks: an npy array of `(frames, particles, axes)`, written a frame at a time.

use std::io::Seek;

use super::{Output, npy};
use crate::{Particle, Result};

#[derive(Debug)]
pub(crate) struct Tracks {
    output: Output,
    /// The id in each column, ascending.
    ids: Vec<u32>,
    axes: usize,
    planned: u64,
    written: u64,
}

impl Tracks {
    pub(crate) fn begin(mut output: Output, frames: u64, ids: Vec<u32>, axes: usize) -> Result<Self> {
        output.write(|file| npy::write_header(file, &[frames, ids.len() as u64, axes as u64]))?;
        Ok(Self { output, ids, axes, planned: frames, written: 0 })
    }

    /// Adds a frame of particles in id order. One that is absent is NaN.
    pub(crate) fn add(&mut self, particles: &[Particle]) -> Result<()> {
        let mut rest = particles.iter().peekable();
        self.written += 1;
        self.output.write(|file| {
            self.ids.iter().try_for_each(|&id| {
                let position =
                    rest.next_if(|particle| particle.id == id).map_or([f32::NAN; 3], |particle| particle.position);
                npy::write_floats(file, &position[..self.axes])
            })
        })
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if self.written != self.planned {
            let shape = [self.written, self.ids.len() as u64, self.axes as u64];
            self.output.write(|file| file.rewind().and_then(|()| npy::write_header(file, &shape)))?;
        }
        self.output.finish()
    }
}
