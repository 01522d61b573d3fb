//! Tests of the commands `train rule`, `compare` and `new`.

use std::fmt::Write;
use std::process::Command;

use crate::common::Folder;

const FLOCK: &str = "world.size = [0.15, 0.15]\nparticles.count = 120\nmotion = { min_speed = 0.1, max_speed = 0.25 }";

#[test]
fn tracks_as_an_array_or_a_table_give_one_rule_and_a_scene_that_replays_them() {
    let folder = Folder::with_files(&[("flock.toml", FLOCK), ("taken.toml", FLOCK)]);
    folder.run("run flock.toml --steps 24 --tracks-out tracks.npy");
    // Write the same tracks as an awkward table: reversed rows, other ids, semicolons and decimal commas.
    let mut text = "Frame;ID;Y;X\r\n".to_owned();
    let positions = bytemuck::pod_collect_to_vec::<u8, [f32; 2]>(&folder.read("tracks.npy")[128..]);
    for (index, [x, y]) in positions.into_iter().enumerate().rev() {
        let _ = write!(text, "{};{};{y};{x}\r\n", 100 + index / 120, 7 * (index % 120));
    }
    std::fs::write(folder.path("tracks.csv"), text.replace('.', ",") + "100;9999;;NA").unwrap();
    let train = |name: &str| {
        format!(
            "train rule --tracks tracks.{name} --radius 0.03125 --fps 60 --wrap 0.15x0.15 --gate off --steps 15 -o {name}.safetensors"
        )
    };
    let report = folder.run_json(&train("npy"));
    assert!(report["errors"]["held_out"].as_f64().unwrap() < 0.3, "{report}");
    assert!(report["boids"]["error"].as_f64().unwrap() < 0.01, "{report}");
    assert_eq!(folder.run_json(&train("csv"))["errors"], report["errors"]);
    assert_eq!(folder.run_json("run npy.toml --steps 30 --png both.png --size 64x32")["particles"], 120);

    folder.assert_fails(&train("npy").replace("npy.safetensors", "taken.safetensors"), 2, "would replace this file");
    folder.assert_fails(&train("npy").replace("0.03125", "0.00001"), 2, "no particle has another within the radius");
    folder.assert_fails("train rule --scene nebula -o x.safetensors", 2, "sees no neighbours");
    folder.assert_fails("run word --set rule.weights=npy.safetensors", 2, "of the kind `rule`, not `field`");
}

#[test]
fn a_new_rule_runs_and_is_learned_and_compared() {
    let folder = Folder::empty();
    folder.run("new mine");
    folder.assert_fails("new mine", 2, "this is there already");
    let small = "--set particles.count=150 --set world.size=0.25,0.25 --set rule.jitter=0";
    assert!(folder.run_json(&format!("run mine.toml {small} --steps 200"))["polarisation"].as_f64().unwrap() > 0.8);
    let trained =
        folder.run_json(&format!("train rule --scene mine.toml {small} --gate off --steps 12 -o mine.safetensors"));
    let report =
        folder.run_json(&format!("compare mine.toml {small} --weights mine.safetensors --steps 30 --png figure.png"));
    assert!(trained["errors"]["scattered"].as_f64().unwrap() < 0.1, "{trained}");
    for set in ["scattered", "written_flock", "learned_flock"] {
        assert!(report[set]["error"].as_f64().unwrap() < 0.15, "{}", report[set]);
        assert!(report[set]["cosine"].as_f64().unwrap() > 0.98, "{}", report[set]);
    }
    assert!(report["learned"]["rotation_residual"].as_f64().unwrap() < 1e-4);
    assert!(folder.read("figure.png").starts_with(b"\x89PNG"));
}

/// Evaluates a weight file on exported examples, as the manual describes both, and prints the held-out error.
const NUMPY_RULE: &str = "
import numpy as np
from safetensors.numpy import load_file
data, weights = np.load('e.npz'), load_file('w.safetensors')
def linear(name, x):
    return x @ weights[name + '.weight'].T + weights[name + '.bias']
def perceptron(name, x):
    x = linear(name + '.0', x)
    return linear(name + '.2', np.maximum(x, 0))
counts = data['neighbour_counts']
total = np.zeros((len(counts), 6))
np.add.at(total, np.repeat(np.arange(len(counts)), counts), perceptron('psi', data['psi_inputs']))
mean = total / np.maximum(counts, 1)[:, None]
units = [group / np.sqrt((group**2).sum(1, keepdims=True) + 1e-4) for group in (mean[:, :4], mean[:, 4:])]
pooled = np.hstack([total / 8, mean, *units, data['own_inputs']])
def size(vectors):
    hidden = data['hidden_directions']
    return np.linalg.norm((vectors - hidden * (hidden * vectors).sum(1, keepdims=True))[data['held_out']])
print(size(perceptron('phi', pooled) + linear('skip', pooled) - data['outputs']) / size(data['outputs']))";

