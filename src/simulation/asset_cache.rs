//! Trains the networks that scenes need, and caches them so that a restart or a cue does not wait for training.

use std::sync::{Arc, Mutex, PoisonError};

use super::assets::{Assets, Beside, Loaded};
use crate::formats::snapshot::Tag;
use crate::io::Files;
use crate::nn::{Field, RuleModel};
use crate::rule::RuleSettings;
use crate::settings::{Motion, Particles, Rebirth, World};
use crate::shape::Shape;
use crate::train::rule::teacher::Teacher;
use crate::train::{field, rule};
use crate::{Error, Gpu, OnProgress, Result};

/// The maximum number of cached networks. If a scene has more, each is trained when its cue is reached.
const MAX_ENTRIES: usize = 64;

/// The inputs that a network is trained from. This is the cache's key.
#[derive(Clone, Debug, PartialEq)]
enum Recipe {
    Text { text: String, font: String, request: field::Request },
    Rule { teacher: Box<TeacherSettings>, loaded: Vec<(Tag, Vec<u8>)>, options: rule::RuleOptions },
}

/// The tables of a scene that affect the training of a learned rule.
type TeacherSettings = (RuleSettings, Motion, Rebirth, World, Particles);

#[derive(Clone, Debug)]
enum Trained {
    Field(field::Trained),
    Rule(rule::Trained),
}

/// A cache of trained networks, so that a restart or a cue does not wait for training. Clones share one cache.
#[derive(Clone, Debug, Default)]
pub struct AssetCache(Arc<Mutex<Vec<(Recipe, Trained)>>>);

/// The device and the progress callback for training. If it is `None`, a cache miss returns [`Error::Cancelled`].
pub(super) type Trainer<'a, 'b> = Option<(&'a Gpu, &'a mut OnProgress<'b>)>;

impl AssetCache {
    /// Returns a network that imitates `teacher`. `loaded` is the data that the teacher's rule has loaded.
    pub(super) async fn rule(
        &self,
        teacher: &Teacher,
        loaded: &Loaded,
        options: rule::RuleOptions,
        trainer: &mut Trainer<'_, '_>,
    ) -> Result<Arc<RuleModel>> {
        let scene = teacher.scene.settings().clone();
        let settings = Box::new((scene.rule, scene.motion, scene.rebirth, scene.world, scene.particles));
        let recipe = Recipe::Rule { teacher: settings, loaded: loaded.chunks(), options: options.clone() };
        if let Some(Trained::Rule(trained)) = self.find(&recipe) {
            return Ok(trained.rule);
        }
        let (gpu, on_progress) = trainer.as_mut().ok_or(Error::Cancelled)?;
        let dataset = teacher.dataset(gpu, 0).await?;
        let trained = rule::train(gpu, &dataset, &options, on_progress).await?;
        self.insert(recipe, Trained::Rule(trained.clone()));
        Ok(trained.rule)
    }

    /// Returns a field for `text`. An empty `font` means the bundled font.
    pub(super) async fn field(
        &self,
        text: &str,
        font: &str,
        files: &Files,
        request: field::Request,
        trainer: &mut Trainer<'_, '_>,
    ) -> Result<Arc<Field>> {
        let recipe = Recipe::Text { text: text.to_owned(), font: font.to_owned(), request: request.clone() };
        if let Some(Trained::Field(trained)) = self.find(&recipe) {
            return Ok(trained.field);
        }
        let (gpu, on_progress) = trainer.as_mut().ok_or(Error::Cancelled)?;
        let shape = Shape::text_with_files(text, Some(font).filter(|font| !font.is_empty()), files)?;
        let trained = field::train(gpu, &shape, &request, on_progress).await?;
        self.insert(recipe, Trained::Field(trained.clone()));
        Ok(trained.field)
    }

    /// Describes the training result of each network in `assets` that came from this cache.
    pub(crate) fn training_notes(&self, assets: &Assets) -> Vec<String> {
        let has_field =
            |trained| assets.field_pair().is_some_and(|pair| pair.fields().any(|field| Arc::ptr_eq(field, trained)));
        let has_rule = |trained| {
            matches!(&assets.own, Loaded::Learned(rule) if Arc::ptr_eq(rule, trained))
                || matches!(&assets.beside, Some(Beside::Learned(rule)) if Arc::ptr_eq(rule, trained))
        };
        let entries = self.entries();
        let notes = entries.iter().filter_map(|entry| match entry {
            (Recipe::Text { text, .. }, Trained::Field(trained)) if has_field(&trained.field) => {
                let why = trained
                    .rejected_field_landing
                    .map(|field| format!(", since a true field lands {:.2}% off", field.mean));
                let form = trained.field.form.name();
                let mean = trained.landing.mean;
                Some(format!(
                    "{text:?} is a {form}{}. It lands {mean:.2}% of a cap height off.",
                    why.unwrap_or_default()
                ))
            }
            (_, Trained::Rule(trained)) if has_rule(&trained.rule) => {
                let warning =
                    trained.warning.as_ref().map(|warning| format!(" Warning: {warning}")).unwrap_or_default();
                Some(format!("Held-out error: {}.{warning}", trained.describe()))
            }
            _ => None,
        });
        notes.collect()
    }

    fn entries(&self) -> std::sync::MutexGuard<'_, Vec<(Recipe, Trained)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, recipe: &Recipe) -> Option<Trained> {
        self.entries().iter().find(|(key, _)| key == recipe).map(|(_, trained)| trained.clone())
    }

    /// Adds a network, and evicts the oldest ones if the cache is full.
    fn insert(&self, recipe: Recipe, trained: Trained) {
        let mut entries = self.entries();
        entries.push((recipe, trained));
        let surplus = entries.len().saturating_sub(MAX_ENTRIES);
        entries.drain(..surplus);
    }
}
