//! Tests of the public library and of the program, in one binary so that they link once.

mod cases;
mod command_line;
mod common;
mod grid;
mod laws;
mod repeatability;
mod sort;
