//! Rules, which say how a particle reacts to its neighbours, and the settings of each.
//!
//! A rule is one Rust file and one WGSL file. It knows nothing of buffers, cells, wrapping or
//! integration, because the engine supplies those. `docs/architecture.md` shows how to add one.

mod arena;
mod attributes;
mod boids;
mod circles;
pub(crate) mod field;
mod fluid;
pub(crate) mod grow;
mod interface;
pub(crate) mod learned;
mod lenia;
pub(crate) mod life;
mod none;
mod registry;
pub(crate) mod replay;
#[cfg(any(test, feature = "shaders"))]
pub(crate) mod three_passes;
pub(crate) mod user;
mod vicsek;

pub use arena::Arena;
pub use field::{FieldForm, FieldShow};
pub use interface::RuleOutput;
pub(crate) use interface::*;
pub(crate) use life::CORE_RANGE;
pub use life::{ForceProfile, Generator, Matrix};
pub(crate) use registry::{RuleContext, RuleKeys};

registry::rules! {
    /// Reynolds' boids.
    Boids = "boids" => boids::Boids,
    /// Particle Life.
    Life = "life" => life::Life,
    /// The circles benchmark of FLAME GPU.
    Circles = "circles" => circles::Circles,
    /// The Vicsek model.
    Vicsek = "vicsek" => vicsek::Vicsek,
    /// A liquid, by smoothed particle hydrodynamics.
    Fluid = "fluid" => fluid::Fluid,
    /// Particle Lenia.
    Lenia = "lenia" => lenia::Lenia,
    /// A network that was trained to imitate another rule.
    Learned = "learned" => learned::LearnedSettings,
    /// A neural field, which moves particles into a shape.
    Field = "field" => field::FieldSettings,
    /// A network that grows the particles into a picture, and heals it.
    Grow = "grow" => grow::GrowSettings,
    /// A rule that the user wrote in WGSL.
    Wgsl = "wgsl" => user::UserSettings,
    /// No rule. Particles feel only the forces outside the rule.
    None = "none" => none::NoRule,
}
