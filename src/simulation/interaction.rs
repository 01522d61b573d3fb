//! Changes a simulation's particles directly, and not through its keys.

use super::{Simulation, changes, initial_state};
use crate::engine::{Brush, Engine, Pointer, Stroke};
use crate::gpu::Recorder;
use crate::particle::ParticleTable;
use crate::{AttributeValues, Error, Particle, Result};

impl Simulation {
    /// Sets the pointer from the next step on. `None` means that there is no pointer.
    pub fn set_pointer(&mut self, recorder: &mut Recorder<'_>, pointer: Option<Pointer>) {
        self.is_pristine = false;
        for engine in self.engines() {
            engine.set_pointer(recorder, pointer);
        }
    }

    /// Pulls the particles under `brush` toward its axis in every step, until this is called again.
    /// `strength` is the maximum acceleration. A negative strength pushes, and zero turns the brush off.
    pub fn pull(&mut self, recorder: &mut Recorder<'_>, brush: Brush, strength: f32) {
        self.is_pristine = false;
        for engine in self.engines() {
            engine.pull(recorder, brush, strength);
        }
    }

    /// Adds `count` particles under `brush`. It does nothing in a scene with emitters, where only they add
    /// particles.
    pub fn add_particles(&mut self, recorder: &mut Recorder<'_>, brush: Brush, count: u32) -> Result<()> {
        self.engine_to_edit()?.add(recorder, brush, count)
    }

    /// Removes the particles under `brush`. Their slots stay, empty, until [`compact`](Self::compact).
    pub fn erase(&mut self, recorder: &mut Recorder<'_>, brush: Brush) -> Result<()> {
        self.engine_to_edit()?.stroke(recorder, brush, Stroke::Erase)
    }

    /// Gives the particles under `brush` this type.
    pub fn paint(&mut self, recorder: &mut Recorder<'_>, brush: Brush, species: u32) -> Result<()> {
        self.engine_to_edit()?.stroke(recorder, brush, Stroke::Paint(species))
    }

    /// Removes the slots that [`erase`](Self::erase) left empty. Only the device knows how many particles are
    /// `alive`, so take that number from a summary that was requested after the last edit.
    pub fn compact(&mut self, recorder: &mut Recorder<'_>, alive: u32) -> Result<()> {
        self.engine.compact(recorder, alive)
    }

    /// Replaces all the particles, and keeps the step and the keys. The ids must be unique. A learned flock beside
    /// the scene restarts from the new particles. The pointer and the pull are released, and the count of dropped
    /// births starts again. After an error, nothing has changed.
    pub fn set_particles(&mut self, particles: &[Particle]) -> Result<()> {
        self.set_state(particles, &[])
    }

    /// Like [`set_particles`](Self::set_particles), with values for some of the rule's attributes. The others are zero.
    pub fn set_state(&mut self, particles: &[Particle], attributes: &[AttributeValues]) -> Result<()> {
        let gpu = self.gpu().clone();
        let (primary, beside) = self.assets.setups(&self.now)?;
        let table = ParticleTable::with_values(&primary.layout, particles, attributes)?;
        let engine = initial_state::with_particles(&gpu, primary, "particles", table, self.engine.progress())?;
        let fork = beside.map(|setup| changes::prepare_beside(&engine, None, setup, &self.assets)).transpose()?;
        self.beside = fork.map(|fork| gpu.submit(|recorder| Ok(fork.commit(recorder)))).transpose()?;
        self.engine = engine;
        self.faults = None;
        self.is_pristine = false;
        Ok(())
    }

    fn engine_to_edit(&mut self) -> Result<&mut Engine> {
        if self.beside.is_some() {
            return Err(Error::input("beside.kind", "two flocks side by side must keep the same particles"));
        }
        self.is_pristine = false;
        Ok(&mut self.engine)
    }
}
