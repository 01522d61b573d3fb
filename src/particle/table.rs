//! Particles with all of their attributes.

use super::{Layout, Particle};

/// A list of particles on the host, with every attribute of a layout.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParticleTable {
    layout: Layout,
    particles: Vec<Particle>,
    /// The values of the attributes that [`Particle`] has no field for. Each particle has `extra_floats` of them.
    extras: Vec<f32>,
    extra_floats: usize,
}

impl ParticleTable {
    /// A table of these particles. Attributes that they have no field for are zero.
    pub(crate) fn new(layout: &Layout, particles: Vec<Particle>) -> Self {
        let extra_floats = layout.extra_attributes().map(|attribute| attribute.floats).sum();
        Self { layout: layout.clone(), extras: vec![0.0; extra_floats * particles.len()], particles, extra_floats }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn particles(&self) -> &[Particle] {
        &self.particles
    }

    pub(crate) fn into_particles(self) -> Vec<Particle> {
        self.particles
    }

    /// Adds a particle. `float_at` returns each attribute float by its index in the layout. Where it returns `None`,
    /// a built-in attribute keeps its value from `particle`, and any other is zero.
    pub(crate) fn push(&mut self, mut particle: Particle, mut float_at: impl FnMut(usize) -> Option<f32>) {
        let mut first = 0;
        for attribute in self.layout.attributes() {
            let given = (first..first + attribute.floats).map(&mut float_at);
            match particle.field_mut(&attribute.name) {
                Some(field) => {
                    for (value, given) in field.iter_mut().zip(given) {
                        *value = given.unwrap_or(*value);
                    }
                }
                None => self.extras.extend(given.map(Option::unwrap_or_default)),
            }
            first += attribute.floats;
        }
        self.particles.push(particle);
    }

    /// Calls `visit` with each particle and the floats of its attributes, and stops at the first error.
    pub(crate) fn try_for_each<E>(&self, mut visit: impl FnMut(&Particle, &[f32]) -> Result<(), E>) -> Result<(), E> {
        let mut floats = Vec::new();
        for (index, particle) in self.particles.iter().enumerate() {
            floats.clear();
            // `field_mut` needs a mutable particle, so read from a copy.
            let mut fields = *particle;
            for attribute in self.layout.attributes() {
                floats.extend_from_slice(fields.field_mut(&attribute.name).unwrap_or_default());
            }
            floats.extend_from_slice(self.extras_of(index));
            visit(particle, &floats)?;
        }
        Ok(())
    }

    /// Calls `visit` with each particle and the floats of its attributes.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&Particle, &[f32])) {
        let Ok(()) = self.try_for_each::<std::convert::Infallible>(|particle, floats| {
            visit(particle, floats);
            Ok(())
        });
    }

    /// Adds empty slots until the table has `count` slots.
    pub(crate) fn pad(&mut self, count: usize) {
        self.particles.resize(count, Particle::EMPTY);
        self.extras.resize(count * self.extra_floats, 0.0);
    }

    /// The same particles in id order, without the empty slots.
    pub(crate) fn alive_by_id(&self) -> Self {
        let mut order: Vec<_> = (0..self.particles.len()).filter(|&index| self.particles[index].is_alive()).collect();
        order.sort_by_cached_key(|&index| self.particles[index].id);
        Self {
            layout: self.layout.clone(),
            particles: order.iter().map(|&index| self.particles[index]).collect(),
            extras: order.iter().flat_map(|&index| self.extras_of(index)).copied().collect(),
            extra_floats: self.extra_floats,
        }
    }

    fn extras_of(&self, index: usize) -> &[f32] {
        &self.extras[index * self.extra_floats..][..self.extra_floats]
    }
}
