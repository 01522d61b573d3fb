//! Rules: what a particle does about its neighbours.
//!
//! A rule is one Rust file and one WGSL file. It knows nothing of buffers, cells, wrapping, axes or
//! integration; the step supplies those. A rule that sees neighbours writes a fold over them:
//!
//! ```wgsl
//! struct Fold { ... }
//! fn start(me: Particle) -> Fold
//! fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour)
//! fn finish(fold: Fold, me: Particle) -> Vector
//! ```
//!
//! A rule that sees nobody writes `fn act(me: Particle) -> Vector`. Either can read its numeric
//! keys as `params.name`, and its table as `table[i]`.

mod boids;
mod circles;
mod life;
mod none;

use std::sync::Arc;

use glam::DVec3;

use crate::Particle;
use crate::gpu::{Shader, Source, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::param::{Kind, Mistake, Param, Values};

/// A way for particles to move.
pub(crate) trait Rule: std::fmt::Debug + Send + Sync {
    /// Its `rule.kind` in a scene.
    fn name(&self) -> &'static str;

    /// Its keys, all in the table `rule`. A rule that sees neighbours has `rule.radius`.
    fn params(&self) -> Vec<Param>;

    /// Its WGSL.
    fn source(&self) -> Source;

    /// What it reads of its neighbours.
    fn sight(&self) -> Sight;

    /// Whether it gives an acceleration or a velocity.
    fn output(&self) -> Output {
        Output::Acceleration
    }

    /// What an opening draws for each particle after its position.
    fn opening(&self) -> Opening {
        Opening::Heading
    }

    /// Checks keys against each other, and fills in those that follow from others.
    fn complete(&self, _values: &mut Values) -> Result<(), Mistake> {
        Ok(())
    }

    /// Numbers that its WGSL reads as `table`.
    fn table(&self, _values: &Values) -> Vec<f32> {
        Vec::new()
    }

    /// The same rule on the CPU in f64, which tests and benchmarks hold the WGSL to.
    fn twin(&self, values: &Values, me: &Particle, neighbours: &[Neighbour]) -> DVec3;
}

/// What a rule reads most of its neighbours, which is laid beside their positions. It may still
/// read the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sight {
    Nobody,
    Species,
    Velocities,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Output {
    Acceleration,
    Velocity,
}

/// The numbers are those of `wgsl/sim/edit.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Opening {
    Nothing = 0,
    Heading = 1,
    Species = 2,
}

/// A neighbour, as a twin sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neighbour {
    pub(crate) offset: DVec3,
    pub(crate) velocity: DVec3,
    pub(crate) species: u32,
}

/// Every built-in rule.
pub(crate) fn built_in() -> Vec<Arc<dyn Rule>> {
    vec![Arc::new(boids::Boids), Arc::new(life::Life), Arc::new(circles::Circles), Arc::new(none::None)]
}

fn radius(default: f64) -> Param {
    Param::number("rule.radius", default, LENGTH_RANGE, "How far a particle sees.").useful(default / 4.0, default * 3.0)
}

/// A rule with the values of its keys.
#[derive(Clone, Debug)]
pub(crate) struct Tuned {
    pub(crate) rule: Arc<dyn Rule>,
    pub(crate) values: Values,
}

impl Tuned {
    /// How far it sees, if it sees at all.
    pub(crate) fn radius(&self) -> Option<f32> {
        (self.rule.sight() != Sight::Nobody).then(|| self.values.float("rule.radius"))
    }

    /// How many types it tells apart, if it does.
    pub(crate) fn species(&self) -> Option<u32> {
        self.values.optional("rule.types").map(|types| types as u32)
    }

    /// Adds the rule's WGSL, with its `params` and `table`, to a shader that has `Particle`.
    pub(crate) fn add_to(&self, shader: Shader) -> Shader {
        let field = |param: &Param| {
            format!("{}: {}, ", param.name(), if matches!(param.kind, Kind::Whole(_)) { "u32" } else { "f32" })
        };
        let fields: String = self.scalars().iter().map(field).collect();
        let text = format!("struct Params {{ {fields}unused: u32 }}").into();
        let params = Source { name: "generated parameters".into(), text };
        shader.with(params).with(wgsl!("rule/interface.wgsl")).with(self.rule.source())
    }

    /// The words of the WGSL's `params`.
    pub(crate) fn words(&self) -> Vec<u32> {
        let word = |param: &Param| match param.kind {
            Kind::Whole(_) => self.values.number(&param.key) as u32,
            _ => self.values.float(&param.key).to_bits(),
        };
        self.scalars().iter().map(word).chain([0]).collect()
    }

    pub(crate) fn table(&self) -> Vec<f32> {
        self.rule.table(&self.values)
    }

    fn scalars(&self) -> Vec<Param> {
        self.rule.params().into_iter().filter(|param| matches!(param.kind, Kind::Number(_) | Kind::Whole(_))).collect()
    }
}
