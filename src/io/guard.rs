//! Stops an output from replacing an input, or another output.

use std::path::{Path, PathBuf};

use super::Output;
use super::resolve::{Destination, destination};
use crate::{Error, Result};

/// The files that one piece of work reads and writes. It compares the files that the paths lead to, so links and `..`
/// do not hide a clash. Pipes and devices never clash.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl Guard {
    /// A guard for work that reads these files. A file that is read for two purposes is listed twice.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let inputs = inputs.into_iter().filter_map(|input| input.as_ref().canonicalize().ok());
        Self { inputs: inputs.filter(|input| input.is_file()).collect(), outputs: Vec::new() }
    }

    /// Adds an output. It is an error if that is an input, or an earlier output.
    pub fn add(&mut self, output: &Path) -> Result<()> {
        self.add_continuing(output, &[])
    }

    /// Like [`add`](Self::add), for an output that is the next version of these inputs, and so may replace them.
    pub fn add_continuing(&mut self, output: &Path, continued: &[&Path]) -> Result<()> {
        let file = match destination(output) {
            Ok(Destination::File(file)) => Some(file),
            // The shell may have pointed standard output at an input.
            Ok(Destination::Stream) => output.canonicalize().ok().filter(|file| self.inputs.contains(file)),
            // Creating the output will report this.
            Err(_) => None,
        };
        let Some(file) = file else { return Ok(()) };
        let uses = |paths: &[PathBuf]| paths.iter().filter(|path| is_same_name(path, &file)).count();
        if uses(&self.inputs) > uses(&Self::new(continued).inputs) {
            return Err(Error::input(output.display(), "the command reads this file, so an output cannot replace it"));
        }
        if uses(&self.outputs) > 0 {
            return Err(Error::input(output.display(), "two outputs cannot go to one file"));
        }
        self.outputs.push(file);
        Ok(())
    }

    /// Adds an output, and begins to write it.
    pub fn create(&mut self, output: &Path) -> Result<Output> {
        self.add(output)?;
        Output::create(output)
    }

    /// The outputs so far.
    pub(crate) fn outputs(&self) -> &[PathBuf] {
        &self.outputs
    }
}

/// The usual file systems of Windows and macOS ignore letter case.
fn is_same_name(a: &Path, b: &Path) -> bool {
    if cfg!(any(windows, target_os = "macos")) { a.as_os_str().eq_ignore_ascii_case(b) } else { a == b }
}
