//! Obstacles: no particle is inside one after a step, and flocks steer round them.

use flockfield::{Particle, Pointer, Renderer, Scene, Simulation};
use glam::Vec3;

use crate::common::{gpu, simulation};

fn positions(simulation: &Simulation) -> Vec<Vec3> {
    simulation.particles().unwrap().iter().map(|particle| particle.position.into()).collect()
}

#[test]
fn no_particle_is_inside_under_any_rule_at_any_speed() {
    let rules = [
        "motion = { min_speed = 0.1, max_speed = 0.25 }",
        "motion.min_speed = 70\nrule.kind = 'none'\nworld.boundary = 'bounce'",
        "rule.kind = 'life'\nrebirth = { chance = 0.2, neighbours = 1 }\nworld.boundary = 'clamp'",
        "rule.kind = 'none'\nemitter = [{ rate = 3000, speed = [0, 9] }]",
    ];
    for (rule, axes) in rules.into_iter().flat_map(|rule| [(rule, 2), (rule, 3)]) {
        let point = |x: f32, y: f32| format!("{:?}", &[x, y, 0.5][..axes]);
        // The box overlaps the circle, and reaches the world's edge.
        let obstacles = format!(
            "[[obstacle]]\nshape = 'circle'\ncentre = {}\nradius = 0.2\n[[obstacle]]\nshape = 'box'\ncentre = {}\nsize = {}",
            point(0.5, 0.5),
            point(0.8, 0.5),
            point(0.4, 0.1)
        );
        let mut run =
            simulation(&format!("world.size = {:?}\nparticles.count = 600\n{rule}\n{obstacles}", vec![1; axes]));
        let middle = Vec3::new(0.5, 0.5, if axes == 3 { 0.5 } else { 0.0 });
        for _ in 0..12 {
            run.run(1).unwrap();
            for position in positions(&run) {
                let in_box = (position - middle.with_x(0.8)).abs().cmplt(Vec3::new(0.2, 0.05, 0.25)).all();
                assert!(position.distance(middle) >= 0.2 && !in_box, "{position} under {rule}");
            }
        }
    }
}

#[test]
fn a_fast_particle_rebounds_from_a_thin_wall_or_slides_along_it() {
    for (bounce, expected) in [(1.0, [-30.0, 6.0, 0.0]), (0.0, [0.0, 6.0, 0.0])] {
        let scene =
            format!("rule.kind = 'none'\nobstacle = [{{ shape = 'box', size = [0.02, 1.5], bounce = {bounce} }}]");
        let mut bullet = Particle::new(0, [0.8, 1.0, 0.0]);
        bullet.velocity = [30.0, 6.0, 0.0];
        let mut run = Simulation::with_particles(gpu(), &Scene::parse(&scene).unwrap(), &[bullet]).unwrap();
        run.run(1).unwrap();
        let after = run.particles().unwrap()[0];
        assert_eq!(after.velocity, expected);
        assert!(after.position[0] <= 0.99 && (after.position[1] - 1.1).abs() < 1e-4, "{after:?}");
    }
}

#[test]
fn a_boid_turns_before_it_would_hit() {
    let scene = Scene::parse("motion = { min_speed = 0.25, max_speed = 0.25 }\nobstacle = [{ radius = 0.3 }]").unwrap();
    let mut boid = Particle::new(0, [0.4, 1.0, 0.0]);
    boid.velocity = [0.25, 0.0, 0.0];
    let mut run = Simulation::with_particles(gpu(), &scene, &[boid]).unwrap();
    for _ in 0..150 {
        run.run(1).unwrap();
        let now = run.particles().unwrap()[0];
        let clearance = Vec3::from(now.position).distance(Vec3::new(1.0, 1.0, 0.0)) - 0.3;
        let turn = Vec3::from(now.velocity).angle_between(boid.velocity.into());
        assert!(clearance > 0.005 && turn < 0.15, "{clearance}, {turn}");
        boid = now;
    }
    assert!((boid.position[1] - 1.0).abs() > 0.25, "{boid:?}");
}

#[test]
fn letters_are_solid_where_they_are_drawn() {
    let view = "view = { size = 0.01, bloom = 0, background = '#000' }";
    let letters = "obstacle = [{ text = 'B8', size = [1.6, 1.6], opacity = 1, colour = '#f00' }]";
    let mut run =
        simulation(&format!("rule.kind = 'none'\nmotion.min_speed = 3\nparticles.count = 3000\n{view}\n{letters}"));
    run.run(10).unwrap();
    let picture = run.picture(&mut Renderer::new(gpu(), [200; 2]).unwrap()).unwrap();
    let is_red = |pixel: &[u8; 4]| pixel[0] == 255;
    assert!((5000..12_000).contains(&picture.pixels().iter().filter(|pixel| is_red(pixel)).count()));
    // A particle may be anywhere in a pixel, so only those with red on every side are surely inside.
    let pixel = |position: Vec3| {
        picture.pixels()[((2.0 - position.y) * 100.0) as usize % 200 * 200 + (position.x * 100.0) as usize % 200]
    };
    let is_inside = |position: Vec3| {
        [Vec3::X, Vec3::Y, -Vec3::X, -Vec3::Y].iter().all(|&side| is_red(&pixel(position + 0.005 * side)))
    };
    assert!(!positions(&run).into_iter().any(is_inside));
}

#[test]
fn a_cue_or_the_pointer_moves_an_obstacle() {
    let keys = "rule.kind = 'none'\nparticles.count = 2000\nobstacle = [{ radius = 0.3, follow = true }]";
    let mut run = simulation(&format!("{keys}\ncue = [{{ step = 1, set = {{ 'obstacle.1.centre' = [0.5, 0.5] }} }}]"));
    let is_clear = |run: &Simulation, centre: [f32; 3]| {
        positions(run).iter().all(|position| position.distance(centre.into()) >= 0.3)
    };
    assert!(is_clear(&run, [1.0, 1.0, 0.0]) && !is_clear(&run, [0.5, 0.5, 0.0]));
    run.run(1).unwrap();
    assert!(is_clear(&run, [0.5, 0.5, 0.0]) && !is_clear(&run, [1.5, 1.5, 0.0]));
    let point = |recorder: &mut flockfield::Recorder<'_>| {
        run.set_pointer(recorder, Some(Pointer::at([1.5, 1.5, 0.0])));
        run.record(recorder, 1)
    };
    gpu().submit(point).unwrap();
    assert!(is_clear(&run, [1.5, 1.5, 0.0]));
}
