use proptest::prelude::*;

use super::*;

fn error(text: &str) -> String {
    let error = Scene::parse_as(text, "s.toml").unwrap_err();
    assert!(error.is_bad_input());
    error.to_string()
}

#[test]
fn errors_give_the_position_the_key_and_a_suggestion() {
    for (text, message) in [
        ("[rule]\ncohesoin = 1", "s.toml:2:1: `rule.cohesoin` is not a key; did you mean `rule.cohesion`?"),
        ("[rule]\nmax_speed = 1", "did you mean `motion.max_speed`?"),
        ("[wrold]\nsize = [1, 1]", "did you mean `world.size`?"),
        ("[rule]\ncore = 0.2", "`rule.core` belongs to the rule `life`, and this scene's is `boids`"),
        ("[rule]\ncore = 0.2\nkind = 'lief'", "s.toml:3:1: `rule.kind` cannot be `lief`; did you mean `life`?"),
        (
            "\n motion.friction = 1.5",
            "s.toml:2:9: `motion.friction` is 1.5, but must be from 0 to 1; the nearest allowed is 1",
        ),
        ("rule.radius = 0", "`rule.radius` is 0, but must be from 1e-9 to"),
        ("rule.radius = nan", "`rule.radius` is nan"),
        ("rule.radius = '2'", "`rule.radius` is \"2\", but must be a number"),
        ("particles.count = 1.5", "must be a whole number"),
        ("world.size = [1]", "a list of 2 or 3 numbers"),
        ("world.size = [1, -1]", "`world.size` item 2 is -1"),
        ("driver.position = [1, 1, 1]", "has 3 numbers, but the world has 2 axes"),
        ("rule = { kind = 'life', matrix = [[1, 2], [3]] }", "`rule.matrix` row 2 is [3], but must be a list of 2"),
        ("rule = { kind = 'life', matrix = [[1]], types = 3 }", "`rule.types` is 3, but `rule.matrix` has 1 rows"),
        ("rule = { kind = 'life', types = 257 }", "the nearest allowed is 256"),
        ("motion = { min_speed = 2, max_speed = 1 }", "above `motion.max_speed`"),
        ("particles = { count = 2, from = 'a.csv' }", "cannot be given with `particles.from`"),
        ("view.palette = ['#12345']", "has an item that is \"#12345\", but must be a colour"),
        ("format = 2\nnew = 1", "s.toml:1:1: `format` is 2, and this version reads up to 1"),
        ("seed = 1\nseed = 2", "s.toml:2:1: not valid TOML"),
        ("", "s.toml: there is no scene in it"),
        ("seed = 1\n[cue]\nstep = 1", "[[cue]]"),
        ("seed = 1\n[[cue]]\nset.seed = 2", "this cue has no `step`"),
        ("seed = 1\n[[cue]]\nstep = 1\nsett.a = 2", "s.toml:4:6: `sett.a` is not a key of a cue"),
        (
            "seed = 1\n[[cue]]\nstep = 9\nset.seed = 2",
            "s.toml:4:5: in the cue at step 9, `seed` decides the initial state",
        ),
        ("seed = 1\n[[cue]]\nstep = 9\nset = { 'rule.cohesio' = 2 }", "did you mean `rule.cohesion`?"),
        ("seed = 1\n[[cue]]\nstep = 9\nset.world.size = [1, 1, 1]", "must keep its 2 axes"),
        ("seed = 1\n[[cue]]\nstep = 9\nover = 5\nset.motion.friction = 2", "`motion.friction` is 2"),
    ] {
        assert!(error(text).contains(message), "{text:?} gave {:?}", error(text));
    }
}

#[test]
fn weights_that_are_opened_as_a_scene_name_the_key_that_takes_them() {
    let error = Scene::from_bytes("rule.safetensors", &[0; 8]).unwrap_err().to_string();
    assert_eq!(error, "rule.safetensors: these are weights, not a scene; name them as `rule.weights`");
}

