//! Readers and writers for the file formats. A reader's errors give the file, the location in it, and the cause.

pub(crate) mod mohr;
pub(crate) mod npy;
pub(crate) mod picture;
pub(crate) mod ply;
pub(crate) mod points;
pub(crate) mod presets;
pub(crate) mod snapshot;
pub(crate) mod state;
pub(crate) mod statistics;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod trace;
pub(crate) mod tracks;
pub(crate) mod video;
pub(crate) mod weights;

pub use snapshot::Snapshot;
pub use trace::Trace;
pub use video::{MAX_GIF_FPS, Video, VideoOptions};

use crate::Result;
use crate::rule::Matrix;

/// A kind of binary file that flockfield writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A [`Snapshot`]. It can be recognised from its first eight bytes.
    Snapshot,
    /// The weights of a learned rule.
    RuleWeights,
    /// The weights of a neural field.
    FieldWeights,
    /// The weights of an organism that grows into a picture.
    GrowWeights,
}

impl FileKind {
    /// Detects the kind of a file from its contents. Returns `None` for any other kind of file.
    pub fn of(contents: &[u8]) -> Option<Self> {
        if snapshot::has_magic(contents) {
            Some(Self::Snapshot)
        } else if weights::is_rule(contents) {
            Some(Self::RuleWeights)
        } else if weights::is_organism(contents) {
            Some(Self::GrowWeights)
        } else {
            weights::is_field(contents).then_some(Self::FieldWeights)
        }
    }
}

/// Parses a matrix from rows of numbers, such as text copied from a spreadsheet. `name` identifies the text in
/// errors.
pub fn parse_matrix(name: &str, text: &str) -> Result<Matrix> {
    Matrix::from_rows(&table::numbers(name.as_ref(), text)?).map_err(|cause| crate::Error::input(name, cause))
}
