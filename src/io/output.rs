//! Writes files atomically. The contents go to a temporary file, the *draft*, which is renamed when it is complete.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::TempPath;

use super::resolve::{Destination, destination, folder_of};
use crate::{Error, Result};

/// The paths of this process's drafts, for [`Output::remove_temporary_files`]. Some may no longer exist.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file that is being written. It only appears when it is finished, and leaves nothing behind if it is dropped
/// before that. Create it before starting long work, so that a bad path is reported at once.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    file: BufWriter<File>,
    /// The draft and the path that it will replace. It is `None` for a pipe or a device, which is written directly.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Begins a file that will replace `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let unwritable =
            |cause: &dyn std::fmt::Display| Error::input(path.display(), format!("cannot be written: {cause}"));
        let existing = path.metadata().ok();
        // A symbolic link is kept, and its target is replaced.
        let Destination::File(target) = destination(path).map_err(|error| unwritable(&error))? else {
            // If a descriptor leads to a file, the shell has already emptied that, or wants it appended to.
            let is_file = existing.is_some_and(|found| found.is_file());
            let file = File::options().write(true).append(is_file).open(path).map_err(|error| unwritable(&error))?;
            return Ok(Self { path: path.to_owned(), file: BufWriter::new(file), draft: None });
        };
        let (file, draft) = tempfile::Builder::new()
            .prefix(".flockfield-")
            .suffix(".part")
            .make_in(folder_of(&target), |draft| File::create_new(draft))
            .map_err(|error| unwritable(&error.kind()))?
            .into_parts();
        let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.retain(|draft| draft.exists());
        drafts.push(draft.to_path_buf());
        if let Some(existing) = existing {
            if existing.permissions().readonly() {
                return Err(unwritable(&"it is read-only"));
            }
            file.set_permissions(existing.permissions()).map_err(|error| unwritable(&error))?;
        }
        Ok(Self { path: path.to_owned(), file: BufWriter::new(file), draft: Some((draft, target)) })
    }

    /// Removes every unfinished file, for a program that is about to exit without dropping its outputs.
    pub fn remove_temporary_files() {
        for draft in DRAFTS.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            // Most have been finished or dropped already.
            let _ = std::fs::remove_file(draft);
        }
    }

    /// The path that the finished file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where another program may write the file's contents, before [`finish`](Self::finish).
    pub(crate) fn draft_path(&self) -> &Path {
        self.draft.as_ref().map_or(&self.path, |(draft, _)| draft)
    }

    /// Calls `write` to append to the file, and adds the path to any error.
    pub(crate) fn write<T>(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<T>) -> Result<T> {
        write(&mut self.file).map_err(|error| Error::io(&self.path, error))
    }

    /// Appends `bytes`, and finishes the file.
    pub fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write(|file| file.write_all(bytes))?;
        self.finish()
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.write(Write::flush)?;
        let Some((draft, target)) = self.draft.take() else { return Ok(()) };
        self.write(|file| file.get_ref().sync_all())?;
        drop(self.file);
        draft.persist(target).map_err(|failure| Error::io(&self.path, keep_draft(failure)))
    }
}

/// Keeps a finished draft that could not be renamed, and returns an error that says where it is. On Windows, renaming
/// fails while another program, such as a video player, has the old file open.
fn keep_draft(failure: tempfile::PathPersistError) -> std::io::Error {
    let tempfile::PathPersistError { error, path: mut draft } = failure;
    draft.disable_cleanup(true);
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| *other != *draft);
    let advice = "If another program has it open, close that, and rename the finished file";
    std::io::Error::new(
        error.kind(),
        format!("cannot be replaced: {error}. {advice}, which is kept as {}", draft.display()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_that_cannot_be_renamed_is_kept_and_the_error_gives_its_path() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("film.mp4");
        let output = Output::create(&path).unwrap();
        // No system lets a file replace a folder that is not empty.
        std::fs::create_dir_all(path.join("inside")).unwrap();
        let error = output.finish_with(b"frames").unwrap_err().to_string();
        let (_, draft) = error.split_once("kept as ").unwrap();
        assert_eq!(std::fs::read(draft).unwrap(), b"frames");
        assert!(!DRAFTS.lock().unwrap().contains(&draft.into()));
    }
}
