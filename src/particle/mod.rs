//! Particles on the host, and the list of attributes that a scene keeps for each.

mod layout;
mod table;
mod values;

pub(crate) use layout::{Attribute, Layout, Scalar};
pub(crate) use table::ParticleTable;
pub use values::AttributeValues;

/// One particle. In 2D the third component of each vector is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Identifies the particle for its whole life, even though sorting changes its slot.
    pub id: u32,
    /// Its type, from 0 to 255.
    pub species: u32,
    /// Its position.
    pub position: [f32; 3],
    /// Its velocity, in distance per unit of time.
    pub velocity: [f32; 3],
    /// Its remaining life, from 1 at birth to 0. Only a scene with emitters stores `life`, `decay`, `size` and `hue`.
    pub life: f32,
    /// The life that it loses per unit of time.
    pub decay: f32,
    /// A factor on its radius in pictures.
    pub size: f32,
    /// Its hue, in degrees. A negative value means white.
    pub hue: f32,
    /// Numbers that a user's rule keeps from step to step. Other rules do not use them.
    pub memory: [f32; 4],
}

impl Default for Particle {
    fn default() -> Self {
        Self::new(0, [0.0; 3])
    }
}

impl Particle {
    /// The contents of an empty slot.
    pub(crate) const EMPTY: Self = Self::new(0, [f32::INFINITY, 0.0, 0.0]);

    /// A particle of type 0, at rest, that never dies.
    pub const fn new(id: u32, position: [f32; 3]) -> Self {
        Self {
            id,
            species: 0,
            position,
            velocity: [0.0; 3],
            life: 1.0,
            decay: 0.0,
            size: 1.0,
            hue: 0.0,
            memory: [0.0; 4],
        }
    }

    /// Whether this slot holds a particle. A slot whose position is not finite is empty, and is never moved, drawn,
    /// listed or found as a neighbour.
    pub(crate) fn is_alive(&self) -> bool {
        self.position.iter().all(|x| x.is_finite())
    }

    /// Removes the empty slots, and sorts the remaining particles by id.
    pub(crate) fn alive_by_id(mut slots: Vec<Self>) -> Vec<Self> {
        slots.retain(Self::is_alive);
        slots.sort_unstable_by_key(|particle| particle.id);
        slots
    }

    /// The field that holds the attribute `name`, if it is a built-in attribute.
    fn field_mut(&mut self, name: &str) -> Option<&mut [f32]> {
        Some(match name {
            "life" => std::slice::from_mut(&mut self.life),
            "decay" => std::slice::from_mut(&mut self.decay),
            "size" => std::slice::from_mut(&mut self.size),
            "hue" => std::slice::from_mut(&mut self.hue),
            "memory" => &mut self.memory,
            _ => return None,
        })
    }
}
