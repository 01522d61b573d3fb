//! The keys of a user's rule: its file, its sliders, its attributes and its table.

use std::path::PathBuf;

use crate::keys::{
    ANY, MAX_SPECIES, NotAKey, Reader, SettingsError, choice, interval, number, path, settings, text, whole,
};
use crate::particle::Attribute;
use crate::rule::{NeighbourAttributes, RuleContext, RuleKeys, RuleOutput, radius_key};

/// The sliders are fields of one uniform struct, and WebGPU only promises room for about this many.
const MAX_SLIDERS: usize = 16_000;
/// The names that the rule already uses, which a slider cannot have.
const RESERVED_NAMES: [&str; 7] = ["kind", "file", "source", "radius", "types", "output", "unused"];
/// The most numbers in all of a rule's attributes together.
const MAX_ATTRIBUTE_FLOATS: usize = 64;
/// A snapshot has room for names of this length.
const MAX_NAME_LENGTH: usize = 28;
/// The fields that a particle or a neighbour has already, and the columns that a state file has.
const TAKEN_NAMES: &str = "position velocity species id life decay size hue memory offset distance_squared draws \
    x y z vx vy vz type memory0 memory1 memory2 memory3 target_goal pending_fate";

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
        /// The file of numbers that the WGSL reads with `table`.
        pub table: Option<PathBuf> = NotAKey(read_table(keys, &sliders)),
        /// The attributes that the scene declares under `[attributes]`.
        pub(crate) attributes: Vec<Attribute> = NotAKey(read_attributes(keys, scene.axes)),
    }
}

/// Each key of `[sliders]` gives the range of a key with the same name in `[rule]`.
fn read_sliders(keys: &mut Reader<'_>) -> Vec<(String, f64)> {
    let mut sliders = Vec::new();
    let names = keys.declared_names("sliders");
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

/// A slider may be called `table`, and the scene then has no such file.
fn read_table(keys: &mut Reader<'_>, sliders: &[(String, f64)]) -> Option<PathBuf> {
    let help = "An npy, CSV or safetensors file, whose numbers the WGSL reads with `table(index)`.";
    sliders.iter().all(|(name, _)| name != "table").then(|| keys.read("table", help.into(), path()))?
}

/// Each key of `[attributes]` gives the WGSL type of an attribute with that name.
fn read_attributes(keys: &mut Reader<'_>, axes: usize) -> Vec<Attribute> {
    let mut attributes = Vec::new();
    for name in keys.declared_names("attributes") {
        let help = "The WGSL type of the rule's attribute with this name.";
        let given = keys.table("attributes", |keys| keys.read(&name, help.into(), text().unlisted()));
        let wgsl_type = given.unwrap_or_default().replace("Vector", &format!("vec{axes}f"));
        match checked_attribute(&name, &wgsl_type, &attributes) {
            Ok(attribute) => attributes.push(attribute),
            Err(cause) => {
                _ = keys.invalid_value.get_or_insert(SettingsError::new(&format!("attributes.{name}"), cause))
            }
        }
    }
    attributes
}

fn checked_attribute(name: &str, wgsl_type: &str, earlier: &[Attribute]) -> Result<Attribute, String> {
    let types = "f32, u32, i32, Vector, a vector such as vec3f, or an array of five or more such as array<f32, 16>";
    let attribute = Attribute::of_type(name, wgsl_type).ok_or(format!("is `{wgsl_type}`, but must be {types}"))?;
    if let Some(cause) = name_error(name) {
        return Err(cause.to_owned());
    }
    // A state file is read without regard to the case of its columns' names.
    if name.len() > MAX_NAME_LENGTH || name != name.to_lowercase() {
        return Err(format!("must have a name in lower case, of at most {MAX_NAME_LENGTH} characters"));
    }
    if attribute.floats > MAX_ATTRIBUTE_FLOATS - earlier.iter().map(|other| other.floats).sum::<usize>() {
        return Err(format!("takes the attributes over their limit of {MAX_ATTRIBUTE_FLOATS} numbers in all"));
    }
    let taken: Vec<_> =
        earlier.iter().flat_map(Attribute::columns).chain(TAKEN_NAMES.split(' ').map(Into::into)).collect();
    let clash = attribute.columns().chain([name.to_owned()]).find(|column| taken.contains(column));
    clash.map_or(Ok(attribute), |column| Err(format!("needs another name, because a particle already has `{column}`")))
}

/// Returns the reason why a slider is invalid, if it is.
fn slider_error(name: &str, is_pair: bool) -> Option<&'static str> {
    if !is_pair {
        Some("must be a minimum and a maximum value, such as [0, 10]")
    } else if RESERVED_NAMES.contains(&name) {
        Some("has the name of a key that the rule already has")
    } else {
        name_error(name)
    }
}

/// Returns the reason why WGSL cannot have a field of this name, if it cannot.
fn name_error(name: &str) -> Option<&'static str> {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier {
        Some("must be named with letters, digits and `_`, and start with a letter")
    } else {
        naga::keywords::wgsl::RESERVED.contains(&name).then_some("has a name that is a reserved word in WGSL")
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

    fn stated_attributes(&self) -> Vec<Attribute> {
        self.attributes.clone()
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
