use super::*;

const CLUMPING: &str = "world.size = [0.4, 0.25]\nparticles.count = 600\nmotion = { max_speed = 0.5, friction = 0.85 }
    rule = { kind = 'life', radius = 0.05, strength = 7, matrix = [[0.8, 0.3], [-0.2, 0.7]] }";

/// Runs one step, and returns the ids of the particles that moved farther than their speed allows.
fn reborn_in_a_step(simulation: &mut Simulation) -> Vec<u32> {
    let before = simulation.particles().unwrap();
    let world = simulation.engine().setup().world;
    simulation.run(1).unwrap();
    let jumped = |(old, new): &(&Particle, Particle)| {
        reference::offset(&world, reference::position(old), reference::position(new)).length() > 0.6 / 60.0
    };
    before.iter().zip(simulation.particles().unwrap()).filter(jumped).map(|(old, _)| old.id).collect()
}

#[test]
fn rebirth_matches_the_cpu_under_every_rule_and_across_the_seam() {
    let folder = tempfile::tempdir().unwrap();
    for (axes, size) in [(2, "[0.2, 0.13]"), (3, "[0.11, 0.09, 0.1]")] {
        for rule in rules(folder.path(), axes) {
            let mut simulation = simulation(&format!(
                "world = {{ size = {size}, boundary = 'wrap' }}\nparticles.count = 400\n{rule}
                 motion = {{ min_speed = 0.02, max_speed = 0.3 }}\nrebirth = {{ chance = 0.2, neighbours = 40 }}"
            ));
            assert_step_matches_reference(&mut simulation);
            assert_step_matches_reference(&mut simulation);
        }
    }
}

#[test]
fn the_chance_goes_with_the_square_of_the_neighbours_and_is_off_by_default() {
    assert_eq!(reborn_in_a_step(&mut simulation(CLUMPING)), [0; 0]);
    // Each particle has about 46 neighbours at first.
    for (neighbours, expected) in [(46, 55..95), (92, 8..32)] {
        let mut simulation =
            simulation(&format!("{CLUMPING}\nrebirth = {{ chance = 0.125, neighbours = {neighbours} }}"));
        let reborn = reborn_in_a_step(&mut simulation);
        assert!(expected.contains(&reborn.len()), "{} with {neighbours}", reborn.len());
        let particles = simulation.particles().unwrap();
        assert!(reborn.iter().all(|&id| particles[id as usize].velocity == [0.0; 3]));
    }
}

#[test]
fn rebirth_keeps_clusters_from_growing() {
    let [collapsed, alive] = [0.0, 0.01].map(|chance| {
        let mut simulation = simulation(&format!("{CLUMPING}\nrebirth = {{ chance = {chance}, neighbours = 100 }}"));
        simulation.run(900).and_then(|()| simulation.summary()).unwrap().neighbours
    });
    assert!(alive < 0.7 * collapsed, "{alive} neighbours with it, and {collapsed} without");
}

#[test]
fn reborn_particles_fade_in_and_a_snapshot_keeps_the_fade() {
    let light = |simulation: &Simulation| {
        let picture = simulation.picture(&mut Renderer::new(gpu(), [96, 96]).unwrap()).unwrap();
        picture.pixels().iter().map(|pixel| u32::from(pixel[1])).sum::<u32>()
    };
    let mut dust = simulation(
        "rule.kind = 'none'\nparticles.count = 300\nrebirth.chance = 1
         view = { fade_in = 10, background = '#000', bloom = 0, size = 3 }",
    );
    let full = light(&dust);
    dust.run(1).unwrap();
    assert_eq!(light(&dust), 0);
    dust.set("rebirth.chance", 1e-30).unwrap();
    dust.run(5).unwrap();
    assert!((full / 20..3 * full / 4).contains(&light(&dust)), "{} of {full}", light(&dust));

    let folder = tempfile::tempdir().unwrap();
    dust.save(folder.path().join("dust.flock")).unwrap();
    assert_eq!(light(&Simulation::resume(gpu(), folder.path().join("dust.flock")).unwrap()), light(&dust));
    dust.run(5).unwrap();
    assert!(light(&dust).abs_diff(full) < full / 10);
}
