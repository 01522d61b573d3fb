//! The scene argument and its `--set` flags, which most commands share.

use crate::file_names::extension;
use std::path::Path;

use crate::text;
use flockfield::scene::{Change, Scene};
use flockfield::{Error, Gpu, Result};

#[derive(Clone, Debug, clap::Args)]
pub(super) struct Source {
    /// A built-in scene's name, a scene file, a share link, a PNG that flockfield wrote, a picture for a flock to form,
    /// or a preset of another Particle Life app
    pub(super) scene: Option<String>,

    /// Change a key of the scene, as in --set particles.count=5000 (`info SCENE` lists the keys)
    #[arg(long, value_name = "KEY=VALUE", action = clap::ArgAction::Append, num_args = 1)]
    pub(super) set: Vec<String>,

    /// Run the WGSL that a link holds (`info LINK` shows it without running it)
    #[arg(long)]
    pub(super) allow_code: bool,
}

/// A scene as the user asked for it, before it is scaled down for a slow adapter.
pub(crate) struct LoadedScene {
    pub(crate) scene: Scene,
    /// Whether this is a built-in scene for which the user has set neither `particles.*` nor the world's size.
    pub(super) may_shrink: bool,
    /// Whether the user has set a key of the rule. If so, scaling down must leave the rule unchanged.
    has_rule_changes: bool,
}

impl Source {
    /// Loads the scene and applies `--set`. If the command line names no scene, it loads `default`.
    pub(super) fn load(&self, default: &str) -> Result<LoadedScene> {
        let name = self.scene.as_deref().unwrap_or(default);
        LoadedScene::open(name, self.allow_code)?.with(&self.changes()?).map_err(|error| self.locate_error(error))
    }

    /// For a command that only reads the scene, and never runs it.
    pub(super) fn to_read(&self) -> Self {
        Self { allow_code: true, ..self.clone() }
    }

    /// Parses the `--set` flags.
    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        let change = |text: &String| {
            let cause = "it must be KEY=VALUE, such as particles.count=5000";
            Scene::parse_change(text).ok_or_else(|| Error::input(format!("--set {text}"), cause))
        };
        self.set.iter().map(change).collect()
    }

    /// Rewrites an error about a key so that it names the `--set` of that key, or all of them if none matches.
    pub(super) fn locate_error(&self, error: Error) -> Error {
        let Error::Input { cause, key: Some(wrong_key), .. } = &error else { return error };
        let sets_wrong_key = |text: &&String| {
            text.split('=').next().is_some_and(|key| flockfield::keys::current_name(key.trim()) == *wrong_key)
        };
        let argument = self.set.iter().rfind(sets_wrong_key).cloned().unwrap_or_else(|| self.set.join(" --set "));
        Error::input(format!("--set {argument}"), cause)
    }
}

impl LoadedScene {
    /// Opens a built-in scene, a link or a file.
    pub(crate) fn open(name: &str, allows_code: bool) -> Result<Self> {
        let built_in = Scene::built_in_names().any(|built_in| built_in == name);
        let path = Path::new(name);
        let scene = if built_in {
            Scene::built_in(name)?
        } else if !path.exists() && Scene::is_link(name) {
            if allows_code { Scene::from_link_with_code(name)? } else { Scene::from_link(name)? }
        } else if ["csv", "npy"].contains(&&*extension(path)) {
            return Err(Error::input(
                name,
                format!("this is a state, not a scene; start from it with `run boids --set particles.from={name}`"),
            ));
        } else if path.exists() || name.contains(['.', '/', '\\']) {
            Scene::open(path)?
        } else {
            let choices = text::choices(name, &Scene::built_in_names().collect::<Vec<_>>());
            return Err(Error::input(name, format!("this is neither a file nor a built-in scene; {choices}")));
        };
        Ok(Self { may_shrink: built_in || scene.is_for_picture(), ..Self::exact(scene) })
    }

    /// A scene that is never scaled down.
    pub(crate) fn exact(scene: Scene) -> Self {
        Self { scene, may_shrink: false, has_rule_changes: false }
    }

    /// The scene with the user's changes.
    pub(crate) fn with(&self, changes: &[Change]) -> Result<Self> {
        let has_size_changes = changes.iter().any(|(key, _)| key.starts_with("particles.") || key == "world.size");
        Ok(Self {
            scene: self.scene.with(changes)?,
            may_shrink: self.may_shrink && !has_size_changes,
            has_rule_changes: self.has_rule_changes || changes.iter().any(|(key, _)| key.starts_with("rule.")),
        })
    }

    /// Returns the scene to run on `gpu`. On a software adapter, a built-in scene is scaled down to `count` particles.
    pub(crate) fn for_adapter(&self, gpu: &Gpu, count: u32) -> Result<Scene> {
        let full = self.scene.settings().particles.count_or_zero();
        if !self.may_shrink || !gpu.is_software() || full <= count {
            return Ok(self.scene.clone());
        }
        let fewer = text::grouped(count);
        let full = text::grouped(full);
        log::info!(
            "this is a software adapter, so `{}` is scaled down from {full} particles to {fewer}, with as \
             many neighbours each. Give --set particles.count=N to run any number in the full world.",
            self.scene.origin()
        );
        self.shrunk(count)
    }

    /// Returns the scene scaled down to `count` particles.
    pub(super) fn shrunk(&self, count: u32) -> Result<Scene> {
        if self.has_rule_changes { self.scene.scaled_down(count) } else { self.scene.reduced(count) }
    }
}
