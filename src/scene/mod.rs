//! Scenes: plain data that describes a simulation and how it looks. Nothing here touches a device.

mod built_in;
mod cue;
mod keys;
mod link;
mod parse;
mod paths;
mod scale;
#[cfg(test)]
mod tests;
mod write;

use std::ops::RangeInclusive;
use std::path::Path;

use cue::Cue;
pub(crate) use keys::{Change, Settings};

use crate::rule::field::TARGET_KEYS;
use crate::settings::{KeyKind, SettingsError, Value};
use crate::{Error, Result, formats, io};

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
    keys: Settings,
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
        let is_text = !["png", "zip", "flock"].contains(&&*io::extension(path));
        Self::from_bytes(path, &if is_text { io::read_within(path, io::TEXT_MEBIBYTES) } else { io::read(path) }?)
    }

    pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        if formats::mohr::is_one(bytes) {
            let keys = Settings::new(formats::mohr::keys(path, bytes)?)
                .map_err(|error| Error::input(path.display(), error.cause))?;
            return Ok(Self { origin: path.display().to_string(), ..Self::of(keys) });
        }
        let text = match formats::picture::scene_in(path, bytes)? {
            Some(text) => text,
            None if formats::snapshot::is_one(bytes) => {
                return Err(Error::input(path.display(), "this is a snapshot, not a scene; resume it with --resume"));
            }
            None => io::decode(path, bytes)?,
        };
        parse::scene(&text, &path.display().to_string(), path.parent().unwrap_or(Path::new("")))
    }

    /// Writes a scene file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        io::Output::create(path)?.finish_with(self.moved_to(path).to_string().as_bytes())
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
        *self = self.changed(&changes).map_err(|error| self.error(error))?;
        Ok(())
    }

    /// A scene of these keys, with no cues.
    pub(crate) fn of(keys: Settings) -> Self {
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

    pub(crate) fn buttons(&self) -> &[Button] {
        &self.buttons
    }

    /// Every key with every value that it is given: at the opening, by a cue or by a button.
    fn all_values(&self) -> impl Iterator<Item = (&String, &Value)> {
        let later = self.cues.iter().map(|cue| &cue.set).chain(self.buttons.iter().map(|button| &button.set));
        self.keys.values.0.iter().chain(later.flatten().map(|(key, value)| (key, value)))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.keys
    }

    pub(crate) fn error(&self, error: SettingsError) -> Error {
        Error::input(&self.origin, error.cause)
    }

    pub(crate) fn changed(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let keys = self.keys.changed(changes)?;
        cue::check_all(&self.cues, &keys).map_err(|(_, error)| error)?;
        Ok(Self { keys, ..self.clone() })
    }

    /// Reads `key=value`, as it is typed on a command line.
    pub(crate) fn typed_change(text: &str) -> Option<Change> {
        let (key, value) = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()))?;
        let is_text = |kind: &KeyKind| matches!(kind, KeyKind::Text | KeyKind::Path | KeyKind::Font);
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

    /// The changes that turn this scene into `other`, unless it lacks a key of this one's or differs
    /// in its cues or its buttons.
    pub(crate) fn changes_to(&self, other: &Self) -> Option<Vec<Change>> {
        let written = self.keys.given.0.keys().chain(other.keys.given.0.keys());
        let differing = written.filter(|key| self.get(key) != other.get(key));
        let changes = differing.map(|key| Some((key.clone(), other.get(key)?.clone()))).collect();
        if self.script() == other.script() { changes } else { None }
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

    /// The keys at the opening, and as each cue that may load or train leaves them.
    pub(crate) fn stages(&self) -> Vec<Settings> {
        let loads = |cue: &&Cue| cue.set.iter().any(|(key, _)| may_load(key));
        let mut stages = vec![self.keys.clone()];
        for cue in self.cues.iter().filter(loads) {
            stages.extend(stages[stages.len() - 1].changed(&cue.set).ok());
        }
        stages
    }
}

/// Whether a change to this key may read a file or train a network.
pub(crate) fn may_load(key: &str) -> bool {
    ["rule.kind", "rule.file", "rule.source"].contains(&key) || TARGET_KEYS.contains(&key) || key.starts_with("beside.")
}
