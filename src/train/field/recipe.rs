//! Chooses the network, the Fourier features and the hyperparameters for training on a shape.

use std::f32::consts::{PI, TAU};

use glam::{Mat2, Vec2, Vec4};

use super::Request;
use super::dataset::{Dataset, Schedule};
use crate::nn::{Field, Form, Network, RAW_INPUTS};
use crate::random::Mulberry32;
use crate::shape::{Coupling, Ellipse, Pairing, Shape};
use crate::{Error, Result};

const WAVES: usize = 22;
pub(super) const INPUTS: usize = RAW_INPUTS + 2 * WAVES;
const HIDDEN: [usize; 2] = [64, 64];
/// The maximum number of training pairs that a weight file keeps. They are used to draw its paths and its
/// crossfades.
const KEPT_PAIRS: usize = 3000;
/// The angle between the directions of consecutive waves.
const GOLDEN_ANGLE: f32 = PI * 0.618_034;

/// Returns the Fourier features: plane waves from long to short, with evenly spread directions. They let the
/// network represent sharp detail.
///
/// In a velocity field, their phases drift a little with time. In a map, each part's code shifts the phases, so
/// that the network can tell the parts apart.
fn waves(form: Form, paired: bool) -> Vec<Vec4> {
    let mut random = Mulberry32::new(1);
    // The range of frequencies, in radians per unit. A map's target is a smooth function of the start, so it needs
    // no short waves.
    let [min_frequency, max_frequency]: [f32; 2] = match form {
        Form::Field if paired => [2.0, 26.0],
        Form::Field => [1.0, 16.0],
        Form::Map => [2.0, 12.0],
    };
    let wave = |index: usize| {
        let frequency = min_frequency * (max_frequency / min_frequency).powf(index as f32 / (WAVES - 1) as f32);
        let plane = frequency * Vec2::from_angle(GOLDEN_ANGLE * index as f32);
        let draw = 2.0 * random.unit() - 1.0;
        match form {
            Form::Field => plane.extend(3.0 * draw).extend(0.0),
            Form::Map => plane.extend(0.0).extend(TAU * draw),
        }
    };
    (0..WAVES).map(wave).collect()
}

/// Builds the dataset for one form. `software` selects a smaller batch, for training on the CPU.
pub(crate) fn dataset(shape: &Shape, pairing: &Pairing, request: &Request, form: Form, software: bool) -> Dataset {
    let paired = request.sampling.coupling == Coupling::Paired;
    // A field that starts afresh from a parent's source must still have the parent's shape, to blend with it.
    let parent_hidden = request.parent.as_ref().filter(|parent| super::can_train(parent)).map(|parent| {
        let sizes = &parent.network.sizes;
        &sizes[1..sizes.len() - 1]
    });
    let hidden = request.hidden.as_deref().or(parent_hidden).filter(|hidden| super::check_hidden(hidden).is_ok());
    let sizes = [&[INPUTS], hidden.unwrap_or(&HIDDEN), &[2]].concat();
    let parent = request.parent.as_ref().filter(|_| request.fine_tune);
    let seed = request.sampling.seed;
    let kept = pairing.pairs.iter().step_by(pairing.pairs.len().div_ceil(KEPT_PAIRS));
    let field = Field {
        network: parent.map_or_else(|| Network::seeded(&sizes, seed), |parent| parent.network.clone()),
        waves: parent.map_or_else(|| waves(form, paired), |parent| parent.waves.clone()),
        form,
        frame: [-shape.half_size(), shape.half_size()],
        source: pairing.ellipses.clone(),
        pairs: kept.map(|pair| [pair.source, pair.target]).collect(),
    };

    let schedule = Schedule {
        steps: request.steps.unwrap_or(4000),
        batch: if software { 256 } else { 2048 },
        seed: !seed,
        examples: pairing.pairs.len() as u32,
        is_map: (form == Form::Map).into(),
        warm_up: 100,
        // A low rate keeps a fine-tuned field near its parent, so that blends of the two also work.
        rate: if parent.is_some() { 0.002 } else { 0.01 },
        noise: request.noise.unwrap_or_default(),
        pull: 4.0,
        // With other couplings, paths cross and the network must learn their mean velocity. That needs a squared
        // loss, which a very large softness gives.
        softness: if paired { 0.01 } else { 1e3 },
    };
    Dataset { field, pairs: pairing.pairs.clone(), schedule }
}

/// Moves a pairing's starts onto the ellipses of `source`. It uses symmetric stretches, so that the starts rotate
/// as little as possible.
pub(super) fn onto_source(pairing: &mut Pairing, source: &[Ellipse]) -> Result<()> {
    let ours = pairing.ellipses.len();
    let theirs = source.len();
    if ours != theirs || pairing.ellipses[0].filled != source[0].filled {
        let cause = format!(
            "two fields can share a source only if both are outlines or both are filled, and they have the same number of parts; these have {theirs} and {ours}"
        );
        return Err(Error::input("the second target", cause));
    }
    // The symmetric matrix that maps the unit circle to the same ellipse. It is the square root of `axes * axes^T`.
    let stretch = |ellipse: &Ellipse| {
        let square = ellipse.axes * ellipse.axes.transpose();
        let root = square.determinant().sqrt();
        (square + Mat2::IDENTITY * root) / (square.x_axis.x + square.y_axis.y + 2.0 * root).sqrt()
    };
    for pair in &mut pairing.pairs {
        let original = &pairing.ellipses[pair.part as usize];
        let shared = &source[pair.part as usize];
        pair.source = shared.centre + stretch(shared) * (stretch(original).inverse() * (pair.source - original.centre));
    }
    pairing.ellipses = source.to_vec();
    Ok(())
}
