//! Checks that results survive a save and resume, a killed process, a full disk and a lost device.

use std::process::Stdio;
use std::time::Duration;

use flockfield::{Renderer, Scene, Simulation};

use crate::common::{ChildGuard, Folder, Random, gpu, wait_for};

const FLOCK: &str = "world.size = [0.3, 0.2]\nparticles.count = 400\nmotion = { min_speed = 0.1, max_speed = 0.25 }";

#[test]
fn every_kind_of_scene_resumes_to_the_same_bits_without_its_files() {
    let emitters = "emitter = [{ rate = 5000, life = [0.02, 0.2], shape = 'edges' }, { burst = 50, every = 4, follow = 'pointer', inherit = 1 }]
        forces = { curl = 1, wind = [1, 0], wind_period = 0.1 }\ndriver.wander = 0.1";
    for keys in [
        "rule.kind = 'boids'\ncue = [{ step = 3, over = 8, set = { rule.cohesion = 50, particles.count = 300 } }]",
        "rule = { kind = 'life', cores = [[0.2, 0.3], [0.4, 0.5]] }",
        "rule = { kind = 'circles', radius = 0.03 }",
        "rule.kind = 'vicsek'",
        "rule = { kind = 'learned', weights = 'rule-1.safetensors' }\nbeside = { kind = 'tracks', tracks = 'tracks.npy' }",
        "beside = { kind = 'learned', weights = 'rule-1.safetensors' }\nview.colour = 'error'",
        "rule = { kind = 'field', weights = 'field-1.safetensors', steps_per_cycle = 4, dwell_cycles = 1 }",
        "rule = { kind = 'wgsl', file = 'predator.wgsl', types = 2 }\nsliders = { flee = [0, 1], chase = [0, 1], rumour = [0, 1] }",
        &format!("rule.kind = 'none'\n{emitters}"),
        &format!("rule.kind = 'life'\n{emitters}"),
    ] {
        let files = [
            "tests/formats/rule-1.safetensors",
            "tests/formats/field-1.safetensors",
            "tests/formats/tracks.npy",
            "examples/rules/predator.wgsl",
        ];
        let folder = Folder::with_files(&[("scene.toml", &format!("{FLOCK}\n{keys}"))]).copy_from_repo(&files);
        let elsewhere = Folder::empty();
        let mut uninterrupted = Simulation::new(gpu(), &Scene::open(folder.path("scene.toml")).unwrap()).unwrap();
        uninterrupted.run(7).and_then(|()| uninterrupted.save(elsewhere.path("half"))).unwrap();
        // Delete the files of the scene, so that the snapshot must hold everything.
        drop(folder);
        let mut resumed = Simulation::resume(gpu(), elsewhere.path("half")).unwrap();
        let endings = [(&mut uninterrupted, "uninterrupted"), (&mut resumed, "resumed")].map(|(simulation, name)| {
            simulation.run(7).and_then(|()| simulation.save(elsewhere.path(name))).unwrap();
            (elsewhere.read(name), simulation.picture(&mut Renderer::new(gpu(), [48, 32]).unwrap()).unwrap())
        });
        assert!(endings[0] == endings[1], "{keys}");
    }
}

fn assert_kills_leave_whole_files(kills: u32) {
    let folder =
        Folder::with_files(&[("dust.toml", "particles.count = 30000\nrule.kind = 'none'\nmotion.min_speed = 0.1")]);
    let mut random = Random(1);
    folder.run("run dust.toml --steps 1 --save run.flock --state-out state.npy");
    let state = folder.read("state.npy");
    for _ in 0..kills {
        let before = folder.read("run.flock");
        let run = folder
            .command(
                "run --resume run.flock --steps 1e9 --checkpoint run.flock --checkpoint-every 1 --state-out state.npy",
            )
            .spawn();
        let running = ChildGuard(run.unwrap());
        wait_for(|| (folder.read("run.flock") != before).then_some(()));
        std::thread::sleep(Duration::from_secs_f32(0.03 * random.unit()));
        // Dropping the guard kills the process.
        drop(running);
        assert_eq!(Simulation::resume(gpu(), folder.path("run.flock")).unwrap().particles().unwrap().len(), 30_000);
        assert!(folder.read("state.npy") == state);
    }
}

