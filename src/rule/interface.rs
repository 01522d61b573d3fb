//! The interface between a rule and the engine.
//!
//! In WGSL, a rule that sees neighbours writes a fold over them:
//!
//! ```wgsl
//! struct Fold { ... }
//! fn start(me: Particle) -> Fold
//! fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour)
//! fn finish(fold: Fold, me: Particle) -> Vector
//! ```
//!
//! In the faster [flat form](Rule::is_flat), `visit` has a fourth parameter, `is_neighbour: bool`.
//!
//! A rule without neighbours writes `fn act(me: Particle) -> Vector`. Either kind reads its numeric
//! keys as `params.name`, and may bind tables of its own from binding 31 on.
//!
//! A rule may declare [attributes](Rule::attributes). It reads one as `me.density` or `other.density`,
//! and sets it with `set_density(value)`. It may also declare [passes](Rule::passes) that run before the
//! fold above. A pass called `density` is a fold too, and its results are the attributes that it sets:
//!
//! ```wgsl
//! struct DensityFold { ... }
//! fn density_start(me: Particle) -> DensityFold
//! fn density_visit(fold: ptr<function, DensityFold>, me: Particle, other: Neighbour)
//! fn density_finish(fold: DensityFold, me: Particle)
//! ```
//!
//! A pass over the particle alone is one function, `fn density_act(me: Particle)`.

use glam::DVec3;

use super::RuleContext;
use crate::gpu::{Element, Gpu, Shader, Source, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{HasNumbers, Key, Number, SettingsError, choices, number};
use crate::particle::{Attribute, Particle};

/// The most candidates that the neighbour loop loads at a time.
pub(crate) const MAX_BATCH: u32 = 5;
/// A rule with more [work](Rule::work) than this may have fewer neighbours by default, in proportion.
pub(crate) const MAX_ORDINARY_WORK: f64 = 16.0;

/// A rule that moves particles. A value of this type is ready to run: it holds its settings and anything that it
/// loaded.
pub(crate) trait Rule: HasNumbers + std::fmt::Debug + Send + Sync {
    /// Adds the rule's WGSL to a shader.
    fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader;

    /// The neighbour radius, or `None` if the rule has no neighbours.
    fn radius(&self) -> Option<f64>;

    /// Computes the same output on the CPU in `f64`. Tests and benchmarks compare the WGSL with it.
    /// A rule that has no CPU reference returns `None`.
    fn reference(&self, step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3>;

    /// Checks the keys against each other and against the scene.
    fn check(&self, _scene: &RuleContext) -> Result<(), SettingsError> {
        Ok(())
    }

    /// If the first pass computes a density that the reference needs of each neighbour, this computes it on the CPU.
    fn reference_density(&self, _neighbours: &[Neighbour]) -> Option<f64> {
        None
    }

    /// Why a run with this time step may go wrong, if it may.
    fn warning(&self, _dt: f64) -> Option<SettingsError> {
        None
    }

    /// The distance between particles at rest, if the rule has one.
    fn rest_spacing(&self) -> Option<f64> {
        None
    }

    /// The number of particles in one organism, if the rule grows organisms.
    fn organism_size(&self) -> Option<u32> {
        None
    }

    /// Whether the force pass is `act`, which sees no neighbours, although an earlier pass may.
    fn acts_alone(&self) -> bool {
        self.radius().is_none()
    }

    /// Whether the rule has `fn birth(child: Particle) -> Particle`.
    fn shapes_children(&self) -> bool {
        false
    }

    /// Which attribute of a neighbour the rule reads most.
    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Velocities
    }

    /// Whether the rule returns an acceleration or a velocity.
    fn output(&self) -> RuleOutput {
        RuleOutput::Acceleration
    }

    /// The number of particle types, if the rule has types.
    fn species(&self) -> Option<u32> {
        None
    }

    /// Which value the initial state draws at random for each particle, besides its position.
    fn initial_state(&self) -> InitialState {
        InitialState::Heading
    }

    /// The initial speed, if the rule decides it. Otherwise it follows from `[motion]`.
    fn initial_speed(&self) -> Option<f32> {
        None
    }

    /// Whether `visit` is also called for the particle itself, which saves the loop a test. Either that has no effect,
    /// or `finish` undoes it.
    fn visits_itself(&self) -> bool {
        false
    }

    /// Whether `visit` is called for every candidate that the grid finds, and is told in a fourth parameter whether
    /// it is a neighbour. The loop then has no branch, so the GPU can overlap the work on several candidates.
    fn is_flat(&self) -> bool {
        false
    }

    /// The most candidates that the loop may load at a time, from 1 to [`MAX_BATCH`]. The kernel has a copy of `visit`
    /// for each, so a long one should have fewer.
    fn batch(&self, _gpu: &Gpu) -> u32 {
        MAX_BATCH
    }

    /// Whether the rule has `fn stage_tables(lane: u32)`, which copies tables to workgroup memory. Every thread of the
    /// force pass calls it first.
    fn stages_tables(&self) -> bool {
        false
    }

    /// The cost of one neighbour relative to boids, or of one particle if the rule has no neighbours.
    /// It decides how a step is split among submissions, so too high is safer than too low.
    fn work(&self) -> f64 {
        1.0
    }

    /// This rule without its wall and its noise, if it has such settings. A map of its force shows that rule.
    fn without_surroundings(&self) -> Option<std::sync::Arc<dyn Rule>> {
        None
    }

    /// How many particles each thread takes, if the rule has its own `particles_move` kernel.
    fn particles_per_thread(&self) -> u32 {
        1
    }

    /// The per-particle attributes that this rule needs, besides position, velocity, type and id.
    fn attributes(&self) -> Vec<Attribute> {
        Vec::new()
    }

    /// The passes that run before the force pass, in order. They all use the step's one grid.
    fn passes(&self) -> Vec<Pass> {
        Vec::new()
    }

    /// The buffers that the rule's WGSL binds, besides `params`.
    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        Vec::new()
    }
}

