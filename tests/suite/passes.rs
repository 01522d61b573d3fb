//! Users' rules with attributes, passes, births and tables, and the links that carry them.

use flockfield::{AttributeValues, Particle, Renderer, Scene, Simulation};

use crate::common::{Folder, gpu, parse_csv, simulation};

const COUNTING: &str = "
fn crowd_start(me: Particle) -> u32 { return 0u; }
fn crowd_visit(count: ptr<function, u32>, me: Particle, other: Neighbour) { *count += 1u; }
fn crowd_finish(count: u32, me: Particle) { set_crowd(count); }

fn negate_act(me: Particle) { set_debt(-i32(me.crowd)); }

struct Sums { debt: i32 }
fn gather_start(me: Particle) -> Sums { return Sums(); }
fn gather_visit(sums: ptr<function, Sums>, me: Particle, other: Neighbour, is_near: bool) {
    if is_near { (*sums).debt += other.debt; }
}
fn gather_finish(sums: Sums, me: Particle) {
    var history = me.history;
    history[31] += f32(sums.debt);
    set_history(history);
    set_place(me.position);
}

fn act(me: Particle) -> Vector { return Vector(); }
";
const COUNTED: &str = "attributes = { crowd = 'u32', debt = 'i32', place = 'Vector', history = 'array<f32, 32>' }";
const BREEDING: &str = "
fn age_act(me: Particle) { set_age(me.age + 1u); }
fn act(me: Particle) -> Vector {
    if me.age == 2u || me.age == 3u { spawn(); }
    if me.age == 3u { remove(); }
    return Vector();
}
fn birth(child: Particle) -> Particle {
    var born = child;
    born.age = 0u;
    born.position += 0.01 * random_heading();
    return born;
}";

fn scene(source: &str, keys: &str) -> String {
    format!("rule.kind = 'wgsl'\nrule.source = '''{source}'''\n{keys}")
}

fn values(run: &Simulation, name: &str) -> Vec<f64> {
    run.state().unwrap().1.into_iter().find(|attribute| attribute.name == name).unwrap().values
}

#[test]
fn a_pass_sees_what_earlier_ones_set_in_its_neighbours() {
    for size in ["[0.3, 0.2]", "[0.15, 0.12, 0.1]"] {
        let mut run = simulation(&scene(COUNTING, &format!("{COUNTED}\nworld.size = {size}\nparticles.count = 300")));
        run.run(2).unwrap();
        let particles = run.particles().unwrap();
        let near = |me: &Particle| {
            let distance =
                |other: &Particle| glam::Vec3::from(run.settings().world.offset(me.position, other.position));
            Vec::from_iter(particles.iter().filter(|other| other.id != me.id && distance(other).length() < 1.0 / 32.0))
        };
        let crowd: Vec<_> = particles.iter().map(|me| near(me).len() as f64).collect();
        assert_eq!(values(&run, "crowd"), crowd);
        for (me, history) in particles.iter().zip(values(&run, "history").chunks(32)) {
            assert_eq!(history[31], -2.0 * near(me).iter().map(|other| crowd[other.id as usize]).sum::<f64>());
        }
        let means = run.attribute_means().unwrap();
        assert_eq!(means[1].0, "debt");
        assert!((means[1].1 + crowd.iter().sum::<f64>() / 300.0).abs() < 1e-4 && means[1].1 < -5.0);
    }
}

#[test]
fn attributes_reach_files_statistics_and_the_profiler_and_come_back() {
    let text = scene(COUNTING, &format!("{COUNTED}\nworld.size = [0.3, 0.2]\nparticles.count = 300"));
    let folder = Folder::with_files(&[("a.toml", &text)]);
    let report = folder.run_json("run a.toml --steps 3 --state-out s.csv --stats-out t.csv --save a.flock");
    assert!(["crowd", "negate", "gather"].iter().all(|pass| report["passes_ms"][pass].is_number()), "{report}");
    assert!(report["attributes"]["crowd"] == report["neighbours"], "{report}");
    assert!(parse_csv(&folder.read("s.csv")).0.starts_with("id,x,y,vx,vy,type,crowd,debt,place0,place1,history0,"));
    assert!(parse_csv(&folder.read("t.csv")).0.contains(",crowd_mean,debt_mean,"));
    folder.run("run a.toml --steps 5 --state-out whole.csv");
    folder.run("run --resume a.flock --steps 2 --state-out resumed.csv");
    folder.run("run a.toml --steps 2 --set particles.from=s.csv --state-out continued.csv");
    assert!(
        folder.read("whole.csv") == folder.read("resumed.csv")
            && folder.read("whole.csv") == folder.read("continued.csv")
    );
}

#[test]
fn any_attribute_colours_the_view() {
    let keys =
        "attributes.heat = 'f32'\nview = { colour = 'heat', palette = ['#00f', '#f00'], blend = 'ink', size = 20 }";
    let mut run = simulation(&scene("fn act(me: Particle) -> Vector { return Vector(); }", keys));
    let pair = [Particle::new(0, [0.5, 1.0, 0.0]), Particle::new(1, [1.5, 1.0, 0.0])];
    run.set_state(&pair, &[AttributeValues::new("heat", 1, vec![-300.0, 500.0])]).unwrap();
    let reds = |run: &Simulation| {
        let picture = run.picture(&mut Renderer::new(gpu(), [64, 64]).unwrap()).unwrap();
        [16, 48].map(|x| picture.pixels()[32 * 64 + x][0])
    };
    assert!(reds(&run)[0] + 60 < reds(&run)[1], "{:?}", reds(&run));
    let range = gpu().submit(|recorder| run.request_colour_range(recorder)).unwrap().unwrap().wait().unwrap();
    assert_eq!(range, [-700.0, 900.0]);
    run.set("view.range", vec![600.0, 700.0]).unwrap();
    assert_eq!(reds(&run)[0], reds(&run)[1]);
    assert!(run.set("view.colour", "haet").unwrap_err().to_string().contains("heat"));
}

