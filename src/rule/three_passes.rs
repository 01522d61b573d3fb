//! A rule with several passes and attributes. No scene can choose it. It lets the tests and the list of all shaders
//! cover those parts of the engine.

use glam::DVec3;

use super::{Neighbour, NeighbourAttributes, Pass, ReferenceStep, Rule, RuleOutput};
use crate::gpu::{Gpu, Shader, Source};
use crate::keys::{HasNumbers, Number};
use crate::particle::{Attribute, Particle};

pub(crate) const RADIUS: f64 = 0.04;
const WGSL: &str = "
struct DensityFold { count: f32 }
fn density_start(me: Particle) -> DensityFold { return DensityFold(); }
fn density_visit(fold: ptr<function, DensityFold>, me: Particle, other: Neighbour) { (*fold).count += 1.0; }
fn density_finish(fold: DensityFold, me: Particle) { set_density(fold.count); }

struct TintFold { sum: f32 }
fn tint_start(me: Particle) -> TintFold { return TintFold(); }
fn tint_visit(fold: ptr<function, TintFold>, me: Particle, other: Neighbour) { (*fold).sum += other.density; }
fn tint_finish(fold: TintFold, me: Particle) { set_colour(vec3(fold.sum, me.density, f32(me.id))); }

struct Fold { sum: f32 }
fn start(me: Particle) -> Fold { return Fold(); }
fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) { (*fold).sum += other.colour.x; }
fn finish(fold: Fold, me: Particle) -> Vector {
    var state = me.state;
    state[0] = fold.sum;
    state[15] += 1.0;
    set_state(state);
    return Vector(1e-5 * fold.sum);
}";

/// Counts neighbours, sums their counts, and sums those sums. So each pass needs the one before it.
#[derive(Debug)]
pub(crate) struct ThreePasses(pub(crate) NeighbourAttributes);

impl HasNumbers for ThreePasses {
    fn numbers(&self) -> Vec<(String, Number)> {
        Vec::new()
    }
}

impl Rule for ThreePasses {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(Source::new("three passes", WGSL))
    }

    fn radius(&self) -> Option<f64> {
        Some(RADIUS)
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        None
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        self.0
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn attributes(&self) -> Vec<Attribute> {
        vec![
            Attribute::new("density", 1),
            Attribute::new("colour", 3),
            Attribute::new("state", 16),
            Attribute::new("odd", 1),
        ]
    }

    fn passes(&self) -> Vec<Pass> {
        let pass = |[name, fold]: [_; 2]| Pass { name, fold: Some(fold), is_flat: false, work: 1.0 };
        [["density", "DensityFold"], ["tint", "TintFold"]].map(pass).into()
    }
}
