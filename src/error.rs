//! The one error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a scene key or an argument is wrong.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Input {
        /// The file and the line in it, or the argument.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The work is larger than the adapter allows. The message gives the most that fits.
    #[error("{0}")]
    Limit(String),
    /// Writing a file failed part of the way through.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// There is no adapter or window, or the device failed.
    #[error("{0}")]
    Device(String),
    /// One of this crate's own shaders does not compile. A mistake in a user's rule is an `Input`.
    #[error("{0}")]
    Shader(String),
    /// A step went wrong, so the state after it is not the scene's true state.
    #[error("step {step}: {cause}")]
    #[non_exhaustive]
    Step {
        /// The first step that went wrong, counted from 1.
        step: u64,
        /// What happened in it.
        cause: String,
    },
    /// The caller's progress function asked for the work to stop.
    #[error("the work was cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error::Input`]. `place` is the file and the line in it, or the argument.
    pub fn input(place: impl Display, cause: impl Display) -> Self {
        Self::Input { place: place.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn io(path: &Path, source: impl Into<std::io::Error>) -> Self {
        Self::Io { path: path.to_owned(), source: source.into() }
    }

    /// Whether the cure is to change the input. The command line exits with status 2 for these.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Limit(_))
    }
}
