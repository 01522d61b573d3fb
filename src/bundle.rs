//! Gathers a scene and its files into one folder, in a form that needs no font and no training.
//!
//! The player for web pages runs such a scene. `flockfield export` adds the player and a page.

use std::path::Path;

use crate::formats::weights;
use crate::io::{self, ANY_SIZE, BUILT_IN_PREFIX};
use crate::rule::RuleSettings;
use crate::scene::{Change, may_load_rule, names_a_file, names_a_sample};
use crate::settings::{BesideKind, ObstacleShape, PictureSource};
use crate::shape::Ground;
use crate::simulation::{AssetCache, Beside, Loaded, scenery};
use crate::{Gpu, Picture, Result, Scene};

/// A scene whose paths are the bare names of its `files`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Bundle {
    /// The scene, in which text has become pictures, and networks that had to be trained have become weight files.
    pub scene: Scene,
    /// The name and the contents of each file.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Bundle {
    /// Reads every file of the scene, its cues and its buttons, and trains any network that is not in `cache`.
    pub fn new(gpu: &Gpu, scene: &Scene, cache: &AssetCache) -> Result<Self> {
        let mut files = Files::default();
        let mut scene = scene.with_changes_rewritten(|stage, changes| {
            let mut made = pictures(stage, changes, &mut files)?;
            made.extend(networks(gpu, stage, changes, cache, &mut files)?);
            for (key, value) in changes.iter_mut() {
                if let Some(path) = value.as_text().filter(|text| names_a_file(key, text) || names_a_sample(key, text))
                {
                    let contents = stage.file_source().parse(path.as_ref(), ANY_SIZE, for_player)?;
                    *value = files.add(path.trim_start_matches(BUILT_IN_PREFIX).as_ref(), contents).into();
                }
            }
            changes.extend(made.into_iter().map(|(key, name)| (key, name.into())));
            Ok(())
        })?;
        for (name, contents) in &files.0 {
            scene.add_file(name, &contents[..]);
        }
        Ok(Self { scene, files: files.0 })
    }
}

/// The player only reads text in UTF-8.
fn for_player(path: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
    let is_text = ["wgsl", "csv", "tsv", "txt"].contains(&&*io::extension(path));
    if is_text { io::decode(path, bytes).map(String::into_bytes) } else { Ok(bytes.to_vec()) }
}

#[derive(Default)]
struct Files(Vec<(String, Vec<u8>)>);

impl Files {
    /// Returns the name that the contents get. It is numbered, and has only characters that are safe in a URL.
    fn add(&mut self, path: &Path, contents: Vec<u8>) -> String {
        if let Some((name, _)) = self.0.iter().find(|(_, known)| *known == contents) {
            return name.clone();
        }
        let given = path.file_name().unwrap_or_default().to_string_lossy();
        let safe = given.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let name = format!("{}-{safe}", self.0.len() + 1);
        self.0.push((name.clone(), contents));
        name
    }
}

/// Draws the text and the fields that `changes` name, and removes their keys. Returns each new key with its file.
fn pictures(stage: &Scene, changes: &mut Vec<Change>, files: &mut Files) -> Result<Vec<(String, String)>> {
    let settings = stage.settings();
    let obstacles =
        settings.obstacles.iter().zip(1..).map(|(given, number)| (format!("obstacle.{number}."), given.source()));
    let mut made = Vec::new();
    for (table, source) in obstacles.chain([("target.".to_owned(), settings.target.source())]) {
        let mut remove = |name: &str| changes.extract_if(.., |(key, _)| *key == table.clone() + name).count() > 0;
        let is_changed = remove("text") | remove("font") | remove("weights");
        if let Some(source @ (PictureSource::Text { .. } | PictureSource::Weights(_))) = source.filter(|_| is_changed) {
            let cutout = scenery::cutout(source, Ground::Keep, stage.file_source())?;
            let png = Picture::new(cutout.size(), cutout.pixels().to_vec()).to_png();
            made.push((format!("{table}image"), files.add("shape.png".as_ref(), png)));
        }
    }
    for (_, shape) in
        changes.iter_mut().filter(|(key, value)| key.ends_with(".shape") && *value == ObstacleShape::Text.into())
    {
        *shape = ObstacleShape::Image.into();
    }
    Ok(made)
}

/// Trains the networks that `changes` call for, and removes the keys of their text. Returns each new key with its file.
fn networks(
    gpu: &Gpu,
    stage: &Scene,
    changes: &mut Vec<Change>,
    cache: &AssetCache,
    files: &mut Files,
) -> Result<Vec<(String, String)>> {
    if !changes.iter().any(|(key, _)| may_load_rule(key)) {
        return Ok(Vec::new());
    }
    let assets = cache.rule_assets(gpu, stage)?;
    let settings = stage.settings();
    let mut trained = Vec::new();
    match (&settings.rule, &assets.own) {
        (RuleSettings::Field(field), Loaded::Fields(pair)) => {
            // An empty second text stays, because it removes the second field.
            changes.retain(|(key, value)| match key.as_str() {
                "rule.to_text" => value.as_text() == Some(""),
                key => key != "rule.text" && key != "rule.font",
            });
            let keys = [("rule.weights", &field.weights), ("rule.to_weights", &field.to_weights)];
            let untrained = keys.into_iter().zip(pair.fields()).filter(|((_, file), _)| file.is_none());
            trained.extend(untrained.map(|((key, _), field)| (key, weights::field::to_bytes(field))));
        }
        (RuleSettings::Learned(learned), Loaded::Learned(rule)) if learned.weights.is_none() => {
            trained.push(("rule.weights", weights::rule::to_bytes(rule)));
        }
        (RuleSettings::Grow(grow), Loaded::Organism(organism)) if grow.weights.is_none() => {
            trained.push(("rule.weights", weights::grow::to_bytes(organism)));
        }
        _ => {}
    }
    if let (BesideKind::Learned, None, Some(Beside::Learned(rule))) =
        (settings.beside.kind, &settings.beside.weights, &assets.beside)
    {
        trained.push(("beside.weights", weights::rule::to_bytes(rule)));
    }
    let add = |(key, bytes): (&str, _)| (key.to_owned(), files.add("network.safetensors".as_ref(), bytes));
    Ok(trained.into_iter().map(add).collect())
}
