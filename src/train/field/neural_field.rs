//! A trained field, for use in a caller's own shaders or on the CPU.

use std::path::Path;
use std::sync::Arc;

use glam::Vec4;

use super::{FieldWeights, Request};
use crate::gpu::{Shader, wgsl};
use crate::nn::{Field, Form, Layout};
use crate::shape::Shape;
use crate::{Error, Gpu, Result};

/// A trained velocity field `v(x, t)`, which carries points from its source at `t = 0` onto its target at `t = 1`.
/// Its coordinates are in cap heights, with the origin at the target's centre.
#[derive(Clone, Debug)]
pub struct NeuralField(Arc<Field>);

impl NeuralField {
    #[cfg(feature = "shaders")]
    pub(crate) fn of(field: Field) -> Self {
        Self(Arc::new(field))
    }

    /// Trains a field on the outline of `text`, and waits for it. [`train_field`](super::train_field) has more options.
    pub fn train(gpu: &Gpu, text: &str) -> Result<Self> {
        let request = Request { form: Some(Form::Field), ..Request::default() };
        let trained = pollster::block_on(super::train(gpu, &Shape::text(text, None)?, &request, &mut |_| true))?;
        Ok(Self(trained.field))
    }

    /// Reads a weight file of the form `field`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_weights(&FieldWeights::open(&path)?).ok_or_else(|| {
            Error::input(path.as_ref().display(), "these weights are a map, not a field; train them with --form field")
        })
    }

    /// Returns the field with these weights, or `None` if they are a map.
    pub fn from_weights(weights: &FieldWeights) -> Option<Self> {
        (weights.0.form == Form::Field).then(|| Self(weights.0.clone()))
    }

    /// Writes a weight file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        FieldWeights(self.0.clone()).save(path)
    }

    /// `count` points, spread evenly through the source.
    pub fn starts(&self, count: u32) -> Vec<[f32; 2]> {
        super::landing::starts(&self.0, count).into_iter().map(|(start, _)| start.into()).collect()
    }

    /// Computes the velocity at a position and a time, on the CPU.
    pub fn velocity(&self, [x, y]: [f32; 2], t: f32) -> [f32; 2] {
        self.0.velocities(&[Vec4::new(x, y, t, 0.0)])[0].into()
    }

    /// The WGSL of `fn field_velocity(position: vec2f, t: f32) -> vec2f`. It reads
    /// [`weights`](Self::weights) from a storage buffer at binding 32 of bind group `group`. All the
    /// names that it declares start with `field`, in some letter case.
    ///
    /// Fields whose networks have the same shape have the same WGSL, so writing to that buffer swaps one for
    /// another.
    pub fn wgsl(&self, group: u32) -> String {
        let shader = Shader::default().with(wgsl!("nn/features.wgsl")).with(wgsl!("nn/exported.wgsl"));
        Layout::portable(&self.0.network).add_to(shader).exported("field", group)
    }

    /// Returns the contents of the buffer that [`wgsl`](Self::wgsl) reads.
    pub fn weights(&self) -> Vec<f32> {
        let turns = self.0.turns().flat_map(|wave| wave.to_array());
        Layout::portable(&self.0.network).pack(&self.0.network).into_iter().chain(turns).collect()
    }
}
