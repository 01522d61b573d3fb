//! `cargo bench` runs every workload of `flockfield bench`, or those that its arguments name. On a
//! software adapter it uses small sizes.

use std::process::{Command, ExitCode};

const WORKLOADS: [&str; 13] = [
    "boids",
    "life",
    "circles",
    "learned",
    "perceptrons",
    "wgsl",
    "clump",
    "emitters",
    "analysis",
    "sort",
    "frame",
    "field",
    "train-field",
];

fn main() -> ExitCode {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_software = flockfield::Gpu::open().is_ok_and(|gpu| gpu.is_software());
    let sizes = if is_software { &["--particles", "4096", "--steps", "20"][..] } else { &[] };
    let succeeds = |workload: &str| {
        println!();
        Command::new(env!("CARGO_BIN_EXE_flockfield"))
            .args(["bench", workload])
            .args(sizes)
            .status()
            .is_ok_and(|status| status.success())
    };
    let is_chosen = |workload: &&str| names.is_empty() || names.iter().any(|name| name == workload);
    if WORKLOADS.into_iter().filter(is_chosen).all(succeeds) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
