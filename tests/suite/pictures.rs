//! Checks the pixels that the renderer draws.

use flockfield::{Particle, Picture, Renderer, Scene, Simulation};

use crate::common::{gpu, simulation};

/// White ink on black, so that a pixel's brightness equals its coverage.
const INK: &str = "view.blend = 'ink'\nview.background = '#000000'\nview.palette = 'white'\nrule.kind = 'none'";

fn simulation_with(scene: &str, particles: &[Particle]) -> Simulation {
    Simulation::with_particles(gpu(), &Scene::parse(scene).unwrap(), particles).unwrap()
}

fn particles_at(positions: &[[f32; 3]]) -> Vec<Particle> {
    positions.iter().zip(0..).map(|(&position, id)| Particle::new(id, position)).collect()
}

fn draw(simulation: &Simulation, size: [u32; 2]) -> Picture {
    simulation.picture(&mut Renderer::new(gpu(), size).unwrap()).unwrap()
}

fn pixel(picture: &Picture, [x, y]: [usize; 2]) -> [u8; 4] {
    picture.pixels()[y * picture.size()[0] as usize + x]
}

/// The covered area within `reach` pixels of a point, and the centre of that area.
fn coverage_near(picture: &Picture, [x, y]: [f64; 2], reach: f64) -> (f64, [f64; 2]) {
    let width = picture.size()[0] as usize;
    let mut area = 0.0;
    let mut weighted_x = 0.0;
    let mut weighted_y = 0.0;
    for (index, pixel) in picture.pixels().iter().enumerate() {
        let px = (index % width) as f64 + 0.5;
        let py = (index / width) as f64 + 0.5;
        let cover = f64::from(pixel[1]) / 255.0;
        if (px - x).hypot(py - y) <= reach {
            area += cover;
            weighted_x += cover * px;
            weighted_y += cover * py;
        }
    }
    (area, [weighted_x / area, weighted_y / area])
}

fn total_coverage(picture: &Picture) -> f64 {
    coverage_near(picture, [0.0; 2], f64::INFINITY).0
}

/// Checks that something is drawn at each of `points`, and nothing anywhere else.
#[track_caller]
fn assert_marks(picture: &Picture, points: &[[f64; 2]]) {
    let mut total = 0.0;
    for &[x, y] in points {
        let (area, centre) = coverage_near(picture, [x, y], 14.0);
        assert!(area > 0.1, "{area} at {centre:?}, not at {:?}", [x, y]);
        assert!((centre[0] - x).hypot(centre[1] - y) < 0.1, "{area} at {centre:?}, not at {:?}", [x, y]);
        total += area;
    }
    assert!((total_coverage(picture) - total).abs() < 1e-9);
}

#[test]
fn a_particle_is_drawn_where_the_camera_projects_it() {
    let particle = particles_at(&[[1.503, 0.25, 0.0]]);
    for (view, point) in [
        ("", [300.6, 150.0]),
        ("view.size = 0.3", [300.6, 150.0]),
        ("view.centre = [1.4, 0.3]\nview.zoom = 4", [282.4, 140.0]),
        ("view.zoom = 0.5\nview.tile = false", [250.3, 125.0]),
    ] {
        assert_marks(
            &draw(&simulation_with(&format!("world.size = [2, 1]\n{INK}\n{view}"), &particle), [400, 200]),
            &[point],
        );
    }
}

#[test]
fn particles_are_drawn_correctly_across_the_edges_of_a_wrapped_world() {
    let particles = particles_at(&[[0.05, 0.97, 0.0], [1.9, 0.04, 0.0]]);
    for centre in ["[0, 0]", "[2, 1]", "[-4, 7]"] {
        let scene = format!("world.size = [2, 1]\n{INK}\nview.zoom = 2\nview.centre = {centre}");
        assert_marks(&draw(&simulation_with(&scene, &particles), [400, 200]), &[[220.0, 112.0], [160.0, 84.0]]);
    }
    // A wide picture shows the world again on either side.
    let copies =
        draw(&simulation_with(&format!("world.size = [1, 1]\n{INK}"), &particles_at(&[[0.25, 0.5, 0.0]])), [600, 200]);
    assert_marks(&copies, &[[50.0, 100.0], [250.0, 100.0], [450.0, 100.0]]);
}

