//! Which attributes a scene keeps for each particle.
//!
//! Every particle has a position, a velocity, a type and an id. Emitters and rules declare further attributes. The
//! buffers, the WGSL, snapshots and state files are all derived from that one list, so a scene pays nothing for an
//! attribute that it does not have.

use std::borrow::Cow;

use super::Particle;

/// A named group of floats that is stored for each particle, and kept between passes and steps. They start at zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Attribute {
    /// The name of its field in the WGSL structs `Particle` and `Neighbour`, and of its column in state files.
    pub(crate) name: Cow<'static, str>,
    /// The number of floats. In WGSL, one float is an `f32`, two to four are a vector, and more are an array.
    pub(crate) floats: usize,
}

impl Attribute {
    /// The attributes that a scene with emitters has.
    pub(crate) const LIFETIME: [Self; 4] =
        [Self::new("life", 1), Self::new("decay", 1), Self::new("size", 1), Self::new("hue", 1)];
    /// The attribute that a user's rule writes with `remember`.
    pub(crate) const MEMORY: Self = Self::new("memory", 4);

    pub(crate) const fn new(name: &'static str, floats: usize) -> Self {
        Self { name: Cow::Borrowed(name), floats }
    }

    /// Whether [`Particle`] has a field for it. The WGSL struct then has the field too, even in a scene that does not
    /// store it.
    pub(crate) fn is_built_in(&self) -> bool {
        Particle::default().field_mut(&self.name).is_some()
    }

    /// The name of each of its floats in a state file: `density`, or `memory0` to `memory3`.
    fn columns(&self) -> impl Iterator<Item = String> {
        (0..self.floats)
            .map(|index| if self.floats == 1 { self.name.to_string() } else { format!("{}{index}", self.name) })
    }
}

/// The number of axes and the attributes that a scene stores for each particle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) axes: usize,
    /// The built-in attributes come first, in the order of the fields of [`Particle`].
    attributes: Vec<Attribute>,
}

impl Layout {
    /// A layout with no attributes.
    pub(crate) const fn plain(axes: usize) -> Self {
        Self { axes, attributes: Vec::new() }
    }

    /// Adds attributes. Each one replaces any existing attribute with the same name.
    pub(crate) fn with(mut self, attributes: impl IntoIterator<Item = Attribute>) -> Self {
        for attribute in attributes {
            match self.attributes.iter_mut().find(|existing| existing.name == attribute.name) {
                Some(existing) => *existing = attribute,
                None => self.attributes.push(attribute),
            }
        }
        // The order is lifetime, memory, and then the extra attributes in the order that they were added.
        self.attributes.sort_by_key(|attribute| (!attribute.is_built_in(), *attribute == Attribute::MEMORY));
        self
    }

    pub(crate) fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// The attributes that [`Particle`] has no field for.
    pub(crate) fn extra_attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|attribute| !attribute.is_built_in())
    }

    /// Whether particles are emitted, age and die.
    pub(crate) fn has_lifetime(&self) -> bool {
        self.attributes.contains(&Attribute::LIFETIME[0])
    }

    pub(crate) fn has_memory(&self) -> bool {
        self.attributes.contains(&Attribute::MEMORY)
    }

    /// The total number of floats in all the attributes.
    pub(crate) fn floats(&self) -> usize {
        self.attributes.iter().map(|attribute| attribute.floats).sum()
    }

    /// The name of each of those floats in a state file.
    pub(crate) fn columns(&self) -> Vec<String> {
        self.attributes.iter().flat_map(Attribute::columns).collect()
    }
}
