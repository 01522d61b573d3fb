//! Tests of emitters, users' rules, the learned flock, and recovery from a lost device.

use super::*;

#[test]
fn the_universe_has_modes_connections_colours_and_a_live_count() {
    let mut driver = Driver::on(gpu(), include_str!("../../../../../scenes/universe.toml"));
    driver.key(Key::Num4);
    driver.harness.event(Event::PointerMoved(SPOT));
    driver.key(Key::Backspace);
    driver.frames(3);
    let idle = driver.particles().len();
    driver.frames(3);
    assert_eq!(driver.particles().len(), idle);
    driver.drag(PointerButton::Primary, SPOT, SPOT, 2);
    assert!(driver.under_brush().len() > 30);
    driver.frames(15);
    driver.harness.get_by_label_contains(&format!("{} of 5,000 particles", driver.particles().len()));
    [Key::Num5, Key::C, Key::R].into_iter().for_each(|key| driver.key(key));
    assert!(["attractor.1.strength", "view.links", "view.hue"].iter().all(|key| driver.number(key) > 0.0));
}

#[test]
fn a_saved_rule_reloads_with_the_state_kept_and_an_error_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.wgsl");
    let save = |text: &str| {
        std::fs::write(&path, format!("fn act(me: Particle) -> Vector {{\n    return {text};\n}}")).unwrap()
    };
    save("Vector(params.pace, 0.0)");
    let rule = format!("rule = {{ kind = 'wgsl', file = '{}', output = 'velocity' }}", path.display());
    let mut driver = Driver::on(gpu(), &format!("particles.count = 50\n{rule}\nsliders.pace = [0, 2]"));
    driver.frames(20);
    driver.harness.get_by_role_and_label(Role::Slider, "pace");
    for (text, notice) in [("Vector(0.0, -params.pace)", ""), ("Vector(0.0, oops)", "mine.wgsl:2:24: no definition")] {
        let steps = driver.viewer().simulation.steps();
        save(text);
        driver.frames(20);
        assert!(driver.notices().contains(notice), "{}", driver.notices());
        assert_eq!(
            (driver.particles()[0].velocity, driver.viewer().simulation.steps()),
            ([0.0, -1.0, 0.0], steps + 20)
        );
    }
}

