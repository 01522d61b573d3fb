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
//! keys as `params.name`, and bind tables of its own from binding 31 on.

mod boids;
mod circles;
pub(crate) mod field;
pub(crate) mod learned;
pub(crate) mod life;
mod none;
pub(crate) mod replay;
mod user;
mod vicsek;

use std::sync::Arc;

use glam::DVec3;

pub(crate) use user::UserRule;

use crate::Particle;
use crate::gpu::{Element, Gpu, Shader, Source, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::settings::{KeyInfo, KeyKind, SettingsError, Value, Values};

pub(crate) const LARGEST_BATCH: u32 = 6;

/// A way for particles to move.
pub(crate) trait Rule: std::fmt::Debug + Send + Sync {
    /// Its `rule.kind` in a scene.
    fn name(&self) -> &'static str;

    /// Its keys, all in the table `rule`. A rule that sees neighbours has `rule.radius`.
    fn params(&self, given: &Values) -> Vec<KeyInfo>;

    /// Defaults of its own for keys outside its table.
    fn defaults(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// Pairs of its keys of which a new value for one displaces the other.
    fn exclusive_keys(&self) -> &'static [[&'static str; 2]] {
        &[]
    }

    /// Adds its WGSL.
    fn add_to(&self, shader: Shader, values: &Values, gpu: &Gpu) -> Shader;

    /// What it reads of its neighbours.
    fn neighbour_attributes(&self) -> NeighbourAttributes;

    /// Whether it gives an acceleration or a velocity.
    fn output(&self, _values: &Values) -> RuleOutput {
        RuleOutput::Acceleration
    }

    /// What an opening draws for each particle after its position.
    fn initial_state(&self) -> InitialState {
        InitialState::Heading
    }

    /// The speed in an opening that draws headings, if the rule and not `motion` decides it.
    fn initial_speed(&self, _values: &Values) -> Option<f32> {
        None
    }

    /// Whether a neighbour in the same place counts for nothing. The walk then need not leave out the
    /// particle itself.
    fn ignores_coincident(&self) -> bool {
        false
    }

    /// How many candidates the walk loads at a time: from 1 to [`LARGEST_BATCH`]. Spans are shorter in space.
    fn batch(&self, values: &Values) -> u32 {
        if values.axes() == 2 { 4 } else { 3 }
    }

    /// Its work for each neighbour, or for each particle if it sees none, where that of boids is 1.
    /// It decides how a step is split among submissions, so too high is safer than too low.
    fn work(&self) -> f64 {
        1.0
    }

    /// How many particles each thread of its own `particles_move` takes.
    fn particles_per_thread(&self) -> u32 {
        1
    }

    /// Whether its particles have a memory.
    fn has_memory(&self) -> bool {
        false
    }

    /// Checks keys against each other, and fills in those that follow from others.
    fn complete(&self, _values: &mut Values) -> Result<(), SettingsError> {
        Ok(())
    }

    /// The buffers that its WGSL binds, besides `params`.
    fn tables(&self, _values: &Values, _gpu: &Gpu) -> Vec<Table> {
        Vec::new()
    }

    /// The same rule on the CPU in f64, which tests and benchmarks hold the WGSL to. Without one, NaN.
    fn reference(&self, _values: &Values, _steps_done: u64, _me: &Particle, _neighbours: &[Neighbour]) -> DVec3 {
        DVec3::NAN
    }
}

/// What a rule reads most of its neighbours, which is laid beside their positions. It may still
/// read the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NeighbourAttributes {
    None,
    Species,
    Velocities,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RuleOutput {
    Acceleration,
    Velocity,
}

/// The numbers are those of `wgsl/engine/edit.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InitialState {
    Nothing = 0,
    Heading = 1,
    Species = 2,
    /// The rule places and moves particles in kernels of its own, `particles_begin` and `particles_move`.
    Own = 3,
}

/// The contents of one of a rule's buffers.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// Its variable in the WGSL.
    pub(crate) name: &'static str,
    pub(crate) words: Vec<u32>,
    /// The signature of the structs that it holds, if it holds structs.
    pub(crate) signature: Option<&'static str>,
}

impl Table {
    pub(crate) fn new<T: Element>(name: &'static str, items: &[T]) -> Self {
        Self { name, words: u32::decode(&T::encode(items)), signature: T::signature() }
    }

    pub(crate) fn shared<T: Element>(name: &'static str, value: T) -> Self {
        Self::new(name, &[value])
    }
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
    vec![
        Arc::new(boids::Boids),
        Arc::new(life::Life::default()),
        Arc::new(circles::Circles),
        Arc::new(vicsek::Vicsek),
        Arc::new(learned::Learned::default()),
        Arc::new(field::FieldRule::default()),
        Arc::new(UserRule::default()),
        Arc::new(none::Nothing),
    ]
}

fn radius(default: f64) -> KeyInfo {
    KeyInfo::number("rule.radius", default, LENGTH_RANGE, "How far a particle sees.")
        .useful(default / 4.0, default * 3.0)
}

/// A rule with the values of its keys.
#[derive(Clone, Debug)]
pub(crate) struct Tuned {
    pub(crate) rule: Arc<dyn Rule>,
    pub(crate) values: Values,
}

impl std::ops::Deref for Tuned {
    type Target = dyn Rule;

    fn deref(&self) -> &Self::Target {
        &*self.rule
    }
}

impl Tuned {
    pub(crate) fn output(&self) -> RuleOutput {
        self.rule.output(&self.values)
    }

    pub(crate) fn batch(&self) -> u32 {
        self.rule.batch(&self.values)
    }

    /// How far it sees, if it sees at all.
    pub(crate) fn radius(&self) -> Option<f32> {
        (self.rule.neighbour_attributes() != NeighbourAttributes::None).then(|| self.values.float("rule.radius"))
    }

    /// How many types it tells apart, if it does.
    pub(crate) fn species(&self) -> Option<u32> {
        self.values.optional("rule.types").map(|types| types as u32)
    }

    /// Adds the rule's WGSL, with its `params`, to a shader that has `Particle`.
    pub(crate) fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader {
        let field = |param: &KeyInfo| {
            format!("{}: {}, ", param.name(), if matches!(param.kind, KeyKind::Whole(_)) { "u32" } else { "f32" })
        };
        let fields: String = self.scalars().iter().map(field).collect();
        let text = format!("struct Params {{ {fields}unused: u32 }}").into();
        let params = Source { name: "generated parameters".into(), text };
        self.rule.add_to(shader.with(wgsl!("rule/interface.wgsl")), &self.values, gpu).with(params)
    }

    /// Every buffer of the rule's, `params` among them.
    pub(crate) fn tables(&self, gpu: &Gpu) -> Vec<Table> {
        let word = |param: &KeyInfo| match param.kind {
            KeyKind::Whole(_) => self.values.number(&param.key) as u32,
            _ => self.values.float(&param.key).to_bits(),
        };
        let params: Vec<_> = self.scalars().iter().map(word).chain([0]).collect();
        [vec![Table::new("params", &params)], self.rule.tables(&self.values, gpu)].concat()
    }

    fn scalars(&self) -> Vec<KeyInfo> {
        self.rule
            .params(&self.values)
            .into_iter()
            .filter(|param| matches!(param.kind, KeyKind::Number(_) | KeyKind::Whole(_)))
            .collect()
    }
}
