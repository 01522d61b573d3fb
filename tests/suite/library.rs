//! Checks that the library can do what the program does, and without files where that is possible.

use flockfield::experiment::{CompareOptions, Comparison, Experiment, Results, Search, SearchOptions, Shard, Sweep};
use flockfield::gpu::{FastPaths, choose_adapter, instance};
use flockfield::rule::{FieldForm, RuleSettings};
use flockfield::runner::{Outputs, Runner};
use flockfield::shape::Shape;
use flockfield::simulation::{Detail, Monitor};
use flockfield::train::{FieldOptions, RuleOptions, RuleWeights, TrackOptions, TrackedFlock, Tracks, train_field};
use flockfield::{Brush, Error, Fault, Gpu, Particle, Renderer, Scene, Simulation, Snapshot, block_on};

use crate::common::{gpu, repo_path};

const FLOCK: &str = "world.size = [0.15, 0.15]\nparticles.count = 120\nmotion = { min_speed = 0.1, max_speed = 0.25 }";

fn flock(more: &str) -> Simulation {
    Simulation::new(gpu(), &Scene::parse(&format!("{FLOCK}\n{more}")).unwrap()).unwrap()
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repo_path(&format!("tests/formats/{name}"))).unwrap()
}

#[test]
fn a_scene_takes_its_files_from_memory() {
    let text = b"particles.from = 'start.csv'\nrule = { kind = 'wgsl', file = 'rules/up.wgsl', output = 'velocity' }";
    let mut scene = Scene::from_bytes("scene.toml", text).unwrap();
    assert!(Simulation::new(gpu(), &scene).unwrap_err().to_string().contains("up.wgsl: cannot be read"));
    scene.add_file("start.csv", &b"x,y\n1,1"[..]);
    scene.add_file("rules/up.wgsl", &b"fn act(me: Particle) -> Vector { return Vector(0.0, 6.0); }"[..]);
    let mut simulation = Simulation::new(gpu(), &scene).unwrap();
    simulation.run(1).unwrap();
    assert_eq!(simulation.particles().unwrap()[0].position, [1.0, 1.1, 0.0]);

    let save = Scene::from_bytes("nowhere/save.zip", &sample("mohr.zip")).unwrap();
    assert!(!Simulation::new(gpu(), &save).unwrap().particles().unwrap().is_empty());
}

#[test]
fn results_arrive_without_blocking_and_a_snapshot_resumes_from_bytes() {
    let mut simulation = flock("");
    let mut renderer = Renderer::new(gpu(), [16, 16]).unwrap();
    let asked = gpu().submit(|recorder| {
        simulation.record(recorder, 5)?;
        simulation.draw(recorder, &mut renderer)?;
        let reading = Monitor::default().request(recorder, &simulation, Detail::Full)?;
        let picture = renderer.request_picture(recorder);
        Ok((simulation.request_particles(recorder), simulation.request_snapshot(recorder), reading, picture))
    });
    let (particles, snapshot, reading, picture) = asked.unwrap();
    while !(particles.is_ready() && snapshot.is_ready() && reading.is_ready() && picture.is_ready()) {
        gpu().poll(flockfield::wgpu::PollType::Poll).unwrap();
    }
    assert_eq!(particles.take().unwrap(), simulation.particles().unwrap());
    assert_eq!(reading.take().unwrap().summary, simulation.summary().unwrap());
    assert_eq!(picture.take().unwrap(), simulation.picture(&mut Renderer::new(gpu(), [16, 16]).unwrap()).unwrap());

    let snapshot = Snapshot::from_bytes("memory", &snapshot.take().unwrap().to_bytes("memory").unwrap()).unwrap();
    let mut resumed = Simulation::from_snapshot(gpu(), &snapshot).unwrap();
    simulation.run(5).unwrap();
    resumed.run(5).unwrap();
    assert!(resumed.steps() == 10);
    assert!(resumed.particles().unwrap() == simulation.particles().unwrap());
}

