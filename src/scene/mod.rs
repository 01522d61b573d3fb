//! Scenes: plain data that describes a simulation and how it looks. Nothing here touches a device.

mod built_in;
mod cue;
mod editing;
mod key_set;
mod link;
mod parse;
mod paths;
mod scale;
#[cfg(test)]
mod tests;
mod timeline;
mod write;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cue::Cue;
pub use key_set::Change;
use key_set::KeySet;
pub(crate) use paths::{names_a_file, names_a_sample};
use timeline::Timeline;

use crate::io::{self, Files};
use crate::keys::{KeyInfo, KeyKind, SettingsError, Value, Values, current_name};
use crate::rule::field::TARGET_KEYS;
use crate::settings::{BesideKind, Rebirth};
use crate::{Error, Picture, Result, Settings, formats};

/// The newest version of the scene format.
const FORMAT: u32 = 1;
/// The tables that a scene may have several of. The keys of the first are `emitter.1.rate` and so on.
const NUMBERED: [&str; 3] = ["emitter", "attractor", "obstacle"];

/// A named set of changes, which the viewer applies when its button or its number key is pressed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Button {
    /// Its label.
    pub name: String,
    /// The keys that it sets.
    pub set: Vec<Change>,
}

/// A world, its particles, their rule and look, and the cues that change them. It is always valid,
/// and it displays as the TOML of a scene file.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The name that error messages use for the scene.
    origin: String,
    keys: Arc<KeySet>,
    /// The cues, sorted by step.
    cues: Vec<Cue>,
    /// What the cues do to each key.
    timeline: Arc<Timeline>,
    buttons: Vec<Button>,
    /// Files that the caller has given in memory.
    files: Files,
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

    /// Like [`parse`](Self::parse). `origin` is the name of the text in error messages.
    pub fn parse_as(text: &str, origin: &str) -> Result<Self> {
        parse::scene(text, origin, Path::new(""))
    }

    /// Reads a scene file, the scene in a PNG that flockfield wrote, or a preset of another Particle Life app. Any other
    /// picture gives [a scene that forms it](Self::for_picture).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let is_text = !Self::is_picture(path) && !["zip", "flock"].contains(&&*io::extension(path));
        let bytes = if is_text { io::read_within(path, io::TEXT_MEBIBYTES)? } else { io::read(path)? };
        Self::from_bytes(path, &bytes)
    }

    /// Like [`open`](Self::open), for the contents of a file. The scene's own paths are relative to `path`.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = path.as_ref();
        if formats::mohr::has_magic(bytes) {
            let mut scene = Self::from_values(&path.display().to_string(), formats::mohr::keys(path, bytes)?)?;
            // The save is also the scene's initial state.
            scene.add_file(path, bytes);
            return Ok(scene);
        }
        if let Some(text) = formats::picture::scene_in(path, bytes)? {
            return Self::parse_shared(&text, path);
        }
        if Self::is_picture(path) || formats::picture::has_magic(bytes) {
            return Self::for_picture(path);
        }
        if formats::snapshot::has_magic(bytes) {
            return Err(Error::input(path.display(), "this is a snapshot, not a scene; resume it with --resume"));
        }
        if io::extension(path) == "safetensors" {
            return Err(Error::input(path.display(), "these are weights, not a scene; name them as `rule.weights`"));
        }
        let text = io::decode(path, bytes)?;
        if let Some(keys) = formats::presets::keys(path, &text)? {
            return Self::from_values(&path.display().to_string(), keys);
        }
        parse::scene(&text, &path.display().to_string(), path.parent().unwrap_or(Path::new("")))
    }

    /// The built-in scene `logo`, in which a flock forms this picture and scatters again.
    pub fn for_picture(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut scene = Self::built_in("logo")?;
        scene.set_all([("target.image", (&*path.to_string_lossy()).into()), ("name", (&*name).into())])?;
        Ok(Self { origin: path.display().to_string(), ..scene })
    }

    /// Whether this is the scene that [`for_picture`](Self::for_picture) made. Like a built-in one, it may be scaled
    /// down to suit an adapter.
    pub fn is_for_picture(&self) -> bool {
        self.settings().target.image.as_deref() == Some(Path::new(&self.origin))
    }

    /// Whether the ending of a file's name is that of a picture that a target can have.
    pub fn is_picture(path: &Path) -> bool {
        ["png", "jpg", "jpeg", "webp", "gif", "svg", "svgz"].contains(&&*io::extension(path))
    }

    /// Writes a scene file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(io::Output::create(path.as_ref())?)
    }

    /// Like [`save`](Self::save), into a file that was created earlier.
    pub fn write(&self, output: io::Output) -> Result<()> {
        let text = self.moved_to(output.path()).to_string();
        output.finish_with(text.as_bytes())
    }

    /// Writes `picture` as a PNG that opens as this scene.
    pub fn write_picture(&self, output: io::Output, picture: &Picture) -> Result<()> {
        let text = self.shared_as(output.path()).to_string();
        formats::picture::write(output, picture, &text)
    }

    /// The value of a key such as `"rule.cohesion"`, or its default.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.keys.values.get(&current_name(key))
    }

    /// Changes one key. After an error, nothing has changed.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.set_all([(key, value.into())])
    }

    /// Changes several keys at once. Use it for values that are only valid together.
    pub fn set_all<'a>(&mut self, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Result<()> {
        *self = self.changed(&owned_changes(changes)).map_err(|error| self.error(error))?;
        Ok(())
    }

    /// Every key as a typed field, with the defaults filled in.
    pub fn settings(&self) -> &Settings {
        &self.keys.settings
    }

    /// The description of every key that this scene has. The list depends on its rule and its emitters.
    pub fn keys(&self) -> &[KeyInfo] {
        &self.keys.infos
    }

    /// Whether the scene itself gives this key a value, and does not leave it to its default.
    pub fn sets(&self, key: &str) -> bool {
        self.keys.given.get(&current_name(key)).is_some()
    }

    /// Gives the scene the contents of a file, which is then used in place of the file at `path`.
    ///
    /// ```no_run
    /// # let bytes = Vec::new();
    /// let mut scene = flockfield::Scene::parse("rule = { kind = 'learned', weights = 'flock.safetensors' }")?;
    /// scene.add_file("flock.safetensors", bytes);
    /// # Ok::<(), flockfield::Error>(())
    /// ```
    pub fn add_file(&mut self, path: impl Into<PathBuf>, contents: impl Into<Arc<[u8]>>) {
        self.files.insert(path.into(), contents.into());
    }

    /// A scene with these keys and no cues. `origin` is its name in error messages.
    pub(crate) fn from_values(origin: &str, given: Values) -> Result<Self> {
        let keys = KeySet::new(given).map_err(|error| error.at(origin))?;
        Ok(Self::from_keys(origin, keys))
    }

    fn from_keys(origin: &str, keys: KeySet) -> Self {
        let origin = origin.to_owned();
        Self {
            origin,
            keys: Arc::new(keys),
            cues: Vec::new(),
            timeline: Arc::default(),
            buttons: Vec::new(),
            files: Files::default(),
        }
    }

    /// Returns the change that turns on rebirth for a randomly generated world. Most such worlds collapse without
    /// it. Returns `None` if the scene already sets `rebirth.chance`, even to 0.
    pub fn rebirth_for_random_world(&self) -> Option<Change> {
        (!self.sets("rebirth.chance")).then(|| ("rebirth.chance".to_owned(), Rebirth::DEFAULT_CHANCE.into()))
    }

    /// Returns the scene without the second simulation or recording that `[beside]` adds.
    pub fn without_beside(&self) -> Result<Self> {
        let mut alone = self.clone();
        alone.set("beside.kind", BesideKind::Nothing)?;
        Ok(alone)
    }

    /// The same keys and files, with no cues and no buttons.
    pub(crate) fn without_cues_and_buttons(&self) -> Self {
        Self { cues: Vec::new(), timeline: Arc::default(), buttons: Vec::new(), ..self.clone() }
    }

    /// The same scene with no cues and no buttons, and with some keys back at their defaults.
    pub(crate) fn without_keys(&self, is_dropped: impl Fn(&str) -> bool) -> Result<Self> {
        let mut given = self.keys.given.clone();
        given.0.retain(|key, _| !is_dropped(key));
        Ok(Self { files: self.files.clone(), ..Self::from_values(&self.origin, given)? })
    }

    /// Copies the in-memory files of `other`. Each can then be found by its original path and by its absolute path.
    pub(crate) fn copy_files_from(&mut self, other: &Self) {
        self.files = other.with_absolute_paths().files;
        self.files.extend(&other.files);
    }

    /// Where the files that the scene names are read from.
    pub(crate) fn file_source(&self) -> &Files {
        &self.files
    }

    /// A built-in scene's name, or the file that it came from.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Its `name`, or else the name of its file.
    pub fn title(&self) -> &str {
        let stem = Path::new(&self.origin).file_stem().and_then(|stem| stem.to_str());
        self.settings().name.as_deref().or(stem).unwrap_or("scene")
    }

    /// Each `[[button]]`.
    pub fn buttons(&self) -> &[Button] {
        &self.buttons
    }

    /// Returns every key with each value that it takes: at the start, from a cue or from a button.
    fn all_values(&self) -> impl Iterator<Item = (&String, &Value)> {
        let later = self.cues.iter().map(|cue| &cue.set).chain(self.buttons.iter().map(|button| &button.set));
        self.keys.values.0.iter().chain(later.flatten().map(|(key, value)| (key, value)))
    }

    pub(crate) fn shared_settings(&self) -> Arc<Settings> {
        self.keys.settings.clone()
    }

    pub(crate) fn error(&self, error: SettingsError) -> Error {
        error.at(&self.origin)
    }

    /// Makes an error about a text name this scene and the `key` that gave the text. Other errors are unchanged.
    pub(crate) fn text_error(&self, key: &str, error: Error) -> Error {
        match error {
            Error::Input { place, cause, .. } if place == crate::shape::TEXT_PLACE => {
                self.error(SettingsError::new(key, format!("cannot be drawn: {cause}")))
            }
            other => other,
        }
    }

    /// A copy with some keys changed together.
    pub fn with(&self, changes: &[Change]) -> Result<Self> {
        self.changed(&renamed(changes)).map_err(|error| self.error(error))
    }

    /// Like [`with`](Self::with), but only for changes that a running simulation can follow.
    pub fn with_live(&self, changes: &[Change]) -> Result<Self> {
        self.changed_live(&renamed(changes)).map_err(|error| self.error(error))
    }

    pub(crate) fn changed(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let keys = self.keys.changed(changes)?;
        let timeline = Timeline::new(&self.cues, &keys);
        // The view's keys conflict with no others, and a camera changes them in every frame.
        if !changes.iter().all(|(key, _)| key.starts_with("view.")) {
            timeline.check(&self.cues, &keys).map_err(|(_, error)| error)?;
        }
        Ok(Self { keys: Arc::new(keys), timeline: Arc::new(timeline), ..self.clone() })
    }

    /// The scene with changes that a running simulation can follow. Its cues are not checked against them.
    pub(crate) fn changed_live(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        Ok(Self { keys: Arc::new(self.keys.changed_live(changes)?), ..self.clone() })
    }

    /// Returns the changes that give the scene `count` particles, and scale its emitters in proportion.
    pub fn changes_for_count(&self, count: u32) -> Vec<Change> {
        self.keys.changes_for_count(count)
    }

    /// Reads `key=value` as it is typed on a command line, where quotes and outer brackets may be left out.
    pub fn parse_change(text: &str) -> Option<Change> {
        let (key, text) = text.split_once('=')?;
        let key = key.trim();
        let text = text.trim();
        let is_text = |kind: &KeyKind| matches!(kind, KeyKind::Text | KeyKind::Path | KeyKind::Font);
        let takes_text = key_set::info_of(key).is_some_and(|info| is_text(&info.kind));
        let is_unquoted_text = takes_text && !text.starts_with(['"', '\'']);
        let value = if is_unquoted_text && key.ends_with("text") {
            text.replace("\\n", "\n").as_str().into()
        } else if is_unquoted_text {
            text.into()
        } else {
            parse::typed_value(text)
        };
        Some((current_name(key), value))
    }

    /// Returns the changes that turn this scene into `other`. Returns `None` if `other` lacks a key that this scene
    /// sets, or has different cues or buttons.
    pub fn changes_to(&self, other: &Self) -> Option<Vec<Change>> {
        let written = self.keys.given.0.keys().chain(other.keys.given.0.keys());
        let differing = written.filter(|key| self.get(key) != other.get(key));
        let changes = differing.map(|key| Some((key.clone(), other.get(key)?.clone()))).collect();
        if self.script() == other.script() { changes } else { None }
    }

    /// Returns the changes that the cues make once `step` steps are done.
    pub(crate) fn changes_at(&self, step: u64) -> Vec<Change> {
        self.timeline.changes_at(step)
    }

    /// If a cue is easing `key` once `step` steps are done, the value that it reaches one step later.
    pub(crate) fn eased_next(&self, key: &str, step: u64) -> Option<Value> {
        self.timeline.eased_next(key, step)
    }

    /// Returns the target value of each cue that changes `key` at some time during `steps`.
    pub(crate) fn cue_targets(&self, key: &str, steps: RangeInclusive<u64>) -> impl Iterator<Item = f64> {
        let during =
            self.cues.iter().filter(move |cue| cue.step <= *steps.end() && cue.step + cue.over >= *steps.start());
        during.filter_map(move |cue| cue.value(key)?.as_number())
    }

    /// Returns the scene at its start, and after each cue that may load a file or train a network.
    pub fn stages(&self) -> Vec<Self> {
        let loads = |cue: &&Cue| cue.set.iter().any(|(key, _)| may_load(key));
        let mut stages = vec![self.without_cues_and_buttons()];
        for cue in self.cues.iter().filter(loads) {
            stages.extend(stages[stages.len() - 1].changed(&cue.set).ok());
        }
        stages
    }
}

/// Converts a caller's changes to [`Change`]s, replacing any former key name with the current one.
pub(crate) fn owned_changes<'a>(changes: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<Change> {
    changes.into_iter().map(|(key, value)| (current_name(key), value)).collect()
}

fn renamed(changes: &[Change]) -> Vec<Change> {
    owned_changes(changes.iter().map(|(key, value)| (key.as_str(), value.clone())))
}

/// Whether a change to this key may read a file or train a network.
pub fn may_load(key: &str) -> bool {
    may_load_rule(key) || loads_picture(key)
}

/// Whether this key says what the target or an obstacle is a picture of.
pub(crate) fn loads_picture(key: &str) -> bool {
    let name = key.rsplit('.').next().unwrap_or_default();
    (key.starts_with("target.") || key.starts_with("obstacle."))
        && ["image", "svg", "text", "font", "points", "weights", "ground", "shape"].contains(&name)
}

/// Whether a change to this key may load something for the scene's rule, or for the one beside it.
pub(crate) fn may_load_rule(key: &str) -> bool {
    ["rule.kind", "rule.file", "rule.source", "rule.table", "rule.network"].contains(&key)
        || TARGET_KEYS.contains(&key)
        || key.starts_with("beside.")
}