#[test]
fn a_particle_on_the_corner_of_a_wrapped_world_is_drawn_whole_in_four_parts() {
    let picture = |position| {
        draw(
            &simulation_with(&format!("world.size = [1, 1]\n{INK}\nview.size = 8"), &particles_at(&[position])),
            [200, 200],
        )
    };
    let corner = picture([0.0; 3]);
    let middle = picture([0.5, 0.5, 0.0]);
    for (x, y) in (0..200).flat_map(|x| (0..200).map(move |y| (x, y))) {
        assert_eq!(pixel(&corner, [x, y]), pixel(&middle, [(x + 100) % 200, (y + 100) % 200]));
    }
    assert!((total_coverage(&middle) / (std::f64::consts::PI * 64.0) - 1.0).abs() < 0.01);
    assert!(middle.pixels().iter().filter(|pixel| (20..235).contains(&pixel[0])).count() > 30, "the edge is not soft");
}

#[test]
fn in_3d_a_particle_is_in_perspective_and_the_far_one_is_smaller_and_dimmer() {
    let scene = |turn: &str| format!("world.size = [2, 2, 2]\n{INK}\nview.size = 4\n{turn}");
    let eye = 2.6 * 3.0_f64.sqrt();
    let half_diagonal = 3.0_f64.sqrt();
    let scale = 150.0 * (eye * eye - 3.0).sqrt() / (eye * half_diagonal);
    let seen =
        |right: f64, up: f64, depth: f64| [right, -up].map(|offset| 150.0 + offset * scale * eye / (eye + depth));

    let particles = particles_at(&[[1.5, 1.3, 1.9], [0.5, 1.0, 0.1]]);
    let front = draw(&simulation_with(&scene("view.yaw = 0\nview.pitch = 0"), &particles), [300, 300]);
    let near = seen(0.5, 0.3, -0.9);
    let far = seen(-0.5, 0.0, 0.9);
    assert_marks(&front, &[near, far]);
    assert!(coverage_near(&front, near, 14.0).0 > 3.0 * coverage_near(&front, far, 14.0).0);
    assert!(pixel(&front, far.map(|x| x as usize))[0] < 140);
    let side = draw(&simulation_with(&scene("view.yaw = 90\nview.pitch = 0"), &particles), [300, 300]);
    assert_marks(&side, &[seen(-0.9, 0.3, -0.5), seen(0.9, 0.0, 0.5)]);
    let above = draw(&simulation_with(&scene("view.yaw = 0\nview.pitch = 90"), &particles), [300, 300]);
    assert_marks(&above, &[seen(0.5, -0.9, -0.3), seen(-0.5, 0.9, 0.0)]);
}

fn mean_brightness(count: u32) -> f64 {
    let picture = draw(
        &simulation(&format!(
            "world.size = [16, 9]\nparticles.count = {count}\nrule.kind = 'none'\nview.palette = 'white'"
        )),
        [640, 360],
    );
    assert!(
        picture.pixels().iter().filter(|pixel| pixel[1] == 255).count() < 100,
        "{count} particles overexpose the picture"
    );
    total_coverage(&picture) / (640.0 * 360.0)
}

