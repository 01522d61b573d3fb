//! The scene that a command line names, with its `--set`s.

use std::path::{Path, PathBuf};

use super::say;
use crate::scene::{Change, Scene};
use crate::settings::SettingsError;
use crate::{Error, Gpu, Result, text};

#[derive(Debug, clap::Args)]
pub(super) struct Source {
    /// A built-in scene's name, a scene file, a share link, a PNG that flockfield wrote, or a save of Tom Mohr's app
    pub(super) scene: Option<String>,

    /// Change a key of the scene, as in --set particles.count=5000 (`info SCENE` lists the keys)
    #[arg(long, value_name = "KEY=VALUE", action = clap::ArgAction::Append, num_args = 1)]
    pub(super) set: Vec<String>,
}

/// A scene as it was asked for, before any adapter has had its say.
pub(super) struct Chosen {
    pub(super) scene: Scene,
    /// A built-in name, with no count or world of the user's own.
    pub(super) may_shrink: bool,
    /// Whether the user has set a key of the rule, which a smaller scene must then keep as it is.
    has_own_rule: bool,
}

impl Source {
    /// `default` is the built-in scene for a command line that names none.
    pub(super) fn choose(&self, default: &str) -> Result<Chosen> {
        let name = self.scene.as_deref().unwrap_or(default);
        let built_in = Scene::built_in_names().any(|own| own == name);
        let path = Path::new(name);
        let scene = if built_in {
            Scene::built_in(name)?
        } else if !path.exists() && Scene::is_link(name) {
            Scene::from_link(name)?
        } else if ["csv", "npy"].contains(&&*crate::io::extension(path)) {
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
        let changes = self.changes()?;
        let sized = changes.iter().any(|(key, _)| key.starts_with("particles.") || key == "world.size");
        let scene = scene.changed(&changes).map_err(|error| self.blame(error))?;
        let has_own_rule = changes.iter().any(|(key, _)| key.starts_with("rule."));
        Ok(Chosen { scene, may_shrink: built_in && !sized, has_own_rule })
    }

    /// The file that the scene would be read from.
    pub(super) fn file(&self) -> Option<PathBuf> {
        self.scene.as_ref().filter(|name| Scene::built_in_names().all(|own| own != *name)).map(PathBuf::from)
    }

    /// Every file that `scene`, which was chosen from here, is made of.
    pub(super) fn inputs(&self, scene: &Scene) -> Vec<PathBuf> {
        scene.files().chain(self.file()).collect()
    }

    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        let change = |text: &String| {
            let cause = "it must be KEY=VALUE, such as particles.count=5000";
            Scene::typed_change(text).ok_or_else(|| Error::input(format!("--set {text}"), cause))
        };
        self.set.iter().map(change).collect()
    }

    /// Places a mistake at the `--set` of its key.
    pub(super) fn blame(&self, error: SettingsError) -> Error {
        let own = self.set.iter().rfind(|text| text.split('=').next().is_some_and(|key| key.trim() == error.key));
        Error::input(format!("--set {}", own.cloned().unwrap_or_else(|| self.set.join(" --set "))), error.cause)
    }
}

impl Chosen {
    /// The scene to run on `gpu`. On a software adapter it may have at most `count` particles.
    pub(super) fn suited_to(&self, gpu: &Gpu, count: u32) -> Result<Scene> {
        let full = self.scene.settings().values.number("particles.count") as u32;
        if !self.may_shrink || !gpu.is_software() || full <= count {
            return Ok(self.scene.clone());
        }
        let [fewer, full] = [count, full].map(text::grouped);
        say(format_args!(
            "note: this is a software adapter, so `{}` is scaled down from {full} particles to {fewer}, with as \
             many neighbours each. Give --set particles.count=N to run any number in the full world.",
            self.scene.origin()
        ));
        self.shrunk(count)
    }

    pub(super) fn shrunk(&self, count: u32) -> Result<Scene> {
        if self.has_own_rule { self.scene.scaled_down(count) } else { self.scene.reduced(count) }
    }
}
