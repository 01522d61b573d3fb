//! The values of one attribute, as the library's callers read and write them.

use super::{Layout, Particle, ParticleTable, Scalar};
use crate::{Error, Result, text};

/// One attribute of a list of particles, such as a fluid's `density`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AttributeValues {
    /// The attribute's name.
    pub name: String,
    /// How many numbers each particle has.
    pub components: usize,
    /// Whether the attribute holds integers. [`Simulation::set_state`](crate::Simulation::set_state) ignores this.
    pub is_integer: bool,
    /// The numbers of the first particle, then those of the second, and so on.
    pub values: Vec<f64>,
}

impl AttributeValues {
    /// An attribute with `components` of the `values` for each particle.
    pub fn new(name: &str, components: usize, values: Vec<f64>) -> Self {
        Self { name: name.to_owned(), components, is_integer: false, values }
    }
}

impl ParticleTable {
    /// The attributes that [`Particle`] has no field for.
    pub(crate) fn attribute_values(&self) -> Vec<AttributeValues> {
        let mut all = Vec::new();
        let mut first = 0;
        for attribute in self.layout().attributes() {
            if !attribute.is_built_in() && !attribute.is_hidden() {
                let mut values = Vec::new();
                self.for_each(|_, floats| {
                    values
                        .extend(floats[first..][..attribute.floats].iter().map(|&word| attribute.scalar.decode(word)));
                });
                let is_integer = attribute.scalar != Scalar::Float;
                all.push(AttributeValues {
                    is_integer,
                    ..AttributeValues::new(&attribute.name, attribute.floats, values)
                });
            }
            first += attribute.floats;
        }
        all
    }

    /// A table of these particles. An attribute that is not among the `given` ones is zero.
    pub(crate) fn with_values(layout: &Layout, particles: &[Particle], given: &[AttributeValues]) -> Result<Self> {
        let names: Vec<_> = layout.shown_attributes().map(|attribute| &*attribute.name).collect();
        if let Some(unknown) = given.iter().find(|values| !names.contains(&&*values.name)) {
            let advice = if names.is_empty() { "it has none".to_owned() } else { text::choices(&unknown.name, &names) };
            return Err(Error::input(&unknown.name, format!("the scene has no such attribute; {advice}")));
        }
        // For each float of the layout: the stored words of its attribute, their stride, and its place in a row.
        let mut sources = Vec::new();
        for attribute in layout.attributes() {
            let Some(found) = given.iter().find(|values| values.name == attribute.name) else {
                sources.extend((0..attribute.floats).map(|_| None));
                continue;
            };
            let (count, floats) = (particles.len(), attribute.floats);
            if found.components != floats || found.values.len() != count * floats {
                return Err(Error::input(
                    &found.name,
                    format!("it must have {} for each of {count} particles", text::counted(floats as u64, "number")),
                ));
            }
            let encode = |&number: &f64| {
                let cause = || format!("it holds {number}, which is not {}", attribute.scalar.description());
                attribute.scalar.encode(number).ok_or_else(|| Error::input(&found.name, cause()))
            };
            let words: std::rc::Rc<[f32]> = found.values.iter().map(encode).collect::<Result<_>>()?;
            sources.extend((0..floats).map(|place| Some((words.clone(), floats, place))));
        }
        let mut table = Self::new(layout, Vec::new());
        for (row, &particle) in particles.iter().enumerate() {
            table.push(particle, |index| {
                sources[index].as_ref().map(|(words, stride, place)| words[row * stride + place])
            });
        }
        Ok(table)
    }
}
