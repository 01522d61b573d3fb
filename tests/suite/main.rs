//! Tests of the public library and of the program, in one binary so that they link once.

mod cases;
mod command_line;
mod common;
mod embedding;
mod examples;
mod experiments;
mod fields;
mod formats;
mod grid;
mod growing;
mod layers;
mod learning;
mod library;
mod limits;
mod manual;
mod models;
mod motion;
mod obstacles;
mod other_tools;
mod overwriting;
mod passes;
mod pictures;
mod presets;
mod repeatability;
mod safety;
mod sharing;
mod sort;
mod target;
mod tracks;
mod video;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;
