//! Turns the list of rules in `mod.rs` into the choices of `rule.kind` and the table `[rule]`.

use std::path::Path;
use std::sync::Arc;

use super::{NeighbourAttributes, Rule, RuleSettings};
use crate::keys::SettingsError;
use crate::particle::Attribute;

/// Defines `RuleKind` and `RuleSettings`, with a variant for each rule.
macro_rules! rules {
    ($($(#[doc = $help:literal])* $variant:ident = $name:literal => $module:ident::$settings:ident,)*) => {
        $(pub use $module::$settings;)*

        crate::keys::choices! {
            /// The choices of `rule.kind`.
            pub enum RuleKind { $($(#[doc = $help])* $variant = $name,)* }
        }

        /// The table `[rule]`. Its keys depend on the kind of rule.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum RuleSettings {
            $($(#[doc = $help])* $variant($settings),)*
        }

        impl RuleSettings {
            /// Which rule these settings are for.
            pub fn kind(&self) -> RuleKind {
                match self { $(Self::$variant(_) => RuleKind::$variant,)* }
            }

            pub(crate) fn read(keys: &mut crate::keys::Reader<'_>, kind: RuleKind, scene: &RuleContext) -> Self {
                match kind { $(RuleKind::$variant => Self::$variant($settings::read(keys, scene)),)* }
            }

            fn keys(&self) -> &dyn RuleKeys {
                match self { $(Self::$variant(settings) => settings,)* }
            }
        }
    };
}
pub(super) use rules;

/// What a rule's defaults and checks may need to know about the rest of the scene.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RuleContext {
    pub(crate) seed: u32,
    pub(crate) axes: usize,
    pub(crate) has_emitters: bool,
    /// The length of `particles.counts` or `motion.frictions`, if the scene gives either.
    pub(crate) listed_types: Option<usize>,
}

/// What a scene can know about its rule from the keys alone.
///
/// Most rules need nothing but their keys. Their settings implement [`Rule`], and get this trait from
/// that. Only a rule that must load a file or train a network implements it by hand.
pub(crate) trait RuleKeys {
    /// The rule, if it needs nothing loaded.
    fn to_rule(&self) -> Option<Arc<dyn Rule>> {
        None
    }

    /// Which attribute of its neighbours the rule reads most, or `None` if it has no neighbours.
    fn reads(&self) -> Option<NeighbourAttributes>;

    /// The neighbour radius, if the keys determine it.
    fn stated_radius(&self) -> Option<f64>;

    /// The number of particle types, if the keys determine it.
    fn stated_species(&self) -> Option<u32>;

    /// The weight file that the keys name, if they name one.
    fn weight_file(&self) -> Option<&Path> {
        None
    }

    /// The attributes that the keys determine.
    fn stated_attributes(&self) -> Vec<Attribute> {
        Vec::new()
    }

    /// Checks the keys against each other and against the scene.
    fn check_keys(&self, _scene: &RuleContext) -> Result<(), SettingsError> {
        Ok(())
    }
}

impl<T: Rule + Clone + 'static> RuleKeys for T {
    fn to_rule(&self) -> Option<Arc<dyn Rule>> {
        Some(Arc::new(self.clone()))
    }

    fn reads(&self) -> Option<NeighbourAttributes> {
        self.radius().map(|_| self.neighbour_attributes())
    }

    fn stated_radius(&self) -> Option<f64> {
        self.radius()
    }

    fn stated_species(&self) -> Option<u32> {
        self.species()
    }

    fn stated_attributes(&self) -> Vec<Attribute> {
        self.attributes()
    }

    fn check_keys(&self, scene: &RuleContext) -> Result<(), SettingsError> {
        self.check(scene)
    }
}

impl RuleSettings {
    /// Whether this kind of rule reacts to neighbours.
    pub fn sees_neighbours(&self) -> bool {
        self.keys().reads().is_some()
    }

    /// How far a particle sees. It is `None` if the rule has no neighbours, or takes its radius from its weights.
    pub fn radius(&self) -> Option<f64> {
        self.keys().stated_radius()
    }

    /// How many types of particle the rule tells apart. It is `None` if the rule has no types, or
    /// takes them from its weights.
    pub fn species(&self) -> Option<u32> {
        self.keys().stated_species()
    }

    /// The weight file that the rule names, if it names one.
    pub fn weights(&self) -> Option<&Path> {
        self.keys().weight_file()
    }

    pub(crate) fn attributes(&self) -> Vec<Attribute> {
        self.keys().stated_attributes()
    }

    pub(crate) fn reads_velocities(&self) -> bool {
        self.keys().reads() == Some(NeighbourAttributes::Velocities)
    }

    /// The rule, if it needs nothing loaded.
    pub(crate) fn to_rule(&self) -> Option<Arc<dyn Rule>> {
        self.keys().to_rule()
    }

    pub(crate) fn check(&self, scene: &RuleContext) -> Result<(), SettingsError> {
        self.keys().check_keys(scene)
    }
}