#[test]
fn a_saved_scene_gains_its_slider_and_an_error_stays_until_it_is_fixed() {
    let mut driver = Driver::on(gpu(), DUST);
    let [scene, rule] = ["mine.toml", "mine.wgsl"].map(|name| driver.folder.path().join(name));
    let save_rule = |pace: &str| {
        std::fs::write(&rule, format!("fn act(me: Particle) -> Vector {{ return Vector({pace}, 0.0); }}")).unwrap()
    };
    let save_scene = |more: &str| {
        let text = "particles.count = 50\nrule = { kind = 'wgsl', file = 'mine.wgsl', output = 'velocity' }";
        std::fs::write(&scene, format!("{text}\n{more}")).unwrap()
    };
    save_rule("1.0");
    save_scene("");
    driver.drop_file(&scene);
    driver.frames(20);
    save_rule("params.wind");
    (0..100).for_each(|_| driver.harness.state_mut().advance(0.25, [8, 8]).unwrap());
    assert!(driver.notices().contains("`wind`; `params` has"), "{}", driver.notices());

    let steps = driver.viewer().simulation.steps();
    save_scene("sliders.wind = [0, 4]");
    driver.frames(20);
    driver.harness.get_by_role_and_label(Role::Slider, "wind");
    assert_eq!((driver.notices(), driver.particles()[0].velocity), (String::new(), [2.0, 0.0, 0.0]));
    assert_eq!(driver.viewer().simulation.steps(), steps + 20);

    save_scene("sliders.wind = [0, 4]\nseed = 'none'");
    driver.frames(20);
    assert!(driver.notices().contains("mine.toml:4:1: `seed`") && driver.viewer().simulation.steps() == steps + 40);
    // Changing a key that determines the initial state restarts the run.
    save_scene("sliders.wind = [0, 4]\nseed = 5");
    driver.frames(20);
    assert!(driver.notices().is_empty() && driver.number("seed") == 5.0 && driver.viewer().simulation.steps() <= 20);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn the_learned_flock_follows_a_changed_weight_once_it_is_retrained() {
    let mut driver = Driver::on(gpu(), &format!("{FLOCK}\nbeside.kind = 'learned'"));
    let settled_error = |driver: &mut Driver| {
        driver.frames(2);
        while driver.viewer().training.waiting().is_some() {
            driver.frames(1);
        }
        driver.frames(60);
        driver.viewer().statistics.force_error.0.back().unwrap()[1]
    };
    assert!(settled_error(&mut driver) < 0.1);
    driver.harness.state_mut().actions.push(Action::set("rule.cohesion", 60));
    assert!(settled_error(&mut driver) > 0.3);
    driver.click("Retrain");
    assert!(settled_error(&mut driver) < 0.1);
}

#[test]
fn the_analysis_is_plotted_and_a_snapshot_is_saved_and_opened() {
    let mut driver = Driver::on(gpu(), FLOCK);
    driver.key(Key::I);
    driver.frames(30);
    driver.key(Key::Space);
    driver.harness.get_by_label("stability");
    assert!(driver.viewer().statistics.series[0].iter().all(|series| !series.0.is_empty()));
    let path = driver.folder.path().join("run.flock");
    let before = driver.particles();
    driver.harness.state_mut().actions.push(Action::Save(path.clone()));
    while !driver.notices().contains("Saved step") {
        driver.frames(1);
    }
    assert_eq!(flockfield::Simulation::resume(gpu(), &path).unwrap().particles().unwrap(), before);
}

#[test]
fn after_a_lost_device_the_run_continues_from_its_checkpoint_and_reports_the_lost_steps() {
    let mut driver = Driver::on(&Gpu::open().unwrap(), FLOCK);
    driver.harness.state_mut().advance(11.0, [8, 8]).unwrap();
    let kept = driver.particles();
    while driver.viewer().checkpoints.latest.is_none() {
        driver.frames(1);
    }
    let viewer = driver.harness.state_mut();
    let back = viewer.simulation.steps() - 4;
    viewer.gpu.device().destroy();
    let error = (0..100).find_map(|_| viewer.advance(0.0, [8, 8]).err()).unwrap();
    viewer.recover(gpu(), &error.to_string()).unwrap();
    assert!(
        driver.particles() == kept && driver.notices().contains(&format!("Going on from step 4, {back} step")),
        "{}",
        driver.notices()
    );
    driver.frames(3);
    assert_eq!(driver.viewer().simulation.steps(), 7);
    let rescued = driver.harness.state_mut().save_latest_checkpoint().unwrap();
    assert_eq!(flockfield::Simulation::resume(gpu(), rescued).unwrap().particles().unwrap(), kept);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it, by itself"]
fn soak_of_ten_minutes_of_switching_scenes() {
    let mut driver = Driver::on(&Gpu::open().unwrap(), FLOCK);
    let began = std::time::Instant::now();
    let mut rounds = Vec::new();
    while began.elapsed().as_secs() < 600 || rounds.len() < 4 {
        for name in Scene::built_in_names() {
            driver.harness.state_mut().actions.push(Action::OpenBuiltIn(name));
            driver.finish_preparing();
            driver.frames(5);
            let all = driver.particles();
            let simulation = &driver.viewer().simulation;
            assert!(
                driver.viewer().simulation.scene().origin() == name && !driver.viewer().paused,
                "{name}: {}",
                driver.notices()
            );
            assert!(
                all.is_sorted_by(|a, b| a.id < b.id)
                    && (simulation.has_pool() || all.len() == simulation.slot_count() as usize),
                "{name}"
            );
            assert!(all.iter().flat_map(|particle| particle.velocity).all(f32::is_finite), "{name}");
        }
        let pages: u64 =
            std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        rounds.push([driver.viewer().gpu.memory(), 4096 * pages]);
    }
    let [first, middle, last] = [0, rounds.len() / 2, rounds.len() - 1].map(|round| rounds[round]);
    println!("device and host bytes over {} rounds: {first:?}, {middle:?}, {last:?}", rounds.len());
    assert!(last[0] <= middle[0] + middle[0] / 20 && last[1] <= middle[1] + middle[1] / 20);
}