#[test]
fn the_defaults_do_not_change() {
    let boids = Scene::parse("seed = 1").unwrap();
    let life = Scene::parse("rule.kind = 'life'").unwrap();
    for (scene, key, value) in [
        (&boids, "rule.radius", 0.03125),
        (&boids, "rule.separation", 0.003125),
        (&boids, "rule.alignment", 12.0),
        (&boids, "rule.cohesion", 16.0),
        (&boids, "rule.separation_fraction", 0.25),
        (&boids, "rule.min_distance_fraction", 0.05),
        (&boids, "motion.dt", 1.0 / 60.0),
        (&boids, "motion.min_speed", 0.0),
        (&boids, "motion.max_speed", f64::INFINITY),
        (&boids, "motion.friction", 1.0),
        (&life, "rule.core", 0.3),
        (&life, "rule.strength", 10.0),
        (&life, "rule.types", 6.0),
    ] {
        assert_eq!(scene.get(key), Some(&Value::Number(value)), "{key}");
    }
}

#[test]
fn every_built_in_scene_is_valid_and_reads_back_from_its_own_text() {
    for name in Scene::built_in_names() {
        let scene = Scene::built_in(name).unwrap();
        assert_eq!(Scene::parse(&scene.to_string()).unwrap(), scene, "{name}");
        assert!(scene.get("name").is_some() && scene.get("about").is_some(), "{name}");
    }
}

#[test]
fn scaling_down_keeps_the_density_and_moves_the_cues_too() {
    let text = "world.size = [8, 4]\nparticles.count = 1600\ndriver.position = [2, 2]\nrule.radius = 0.5
                cue = [{ step = 5, set = { particles.count = 3200, driver.wander = 1 } }]";
    let expected = "world.size = [2, 1]\nparticles.count = 100\ndriver.position = [0.5, 0.5]\nrule.radius = 0.5
                cue = [{ step = 5, set = { particles.count = 200, driver.wander = 0.25 } }]";
    assert_eq!(Scene::parse(text).unwrap().scaled_down(100).unwrap(), Scene::parse(expected).unwrap());
}

#[test]
fn setting_a_key_removes_conflicting_keys() {
    let mut scene =
        Scene::parse("particles.from = 'a.csv'\nrule = { kind = 'life', radius = 2, matrix = [[1]] }").unwrap();
    scene.set("particles.count", 5).unwrap();
    scene.set("rule.types", 3).unwrap();
    assert_eq!((scene.get("particles.from"), scene.get("rule.matrix").unwrap().numbers().len()), (None, 9));
    scene.set("rule.kind", "boids").unwrap();
    assert_eq!((scene.get("rule.matrix"), scene.get("rule.radius")), (None, Some(&2.into())));
    let before = scene.clone();
    assert!(scene.set("motion.friction", 7).is_err());
    assert_eq!(scene, before);
}

#[test]
fn typed_values_need_no_quotes_or_brackets() {
    for (text, value) in [
        ("a=.5", Value::from(0.5)),
        ("a = 1_000", 1000.into()),
        ("a=2,3", [2, 3].into()),
        ("a=[[1],[2]]", [[1], [2]].into()),
        ("a=wrap", "wrap".into()),
        ("a=#ff0000", "#ff0000".into()),
        ("a=true", true.into()),
        ("name=12", "12".into()),
    ] {
        assert_eq!(Scene::parse_change(text).unwrap().1, value, "{text}");
    }
}

#[test]
fn cues_ease_and_take_over_from_each_other() {
    let scene = Scene::parse(
        "rule.cohesion = 0\nparticles.count = 10\nview.background = '#000000'
         [[cue]]\nstep = 10\nover = 8\nease = 'linear'
         set = { rule.cohesion = 80, particles.count = 13, view.zoom = 16, view.background = '#804020', world.boundary = 'open' }
         [[cue]]\nstep = 14\nover = 4\nset.rule.cohesion = 0",
    )
    .unwrap();
    let at = |step, key: &str| scene.changes_at(step).into_iter().find(|(name, _)| name == key).map(|(_, value)| value);
    let cohesion =
        [9, 10, 12, 14, 15, 16, 18, 19].map(|step| at(step, "rule.cohesion").and_then(|value| value.as_number()));
    assert_eq!(cohesion, [None, Some(0.0), Some(20.0), Some(40.0), Some(33.75), Some(20.0), Some(0.0), None]);
    assert_eq!(at(12, "particles.count"), Some(11.into()));
    assert_eq!(at(14, "view.zoom"), Some(4.into()));
    assert_eq!(at(14, "view.background"), Some("#402010".into()));
    assert_eq!(at(10, "world.boundary"), Some("open".into()));
    assert_eq!(Scene::parse(&scene.to_string()).unwrap(), scene);
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn numbers_and_names_read_back_exactly(cohesion in -1e12..1e12, exponent in -300..0, name in "\\PC*") {
        let mut scene = Scene::parse("seed = 4294967295").unwrap();
        scene.set("rule.cohesion", cohesion).unwrap();
        scene.set("rule.alignment", cohesion * 10_f64.powi(exponent)).unwrap();
        scene.set("name", &*format!("{name}\n\"'")).unwrap();
        prop_assert_eq!(Scene::parse(&scene.to_string()).unwrap(), scene);
    }

    #[test]
    fn a_damaged_scene_never_panics(at in 0..400_usize, cut in 0..9_usize, junk in "[\\[\\]{}=.,'\"a-z0-9\n -]{0,4}") {
        let text = format!("{}\n[[cue]]\nstep = 3\nover = 2\nset.rule.matrix = [[1]]", Scene::built_in("life").unwrap());
        let at = at % text.len();
        if let Err(error) = Scene::parse(&format!("{}{junk}{}", &text[..at], &text[(at + cut).min(text.len())..])) {
            prop_assert!(error.is_bad_input());
        }
    }
}

