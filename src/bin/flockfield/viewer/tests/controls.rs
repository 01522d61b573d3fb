//! Tests of the viewer's buttons, keys, sliders, mouse tools and dialogs.

use super::*;

#[test]
fn pause_step_speed_and_reset() {
    let mut driver = Driver::on(gpu(), FLOCK);
    let initial = driver.particles();
    driver.frames(3);
    driver.click("Pause");
    let steps = |driver: &Driver| driver.viewer().simulation.steps();
    assert_eq!(steps(&driver), 3);
    driver.click("Step");
    driver.key(Key::Period);
    assert_eq!(steps(&driver), 5);
    driver.key(Key::OpenBracket);
    driver.click("Play");
    assert_eq!((steps(&driver), driver.number("motion.dt")), (7, 1.0 / 60.0));
    driver.key(Key::Space);
    driver.click("Reset");
    assert_eq!(driver.particles(), initial);
    driver.click("New seed");
    assert!(driver.number("seed") != 1.0 && driver.particles() != initial);
}

#[test]
fn every_rule_and_motion_key_has_a_widget_and_a_tooltip() {
    for rule in rules() {
        let mut driver = Driver::paused(&format!("particles.count = 50\n{rule}"));
        driver.click("Gallery");
        driver.click("Motion");
        let infos = driver.viewer().simulation.current().keys().to_vec();
        let has_widget = |info: &&flockfield::keys::KeyInfo| {
            info.listed
                && !matches!(info.kind, KeyKind::Matrix(_) | KeyKind::Numbers(_))
                && (info.key.starts_with("rule.") || info.key.starts_with("motion."))
        };
        for info in infos.iter().filter(has_widget) {
            let name = info.name().replace('_', " ");
            let label = driver.harness.query_all_by_value(&name).find(|node| node.rect().left() < 30.0).unwrap();
            label.hover();
            driver.frames(4);
            assert!(driver.harness.query_by_label(&info.help).is_some(), "{}", info.key);
            let is_number = matches!(info.kind, KeyKind::Number(_) | KeyKind::Whole(_));
            assert_eq!(
                driver.harness.query_by_role_and_label(Role::Slider, &name).is_some(),
                is_number,
                "{}",
                info.key
            );
        }
    }
}

#[test]
fn sliders_change_the_running_scene() {
    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::Period);
    let before = driver.particles();
    for name in ["cohesion", "particles"] {
        let rail = driver.harness.get_by_role_and_label(Role::Slider, name).rect();
        driver.drag(PointerButton::Primary, rail.center(), rail.center() + vec2(10.0, 0.0), 1);
    }
    assert!((30.0..45.0).contains(&driver.number("rule.cohesion")));
    let after = driver.particles();
    assert!(after.len() > 2000 && after[..400] == before && driver.viewer().simulation.steps() == 1);
}

#[test]
fn dragging_a_matrix_cell_changes_its_entry() {
    let mut driver = Driver::paused("particles.count = 50\nrule = { kind = 'life', matrix = [[0, 0], [0, 0]] }");
    let square = driver.harness.get_by_label("Type 0 toward type 1").rect().center();
    driver.drag(PointerButton::Primary, square, square - vec2(0.0, 40.0), 1);
    assert_eq!(driver.viewer().simulation.get("rule.matrix"), Some(&Value::from([[0.0, 0.5], [0.0, 0.0]])));
}

#[test]
fn a_bad_value_is_shown_and_changes_nothing() {
    let mut driver = Driver::paused(FLOCK);
    driver.harness.state_mut().actions.push(Action::set("motion.min_speed", 9));
    driver.frames(3);
    assert!(driver.harness.query_by_label_contains("above `motion.max_speed`").is_some());
    assert_eq!(driver.number("motion.min_speed"), 0.1);
}

