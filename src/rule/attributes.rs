//! Generates the WGSL through which a rule reads and sets its attributes.

use crate::gpu::Source;
use crate::particle::{Attribute, Scalar};

impl Attribute {
    /// Its declaration as a field of a WGSL struct.
    pub(crate) fn wgsl_field(&self) -> String {
        format!("{}: {}, ", self.name, self.wgsl_type())
    }

    /// The attribute that a scene declares with a WGSL type, such as `f32`, `vec3f`, `vec2<u32>` or `array<f32, 16>`.
    pub(super) fn of_type(name: &str, wgsl_type: &str) -> Option<Self> {
        let compact: String = wgsl_type.split_whitespace().collect();
        let length =
            compact.strip_prefix("array<").and_then(|rest| rest.split_once(',')?.1.strip_suffix('>')?.parse().ok());
        let mut candidates = Scalar::ALL.into_iter().flat_map(|scalar| {
            let lengths = (1..=4).chain(length.filter(|&length| length > 4));
            lengths.map(move |floats| Self { name: name.to_owned().into(), floats, scalar })
        });
        candidates.find(|candidate| {
            let short = format!("vec{}{}", candidate.floats, &candidate.scalar.wgsl_name()[..1]);
            compact == candidate.wgsl_type().replace(' ', "")
                || (compact == short && (2..=4).contains(&candidate.floats))
        })
    }

    /// How WGSL names each of its numbers: `density`, or `memory[0]` to `memory[3]`.
    pub(crate) fn wgsl_components(&self) -> Vec<String> {
        match self.floats {
            1 => vec![self.name.to_string()],
            floats => (0..floats).map(|index| format!("{}[{index}]", self.name)).collect(),
        }
    }

    /// A WGSL expression for one float that stands for this attribute of `particle`: itself, or else its length.
    pub(crate) fn wgsl_magnitude(&self) -> String {
        let square = |component| format!("f32(particle.{component}) * f32(particle.{component})");
        match self.floats {
            1 => format!("f32(particle.{})", self.name),
            _ => format!("sqrt({})", Vec::from_iter(self.wgsl_components().into_iter().map(square)).join(" + ")),
        }
    }

    fn wgsl_type(&self) -> String {
        let scalar = self.scalar.wgsl_name();
        match self.floats {
            1 => scalar.to_owned(),
            floats @ 2..=4 => format!("vec{floats}<{scalar}>"),
            floats => format!("array<{scalar}, {floats}>"),
        }
    }
}

/// Fills in the placeholders of `wgsl/rule/interface.wgsl`.
pub(super) fn fill_in(interface: Source, attributes: &[Attribute]) -> Source {
    let extras = attributes.iter().filter(|attribute| !attribute.is_built_in());
    let for_each = |write: &dyn Fn(&Attribute) -> String| extras.clone().map(write).collect::<String>();
    let copy = |to: &str, from: &str| for_each(&|Attribute { name, .. }| format!("{to}.{name} = {from}.{name}; "));
    let setter = |attribute: &Attribute| {
        let name = &attribute.name;
        format!("fn set_{name}(value: {}) {{ rule_own.{name} = value; }} ", attribute.wgsl_type())
    };
    interface
        .filled("attribute fields", &for_each(&Attribute::wgsl_field))
        .filled("attribute setters", &for_each(&setter))
        .filled("copy attributes to neighbour", &copy("neighbour", "other"))
        .filled("copy attributes from me", &copy("rule_own", "me"))
        .filled("copy attributes to next", &copy("next", "rule_own"))
}
