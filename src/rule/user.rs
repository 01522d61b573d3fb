//! A rule that a user wrote in WGSL. It has the same interface as the built-in rules.

use std::path::PathBuf;

use glam::DVec3;

use super::{
    Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, RuleKeys, RuleOutput, radius_key, with_interface,
};
use crate::gpu::{Gpu, Shader, Source, UserContract};
use crate::keys::{
    ANY, HasNumbers, MAX_SPECIES, NotAKey, Number, Reader, SettingsError, choice, interval, number, path, settings,
    text, whole,
};
use crate::particle::Attribute;
use crate::{Particle, Result};

/// The sliders are fields of one uniform struct, and WebGPU only promises room for about this many.
const MAX_SLIDERS: usize = 16_000;
/// The names that the rule already uses, which a slider cannot have.
const RESERVED_NAMES: [&str; 7] = ["kind", "file", "source", "radius", "types", "output", "unused"];

static CONTRACT: UserContract = UserContract {
    reserved: &["Vector", "Particle", "Neighbour", "Params", "particles_move"],
    aliases: &[["laws", "step_params"], ["moment", "step_state"]],
    interface: "A rule has `struct Fold`, `fn start(me: Particle) -> Fold`, \
        `fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour)` and \
        `fn finish(fold: Fold, me: Particle) -> Vector`; or else only `fn act(me: Particle) -> Vector`",
    advice: &[
        ["redefinition", "", "the engine may have that name already"],
        ["field accessor", "params.", "`params` has `radius`, `types` and the names under [sliders] in the scene"],
        ["field accessor", "other.", "a neighbour has offset, distance_squared, velocity, species, id and memory"],
    ],
};

settings! {
    /// The keys of a rule that a user wrote.
    pub struct UserSettings(keys, scene: &RuleContext) {
        /// The file with the rule's WGSL. The viewer reloads it when it is saved.
        pub file: Option<PathBuf> = path().excludes("source"),
        /// The WGSL itself, in place of a file.
        pub source: Option<String> = text().unlisted(),
        /// How far a particle sees.
        pub radius: f64 = radius_key(1.0 / 32.0),
        /// How many types of particle there are.
        pub types: u32 = whole([1, MAX_SPECIES]).or(1).slider_range(1.0, 12.0),
        /// Whether the rule returns an acceleration or a velocity.
        pub output: RuleOutput = choice(RuleOutput::Acceleration),
        /// The name and the value of each key that the scene declares under `[sliders]`.
        pub sliders: Vec<(String, f64)> = NotAKey(read_sliders(keys)),
    }
}

/// Each key of `[sliders]` gives the range of a key with the same name in `[rule]`.
fn read_sliders(keys: &mut Reader<'_>) -> Vec<(String, f64)> {
    let mut sliders = Vec::new();
    let names = keys.slider_names();
    if let Some(surplus) = names.get(MAX_SLIDERS) {
        let cause = format!("is one too many: a scene is over the limit of {MAX_SLIDERS} sliders");
        keys.invalid_value.get_or_insert(SettingsError::new(&format!("sliders.{surplus}"), cause));
        return sliders;
    }
    for name in names {
        let (range, is_pair) = keys.table("sliders", |keys| {
            let help = "The minimum and the maximum of the rule's key with this name.";
            let range = keys.read(&name, help.into(), interval(ANY).unlisted());
            (range, keys.look_ahead::<Vec<f64>>(&name).is_some())
        });
        if let Some(cause) = slider_error(&name, is_pair) {
            keys.note_conflict(Err(SettingsError::new(&format!("sliders.{name}"), cause)));
        }
        if let Some([min, max]) = range.filter(|_| is_pair && !RESERVED_NAMES.contains(&name.as_str())) {
            let help = format!("`params.{name}` in the rule's WGSL.");
            let value = keys.read(&name, help.into(), number([min, max]).or(min.midpoint(max)));
            sliders.push((name, value));
        }
    }
    sliders
}

/// Returns the reason why a slider is invalid, if it is.
fn slider_error(name: &str, is_pair: bool) -> Option<&'static str> {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_pair {
        Some("must be a minimum and a maximum value, such as [0, 10]")
    } else if !is_identifier {
        Some("must be named with letters, digits and `_`, and start with a letter")
    } else if RESERVED_NAMES.contains(&name) {
        Some("has the name of a key that the rule already has")
    } else if naga::keywords::wgsl::RESERVED.contains(&name) {
        Some("has a name that is a reserved word in WGSL")
    } else {
        None
    }
}

impl RuleKeys for UserSettings {
    fn reads(&self) -> Option<NeighbourAttributes> {
        Some(NeighbourAttributes::Velocities)
    }

    fn stated_radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn stated_species(&self) -> Option<u32> {
        Some(self.types)
    }

    fn check_keys(&self, _scene: &RuleContext) -> Result<(), SettingsError> {
        let cause = match (&self.file, &self.source) {
            (Some(_), Some(_)) => "cannot be given with `rule.source`",
            (None, None) => "must name the rule's WGSL; `flockfield new` writes one to start from",
            _ => return Ok(()),
        };
        Err(SettingsError::new("rule.file", cause))
    }
}

/// A user's WGSL, with what the engine must know about it before it can compose a step.
#[derive(Clone, Debug)]
pub(crate) struct UserCode {
    pub(crate) source: Source,
    sees_neighbours: bool,
    is_flat: bool,
    has_memory: bool,
}

impl UserCode {
    /// Compiles `source` after `library`, which has the engine's WGSL apart from the kernel that calls the rule.
    pub(crate) fn inspect(source: Source, settings: &UserSettings, library: Shader) -> Result<Self> {
        // This provisional rule is only used to generate `params`. Its flags are decided below.
        let code = Self { source, sees_neighbours: true, is_flat: false, has_memory: true };
        let rule = UserRule { settings: settings.clone(), code };
        let found = with_interface(library, &rule).with_user_source(rule.code.source.clone(), &CONTRACT).inspect()?;
        // A fold may have a helper that happens to be called `act`.
        let sees_neighbours = found.defines("visit") || !found.defines("act");
        let is_flat = found.parameter_count("visit") == Some(4);
        // Memory costs time, so only a rule that uses it gets it.
        let has_memory =
            found.calls("remember") || found.accesses("Particle", "memory") || found.accesses("Neighbour", "memory");
        Ok(Self { sees_neighbours, is_flat, has_memory, ..rule.code })
    }
}

/// A user's rule with its WGSL.
#[derive(Debug)]
pub(crate) struct UserRule {
    pub(crate) settings: UserSettings,
    pub(crate) code: UserCode,
}

impl HasNumbers for UserRule {
    fn numbers(&self) -> Vec<(String, Number)> {
        let sliders = self.settings.sliders.iter().map(|(name, value)| (name.clone(), Number::Float(*value as f32)));
        self.settings.numbers().into_iter().chain(sliders).collect()
    }
}

impl Rule for UserRule {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with_user_source(self.code.source.clone(), &CONTRACT)
    }

    fn radius(&self) -> Option<f64> {
        self.code.sees_neighbours.then_some(self.settings.radius)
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

    /// An estimate, which allows for a rule that costs several times as much as boids.
    fn work(&self) -> f64 {
        4.0
    }

    fn attributes(&self) -> Vec<Attribute> {
        self.code.has_memory.then_some(Attribute::MEMORY).into_iter().collect()
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        None
    }
}