#[test]
fn particles_are_born_and_removed_repeatably() {
    let text = scene(BREEDING, "attributes.age = 'u32'\nparticles = { count = 300, capacity = 2000 }");
    let mut run = simulation(&text);
    let counts = [(); 6].map(|()| run.run(1).and_then(|()| run.summary()).unwrap().particles);
    assert_eq!(counts, [300, 600, 600, 900, 1200, 1500]);
    let mut resumed = Simulation::from_snapshot(gpu(), &run.snapshot().unwrap()).unwrap();
    let mut whole = simulation(&text);
    for (run, steps) in [(&mut run, 10), (&mut resumed, 10), (&mut whole, 16)] {
        run.run(steps).unwrap();
    }
    assert!(run.state().unwrap() == resumed.state().unwrap() && run.state().unwrap() == whole.state().unwrap());
    assert!(run.particles().unwrap().is_sorted_by(|a, b| a.id < b.id) && run.dropped_births().unwrap() > 0);
    assert!(run.set("particles.count", 50).unwrap_err().to_string().contains("initial state"));
}

#[test]
fn a_table_is_swapped_without_compiling_and_travels_in_a_snapshot() {
    let source = "fn act(me: Particle) -> Vector { return vec2(table(TABLE_COLUMNS), table(99u)); }";
    let mut scene =
        Scene::parse(&scene(source, "rule.output = 'velocity'\nrule.table = 'a.csv'\nparticles.count = 1")).unwrap();
    scene.add_file("a.csv", &b"1,2\n3,4\n"[..]);
    scene.add_file("b.csv", &b"5;6\r\n7;8\r\n"[..]);
    let velocity = |run: &mut Simulation| run.run(1).and_then(|()| run.particles()).unwrap()[0].velocity;
    let own_gpu = flockfield::Gpu::open().unwrap();
    let mut run = Simulation::new(&own_gpu, &scene).unwrap();
    assert_eq!(velocity(&mut run), [3.0, 4.0, 0.0]);
    let compiles = own_gpu.compiles();
    run.set("rule.table", "b.csv").unwrap();
    assert_eq!((velocity(&mut run), own_gpu.compiles()), ([7.0, 8.0, 0.0], compiles));
    assert_eq!(velocity(&mut Simulation::from_snapshot(gpu(), &run.snapshot().unwrap()).unwrap()), [7.0, 8.0, 0.0]);
}

#[test]
fn a_mistake_names_its_place() {
    for (from, to, message) in [
        ("fn crowd_finish", "fn crowd_end", "rule.source:2: the pass `crowd` has no `fn crowd_finish`"),
        ("fn crowd_visit", "fn crowd_vist", "rule.source:3: the pass `crowd` has no `fn crowd_visit`"),
        ("negate_act(me: Particle)", "negate_act(me: Particle, n: f32)", "rule.source:5: `negate_act` is"),
        ("negate_act", "sort_act", "rule.source:5: there is a pass called `sort` already"),
        ("set_debt", "set_det", "rule.source:5:31"),
        ("-i32(me.crowd)", "me.crowd", "argument 1 of `set_debt` must be i32"),
        ("'i32'", "'int'", "`attributes.debt` is `int`"),
        ("debt =", "size =", "a particle already has `size`"),
        ("32>", "62>", "limit of 64 numbers"),
    ] {
        let text = scene(COUNTING, COUNTED).replace(from, to);
        let error = Scene::parse(&text).and_then(|scene| Simulation::new(gpu(), &scene)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_rule_without_attributes_may_use_the_new_names_for_its_own_helpers() {
    let source = "fn spawn() -> f32 { return params.table; } fn remove() {} fn soft_act(x: f32) -> f32 { return x; }
        fn act(me: Particle) -> Vector { remove(); return Vector(soft_act(spawn())); }";
    let mut run = simulation(&scene(source, "sliders.table = [0, 4]\nrule.output = 'velocity'\nparticles.count = 5"));
    run.run(1).unwrap();
    assert_eq!((run.has_pool(), run.particles().unwrap()[4].velocity), (false, [2.0, 2.0, 0.0]));
}

#[test]
fn the_code_in_a_link_only_runs_once_its_reader_agrees() {
    let folder = Folder::empty().copy_from_repo(&["examples/rules/lenia.toml", "examples/rules/lenia.wgsl"]);
    let link = String::from_utf8(folder.run("share lenia.toml").stdout).unwrap();
    for command in ["run", "compare --weights w", "export -o out", "train rule -o w.safetensors --scene"] {
        folder.assert_fails(&format!("{command} {link}"), 2, "--allow-code");
    }
    assert!(String::from_utf8(folder.run(&format!("info {link}")).stdout).unwrap().contains("fn bell"));
    folder.run(&format!("run {link} --allow-code --steps 3 --state-out a.csv"));
    folder.run("run lenia.toml --steps 3 --state-out b.csv");
    assert!(folder.read("a.csv") == folder.read("b.csv"));
    let sliders = |scene: &Scene| Vec::from_iter(scene.keys().iter().map(|info| info.key.clone()));
    assert_eq!(
        sliders(&Scene::from_link_with_code(&link).unwrap()),
        sliders(&Scene::open(folder.path("lenia.toml")).unwrap())
    );

    let hidden =
        Scene::parse("seed = 2\ncue = [{ step = 1, set = { rule.kind = 'wgsl', rule.source = '' } }]").unwrap();
    assert!(Scene::from_link(&hidden.link().unwrap()).unwrap_err().to_string().contains("holds shader code"));
}
