//! A file that appears whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::TempPath;

use crate::{Error, Result};

/// The drafts of this process, and some that have gone.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A file being written. It takes its name in [`finish`](Self::finish); dropped before that, it
/// leaves nothing behind. Create it before the work, so that a bad path is found at once.
#[derive(Debug)]
pub(crate) struct Output {
    path: PathBuf,
    file: BufWriter<File>,
    /// The draft and the file that it replaces. A pipe or a device is written in place.
    draft: Option<(TempPath, PathBuf)>,
}

impl Output {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        let refuse =
            |cause: &dyn std::fmt::Display| Error::input(path.display(), format!("cannot be written: {cause}"));
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            let file = File::create(path).map_err(|error| refuse(&error))?;
            return Ok(Self { path: path.to_owned(), file: BufWriter::new(file), draft: None });
        }
        // Through a link, it is the link's target that is replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(|error| refuse(&error))?;
        let folder =
            target.parent().filter(|folder| folder.is_dir()).ok_or_else(|| refuse(&"its folder does not exist"))?;
        let (file, draft) = tempfile::Builder::new()
            .prefix(".flockfield-")
            .suffix(".part")
            .make_in(folder, |draft| File::create_new(draft))
            .map_err(|error| refuse(&error.kind()))?
            .into_parts();
        let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.retain(|draft| draft.exists());
        drafts.push(draft.to_path_buf());
        if let Some(existing) = existing {
            if existing.permissions().readonly() {
                return Err(refuse(&"it is read-only"));
            }
            file.set_permissions(existing.permissions()).map_err(|error| refuse(&error))?;
        }
        Ok(Self { path: path.to_owned(), file: BufWriter::new(file), draft: Some((draft, target)) })
    }

    /// For a program that is about to exit without dropping its outputs.
    pub(crate) fn discard_drafts() {
        for draft in DRAFTS.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            // Most have been finished or dropped already.
            let _ = std::fs::remove_file(draft);
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Where another program may write the file's contents, before [`finish`](Self::finish).
    pub(crate) fn draft_path(&self) -> &Path {
        self.draft.as_ref().map_or(&self.path, |(draft, _)| draft)
    }

    /// Lets `write` add to the file, and names the file in its error.
    pub(crate) fn write<T>(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<T>) -> Result<T> {
        write(&mut self.file).map_err(|error| Error::io(&self.path, error))
    }

    pub(crate) fn finish_with(mut self, bytes: &[u8]) -> Result<()> {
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

/// Keeps a finished draft that could not take its name, and says where it is. On Windows that
/// happens while another program, such as a video player, has the old file open.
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
    fn a_finished_draft_that_cannot_take_its_name_is_kept_and_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("film.mp4");
        let output = Output::create(&path).unwrap();
        // No system lets a file replace a folder that has something in it.
        std::fs::create_dir_all(path.join("inside")).unwrap();
        let error = output.finish_with(b"frames").unwrap_err().to_string();
        let (_, draft) = error.split_once("kept as ").unwrap();
        assert_eq!(std::fs::read(draft).unwrap(), b"frames");
        assert!(!DRAFTS.lock().unwrap().contains(&draft.into()));
    }
}