#[test]
fn the_gallery_opens_every_built_in_scene() {
    let mut driver = Driver::on(&noop_gpu(), FLOCK);
    for (group, name) in Scene::gallery().flat_map(|(group, names)| names.into_iter().map(move |name| (group, name))) {
        driver.harness.get_by_role_and_label(Role::Button, group).click();
        driver.frames(2);
        let title = Scene::built_in(name).unwrap().title().to_owned();
        // A tool may have the same name.
        driver.harness.get_all_by_role_and_label(Role::Button, &title).last().unwrap().click();
        driver.frames(2);
        // A scene that must be trained is not waited for.
        while driver.viewer().fitting.scene().is_some() {
            driver.frames(1);
        }
        match driver.viewer().training.waiting() {
            Some(Action::Fit(scene)) => assert_eq!(scene.origin(), name),
            Some(Action::BeginFitted(fitted)) => assert_eq!(fitted.full.origin(), name),
            _ => assert_eq!(driver.viewer().simulation.scene().origin(), name),
        }
    }
    driver.key(Key::PageDown);
    driver.finish_preparing();
    assert_eq!(driver.viewer().simulation.scene().origin(), "boids");
}

#[test]
fn the_mouse_attracts_and_repels_only_while_it_is_held() {
    for (key, sign) in [(Key::A, 1.0), (Key::X, -1.0)] {
        let mut driver = Driver::on(gpu(), DUST);
        driver.key(key);
        driver.drag(PointerButton::Primary, SPOT, SPOT, 1);
        let spot = glam::Vec3::from(driver.camera().unproject(driver.on_canvas(SPOT).into()));
        let pulled = driver.particles();
        for particle in pulled.iter().filter(|particle| (0.02..0.3).contains(&spot.distance(particle.position.into())))
        {
            let toward = (spot - glam::Vec3::from(particle.position)).normalize();
            assert!(sign * toward.dot(glam::Vec3::from(particle.velocity).normalize()) > 0.99);
        }
        driver.frames(2);
        assert!(driver.particles().iter().zip(&pulled).all(|(now, then)| now.velocity == then.velocity));
    }
}

#[test]
fn the_mouse_adds_and_erases_and_ids_stay_unique() {
    for scene in [DUST, "world.size = [1, 1, 1]\nparticles.count = 2000\nview.zoom = 1.5"] {
        let mut driver = Driver::paused(scene);
        let before = driver.particles();
        let covered = driver.under_brush().len();
        driver.click("Add");
        driver.drag(PointerButton::Primary, SPOT, SPOT, 20);
        let added = driver.particles().len() - 2000;
        assert!(added > 5 && driver.under_brush().len() == covered + added && driver.particles()[..2000] == before);

        driver.click("Erase");
        driver.drag(PointerButton::Primary, SPOT, SPOT, 1);
        let left = driver.particles();
        assert!((1950..2000).contains(&left.len()) && left.iter().all(|particle| before.contains(particle)));
        assert!(driver.under_brush().len() <= covered / 3);
        driver.frames(40);
        assert_eq!((driver.viewer().simulation.slot_count() as usize, driver.particles()), (left.len(), left));
        driver.harness.state_mut().actions.push(Action::set("particles.count", 2100));
        driver.frames(1);
        assert!(driver.particles().len() == 2100 && driver.particles().is_sorted_by(|a, b| a.id < b.id));
    }
}

#[test]
fn the_wheel_zooms_to_the_cursor_and_a_drag_pans_or_orbits() {
    let mut driver = Driver::paused(DUST);
    let under = |driver: &Driver, at: Pos2| glam::Vec3::from(driver.camera().unproject(driver.on_canvas(at).into()));
    let spot = under(&driver, SPOT);
    driver.harness.hover_at(SPOT);
    let unit = egui::MouseWheelUnit::Point;
    let phase = egui::TouchPhase::Move;
    driver.harness.event(Event::MouseWheel {
        unit,
        phase,
        source: egui::MouseWheelSource::Wheel,
        delta: vec2(0.0, 300.0),
        modifiers: Modifiers::NONE,
    });
    driver.frames(5);
    assert!(driver.number("view.zoom") > 3.0 && under(&driver, SPOT).distance(spot) < 1e-5);
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(100.0, 50.0), 1);
    assert!(under(&driver, SPOT + vec2(100.0, 50.0)).distance(spot) < 1e-5);
    driver.key(Key::Z);
    assert_eq!(under(&driver, SPOT), spot);

    let mut driver = Driver::paused("world.size = [1, 1, 1]\nparticles.count = 9");
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(100.0, 50.0), 1);
    assert_eq!([driver.number("view.yaw"), driver.number("view.pitch")].map(f64::round), [0.0, 35.0]);
}

