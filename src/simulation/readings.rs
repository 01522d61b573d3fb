//! Reads data back from a simulation. A `request_*` method never waits, and most have a blocking counterpart.

use super::Simulation;
use crate::analysis::{LocalMean, Summariser, Summary, attributes};
use crate::engine::{Probe, State, reference};
use crate::gpu::{Pending, Readback, Recorder};
use crate::particle::{Layout, ParticleTable};
use crate::render::{Picture, Renderer};
use crate::settings::SortMethod;
use crate::{AttributeValues, Particle, Result};

/// The grid in which a step finds neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GridShape {
    /// The number of cells along each axis.
    pub cells: [u32; 3],
    /// The height of a row of cells, in radii: `grid.cell`, or what the density chose.
    pub row_height: f32,
    /// The sort that is in use: `grid.sort`, or what `auto` has chosen for now.
    pub sort: SortMethod,
}

impl Simulation {
    /// Requests every particle, in id order. The result is an error if an earlier step had a fault.
    pub fn request_particles(&self, recorder: &mut Recorder<'_>) -> Pending<Vec<Particle>> {
        self.request_slots(recorder).map(|slots| Particle::alive_by_id(slots.into_particles()))
    }

    /// Every particle, in id order.
    pub fn particles(&self) -> Result<Vec<Particle>> {
        self.gpu().submit(|recorder| Ok(self.request_particles(recorder)))?.wait()
    }

    /// Every particle in id order, and the attributes that the rule and the target give them, in the same order.
    pub fn state(&self) -> Result<(Vec<Particle>, Vec<AttributeValues>)> {
        let table = self.gpu().submit(|recorder| Ok(self.request_slots(recorder)))?.wait()?.alive_by_id();
        let attributes = table.attribute_values();
        Ok((table.into_particles(), attributes))
    }

    /// Requests the mean of each column that the rule's attributes have in a state file, with the column's name.
    pub fn request_attribute_means(&self, recorder: &mut Recorder<'_>) -> Result<Pending<Vec<(String, f64)>>> {
        attributes::request_means(recorder, &self.engine)
    }

    /// Like [`request_attribute_means`](Self::request_attribute_means), and waits for them.
    pub fn attribute_means(&self) -> Result<Vec<(String, f64)>> {
        self.gpu().submit(|recorder| self.request_attribute_means(recorder))?.wait()
    }

    /// If the particles are coloured by an attribute, requests the values that get the palette's first and last colours.
    pub fn request_colour_range(&self, recorder: &mut Recorder<'_>) -> Result<Option<Pending<[f32; 2]>>> {
        let Some((attribute, given)) = self.look().attribute else { return Ok(None) };
        let range = attributes::record_range(recorder, &self.engine, &attribute, given)?;
        Ok(Some(Readback::start(self.gpu(), recorder, range.raw(), 2).pending().map(|ends| [ends[0], ends[1]])))
    }

    /// Computes the statistics of the particles on the device, and waits for them. A [`Monitor`](super::Monitor)
    /// gives them without waiting.
    pub fn summary(&self) -> Result<Summary> {
        Ok(pollster::block_on(Summariser::default().read(&self.engine))?[0])
    }

    /// Requests the mean position and velocity of the particles within `radius` of `centre`, if there are any.
    pub fn request_local_mean(
        &self,
        recorder: &mut Recorder<'_>,
        centre: [f32; 3],
        radius: f32,
    ) -> Result<Pending<Option<LocalMean>>> {
        LocalMean::request(recorder, &self.engine, centre, radius)
    }

    /// What the rule would give each particle in the next step, in id order: its acceleration, or its
    /// velocity if the rule sets that. The forces outside the rule are left out, and nothing moves.
    /// It is an error if the rule sees no neighbours.
    pub fn rule_outputs(&self) -> Result<Vec<[f32; 3]>> {
        let mut probe = Probe::new(self.gpu(), self.engine.setup(), self.engine.state(), self.steps())?;
        let slots = self.gpu().submit(|recorder| Ok(self.request_slots(recorder)))?.wait()?;
        let outputs = pollster::block_on(probe.read(self.gpu()))?;
        let mut alive: Vec<_> =
            slots.into_particles().into_iter().zip(outputs).filter(|(slot, _)| slot.is_alive()).collect();
        alive.sort_unstable_by_key(|(particle, _)| particle.id);
        Ok(alive.into_iter().map(|(_, output)| output.into()).collect())
    }

    /// The number of births so far that were dropped because the pool was full.
    pub fn dropped_births(&self) -> Result<u64> {
        let pending = self.gpu().submit(|recorder| Ok(self.engine.pool(recorder)))?;
        Ok(pending.wait()?.dropped())
    }

    /// Draws a frame and reads it back. [`Renderer::request_picture`] reads it back without waiting.
    pub fn picture(&self, renderer: &mut Renderer) -> Result<Picture> {
        let picture = self.gpu().submit(|recorder| {
            self.draw(recorder, renderer)?;
            Ok(renderer.request_picture(recorder))
        })?;
        picture.wait()
    }

    /// How far a particle sees, or `None` if the rule has no neighbours.
    pub fn radius(&self) -> Option<f64> {
        self.engine.setup().rule.radius()
    }

    /// How many types of particle the rule tells apart, if it has types.
    pub fn species(&self) -> Option<u32> {
        self.engine.setup().rule.species()
    }

    /// The distance between particles if the scene's count were spread evenly.
    pub fn spacing(&self) -> f32 {
        self.engine.spacing()
    }

    /// The step's grid, or `None` if the rule has no neighbours.
    pub fn grid_shape(&self) -> Option<GridShape> {
        self.engine.lattice().map(|lattice| GridShape {
            cells: lattice.cells.as_uvec3().into(),
            row_height: self.engine.cell(),
            sort: self.engine.sort_method(),
        })
    }

    /// Where the driver was in the latest step.
    pub fn driver_position(&self) -> [f32; 3] {
        reference::driver(self.engine.setup(), self.steps().saturating_sub(1)).as_vec3().into()
    }

    /// The most particles of this scene that the device's buffers can hold, if it has the memory.
    pub fn max_particles(&self) -> u64 {
        State::max_count(self.gpu().limits(), &self.engine.state().layout)
    }

    /// The most boids in a flat world that a device with these limits can hold, if it has the memory.
    pub fn max_boids(limits: &wgpu::Limits) -> u64 {
        State::max_count(limits, &Layout::plain(2))
    }

    /// Requests every slot, in its order on the device.
    pub(crate) fn request_slots(&self, recorder: &mut Recorder<'_>) -> Pending<ParticleTable> {
        let check = self.request_check(recorder);
        let slots = self.engine.state().request(self.gpu(), recorder);
        check.zip(slots).map(|((), slots)| slots)
    }
}
