//! Swaps a field's weights in the middle of a run. That is a write to a buffer, and compiles nothing.

use flockfield::{Gpu, NeuralField, Scene, Simulation};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (gpu, folder) = (Gpu::open()?, tempfile::tempdir()?);
    let scene =
        "particles.count = 200\nrule = { kind = 'field', steps_per_cycle = 20, phase_spread = 0, repeat = false }";
    let (mut scene, mut files) = (Scene::parse(scene)?, Vec::new());
    for text in ["I", "O"] {
        let path = folder.path().join(format!("{text}.safetensors"));
        NeuralField::train(&gpu, text)?.save(&path)?;
        files.push(path.to_string_lossy().into_owned());
    }
    scene.set("rule.weights", files[0].as_str())?;

    let (mut letter, mut widths) = (Simulation::new(&gpu, &scene)?, Vec::new());
    for file in &files {
        letter.set("rule.weights", file.as_str())?;
        letter.run(20)?;
        let across: Vec<_> = letter.particles()?.iter().map(|particle| particle.position[0]).collect();
        widths.push(across.iter().copied().fold(f32::MIN, f32::max) - across.iter().copied().fold(f32::MAX, f32::min));
    }
    println!("the I is {:.2} wide, and the O {:.2}", widths[0], widths[1]);
    assert!(widths[1] > 3.0 * widths[0]);
    Ok(())
}
