//! Tests of the commands `train rule`, `compare` and `new`.

use std::fmt::Write;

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
