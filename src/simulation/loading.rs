//! Reads the files that a scene names. A network that has no file comes from the [`AssetCache`].

use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use super::Scenery;
use super::asset_cache::{AssetCache, Trainer};
use super::assets::{Assets, Beside, Loaded};
use crate::formats::state::{self, Expected};
use crate::formats::{tracks, weights};
use crate::io::{self, ANY_SIZE, TEXT_MEBIBYTES};
use crate::keys::{MAX_SPECIES, SettingsError};
use crate::nn::{Field, Form, RuleModel};
use crate::particle::Layout;
use crate::rule::field::FieldPair;
use crate::rule::replay::Recording;
use crate::rule::{FieldSettings, RuleSettings};
use crate::settings::{BesideKind, LearnedForm, Settings};
use crate::shape::Sampling;
use crate::train::rule::teacher::Teacher;
use crate::train::{RuleOptions, field};
use crate::{Error, Examples, Gpu, OnProgress, Result, Scene};

impl AssetCache {
    /// Loads the scene's assets. It blocks while it trains.
    pub(crate) fn assets(&self, gpu: &Gpu, scene: &Scene) -> Result<Assets> {
        Ok(Assets { scenery: Scenery::default().reloaded(scene)?, ..self.rule_assets(gpu, scene)? })
    }

    /// Like [`assets`](Self::assets), without the pictures.
    pub(crate) fn rule_assets(&self, gpu: &Gpu, scene: &Scene) -> Result<Assets> {
        pollster::block_on(self.load(gpu, scene, &mut |_| true))
    }

    /// Loads what the scene's rules need, and trains any network that is not in the cache.
    async fn load(&self, gpu: &Gpu, scene: &Scene, on_progress: &mut OnProgress<'_>) -> Result<Assets> {
        Loader { cache: self, scene, trainer: Some((gpu, on_progress)) }.assets().await
    }

    /// Trains every network that `scene` needs at its start and that is not in the cache yet. Call it for
    /// each of the scene's [`stages`](Scene::stages) to cover its cues too.
    pub async fn train(&self, gpu: &Gpu, scene: &Scene, on_progress: &mut OnProgress<'_>) -> Result<()> {
        self.load(gpu, scene, on_progress).await.map(drop)
    }

    /// Whether `scene` needs a network that is not in the cache, so that [`train`](Self::train) has work to do.
    pub fn needs_training(&self, scene: &Scene) -> bool {
        // Without a trainer, a cache miss is reported as `Cancelled`.
        let loader = Loader { cache: self, scene, trainer: None };
        matches!(pollster::block_on(loader.assets()), Err(Error::Cancelled))
    }

    /// A scene's own rule, to learn from or to compare with.
    pub(crate) async fn teacher(&self, gpu: &Gpu, scene: &Scene) -> Result<Teacher> {
        let alone = scene.without_beside()?;
        let assets = self.load(gpu, &alone, &mut |_| true).await?;
        teacher(&alone, &assets.own)
    }
}

impl Examples {
    /// Collects training examples of a scene's rule. Half come from a run of the scene, and half from scattered
    /// particles. `seed` determines both.
    pub async fn from_scene(gpu: &Gpu, scene: &Scene, seed: u32) -> Result<Self> {
        let teacher = AssetCache::default().teacher(gpu, scene).await?;
        teacher.dataset(gpu, seed).await.map(Self)
    }
}

struct Loader<'a, 'b> {
    cache: &'a AssetCache,
    scene: &'a Scene,
    trainer: Trainer<'a, 'b>,
}

impl Loader<'_, '_> {
    async fn assets(mut self) -> Result<Assets> {
        let own = self.primary().await?;
        let beside = self.beside(&own).await?;
        Ok(Assets { own, beside, ..Assets::default() })
    }

    async fn primary(&mut self) -> Result<Loaded> {
        let settings = self.scene.settings();
        match &settings.rule {
            RuleSettings::Field(field) => self.field_pair(field).await.map(Loaded::Fields),
            RuleSettings::Learned(learned) => Ok(Loaded::Learned(match &learned.weights {
                Some(path) => self.read_rule(path)?,
                None => {
                    let options = RuleOptions { network: learned.network, ..RuleOptions::default() };
                    self.learn(&default_flock(settings.world.axes())?, &Loaded::Nothing, options).await?
                }
            })),
            RuleSettings::Grow(grow) => {
                let path = grow.weights.as_deref().unwrap_or("built-in:fish.safetensors".as_ref());
                let organism =
                    self.scene.file_source().parse(path, weights::MAX_MEBIBYTES, weights::grow::from_bytes)?;
                Ok(Loaded::Organism(Arc::new(organism)))
            }
            RuleSettings::Wgsl(user) => {
                let text = match &user.file {
                    Some(path) => self.scene.file_source().parse(path, TEXT_MEBIBYTES, io::decode)?,
                    None => user.source.clone().unwrap_or_default(),
                };
                let read =
                    |path| self.scene.file_source().parse(path, weights::MAX_MEBIBYTES, weights::table::from_bytes);
                Loaded::wgsl(text, user.table.as_deref().map(read).transpose()?, user, settings)
            }
            _ => Ok(Loaded::Nothing),
        }
    }

