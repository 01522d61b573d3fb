//! The files that a scene refers to, which may be in memory or on disk.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Result;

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
        match self.0.get(path) {
            Some(contents) => parse(path, contents),
            None => parse(path, &super::read_within(path, max_mebibytes)?),
        }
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
