//! A particle on the host.

/// One particle. In 2D the third component of each vector is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Stays with the particle for life, wherever the sort moves it.
    pub id: u32,
    /// Its type, from 0 to 255.
    pub species: u32,
    /// Where it is.
    pub position: [f32; 3],
    /// How far it moves in a unit of time.
    pub velocity: [f32; 3],
}

impl Particle {
    /// A particle of type 0, at rest.
    pub fn new(id: u32, position: [f32; 3]) -> Self {
        Self { id, position, ..Self::default() }
    }

    /// A slot whose position is not finite is empty: it is not moved, drawn, listed or seen.
    pub(crate) fn is_alive(&self) -> bool {
        self.position.iter().all(|x| x.is_finite())
    }
}