#[test]
fn brightness_suits_any_count_from_one_to_a_million() {
    for count in [1, 100] {
        let picture = draw(&simulation(&format!("particles.count = {count}\nview.palette = 'white'")), [640, 360]);
        let bright = picture.pixels().iter().filter(|pixel| pixel[1] > 150).count();
        assert!((3 * count..40 * count).contains(&bright), "{count} particles light {bright} pixels");
    }
    let shades = [10_000, 100_000, 1_000_000].map(mean_brightness);
    assert!(shades.iter().all(|shade| (0.18..0.4).contains(shade)), "{shades:?}");
    assert_eq!(total_coverage(&draw(&simulation(&format!("particles.count = 0\n{INK}")), [9, 9])), 0.0);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn ten_million_particles_are_as_bright_as_one_million() {
    assert!((mean_brightness(10_000_000) / mean_brightness(1_000_000) - 1.0).abs() < 0.05);
}

#[test]
fn a_dart_points_where_it_is_going() {
    let mut boid = Particle::new(0, [0.5, 0.5, 0.0]);
    for (velocity, tip, tail) in [([1.0, 0.0, 0.0], [114, 100], [86, 100]), ([0.0, 1.0, 0.0], [100, 86], [100, 114])] {
        boid.velocity = velocity;
        let picture = draw(
            &simulation_with(&format!("world.size = [1, 1]\n{INK}\nview.size = 8\nview.shape = 'dart'"), &[boid]),
            [200, 200],
        );
        assert!(pixel(&picture, tip)[0] > 200);
        assert!(pixel(&picture, tail)[0] == 0);
    }
}

#[test]
fn ink_keeps_its_exact_colours_on_any_background_or_none() {
    let mut particles = particles_at(&[[0.25, 0.5, 0.0], [0.75, 0.5, 0.0], [0.75, 0.5, 0.0]]);
    particles[1].species = 1;
    particles[2].species = 1;
    let scene = "world.size = [1, 1]\nrule = { kind = 'life', types = 2 }
        view = { blend = 'ink', size = 9, palette = ['#0a66c2', '#fe0301'], background = '#f4efe6' }";
    let mut simulation = simulation_with(scene, &particles);
    let probe = |simulation: &Simulation| {
        [[25, 50], [75, 50], [50, 9]].map(|point| pixel(&draw(simulation, [100, 100]), point))
    };
    assert_eq!(probe(&simulation), [[0x0a, 0x66, 0xc2, 255], [0xfe, 3, 1, 255], [0xf4, 0xef, 0xe6, 255]]);
    simulation.set("view.transparent", true).unwrap();
    assert_eq!(probe(&simulation), [[0x0a, 0x66, 0xc2, 255], [0xfe, 3, 1, 255], [0; 4]]);
}

#[test]
fn colour_follows_heading_speed_and_density() {
    let mut particles = particles_at(&[[[0.25, 0.5, 0.0]; 1].as_slice(), &[[0.75, 0.5, 0.0]; 40]].concat());
    particles.iter_mut().for_each(|particle| particle.velocity = [2.0, 0.0, 0.0]);
    particles[0].velocity = [-1e-4, 1e-9, 0.0];
    for colour in ["heading", "speed", "density"] {
        let view = format!(
            "blend = 'ink', size = 9, shape = 'disc', top_speed = 2, palette = ['#0000ff', '#ff0000'], colour = '{colour}'"
        );
        let picture =
            draw(&simulation_with(&format!("world.size = [1, 1]\nview = {{ {view} }}"), &particles), [100, 100]);
        let [alone, crowd] = [[25, 50], [75, 50]].map(|point| pixel(&picture, point));
        assert!(alone[2] > 200, "{colour}: {alone:?} and {crowd:?}");
        assert!(alone[0] < 110, "{colour}: {alone:?} and {crowd:?}");
        assert!(crowd[0] > 250, "{colour}: {alone:?} and {crowd:?}");
    }
}

#[test]
fn a_trail_fades_by_steps_and_stays_with_the_world_as_the_camera_moves() {
    let mut mover = Particle::new(0, [0.105, 0.505, 0.0]);
    mover.velocity = [0.1, 0.0, 0.0];
    let mut simulation = simulation_with(
        &format!("world.size = [1, 1]\nmotion.dt = 1\n{INK}\nview.size = 3\nview.trails = 2"),
        &[mover],
    );
    let mut renderer = Renderer::new(gpu(), [100, 100]).unwrap();
    for _ in 0..2 {
        simulation.picture(&mut renderer).unwrap();
        simulation.run(2).unwrap();
    }
    let picture = simulation.picture(&mut renderer).unwrap();
    assert_eq!([10, 30, 50, 70].map(|x| pixel(&picture, [x, 49])[0].div_ceil(2)), [32, 64, 128, 0]);
    assert_eq!(simulation.picture(&mut renderer).unwrap(), picture);
    simulation.set("view.centre", [0.45, 0.7]).unwrap();
    let moved = simulation.picture(&mut renderer).unwrap();
    assert_eq!([15, 35, 55, 30].map(|x| pixel(&moved, [x, 69])[0].div_ceil(2)), [32, 64, 128, 0]);
}

#[test]
fn bloom_spreads_light_evenly_around_what_is_bright() {
    let picture = |bloom| {
        let scene = format!(
            "world.size = [1, 1]\nrule.kind = 'none'\nview = {{ palette = 'white', size = 4, bloom = {bloom}, background = '#000000' }}"
        );
        draw(&simulation_with(&scene, &particles_at(&[[0.5, 0.5, 0.0]; 20])), [256, 256])
    };
    let glowing = picture(1.0);
    let plain = picture(0.0);
    let around = [[113, 128], [142, 128], [128, 113], [128, 142]];
    let shades = around.map(|point| pixel(&glowing, point)[0]);
    assert!(shades.iter().all(|&shade| shade > 30 && shade.abs_diff(shades[0]) <= 1), "{shades:?}");
    assert!(pixel(&glowing, [100, 128])[0] < shades[0]);
    assert!(around.iter().all(|&point| pixel(&plain, point)[0] == 0));
}

#[test]
fn links_join_only_near_pairs_and_wrap_around_the_world() {
    let near = [[0.2, 0.7475, 0.0], [0.3, 0.7475, 0.0], [0.95, 0.2475, 0.0], [0.05, 0.2475, 0.0], [0.7, 0.7475, 0.0]];
    let picture = draw(
        &simulation_with(&format!("world.size = [1, 1]\n{INK}\nview.size = 3\nview.links = 0.3"), &particles_at(&near)),
        [200, 200],
    );
    let lit = [[50, 50], [100, 50], [2, 150], [197, 150], [100, 150]].map(|point| pixel(&picture, point)[0] > 40);
    assert_eq!(lit, [true, false, true, true, false]);
}

#[test]
fn the_grid_overlay_tints_full_cells_and_draws_their_borders() {
    let scene = "world.size = [1, 1]\nrule.radius = 0.125\ngrid.cell = 1\nview = { cells = true, exposure = 0, background = '#000000' }";
    let picture = draw(&simulation_with(scene, &particles_at(&[[0.52, 0.52, 0.0]; 30])), [512, 512]);
    let [full, empty, wall] = [[264, 220], [280, 220], [280, 192]].map(|point| pixel(&picture, point));
    assert!(full[0] > 100, "{full:?} {empty:?} {wall:?}");
    assert!(empty == [0, 0, 0, 255], "{full:?} {empty:?} {wall:?}");
    assert!(wall[2] > 20, "{full:?} {empty:?} {wall:?}");
}

#[test]
fn a_picture_of_any_size_is_the_same_every_time() {
    let flock =
        simulation("world.size = [0.5, 0.3]\nparticles.count = 3000\nmotion.min_speed = 0.1\nview.links = 0.01");
    for size in [[1, 1], [1, 70], [333, 1], [257, 129]] {
        let picture = draw(&flock, size);
        assert!(picture == draw(&flock, size));
        assert!(picture.pixels().len() as u32 == size[0] * size[1]);
    }
    assert!(Renderer::new(gpu(), [0, 5]).unwrap_err().is_bad_input());
}