impl dyn Rule {
    /// Adds the rule's WGSL, and all that it may call, to a shader that defines `Particle`.
    pub(crate) fn add_with_interface(&self, shader: Shader, gpu: &Gpu) -> Shader {
        self.add_to(with_interface(shader, self), gpu)
    }

    /// Every buffer that the rule binds, including `params`.
    pub(crate) fn all_tables(&self, gpu: &Gpu) -> Vec<Table> {
        let word = |(_, number): (String, Number)| match number {
            Number::Float(float) => float.to_bits(),
            Number::Whole(whole) => whole,
        };
        // The last word is the field `unused` of `Params`.
        let params: Vec<_> = self.numbers().into_iter().map(word).chain([0]).collect();
        [vec![Table::new("params", &params)], self.tables(gpu)].concat()
    }
}

/// Adds what a rule's WGSL may use: the helpers, and a `Params` struct with a field for each numeric key.
pub(super) fn with_interface(shader: Shader, rule: &dyn Rule) -> Shader {
    let field = |(name, number): (String, Number)| match number {
        Number::Float(_) => format!("{name}: f32, "),
        Number::Whole(_) => format!("{name}: u32, "),
    };
    let fields: String = rule.numbers().into_iter().map(field).collect();
    // WGSL has no empty structs, so there is always one more field.
    let params = Source::generated_params(format!("struct Params {{ {fields}unused: u32 }}"));
    let attributes = rule.attributes();
    let shader = shader.with(super::attributes::fill_in(wgsl!("rule/interface.wgsl"), &attributes)).with(params);
    if attributes.contains(&Attribute::FATE) { shader.with(wgsl!("rule/fate.wgsl")) } else { shader }
}

/// Declares the key `radius`, which every rule with neighbours has.
pub(super) fn radius_key(default: f64) -> Key<f64> {
    number(LENGTH_RANGE).or(default).slider_range(default / 4.0, default * 3.0)
}

/// A pass that sets attributes and moves nothing. Later passes see what it has set, in the particle and in its
/// neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pass {
    /// Its name in the profiler. It is also the prefix of its WGSL functions.
    pub(crate) name: &'static str,
    /// The WGSL type of its fold over the neighbours, or `None` if it only sees the particle itself.
    pub(crate) fold: Option<&'static str>,
    /// As in [`Rule::is_flat`].
    pub(crate) is_flat: bool,
    /// As in [`Rule::work`].
    pub(crate) work: f64,
}

/// The attribute of a neighbour that is stored next to its position, and so costs no extra load. A
/// rule may still read the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NeighbourAttributes {
    Species,
    Velocities,
}

choices! {
    /// What a rule returns for each particle.
    pub enum RuleOutput {
        /// A change of velocity per unit of time.
        Acceleration = "acceleration",
        /// The new velocity.
        Velocity = "velocity",
    }
}

/// Which value the initial state draws at random for each particle. The numbers match the constants in
/// `wgsl/engine/edit.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InitialState {
    Nothing = 0,
    Heading = 1,
    Species = 2,
    /// The rule places and moves particles in kernels of its own, `particles_begin` and `particles_move`.
    Own = 3,
    /// The particles start at rest, in a small disc for each organism.
    Seeds = 4,
}

/// What a CPU reference may need to know about the step that it computes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReferenceStep {
    pub(crate) seed: u32,
    pub(crate) steps_done: u64,
    pub(crate) dt: f32,
    /// It is zero on z in 2D.
    pub(crate) world_size: DVec3,
    /// Whether the world's boundary is `bounce`.
    pub(crate) has_walls: bool,
}

/// The contents of one of a rule's buffers.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The name of its variable in the WGSL.
    pub(crate) name: &'static str,
    pub(crate) words: Vec<u32>,
    /// The signature of the structs that it holds, if it holds structs.
    pub(crate) signature: Option<&'static str>,
}

impl Table {
    pub(crate) fn new<T: Element>(name: &'static str, items: &[T]) -> Self {
        Self { name, words: u32::decode(&T::encode(items)), signature: T::signature() }
    }

    /// A table that holds one shared struct.
    pub(crate) fn shared<T: Element>(name: &'static str, value: T) -> Self {
        Self::new(name, &[value])
    }
}

/// A neighbour, as a CPU reference sees it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Neighbour {
    pub(crate) offset: DVec3,
    pub(crate) velocity: DVec3,
    pub(crate) species: u32,
    pub(crate) id: u32,
    /// Its [`Rule::reference_density`], if the rule has one.
    pub(crate) density: f64,
}
