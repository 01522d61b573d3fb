//! The network benchmarks: one simulation step of a field or of perceptrons, and one training step.

use glam::Vec4;
use serde_json::{Value as Json, json};

use super::{WARM_UP, merged, passes, simulate, time_steps, timed};
use crate::formats::weights;
use crate::nn::{DeepSets, Form, Network, Organism, RuleModel, RuleScales, SetsDesign};
use crate::runner::Timings;
use crate::shape::Shape;
use crate::train::RuleOptions;
use crate::train::field::{self as train, Dataset, Request, SAMPLES_PER_GROUP, Trainer};
use crate::{Error, Gpu, Result, Scene, Simulation};

/// Returns two untrained datasets for the word FIELD: one with the standard 11-64-64-2 network, and one with the
/// default network.
fn datasets() -> Result<[Dataset; 2]> {
    let shape = Shape::text("FIELD", None)?;
    let request = Request::default();
    let default = train::dataset(&shape, &shape.pair(&request.sampling)?, &request, Form::Field, false);
    let mut standard = default.clone();
    // Eleven inputs: x, y, t and four waves. The twelfth, a map's code, is zero in a field.
    standard.field.waves = vec![5.0 * Vec4::X, 10.0 * Vec4::X, 5.0 * Vec4::Y, 10.0 * Vec4::Y];
    standard.field.network = Network::seeded(&[12, 64, 64, 2], 1);
    Ok([standard, default])
}

/// Measures both networks. Returns the standard network's results, with the default network's time added.
fn measure_both_networks(measure: impl Fn(Dataset) -> Result<Json>) -> Result<Json> {
    let [standard, default] = datasets()?;
    let shape = default.field.network.sizes.clone();
    let standard = measure(standard)?;
    let default = measure(default)?;
    Ok(merged(standard, json!({ "default_network": shape, "default_network_ms_per_step": default["ms_per_step"] })))
}

pub(super) fn field(gpu: &Gpu, count: u32, steps: u64) -> Result<Json> {
    let measurements = measure_both_networks(|dataset| {
        // One flight lasts the whole run, so every particle is in flight in every step.
        let rule = format!("rule = {{ kind = 'field', phase_spread = 0, steps_per_cycle = {} }}", steps + 1);
        let mut scene = Scene::parse_as(&format!("particles.count = {count}\n{rule}"), "bench")?;
        scene.set("rule.weights", "field")?;
        scene.add_file("field", weights::field::to_bytes(&dataset.field));
        let tolerance = if gpu.has_matrix_units() { 1e-2 } else { 1e-4 };
        simulate(gpu, &scene, |scene| crate::Simulation::new(gpu, scene), steps, tolerance)
    })?;
    Ok(merged(measurements, json!({ "f16": gpu.has_matrix_units() })))
}

/// `scene` must have a learned rule, which is given the weights.
pub(super) fn perceptrons(gpu: &Gpu, mut scene: Scene, steps: u64) -> Result<Json> {
    let RuleOptions { psi, message, phi, .. } = RuleOptions::default();
    let design = SetsDesign { axes: 2, types: 1, plain: false };
    // The force is too weak to gather the particles, so they keep the neighbour count that the baseline has.
    let rule = DeepSets::seeded(design, RuleScales::new(1.0 / 32.0, 0.2, 0.02), (&psi, message, &phi), 1);
    scene.set("rule.weights", "perceptrons")?;
    scene.add_file("perceptrons", weights::rule::to_bytes(&RuleModel::Perceptrons(rule)));
    simulate(gpu, &scene, |scene| crate::Simulation::new(gpu, scene), steps, 1e-4)
}

/// The last layer is zero, so the particles stay where they are, and keep their number of neighbours.
pub(super) fn grow(gpu: &Gpu, count: u32, neighbours: u32, steps: u64) -> Result<Json> {
    let organism = Organism::seeded(1024, 128, 1);
    let side = f64::from(organism.radius) * (f64::from(count) * std::f64::consts::PI / f64::from(neighbours)).sqrt();
    let world = format!("world = {{ size = [{side}, {side}], boundary = 'wrap' }}\nparticles.count = {count}");
    let particles = Simulation::new(gpu, &Scene::parse_as(&world, "bench")?)?.particles()?;
    let mut scene = Scene::parse_as(&format!("{world}\nrule = {{ kind = 'grow', weights = 'organism' }}"), "bench")?;
    scene.add_file("organism", weights::grow::to_bytes(&organism));
    Ok(time_steps(gpu, || Simulation::with_particles(gpu, &scene, &particles), steps)?.0)
}

pub(super) fn train_field(gpu: &Gpu, batch: u32, steps: u64) -> Result<Json> {
    if !batch.is_multiple_of(SAMPLES_PER_GROUP) {
        return Err(Error::input("particles", format!("a batch must be a multiple of {SAMPLES_PER_GROUP}")));
    }
    let count = u32::try_from(steps).ok().filter(|&count| count <= train::MAX_STEPS);
    let count = count.ok_or_else(|| Error::input("steps", format!("the most is {}", train::MAX_STEPS)))?;
    measure_both_networks(|mut dataset| {
        dataset.schedule.batch = batch;
        dataset.schedule.steps = count;
        let warm = Trainer::new(gpu, &dataset)?;
        let mut timings = Timings::new(gpu, None);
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
        Ok(json!({ "ms_per_step": ms_per_step, "passes_ms": passes(timings)?, "gradient_error": error }))
    })
}
