//! Trains fields by flow matching: a network learns the velocity along straight paths from a source to a shape. The
//! result is judged by where particles land, because the loss is a poor guide to that.

mod cpu;
mod dataset;
mod device;
pub(crate) mod landing;
mod neural_field;
mod options;
mod recipe;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

pub(crate) use dataset::{Dataset, SAMPLES_PER_GROUP};
pub(crate) use device::Trainer;
pub use neural_field::NeuralField;
pub use options::{FieldOptions, TrainedField, train_field};
pub(crate) use recipe::dataset;
pub use weights::FieldWeights;

use crate::nn::{Activation, Field, Form, Layout, MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH};
use crate::shape::{Coupling, Landing, Sampling, Shape};
use crate::{Error, Gpu, Result};
use crate::{OnProgress, Progress};

/// The maximum number of optimiser steps.
pub(crate) const MAX_STEPS: u32 = 1_000_000;
/// The most units that a network may have, inputs and outputs included, to be trained.
const MAX_UNITS: usize = 250;
/// If no form is requested, a velocity field is accepted when its landing errors are within these. Otherwise a map
/// is also tried.
const MAX_FIELD_ERROR: Landing = Landing { mean: 0.15, p95: 0.5, coverage: 0.6 };
/// The number of particles that the landing error is measured with, on a GPU and on a software adapter.
const PROBES: [u32; 2] = [24_000, 6_000];

/// The options of one training run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Request {
    pub(crate) sampling: Sampling,
    /// If this is `None`, a velocity field is tried first, and then a map if the field lands badly.
    pub(crate) form: Option<Form>,
    pub(crate) hidden: Option<Vec<usize>>,
    pub(crate) steps: Option<u32>,
    pub(crate) noise: Option<f32>,
    /// A field whose source and form this one shares, so that the two can be blended.
    pub(crate) parent: Option<Arc<Field>>,
    /// Whether to begin from the parent's weights.
    pub(crate) fine_tune: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Trained {
    pub(crate) field: Arc<Field>,
    pub(crate) landing: Landing,
    /// The mean squared error at the end.
    pub(crate) loss: f32,
    /// The landing error of the velocity field, if one was tried and a map did better.
    pub(crate) rejected_field_landing: Option<Landing>,
}

/// Trains on the GPU, or on the CPU if the adapter is software. The same request gives the same
/// weights on one adapter.
pub(crate) async fn train(
    gpu: &Gpu,
    shape: &Shape,
    request: &Request,
    on_progress: &mut OnProgress<'_>,
) -> Result<Trained> {
    let mut pairing = shape.pair(&request.sampling)?;
    let mut form = request.form;
    if let Some(parent) = &request.parent {
        recipe::onto_source(&mut pairing, &parent.source)?;
        if form.is_some_and(|form| form != parent.form) {
            let cause = format!("it is a {}, so the second must be too", parent.form.name());
            return Err(Error::input("the first field", cause));
        }
        form = Some(parent.form);
        if request.fine_tune && !can_train(parent) {
            return Err(Error::input(
                "the first field",
                "it cannot be fine-tuned, because its network does not have the shape that `train field` makes",
            ));
        }
    }
    if request.sampling.coupling != Coupling::Paired {
        if form == Some(Form::Map) {
            let cause = "a map needs the paired one, in which each start has its own target";
            return Err(Error::input("the coupling", cause));
        }
        form = Some(Form::Field);
    }

    let mut attempt = async |form: Form| {
        let dataset = recipe::dataset(shape, &pairing, request, form, gpu.is_software());
        let mut losses = Vec::new();
        let mut on_losses = |new_losses: &[f32]| {
            losses.extend(new_losses);
            on_progress(Progress {
                subject: &format!("a {}", form.name()),
                done: losses.len() as u64,
                total: dataset.schedule.steps.into(),
                losses: &losses,
            })
        };
        let network = if gpu.trains_on_cpu() {
            cpu::train(gpu, &dataset, &mut on_losses).await?
        } else {
            let trainer = Trainer::new(gpu, &dataset)?;
            let finished = trainer.run(dataset.schedule.steps, &mut on_losses).await?;
            if finished { Some(trainer.network().await?) } else { None }
        };
        let network = network.ok_or(Error::Cancelled)?;
        let field = Arc::new(Field { network, ..dataset.field });
        let probes = PROBES[usize::from(gpu.is_software())];
        let landed = if gpu.trains_on_cpu() {
            landing::on_cpu(&field, probes)
        } else {
            landing::on_device(gpu, &field, probes).await?
        };
        let last_losses = &losses[losses.len().saturating_sub(50)..];
        let landing = shape.landing(&landed, field.source[0].filled);
        let loss = last_losses.iter().sum::<f32>() / last_losses.len() as f32;
        Ok::<_, Error>(Trained { field, landing, loss, rejected_field_landing: None })
    };

    let first = attempt(form.unwrap_or(Form::Field)).await?;
    let errors = |landing: Landing| glam::vec3(landing.mean, landing.p95, landing.coverage);
    // The worst of the three errors, as a multiple of its threshold.
    let worst_error = |trained: &Trained| (errors(trained.landing) / errors(MAX_FIELD_ERROR)).max_element();
    if form.is_some() || worst_error(&first) <= 1.0 {
        return Ok(first);
    }
    let map = attempt(Form::Map).await?;
    Ok(if worst_error(&first) <= worst_error(&map) {
        first
    } else {
        Trained { rejected_field_landing: Some(first.landing), ..map }
    })
}

/// Whether the trainers support this network. They only implement ReLU, they do not handle padded layers, and the
/// activations of 16 samples must fit in 16 KiB of workgroup memory.
fn can_train(field: &Field) -> bool {
    let network = &field.network;
    let unused_outputs = 2 * (network.sizes[network.sizes.len() - 2] + 1);
    network.activation == Activation::Relu
        && Layout::portable(network).floats() == network.parameters.len() + unused_outputs
        && network.sizes.iter().sum::<usize>() <= MAX_UNITS
}

/// Returns an error unless [`can_train`] holds for a new field with these hidden layers.
fn check_hidden(hidden: &[usize]) -> Result<()> {
    let max_total = MAX_UNITS - recipe::INPUTS - 2;
    let width = hidden.first().copied().unwrap_or_default();
    let cause = if !(4..=MAX_LAYER_WIDTH).contains(&width) || !width.is_multiple_of(4) {
        format!("a layer's width must be a multiple of 4, up to {MAX_LAYER_WIDTH}")
    } else if hidden.iter().any(|&other| other != width) {
        "all the layers must have the same width".to_owned()
    } else if hidden.len() > MAX_HIDDEN_LAYERS || width * hidden.len() > max_total {
        format!("there may be up to {MAX_HIDDEN_LAYERS} layers, with up to {max_total} units in all")
    } else {
        return Ok(());
    };
    Err(Error::input("hidden", cause))
}
