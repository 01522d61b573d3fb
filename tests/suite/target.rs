//! Targets: particles land on a picture, in its colours, without jumps or needless crossings.

use flockfield::{Particle, Renderer, Scene, Simulation};
use glam::{Vec2, Vec3};

use crate::common::{Folder, gpu, parse_csv, repo_path, simulation};

const FLOCK: &str = "world.size = [1, 1]\nparticles.count = 1200\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
const COLOURS: [[u8; 3]; 3] = [[230, 20, 60], [10, 40, 90], [250, 240, 30]];

/// The colour of a square with a quarter cut out, at fractions of its side from the top left.
fn colour_at(x: f32, y: f32) -> Option<[u8; 3]> {
    let is_inside = (0.0..1.0).contains(&x) && (0.0..1.0).contains(&y);
    COLOURS.get(usize::from(x >= 0.5) + 2 * usize::from(y >= 0.5)).copied().filter(|_| is_inside)
}

/// Writes that square as `logo.png`, with a margin of `ground`.
fn logo(ground: [u8; 4]) -> Folder {
    let folder = Folder::with_files(&[("logo.toml", &format!("{FLOCK}\ntarget = {{ image = 'logo.png', pull = 1 }}"))]);
    let pixel = |x: u32, y: u32| {
        let colour = colour_at((x as f32 - 9.5) / 80.0, (y as f32 - 19.5) / 80.0);
        image::Rgba(colour.map_or(ground, |[red, green, blue]| [red, green, blue, 255]))
    };
    image::RgbaImage::from_fn(120, 110, pixel).save(folder.path("logo.png")).unwrap();
    folder
}

fn place(particle: &Particle) -> Vec2 {
    Vec3::from(particle.position).truncate()
}

/// Runs the steps, and returns the longest way that any particle moved in one.
fn longest_step(flock: &mut Simulation, steps: u32) -> f32 {
    let mut longest = 0.0_f32;
    let mut before = flock.particles().unwrap();
    for _ in 0..steps {
        flock.run(1).unwrap();
        let after = flock.particles().unwrap();
        let world = &flock.settings().world;
        let moved =
            before.iter().zip(&after).map(|(from, to)| Vec3::from(world.offset(from.position, to.position)).length());
        longest = moved.fold(longest, f32::max);
        before = after;
    }
    longest
}

#[test]
fn every_particle_lands_with_the_colour_of_its_place_on_a_clear_or_a_plain_ground() {
    for ground in [[0; 4], [255; 4]] {
        let folder = logo(ground);
        folder.run("run logo.toml --steps 200 --state-out landed.csv");
        let (header, rows) = parse_csv(&folder.read("landed.csv"));
        assert_eq!(header, "id,x,y,vx,vy,type,red,green,blue");
        let mut counts = [0; 3];
        for row in rows {
            // The square fills the middle four fifths of the world.
            let expected = colour_at((row[1] as f32 - 0.1) / 0.8, (0.9 - row[2] as f32) / 0.8).unwrap();
            assert_eq!([row[6], row[7], row[8]].map(|channel| (255.0 * channel).round() as u8), expected);
            assert_eq!(row[3..5], [0.0; 2]);
            counts[COLOURS.iter().position(|&colour| colour == expected).unwrap()] += 1;
        }
        assert!(counts.iter().all(|count| (380..=420).contains(count)), "{counts:?}");
    }
}

#[test]
fn a_landed_picture_is_opaque_and_exact_whatever_the_view_says() {
    let folder = logo([0; 4]);
    let mut flock = Simulation::new(gpu(), &Scene::open(folder.path("logo.toml")).unwrap()).unwrap();
    flock.run(200).unwrap();
    flock.set("view.transparent", true).unwrap();
    flock.set("view.exposure", 3.0).unwrap();
    // At the first size a particle is smaller than a pixel.
    for (side, blend) in [(30, "light"), (200, "light"), (200, "ink")] {
        flock.set("view.blend", blend).unwrap();
        let picture = flock.picture(&mut Renderer::new(gpu(), [side; 2]).unwrap()).unwrap();
        let mut checked = 0;
        for (index, pixel) in (0..).zip(picture.pixels()) {
            let [x, y] = [index % side, index / side].map(|along| ((along as f32 + 0.5) / side as f32 - 0.1) / 0.8);
            let near = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]]
                .map(|[dx, dy]| colour_at(x + 0.07 * dx, y + 0.07 * dy));
            if near.iter().all(|colour| *colour == near[0]) {
                let expected = near[0].map_or([0; 4], |[red, green, blue]| [red, green, blue, 255]);
                assert!(
                    pixel.iter().zip(expected).all(|(found, wanted)| found.abs_diff(wanted) <= 1),
                    "{pixel:?} at {x}, {y}"
                );
                checked += u32::from(near[0].is_some());
            }
        }
        assert!(checked > side * side / 5);
    }
}

#[test]
fn no_pull_leaves_the_rule_alone() {
    let [mut plain, mut with_target] = ["", "target.text = 'Hi'"].map(|keys| simulation(&format!("{FLOCK}\n{keys}")));
    plain.run(20).unwrap();
    with_target.run(20).unwrap();
    assert_eq!(plain.particles().unwrap(), with_target.particles().unwrap());
}

