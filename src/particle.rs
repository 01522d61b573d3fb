//! A particle on the host.

/// One particle. In 2D the third component of each vector is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    /// From 1 at birth to 0. This and the next three are kept only in a scene with emitters.
    pub life: f32,
    /// The life that it loses in a unit of time.
    pub decay: f32,
    /// Scales its radius in pictures.
    pub size: f32,
    /// In degrees. Below zero is white.
    pub hue: f32,
    /// What a user's rule keeps from step to step. Other rules keep nothing.
    pub memory: [f32; 4],
}

impl Default for Particle {
    fn default() -> Self {
        Self::new(0, [0.0; 3])
    }
}

impl Particle {
    /// What a slot holds when it holds nothing.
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

    /// A slot whose position is not finite is empty: it is not moved, drawn, listed or seen.
    pub(crate) fn is_alive(&self) -> bool {
        self.position.iter().all(|x| x.is_finite())
    }

    /// The particles among some slots, in id order.
    pub(crate) fn listed(mut slots: Vec<Self>) -> Vec<Self> {
        slots.retain(Self::is_alive);
        slots.sort_unstable_by_key(|particle| particle.id);
        slots
    }

    /// The numbers that `layout` keeps after the type, in the order of [`Layout::extras`].
    pub(crate) fn extras(&self, layout: Layout) -> impl Iterator<Item = f32> + use<> {
        let vitals = layout.has_lifetime.then_some([self.life, self.decay, self.size, self.hue]);
        vitals.into_iter().chain(layout.has_memory.then_some(self.memory)).flatten()
    }

    pub(crate) fn extras_mut(&mut self, layout: Layout) -> impl Iterator<Item = &mut f32> {
        let vitals = layout.has_lifetime.then_some([&mut self.life, &mut self.decay, &mut self.size, &mut self.hue]);
        vitals.into_iter().chain(layout.has_memory.then_some(self.memory.each_mut())).flatten()
    }
}

/// What a scene keeps of each particle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) axes: usize,
    /// Whether it has life, decay, size and hue.
    pub(crate) has_lifetime: bool,
    pub(crate) has_memory: bool,
}

impl Layout {
    pub(crate) fn plain(axes: usize) -> Self {
        Self { axes, has_lifetime: false, has_memory: false }
    }

    /// The names of the columns that follow the type in a state file.
    pub(crate) fn extras(self) -> impl Iterator<Item = &'static str> {
        let vitals = self.has_lifetime.then_some(["life", "decay", "size", "hue"]);
        vitals.into_iter().chain(self.has_memory.then_some(["memory0", "memory1", "memory2", "memory3"])).flatten()
    }
}
