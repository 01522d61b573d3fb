//! Generates the WGSL through which a rule reads and sets its attributes.

use crate::gpu::Source;
use crate::particle::Attribute;

impl Attribute {
    /// Its declaration as a field of a WGSL struct.
    pub(crate) fn wgsl_field(&self) -> String {
        format!("{}: {}, ", self.name, self.wgsl_type())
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
