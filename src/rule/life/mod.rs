//! Particle Life, with Tom Mohr's force profile.

mod matrix;

use glam::DVec3;
pub(crate) use matrix::{GENERATORS, Matrix};

use super::{InitialState, Neighbour, NeighbourAttributes, Rule, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::random::Mulberry32;
use crate::settings::{KeyInfo, KeyKind, LARGE, MAX_SPECIES, SettingsError, Value, Values};

const DEFAULT_SPECIES: usize = 6;
const CORE_RANGE: [f64; 2] = [0.001, 0.999];

/// With `q = r / radius` and `m = matrix[type_i][type_j]`:
///
/// ```text
/// f = q / core - 1                              for q < core
/// f = m * (1 - |1 + core - 2q| / (1 - core))    for core <= q < 1
/// a = strength * SUM radius * f * d / r
/// ```
///
/// Each pair of types may have a radius and a core of its own.
#[derive(Debug, Default)]
pub(crate) struct Life {
    /// If there are several worlds, each one's matrix, in place of the scene's.
    pub(crate) worlds: Vec<Matrix>,
}

impl Life {
    pub(crate) const NAME: &str = "life";

    /// The radius and the core of a pair of types.
    pub(crate) fn reach(values: &Values, pair: [usize; 2]) -> [f64; 2] {
        [["rule.radii", "rule.radius"], ["rule.cores", "rule.core"]]
            .map(|[each, all]| entry(values, each, pair).unwrap_or(values.number(all)))
    }

    /// `radius * f` at a distance, for a pair of types.
    pub(crate) fn pull(values: &Values, pair: [usize; 2], distance: f64) -> f64 {
        let [radius, core] = Self::reach(values, pair);
        let (q, attraction) = (distance / radius, entry(values, "rule.matrix", pair).unwrap_or_default());
        radius
            * if q < core {
                q / core - 1.0
            } else {
                attraction * (1.0 - (1.0 + core - 2.0 * q).abs() / (1.0 - core)).max(0.0)
            }
    }
}

fn entry(values: &Values, key: &str, [row, column]: [usize; 2]) -> Option<f64> {
    values.get(key)?.as_list()?.get(row)?.as_list()?.get(column)?.as_number()
}

fn is_paired(values: &Values) -> bool {
    values.get("rule.radii").or(values.get("rule.cores")).is_some()
}

impl Rule for Life {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        vec![
            super::radius(1.0 / 32.0),
            KeyInfo::number("rule.core", 0.3, CORE_RANGE, "Nearer than this, in radii, all particles repel."),
            KeyInfo::number("rule.strength", 10.0, [-LARGE, LARGE], "Scales every force.").useful(0.0, 40.0),
            KeyInfo::new(
                "rule.types",
                KeyKind::Whole([1.0, MAX_SPECIES.into()]),
                "How many types there are: as many as the matrix has rows, or else 6.",
            )
            .useful(1.0, 12.0),
            KeyInfo::new(
                "rule.matrix",
                KeyKind::Matrix([-LARGE, LARGE]),
                "How much the row's type is drawn to the column's. Without one, the generator makes it from the seed.",
            )
            .useful(-1.0, 1.0),
            KeyInfo::choice("rule.generator", &GENERATORS, "What makes the matrix, if the scene gives none.")
                .unlisted(),
            KeyInfo::new(
                "rule.radii",
                KeyKind::Matrix(LENGTH_RANGE),
                "How far the row's type sees the column's, in place of one radius for all.",
            )
            .unlisted(),
            KeyInfo::new(
                "rule.cores",
                KeyKind::Matrix(CORE_RANGE),
                "A core for each pair of types, in place of one for all.",
            )
            .unlisted(),
        ]
    }

    fn add_to(&self, shader: Shader, values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(if is_paired(values) { wgsl!("rule/life_paired.wgsl") } else { wgsl!("rule/life.wgsl") })
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Species
    }

    fn ignores_coincident(&self) -> bool {
        true
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Species
    }

    fn complete(&self, values: &mut Values) -> Result<(), SettingsError> {
        let length = |key| values.get(key).and_then(Value::as_list).map(<[Value]>::len);
        let matrices = ["rule.matrix", "rule.radii", "rule.cores"];
        let implied = matrices.into_iter().chain(["particles.counts", "motion.frictions"]).find_map(length);
        let types = values.optional("rule.types").map(|types| types as usize).or(implied).unwrap_or(DEFAULT_SPECIES);
        if let Some((key, rows)) =
            matrices.into_iter().find_map(|key| Some((key, length(key).filter(|&rows| rows != types)?)))
        {
            return Err(match values.get("rule.types") {
                Some(_) => SettingsError::new("rule.types", format!("is {types}, but `{key}` has {rows} rows")),
                None => SettingsError::new(key, format!("has {rows} rows, but there are {types} types")),
            });
        }
        if values.get("rule.matrix").is_none() {
            // The next seed, so that the matrix does not echo the first particles' positions.
            let mut random = Mulberry32::new((values.number("seed") as u32).wrapping_add(1));
            values.set("rule.matrix", Matrix::generated(values.text("rule.generator"), types, &mut random));
        }
        if let Some(largest) = values.numbers("rule.radii").into_iter().reduce(f64::max) {
            values.set("rule.radius", largest);
        }
        values.set("rule.types", types as u32);
        Ok(())
    }

    fn exclusive_keys(&self) -> &'static [[&'static str; 2]] {
        &[
            ["rule.types", "rule.matrix"],
            ["rule.generator", "rule.matrix"],
            ["rule.radius", "rule.radii"],
            ["rule.core", "rule.cores"],
        ]
    }

    fn tables(&self, values: &Values, _gpu: &Gpu) -> Vec<Table> {
        let own = Some(values.numbers("rule.matrix")).filter(|_| self.worlds.is_empty());
        let entries = own.iter().flatten().chain(self.worlds.iter().flat_map(|matrix| &matrix.entries));
        if !is_paired(values) {
            return vec![Table::new("matrix", &entries.map(|&entry| entry as f32).collect::<Vec<_>>())];
        }
        let types = values.number("rule.types") as usize;
        let profile = |(index, attraction): (usize, &f64)| {
            let [radius, core] = Self::reach(values, [index / types % types, index % types]);
            [core * radius, radius, core.recip(), 2.0 * attraction / (1.0 - core)].map(|number| number as f32)
        };
        vec![Table::new("profiles", &entries.enumerate().map(profile).collect::<Vec<_>>())]
    }

    fn reference(&self, values: &Values, _steps_done: u64, me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let pull = |other: &Neighbour| {
            Self::pull(values, [me.species, other.species].map(|species| species as usize), other.offset.length())
                * other.offset.normalize_or_zero()
        };
        values.number("rule.strength") * neighbours.iter().map(pull).sum::<DVec3>()
    }
}
