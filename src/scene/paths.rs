//! The files that a scene names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{KeySet, Scene, key_set};
use crate::keys::{KeyKind, Value};

impl Scene {
    /// Returns the scene with its paths rewritten for a scene file at `path`. Files under that file's folder get
    /// relative paths, and others get absolute paths.
    pub(crate) fn moved_to(&self, path: &Path) -> Self {
        let file = absolute(path);
        self.clone().with_paths(|old| {
            let target = absolute(old);
            file.parent().and_then(|folder| target.strip_prefix(folder).ok()).unwrap_or(&target).to_owned()
        })
    }

    /// Returns the scene with all its paths made absolute.
    pub fn with_absolute_paths(&self) -> Self {
        self.clone().with_paths(absolute)
    }

    /// The files that its keys name.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let texts = self.all_values().filter_map(|(key, value)| Some((key, value.as_text()?)));
        texts.filter(|(key, text)| names_a_file(key, text)).map(|(_, path)| path.into())
    }

    pub(super) fn with_paths(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        let cue_changes = self.cues.iter_mut().flat_map(|cue| &mut cue.set);
        let button_changes = self.buttons.iter_mut().flat_map(|button| &mut button.set);
        let changes = cue_changes.chain(button_changes).map(|(key, value)| (&*key, value));
        let mut given = self.keys.given.clone();
        for (key, value) in given.0.iter_mut().chain(changes) {
            if let Value::Text(path) = value
                && names_a_file(key, path)
            {
                // Every system reads forward slashes, so a scene that is saved on one opens on the others.
                *path = rewrite(Path::new(path)).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            }
        }
        if given != self.keys.given {
            self.keys = Arc::new(KeySet::new(given).expect("no check depends on what a path says"));
        }
        self.files = self.files.renamed(rewrite);
        self
    }
}

/// Resolves a scene's path against its `folder`. A scene from Windows may use backslashes as separators. On other
/// systems a backslash can be part of a name, so the literal path is used if it exists.
pub(super) fn resolved(folder: &Path, path: &Path) -> PathBuf {
    let literal = folder.join(path);
    if literal.exists() { literal } else { folder.join(path.to_string_lossy().replace('\\', "/")) }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// Whether a key's value names a file.
fn names_a_file(key: &str, value: &str) -> bool {
    match key_set::info_of(key).map(|info| &info.kind) {
        Some(KeyKind::Font) => crate::shape::is_font_file(value),
        kind => kind == Some(&KeyKind::Path),
    }
}
