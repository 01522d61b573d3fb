//! Checks that stop an output from replacing a file that is no input, but is worth keeping.

use crate::file_names::extension;
use std::path::{Path, PathBuf};

use flockfield::{Error, Result};

/// The extensions of the files that commands read and write.
const KNOWN_EXTENSIONS: [&str; 16] = [
    "toml",
    "wgsl",
    "csv",
    "tsv",
    "npy",
    "zip",
    "flock",
    "safetensors",
    "json",
    "svg",
    "png",
    "jpg",
    "jpeg",
    "ttf",
    "otf",
    "mp4",
];

/// Creates a folder for outputs, if it does not exist yet.
pub(super) fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::input(folder.display(), format!("this folder cannot be made: {error}")))
}

/// Fails if `output` is an existing file with a known extension other than `expected`.
pub(super) fn check_file_type(output: &Path, expected: &str) -> Result<()> {
    let actual = extension(output);
    if output.is_file() && actual != expected && KNOWN_EXTENSIONS.contains(&&*actual) {
        let cause =
            format!("this output would replace a file of another kind; give it a name that ends in .{expected}");
        return Err(Error::input(output.display(), cause));
    }
    Ok(())
}

/// Gives a file a second name, so that its contents survive when it is replaced. For example, `a.csv` is kept as
/// `a-part1.csv`, or under the next free number.
pub(super) fn keep_as_part(path: &Path) -> Result<PathBuf> {
    let numbered = |number: u64| {
        let mut stem = path.file_stem().unwrap_or_default().to_owned();
        stem.push(format!("-part{number}"));
        path.with_file_name(stem).with_added_extension(path.extension().unwrap_or_default())
    };
    let part = (1..).map(numbered).find(|part| part.symlink_metadata().is_err()).unwrap_or_default();
    // Not every file system has hard links.
    if path.canonicalize().and_then(|target| std::fs::hard_link(target, &part)).is_err() {
        std::fs::copy(path, &part).map_err(|error| Error::io(&part, error))?;
    }
    Ok(part)
}
