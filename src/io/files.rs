//! The files that a scene refers to, which may be in memory or on disk.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Result};

/// A path that starts with this names a picture that comes with flockfield.
pub(crate) const BUILT_IN_PREFIX: &str = "built-in:";
macro_rules! samples {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../scenes/samples/", $name)))),*] };
}
const SAMPLES: &[(&str, &[u8])] = samples![
    "logo.svg",
    "sunset.jpg",
    "fish.svg",
    "flower.svg",
    "butterfly.svg",
    "fish.safetensors",
    "flower.safetensors"
];

/// In-memory file contents by path. Any other path is read from disk.
#[derive(Clone, Default)]
pub(crate) struct Files(BTreeMap<PathBuf, Arc<[u8]>>);

impl Files {
    pub(crate) fn insert(&mut self, path: PathBuf, contents: Arc<[u8]>) {
        self.0.insert(path, contents);
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// Calls `parse` with the contents of `path`. A file on disk that is larger than `max_mebibytes` is an error.
    pub(crate) fn parse<T>(
        &self,
        path: &Path,
        max_mebibytes: u32,
        parse: impl FnOnce(&Path, &[u8]) -> Result<T>,
    ) -> Result<T> {
        if let Some(contents) = self.0.get(path) {
            return parse(path, contents);
        }
        // The player's script fetches the samples like any others.
        let Some(name) =
            path.to_str().and_then(|path| path.strip_prefix(BUILT_IN_PREFIX)).filter(|_| !super::IS_PLAYER)
        else {
            return parse(path, &super::read_within(path, max_mebibytes)?);
        };
        let choices = || crate::text::choices(name, &Vec::from_iter(SAMPLES.iter().map(|(name, _)| *name)));
        let found = SAMPLES.iter().find(|(known, _)| *known == name);
        let (_, contents) =
            found.ok_or_else(|| Error::input(path.display(), format!("there is no such sample; {}", choices())))?;
        parse(path, contents)
    }

    /// Returns the same files, with `rename` applied to each path.
    pub(crate) fn renamed(&self, rename: impl Fn(&Path) -> PathBuf) -> Self {
        Self(self.0.iter().map(|(path, contents)| (rename(path), contents.clone())).collect())
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
