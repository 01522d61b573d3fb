//! A rule that a user wrote in WGSL. It has the same interface as the built-in rules.

mod passes;
mod settings;
mod table;

use std::sync::Arc;

use glam::DVec3;
pub use settings::UserSettings;
pub(crate) use table::UserTable;

use super::{MAX_ORDINARY_WORK, Neighbour, Pass, ReferenceStep, Rule, RuleOutput, Table, with_interface};
use crate::gpu::{Gpu, Shader, Source, UserContract};
use crate::keys::{HasNumbers, Number};
use crate::particle::Attribute;
use crate::{Particle, Result};

static CONTRACT: UserContract = UserContract {
    reserved: &["Vector", "Particle", "Neighbour", "Params", "particles_move"],
    aliases: &[["laws", "step_params"], ["moment", "step_state"]],
    interface: "A rule has `struct Fold`, `fn start(me: Particle) -> Fold`, \
        `fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour)` and \
        `fn finish(fold: Fold, me: Particle) -> Vector`; or else only `fn act(me: Particle) -> Vector`",
    advice: &[
        ["redefinition", "", "the engine may have that name already"],
        ["field accessor", "params.", "`params` has `radius`, `types` and the names under [sliders] in the scene"],
        [
            "field accessor",
            "other.",
            "a neighbour has offset, distance_squared, velocity, species, id, memory and the scene's [attributes]",
        ],
        [
            "field accessor",
            "me.",
            "a particle has position, velocity, species, id, memory and the scene's [attributes]",
        ],
        ["no definition in scope", "set_", "each name under [attributes] in the scene has a setter"],
        ["left-hand side", "me.", "`me` cannot be changed, but each attribute has a setter such as `set_density`"],
        ["no definition in scope", "table(", "the scene must name a file as `rule.table`"],
    ],
};

/// A user's WGSL, with what the engine must know about it before it can compose a step.
#[derive(Clone, Debug)]
pub(crate) struct UserCode {
    pub(crate) source: Source,
    pub(crate) table: Option<Arc<UserTable>>,
    passes: Vec<Pass>,
    acts_alone: bool,
    is_flat: bool,
    work: f64,
    has_memory: bool,
    has_fates: bool,
    shapes_children: bool,
}

impl UserCode {
    /// Compiles `source` after `library`, which has the engine's WGSL apart from the kernel that calls the rule. It
    /// takes the rule's attributes.
    pub(crate) fn inspect(
        source: Source,
        table: Option<Arc<UserTable>>,
        settings: &UserSettings,
        library: impl FnOnce(Vec<Attribute>) -> Shader,
    ) -> Result<Self> {
        // This provisional rule offers everything that a rule may use. Its flags are decided below.
        let code = Self {
            source,
            table,
            passes: Vec::new(),
            acts_alone: false,
            is_flat: false,
            work: MAX_ORDINARY_WORK,
            has_memory: true,
            has_fates: true,
            shapes_children: false,
        };
        let rule = UserRule { settings: settings.clone(), code };
        let found = rule.add_code(with_interface(library(rule.attributes()), &rule)).inspect()?;
        let file = &rule.code.source.name;
        Ok(Self {
            // A rule without attributes has no passes, so its helpers may have any name.
            passes: if settings.attributes.is_empty() { Vec::new() } else { passes::find(&found, file)? },
            // A fold may have a helper that happens to be called `act`.
            acts_alone: found.defines("act") && !found.defines("visit"),
            is_flat: found.parameter_count("visit") == Some(4),
            work: found.definition("visit").or(found.definition("act")).map_or(rule.code.work, passes::work),
            // Memory and births cost time, so only a rule that uses them gets them.
            has_memory: found.calls("remember")
                || found.accesses("Particle", "memory")
                || found.accesses("Neighbour", "memory"),
            has_fates: found.calls("spawn") || found.calls("remove"),
            shapes_children: found.calls("spawn") && passes::has_birth(&found, file)?,
            ..rule.code
        })
    }
}

/// A user's rule with its WGSL.
#[derive(Debug)]
pub(crate) struct UserRule {
    pub(crate) settings: UserSettings,
    pub(crate) code: UserCode,
}

impl UserRule {
    fn add_code(&self, shader: Shader) -> Shader {
        let shader = self.code.table.iter().fold(shader, |shader, table| table.add_to(shader));
        shader.with_user_source(self.code.source.clone(), &CONTRACT)
    }
}

impl HasNumbers for UserRule {
    fn numbers(&self) -> Vec<(String, Number)> {
        let sliders = self.settings.sliders.iter().map(|(name, value)| (name.clone(), Number::Float(*value as f32)));
        self.settings.numbers().into_iter().chain(sliders).collect()
    }
}

impl Rule for UserRule {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        self.add_code(shader)
    }

    fn radius(&self) -> Option<f64> {
        let has_fold = !self.code.acts_alone || self.code.passes.iter().any(|pass| pass.fold.is_some());
        has_fold.then_some(self.settings.radius)
    }

    fn acts_alone(&self) -> bool {
        self.code.acts_alone
    }

    fn shapes_children(&self) -> bool {
        self.code.shapes_children
    }

    fn species(&self) -> Option<u32> {
        Some(self.settings.types)
    }

    fn output(&self) -> RuleOutput {
        self.settings.output
    }

    fn is_flat(&self) -> bool {
        self.code.is_flat
    }

    fn work(&self) -> f64 {
        self.code.work
    }

    fn attributes(&self) -> Vec<Attribute> {
        let optional = [(self.code.has_memory, Attribute::MEMORY), (self.code.has_fates, Attribute::FATE)];
        let used = optional.into_iter().filter_map(|(is_used, attribute)| is_used.then_some(attribute));
        used.chain(self.settings.attributes.clone()).collect()
    }

    fn passes(&self) -> Vec<Pass> {
        self.code.passes.clone()
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        self.code.table.iter().map(|table| Table::new("table_values", &table.values)).collect()
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        None
    }
}
