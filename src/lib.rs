//! A particle engine that lives on the GPU: millions of interacting particles, and the same bits on
//! every run.
//!
//! ```
//! use flockfield::{Gpu, Scene, Simulation};
//!
//! let scene = Scene::built_in("boids")?.scaled_down(2_000)?;
//! let mut flock = Simulation::new(&Gpu::open()?, &scene)?;
//! flock.run(100)?;
//! flock.set("rule.cohesion", 40.0)?;
//! flock.run(100)?;
//! assert!(flock.summary()?.mean_speed > 0.09);
//! assert_eq!(flock.particles()?.len(), 2_000);
//! # Ok::<(), flockfield::Error>(())
//! ```
//!
//! Inside a program of your own, give your device to [`Gpu::new`] and your encoder to a
//! [`Recorder`]. [`Sort`] and [`Grid`] work on your own buffers, without the rest.

// What only the program uses is left over when it is not built.
#![cfg_attr(not(all(feature = "cli", feature = "viewer")), allow(dead_code, unused_imports))]

pub mod analysis;
pub mod bench;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod error;
pub mod experiment;
pub mod formats;
#[cfg(test)]
mod fuzz;
pub mod gpu;
pub mod grid;
pub mod io;
mod nn;
mod particle;
mod progress;
pub mod random;
pub mod render;
mod rule;
pub mod runner;
pub mod scene;
pub mod settings;
pub mod shape;
pub mod simulation;
mod sort;
pub mod stack;
#[cfg(test)]
mod testing;
pub mod text;
pub mod train;
#[cfg(feature = "viewer")]
mod viewer;

pub use analysis::Summary;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use engine::Clock;
pub use error::{Error, Result};
pub use gpu::{Gpu, Pending, Profiler, Recorder, Span};
pub use grid::{Domain, Grid, Points};
pub use particle::Particle;
pub use progress::{OnProgress, Progress};
pub use render::{Picture, Renderer};
pub use scene::Scene;
pub use settings::Value;
pub use simulation::{Fit, FrameBudget, Simulation};
pub use sort::Sort;
pub use train::{Examples, LearnedRule, NeuralField};
pub use wgpu;