#[test]
fn the_profiler_times_every_pass_and_exports_them() {
    let mut driver = Driver::on(gpu(), FLOCK);
    driver.click("Profiler");
    driver.frames(20);
    // The force pass does the work of the hash pass.
    assert_eq!(driver.viewer().timings.passes[0].percentiles().unwrap()[0], 0.0);
    for series in &driver.viewer().timings.passes[1..6] {
        let [median, p99] = series.percentiles().unwrap();
        assert!(0.0 < median && median <= p99);
    }
    for label in ["force", "render", "Neighbours", "Device memory", "Dropped time", "CPU"] {
        assert!(driver.harness.query_by_label(label).is_some(), "{label}");
    }
    driver.click("Export a Chrome trace");
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(driver.folder.path().join("scene-1.json")).unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "force").count() > 15);
}

#[test]
fn without_timestamps_the_profiler_says_so() {
    let mut driver = Driver::on(&noop_gpu(), FLOCK);
    driver.key(Key::P);
    assert!(driver.harness.query_by_label_contains("has no timestamps").is_some());
}

#[test]
fn a_scene_is_saved_opened_and_dropped() {
    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::D);
    driver.key(Key::G);
    let edited = driver.viewer().simulation.scene().clone();
    assert!(driver.number("driver.wander") > 0.0 && edited.get("view.cells") == Some(&true.into()));
    driver.click("Save");
    driver.enter_name("has spaces");
    assert_eq!(Scene::open(driver.folder.path().join("has spaces.toml")).unwrap(), edited);

    driver.key(Key::D);
    driver.click("Save");
    driver.enter_name("has spaces");
    assert!(driver.harness.query_by_label("Replace the file").is_some());
    driver.key(Key::Escape);
    driver.click("Open");
    driver.enter_name("has spaces.toml");
    assert_eq!(driver.viewer().simulation.scene(), &edited);

    for (name, text, notice) in
        [("dust.toml", DUST, ""), ("bad.toml", "rule.radus = 1", "bad.toml:1:6: `rule.radus` is not a key")]
    {
        let path = driver.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        driver.drop_file(path);
        assert!(driver.viewer().name() == "dust" && driver.notices().contains(notice), "{}", driver.notices());
    }
}

#[test]
fn a_screenshot_and_a_recording_are_finished_when_the_window_closes() {
    let mut driver = Driver::paused(FLOCK);
    driver.click("Screenshot");
    driver.click("Record");
    driver.enter_name("take.png");
    (0..3).for_each(|_| driver.key(Key::Period));
    let Driver { harness, folder } = driver;
    harness.into_state().close().unwrap();
    let mut names: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["scene-1.png", "take-00000.png", "take-00001.png", "take-00002.png"]);
    assert_eq!(Scene::open(folder.path().join("scene-1.png")).unwrap(), Scene::parse(FLOCK).unwrap());
}

#[test]
fn the_panels_hide_and_the_keys_are_listed() {
    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::H);
    assert!(driver.harness.query_by_label("Reset").is_none());
    driver.key(Key::K);
    driver.frames(2);
    for (_, _, help) in crate::viewer::action::shortcuts() {
        assert!(driver.harness.query_by_label(help).is_some(), "{help}");
    }
    driver.key(Key::Escape);
    driver.key(Key::H);
    assert!(driver.harness.query_by_label("Reset").is_some() && driver.harness.query_by_label("This list").is_none());
}

#[test]
fn a_step_that_overflows_pauses_and_says_why() {
    let mut driver = Driver::on(
        gpu(),
        "world.boundary = 'open'\nparticles.count = 9\nrule.kind = 'none'\nmotion.dt = 1\ncontainment = { strength = -1e12, radius = 0 }",
    );
    driver.frames(40);
    assert!(driver.viewer().paused && driver.notices().contains("is no longer finite"), "{}", driver.notices());
}
