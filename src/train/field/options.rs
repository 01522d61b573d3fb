//! The public interface for training a field.

use std::path::Path;

use super::{FieldWeights, MAX_STEPS, Request};
use crate::formats::points;
use crate::nn::Form;
use crate::rule::FieldForm;
use crate::shape::{Coupling, Landing, Sampling, Shape};
use crate::{Error, Gpu, OnProgress, Result, io};

/// How to train a field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldOptions {
    /// Whether to train a velocity field or a map. By default a velocity field is used if it lands well.
    pub form: FieldForm,
    /// Whether to fill the shape. By default its outline is traced.
    pub fill: bool,
    /// Which start is paired with which target.
    pub coupling: Coupling,
    /// Whether to rotate each source ellipse so that its paths are short, as it is by default.
    pub align_phase: bool,
    /// The widths of the hidden layers. By default there are two of 64.
    pub hidden: Option<Vec<usize>>,
    /// The number of optimiser steps. By default, 4,000.
    pub steps: Option<u32>,
    /// Trains the field to bring back particles that start this far off its source, in cap heights.
    pub noise: Option<f32>,
    /// The seed of the samples and of the initial weights.
    pub seed: u32,
    /// A field whose source and form the new one shares, so that the two can be blended.
    pub parent: Option<FieldWeights>,
    /// Whether to start from the parent's weights, as it does by default.
    pub fine_tune: bool,
}

impl Default for FieldOptions {
    fn default() -> Self {
        Self {
            form: FieldForm::Auto,
            fill: false,
            coupling: Coupling::default(),
            align_phase: true,
            hidden: None,
            steps: None,
            noise: None,
            seed: 0,
            parent: None,
            fine_tune: true,
        }
    }
}

impl FieldOptions {
    /// Returns an error if an option is out of range.
    pub fn check(&self) -> Result<()> {
        if self.steps.is_some_and(|steps| !(1..=MAX_STEPS).contains(&steps)) {
            return Err(Error::input("steps", format!("it must be from 1 to {MAX_STEPS}")));
        }
        if let Some(hidden) = &self.hidden {
            super::check_hidden(hidden)?;
            if self.parent.is_some() {
                return Err(Error::input("hidden", "a field that shares another's source has that one's layers"));
            }
        }
        if self.noise.is_some_and(|noise| !(0.0..=1.0).contains(&noise)) {
            return Err(Error::input("noise", "it must be from 0 to 1"));
        }
        Ok(())
    }
}

/// A field that has just been trained, and how well it does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainedField {
    /// The trained network.
    pub weights: FieldWeights,
    /// How near the shape its particles land.
    pub landing: Landing,
    /// The mean squared error at the end.
    pub loss: f32,
    /// The landing error of the velocity field, if one was tried and a map did better.
    pub rejected_field_landing: Option<Landing>,
}

/// Trains a network that moves particles onto `shape`.
pub async fn train_field(
    gpu: &Gpu,
    shape: &Shape,
    options: &FieldOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<TrainedField> {
    options.check()?;
    let FieldOptions { seed, fill, align_phase, coupling, steps, noise, fine_tune, .. } = *options;
    let request = Request {
        sampling: Sampling { seed, fill, align_phase, coupling, ..Sampling::default() },
        form: Form::named(options.form.name()),
        parent: options.parent.as_ref().map(|parent| parent.0.clone()),
        hidden: options.hidden.clone(),
        steps,
        noise,
        fine_tune,
    };
    let super::Trained { field, landing, loss, rejected_field_landing } =
        super::train(gpu, shape, &request, on_progress).await?;
    Ok(TrainedField { weights: FieldWeights(field), landing, loss, rejected_field_landing })
}

impl Shape {
    /// The points in a CSV with the columns x and y, or in an npy array of `(points, 2)`.
    pub fn open_points(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::cloud(&path.display().to_string(), &points::from_bytes(path, &io::read(path)?)?)
    }
}
