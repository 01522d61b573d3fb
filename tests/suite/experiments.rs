//! Tests of Discover, sweeps and time series through the command line.

use crate::common::{Folder, parse_csv};

const VICSEK: &str =
    "world.size = [10, 10]\nparticles.count = 400\nmotion.dt = 1\nrule = { kind = 'vicsek', radius = 1, speed = 0.03 }";

#[test]
fn merged_shards_give_the_unsplit_search() {
    let folder = Folder::empty();
    let search = "discover --candidates 7 --particles 300 --steps 30 --keep 3";
    let whole = folder.run_json(&format!("{search} -o whole"));
    for (shard, place) in [("1/3", "a"), ("2/3", "b")] {
        folder.run(&format!("{search} --shard {shard} -o {place}"));
    }
    folder.assert_fails("discover --merge a b -o merged", 2, "the shards hold 4 of 7 jobs");
    folder.run(&format!("{search} --shard 3/3 -o b"));
    folder.assert_fails(
        &format!("{search} --seed 2 --merge a b -o merged"),
        2,
        "differs from the command line in its `seed`",
    );
    folder.run(&format!("{search} --merge a b -o merged"));
    for name in ["find-01.toml", "find-03.toml", "contact-sheet.png"] {
        assert!(folder.read(&format!("whole/{name}")) == folder.read(&format!("merged/{name}")), "{name}");
    }
    assert_eq!(
        folder.run_json(&format!("info {}", whole["finds"][0]["link"].as_str().unwrap())),
        folder.run_json("info whole/find-01.toml")
    );
    folder.assert_fails("discover boids --candidates 5 -o out", 2, "a search needs the rule `life`");
}

#[test]
fn a_sweep_shows_that_noise_lowers_polarisation_and_its_shards_merge() {
    let folder = Folder::with_files(&[("vicsek.toml", VICSEK)]);
    let sweep = "sweep vicsek.toml --set rule.speed=0.3 --key rule.noise --values 0.5:6:2 --seeds 2 --burn-in 200 --steps 50 --stats polarisation,neighbours";
    folder.run(&format!("{sweep} -o whole"));
    let (header, rows) = parse_csv(&folder.read("whole/sweep.csv"));
    assert_eq!(header, "rule.noise,polarisation,polarisation_error,neighbours,neighbours_error");
    assert!(rows[0][1] > 0.8, "{rows:?}");
    assert!(rows[1][1] < 0.15, "{rows:?}");
    assert!(rows[1][2] > 0.0, "{rows:?}");
    for shard in 0..2 {
        folder.run(&format!("{sweep} --shard {shard}/2 -o parts"));
    }
    folder.run("sweep --merge parts -o merged");
    for name in ["sweep.csv", "runs.csv", "sweep.png"] {
        assert!(folder.read(&format!("whole/{name}")) == folder.read(&format!("merged/{name}")), "{name}");
    }
    folder.assert_fails("sweep vicsek.toml --key rule.nois --values 1,2 -o out", 2, "did you mean `rule.noise`");
    folder.assert_fails("sweep vicsek.toml --key rule.noise --values 1,-2 -o out", 2, "must be from 0");
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_sweep_reproduces_vicseks_transition() {
    let report = Folder::with_files(&[("vicsek.toml", VICSEK)]).run_json(
        "sweep vicsek.toml --key rule.noise --values 1,2,3,5 --seeds 5 --burn-in 1000 --steps 4000 --every 20 -o out",
    );
    for (point, expected) in report["points"].as_array().unwrap().iter().zip([0.94, 0.79, 0.55, 0.065]) {
        println!("{point}");
        assert!((point["polarisation"]["mean"].as_f64().unwrap() - expected).abs() <= 0.04, "{point}");
    }
}

#[test]
fn a_run_writes_its_statistics_as_a_time_series() {
    let folder = Folder::with_files(&[("vicsek.toml", VICSEK)]);
    let report = folder.run_json("run vicsek.toml --steps 20 --stats-out stats.csv --stats-every 5");
    let (header, rows) = parse_csv(&folder.read("stats.csv"));
    assert!(rows.iter().map(|row| row[0]).eq([0.0, 5.0, 10.0, 15.0, 20.0]));
    for (name, value) in header.split(',').zip(&rows[4]).skip(2) {
        assert_eq!(report[name].as_f64().unwrap() as f32, *value as f32, "{name}");
    }
}
