//! Tests of the rule `grow` and of the command `train grow`.

use flockfield::{Scene, Simulation};

use crate::common::{Folder, gpu, parse_csv};

#[test]
fn trained_weights_run_as_one_organism_and_resume() {
    let folder = Folder::with_files(&[("one.toml", "rule = { kind = 'grow', weights = 'o.safetensors' }")]);
    let train = "train grow --text O --particles 32 --hidden 8 --steps 6 -o o.safetensors";
    let report = folder.run_json(train);
    assert!(["step_128", "step_1024", "healed"].iter().all(|step| report[step]["psnr"].is_f64()));
    assert_eq!(
        folder.run_json("run grow --set rule.weights=o.safetensors --steps 3 --save half.flock")["particles"],
        32
    );
    folder.run("run --resume half.flock --steps 3 --state-out resumed.csv");
    folder.run("run one.toml --steps 6 --state-out whole.csv");
    assert_eq!(folder.read("resumed.csv"), folder.read("whole.csv"));
    let (header, rows) = parse_csv(&folder.read("whole.csv"));
    for name in ["red", "green", "blue"] {
        let column = header.split(',').position(|found| found == name).unwrap();
        assert!(rows.iter().all(|row| (0.0..=1.0).contains(&row[column])));
    }

    folder.assert_fails(&train.replace("32", "40"), 2, "--particles: it must be a multiple of 32");
    folder.assert_fails("run word --set rule.weights=o.safetensors", 2, "of the kind `grow`, not `field`");
    folder.assert_fails("run one.toml --set world.size=[3,3,3]", 2, "must have 2 axes");
}

/// The share of the particles whose strongest channel is green, and the organism's width over its height.
fn green_and_aspect(run: &Simulation) -> (f64, f32) {
    let (particles, attributes) = run.state().unwrap();
    let is_green = |&index: &usize| {
        [0, 2].iter().all(|&other| attributes[1].values[index] > attributes[other].values[index] + 0.1)
    };
    let side = |axis: usize| {
        let mut places: Vec<_> = particles.iter().map(|particle| particle.position[axis]).collect();
        places.sort_by(f32::total_cmp);
        places[places.len() * 98 / 100] - places[places.len() / 50]
    };
    ((0..particles.len()).filter(is_green).count() as f64 / particles.len() as f64, side(0) / side(1))
}

#[test]
fn a_wide_fish_grows_again_as_a_tall_flower_with_a_green_stem() {
    let mut run = Simulation::new(gpu(), &Scene::built_in("grow").unwrap()).unwrap();
    run.run(40).unwrap();
    let fish = green_and_aspect(&run);
    run.set("rule.gather", 1).unwrap();
    run.run(30).unwrap();
    run.set("rule.gather", 0).unwrap();
    run.set("rule.weights", "built-in:flower.safetensors").unwrap();
    run.run(50).unwrap();
    let flower = green_and_aspect(&run);
    assert!(fish.0 < 0.01 && fish.1 > 1.3 && flower.0 > 0.1 && flower.1 < 0.9, "{fish:?} {flower:?}");
}

#[test]
fn particles_make_as_many_seeds_as_the_world_has_room_for() {
    let one = Simulation::new(gpu(), &Scene::built_in("grow").unwrap()).unwrap().slot_count();
    for (size, organisms, seeds) in [("[2.5, 2.5]", 3, 1), ("[5, 5]", 3, 3), ("[5, 5]", 9, 4), ("[50, 50]", 1, 1)] {
        let keys = format!("world.size = {size}\nparticles.count = {}", organisms * one);
        let scene = Scene::parse(&format!("{keys}\nrule = {{ kind = 'grow', weights = 'built-in:fish.safetensors' }}"));
        let mut centres: Vec<[f32; 3]> = Vec::new();
        for particle in Simulation::new(gpu(), &scene.unwrap()).unwrap().particles().unwrap() {
            let [x, y, _] = particle.position;
            if centres.iter().all(|centre| (centre[0] - x).hypot(centre[1] - y) > 0.41) {
                centres.push(particle.position);
            }
        }
        assert_eq!(centres.len(), seeds, "{keys}");
    }
}

#[test]
fn a_reduced_garden_has_room_for_its_organisms() {
    for (count, plots) in [(500, 1.0), (2048, 2.0), (40_000, 39.0)] {
        let garden = Scene::built_in("garden").unwrap().reduced(count).unwrap();
        let found: f64 = garden.settings().world.size.iter().map(|side| (side / 2.5).floor()).product();
        assert!((plots..=plots * 1.5).contains(&found), "{found} for {count}");
    }
}
