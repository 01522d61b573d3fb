//! Writes a run's particles as point clouds, with the colours that they are drawn in.

use std::path::{Path, PathBuf};

use super::Outputs;
use crate::formats::{ply, video};
use crate::io::{self, Output};
use crate::{Error, Gpu, Renderer, Result, Simulation};

#[derive(Debug)]
pub(super) struct PointFiles {
    path: PathBuf,
    /// The steps between two files, unless there is only one at the end.
    pub(super) every: Option<u64>,
    /// The number of the file for the run's start. A resumed run numbers on from the files before it.
    first: u64,
    renderer: Renderer,
}

impl PointFiles {
    pub(super) fn create(path: &Path, outputs: &Outputs, simulation: &Simulation) -> Result<Self> {
        let every = outputs.numbered_points().map(|_| outputs.tracks_every());
        if every.is_some() {
            let folder = io::folder_of(path);
            std::fs::create_dir_all(folder)
                .map_err(|error| Error::input(folder.display(), format!("this folder cannot be made: {error}")))?;
        }
        let first = every.map_or(0, |every| simulation.steps().div_ceil(every));
        let files = Self { path: path.to_owned(), every, first, renderer: Renderer::new(simulation.gpu(), [1, 1])? };
        // Check now that a file can be written. Dropping the output leaves none.
        Output::create(&files.path_after(0))?;
        Ok(files)
    }

    fn path_after(&self, done: u64) -> PathBuf {
        self.every.map_or(self.path.clone(), |every| video::frame_path(&self.path, self.first + done / every))
    }

    /// Writes the file for the state after `done` steps of the run.
    pub(super) fn write(&mut self, simulation: &Simulation, done: u64) -> Result<()> {
        let pending = simulation.gpu().submit(|recorder| {
            let colours = self.renderer.request_colours(recorder, simulation.engine(), &simulation.look())?;
            Ok(simulation.request_slots(recorder).zip(colours))
        })?;
        let (slots, colours) = pending.wait()?;
        let mut points: Vec<_> = slots.into_particles().into_iter().zip(colours).collect();
        points.retain(|(particle, _)| particle.is_alive());
        points.sort_unstable_by_key(|(particle, _)| particle.id);
        ply::write(Output::create(&self.path_after(done))?, &points)
    }

    pub(super) fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        self.renderer = Renderer::new(gpu, [1, 1])?;
        Ok(())
    }
}
