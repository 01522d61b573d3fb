//! The benchmarks of networks: a field's step, and a step of its training.

use glam::Vec4;
use serde_json::{Value as Json, json};

use super::{WARM_UP, simulate, timed};
use crate::cli::timings::Timings;
use crate::cli::with;
use crate::formats::weights;
use crate::nn::{Form, Network};
use crate::shape::Shape;
use crate::train::field::{self as train, Dataset, Request, SAMPLES_PER_GROUP, Trainer};
use crate::{Error, Gpu, Result, Scene};

/// The standard 11-64-64-2 network and the one that users get, untrained, on the word FIELD.
fn datasets() -> Result<[Dataset; 2]> {
    let (shape, request) = (Shape::text("FIELD", None)?, Request::default());
    let default = train::dataset(&shape, &shape.pair(&request.sampling)?, &request, Form::Field, false);
    let mut standard = default.clone();
    // Eleven inputs: x, y, t and four waves. The twelfth, a map's code, is zero in a field.
    standard.field.waves = vec![5.0 * Vec4::X, 10.0 * Vec4::X, 5.0 * Vec4::Y, 10.0 * Vec4::Y];
    standard.field.network = Network::seeded(&[12, 64, 64, 2], 1);
    Ok([standard, default])
}

/// The figures of the standard network, with the time of the default one beside them.
fn both(measure: impl Fn(Dataset) -> Result<Json>) -> Result<Json> {
    let [standard, default] = datasets()?;
    let shape = default.field.network.sizes.clone();
    let (standard, default) = (measure(standard)?, measure(default)?);
    Ok(with(standard, json!({ "default_network": shape, "default_network_ms_per_step": default["ms_per_step"] })))
}

pub(super) fn field(gpu: &Gpu, count: u32, steps: u64) -> Result<Json> {
    let figures = both(|dataset| {
        let file = tempfile::NamedTempFile::new().map_err(|error| Error::io(&std::env::temp_dir(), error))?;
        std::fs::write(&file, weights::field::to_bytes(&dataset.field))
            .map_err(|error| Error::io(file.path(), error))?;
        // One flight lasts the whole run, so every particle is in flight in every step.
        let rule = format!("rule = {{ kind = 'field', phase_spread = 0, steps_per_cycle = {} }}", steps + 1);
        let mut scene = Scene::parse_as(&format!("particles.count = {count}\n{rule}"), "bench")?;
        scene.set("rule.weights", &*file.path().to_string_lossy())?;
        simulate(gpu, || crate::Simulation::new(gpu, &scene), steps, if gpu.has_matrix_units() { 1e-2 } else { 1e-4 })
    })?;
    Ok(with(figures, json!({ "f16": gpu.has_matrix_units() })))
}

pub(super) fn train_field(gpu: &Gpu, batch: u32, steps: u64) -> Result<Json> {
    if !batch.is_multiple_of(SAMPLES_PER_GROUP) {
        return Err(Error::input("--particles", format!("a batch must be a multiple of {SAMPLES_PER_GROUP}")));
    }
    let count = u32::try_from(steps).ok().filter(|&count| count <= train::MAX_STEPS);
    let count = count.ok_or_else(|| Error::input("--steps", format!("the most is {}", train::MAX_STEPS)))?;
    both(|mut dataset| {
        (dataset.schedule.batch, dataset.schedule.steps) = (batch, count);
        let (warm, mut timings) = (Trainer::new(gpu, &dataset)?, Timings::new(gpu, None));
        gpu.submit_timed(timings.profiler.as_mut(), |recorder| {
            (0..WARM_UP.min(steps)).for_each(|_| warm.record_step(recorder));
            Ok(())
        })?;
        let ms_per_step = timed(
            gpu,
            steps,
            || Trainer::new(gpu, &dataset),
            |trainer| pollster::block_on(trainer.run(count, &mut |_| true)).map(drop),
        )?;
        let error = Trainer::check(gpu, &dataset)?;
        Ok(json!({ "ms_per_step": ms_per_step, "passes_ms": timings.finish()?, "gradient_error": error }))
    })
}
