//! The crate's error type.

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
        /// The scene key that is at fault, if one is.
        key: Option<String>,
    },
    /// The work is larger than the adapter allows. The message gives the limit, if it is known.
    #[error("{0}")]
    Limit(String),
    /// Writing a file failed part of the way through.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The error from the operating system.
        source: std::io::Error,
    },
    /// There is no adapter or window, or the device failed. [`Gpu::is_lost`](crate::Gpu::is_lost) says
    /// whether a new device is needed.
    #[error("{0}")]
    Device(String),
    /// One of this crate's built-in shaders does not compile. An error in a user's rule is an `Input` instead.
    #[error("{0}")]
    Shader(String),
    /// A step failed, so the state after it is not valid.
    #[error("step {step}: {cause}")]
    #[non_exhaustive]
    Step {
        /// The first step that failed, counted from 1.
        step: u64,
        /// A description of the failure.
        cause: String,
        /// The kind of failure, for code to match on.
        fault: Fault,
    },
    /// The caller's progress function asked for the work to stop.
    #[error("the work was cancelled")]
    Cancelled,
}

/// What went wrong in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The position or the velocity of the particle with this id is no longer finite.
    NotFinite(u32),
    /// A particle has more neighbours than `grid.max_neighbours` or the adapter allows.
    Crowded,
}

impl Error {
    /// An [`Error::Input`]. `place` is the file and the line in it, or the argument.
    pub fn input(place: impl Display, cause: impl Display) -> Self {
        Self::Input { place: place.to_string(), cause: cause.to_string(), key: None }
    }

    /// An [`Error::Io`].
    pub fn io(path: &Path, source: impl Into<std::io::Error>) -> Self {
        Self::Io { path: path.to_owned(), source: source.into() }
    }

    /// The scene key that is at fault, if one is.
    pub fn key(&self) -> Option<&str> {
        if let Self::Input { key, .. } = self { key.as_deref() } else { None }
    }

    /// Whether the error can be fixed by changing the input. The command line exits with status 2 for these errors.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Limit(_))
    }
}
