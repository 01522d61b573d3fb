//! Scenes: plain data that describes a simulation and how it looks. Nothing here touches a device.

mod built_in;
mod cue;
mod keys;
mod link;
mod parse;
#[cfg(test)]
mod tests;
mod write;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use cue::Cue;
pub(crate) use keys::{Change, Keys};

use crate::param::{Kind, Mistake, Unit, Value};
use crate::rule::Sight;
use crate::rule::field::TARGET_KEYS;
use crate::{Error, Result, files, words};

/// The newest version of the scene format.
const FORMAT: u32 = 1;
/// The tables that a scene may have several of. The keys of the first are `emitter.1.rate` and so on.
const NUMBERED: [&str; 2] = ["emitter", "attractor"];

/// Changes that the viewer makes at a click, or at a number key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Button {
    pub(crate) name: String,
    pub(crate) set: Vec<Change>,
}

/// A world, its particles, their rule and look, and the cues that change them. It is always valid,
/// and it displays as the TOML of a scene file.
#[derive(Clone, Debug)]
pub struct Scene {
    /// What errors call it.
    origin: String,
    keys: Keys,
    /// In order of their steps.
    cues: Vec<Cue>,
    buttons: Vec<Button>,
}

impl PartialEq for Scene {
    fn eq(&self, other: &Self) -> bool {
        self.keys.values == other.keys.values && self.cues == other.cues && self.buttons == other.buttons
    }
}