    async fn beside(&mut self, primary: &Loaded) -> Result<Option<Beside>> {
        let beside = &self.scene.settings().beside;
        Ok(match (beside.kind, &beside.tracks, &beside.weights) {
            (BesideKind::Tracks, Some(path), _) => Some(Beside::Tracks(Arc::new(self.read_recording(path)?))),
            (BesideKind::Learned, _, Some(path)) => Some(Beside::Learned(self.read_rule(path)?)),
            (BesideKind::Learned, _, None) => {
                let plain = beside.form == LearnedForm::Plain;
                let options = RuleOptions { plain, network: beside.network, ..RuleOptions::default() };
                Some(Beside::Learned(self.learn(&self.scene.without_cues_and_buttons(), primary, options).await?))
            }
            _ => None,
        })
    }

    fn read_recording(&self, path: &Path) -> Result<Recording> {
        let Settings { beside, world, .. } = self.scene.settings();
        let columns = beside.columns.as_deref().unwrap_or_default().parse()?;
        let mut import = tracks::open(path, self.scene.file_source(), &columns)?;
        if world.axes() == 2 {
            import.drop_constant_height();
        }
        let mut recording = import.recording;
        // Two frames must be left, to give one frame that has velocities.
        let max_skip = recording.frames() - 2;
        if beside.skip as usize > max_skip {
            let cause =
                format!("is {}, but at most {max_skip} frames of {} can be skipped", beside.skip, path.display());
            return Err(self.scene.error(SettingsError::new("beside.skip", cause)));
        }
        recording.positions.drain(..beside.skip as usize * recording.particles);
        Ok(recording)
    }

    fn read_rule(&self, path: &Path) -> Result<Arc<RuleModel>> {
        self.scene.file_source().parse(path, weights::MAX_MEBIBYTES, weights::rule::from_bytes).map(Arc::new)
    }

    /// A network that imitates the rule of `scene`.
    async fn learn(&mut self, scene: &Scene, loaded: &Loaded, options: RuleOptions) -> Result<Arc<RuleModel>> {
        unless_player(self.scene, async {
            self.cache.rule(&teacher(scene, loaded)?, loaded, options, &mut self.trainer).await
        })
        .await
    }

    async fn field_pair(&mut self, settings: &FieldSettings) -> Result<FieldPair> {
        let first = self.field(settings, settings.weights.as_deref(), settings.text.as_deref(), None).await?;
        let file = settings.to_weights.as_deref();
        let text = settings.to_text.as_deref();
        if file.is_none() && text.is_none_or(str::is_empty) {
            return Ok(FieldPair::new(first, None));
        }
        let second = self.field(settings, file, text, Some(&first)).await?;
        if let Some(cause) = first.blend_error(&second) {
            return Err(Error::input(file.unwrap_or("rule.to_text".as_ref()).display(), cause));
        }
        Ok(FieldPair::new(first, Some(second)))
    }

    /// The field in `file`, or else one that is trained on `text`. A second field has the first as its `parent`.
    async fn field(
        &mut self,
        settings: &FieldSettings,
        file: Option<&Path>,
        text: Option<&str>,
        parent: Option<&Arc<Field>>,
    ) -> Result<Arc<Field>> {
        let files = self.scene.file_source();
        if let Some(path) = file {
            return files.parse(path, weights::MAX_MEBIBYTES, weights::field::from_bytes).map(Arc::new);
        }
        let request = field::Request {
            sampling: Sampling { fill: settings.fill, align_phase: settings.align_phase, ..Sampling::default() },
            form: Form::named(settings.form.name()).filter(|_| parent.is_none()),
            parent: parent.cloned(),
            fine_tune: parent.is_some() && settings.fine_tune,
            ..field::Request::default()
        };
        let training = self.cache.field(text.unwrap_or_default(), &settings.font, files, request, &mut self.trainer);
        let key = if parent.is_some() { "rule.to_text" } else { "rule.text" };
        unless_player(self.scene, training).await.map_err(|error| self.scene.text_error(key, error))
    }
}

/// Refuses to train in the player. The box lets the linker leave the training code and the fonts out of that build.
fn unless_player<'a, T: 'a>(
    scene: &Scene,
    training: impl Future<Output = Result<T>> + 'a,
) -> Pin<Box<dyn Future<Output = Result<T>> + 'a>> {
    if io::IS_PLAYER {
        let cause = "this scene trains a network, which the player cannot; `flockfield export` trains it beforehand";
        Box::pin(std::future::ready(Err(Error::input(scene.origin(), cause))))
    } else {
        Box::pin(training)
    }
}

/// A scene of the default boids, in which each starts with about 57 neighbours.
fn default_flock(axes: usize) -> Result<Scene> {
    let size = if axes == 2 { "[0.464, 0.464]" } else { "[0.208, 0.208, 0.208]" };
    Scene::parse_as(
        &format!("world.size = {size}\nparticles.count = 4000\nmotion = {{ min_speed = 0.1, max_speed = 0.25 }}"),
        "the default boids",
    )
}

/// Prepares a scene for training. A teacher starts from seeded states, so a state file only supplies the particle
/// count.
fn teacher(scene: &Scene, loaded: &Loaded) -> Result<Teacher> {
    let settings = scene.settings();
    let rule = loaded.rule(settings).map_err(|error| scene.error(error))?;
    let mut scene = scene.clone();
    if let (Some(path), None) = (&settings.particles.from, settings.particles.count) {
        let expected = Expected { layout: &Layout::plain(settings.world.axes()), species: MAX_SPECIES };
        let read = |path: &Path, bytes: &[u8]| state::from_bytes(path, bytes, expected);
        let count = scene.file_source().parse(path, ANY_SIZE, read)?.particles().len();
        scene.set("particles.count", count as f64)?;
    }
    Ok(Teacher { scene, rule })
}
