//! Tests of links, and of the save files of Tom Mohr's app.

use std::io::Write;

use base64::Engine;
use flockfield::{Scene, Simulation};

use crate::common::{Folder, gpu, parse_csv};

#[test]
fn a_link_gives_the_same_bits_at_the_start_and_after_100_steps() {
    let folder = Folder::empty();
    let scene = "worms --set particles.count=500 --set world.size=0.4,0.3 --set seed=9 --set rule.strength=1/3 --set motion.friction=0.9";
    let link = String::from_utf8(folder.run(&format!("share {scene}")).stdout).unwrap();
    assert!(link.len() < 180, "{link}");
    for steps in [0, 100] {
        for (scene, name) in
            [(scene, "own"), (&link, "bare"), (&format!("https://example.org/play/?a=1#{link}"), "url")]
        {
            folder.run(&format!("run {scene} --steps {steps} --state-out {name}.csv"));
        }
        assert!(folder.read("own.csv") == folder.read("bare.csv"));
        assert!(folder.read("own.csv") == folder.read("url.csv"));
    }
}

#[test]
fn every_built_in_scene_round_trips_through_a_link() {
    for scene in Scene::built_in_names().map(|name| Scene::built_in(name).unwrap()) {
        let mut shared = Scene::from_link_with_code(&scene.link().unwrap()).unwrap();
        shared.set("about", scene.get("about").unwrap().clone()).unwrap();
        assert_eq!(shared, scene);
    }
}

/// Builds a link around any TOML, without the checks that flockfield makes when it writes one.
fn unchecked_link(toml: &str) -> String {
    // The length is a varint of four bytes.
    let length =
        [0, 7, 14].map(|shift| (toml.len() >> shift) as u8 | 128).into_iter().chain([(toml.len() >> 21) as u8]);
    let mut deflater = flate2::write::DeflateEncoder::new(vec![1], flate2::Compression::fast());
    deflater.write_all(&[255].into_iter().chain(length).chain(toml.bytes()).collect::<Vec<_>>()).unwrap();
    let mut bytes = deflater.finish().unwrap();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    format!("ff1-{}", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes))
}

#[test]
fn no_link_is_made_or_opened_that_holds_shader_code_or_a_file() {
    assert_eq!(
        Scene::from_link(&unchecked_link("particles.count = 7")).unwrap().get("particles.count"),
        Some(&7.into())
    );
    for (toml, message) in [
        ("rule = { kind = 'field', font = 'fonts/mine' }", "cannot hold the file fonts/mine"),
        ("rule = { kind = 'field', font = 'mine.woff' }", "cannot hold the file mine.woff"),
        ("cue = [{ step = 1, set = { beside.weights = 'w' } }]", "cannot hold the file w"),
        (&format!("name = '{}'", "a".repeat(3 << 20)), "a link holds at most 2 MiB"),
    ] {
        for error in [
            Scene::parse(&format!("seed = 1\n{toml}")).unwrap().link().unwrap_err(),
            Scene::from_link(&unchecked_link(toml)).unwrap_err(),
        ] {
            assert!(error.is_bad_input(), "{error}");
            assert!(error.to_string().contains(message), "{error}");
        }
    }
}

#[test]
fn a_damaged_link_is_refused_with_the_reason() {
    let link = Scene::built_in("worms").unwrap().link().unwrap();
    for at in 4..link.len() {
        let other = if link.as_bytes()[at] == b'A' { "B" } else { "A" };
        for damaged in [[&link[..at], other, &link[at + 1..]].concat(), link[..at].to_owned()] {
            assert!(
                Scene::from_link(&damaged).unwrap_err().to_string().contains("its checksum does not match"),
                "{damaged}"
            );
        }
    }
    let folder = Folder::with_files(&[("s.csv", "x,y\n1,1")]);
    folder.assert_fails(&format!("run {}", link.replacen("ff1", "ff2", 1)), 2, "it has version 2");
    folder.assert_fails(&format!("info {link})"), 2, "is ')', which no link has");
    folder.assert_fails("run https://example.org/", 2, "a link starts with `ff1-`");
    folder.assert_fails("share boids --set particles.from=s.csv", 2, "a link cannot hold the file s.csv");
}

/// One step of Tom Mohr's app, on rows of id, x, y, vx, vy and type.
fn mohr_step(rows: &[Vec<f64>], matrix: [[f64; 2]; 2], [radius, friction, force]: [f64; 3]) -> Vec<[f64; 4]> {
    let step = |me: &Vec<f64>| {
        let mut v = [me[3], me[4]].map(|v| v * friction.powf(60.0 * 0.02));
        for other in rows {
            let d = [1, 2].map(|axis| (other[axis] - me[axis] + 1.5) % 1.0 - 0.5);
            let r = d[0].hypot(d[1]);
            let m = matrix[me[5] as usize][other[5] as usize];
            let f = if r / radius < 0.3 {
                r / radius / 0.3 - 1.0
            } else {
                m * (1.0 - (1.3 - 2.0 * r / radius).abs() / 0.7)
            };
            if r > 1e-9 && r < radius {
                v = [0, 1].map(|axis| v[axis] + radius * force * 0.02 * f * d[axis] / r);
            }
        }
        [(me[1] + v[0] * 0.02).rem_euclid(1.0), (me[2] + v[1] * 0.02).rem_euclid(1.0), v[0], v[1]]
    };
    rows.iter().map(step).collect()
}

#[test]
fn a_mohr_save_steps_as_it_does_in_the_original_app() {
    let folder = Folder::empty().copy_from_repo(&["tests/formats/mohr.zip"]);
    for steps in [0, 1] {
        folder.run(&format!("run mohr.zip --steps {steps} --state-out {steps}.csv"));
    }
    let before = parse_csv(&folder.read("0.csv")).1;
    let after = parse_csv(&folder.read("1.csv")).1;
    assert_eq!(before[1], [1.0, 0.02, 0.52, 0.0, 0.01, 1.0]);
    for (found, expected) in after.iter().zip(mohr_step(&before, [[0.5, -0.8], [0.25, 1.0]], [0.06, 0.85, 1.5])) {
        assert!(
            found[1..].iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6),
            "{found:?} {expected:?}"
        );
    }
}

#[test]
fn a_scene_written_as_a_mohr_save_is_rescaled_and_steps_the_same() {
    let folder = Folder::with_files(&[(
        "life.toml",
        "world.size = [0.5, 0.5]\nparticles.count = 900\nrule.kind = 'life'\nmotion.friction = 0.8",
    )]);
    folder.run("run life.toml --steps 5 --state-out save.zip --save run.flock");
    let step_once = |mut simulation: Simulation| {
        simulation.run(1).unwrap();
        simulation.particles().unwrap()
    };
    let original = step_once(Simulation::resume(gpu(), folder.path("run.flock")).unwrap());
    let converted = step_once(Simulation::new(gpu(), &Scene::open(folder.path("save.zip")).unwrap()).unwrap());
    // The saved world is twice as wide and has a time step of 0.02, so compare the distances moved in one step.
    for (original, converted) in original.iter().zip(converted) {
        assert!(
            (0..2).all(|axis| (2.0 * original.velocity[axis] / 60.0 - converted.velocity[axis] * 0.02).abs() < 1e-7)
        );
        assert!(original.species == converted.species);
    }
    folder.assert_fails("run life.toml --set world.size=1,2 --state-out other.zip", 2, "needs a flat, square world");
    let stderr = folder.run("run life.toml --set motion.max_speed=1 --steps 0 --state-out other.zip").stderr;
    assert!(String::from_utf8_lossy(&stderr).contains("does not support `motion.max_speed`"));
}
