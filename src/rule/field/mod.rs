//! Neural fields: each particle asks a network where to go.

mod stage;

use std::sync::Arc;

use glam::DVec3;
pub(crate) use stage::{FieldPair, Placement};

use super::{InitialState, Neighbour, NeighbourAttributes, Rule, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};

use crate::nn::Layout;
use crate::settings::{KeyInfo, KeyKind, MAX_SPECIES, SettingsError, Value, Values};

/// The keys that say which fields there are. A change to any of them loads or trains.
pub(crate) const TARGET_KEYS: [&str; 9] = [
    "rule.text",
    "rule.weights",
    "rule.font",
    "rule.fill",
    "rule.form",
    "rule.align_phase",
    "rule.to_text",
    "rule.to_weights",
    "rule.fine_tune",
];

/// For `t` from 0 to 1 in `steps_per_cycle` Euler steps:
///
/// ```text
/// dx/dt = network(x, t)           in a field
/// dx/dt = network(start, part)    in a map
/// ```
///
/// A scene names its fields, and a simulation loads or trains them and fills in `pair`.
#[derive(Debug, Default)]
pub(crate) struct FieldRule {
    pub(crate) pair: Option<FieldPair>,
}

impl FieldRule {
    pub(crate) const NAME: &str = "field";

    pub(crate) fn of(pair: FieldPair) -> Arc<dyn Rule> {
        Arc::new(Self { pair: Some(pair) })
    }
}

