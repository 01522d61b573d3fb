//! An output in a browser, where a finished file becomes a download. It stands in for `output.rs`.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Output {
    path: PathBuf,
    file: Cursor<Vec<u8>>,
}

impl Output {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: Cursor::default() })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn draft_path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn write<T>(&mut self, write: impl FnOnce(&mut Cursor<Vec<u8>>) -> std::io::Result<T>) -> Result<T> {
        write(&mut self.file).map_err(|error| Error::io(&self.path, error))
    }

    pub(crate) fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.file.get_mut().extend(bytes);
        self.finish()
    }

    pub(crate) fn finish(self) -> Result<()> {
        super::browser::ask_page(
            "download",
            &self.path.file_name().unwrap_or_default().to_string_lossy(),
            self.file.get_ref(),
        );
        Ok(())
    }
}
