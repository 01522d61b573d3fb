//! Particle Life, with Tom Mohr's force profile.

use glam::DVec3;

use super::{Neighbour, Opening, Rule, Sight, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::param::{Kind, LARGE, MOST_SPECIES, Mistake, Param, Value, Values};
use crate::random::Mulberry32;

const DEFAULT_SPECIES: usize = 6;

/// With `q = r / radius` and `m = matrix[type_i][type_j]`:
///
/// ```text
/// f = q / core - 1                              for q < core
/// f = m * (1 - |1 + core - 2q| / (1 - core))    otherwise
/// a = strength * radius * SUM f * d / r
/// ```
#[derive(Debug)]
pub(super) struct Life;

impl Rule for Life {
    fn name(&self) -> &'static str {
        "life"
    }

    fn params(&self) -> Vec<Param> {
        vec![
            super::radius(1.0 / 32.0),
            Param::number("rule.core", 0.3, [0.001, 0.999], "Nearer than this, in radii, all particles repel."),
            Param::number("rule.strength", 10.0, [-LARGE, LARGE], "Scales every force.").useful(0.0, 40.0),
            Param::new(
                "rule.types",
                Kind::Whole([1.0, MOST_SPECIES.into()]),
                "How many types there are: as many as the matrix has rows, or else 6.",
            )
            .useful(1.0, 12.0),
            Param::new(
                "rule.matrix",
                Kind::Matrix([-LARGE, LARGE]),
                "How much the row's type is drawn to the column's. Without one, it is drawn from the seed.",
            )
            .useful(-1.0, 1.0),
        ]
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/life.wgsl"))
    }

    fn sight(&self) -> Sight {
        Sight::Species
    }

    fn opening(&self) -> Opening {
        Opening::Species
    }

    fn complete(&self, values: &mut Values) -> Result<(), Mistake> {
        let rows = values.get("rule.matrix").and_then(Value::as_list).map(<[Value]>::len);
        let types = values.optional("rule.types").map(|types| types as usize).or(rows).unwrap_or(DEFAULT_SPECIES);
        match rows {
            Some(rows) if rows != types => {
                return Err(Mistake::new("rule.types", format!("is {types}, but `rule.matrix` has {rows} rows")));
            }
            Some(_) => {}
            None => {
                // The next seed, so that the matrix does not echo the first particles' positions.
                let mut random = Mulberry32::new((values.number("seed") as u32).wrapping_add(1));
                let mut row = |_| (0..types).map(|_| 1.8 * f64::from(random.unit()) - 0.9).collect::<Vec<_>>();
                values.set("rule.matrix", (0..types).map(&mut row).collect::<Vec<_>>());
            }
        }
        values.set("rule.types", types as u32);
        Ok(())
    }

    fn rivals(&self) -> &'static [[&'static str; 2]] {
        &[["rule.types", "rule.matrix"]]
    }

    fn tables(&self, values: &Values, _gpu: &Gpu) -> Vec<Table> {
        let matrix: Vec<_> = values.numbers("rule.matrix").into_iter().map(|entry| entry as f32).collect();
        vec![Table::new("matrix", &matrix)]
    }

    fn twin(&self, values: &Values, _steps_done: u64, me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let (radius, core) = (values.number("rule.radius"), values.number("rule.core"));
        let rows = values.get("rule.matrix").and_then(Value::as_list).unwrap_or_default();
        let row = rows[me.species as usize].numbers();
        let pull = |other: &Neighbour| {
            let q = other.offset.length() / radius;
            let force = if q < core {
                q / core - 1.0
            } else {
                row[other.species as usize] * (1.0 - (1.0 + core - 2.0 * q).abs() / (1.0 - core))
            };
            force * other.offset.normalize_or_zero()
        };
        values.number("rule.strength") * radius * neighbours.iter().map(pull).sum::<DVec3>()
    }
}