#[test]
fn paths_hardly_cross_even_after_the_particles_have_moved() {
    // The second count gives blocks of several goals.
    for count in [500, 9001] {
        let keys = "rule.kind = 'none'\nworld = { size = [2, 1], boundary = 'bounce' }\nmotion.min_speed = 1\ntarget.text = 'S7'";
        let mut dust = simulation(&format!("{keys}\nparticles.count = {count}"));
        dust.run(40).unwrap();
        let starts = dust.particles().unwrap();
        dust.set("target.pull", 1).unwrap();
        dust.run(200).unwrap();
        let paths: Vec<_> = starts.iter().map(place).zip(dust.particles().unwrap().iter().map(place)).collect();
        let sample = || paths.iter().step_by(count / 500);
        // Two paths that trade their order would be shorter the other way round. Half do in a random matching.
        let trades = sample().flat_map(|a| sample().filter(move |b| (a.0 - b.0).dot(a.1 - b.1) < 0.0)).count();
        assert!(trades < 500 * 500 / 200, "{trades}");
        let mut ends: Vec<_> = paths.iter().map(|path| path.1.to_array().map(f32::to_bits)).collect();
        ends.sort_unstable();
        ends.dedup();
        assert_eq!(ends.len(), count);
    }
}

#[test]
fn nothing_jumps_when_cues_change_the_pull_the_target_or_the_rule() {
    let weights = repo_path("tests/formats/field-1.safetensors");
    let cues = format!(
        "cue = [{{ step = 3, set = {{ target = {{ text = 'A', pull = 1 }} }} }},
            {{ step = 20, set = {{ 'target.image' = 'built-in:logo.svg' }} }},
            {{ step = 40, set = {{ 'target.pull' = 0 }} }},
            {{ step = 50, set = {{ rule = {{ kind = 'field', phase_spread = 0, weights = '{}' }} }} }},
            {{ step = 150, set = {{ 'rule.kind' = 'life' }} }}]",
        weights.display()
    );
    let mut flock =
        simulation(&format!("particles.count = 300\nmotion = {{ min_speed = 0.1, max_speed = 0.25 }}\n{cues}"));
    let view = flock.settings().view.clone();
    assert!(longest_step(&mut flock, 60) < 0.05);
    let now = flock.settings();
    assert_eq!(
        (now.view.size, now.view.exposure, now.view.shape, &now.world.size[..]),
        (view.size, view.exposure, view.shape, &[2.0; 2][..])
    );
    assert!(longest_step(&mut flock, 100) < 0.05);
}

#[test]
fn a_snapshot_resumes_in_flight_without_its_pictures() {
    let folder = logo([0; 4]);
    let run = "run logo.toml --set target.pull=0.6 --set obstacle.1.image=logo.png --set obstacle.1.size=0.2,0.2 --size 64x64";
    folder.run(&format!("{run} --steps 70 --state-out whole.csv --video whole.png --every 70"));
    folder.run(&format!("{run} --steps 40 --save half.flock"));
    std::fs::remove_file(folder.path("logo.png")).unwrap();
    folder.run("run --resume half.flock --steps 30 --state-out resumed.csv --png resumed.png --size 64x64");
    assert_eq!(folder.read("whole.csv"), folder.read("resumed.csv"));
    let [whole, resumed] = ["whole-00000.png", "resumed.png"].map(|name| image::open(folder.path(name)).unwrap());
    assert!(whole == resumed);
}

#[test]
fn points_fields_outlines_emitters_and_space_all_land() {
    let folder = Folder::with_files(&[("points.csv", "x,y\n0,0\n10,0\n10,5\n")]);
    let points = folder.path("points.csv");
    let weights = repo_path("tests/formats/field-1.safetensors");
    for keys in [
        format!("target.points = '{}'", points.display()),
        format!("target.weights = '{}'", weights.display()),
        "target.text = 'O'\ntarget.fill = false".to_owned(),
        "target.text = 'O'\nworld.size = [2, 2, 2]".to_owned(),
        "target.text = 'O'\nemitter = [{ burst = 90, life = 99 }]".to_owned(),
    ] {
        let mut dust =
            simulation(&format!("rule.kind = 'none'\nforces.curl = 1\nparticles.count = 150\ntarget.pull = 1\n{keys}"));
        dust.run(220).unwrap();
        let landed = dust.particles().unwrap();
        assert!(landed.len() >= 90 && landed.iter().all(|particle| particle.velocity == [0.0; 3]), "{keys}");
        let is_in_box = |particle: &Particle| (place(particle) - 1.0).abs().max_element() <= 0.8001;
        assert!(
            landed.iter().all(is_in_box) && landed.iter().any(|particle| place(particle).distance(Vec2::ONE) > 0.6),
            "{keys}"
        );
        if keys.contains("points") {
            let corners = [[0.2, 0.6], [1.8, 0.6], [1.8, 1.4]].map(Vec2::from);
            assert!(landed.iter().all(|particle| corners.iter().any(|corner| corner.distance(place(particle)) < 1e-5)));
        }
    }
}

#[test]
fn a_picture_opens_as_a_scene_and_mistakes_are_named() {
    let folder = logo([0; 4]);
    assert_eq!(folder.run_json("info logo.png")["target.image"], "logo.png");
    folder.assert_fails("run logo.png --steps 1 --png logo.png", 2, "the command reads this file");
    folder.assert_fails("run logo.toml --set target.image=gone.png", 2, "gone.png: cannot be read");
    folder.assert_fails("run logo.toml --set target.image=logo.toml", 2, "logo.toml: this is not a readable PNG");
    folder.assert_fails("run logo.toml --set target.image=built-in:log.svg", 2, "logo.svg");
    folder.assert_fails("run flocks --set target.pull=1", 2, "the target has no `image`");
    let both = Scene::parse("target = { image = 'a.png', text = 'a' }").unwrap_err();
    assert!(both.to_string().contains("`target.text` cannot be given with `target.image`"), "{both}");
}
