//! The files that a scene names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{KeySet, Scene, Timeline, key_set};
use crate::Result;
use crate::io::{BUILT_IN_PREFIX, absolute, relative};
use crate::keys::{KeyKind, Value};

impl Scene {
    /// Returns the scene with its paths rewritten for a scene file at `file`. They are relative, unless the two have
    /// no folder in common.
    pub(crate) fn moved_to(&self, file: &Path) -> Self {
        self.clone().with_paths(|target| relative(file, target).unwrap_or_else(|| absolute(target)))
    }

    /// Like [`moved_to`](Self::moved_to), for a picture or a snapshot. People pass those on without seeing the paths
    /// in them, so no path is absolute. One that would be is written from the working directory, or else as a bare name.
    pub(crate) fn shared_as(&self, file: &Path) -> Self {
        let bare_name = |target: &Path| target.file_name().unwrap_or_default().into();
        let from_working_directory = |target: &Path| relative(Path::new("file"), target);
        self.clone().with_paths(|target| {
            relative(file, target).or_else(|| from_working_directory(target)).unwrap_or_else(|| bare_name(target))
        })
    }

    /// The inverse of [`shared_as`](Self::shared_as), for the text in `file`.
    pub(crate) fn parse_shared(text: &str, file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(Path::new(""));
        let scene = Self::parse_as(text, &file.display().to_string())?;
        Ok(scene.with_paths(|path| {
            let beside = resolved(folder, path);
            if !beside.exists() && path.exists() { path.to_owned() } else { beside }
        }))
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

    /// The files that its keys name and that come with flockfield, such as `built-in:logo.svg`.
    pub fn samples(&self) -> impl Iterator<Item = &str> {
        let texts = self.all_values().filter_map(|(key, value)| Some((key, value.as_text()?)));
        texts.filter(|(key, text)| names_a_sample(key, text)).map(|(_, path)| path)
    }

    /// The pictures of its target and its obstacles. Each is one of its [`files`](Self::files) or of its
    /// [`samples`](Self::samples).
    pub fn pictures(&self) -> impl Iterator<Item = &str> {
        let of_pictures = self.all_values().filter(|(key, _)| key.ends_with(".image") || key.ends_with(".svg"));
        of_pictures.filter_map(|(_, value)| value.as_text())
    }

    /// Every file that the scene is made from: those that its keys name, and its own.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let is_built_in = Self::built_in_names().any(|name| name == self.origin);
        self.files().chain((!is_built_in).then(|| PathBuf::from(&self.origin)))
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
        self.timeline = Arc::new(Timeline::new(&self.cues, &self.keys));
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

/// Whether a key's value names a file.
pub(crate) fn names_a_file(key: &str, value: &str) -> bool {
    match key_set::info_of(key).map(|info| &info.kind) {
        Some(KeyKind::Font) => crate::shape::is_font_file(value),
        kind => kind == Some(&KeyKind::Path) && !value.starts_with(BUILT_IN_PREFIX),
    }
}

/// Whether this value of a key is a file that comes with flockfield.
pub(crate) fn names_a_sample(key: &str, value: &str) -> bool {
    value.starts_with(BUILT_IN_PREFIX) && key_set::info_of(key).is_some_and(|info| info.kind == KeyKind::Path)
}
