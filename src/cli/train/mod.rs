//! `flockfield train`.

mod field;
mod rule;

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::guard;
use crate::Progress;
use crate::io::Output;
use crate::{Gpu, Result};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Train {
    /// Train a network that flies particles onto text, a drawing, a silhouette or points
    Field(field::TrainField),
    /// Train a rule that imitates a scene's own, or that fits recorded tracks
    Rule(rule::TrainRule),
}

impl Train {
    pub(super) fn run(self) -> Result<()> {
        match self {
            Self::Field(field) => field.run(),
            Self::Rule(rule) => rule.run(),
        }
    }
}

/// The weight file, unless that would replace one of `inputs`, or a file of another kind.
fn create(path: &Path, inputs: &[PathBuf]) -> Result<Output> {
    guard::spare_inputs(path, inputs)?;
    guard::spare_other_kinds(path, "safetensors")?;
    Output::create(path)
}

/// Shows a report on a bar, and goes on.
fn show(bar: &ProgressBar, report: Progress<'_>) -> bool {
    bar.set_length(report.total);
    bar.set_position(report.losses.len() as u64);
    bar.set_message(format!("{}, loss {:.1e}", report.subject, report.losses.last().unwrap_or(&0.0)));
    true
}

fn trainer(gpu: &Gpu) -> &str {
    if gpu.is_software() { "the CPU" } else { gpu.name() }
}
