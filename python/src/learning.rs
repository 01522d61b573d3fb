//! Training, comparisons and sweeps.

use std::collections::HashMap;
use std::path::PathBuf;

use flockfield::experiment::{Behaviour, Calibration, CompareOptions, Comparison, Shard, Sweep};
use flockfield::io::{self, Output};
use flockfield::rule::Arena;
use flockfield::shape::Shape;
use flockfield::train::{
    FieldOptions, GrowOptions, GrowTarget, GrowTrainer, RuleNetwork, RuleOptions, RuleWeights, TrackOptions,
    TrackedFlock, Tracks,
};
use flockfield::{Error, Examples, LearnedRule, Result, block_on};
use pyo3::prelude::*;
use serde_json::{Value as Json, json};

use crate::bridge::{Job, Pixels, floats, pixels};
use crate::scene::Scene;
use crate::text;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Network {
    network: String,
    plain: bool,
    psi: Option<Vec<usize>>,
    message: Option<usize>,
    phi: Option<Vec<usize>>,
    steps: Option<u32>,
    seed: u32,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Recording {
    path: PathBuf,
    columns: String,
    radius: f32,
    fps: f32,
    wrap: Option<Vec<f32>>,
    smooth: f32,
    window: Option<u32>,
    arena: String,
}

/// The choice that has this name. `place` is the argument that gave it.
fn choose<T: Copy>(place: &str, name: &str, choices: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    let names: Vec<_> = choices.iter().copied().map(name_of).collect();
    let found = choices.iter().copied().find(|&choice| name_of(choice) == name);
    found.ok_or_else(|| Error::input(place, format!("it cannot be `{name}`; {}", text::choices(name, &names))))
}

impl Network {
    fn options(self) -> Result<RuleOptions> {
        let mut options = RuleOptions::default();
        options.network = choose("network", &self.network, RuleNetwork::ALL, RuleNetwork::name)?;
        options.plain = self.plain;
        options.psi = self.psi.unwrap_or(options.psi);
        options.message = self.message.unwrap_or(options.message);
        options.phi = self.phi.unwrap_or(options.phi);
        options.iterations = self.steps;
        options.seed = self.seed;
        options.check().map(|()| options)
    }
}

fn fit_json(rule: &LearnedRule) -> Json {
    let errors: Json = rule.errors().iter().map(|&(kind, error)| (kind.replace(' ', "_"), error)).collect();
    json!({ "network": rule.weights().network().name(), "error": rule.error(), "errors": errors, "warning": rule.warning() })
}

#[pyfunction]
pub(crate) fn train_from_scene(
    scene: &Scene,
    network: Network,
    report: &Bound<'_, PyAny>,
) -> PyResult<(Vec<u8>, String)> {
    Job::with_progress(report, |gpu, on_progress| {
        let options = network.options()?;
        let examples = block_on(Examples::from_scene(gpu, &scene.0.scene, options.seed))?;
        let rule = block_on(examples.train_with(gpu, options, on_progress))?;
        Ok((rule.weights().to_bytes(), fit_json(&rule).to_string()))
    })
}

/// `scratch` is a folder for the initial state. The scene that is returned holds all its files.
#[pyfunction]
pub(crate) fn train_from_tracks(
    recording: Recording,
    scratch: PathBuf,
    network: Network,
    report: &Bound<'_, PyAny>,
) -> PyResult<(Vec<u8>, String, Scene, Pixels)> {
    Job::with_progress(report, |gpu, on_progress| {
        let options = network.options()?;
        let tracks = Tracks::open_with(&recording.path, &recording.columns.parse()?)?;
        tracks.notes().iter().for_each(|note| log::info!("{note}"));
        let mut reading = TrackOptions::new(recording.radius, recording.fps);
        (reading.wrap, reading.smoothing, reading.window) = (recording.wrap, recording.smooth, recording.window);
        reading.arena = (recording.arena != "auto")
            .then(|| choose("arena", &recording.arena, Arena::ALL, Arena::name))
            .transpose()?;
        let flock = TrackedFlock::new(tracks, reading)?;
        let examples = flock.examples(options.seed);
        let rule = block_on(examples.train_with(gpu, options, on_progress))?;
        let calibration = block_on(Calibration::run(gpu, &flock, &rule.weights(), on_progress))?;

        let (weights, start) = (scratch.join("rule.safetensors"), scratch.join("start.csv"));
        let mut scene = flock.scene(&weights, &start)?;
        calibration.apply(&mut scene)?;
        flock.write_initial_state(Output::create(&start)?)?;
        rule.save(&weights)?;
        for path in Vec::from_iter(scene.files().filter(|path| path.starts_with(&scratch))) {
            scene.add_file(&path, io::read(&path)?);
        }
        let means = |group: &Behaviour| Behaviour::NAMES.into_iter().zip(group.means()).collect::<Json>();
        let mut fit = fit_json(&rule);
        fit["behaviour"] = json!({ "recorded": means(&calibration.recorded), "learned": means(&calibration.learned) });
        fit["boids_error"] = examples.best_boids().error.into();
        Ok((rule.weights().to_bytes(), fit.to_string(), Scene::exact(scene), pixels(&calibration.figure())))
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Target {
    text: Option<String>,
    font: Option<String>,
    image: Option<PathBuf>,
    points: Vec<u8>,
}

#[pyfunction]
pub(crate) fn train_field(
    target: Target,
    fill: bool,
    steps: Option<u32>,
    seed: u32,
    report: &Bound<'_, PyAny>,
) -> PyResult<Vec<u8>> {
    let shape = Job::plain(report.py(), |_| match (&target.text, &target.image) {
        (Some(text), _) => Shape::text(text, target.font.as_deref()),
        (_, Some(path)) if crate::file_names::extension(path).starts_with("svg") => Shape::open_svg(path),
        (_, Some(path)) => Shape::open_image(path),
        _ => {
            let numbers: Vec<_> = floats(&target.points).into_iter().map(|number| number as f32).collect();
            Shape::points("points", numbers.as_chunks().0)
        }
    })?;
    let mut options = FieldOptions::default();
    (options.fill, options.steps, options.seed) = (fill, steps, seed);
    Job::with_progress(report, |gpu, on_progress| {
        Ok(block_on(flockfield::train::train_field(gpu, &shape, &options, on_progress))?.weights.to_bytes())
    })
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Growth {
    particles: Option<u32>,
    hidden: Option<usize>,
    steps: Option<u32>,
    seed: u32,
}

#[pyfunction]
pub(crate) fn train_grow(target: Target, growth: Growth, report: &Bound<'_, PyAny>) -> PyResult<(Vec<u8>, String)> {
    Job::with_progress(report, |gpu, on_progress| {
        let target = match &target.image {
            Some(path) => GrowTarget::open(path)?,
            None => GrowTarget::text(&target.text.unwrap_or_default(), target.font.as_deref())?,
        };
        let mut options = GrowOptions::for_adapter(gpu);
        options.particles = growth.particles.unwrap_or(options.particles);
        options.hidden = growth.hidden.unwrap_or(options.hidden);
        options.iterations = growth.steps.unwrap_or(options.iterations);
        options.seed = growth.seed;
        let mut trainer = GrowTrainer::new(gpu, &target, &options)?;
        block_on(trainer.train(u32::MAX, on_progress))?;
        let weights = block_on(trainer.weights())?.to_bytes();
        Ok((weights, crate::cli::train::grow::to_json(&block_on(trainer.report())?).to_string()))
    })
}

#[pyfunction]
pub(crate) fn compare(
    scene: &Scene,
    weights: Vec<u8>,
    particles: u32,
    steps: u64,
    report: &Bound<'_, PyAny>,
) -> PyResult<(String, Pixels)> {
    Job::with_progress(report, |gpu, on_progress| {
        let rules = [("learned".to_owned(), RuleWeights::from_bytes("weights", &weights)?)];
        let mut options = CompareOptions::default();
        (options.particles, options.steps) = (particles, steps);
        let comparison = block_on(Comparison::run(gpu, &scene.0.scene, &rules, options, on_progress))?;
        Ok((crate::cli::compare::to_json(gpu, &comparison, steps).to_string(), pixels(&comparison.figure())))
    })
}

/// Returns, for each statistic, its mean and its standard error at each value.
#[pyfunction]
pub(crate) fn sweep(
    scene: &Scene,
    key: &str,
    values: Vec<f64>,
    statistics: Vec<String>,
    lengths: (u32, u64, u64, u64),
    report: &Bound<'_, PyAny>,
) -> PyResult<HashMap<String, Vec<[f64; 2]>>> {
    Job::with_progress(report, |gpu, on_progress| {
        let mut sweep = Sweep::new(scene.0.scene.clone(), key, values);
        let (seeds, burn_in, steps, every) = lengths;
        (sweep.seeds, sweep.burn_in, sweep.steps, sweep.every) = (seeds, burn_in, steps, every.min(steps));
        sweep.statistics = statistics.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        sweep.check()?;
        let points = sweep.points(&sweep.run(gpu, Shard::WHOLE, on_progress)?)?;
        let column =
            |(name, index): (String, usize)| (name, points.iter().map(|point| point.statistics[index]).collect());
        Ok(statistics.into_iter().zip(0..).map(column).collect())
    })
}
