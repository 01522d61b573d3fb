//! Turns a scene's keys into its [`Assets`]: reads the files that they name, and trains the rest.

use std::sync::{Arc, Mutex, PoisonError};

use super::assets::{self, Assets, Beside, Loaded};
use crate::formats::snapshot::Tag;
use crate::formats::state::{self, Expected};
use crate::formats::{tracks, weights};
use crate::nn::{Field, Form, Interaction};
use crate::particle::Layout;
use crate::rule::UserRule;
use crate::rule::field::{FieldPair, FieldRule};
use crate::rule::learned::Learned;
use crate::scene::{Scene, Settings};
use crate::settings::{MAX_SPECIES, Values};
use crate::shape::{Sampling, Shape};
use crate::train::rule::teacher::Teacher;
use crate::train::{field, rule};
use crate::{Error, Gpu, OnProgress, Result, io};

/// The most trained networks that are kept. A scene with more trains each when its cue comes.
const MAX_KEPT: usize = 64;

/// What a network is trained from.
#[derive(Clone, Debug, PartialEq)]
enum Order {
    Text {
        text: String,
        font: String,
        request: field::Request,
    },
    /// The keys that a run depends on, and what its rule has loaded.
    Rule {
        keys: Values,
        loaded: Vec<(Tag, Vec<u8>)>,
        plain: bool,
    },
}

#[derive(Clone, Debug)]
enum Made {
    Field(field::Trained),
    Rule(rule::Trained),
}

/// Networks that have been trained, so that a restart or a cue does not wait. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct AssetCache(Arc<Mutex<Vec<(Order, Made)>>>);

