//! Packs particles into the head and tail buffers, and generates the WGSL that reads and writes them.
//!
//! `wgsl/engine/particle.wgsl` describes the layout.

use std::fmt::Write;

use crate::gpu::{Shader, wgsl};
use crate::particle::{Attribute, Layout, Particle, ParticleTable};

/// The number of words in a tail before the attributes.
fn base_words(layout: &Layout) -> usize {
    2 * (layout.axes - 1)
}

/// Tails are loaded two words at a time, so their length is even.
pub(super) fn tail_words(layout: &Layout) -> usize {
    base_words(layout) + layout.floats().next_multiple_of(2)
}

/// For each word of a tail in the layout `new`, the index of the same value in the layout `old`, if it has one.
pub(super) fn word_sources(old: &Layout, new: &Layout) -> Vec<Option<usize>> {
    let plain = base_words(new);
    let old_columns = old.words();
    let source = |column| Some(plain + old_columns.iter().position(|old| *old == column)?);
    let mut sources: Vec<_> = (0..plain).map(Some).chain(new.words().into_iter().map(source)).collect();
    sources.resize(tail_words(new), None);
    sources
}

/// Converts a table of particles to the contents of the head and tail buffers.
pub(super) fn pack(table: &ParticleTable) -> (Vec<[u32; 4]>, Vec<u32>) {
    let layout = table.layout();
    let mut heads = Vec::with_capacity(table.particles().len());
    let mut tails = Vec::with_capacity(table.particles().len() * tail_words(layout));
    table.for_each(|particle, attributes| {
        let [x, y, z] = particle.position.map(f32::to_bits);
        let [vx, vy, vz] = particle.velocity.map(f32::to_bits);
        if layout.axes == 2 {
            heads.push([x, y, vx, vy]);
            tails.extend([particle.species, particle.id]);
        } else {
            heads.push([x, y, z, particle.species]);
            tails.extend([vx, vy, vz, particle.id]);
        }
        tails.extend(attributes.iter().map(|float| float.to_bits()));
        tails.resize(tails.len().next_multiple_of(2), 0);
    });
    (heads, tails)
}

/// The inverse of [`pack`].
pub(super) fn unpack(layout: &Layout, heads: &[[u32; 4]], tails: &[u32]) -> ParticleTable {
    let mut table = ParticleTable::new(layout, Vec::with_capacity(heads.len()));
    for (&[x, y, z, w], tail) in heads.iter().zip(tails.chunks(tail_words(layout))) {
        let (tail, attributes) = tail.split_at(base_words(layout));
        let (position, velocity, species, id) = match *tail {
            [vx, vy, vz, id] => ([x, y, z], [vx, vy, vz], w, id),
            _ => ([x, y, 0], [z, w, 0], tail[0], tail[1]),
        };
        let velocity = velocity.map(f32::from_bits);
        let particle = Particle { species, velocity, ..Particle::new(id, position.map(f32::from_bits)) };
        if particle.is_alive() {
            table.push(particle, |index| Some(f32::from_bits(attributes[index])));
        } else {
            // An empty slot holds whatever was there before, and that must not reach a snapshot.
            table.push(Particle::EMPTY, |_| None);
        }
    }
    table
}

/// The start of every shader that reads particles. It defines `Particle` and `particle_at`.
pub(super) fn reading_shader(layout: &Layout) -> Shader {
    let mut pack = String::new();
    let mut unpack = String::new();
    let floats = layout.attributes().iter().flat_map(|attribute| {
        attribute.wgsl_components().into_iter().map(|float| (float, attribute.scalar.wgsl_name()))
    });
    for (index, (float, scalar)) in floats.enumerate() {
        let word = format!("attributes[{}].{}", index / 2, ["x", "y"][index % 2]);
        let _ = write!(pack, "{word} = bitcast<u32>(particle.{float}); ");
        let _ = write!(unpack, "particle.{float} = bitcast<{scalar}>(packed.{word}); ");
    }
    let fields: String = layout.extra_attributes().map(Attribute::wgsl_field).collect();
    let particle = wgsl!("engine/particle.wgsl")
        .filled("attribute fields", &fields)
        .filled("pack attributes", &pack)
        .filled("unpack attributes", &unpack)
        .unrolled(&[("ATTRIBUTE_PAIRS", attribute_pairs(layout))]);
    Shader::in_space(layout.axes)
        .constant("HAS_LIFETIME", layout.has_lifetime())
        .constant("ATTRIBUTE_PAIRS", format!("{}u", attribute_pairs(layout)))
        .with(particle)
}

/// The start of every shader that changes particles.
pub(super) fn writing_shader(layout: &Layout) -> Shader {
    reading_shader(layout)
        .with(wgsl!("random.wgsl"))
        .with(wgsl!("engine/store.wgsl").unrolled(&[("ATTRIBUTE_PAIRS", attribute_pairs(layout))]))
        .with(wgsl!("engine/step_params.wgsl"))
        .with(wgsl!("engine/brush.wgsl"))
}

fn attribute_pairs(layout: &Layout) -> usize {
    layout.floats().div_ceil(2)
}
