//! Keeps an output from replacing a file that the user did not mean to lose.

use std::path::{Path, PathBuf};

use crate::io::{self, Output};
use crate::{Error, Result};

/// The endings of the files that commands read and write.
const ENDINGS: [&str; 16] = [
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

/// Refuses an output that is one of the command's inputs.
pub(super) fn spare_inputs(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(own) = output.canonicalize() else { return Ok(()) };
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == own)) {
        return Err(Error::input(output.display(), "the command reads this file, so an output cannot replace it"));
    }
    Ok(())
}

/// Refuses to replace a file whose ending says that it is of another kind than the output, whose own is `ending`.
pub(super) fn spare_other_kinds(output: &Path, ending: &str) -> Result<()> {
    let own = io::extension(output);
    if output.is_file() && own != ending && ENDINGS.contains(&&*own) {
        let cause = format!("this output would replace a file of another kind; give it a name that ends in .{ending}");
        return Err(Error::input(output.display(), cause));
    }
    Ok(())
}

/// Gives a file a second name, under which it outlives being replaced: `a.csv` is also `a-part1.csv`, or the next that is free.
pub(super) fn keep_as_part(path: &Path) -> Result<PathBuf> {
    let numbered = |number: u64| {
        let mut stem = path.file_stem().unwrap_or_default().to_owned();
        stem.push(format!("-part{number}"));
        path.with_file_name(stem).with_added_extension(path.extension().unwrap_or_default())
    };
    let part = (1..).map(numbered).find(|part| part.symlink_metadata().is_err()).unwrap_or_default();
    // Not every file system has hard links.
    if path.canonicalize().and_then(|target| std::fs::hard_link(target, &part)).is_err() {
        let mut output = Output::create(&part)?;
        output.write(|copy| std::io::copy(&mut std::fs::File::open(path)?, copy))?;
        output.finish()?;
    }
    Ok(part)
}