#[test]
fn a_few_kills_leave_no_damaged_file() {
    assert_kills_leave_whole_files(5);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn fifty_kills_leave_no_damaged_file() {
    assert_kills_leave_whole_files(50);
}

/// A limit on the size of files simulates the full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_files_that_were_there() {
    let folder = Folder::with_files(&[
        ("dust.toml", "particles.count = 90000\nrule.kind = 'none'"),
        ("run.flock", "old"),
        ("state.csv", "old"),
    ]);
    let script = format!(
        "trap '' XFSZ; ulimit -f 2000; exec '{}' run dust.toml --steps 1 --save run.flock --state-out state.csv",
        env!("CARGO_BIN_EXE_flockfield")
    );
    let output = std::process::Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.code() == Some(1), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("error: run.flock: "), "{output:?}");
    assert!(folder.file_names() == ["dust.toml", "run.flock", "state.csv"]);
    assert!(folder.read("run.flock") == b"old");
    assert!(folder.read("state.csv") == b"old");
}

#[test]
fn a_headless_run_recovers_from_a_lost_device_with_the_same_bits() {
    let outputs = ["end.flock", "end.png", "tracks.npy", "stats.csv", "video.gif"];
    let run = |lost_at: &str| {
        let folder = Folder::with_files(&[("flock.toml", FLOCK)]);
        let arguments = "run flock.toml --steps 30 --checkpoint-every 10 --every 3 --stats-every 4 --size 48x32 \
            --save end.flock --png end.png --tracks-out tracks.npy --stats-out stats.csv --video video.gif --json";
        let output =
            folder.command(arguments).env("FLOCKFIELD_LOSE_DEVICE", lost_at).stdout(Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        (outputs.map(|name| folder.read(name)), String::from_utf8(output.stderr).unwrap())
    };
    let (uninterrupted, _) = run("");
    let (interrupted, stderr) = run("4,17,30");
    for message in ["Going on from step 0, ", "from step 10, ", "from step 20, 10 steps back"] {
        assert!(stderr.contains(message), "{stderr}");
    }
    for (index, name) in outputs.iter().enumerate() {
        assert!(uninterrupted[index] == interrupted[index], "{name}");
    }
}

#[test]
fn a_particle_that_overflows_is_named_and_the_rows_before_it_are_kept() {
    let folder = Folder::with_files(&[(
        "wild.toml",
        "world.boundary = 'open'\nparticles.count = 9\nrule.kind = 'none'\nmotion = { min_speed = 1, dt = 1e6 }\nforces.drag = 1",
    )]);
    folder.assert_fails(
        "run wild.toml --steps 50 --stats-out stats.csv --stats-every 1 --save end.flock",
        1,
        "particle 0 is no longer finite",
    );
    assert_eq!(folder.file_names(), ["stats.csv", "wild.toml"]);
}

#[cfg(unix)]
#[test]
fn interrupted_training_keeps_the_old_weights_and_leaves_no_temporary_file() {
    let folder = Folder::with_files(&[("w.safetensors", "old")]);
    let mut command = folder.command("train field --text A --steps 1M -o w.safetensors");
    let mut training = ChildGuard(command.stderr(Stdio::null()).spawn().unwrap());
    wait_for(|| (folder.file_names().len() == 2).then_some(()));
    training.interrupt();
    assert_eq!(wait_for(|| training.0.try_wait().unwrap()).code(), Some(1));
    assert!(folder.file_names() == ["w.safetensors"]);
    assert!(folder.read("w.safetensors") == b"old");
}

#[test]
fn no_output_replaces_an_input_or_a_file_of_another_kind() {
    let folder =
        Folder::with_files(&[("flock.toml", FLOCK), ("find-01.toml", "rule.kind = 'life'"), ("dots", "x,y\n1,2\n3,4")]);
    folder.run("run flock.toml --steps 3 --checkpoint run.flock --tracks-out t.npy");
    assert_eq!(folder.run_json("run --resume run.flock --steps 0")["steps"], 3);
    let contents = || folder.file_names().iter().map(|name| folder.read(name)).collect::<Vec<_>>();
    let before = contents();
    for (arguments, message) in [
        ("train rule --tracks t.npy --radius 1 --fps 1 -o t.npy", "t.npy: the command reads this file"),
        ("train rule --scene flock.toml -o flock.toml", "flock.toml: the command reads this file"),
        ("train field --points dots -o dots", "dots: the command reads this file"),
        ("train field --text A -o flock.toml", "would replace a file of another kind"),
        ("run --resume run.flock --trace run.flock", "run.flock: the command reads this file"),
        ("run flocks --save flock.toml", "give it a name that ends in .flock"),
        ("discover find-01.toml --candidates 2 -o .", "find-01.toml: the command reads this file"),
    ] {
        folder.assert_fails(arguments, 2, message);
    }
    assert!(contents() == before);
}

#[test]
fn a_resumed_run_keeps_the_series_of_the_steps_before_it() {
    let [interrupted, whole] = [(); 2].map(|()| Folder::with_files(&[("flock.toml", FLOCK)]));
    let outputs = "--stats-out s.csv --stats-every 2 --tracks-out t.v2.npy --video f.png --size 32x24 --save run.flock";
    interrupted.run(&format!("run flock.toml --steps 2 {outputs}"));
    for part in 1..=2 {
        let earlier = ["s.csv", "t.v2.npy"].map(|name| interrupted.read(name));
        interrupted.run(&format!("run --resume run.flock --steps 2 {outputs}"));
        assert!(
            [format!("s-part{part}.csv"), format!("t.v2-part{part}.npy")].map(|name| interrupted.read(&name))
                == earlier
        );
        assert!(interrupted.read("s.csv") != earlier[0]);
    }
    whole.run(&format!("run flock.toml --steps 6 {outputs}"));
    let pixels = |folder: &Folder, frame| image::load_from_memory(&folder.read(&format!("f-0000{frame}.png"))).unwrap();
    assert!((0..6).all(|frame| pixels(&interrupted, frame) == pixels(&whole, frame)));
    let stderr = whole.run(&format!("run flock.toml --steps 4 {outputs}")).stderr;
    assert!(String::from_utf8(stderr).unwrap().contains("f-00004.png and those after it are from an earlier run"));
}

#[test]
fn likely_mistakes_get_a_warning_or_a_hint() {
    let folder = Folder::with_files(&[
        ("flock.toml", FLOCK),
        ("a.csv", "x,y,vx,yv,type\n100,200,1,1,0"),
        ("b.csv", "x,y\n0.1,0.1"),
    ]);
    let stderr_of = |arguments: &str| String::from_utf8(folder.run(arguments).stderr).unwrap();
    let warnings = stderr_of("run flock.toml --set particles.from=a.csv --steps 0");
    assert!(warnings.contains("a.csv: no column is called vy, so that is zero; passed over: yv"), "{warnings}");
    assert!(warnings.contains("most of its positions lie outside"), "{warnings}");
    assert_eq!(stderr_of("run flock.toml --set particles.from=b.csv --steps 0"), "");

    folder.run("run flock.toml --steps 6 --tracks-out t.npy");
    let train = "train rule --tracks t.npy --radius 0.03 --fps 60 --steps 1 --gate off -o w.safetensors";
    assert!(stderr_of(train).contains("If the world wraps, give --wrap"));
    // One iteration gives a poor fit, and that is the only warning.
    let wrapped = stderr_of(&format!("{train} --wrap 0.3x0.2"));
    assert!(wrapped.starts_with("read 7 frames of 400 tracks in 2D\nwarning: the fit is poor"), "{wrapped}");
    assert_eq!(wrapped.matches("warning").count(), 1, "{wrapped}");
    folder.assert_fails("rnu flock.toml", 2, "did you mean `run`?");
    folder.assert_fails("flock.toml --steps 5", 2, "`flockfield run flock.toml`");
    folder.assert_fails("sweep flock.toml --key seed --values 1,2 -o out", 2, "every sweep varies the seed");
}

/// The process's resident memory in bytes, if the system reports it.
fn resident_bytes() -> Option<u64> {
    let statm = std::fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = statm.split(' ').nth(1)?.parse().ok()?;
    Some(4096 * pages)
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it, by itself"]
fn soak_memory_stays_flat_for_half_a_million_steps() {
    let gpu = flockfield::Gpu::open().unwrap();
    let scene = "world.size = [7.336, 7.336]\nparticles.count = 1e6\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
    let mut flock = Simulation::new(&gpu, &Scene::parse(scene).unwrap()).unwrap();
    let run_and_measure = |_| {
        flock.run(100_000).unwrap();
        let memory = (gpu.memory(), resident_bytes().unwrap());
        println!("step {}: device and host bytes {memory:?}", flock.steps());
        memory
    };
    let memory = [(); 5].map(run_and_measure);
    // The particles are read last, so that this copy does not count in the measured memory.
    let particles = flock.particles().unwrap();
    assert!(particles.iter().map(|particle| particle.id).eq(0..1_000_000));
    assert!(particles.iter().flat_map(|particle| particle.velocity).all(f32::is_finite));
    assert!(memory[4].0 == memory[0].0);
    assert!(memory[4].1 < memory[1].1 + (16 << 20));
}