impl Scene {
    /// Reads the TOML of a scene. Its paths are relative to the working directory.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_as(text, "scene")
    }

    pub(crate) fn parse_as(text: &str, origin: &str) -> Result<Self> {
        parse::scene(text, origin, Path::new(""))
    }

    /// Reads a scene file, the scene in a PNG that flockfield wrote, or a save of Tom Mohr's app.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(path, &files::read(path)?)
    }

    pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        if files::mohr::is_one(bytes) {
            let keys = Keys::new(files::mohr::keys(path, bytes)?)
                .map_err(|mistake| Error::input(path.display(), mistake.cause))?;
            return Ok(Self { origin: path.display().to_string(), ..Self::of(keys) });
        }
        let text = match files::picture::scene_in(path, bytes)? {
            Some(text) => text,
            None if files::snapshot::is_one(bytes) => {
                return Err(Error::input(path.display(), "this is a snapshot, not a scene; resume it with --resume"));
            }
            None => files::decode(path, bytes)?,
        };
        parse::scene(&text, &path.display().to_string(), path.parent().unwrap_or(Path::new("")))
    }

    /// Writes a scene file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        files::Output::create(path)?.finish_with(self.moved_to(path).to_string().as_bytes())
    }

    /// One of the scenes that are compiled in.
    pub fn built_in(name: &str) -> Result<Self> {
        match built_in::SCENES.iter().find(|scene| scene.name == name) {
            Some(scene) => Self::parse_as(scene.text, name),
            None => {
                let choices = words::choices(name, &Self::built_in_names().collect::<Vec<_>>());
                Err(Error::input(name, format!("no built-in scene has this name; {choices}")))
            }
        }
    }

    /// The names of the scenes that are compiled in.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        built_in::SCENES.iter().map(|scene| scene.name)
    }

    /// The value of a key such as `"rule.cohesion"`, or its default.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.keys.values.get(key)
    }

    /// Changes one key. After an error, nothing has changed.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.set_all([(key, value.into())])
    }

    /// Changes keys together, for values that are only valid with each other.
    pub fn set_all<'a>(&mut self, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Result<()> {
        let changes: Vec<_> = changes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        *self = self.changed(&changes).map_err(|mistake| self.error(mistake))?;
        Ok(())
    }

    /// The same scene with at most `count` particles, in a world shrunk to keep their density.
    pub fn scaled_down(&self, count: u32) -> Result<Self> {
        if f64::from(count) >= self.keys.values.number("particles.count") {
            Ok(self.clone())
        } else {
            self.scaled_to(count)
        }
    }

    /// The same scene with `count` particles at the same density. If emitters are all that moves them,
    /// the world stays, and only the births are scaled.
    pub(crate) fn scaled_to(&self, count: u32) -> Result<Self> {
        let share = f64::from(count.max(1)) / self.keys.values.number("particles.count");
        if !share.is_finite() {
            return Ok(self.clone());
        }
        let keeps_world = self.keys.rule.sight() == Sight::Nobody && !self.keys.values.tables("emitter").is_empty();
        let stretch = if keeps_world { 1.0 } else { share.powf(1.0 / self.keys.axes() as f64) };
        let params = self.keys.params();
        let scale = |(key, value): (&String, &Value)| {
            let scaled = params.iter().find(|param| param.key == *key).and_then(|param| match param.unit {
                _ if key == "particles.count" => Some(param.scaled(value, share)),
                Unit::Births => Some(param.scaled(value, share)),
                Unit::Extent => Some(param.scaled(value, stretch)),
                Unit::Gap if keeps_world => Some(param.scaled(value, share.powf(-1.0 / self.keys.axes() as f64))),
                _ => None,
            });
            (key.clone(), scaled.unwrap_or_else(|| value.clone()))
        };
        let mut scaled = self.clone();
        for set in scaled
            .cues
            .iter_mut()
            .map(|cue| &mut cue.set)
            .chain(scaled.buttons.iter_mut().map(|button| &mut button.set))
        {
            *set = set.iter().map(|(key, value)| scale((key, value))).collect();
        }
        let always =
            self.keys.values.0.iter().filter(|(key, _)| ["world.size", "particles.count"].contains(&key.as_str()));
        let changes: Vec<_> =
            self.keys.given.0.iter().filter(|(key, _)| *key != "particles.counts").chain(always).map(scale).collect();
        scaled.changed(&changes).map_err(|mistake| self.error(mistake))
    }

    /// Scales down to `count` on a software adapter, with a sentence that says so.
    pub(crate) fn suited_to(&self, software: bool, count: u32) -> Result<(Self, Option<String>)> {
        let full = self.keys.values.number("particles.count") as u32;
        if !software || full <= count {
            return Ok((self.clone(), None));
        }
        let (name, [fewer, full]) = (&self.origin, [count, full].map(words::grouped));
        let note = format!(
            "this is a software adapter, so `{name}` is scaled down from {full} particles to {fewer}, at the same density."
        );
        Ok((self.scaled_down(count)?, Some(note)))
    }

    /// A scene of these keys, with no cues.
    pub(crate) fn of(keys: Keys) -> Self {
        Self { origin: "scene".to_owned(), keys, cues: Vec::new(), buttons: Vec::new() }
    }

    /// A built-in scene's name, or the file that it came from.
    pub(crate) fn origin(&self) -> &str {
        &self.origin
    }

    /// Its `name`, or else its file's.
    pub(crate) fn title(&self) -> &str {
        let stem = Path::new(&self.origin).file_stem().and_then(|stem| stem.to_str());
        self.get("name").and_then(Value::as_text).or(stem).unwrap_or("scene")
    }

    /// A small PNG of a built-in scene.
    pub(crate) fn thumbnail(name: &str) -> Option<&'static [u8]> {
        built_in::SCENES.iter().find(|scene| scene.name == name).map(|scene| scene.thumbnail)
    }

    /// The built-in scenes of each part of the gallery.
    pub(crate) fn shelves() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        built_in::SCENES
            .chunk_by(|a, b| a.group == b.group)
            .map(|group| (group[0].group, group.iter().map(|scene| scene.name).collect()))
    }

    pub(crate) fn buttons(&self) -> &[Button] {
        &self.buttons
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.keys
    }

    pub(crate) fn error(&self, mistake: Mistake) -> Error {
        Error::input(&self.origin, mistake.cause)
    }

    pub(crate) fn changed(&self, changes: &[Change]) -> Result<Self, Mistake> {
        let keys = self.keys.changed(changes)?;
        cue::rehearse(&self.cues, &keys).map_err(|(_, mistake)| mistake)?;
        Ok(Self { keys, ..self.clone() })
    }

    /// Reads `key=value`, as it is typed on a command line.
    pub(crate) fn typed_change(text: &str) -> Option<Change> {
        let (key, value) = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()))?;
        let is_text = |kind: &Kind| matches!(kind, Kind::Text | Kind::Path | Kind::Font);
        let bare = !value.starts_with(['"', '\'']) && keys::param_of(key).is_some_and(|param| is_text(&param.kind));
        Some((
            key.to_owned(),
            if bare && key.ends_with("text") {
                value.replace("\\n", "\n").as_str().into()
            } else if bare {
                value.into()
            } else {
                parse::typed_value(value)
            },
        ))
    }

    /// What the cues change once `step` steps are done.
    pub(crate) fn changes_at(&self, step: u64) -> Vec<Change> {
        cue::changes_at(&self.cues, &self.keys, step)
    }

    /// The numbers that `key` is on its way to, at some time during `steps`.
    pub(crate) fn cued(&self, key: &str, steps: RangeInclusive<u64>) -> impl Iterator<Item = f64> {
        let during =
            self.cues.iter().filter(move |cue| cue.step <= *steps.end() && cue.step + cue.over >= *steps.start());
        during.filter_map(move |cue| cue.value(key)?.as_number())
    }

    /// The same scene, with its paths rewritten to hold from the file `path`.
    pub(crate) fn moved_to(&self, path: &Path) -> Self {
        let file = absolute(path);
        self.clone().with_paths(|old| {
            let target = absolute(old);
            file.parent().and_then(|folder| target.strip_prefix(folder).ok()).unwrap_or(&target).to_owned()
        })
    }

    /// The same scene, with paths that hold from any folder.
    pub(crate) fn with_absolute_paths(&self) -> Self {
        self.clone().with_paths(absolute)
    }

    /// The files that its keys name.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let cued = self
            .cues
            .iter()
            .flat_map(|cue| &cue.set)
            .chain(self.buttons.iter().flat_map(|button| &button.set))
            .map(|(key, value)| (key, value));
        let texts = self.keys.values.0.iter().chain(cued).filter_map(|(key, value)| Some((key, value.as_text()?)));
        texts.filter(|(key, text)| keys::names_a_file(key, text)).map(|(_, path)| path.into())
    }

    fn with_paths(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        let cued = self
            .cues
            .iter_mut()
            .flat_map(|cue| &mut cue.set)
            .chain(self.buttons.iter_mut().flat_map(|button| &mut button.set))
            .map(|(key, value)| (&*key, value));
        for (key, value) in self.keys.given.0.iter_mut().chain(&mut self.keys.values.0).chain(cued) {
            if let Value::Text(path) = value
                && keys::names_a_file(key, path)
            {
                *path = rewrite(Path::new(path)).to_string_lossy().into_owned();
            }
        }
        self
    }

    /// The keys at the opening, and as each cue that may load or train leaves them.
    pub(crate) fn stages(&self) -> Vec<Keys> {
        let loads = |cue: &&Cue| cue.set.iter().any(|(key, _)| may_load(key));
        let mut stages = vec![self.keys.clone()];
        for cue in self.cues.iter().filter(loads) {
            stages.extend(stages[stages.len() - 1].changed(&cue.set).ok());
        }
        stages
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether a change to this key may read a file or train a network.
pub(crate) fn may_load(key: &str) -> bool {
    ["rule.kind", "rule.file", "rule.source"].contains(&key) || TARGET_KEYS.contains(&key) || key.starts_with("beside.")
}
