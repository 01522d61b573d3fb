//! Trains fields through the command line, and runs the results.

use crate::common::{Folder, parse_csv};

const RING: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 9 9">
    <path transform="rotate(30)" d="M 1 0 A 2 2 0 0 0 5 0 A 2 2 0 0 0 1 0 Z"/></svg>"#;

/// The minimum and maximum distance of the landed particles from their centroid, divided by the mean distance.
fn radius_range(folder: &Folder, weights: &str) -> [f64; 2] {
    let scene = format!("rule = {{ kind = 'field', weights = '{weights}', phase_spread = 0 }}\nparticles.count = 600");
    std::fs::write(folder.path("scene.toml"), scene).unwrap();
    folder.run("run scene.toml --steps 150 --state-out landed.csv");
    let (_, rows) = parse_csv(&folder.read("landed.csv"));
    let mean = |of: &dyn Fn(&Vec<f64>) -> f64| rows.iter().map(of).sum::<f64>() / 600.0;
    let x = mean(&|row| row[1]);
    let y = mean(&|row| row[2]);
    let distance = |row: &Vec<f64>| (row[1] - x).hypot(row[2] - y);
    [f64::min, f64::max].map(|pick| rows.iter().map(distance).reduce(pick).unwrap() / mean(&distance))
}

#[test]
fn each_kind_of_target_trains_and_runs_and_training_is_repeatable() {
    let point = |index: u32| format!("{},{}\n", (f64::from(index) * 0.618).fract(), f64::from(index) / 500.0);
    let folder = Folder::with_files(&[
        ("ring.svg", RING),
        ("square.csv", &format!("x,y\n{}", (0..500).map(point).collect::<String>())),
    ]);
    let square = image::GrayImage::from_fn(40, 40, |x, y| {
        [if x.abs_diff(20).max(y.abs_diff(20)) < 12 { 0 } else { 255 }].into()
    });
    square.save(folder.path("square.png")).unwrap();
    for (target, widest) in [("--svg ring.svg", 1.0), ("--image square.png", 1.22)] {
        let report = folder.run_json(&format!("train field {target} --form field --steps 500 -o a.safetensors"));
        assert!(report["landing_percent"]["mean"].as_f64().unwrap() < 1.0, "{report}");
        assert!((radius_range(&folder, "a.safetensors")[1] - widest).abs() < 0.04, "{target}");
    }
    for name in ["a", "b"] {
        folder.run(&format!("train field --points square.csv --form map --steps 300 -o {name}.safetensors"));
    }
    assert!(folder.read("a.safetensors") == folder.read("b.safetensors"));
    assert!(radius_range(&folder, "a.safetensors")[0] < 0.2);
}

#[test]
fn a_bad_target_is_named_in_the_error_and_leaves_no_file() {
    let folder = Folder::with_files(&[("empty.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>")]);
    for (target, message) in [
        ("--text a漢", "U+6F22"),
        ("--text a --font NoSuchFont", "NoSuchFont"),
        ("--svg empty.svg", "empty.svg"),
        ("--text a --form map --coupling transport", "a map needs the paired one"),
    ] {
        folder.assert_fails(&format!("train field {target} -o a.safetensors"), 2, message);
    }
    assert_eq!(folder.file_names(), ["empty.svg"]);
}

#[test]
fn the_numpy_example_trains_a_field_that_flockfield_can_run() {
    let folder = Folder::empty();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/train_field.py");
    let output = std::process::Command::new(if cfg!(windows) { "python" } else { "python3" })
        .arg(example)
        .arg(folder.path("star.safetensors"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // The star's radius is 1 + 0.3 cos(5 angle).
    let [nearest, farthest] = radius_range(&folder, "star.safetensors");
    assert!((nearest - 0.7).abs() < 0.03, "{nearest} to {farthest}");
    assert!((farthest - 1.3).abs() < 0.03, "{nearest} to {farthest}");
}
