//! A trained flow field: its network, its input features, its source distribution and some of its training pairs.
//!
//! A "wave" is one Fourier feature. It adds two inputs, `sin(dot(wave, raw))` and `cos(dot(wave, raw))`, where
//! `raw` holds the four raw inputs. A "part" is one contour or piece of the target shape, with its source ellipse.

use glam::{Vec2, Vec4};
use ndarray::Array2;

use super::{MAX_LAYER_WIDTH, Network};
use crate::shape::Ellipse;

/// The number of inputs before the Fourier features: x, y, t and the part's code.
pub(crate) const RAW_INPUTS: usize = 4;
pub(crate) const MAX_WAVES: usize = (MAX_LAYER_WIDTH - RAW_INPUTS) / 2;

/// The function that a network represents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// A velocity field, `v(x, t)`. Two particles can never be at the same place and time with different
    /// velocities, so it cannot represent paths that cross.
    Field,
    /// The total displacement, as a function of a particle's start and its part's code. Paths may cross.
    Map,
}

impl Form {
    pub(crate) const NAMED: [(&str, Self); 2] = [("field", Self::Field), ("map", Self::Map)];

    /// Returns `None` for a name that is not a form, such as `auto`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|(form_name, _)| *form_name == name).map(|(_, form)| form)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    /// Returns the raw inputs for a particle that began at `start` on `part`, and is at `position` at time `t`.
    pub(crate) fn raw(self, start: Vec2, part: u32, position: Vec2, t: f32) -> Vec4 {
        match self {
            Self::Field => position.extend(t).extend(0.0),
            Self::Map => start.extend(0.0).extend(part_code(part)),
        }
    }
}

/// Hashes a part's index to a number in `[-1, 1)`, so that consecutive parts get very different network inputs.
pub(crate) fn part_code(part: u32) -> f32 {
    (part.wrapping_mul(0x9E37_79B9) >> 8) as f32 / (1 << 23) as f32 - 1.0
}

/// Builds the network's input matrix. Each row holds one of `raws`, followed by each wave's sine and cosine.
pub(crate) fn features(waves: &[Vec4], raws: &[Vec4]) -> Array2<f32> {
    let width = RAW_INPUTS + 2 * waves.len();
    let mut all = Array2::zeros((raws.len(), width));
    for (row, raw) in all.as_slice_mut().unwrap_or_default().chunks_mut(width).zip(raws) {
        let (raw_columns, wave_columns) = row.split_at_mut(RAW_INPUTS);
        raw.write_to_slice(raw_columns);
        for (pair, wave) in wave_columns.as_chunks_mut().0.iter_mut().zip(waves) {
            *pair = wave.dot(*raw).sin_cos().into();
        }
    }
    all
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) network: Network,
    pub(crate) form: Form,
    /// The frequency of each Fourier feature, in radians per unit of each raw input.
    pub(crate) waves: Vec<Vec4>,
    /// The minimum and maximum corners of the target's bounding box, in the network's coordinates.
    pub(crate) frame: [Vec2; 2],
    /// The ellipses that particles start on, one for each part.
    pub(crate) source: Vec<Ellipse>,
    /// A sample of the `[start, target]` training pairs. It may be empty.
    pub(crate) pairs: Vec<[Vec2; 2]>,
}

impl Field {
    pub(crate) fn velocities(&self, raws: &[Vec4]) -> Vec<Vec2> {
        let outputs = self.network.forward(features(&self.waves, raws));
        outputs.rows().into_iter().map(|row| Vec2::new(row[0], row[1])).collect()
    }

    /// Returns the frequencies in turns instead of radians, padded with zeros to the kernel's number of inputs.
    pub(crate) fn turns(&self) -> impl Iterator<Item = Vec4> {
        let turns = self.waves.iter().map(|&wave| wave / std::f32::consts::TAU).chain(std::iter::repeat(Vec4::ZERO));
        turns.take(self.network.sizes[0].next_multiple_of(4) / 2)
    }

    /// Returns the cumulative share of the particles after each part. The last value is 1.
    pub(crate) fn ends(&self) -> Vec<f32> {
        let total: f32 = self.source.iter().map(|ellipse| ellipse.share).sum();
        let running = self.source.iter().scan(0.0, |sum, ellipse| {
            *sum += ellipse.share;
            Some(*sum / total)
        });
        running.collect()
    }

    /// Returns the reason why `other` cannot be blended with this field, or `None` if it can.
    pub(crate) fn blend_error(&self, other: &Self) -> Option<String> {
        let describe = |field: &Self| {
            let sizes: Vec<_> = field.network.sizes.iter().map(usize::to_string).collect();
            format!("a {} {:?} {}", sizes.join("-"), field.network.activation, field.form.name()).to_lowercase()
        };
        let ours = describe(self);
        let theirs = describe(other);
        (ours != theirs)
            .then(|| format!("only networks of the same shape can be blended, and these are {ours} and {theirs}"))
    }

    /// Interpolates every weight and wave toward `other` by the fraction `share`. The result keeps this field's
    /// source.
    pub(crate) fn blended(&self, other: &Self, share: f32) -> Self {
        let mut blend = self.clone();
        for (weight, &other_weight) in blend.network.parameters.iter_mut().zip(&other.network.parameters) {
            *weight = *weight * (1.0 - share) + other_weight * share;
        }
        for (wave, &other_wave) in blend.waves.iter_mut().zip(&other.waves) {
            *wave = wave.lerp(other_wave, share);
        }
        blend
    }
}
