//! The formats on disk. Readers name the file, the place and the cause.

pub(crate) mod mohr;
pub(crate) mod npy;
pub(crate) mod picture;
pub(crate) mod snapshot;
pub(crate) mod state;
pub(crate) mod statistics;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
pub(crate) mod tracks;
#[cfg(any(feature = "cli", feature = "viewer"))]
pub(crate) mod video;
pub(crate) mod weights;
