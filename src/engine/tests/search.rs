//! Tests that the neighbour loop visits each neighbour exactly once, in both of its forms.

use crate::engine::reference;
use crate::random::Mulberry32;
use crate::testing::gpu;
use crate::{Gpu, Particle, Scene, Simulation, Value};

const RADIUS: f64 = 1.0 / 32.0;
/// Coordinates are multiples of this, so that squared distances have no rounding error.
const UNIT: f32 = 1.0 / 1024.0;
/// Its output is the number of neighbours and the sum of their ids.
const CENSUS: &str = "struct Fold { sums: vec3f }
fn start(me: Particle) -> Fold { return Fold(); }
fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) { (*fold).sums += vec3(1.0, f32(other.id), 0.0); }
fn finish(fold: Fold, me: Particle) -> Vector { return narrow(fold.sums); }";

/// Puts `count` particles in a box with sides of `spread`, which starts a little before the origin and so lies across
/// the world's edges. Then it compares the census with a search of all pairs.
fn assert_exact(gpu: &Gpu, size: &[f32], keys: &str, count: u32, spread: f32) {
    let source = Value::from(CENSUS);
    let text =
        format!("world.size = {size:?}\n{keys}\nrule = {{ kind = 'wgsl', radius = {RADIUS}, source = {source} }}");
    let mut random = Mulberry32::new(count);
    let particle = |id| {
        let mut position = [0.0; 3];
        for (coordinate, &side) in position.iter_mut().zip(size) {
            let x = ((random.unit() - 0.1) * spread / UNIT).round() * UNIT;
            *coordinate = if keys.contains("'open'") { x } else { x.rem_euclid(side) };
        }
        Particle::new(id, position)
    };
    let particles: Vec<_> = (0..count).map(particle).collect();
    let simulation = Simulation::with_particles(gpu, &Scene::parse(&text).unwrap(), &particles).unwrap();
    let mut pairs = 0;
    for (me, output) in particles.iter().zip(simulation.rule_outputs().unwrap()) {
        let neighbours = reference::neighbours(&simulation.engine().setup().world, RADIUS, me, &particles);
        let ids: u32 = neighbours.iter().map(|neighbour| neighbour.id).sum();
        assert_eq!(output[..2], [neighbours.len() as f32, ids as f32], "{me:?} in {size:?} with {keys}");
        pairs += neighbours.len();
    }
    assert!(pairs > particles.len(), "{size:?} with {keys}");
}

#[test]
fn each_neighbour_is_visited_once() {
    for gpu in [gpu(), &Gpu::open_as_hardware()] {
        for axes in [2, 3] {
            let check = |size: [f32; 3], keys, count, spread| assert_exact(gpu, &size[..axes], keys, count, spread);
            let ordinary = [0.25, 0.25, 0.25];
            check(ordinary, "", 900, 0.25);
            check(ordinary, "grid.cell = 0.4", 900, 0.25);
            check(ordinary, "grid.cell = 1.5", 900, 0.25);
            // Most particles are outside the world, and so wrap around the table.
            check([0.1; 3], "world.boundary = 'open'", 900, 0.3);
            // The table is smaller than the world, and repeats.
            check([64.0; 3], "", 900, 0.3);
            // One axis is too short to divide into cells.
            check([0.25, 0.125, 0.25], "grid.cell = 1", 900, 0.25);
        }
        // Most particles are in one row, so its spans are too long for the queue.
        assert_exact(gpu, &[2.0; 3], "world.boundary = 'open'\ngrid.cell = 8", 1500, 0.02);
    }
}
