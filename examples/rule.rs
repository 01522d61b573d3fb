//! Runs a rule written in WGSL. Rust sets its parameters and checks its forces.

use flockfield::{Gpu, Particle, Scene, Simulation};

/// A spring joins each pair of neighbours.
const RULE: &str = "
struct Fold { pull: Vector }

fn start(me: Particle) -> Fold { return Fold(); }

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    (*fold).pull += other.offset - params.rest * unit(other.offset);
}

fn finish(fold: Fold, me: Particle) -> Vector { return params.stiffness * fold.pull; }";

fn main() -> flockfield::Result<()> {
    let mut scene = Scene::parse("motion.friction = 0.8")?;
    scene.set_all([
        ("rule.kind", "wgsl".into()),
        ("rule.source", RULE.into()),
        ("rule.radius", 0.5.into()),
        ("sliders.rest", [0.0, 0.5].into()),
        ("rule.rest", 0.1.into()),
        ("sliders.stiffness", [0, 100].into()),
        ("rule.stiffness", 50.into()),
    ])?;
    let pair = [Particle::new(0, [1.0, 1.0, 0.0]), Particle::new(1, [1.3, 1.0, 0.0])];
    let mut springs = Simulation::with_particles(&Gpu::open()?, &scene, &pair)?;
    // Hooke's law gives the first particle's acceleration.
    assert!((springs.rule_outputs()?[0][0] - 50.0 * (0.3 - 0.1)).abs() < 1e-4);

    springs.run(200)?;
    let gap = springs.summary()?.nearest;
    println!("they came to rest {gap:.3} apart");
    assert!((gap - 0.1).abs() < 1e-3);
    Ok(())
}