/// What trains a network that is not on the shelf. With none, the search gives up there.
type Trainer<'a, 'b> = Option<(&'a Gpu, &'a mut OnProgress<'b>)>;

/// Why there are no assets.
enum Halt {
    Untrained,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl AssetCache {
    /// The assets of these keys. It blocks while it trains.
    pub(crate) fn assets(&self, gpu: &Gpu, keys: &Settings) -> Result<Assets> {
        pollster::block_on(self.stock(gpu, keys, &mut |_| true))?.ok_or(Error::Cancelled)
    }

    /// The assets of these keys, unless `watch` stops a training.
    pub(crate) async fn stock(&self, gpu: &Gpu, keys: &Settings, watch: &mut OnProgress<'_>) -> Result<Option<Assets>> {
        match self.gather(keys, &mut Some((gpu, watch))).await {
            Ok(assets) => Ok(Some(assets)),
            Err(Halt::Untrained) => Ok(None),
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    /// Whether [`assets`](Self::assets) would have to train.
    pub(crate) fn lacks(&self, keys: &Settings) -> bool {
        matches!(pollster::block_on(self.gather(keys, &mut None)), Err(Halt::Untrained))
    }

    /// A scene's own rule, to learn from or to compare with.
    pub(crate) fn teacher(&self, gpu: &Gpu, scene: &Scene) -> Result<Teacher> {
        let mut alone = scene.clone();
        alone.set("beside.kind", "nothing")?;
        teacher(alone.clone(), &self.assets(gpu, alone.settings())?.own)
    }

    /// A sentence on each of these assets' networks that was trained here.
    pub(crate) fn notes_on(&self, assets: &Assets) -> Vec<String> {
        let has_field =
            |own| assets.field_pair().is_some_and(|pair| pair.fields().any(|field| Arc::ptr_eq(field, own)));
        let has_rule = |own| {
            matches!(&assets.own, Loaded::Learned(rule) if Arc::ptr_eq(rule, own))
                || matches!(&assets.beside, Some(Beside::Learned(rule)) if Arc::ptr_eq(rule, own))
        };
        let kept = self.kept();
        let notes = kept.iter().filter_map(|entry| match entry {
            (Order::Text { text, .. }, Made::Field(trained)) if has_field(&trained.field) => {
                let why = trained.passed_over.map(|field| format!(", since a true field lands {:.2}% off", field.mean));
                let (form, mean) = (trained.field.form.name(), trained.landing.mean);
                Some(format!(
                    "{text:?} is a {form}{}. It lands {mean:.2}% of a cap height off.",
                    why.unwrap_or_default()
                ))
            }
            (_, Made::Rule(trained)) if has_rule(&trained.rule) => {
                Some(format!("Held-out error: {}.", trained.describe()))
            }
            _ => None,
        });
        notes.collect()
    }

    fn kept(&self) -> std::sync::MutexGuard<'_, Vec<(Order, Made)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, order: &Order) -> Option<Made> {
        self.kept().iter().find(|(kept, _)| kept == order).map(|(_, made)| made.clone())
    }

    fn keep(&self, order: Order, made: Made) {
        let mut kept = self.kept();
        kept.push((order, made));
        let surplus = kept.len().saturating_sub(MAX_KEPT);
        kept.drain(..surplus);
    }

    async fn gather(&self, keys: &Settings, trainer: &mut Trainer<'_, '_>) -> Result<Assets, Halt> {
        let values = &keys.values;
        let path = |key| values.get(key).map(|_| std::path::Path::new(values.text(key)));
        let own = match (keys.rule.name(), path("rule.weights"), path("rule.file")) {
            (FieldRule::NAME, ..) => Loaded::Fields(self.pair(values, trainer).await?),
            (Learned::NAME, Some(path), _) => Loaded::Learned(Arc::new(weights::rule::read(path)?)),
            (Learned::NAME, None, _) => {
                Loaded::Learned(self.rule(default_flock(keys.axes())?, &Loaded::Nothing, false, trainer).await?)
            }
            (UserRule::NAME, _, Some(path)) => Loaded::Wgsl(assets::user_source(keys, io::read_text(path)?)),
            (UserRule::NAME, _, None) => Loaded::Wgsl(assets::user_source(keys, values.text("rule.source").to_owned())),
            _ => Loaded::Nothing,
        };
        let beside = match (values.text("beside.kind"), path("beside.weights")) {
            ("tracks", _) => Some(Beside::Tracks(Arc::new(tracks::read(values.text("beside.tracks").as_ref())?))),
            ("learned", Some(path)) => Some(Beside::Learned(Arc::new(weights::rule::read(path)?))),
            ("learned", None) => Some(Beside::Learned(
                self.rule(Scene::of(keys.clone()), &own, values.text("beside.form") == "plain", trainer).await?,
            )),
            _ => None,
        };
        Ok(Assets { own, beside })
    }

    async fn rule(
        &self,
        scene: Scene,
        loaded: &Loaded,
        plain: bool,
        trainer: &mut Trainer<'_, '_>,
    ) -> Result<Arc<Interaction>, Halt> {
        let mut keys = scene.settings().values.clone();
        let tables = ["rule.", "motion.", "rebirth.", "world.", "particles."];
        keys.0.retain(|key, _| tables.iter().any(|table| key.starts_with(table)));
        let order = Order::Rule { keys, loaded: loaded.chunks(), plain };
        if let Some(Made::Rule(trained)) = self.find(&order) {
            return Ok(trained.rule);
        }
        let (gpu, watch) = trainer.as_mut().ok_or(Halt::Untrained)?;
        let dataset = teacher(scene, loaded)?.dataset(gpu, 0).await?;
        let trained = rule::train(gpu, &dataset, rule::Request { plain, ..Default::default() }, watch)
            .await?
            .ok_or(Halt::Untrained)?;
        self.keep(order, Made::Rule(trained.clone()));
        Ok(trained.rule)
    }

    async fn pair(&self, values: &Values, trainer: &mut Trainer<'_, '_>) -> Result<FieldPair, Halt> {
        let first = self.field(values, ["rule.weights", "rule.text"], None, trainer).await?;
        if values.get("rule.to_weights").is_none() && values.text("rule.to_text").is_empty() {
            return Ok(FieldPair::new(first, None));
        }
        let second = self.field(values, ["rule.to_weights", "rule.to_text"], Some(&first), trainer).await?;
        if let Some(cause) = first.mismatch(&second) {
            return Err(Error::input(
                values.get("rule.to_weights").and_then(|path| path.as_text()).unwrap_or("rule.to_text"),
                cause,
            )
            .into());
        }
        Ok(FieldPair::new(first, Some(second)))
    }

    async fn field(
        &self,
        values: &Values,
        [file, text]: [&str; 2],
        parent: Option<&Arc<Field>>,
        trainer: &mut Trainer<'_, '_>,
    ) -> Result<Arc<Field>, Halt> {
        if values.get(file).is_some() {
            return Ok(Arc::new(weights::field::read(values.text(file).as_ref())?));
        }
        let request = field::Request {
            sampling: Sampling {
                fill: values.flag("rule.fill"),
                align_phase: values.flag("rule.align_phase"),
                ..Sampling::default()
            },
            form: Form::named(values.text("rule.form")).filter(|_| parent.is_none()),
            parent: parent.cloned(),
            fine_tune: parent.is_some() && values.flag("rule.fine_tune"),
            ..field::Request::default()
        };
        let (text, font) = (values.text(text), values.text("rule.font"));
        let order = Order::Text { text: text.to_owned(), font: font.to_owned(), request: request.clone() };
        if let Some(Made::Field(trained)) = self.find(&order) {
            return Ok(trained.field);
        }
        let (gpu, watch) = trainer.as_mut().ok_or(Halt::Untrained)?;
        let shape = Shape::text(text, Some(font).filter(|font| !font.is_empty()))?;
        let trained = field::train(gpu, &shape, &request, watch).await?.ok_or(Halt::Untrained)?;
        self.keep(order, Made::Field(trained.clone()));
        Ok(trained.field)
    }
}

/// The default boids, with 57 neighbours each at first.
fn default_flock(axes: usize) -> Result<Scene> {
    let size = if axes == 2 { "[0.464, 0.464]" } else { "[0.208, 0.208, 0.208]" };
    Scene::parse_as(
        &format!("world.size = {size}\nparticles.count = 4000\nmotion = {{ min_speed = 0.1, max_speed = 0.25 }}"),
        "the default boids",
    )
}

/// A teacher runs from seeded openings, so a state file only says how many particles there are.
fn teacher(mut scene: Scene, loaded: &Loaded) -> Result<Teacher> {
    if let (Some(path), None) =
        (scene.get("particles.from").and_then(crate::Value::as_text), scene.get("particles.count"))
    {
        let expected = Expected { layout: Layout::plain(scene.settings().axes()), species: MAX_SPECIES };
        scene.set("particles.count", state::read(path.as_ref(), expected)?.len() as f64)?;
    }
    Ok(Teacher { rule: loaded.rule(scene.settings()), scene })
}
