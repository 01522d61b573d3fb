//! The browser's version of `output.rs`. A file is built in memory, and becomes a download when it is finished.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A file that is being written. It only appears when it is finished, and leaves nothing behind if it is dropped
/// before that. Create it before starting long work, so that a bad path is reported at once.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    file: Cursor<Vec<u8>>,
}

impl Output {
    /// Begins a file that will replace `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: Cursor::default() })
    }

    /// The path that the finished file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn draft_path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn write<T>(&mut self, write: impl FnOnce(&mut Cursor<Vec<u8>>) -> std::io::Result<T>) -> Result<T> {
        write(&mut self.file).map_err(|error| Error::io(&self.path, error))
    }

    /// Appends `bytes`, and finishes the file.
    pub fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.file.get_mut().extend(bytes);
        self.finish()
    }

    pub(crate) fn finish(self) -> Result<()> {
        super::browser::download(&self.path.file_name().unwrap_or_default().to_string_lossy(), self.file.get_ref());
        Ok(())
    }
}
