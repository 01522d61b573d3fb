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
    pub(crate) scalar: Scalar,
}

/// The type of an attribute's numbers. The host keeps an integer as the `f32` that has the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Float = 0,
    Unsigned = 1,
    Signed = 2,
}

impl Scalar {
    pub(crate) const ALL: [Self; 3] = [Self::Float, Self::Unsigned, Self::Signed];

    pub(crate) fn wgsl_name(self) -> &'static str {
        ["f32", "u32", "i32"][self as usize]
    }

    /// The number that a stored word stands for.
    pub(crate) fn decode(self, stored: f32) -> f64 {
        match self {
            Self::Float => stored.into(),
            Self::Unsigned => stored.to_bits().into(),
            Self::Signed => stored.to_bits().cast_signed().into(),
        }
    }

    /// The inverse of [`decode`](Self::decode). It is `None` if this type has no such number.
    pub(crate) fn encode(self, number: f64) -> Option<f32> {
        let stored = match self {
            Self::Float => return Some(number as f32).filter(|float| float.is_finite()),
            Self::Unsigned => f32::from_bits(number as u32),
            Self::Signed => f32::from_bits((number as i32).cast_unsigned()),
        };
        (self.decode(stored) == number).then_some(stored)
    }

    /// What a number of this type must be, for an error message.
    pub(crate) fn description(self) -> &'static str {
        ["a finite 32-bit float", "a whole number that fits in a u32", "a whole number that fits in an i32"]
            [self as usize]
    }
}

impl Attribute {
    /// The attributes that a scene with emitters has.
    pub(crate) const LIFETIME: [Self; 4] =
        [Self::new("life", 1), Self::new("decay", 1), Self::new("size", 1), Self::new("hue", 1)];
    /// The attribute that a user's rule writes with `remember`.
    pub(crate) const MEMORY: Self = Self::new("memory", 4);

    /// A particle's own colour in sRGB, from 0 to 1.
    pub(crate) const COLOUR: [Self; 3] = [Self::new("red", 1), Self::new("green", 1), Self::new("blue", 1)];
    /// The number of a particle's goal in the target, from 1. It is 0 until the particle has one. State files leave
    /// it out.
    pub(crate) const GOAL: Self = Self { name: Cow::Borrowed("target_goal"), floats: 1, scalar: Scalar::Unsigned };

    /// What the rule has asked for in this step: bit 0 is a child, and bit 1 its own removal. State files leave it out.
    pub(crate) const FATE: Self = Self { name: Cow::Borrowed("pending_fate"), floats: 1, scalar: Scalar::Unsigned };

    /// Whether it is the engine's own, and so is not shown to users.
    pub(crate) fn is_hidden(&self) -> bool {
        *self == Self::GOAL || *self == Self::FATE
    }

    pub(crate) const fn new(name: &'static str, floats: usize) -> Self {
        Self { name: Cow::Borrowed(name), floats, scalar: Scalar::Float }
    }

    /// Whether [`Particle`] has a field for it. The WGSL struct then has the field too, even in a scene that does not
    /// store it.
    pub(crate) fn is_built_in(&self) -> bool {
        Particle::default().field_mut(&self.name).is_some()
    }

    /// The name of each of its floats in a state file: `density`, or `memory0` to `memory3`.
    pub(crate) fn columns(&self) -> impl Iterator<Item = String> {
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
        // The order is lifetime, memory, the extra attributes in the order that they were added, and the hidden ones.
        self.attributes.sort_by_key(|attribute| {
            (!attribute.is_built_in(), *attribute == Attribute::MEMORY, attribute.is_hidden())
        });
        self
    }

    pub(crate) fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// The attributes that [`Particle`] has no field for.
    pub(crate) fn extra_attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|attribute| !attribute.is_built_in())
    }

    /// The extra attributes that users see.
    pub(crate) fn shown_attributes(&self) -> impl Iterator<Item = &Attribute> {
        self.extra_attributes().filter(|attribute| !attribute.is_hidden())
    }

    /// Whether particles are emitted, age and die.
    pub(crate) fn has_lifetime(&self) -> bool {
        self.attributes.contains(&Attribute::LIFETIME[0])
    }

    /// Whether the rule spawns or removes particles.
    pub(crate) fn has_fates(&self) -> bool {
        self.attributes.contains(&Attribute::FATE)
    }

    /// Whether the slots are a pool, in which particles are born and die.
    pub(crate) fn has_pool(&self) -> bool {
        self.has_lifetime() || self.has_fates()
    }

    pub(crate) fn has_memory(&self) -> bool {
        self.attributes.contains(&Attribute::MEMORY)
    }

    /// The total number of floats in all the attributes.
    pub(crate) fn floats(&self) -> usize {
        self.attributes.iter().map(|attribute| attribute.floats).sum()
    }

    /// Whether particles have a colour of their own.
    pub(crate) fn has_colour(&self) -> bool {
        Attribute::COLOUR.iter().all(|channel| self.attributes.contains(channel))
    }

    /// The name and the type of each of those floats.
    pub(crate) fn words(&self) -> Vec<(String, Scalar)> {
        self.attributes.iter().flat_map(|attribute| attribute.columns().map(|name| (name, attribute.scalar))).collect()
    }

    /// The first of the [`words`](Self::words), which are those that a state file has.
    pub(crate) fn columns(&self) -> Vec<(String, Scalar)> {
        let mut columns = self.words();
        columns.truncate(columns.len() - self.attributes.iter().filter(|attribute| attribute.is_hidden()).count());
        columns
    }
}
