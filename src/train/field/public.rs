//! Fields, as a program of the caller's sees them.

use std::path::Path;
use std::sync::Arc;

use glam::Vec4;

use super::Request;
use crate::formats::weights;
use crate::gpu::{Shader, wgsl};
use crate::io::Output;
use crate::nn::{Field, Form, Layout};
use crate::shape::Shape;
use crate::{Error, Gpu, Result};

/// A trained velocity field `v(x, t)`, which carries points from its source at `t = 0` onto its
/// target at `t = 1`. Its coordinates are in cap heights, about the target's centre.
#[derive(Clone, Debug)]
pub struct NeuralField(Arc<Field>);

impl NeuralField {
    pub(crate) fn of(field: Field) -> Self {
        Self(Arc::new(field))
    }

    /// Trains a field on the outline of `text`, and waits for it.
    pub fn train(gpu: &Gpu, text: &str) -> Result<Self> {
        let request = Request { form: Some(Form::Field), ..Request::default() };
        let trained = pollster::block_on(super::train(gpu, &Shape::text(text, None)?, &request, &mut |_| true))?;
        Ok(Self(trained.ok_or(Error::Cancelled)?.field))
    }

    /// Reads a weight file of the form `field`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let field = Some(weights::field::read(path.as_ref())?).filter(|field| field.form == Form::Field);
        let cause = "these weights are a map, not a field; train them with --form field";
        field.map(Self::of).ok_or_else(|| Error::input(path.as_ref().display(), cause))
    }

    /// Writes a weight file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Output::create(path.as_ref())?.finish_with(&weights::field::to_bytes(&self.0))
    }

    /// `count` points, spread evenly through the source.
    pub fn starts(&self, count: u32) -> Vec<[f32; 2]> {
        super::landing::starts(&self.0, count).into_iter().map(|(start, _)| start.into()).collect()
    }

    /// The velocity at a place and a time, on the CPU.
    pub fn velocity(&self, [x, y]: [f32; 2], t: f32) -> [f32; 2] {
        self.0.velocities(&[Vec4::new(x, y, t, 0.0)])[0].into()
    }

    /// The WGSL of `fn field_velocity(position: vec2f, t: f32) -> vec2f`. It reads
    /// [`weights`](Self::weights) from a storage buffer at binding 32 of bind group `group`. All the
    /// names that it declares start with `field`, in some letter case.
    ///
    /// Fields of one shape have the same WGSL, so a write to that buffer swaps them.
    pub fn wgsl(&self, group: u32) -> String {
        let shader = Shader::default().with(wgsl!("nn/features.wgsl")).with(wgsl!("nn/exported.wgsl"));
        Layout::portable(&self.0.network).add_to(shader).exported("field", group)
    }

    /// What the buffer of [`wgsl`](Self::wgsl) holds.
    pub fn weights(&self) -> Vec<f32> {
        let turns = self.0.turns().flat_map(|wave| wave.to_array());
        Layout::portable(&self.0.network).pack(&self.0.network).into_iter().chain(turns).collect()
    }
}
