//! Trains fields by flow matching: a network learns the velocity along straight paths from a
//! source to a shape. What is reported is where particles land, since the loss says little of that.

mod cpu;
mod dataset;
mod device;
pub(crate) mod landing;
mod public;
mod recipe;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use dataset::{Dataset, SAMPLES_PER_GROUP};
pub(crate) use device::Trainer;
pub use public::NeuralField;
pub(crate) use recipe::dataset;

use crate::nn::{Activation, Field, Form, Layout};
use crate::shape::{Coupling, Landing, Sampling, Shape};
use crate::{Error, Gpu, Result};
use crate::{OnProgress, Progress};

/// The most steps of the optimiser.
pub(crate) const MAX_STEPS: u32 = 1_000_000;
/// With no form asked for, a field is kept if it lands at least this well, in percent of the unit.
const GOOD_ENOUGH: Landing = Landing { mean: 0.15, p95: 0.5, coverage: 0.6 };
/// The particles that are flown to find the landing error, on a GPU and on the CPU.
const PROBES: [u32; 2] = [24_000, 6_000];

/// How to train.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Request {
    pub(crate) sampling: Sampling,
    /// With none, a field is tried first, and a map if that lands badly.
    pub(crate) form: Option<Form>,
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
    /// How a true field landed, if it was tried and a map did better.
    pub(crate) passed_over: Option<Landing>,
}

/// Trains on the GPU, or on the CPU if the adapter is software. The same request gives the same
/// weights on one adapter. `watch` may stop it by giving false, and then there is no result.
pub(crate) async fn train(
    gpu: &Gpu,
    shape: &Shape,
    request: &Request,
    watch: &mut OnProgress<'_>,
) -> Result<Option<Trained>> {
    let mut pairing = shape.pair(&request.sampling)?;
    let mut form = request.form;
    if let Some(parent) = &request.parent {
        recipe::onto_source(&mut pairing, &parent.source)?;
        if form.replace(parent.form).is_some_and(|form| form != parent.form) {
            return Err(Error::input(
                "the first field",
                format!("it is a {}, so the second must be too", parent.form.name()),
            ));
        }
        if request.fine_tune && !can_train(parent) {
            return Err(Error::input(
                "the first field",
                "only a network of the shape that `train field` makes can be trained on",
            ));
        }
    }
    if request.sampling.coupling != Coupling::Paired && form.replace(Form::Field) == Some(Form::Map) {
        return Err(Error::input("the coupling", "a map needs the paired one, in which each start has its own target"));
    }

    let mut attempt = async |form: Form| {
        let dataset = recipe::dataset(shape, &pairing, request, form, gpu.is_software());
        let mut losses = Vec::new();
        let mut watcher = |more: &[f32]| {
            losses.extend(more);
            watch(Progress {
                subject: &format!("a {}", form.name()),
                done: losses.len() as u64,
                total: dataset.schedule.steps.into(),
                losses: &losses,
            })
        };
        let network = if gpu.is_software() {
            cpu::train(gpu, &dataset, &mut watcher).await?
        } else {
            let trainer = Trainer::new(gpu, &dataset)?;
            if trainer.run(dataset.schedule.steps, &mut watcher).await? { Some(trainer.network().await?) } else { None }
        };
        let Some(network) = network else { return Ok::<_, Error>(None) };
        let field = Arc::new(Field { network, ..dataset.field });
        let landed = if gpu.is_software() {
            landing::on_cpu(&field, PROBES[1])
        } else {
            landing::on_device(gpu, &field, PROBES[0]).await?
        };
        let last = &losses[losses.len().saturating_sub(50)..];
        let (landing, loss) =
            (shape.landing(&landed, field.source[0].filled), last.iter().sum::<f32>() / last.len() as f32);
        Ok(Some(Trained { field, landing, loss, passed_over: None }))
    };

    let Some(first) = attempt(form.unwrap_or(Form::Field)).await? else { return Ok(None) };
    let figures = |landing: Landing| glam::vec3(landing.mean, landing.p95, landing.coverage);
    let badness = |trained: &Trained| (figures(trained.landing) / figures(GOOD_ENOUGH)).max_element();
    if form.is_some() || badness(&first) <= 1.0 {
        return Ok(Some(first));
    }
    let better = |map: Trained| {
        if badness(&first) <= badness(&map) { first } else { Trained { passed_over: Some(first.landing), ..map } }
    };
    Ok(attempt(Form::Map).await?.map(better))
}

/// The trainers know ReLU, need no padding, and keep 16 samples' units in 16 KiB.
fn can_train(field: &Field) -> bool {
    let network = &field.network;
    let unused_outputs = 2 * (network.sizes[network.sizes.len() - 2] + 1);
    network.activation == Activation::Relu
        && Layout::portable(network).floats() == network.parameters.len() + unused_outputs
        && network.sizes.iter().sum::<usize>() <= 250
}
