//! A rule that a user wrote in WGSL. It comes in by the door that the built-in rules use.

use super::{NeighbourAttributes, Rule, RuleOutput};
use crate::gpu::{Gpu, Shader, Source, UserContract};
use crate::settings::{KeyInfo, KeyKind, LARGE, MAX_SPECIES, SettingsError, Values};

/// The names of its own keys, which no slider may take.
const TAKEN: [&str; 7] = ["kind", "file", "source", "radius", "types", "output", "unused"];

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

/// A scene names the WGSL, and a simulation reads it and fills in `source`.
#[derive(Debug, Default)]
pub(crate) struct UserRule {
    pub(crate) source: Option<Source>,
}

impl UserRule {
    pub(crate) const NAME: &str = "wgsl";
}

impl Rule for UserRule {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn params(&self, given: &Values) -> Vec<KeyInfo> {
        let mut params = vec![
            KeyInfo::new("rule.file", KeyKind::Path, "The rule's WGSL. The viewer reloads it when it is saved."),
            KeyInfo::new("rule.source", KeyKind::Text, "The WGSL itself, in place of a file.").unlisted(),
            super::radius(1.0 / 32.0),
            KeyInfo::new("rule.types", KeyKind::Whole([1.0, MAX_SPECIES.into()]), "How many types there are.")
                .or(1)
                .useful(1.0, 12.0),
            KeyInfo::choice("rule.output", &["acceleration", "velocity"], "What the rule gives."),
        ];
        let mut sliders = Vec::new();
        for (name, range) in given.within("sliders").0 {
            let declaration = KeyInfo::new(
                "",
                KeyKind::Range([-LARGE, LARGE]),
                "The least and the greatest value of the rule's key of this name.",
            );
            sliders.push(KeyInfo { key: format!("sliders.{name}").into(), ..declaration.unlisted() });
            if let [low, high] = range.numbers()[..]
                && !TAKEN.contains(&name.as_str())
            {
                let (key, help) =
                    (format!("rule.{name}").into(), format!("`params.{name}` in the rule's WGSL.").into());
                params.push(KeyInfo { key, help, ..KeyInfo::number("", low.midpoint(high), [low, high], "") });
            }
        }
        // Ranges are checked before the values that they bound.
        [sliders, params].concat()
    }

    fn exclusive_keys(&self) -> &'static [[&'static str; 2]] {
        &[["rule.file", "rule.source"]]
    }

    fn complete(&self, values: &mut Values) -> Result<(), SettingsError> {
        for (name, range) in values.within("sliders").0 {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let cause = match () {
                () if range.numbers().len() != 2 => "must be a least and a greatest value, such as [0, 10]",
                () if !is_word => "must be named with letters, digits and `_`, and start with a letter",
                () if TAKEN.contains(&name.as_str()) => "has the name of a key that the rule has already",
                () if naga::keywords::wgsl::RESERVED.contains(&name.as_str()) => {
                    "has a name that WGSL keeps for itself"
                }
                () => continue,
            };
            return Err(SettingsError::new(&format!("sliders.{name}"), cause));
        }
        match (values.get("rule.file"), values.get("rule.source")) {
            (Some(_), Some(_)) => Err(SettingsError::new("rule.file", "cannot be given with `rule.source`")),
            (None, None) => Err(SettingsError::new(
                "rule.file",
                "must name the rule's WGSL; `flockfield new` writes one to start from",
            )),
            _ => Ok(()),
        }
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        self.source.iter().cloned().fold(shader, |shader, source| shader.with_user_source(source, &CONTRACT))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        let acts = |source: &Source| {
            source.declared().any(|name| name == "act") && source.declared().all(|name| name != "visit")
        };
        if self.source.as_ref().is_some_and(acts) { NeighbourAttributes::None } else { NeighbourAttributes::Velocities }
    }

    fn output(&self, values: &Values) -> RuleOutput {
        if values.text("rule.output") == "velocity" { RuleOutput::Velocity } else { RuleOutput::Acceleration }
    }

    /// The run-time checks count each turn of a loop, so fewer turns pay.
    fn batch(&self, _values: &Values) -> u32 {
        super::LARGEST_BATCH
    }

    /// A guess, with room for a rule several times as long as boids.
    fn work(&self) -> f64 {
        4.0
    }

    /// A memory costs time, so only a rule that names it has one.
    fn has_memory(&self) -> bool {
        let code = self.source.iter().flat_map(|source| source.text.lines()).filter_map(|line| line.split("//").next());
        code.into_iter().any(|code| code.contains("memory") || code.contains("remember"))
    }
}