#[test]
fn keys_are_listed_and_typed_and_an_error_names_its_key() {
    let mut scene = Scene::parse("rule.cohesion = 40").unwrap();
    assert!(matches!(&scene.settings().rule, RuleSettings::Boids(boids) if boids.cohesion == 40.0));
    assert!(scene.keys().iter().any(|info| info.key == "rule.cohesion" && info.live));
    assert!(scene.keys().iter().all(|info| info.help.ends_with('.')));
    assert_eq!(scene.set("motion.friction", 2).unwrap_err().key(), Some("motion.friction"));

    let error = flock("grid.max_neighbours = 2").run(1).unwrap_err();
    assert!(matches!(error, Error::Step { step: 1, fault: Fault::Crowded, .. }), "{error}");
}

#[test]
fn particles_can_be_replaced_erased_and_added() {
    let mut simulation = flock("");
    simulation.run(3).unwrap();
    let pair = [Particle::new(4, [0.02, 0.02, 0.0]), Particle::new(9, [0.1, 0.1, 0.0])];
    assert!(simulation.set_particles(&[pair[0]; 2]).is_err());
    assert!(simulation.slot_count() == 120);
    simulation.set_particles(&pair).unwrap();
    assert!(simulation.steps() == 3);
    assert!(simulation.particles().unwrap() == pair);

    let edit = gpu().submit(|recorder| {
        simulation.erase(recorder, Brush::new(pair[0].position, 0.01))?;
        simulation.add_particles(recorder, Brush::new([0.05, 0.1, 0.0], 0.001), 2)
    });
    edit.unwrap();
    let particles = simulation.particles().unwrap();
    assert_eq!(particles.iter().map(|particle| particle.id).collect::<Vec<_>>(), [9, 10, 11]);
    assert!((particles[2].position[0] - 0.05).abs() <= 0.001);
}

#[test]
fn a_cancelled_run_keeps_its_outputs_so_far() {
    let folder = tempfile::tempdir().unwrap();
    let mut outputs = Outputs::default();
    outputs.video = Some(folder.path().join("run.gif"));
    outputs.snapshot = Some(folder.path().join("run.flock"));
    outputs.size = [16, 16];
    let runner = Runner::new(flock(""), 1000, &outputs).unwrap();
    let report = runner.run(&Gpu::open, &mut |progress| progress.done < 4).unwrap();
    assert!(!report.is_complete);
    assert!(report.simulation.steps() == 4);
    assert_eq!(Snapshot::open(outputs.snapshot.unwrap()).unwrap().steps(), 4);
    assert!(std::fs::read(outputs.video.unwrap()).unwrap().starts_with(b"GIF89a"));
}

#[test]
fn a_field_is_trained_on_an_svg_with_progress_and_can_be_cancelled() {
    let svg = br#"<svg xmlns="http://www.w3.org/2000/svg"><rect width="9" height="5"/></svg>"#;
    let shape = Shape::svg("logo.svg", svg).unwrap();
    let mut options = FieldOptions::default();
    options.form = FieldForm::Map;
    options.steps = Some(60);
    let mut last = (0, 0);
    let mut on_progress = |progress: flockfield::Progress<'_>| {
        last = (progress.done, progress.losses.len());
        true
    };
    let trained = block_on(train_field(gpu(), &shape, &options, &mut on_progress)).unwrap();
    assert!(last == (60, 60));
    assert!(trained.weights.form() == FieldForm::Map);
    assert!(trained.landing.mean.is_finite());
    assert!(matches!(block_on(train_field(gpu(), &shape, &options, &mut |_| false)), Err(Error::Cancelled)));

    let mut scene = Scene::parse("particles.count = 50\nrule = { kind = 'field', weights = 'logo' }").unwrap();
    scene.add_file("logo", trained.weights.to_bytes());
    assert_eq!(Simulation::new(gpu(), &scene).unwrap().weights(), Some(trained.weights.to_bytes()));
}

