//! The keys of a neural field.

use std::path::{Path, PathBuf};

use crate::keys::{
    KeyKind, MAX_SPECIES, Reader, SettingsError, choice, choices, flag, key, number, path, settings, text, whole,
};
use crate::rule::{NeighbourAttributes, RuleContext, RuleKeys};

choices! {
    /// Which inputs a field's network gets.
    pub enum FieldForm {
        /// A field if that reaches the target accurately, and otherwise a map.
        Auto = "auto",
        /// The network sees a particle's position and the time.
        Field = "field",
        /// The network sees where a particle started.
        Map = "map",
    }
}

choices! {
    /// What a scene with a field shows.
    pub enum FieldShow {
        /// The particles in flight.
        Flow = "flow",
        /// The source, the target, and lines between paired points.
        Pairing = "pairing",
        /// The blend of two fields beside a plain crossfade.
        Crossfade = "crossfade",
        /// Three blends, from a quarter to three quarters.
        Three = "three",
    }
}

settings! {
    /// The keys of a neural field. For `t` from 0 to 1, in `steps_per_cycle` Euler steps:
    ///
    /// ```text
    /// dx/dt = network(x, t)           in a field
    /// dx/dt = network(start, part)    in a map
    /// ```
    pub struct FieldSettings(keys, scene: &RuleContext) {
        /// The text to train on. With no text and no weights, it is FIELD.
        pub text: Option<String> = text().or_maybe(unless_given(keys, "weights", "FIELD")).excludes("weights"),
        /// A weight file, in place of text. The viewer watches it.
        pub weights: Option<PathBuf> = path(),
        /// An installed font's name, or a font file. By default, DejaVu Sans.
        pub font: String = key(KeyKind::Font).or(String::new()),
        /// Fill the letters, in place of tracing their outlines.
        pub fill: bool = flag(false),
        /// A field sees only position and time, so its paths cannot cross. A map sees where a particle started, so
        /// its paths can. Auto uses a field if that reaches the target accurately.
        pub form: FieldForm = choice(FieldForm::Auto),
        /// Rotate each source ellipse so that its paths are short. Turn it off to see paths cross.
        pub align_phase: bool = flag(true),
        /// What to show: the flow alone; the source, the target and lines between paired points; the blend beside a
        /// plain crossfade; or three blends from a quarter to three quarters.
        pub show: FieldShow = choice(FieldShow::Flow),
        /// The number of steps in one flight from the source to the target.
        pub steps_per_cycle: u32 = whole([1, 100_000]).or(150).slider_range(10.0, 600.0),
        /// How long a particle rests on the target, as a multiple of the flight's length.
        pub dwell_cycles: f64 = number([0.0, 1e3]).or(3.0).slider_range(0.0, 12.0),
        /// At 0 all particles fly together. At 1 they are spread evenly through the cycle.
        pub phase_spread: f64 = number([0.0, 1.0]).or(1.0),
        /// The standard deviation of a random offset to each start, in cap heights.
        pub source_jitter: f64 = number([0.0, 10.0]).or(0.0).slider_range(0.0, 0.2),
        /// Repeat the flight after each rest. Without this, particles fly once and then stay on the target.
        pub repeat: bool = flag(true),
        /// The number of steps in which a particle glides back to its start. At 0 it jumps.
        pub return_steps: u32 = whole([0, 100_000]).or(0).slider_range(0.0, 150.0),
        /// A second text to blend toward. It must have as many contours as the first.
        pub to_text: Option<String> = crate::keys::text().or_maybe(unless_given(keys, "to_weights", "")).excludes("to_weights"),
        /// A weight file of the same shape to blend toward.
        pub to_weights: Option<PathBuf> = path(),
        /// Start training the second text from the first one's weights, so that blends are legible.
        pub fine_tune: bool = flag(true),
        /// Interpolates the weights from the first field, at 0, to the second, at 1.
        pub blend: f64 = number([0.0, 1.0]).or(0.0),
        /// Animate the blend: it goes to the second field and back in this many steps. At 0 it is not animated.
        pub sweep: u32 = whole([0, 1_000_000_000]).or(0).slider_range(0.0, 4800.0),
        /// The step at which the first flights begin. It is updated when a new field has a different source.
        pub start_step: u32 = whole([0, u32::MAX]).or(0).unlisted(),
    }
}

/// A default text, unless the scene names a weight file in its place.
fn unless_given(keys: &mut Reader<'_>, file_key: &str, default: &str) -> Option<String> {
    keys.look_ahead::<PathBuf>(file_key).is_none().then(|| default.to_owned())
}

impl RuleKeys for FieldSettings {
    fn reads(&self) -> Option<NeighbourAttributes> {
        None
    }

    fn stated_radius(&self) -> Option<f64> {
        None
    }

    /// A field uses a particle's type as its position in the palette.
    fn stated_species(&self) -> Option<u32> {
        Some(MAX_SPECIES)
    }

    fn weight_file(&self) -> Option<&Path> {
        self.weights.as_deref()
    }

    fn check_keys(&self, scene: &RuleContext) -> Result<(), SettingsError> {
        let (key, cause) = if scene.axes != 2 {
            ("world.size", "has 3 axes, and a field is flat")
        } else if scene.has_emitters {
            ("emitter.1.shape", "cannot be given with a field, which places its own particles")
        } else if self.text.is_some() && self.weights.is_some() {
            ("rule.text", "cannot be given with `rule.weights`")
        } else if self.to_text.is_some() && self.to_weights.is_some() {
            ("rule.to_text", "cannot be given with `rule.to_weights`")
        } else {
            return Ok(());
        };
        Err(SettingsError::new(key, cause))
    }
}
