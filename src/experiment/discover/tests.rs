use pollster::block_on;

use super::*;
use crate::Simulation;
use crate::testing::gpu;

fn search(scene: &Scene, particles: u32, steps: u64) -> Search {
    Search::new(scene, SearchOptions { candidates: 7, particles, steps, seed: 3 }).unwrap()
}

#[test]
fn a_candidate_in_a_batch_matches_a_separate_run_bit_for_bit() {
    let paired = "world.size = [0.2, 0.1, 0.1]\nparticles.count = 300\nrule = { kind = 'life', radii = [[0.03, 0.02], [0.01, 0.04]] }\nmotion.friction = 0.8";
    for scene in [DEFAULT_SCENE, paired] {
        let search = search(&Scene::parse(scene).unwrap(), 300, 30);
        let matrices: Vec<_> = (0..7).map(|candidate| search.matrix(candidate)).collect();
        let mut batched = search.engine(gpu(), &matrices).unwrap();
        block_on(batched.run(30)).unwrap();
        let slots = block_on(batched.state().read(gpu())).unwrap();
        let summaries = block_on(Summariser::default().read(&batched)).unwrap();
        for world in [0, 3, 6] {
            let mut scene = search.scene.clone();
            scene.set("rule.matrix", matrices[world].clone()).unwrap();
            let mut alone = Simulation::new(gpu(), &scene).unwrap();
            alone.run(30).unwrap();
            assert!(block_on(alone.engine().state().read(gpu())).unwrap() == slots[300 * world..][..300]);
            assert_eq!(alone.summary().unwrap(), summaries[world]);
        }
    }
}

fn score(scene: &Scene) -> f64 {
    let matrix = life_of(scene).unwrap().matrix.clone();
    block_on(search(scene, 2000, 600).measure(
        gpu(),
        &[matrix],
        1,
        &mut ProgressCounter { done: 0, total: 0, on_progress: &mut |_| true },
    ))
    .unwrap()[0]
        .score()
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_gas_and_a_frozen_blob_rank_below_every_preset() {
    let dull = |keys: Vec<(&str, crate::Value)>| {
        let mut scene = Scene::parse(DEFAULT_SCENE).unwrap();
        scene.set_all(keys).unwrap();
        // Rebirth would keep the blob moving.
        scene.set("rebirth.chance", 0).unwrap();
        score(&scene)
    };
    let gas = dull(vec![("rule.matrix", [[0.0]].into())])
        .max(dull(vec![("rule.matrix", [[-0.3]].into()), ("motion.min_speed", 0.2.into())]));
    let blob = dull(vec![
        ("rule.matrix", [[0.3]].into()),
        ("particles.pattern", "disc".into()),
        ("containment.strength", 4.into()),
        ("containment.radius", 0.into()),
    ]);
    let presets: Vec<_> = Scene::built_in_names()
        .map(|name| Scene::built_in(name).unwrap())
        .filter(|scene| life_of(scene).is_some())
        .collect();
    assert!(presets.len() >= 12 && presets.iter().any(|scene| scene.settings().world.axes() == 3));
    println!("gas {gas:.3}, blob {blob:.3}");
    for preset in &presets {
        let preset_score = score(preset);
        println!("{} {preset_score:.3}", preset.origin());
        assert!(
            preset_score > gas && preset_score > blob,
            "{} scores {preset_score}, a gas {gas} and a blob {blob}",
            preset.origin()
        );
    }
}

#[test]
fn the_selection_takes_one_from_each_family_and_prefers_diversity() {
    let candidate = |family, pace, segregation| {
        let traits = Traits([3.0, 20.0, 0.9, pace, 0.8, segregation, 0.0]);
        Candidate::new(family, Matrix { types: 1, entries: vec![0.0] }, traits)
    };
    let all = [candidate(0, 3.0, 0.1), candidate(0, 2.9, 0.9), candidate(1, 2.9, 0.1), candidate(2, 1.0, 0.8)];
    assert_eq!(select_diverse(&all, 5).iter().map(|candidate| candidate.family).collect::<Vec<_>>(), [0, 2, 1]);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_world_that_collapses_later_falls_behind_one_that_lasts() {
    let mut scene = Scene::parse(DEFAULT_SCENE).unwrap();
    assert_eq!(scene.get("rebirth.chance"), Some(&crate::settings::Rebirth::DEFAULT_CHANCE.into()));
    scene.set("rebirth.chance", 0).unwrap();
    let search = search(&scene, 600, 120);
    let matrices = ["beetles", "life"].map(|name| {
        // Both matrices are tiled to six types, because all the worlds of a search have the same number of types.
        let original = life_of(&Scene::built_in(name).unwrap()).unwrap().matrix.clone();
        let entry =
            |index: usize| original.entries[index / 6 % original.types * original.types + index % 6 % original.types];
        Matrix { types: 6, entries: (0..36).map(entry).collect() }
    });
    let traits = block_on(search.measure(
        gpu(),
        &matrices,
        1,
        &mut ProgressCounter { done: 0, total: 0, on_progress: &mut |_| true },
    ))
    .unwrap();
    let mut finalists = [0, 1].map(|index| Candidate::new(index, matrices[index].clone(), traits[index]));
    let early = finalists.each_ref().map(|finalist| finalist.score);
    block_on(search.rescore(
        gpu(),
        &mut finalists,
        &mut ProgressCounter { done: 0, total: 0, on_progress: &mut |_| true },
    ))
    .unwrap();
    let [collapsing, lasting] = finalists.each_ref().map(|finalist| finalist.score);
    assert!(collapsing < early[0] / 3.0 && lasting > early[1] / 2.0, "{early:?} became {collapsing}, {lasting}");
    assert_eq!(select_diverse(&finalists, 1)[0].family, 1);
}
