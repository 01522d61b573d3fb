//! A trained flow: a network, its features, where particles start, and what it was trained on.

use glam::{Vec2, Vec4};
use ndarray::Array2;

use super::{Network, WIDEST};
use crate::shape::Ellipse;

/// The inputs that come before the waves: x, y, t and the part's code.
pub(crate) const RAW_INPUTS: usize = 4;
pub(crate) const MAX_WAVES: usize = (WIDEST - RAW_INPUTS) / 2;

/// What a network is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// A true velocity field, `v(x, t)`. It cannot make paths cross.
    Field,
    /// The whole displacement, from a particle's start and the code of its part. It can.
    Map,
}

impl Form {
    pub(crate) const NAMED: [(&str, Self); 2] = [("field", Self::Field), ("map", Self::Map)];

    /// `None` for any other name, such as `auto`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(own, _)| *own == name).map(|(_, form)| form)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    /// The raw inputs for a particle that began at `start` on `part`, and is at `position` by `t`.
    pub(crate) fn raw(self, start: Vec2, part: u32, position: Vec2, t: f32) -> Vec4 {
        match self {
            Self::Field => position.extend(t).extend(0.0),
            Self::Map => start.extend(0.0).extend(code_of(part)),
        }
    }
}

/// A number in `[-1, 1)` that sets a part apart from those near it in the list.
pub(crate) fn code_of(part: u32) -> f32 {
    (part.wrapping_mul(0x9E37_79B9) >> 8) as f32 / (1 << 23) as f32 - 1.0
}

/// A network's inputs, with a row for each of `raws`: the raw inputs, then each wave's sine and cosine.
pub(crate) fn features(waves: &[Vec4], raws: &[Vec4]) -> Array2<f32> {
    let width = RAW_INPUTS + 2 * waves.len();
    let mut all = Array2::zeros((raws.len(), width));
    for (row, raw) in all.as_slice_mut().unwrap_or_default().chunks_mut(width).zip(raws) {
        let (own, rest) = row.split_at_mut(RAW_INPUTS);
        raw.write_to_slice(own);
        rest.as_chunks_mut().0.iter_mut().zip(waves).for_each(|(pair, wave)| *pair = wave.dot(*raw).sin_cos().into());
    }
    all
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) network: Network,
    pub(crate) form: Form,
    /// Each wave's radians for a unit of each raw input.
    pub(crate) waves: Vec<Vec4>,
    /// The lowest and the highest corner of the target, in the network's own coordinates.
    pub(crate) frame: [Vec2; 2],
    pub(crate) source: Vec<Ellipse>,
    /// Some of the starts that it was trained on, each with its target. There may be none.
    pub(crate) pairs: Vec<[Vec2; 2]>,
}

impl Field {
    pub(crate) fn velocities(&self, raws: &[Vec4]) -> Vec<Vec2> {
        let outputs = self.network.forward(features(&self.waves, raws));
        outputs.rows().into_iter().map(|row| Vec2::new(row[0], row[1])).collect()
    }

    /// The waves in turns, padded to the inputs that a kernel takes.
    pub(crate) fn turns(&self) -> impl Iterator<Item = Vec4> {
        let turns = self.waves.iter().map(|&wave| wave / std::f32::consts::TAU).chain(std::iter::repeat(Vec4::ZERO));
        turns.take(self.network.sizes[0].next_multiple_of(4) / 2)
    }

    /// Where each part's share of the particles ends, from 0 to 1.
    pub(crate) fn ends(&self) -> Vec<f32> {
        let total: f32 = self.source.iter().map(|ellipse| ellipse.share).sum();
        let running = self.source.iter().scan(0.0, |sum, ellipse| {
            *sum += ellipse.share;
            Some(*sum / total)
        });
        running.collect()
    }

    /// Why the weights of `other` cannot be blended with these, if they cannot.
    pub(crate) fn mismatch(&self, other: &Self) -> Option<String> {
        let describe = |field: &Self| {
            let sizes: Vec<_> = field.network.sizes.iter().map(usize::to_string).collect();
            format!("a {} {:?} {}", sizes.join("-"), field.network.activation, field.form.name()).to_lowercase()
        };
        let (ours, theirs) = (describe(self), describe(other));
        (ours != theirs).then(|| format!("only weights of one shape blend, and these are {ours} and {theirs}"))
    }

    /// The field `share` of the way to `other` in every weight and wave, from this one's source.
    pub(crate) fn blended(&self, other: &Self, share: f32) -> Self {
        let mut blend = self.clone();
        let mix = |own: &mut f32, theirs: f32| *own = *own * (1.0 - share) + theirs * share;
        blend.network.parameters.iter_mut().zip(&other.network.parameters).for_each(|(own, &theirs)| mix(own, theirs));
        blend.waves.iter_mut().zip(&other.waves).for_each(|(own, &theirs)| *own = own.lerp(theirs, share));
        blend
    }
}