#[test]
fn a_rule_is_trained_on_tracks_and_compared() {
    let mut simulation = flock("");
    let mut table = "frame,id,x,y\n".to_owned();
    for frame in 0..20 {
        for particle in simulation.particles().unwrap() {
            table += &format!("{frame},{},{},{}\n", particle.id, particle.position[0], particle.position[1]);
        }
        simulation.run(1).unwrap();
    }
    let mut track_options = TrackOptions::new(0.03125, 60.0);
    track_options.wrap = Some(vec![0.15; 2]);
    let examples =
        TrackedFlock::new(Tracks::from_bytes("t.csv", table.as_bytes(), &Default::default()).unwrap(), track_options)
            .unwrap()
            .examples(0);
    let mut options = RuleOptions::default();
    options.gate = Some(false);
    options.iterations = Some(10);
    let rule = block_on(examples.train_with(gpu(), options, &mut |_| true)).unwrap();
    assert!(rule.error() < 0.5, "{}", rule.error());
    assert!((examples.best_boids().cohesion - 16.0).abs() < 1.0, "{}", rule.error());

    let rules = [("mine".to_owned(), RuleWeights::from_bytes("mine", &rule.weights().to_bytes()).unwrap())];
    let mut compare_options = CompareOptions::default();
    compare_options.steps = 5;
    let comparison =
        block_on(Comparison::run(gpu(), simulation.scene(), &rules, compare_options, &mut |_| true)).unwrap();
    assert!(comparison.learned[0].agreements[1].cosine > 0.9, "{:?}", comparison.learned[0].agreements);
}

#[test]
fn shards_merge_in_memory_and_a_search_can_be_cancelled() {
    let mut sweep = Sweep::new(Scene::parse(FLOCK).unwrap(), "rule.alignment", vec![0.0, 20.0]);
    sweep.seeds = 2;
    sweep.burn_in = 100;
    sweep.steps = 10;
    let run = |shard| sweep.run(gpu(), shard, &mut |_| true).unwrap();
    let mut merged = Results::from_bytes("first", &run(Shard::new(1, 2).unwrap()).to_bytes()).unwrap();
    assert!(sweep.points(&merged).unwrap_err().to_string().contains("2 of 4 jobs"));
    merged.merge(run(Shard::new(2, 2).unwrap())).unwrap();
    assert_eq!(
        Sweep::from_results(&merged).unwrap().runs_csv(&merged).unwrap(),
        sweep.runs_csv(&run(Shard::WHOLE)).unwrap()
    );
    let points = sweep.points(&merged).unwrap();
    assert!(points[1].statistics[0][0] > points[0].statistics[0][0] + 0.2, "{points:?}");

    let mut options = SearchOptions::default();
    options.candidates = 2;
    options.particles = 100;
    options.steps = 6;
    let search = Search::new(&Search::default_scene().unwrap(), options).unwrap();
    assert!(matches!(block_on(search.evaluate(gpu(), Shard::WHOLE, &mut |_| false)), Err(Error::Cancelled)));
    assert!(block_on(search.refine(gpu(), &merged, 1, [8, 8], &mut |_| true)).is_err());
}

#[test]
fn a_callers_device_gets_the_adapters_fast_paths() {
    let adapter = block_on(choose_adapter(&instance(), None)).unwrap();
    let fast_paths = FastPaths::from_adapter(&adapter);
    let mut descriptor = Default::default();
    fast_paths.add_to_descriptor(&mut descriptor);
    let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
    let callers_gpu = Gpu::with_fast_paths(device, queue, fast_paths).unwrap();
    let mut ours = flock("grid.sort = 'radix'");
    let mut theirs = Simulation::new(&callers_gpu, ours.scene()).unwrap();
    ours.run(5).unwrap();
    theirs.run(5).unwrap();
    assert!(callers_gpu.fast_paths() == gpu().fast_paths());
    assert!(ours.particles().unwrap() == theirs.particles().unwrap());

    let (plain, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
    assert_eq!(Gpu::with_fast_paths(plain, queue, fast_paths).is_ok(), fast_paths.names().is_empty());
}
