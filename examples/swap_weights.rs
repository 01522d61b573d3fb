//! Swaps a field's weights in the middle of a run. That only writes to a buffer, and compiles no shader.

use flockfield::{Gpu, NeuralField, Scene, Simulation};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::open()?;
    let folder = tempfile::tempdir()?;
    let scene =
        "particles.count = 200\nrule = { kind = 'field', steps_per_cycle = 20, phase_spread = 0, repeat = false }";
    let mut scene = Scene::parse(scene)?;
    let mut files = Vec::new();
    for text in ["I", "O"] {
        let path = folder.path().join(format!("{text}.safetensors"));
        NeuralField::train(&gpu, text)?.save(&path)?;
        files.push(path.to_string_lossy().into_owned());
    }
    scene.set("rule.weights", files[0].as_str())?;

    let mut letter = Simulation::new(&gpu, &scene)?;
    let mut widths = Vec::new();
    for file in &files {
        letter.set("rule.weights", file.as_str())?;
        letter.run(20)?;
        let xs: Vec<_> = letter.particles()?.iter().map(|particle| particle.position[0]).collect();
        let left = xs.iter().copied().fold(f32::MAX, f32::min);
        let right = xs.iter().copied().fold(f32::MIN, f32::max);
        widths.push(right - left);
    }
    println!("the I is {:.2} wide, and the O {:.2}", widths[0], widths[1]);
    assert!(widths[1] > 3.0 * widths[0]);
    Ok(())
}
