//! The files that a scene names.

use std::path::{Path, PathBuf};

use super::{Scene, keys};
use crate::settings::{KeyKind, Value};

impl Scene {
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
        let texts = self.all_values().filter_map(|(key, value)| Some((key, value.as_text()?)));
        texts.filter(|(key, text)| names_a_file(key, text)).map(|(_, path)| path.into())
    }

    pub(super) fn with_paths(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        let cued = self
            .cues
            .iter_mut()
            .flat_map(|cue| &mut cue.set)
            .chain(self.buttons.iter_mut().flat_map(|button| &mut button.set))
            .map(|(key, value)| (&*key, value));
        for (key, value) in self.keys.given.0.iter_mut().chain(&mut self.keys.values.0).chain(cued) {
            if let Value::Text(path) = value
                && names_a_file(key, path)
            {
                // Every system reads forward slashes, so a scene that is saved on one opens on the others.
                *path = rewrite(Path::new(path)).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            }
        }
        self
    }
}

/// A scene's path, as seen from its `folder`. A scene from Windows may have backslashes between the
/// names. Elsewhere a backslash could also be part of a name, so a file of that very name comes first.
pub(super) fn resolved(folder: &Path, path: &Path) -> PathBuf {
    let literal = folder.join(path);
    if literal.exists() { literal } else { folder.join(path.to_string_lossy().replace('\\', "/")) }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether a key's value names a file.
fn names_a_file(key: &str, value: &str) -> bool {
    match keys::param_of(key).map(|param| param.kind) {
        Some(KeyKind::Font) => crate::shape::is_a_font_file(value),
        kind => kind == Some(KeyKind::Path),
    }
}
