//! A particle engine that runs on the GPU. It simulates millions of interacting particles, and gives bit-identical
//! results on every run.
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
//! To use it inside your own wgpu program, pass your device to [`Gpu::new`] and your command encoder to a
//! [`Recorder`]. [`Sort`] and [`Grid`] work on your own buffers, and need nothing else from the crate.
//!
//! | To | See |
//! |---|---|
//! | read or list a scene's keys | [`Scene::settings`], [`Scene::keys`] |
//! | load from memory | [`Scene::from_bytes`], [`Scene::add_file`], [`Snapshot::from_bytes`] |
//! | read results without waiting | [`Pending`], [`simulation::Monitor`] |
//! | write video and data | [`runner`] |
//! | take changes from a controller | [`osc`], [`Simulation::add_cue`] |
//! | prepare a scene for a web page | [`bundle`] |
//! | train a field or a rule | [`train`] |
//! | compare, discover or sweep | [`experiment`] |
//!
//! Long work is `async`, so that it also runs in a browser. In native code, pass it to [`block_on`].
//! Notes and warnings go to the [`log`] crate.

pub mod analysis;
pub mod bench;
pub mod bundle;
mod engine;
mod error;
pub mod experiment;
pub mod formats;
#[cfg(test)]
mod fuzz;
pub mod gpu;
mod grid;
pub mod io;
pub mod keys;
mod nn;
pub mod osc;
mod particle;
mod progress;
mod random;
pub mod render;
pub mod rule;
pub mod runner;
pub mod scene;
pub mod settings;
#[cfg(feature = "shaders")]
pub mod shaders;
pub mod shape;
pub mod simulation;
mod sort;
mod stack;
#[cfg(test)]
mod testing;
mod text;
pub mod train;

pub use analysis::Summary;
pub use engine::{Brush, Clock, Pointer};
pub use error::{Error, Fault, Result};
pub use formats::Snapshot;
pub use gpu::{Gpu, Pending, Profiler, Recorder, Span};
pub use grid::{Domain, Grid, NeighbourList, Points};
pub use keys::Value;
pub use particle::{AttributeValues, Particle};
/// Runs an `async` function of this crate in native code, and waits for it.
pub use pollster::block_on;
pub use progress::{OnProgress, Progress};
pub use render::{Picture, Renderer};
pub use scene::Scene;
pub use settings::Settings;
pub use simulation::{Fit, FrameBudget, Simulation};
pub use sort::Sort;
pub use train::{Examples, LearnedRule, NeuralField};
pub use wgpu;