impl Rule for FieldRule {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        let flag = |key, default: bool, help| KeyInfo::new(key, KeyKind::Flag, help).or(default);
        let steps = |key, default: u32, range, help| KeyInfo::new(key, KeyKind::Whole(range), help).or(default);
        vec![
            KeyInfo::new("rule.text", KeyKind::Text, "Text to train on. With no text and no weights, it is FIELD."),
            KeyInfo::new("rule.weights", KeyKind::Path, "A weight file, in place of text. The viewer watches it."),
            KeyInfo::new(
                "rule.font",
                KeyKind::Font,
                "An installed font's name, or a font file. By default, DejaVu Sans.",
            )
            .or(""),
            flag("rule.fill", false, "Fills the letters, in place of tracing their outlines."),
            KeyInfo::choice(
                "rule.form",
                &["auto", "field", "map"],
                "A field sees only position and time, and cannot make paths cross. A map sees a particle's start, and \
                 can. Auto takes the field if that lands well.",
            ),
            flag("rule.align_phase", true, "Turns each ellipse to make its threads short. Without that, paths cross."),
            KeyInfo::choice(
                "rule.show",
                &["flow", "pairing", "crossfade", "three"],
                "The flow alone; the source, the target and the threads between them; the blend beside a plain \
                 crossfade; or three blends from a quarter to three quarters.",
            ),
            steps("rule.steps_per_cycle", 150, [1.0, 1e5], "The steps of one flight.").useful(10.0, 600.0),
            KeyInfo::number(
                "rule.dwell_cycles",
                3.0,
                [0.0, 1e3],
                "How long a particle rests on the target, in flights.",
            )
            .useful(0.0, 12.0),
            KeyInfo::number(
                "rule.phase_spread",
                1.0,
                [0.0, 1.0],
                "At 0 all fly together; at 1, evenly through the cycle.",
            ),
            KeyInfo::number(
                "rule.source_jitter",
                0.0,
                [0.0, 10.0],
                "Scatters the starts, by this deviation in cap heights.",
            )
            .useful(0.0, 0.2),
            flag("rule.repeat", true, "Sets off again after the rest. Without it, particles fly once and hold."),
            steps("rule.return_steps", 0, [0.0, 1e5], "The steps in which a particle glides back. At 0 it jumps.")
                .useful(0.0, 150.0),
            KeyInfo::new("rule.to_text", KeyKind::Text, "Text to blend toward, with as many contours."),
            KeyInfo::new("rule.to_weights", KeyKind::Path, "A weight file of the same shape to blend toward."),
            flag(
                "rule.fine_tune",
                true,
                "Trains the second text on from the first one's weights, so that blends are legible.",
            ),
            KeyInfo::number(
                "rule.blend",
                0.0,
                [0.0, 1.0],
                "How far the weights are from the first field to the second.",
            ),
            steps(
                "rule.sweep",
                0,
                [0.0, 1e9],
                "The steps in which the blend goes there and back by itself. At 0 it stays.",
            )
            .useful(0.0, 4800.0),
            steps(
                "rule.start_step",
                0,
                [0.0, u32::MAX.into()],
                "The step of the first flights. A new source moves it.",
            )
            .unlisted(),
        ]
    }

    fn defaults(&self) -> Vec<(&'static str, Value)> {
        let look = [("view.size", 0.4), ("view.exposure", 0.5)].map(|(key, number)| (key, number.into()));
        [[("world.size", [3.2, 1.8].into()), ("world.boundary", "open".into())], look].concat()
    }

    fn exclusive_keys(&self) -> &'static [[&'static str; 2]] {
        &[["rule.text", "rule.weights"], ["rule.to_text", "rule.to_weights"]]
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::None
    }

    fn output(&self, _values: &Values) -> RuleOutput {
        RuleOutput::Velocity
    }

    /// About eight multiply-adds take as long as one test of a neighbour.
    fn work(&self) -> f64 {
        self.pair.as_ref().map_or(0.0, |pair| Layout::portable(&pair.first.network).floats() as f64 / 8.0)
    }

    fn particles_per_thread(&self) -> u32 {
        2
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Own
    }

    fn complete(&self, values: &mut Values) -> Result<(), SettingsError> {
        if values.numbers("world.size").len() != 2 {
            return Err(SettingsError::new("world.size", "has 3 axes, and a field is flat"));
        }
        if let Some(key) = values.0.keys().find(|key| key.starts_with("emitter.")) {
            return Err(SettingsError::new(key, "cannot be given with a field, which places its own particles"));
        }
        if let Some([first, second]) =
            self.exclusive_keys().iter().find(|keys| keys.iter().all(|key| values.get(key).is_some()))
        {
            return Err(SettingsError::new(first, format!("cannot be given with `{second}`")));
        }
        if values.get("rule.weights").is_none() {
            values.0.entry("rule.text".to_owned()).or_insert("FIELD".into());
        }
        if values.get("rule.to_weights").is_none() {
            values.0.entry("rule.to_text".to_owned()).or_insert("".into());
        }
        // A type is a place along the palette.
        values.set("rule.types", MAX_SPECIES);
        Ok(())
    }

    fn add_to(&self, shader: Shader, values: &Values, gpu: &Gpu) -> Shader {
        let Some(pair) = &self.pair else { return shader };
        let own = shader.with(wgsl!("rule/field/source.wgsl")).with(wgsl!("rule/field/flight.wgsl"));
        pair.layout(values, gpu).add_to(own.with(wgsl!("nn/features.wgsl")))
    }

    fn tables(&self, values: &Values, gpu: &Gpu) -> Vec<Table> {
        self.pair.as_ref().map(|pair| pair.tables(values, pair.layout(values, gpu))).unwrap_or_default()
    }

    /// A particle in flight, in a single panel of a true field.
    fn reference(&self, values: &Values, steps_done: u64, me: &Particle, _neighbours: &[Neighbour]) -> DVec3 {
        let Some(pair) = &self.pair else { return DVec3::ZERO };
        let (placement, flight) = (Placement::new(pair, values), values.float("rule.steps_per_cycle"));
        let raw = placement.to_frame(0, me.position).extend(steps_done as f32 / flight).extend(0.0);
        let flow = pair.blend(values.float("rule.blend")).velocities(&[raw])[0];
        (flow * placement.scale / (flight * values.float("motion.dt"))).extend(0.0).as_dvec3()
    }
}