#[test]
fn exported_examples_and_weights_give_the_same_error_in_numpy() {
    let folder = Folder::with_files(&[("flock.toml", FLOCK)]);
    folder.run("run flock.toml --steps 24 --tracks-out t.npy");
    let train = "train rule --tracks t.npy --radius 0.03125 --fps 60 --wrap 0.15x0.15 --examples-out e.npz";
    let report =
        folder.run_json(&format!("{train} --network mlp --psi 10 --message 6 --phi 12 --steps 300 -o w.safetensors"));
    let error = report["errors"]["held_out"].as_f64().unwrap();
    assert!(report["network"] == "mlp" && error < 0.7, "{report}");
    let python = if cfg!(windows) { "python" } else { "python3" };
    let numpy = Command::new(python).args(["-c", NUMPY_RULE]).current_dir(folder.path("")).output().unwrap();
    assert!(numpy.status.success(), "{}", String::from_utf8_lossy(&numpy.stderr));
    assert!((String::from_utf8_lossy(&numpy.stdout).trim().parse::<f64>().unwrap() / error - 1.0).abs() < 1e-4);

    folder.assert_fails(&format!("{train} --psi 200"), 2, "--psi: there may be up to 6 layers, of 1 to 128 units");
    folder.assert_fails(&format!("{train} --network spline --phi 8"), 2, "a spline has none");
    folder.assert_fails(&format!("{train} --network mlp --gate on"), 2, "--gate: only the spline has a gate");
}

#[test]
fn a_rule_that_tells_left_from_right_gets_perceptrons_and_a_poor_fit_gets_a_warning() {
    let rule = "struct Fold { sum: Vector }
        fn start(me: Particle) -> Fold { return Fold(); }
        fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) { (*fold).sum += other.offset; }
        fn finish(fold: Fold, me: Particle) -> Vector { return vec2(-fold.sum.y, fold.sum.x) + params.noise * random_heading(); }";
    let scene = format!("{FLOCK}\nrule = {{ kind = 'wgsl', file = 'turn.wgsl', noise = 0 }}\nsliders.noise = [0, 1]");
    let folder = Folder::with_files(&[("turn.toml", &scene), ("turn.wgsl", rule)]);
    let train = "train rule --scene turn.toml -o w.safetensors";
    let spline = folder.run_json(&format!("{train} --gate off --steps 3"));
    assert!(spline["warning"].as_str().unwrap().contains("needs the network `mlp`"), "{spline}");
    let noisy = folder.run_json(&format!("{train} --set rule.noise=1 --steps 1"));
    assert!(noisy["warning"].as_str().unwrap().contains("The rule is random"), "{noisy}");

    let perceptrons = folder.run_json(&format!("{train} --network mlp --psi 16 --message 4 --phi 8 --steps 600"));
    assert!(perceptrons["warning"].is_null(), "{perceptrons}");
    let report = folder.run_json("compare turn.toml --weights w.safetensors --steps 30");
    assert!(report["scattered"]["error"].as_f64().unwrap() < 0.1, "{report}");
    assert!(report["learned"]["rotation_residual"].as_f64().unwrap() < 1e-4, "{report}");
}

#[test]
fn a_field_has_the_hidden_layers_that_were_asked_for() {
    let folder = Folder::empty();
    let train = "train field --text I --form field --steps 5 -o";
    let sizes = serde_json::json!([48, 16, 16, 16, 2]);
    assert_eq!(folder.run_json(&format!("{train} a.safetensors --hidden 16,16,16"))["network"], sizes);
    assert_eq!(folder.run_json(&format!("{train} b.safetensors --from a.safetensors --fresh"))["network"], sizes);
    folder.assert_fails(&format!("{train} c.safetensors --hidden 16,32"), 2, "--hidden: all the layers must have");
}

#[test]
fn a_rule_from_the_tracks_of_a_noisy_school_gets_the_noise_that_matches_its_alignment() {
    let school =
        "world.size = [0.3, 0.3]\nparticles.count = 150\nrule = { kind = 'vicsek', radius = 0.05, noise = 1.5 }";
    let folder = Folder::with_files(&[("school.toml", school)]);
    folder.run("run school.toml --steps 40 --tracks-out t.npy");
    let train = "train rule --tracks t.npy --radius 0.05 --fps 60 --wrap 0.3x0.3 --gate off --steps 8 -o w.safetensors";
    let report = folder.run_json(&format!("{train} --png school.png"));
    let [recorded, learned] =
        ["recorded", "learned"].map(|group| report["behaviour"][group]["alignment"].as_f64().unwrap());
    assert!((recorded - learned).abs() < 0.05 && recorded < 0.9, "{report}");
    let noise = report["calibration"]["noise"].as_f64().unwrap();
    assert!(noise > 0.0 && String::from_utf8_lossy(&folder.read("w.toml")).contains(&format!("noise = {noise}")));
    assert!(folder.read("school.png").starts_with(b"\x89PNG"));
    folder.assert_fails(&format!("{train} --arena round"), 2, "--arena: a world that wraps has no wall");
}
