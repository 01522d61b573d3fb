//! Tests of the public library and of the program, in one binary so that they link once.

mod cases;
mod command_line;
mod common;
mod fields;
mod grid;
mod laws;
mod pictures;
mod repeatability;
mod sort;
mod video;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;
