//! Tests of the command line: its outputs, its errors and its exit status.

use crate::common::{Folder, gpu, parse_csv};

const FLOCK: &str = "world.size = [0.4, 0.3]\nparticles.count = 500\nmotion = { min_speed = 0.1, max_speed = 0.25 }
    [[cue]]\nstep = 4\nset = { \"rule.cohesion\" = 40.0 }";

fn flock_folder() -> Folder {
    Folder::with_files(&[("flock.toml", FLOCK)])
}

/// Returns the shape and the values of a float32 npy file.
fn parse_npy(bytes: &[u8]) -> (Vec<u64>, Vec<f32>) {
    let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
    let header = str::from_utf8(header).unwrap();
    assert!(bytes.starts_with(b"\x93NUMPY\x01"));
    assert!(header.starts_with("{'descr': '<f4', 'fortran_order': False"));
    let sides = header.split(['(', ')']).nth(1).unwrap().split(',').filter_map(|side| side.trim().parse().ok());
    (sides.collect(), bytemuck::pod_collect_to_vec(data))
}

#[test]
fn json_and_the_trace_time_every_pass() {
    let folder = flock_folder();
    let report = folder.run_json("run flock.toml --steps 10 --trace trace.json");
    assert_eq!(report["particles"], 500);
    assert_eq!(report["steps"], 10);
    assert_eq!(report["adapter"], gpu().name());
    for (key, range) in [("neighbours", 10.0..20.0), ("mean_speed", 0.099..0.251), ("polarisation", 0.0..1.0)] {
        assert!(range.contains(&report[key].as_f64().unwrap()), "{report}");
    }
    let passes = report["passes_ms"].as_object().unwrap();
    assert!(passes.keys().eq(["hash", "ranges", "sort", "force"]));
    assert!(passes.values().all(|ms| ms.as_f64().unwrap() > 0.0));

    let trace: serde_json::Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let spans: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    assert!(spans.iter().map(|span| span["name"].as_str().unwrap()).eq(passes.keys().cycle().take(40)));
    // After the first step, the force pass does the work of the hash pass.
    assert!(spans.iter().skip(4).all(|span| (span["name"] == "hash") == (span["dur"] == 0.0)));
    assert!(spans.is_sorted_by_key(|span| span["ts"].as_f64().unwrap()));
}

#[test]
fn states_round_trip_through_csv_and_npy() {
    let folder = Folder::with_files(&[
        ("flock.toml", FLOCK),
        ("sub/again.toml", "world.size = [0.4, 0.3]\nparticles.from = '../a.csv'"),
    ]);
    folder.run("run flock.toml --steps 5 --state-out a.csv");
    folder.run("run sub/again.toml --steps 0 --state-out b.npy");
    folder.run("run flock.toml --set particles.from=b.npy --steps 0 --state-out c.csv");
    assert_eq!(folder.read("a.csv"), folder.read("c.csv"));
    let (header, rows) = parse_csv(&folder.read("a.csv"));
    let (shape, floats) = parse_npy(&folder.read("b.npy"));
    assert_eq!(&*header, "id,x,y,vx,vy,type");
    assert_eq!(shape, vec![500, 5]);
    assert!(rows.iter().flat_map(|row| &row[1..]).map(|&number| number as f32).eq(floats));
}

#[test]
fn tracks_begin_with_the_initial_state_and_are_nan_where_a_particle_is_absent() {
    let folder =
        Folder::with_files(&[("grow.toml", &format!("{FLOCK}\n[[cue]]\nstep = 5\nset.particles.count = 600"))]);
    folder.run("run grow.toml --steps 0 --state-out first.npy");
    folder.run("run grow.toml --steps 9 --tracks-out tracks.npy --every 3 --state-out last.npy");
    let positions =
        |name| parse_npy(&folder.read(name)).1.chunks(5).flat_map(|row| [row[0], row[1]]).collect::<Vec<_>>();
    let (shape, tracks) = parse_npy(&folder.read("tracks.npy"));
    assert_eq!(shape, [4, 600, 2]);
    assert_eq!(&tracks[..1000], &positions("first.npy")[..]);
    assert_eq!(&tracks[3600..], &positions("last.npy")[..]);
    assert!(tracks[2200..2400].iter().all(|x| x.is_nan()));
    assert!(tracks[2400..].iter().all(|x| x.is_finite()));
}

#[test]
fn a_resumed_run_ends_on_the_same_bytes() {
    let folder = flock_folder();
    let set = "--set rule.cohesion=30 --set seed=9";
    folder.run(&format!("run flock.toml {set} --steps 20 --state-out whole.csv"));
    folder.run(&format!("run flock.toml {set} --steps 8 --save half"));
    assert_eq!(folder.run_json("run --resume half --steps 12 --state-out alone.csv")["steps"], 20);
    folder.run(&format!("run flock.toml {set} --resume half --steps 12 --state-out repeated.csv"));
    folder.run("run --resume half --set rule.alignment=1 --steps 12 --state-out changed.csv");
    assert!(["alone.csv", "repeated.csv"].iter().all(|name| folder.read(name) == folder.read("whole.csv")));
    assert!(folder.read("changed.csv") != folder.read("whole.csv"));
}

#[test]
fn a_cue_takes_effect_after_its_step() {
    let folder = Folder::with_files(&[("cued.toml", FLOCK), ("plain.toml", FLOCK.split("[[cue]]").next().unwrap())]);
    // The cue has `step = 4`, so the fifth step is the first that differs.
    let same = [4, 5].map(|steps| {
        folder.run(&format!("run cued.toml --steps {steps} --state-out cued.csv"));
        folder.run(&format!("run plain.toml --steps {steps} --state-out plain.csv"));
        folder.read("cued.csv") == folder.read("plain.csv")
    });
    assert_eq!(same, [true, false]);
}

#[test]
fn only_a_built_in_scene_with_no_count_is_reduced_and_only_on_a_software_adapter() {
    let folder = Folder::empty();
    let output = folder.run("run boids --steps 0 --json");
    let bare: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(bare["particles"], if gpu().is_software() { 40_000 } else { 1_000_000 });
    assert_eq!(String::from_utf8_lossy(&output.stderr).contains("scaled down"), gpu().is_software());
    assert!((bare["neighbours"].as_f64().unwrap() - 59.2).abs() < 0.5, "{bare}");
    assert_eq!(folder.run_json("run boids --steps 0 --set particles.count=50000")["particles"], 50_000);
}

#[test]
fn bad_input_exits_with_2_says_why_and_writes_nothing() {
    let folder =
        Folder::with_files(&[("flock.toml", FLOCK), ("bad.toml", "[rule]\nradus = 1"), ("bad.csv", "x,y\n1,two")]);
    for (arguments, message) in [
        ("run biods", "did you mean `boids`?"),
        ("run gone.toml", "gone.toml: cannot be read"),
        ("run bad.toml", "bad.toml:2:1: `rule.radus` is not a key; did you mean `rule.radius`?"),
        ("run flock.toml --set motion.frction=1", "--set motion.frction=1: `motion.frction` is not a key"),
        ("run flock.toml --set motion.friction=2", "the nearest allowed is 1"),
        ("run flock.toml --set seed", "KEY=VALUE"),
        ("run flock.toml --set particles.from=bad.csv", "bad.csv:2: `y` is `two`"),
        ("run flock.toml --set particles.count=1e9", "the most is"),
        ("run flock.toml --steps -1", "whole number"),
        ("run flock.toml --size 0x9", "WIDTHxHEIGHT"),
        ("run flock.toml --state-out s.txt", "must end in .csv or .npy"),
        ("run flock.toml --save s --png no/such.png --steps 1e9", "no/such.png: cannot be written"),
        ("run flock.toml --save a.csv --state-out ./a.csv", "two outputs"),
        ("run --resume flock.toml", "not a flockfield snapshot"),
        ("run", "<SCENE>"),
        ("biods", "did you mean `boids`?"),
        ("bench boyds", "boids"),
    ] {
        folder.assert_fails(arguments, 2, message);
    }
    assert_eq!(folder.file_names(), ["bad.csv", "bad.toml", "flock.toml"]);
}

#[test]
fn with_no_adapter_it_exits_with_1_and_says_what_to_install() {
    let output = flock_folder().command("run flock.toml").env("WGPU_BACKEND", "gl").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("mesa-vulkan-drivers"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_valid_outputs() {
    let folder = flock_folder();
    let mut child = crate::common::ChildGuard(
        folder.command("run flock.toml --steps 1e9 --tracks-out t.npy --every 2 --save s").spawn().unwrap(),
    );
    let writing = || folder.file_names().iter().any(|name| folder.path(name).metadata().unwrap().len() > 10_000);
    while !writing() {
        assert!(child.0.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    child.interrupt();
    assert_eq!(child.0.wait().unwrap().code(), Some(1));
    let steps = folder.run_json("run --resume s --steps 0")["steps"].as_u64().unwrap();
    assert_eq!(parse_npy(&folder.read("t.npy")).0, [steps / 2 + 1, 500, 2]);
    assert_eq!(folder.file_names(), ["flock.toml", "s", "t.npy"]);
}

#[test]
fn benchmarks_run_the_standard_workloads_and_check_their_results() {
    let folder = Folder::empty();
    for workload in ["boids", "life", "circles"] {
        let report = folder.run_json(&format!("bench {workload} --particles 12000 --steps 2"));
        let number = |key: &str| report[key].as_f64().unwrap();
        assert!(number("ms_per_step") > 0.0, "{report}");
        assert!(number("velocity_error") < 1e-4, "{report}");
        assert!(number("checked") > 1000.0, "{report}");
        assert!(workload == "circles" || (number("neighbours_first") - 57.033).abs() < 1e-3, "{report}");
    }
    assert_eq!(folder.run_json("bench sort --particles 5000 --steps 2")["checked"], 5000);
}

#[test]
fn info_lists_the_adapter_the_scenes_and_a_scenes_keys() {
    let folder = flock_folder();
    let info = folder.run_json("info");
    let adapters = info["adapters"].as_array().unwrap();
    assert!(adapters.iter().any(|adapter| adapter["in_use"] == true && adapter["name"] == gpu().name()));
    assert_eq!(info["scenes"][0]["particles"], 1_000_000);
    assert_eq!(folder.run_json("info flock.toml")["rule.alignment"], 12);
}