#[test]
fn a_reduced_scene_keeps_its_apparent_motion() {
    let reduced = |name, count| Scene::built_in(name).unwrap().reduced(count).unwrap().settings().clone();
    let assert_near = |found: f64, expected: f64| assert!((found / expected - 1.0).abs() < 1e-9, "{found} {expected}");
    // The same world and speeds, with as many neighbours.
    let boids = reduced("boids", 40_000);
    let crate::rule::RuleSettings::Boids(rule) = boids.rule else { panic!("{:?}", boids.rule) };
    assert_eq!((boids.world.size, boids.motion.max_speed), (vec![9.6, 5.4], 0.6));
    assert_near(rule.radius, 5.0 / 32.0);
    assert_near(rule.cohesion * rule.radius, 2.0 / 32.0);
    assert_near(rule.separation / rule.radius, 0.0004 * 32.0);
    // The same area stays in view until the whole world is shown. After that, the trails are shortened.
    let [half, ninth] = [50_000, 200_000 / 81].map(|count| reduced("worms", count));
    assert_near(half.view.zoom, 2.25);
    assert_near(half.view.trails, 1.0);
    assert!((ninth.view.zoom - 1.0).abs() < 1e-9 && (0.49..0.51).contains(&ninth.view.trails));
    assert_eq!(reduced("nebula", 5_000).world.size, [9.6, 5.4]);
    for name in Scene::built_in_names() {
        assert!(reduced(name, 2_000).particles.count_or_zero() <= 2_000, "{name}");
    }
}

#[test]
fn a_scene_from_windows_finds_its_files_and_is_saved_with_forward_slashes() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("data")).unwrap();
    std::fs::write(folder.path().join("data/start.csv"), "x,y\n1,1").unwrap();
    // The name is in Windows-1252, whose quotes and dash are control codes in Latin-1.
    std::fs::write(folder.path().join("old.toml"), b"name = '\x93A\x94 \x96 \x80'\nparticles.from = 'data\\start.csv'")
        .unwrap();
    let scene = Scene::open(folder.path().join("old.toml")).unwrap();
    assert!(scene.title() == "“A” – €" && scene.files().all(|file| file.is_file()), "{scene}");
    scene.save(folder.path().join("new.toml")).unwrap();
    assert!(std::fs::read_to_string(folder.path().join("new.toml")).unwrap().contains(r#"from = "data/start.csv""#));
}

#[test]
fn a_key_may_be_written_under_its_former_name() {
    let former = Scene::parse("grid.most_neighbours = 7\nattractor = [{ least_distance = 0.5 }]").unwrap();
    assert_eq!(former, Scene::parse("grid.max_neighbours = 7\nattractor = [{ min_distance = 0.5 }]").unwrap());
    assert_eq!(former.get("attractor.1.least_distance"), Some(&0.5.into()));
    let mut changed = former.clone();
    changed.set("grid.most_neighbours", 9).unwrap();
    assert_eq!(changed.settings().grid.max_neighbours, Some(9));
    let twice = Scene::parse("grid = { most_neighbours = 7, max_neighbours = 8 }").unwrap_err();
    assert!(twice.to_string().contains("is given twice"), "{twice}");
}
