//! Runs a flock without a window, changes a key, and reads the results.

use flockfield::{Gpu, Scene, Simulation};

fn main() -> flockfield::Result<()> {
    let scene = Scene::built_in("flocks")?.scaled_down(1_000)?;
    let mut flock = Simulation::new(&Gpu::open()?, &scene)?;
    let before = flock.summary()?.polarisation;

    flock.run(200)?;
    flock.set("rule.cohesion", 30.0)?;
    flock.run(100)?;

    let after = flock.summary()?.polarisation;
    println!("polarisation rose from {before:.2} to {after:.2}");
    println!("particle 0 is at {:?}", flock.particles()?[0].position);
    assert!(after > before);
    Ok(())
}
