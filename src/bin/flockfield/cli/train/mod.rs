//! `flockfield train` and what its subcommands share.

mod field;
pub(crate) mod grow;
mod rule;

use std::path::Path;

use super::guard;
use flockfield::io::{Guard, Output};
use flockfield::{Gpu, Result};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Train {
    /// Train a network that moves particles onto text, a drawing, a silhouette or points
    Field(field::TrainField),
    /// Train a rule that imitates a scene's rule, or that fits recorded tracks
    Rule(rule::TrainRule),
    /// Train particles to grow into a picture, and to heal it
    Grow(grow::TrainGrow),
}

impl Train {
    pub(super) fn run(self) -> Result<()> {
        match self {
            Self::Field(field) => field.run(),
            Self::Rule(rule) => rule.run(),
            Self::Grow(grow) => grow.run(),
        }
    }
}

/// Creates the weight file. Fails if that would replace an input, or a file of another type.
fn create(path: &Path, files: &mut Guard) -> Result<Output> {
    create_as(path, "safetensors", files)
}

/// Like [`create`], for a file with another ending.
fn create_as(path: &Path, ending: &str, files: &mut Guard) -> Result<Output> {
    files.add(path)?;
    guard::check_file_type(path, ending)?;
    Output::create(path)
}

/// Names the hardware that training runs on.
fn device_name(gpu: &Gpu) -> &str {
    if gpu.is_software() { "the CPU" } else { gpu.name() }
}
