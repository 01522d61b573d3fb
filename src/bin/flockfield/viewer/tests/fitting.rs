//! Tests of fitting a scene to the adapter, and of what happens when frames are slow.

use super::*;
use crate::viewer::Startup;
use crate::viewer::fitting::Fitted;
use flockfield::FrameBudget;

fn count(driver: &Driver) -> u32 {
    driver.viewer().simulation.slot_count()
}

fn shows_text(driver: &Driver, words: &str) -> bool {
    driver.harness.query_by_label_contains(words).is_some()
}

#[test]
fn a_built_in_scene_is_timed_with_a_notice_and_keeps_actions_requested_meanwhile() {
    let full = Scene::built_in("school").unwrap();
    let mut driver = Driver::opening(gpu(), &Startup::Scene(Box::new(full.clone()), true));
    driver.harness.state_mut().actions.extend([Action::TogglePause, Action::set("rule.alignment", 7)]);
    driver.frames(1);
    driver.harness.run_steps(2);
    assert!(shows_text(&driver, "Opening School: compiling shaders and timing this GPU"));
    driver.finish_preparing();
    driver.frames(2);
    let fitted = driver.viewer().fitted.as_ref().unwrap();
    assert!(fitted.full == full && (FrameBudget::MIN_PARTICLES..=5_000).contains(&count(&driver)));
    assert!(driver.viewer().paused && driver.viewer().simulation.steps() == 0);
    assert_eq!((driver.number("rule.alignment"), driver.notices()), (7.0, String::new()));
}

#[test]
fn a_reduced_scene_shows_a_banner_whose_button_opens_the_full_scene() {
    let full = Scene::built_in("boids").unwrap();
    let mut driver = Driver::on(&noop_gpu(), FLOCK);
    let mut fit = FrameBudget::new([48, 48], 60.0).fit(gpu(), &Scene::parse(DUST).unwrap()).unwrap();
    fit.scene = full.reduced(40_000).unwrap();
    fit.size = [48, 48];
    fit.max_pixels = u64::MAX;
    driver.harness.state_mut().actions.push(Action::BeginFitted(Box::new(Fitted { full: full.clone(), fit })));
    driver.frames(3);
    assert!(shows_text(&driver, "Showing 40,000 particles, to aim for 60 frames a second"));
    driver.key(Key::Backspace);
    assert_eq!(count(&driver), 40_000);
    driver.click("Use all 1,000,000");
    assert!(*driver.viewer().simulation.scene() == full && !shows_text(&driver, "Showing"));
}

#[test]
fn a_scene_from_a_file_keeps_its_count_until_the_user_takes_the_offer_of_fewer() {
    let mut driver = Driver::on(&noop_gpu(), "world.size = [4, 4]\nparticles.count = 100000");
    driver.frames_of(1.0 / 60.0, 30);
    assert!(!shows_text(&driver, "Frames are slow"));
    let before = driver.viewer().simulation.steps();
    driver.frames_of(0.2, 30);
    assert!(shows_text(&driver, "Frames are slow") && count(&driver) == 100_000);
    // Once frames are known to be sluggish, each takes one step and not four.
    assert!(driver.viewer().simulation.steps() - before < 30 + 3 * 4);
    driver.harness.get_by_label("Use 5,800 particles").click();
    driver.frames_of(0.2, 3);
    assert!(count(&driver) == 5_800 && driver.number("rule.radius") > 0.1);
    assert!(!shows_text(&driver, "Frames are slow"));
}

#[test]
fn sluggish_particles_wait_while_the_pointer_is_on_the_panels_but_not_on_the_picture() {
    for (place, expected_steps) in [(pos2(100.0, 600.0), 0), (SPOT, 3)] {
        let mut driver = Driver::on(&noop_gpu(), FLOCK);
        driver.frames_of(1.0, 6);
        let before = driver.viewer().simulation.steps();
        for frame in 0..3 {
            driver.harness.event(Event::PointerMoved(place + vec2(frame as f32, 0.0)));
            driver.frames_of(1.0, 1);
        }
        assert_eq!(driver.viewer().simulation.steps() - before, expected_steps);
    }
}

#[test]
fn a_random_matrix_gets_rebirth_unless_the_scene_gives_its_own() {
    for (keys, chance) in [("", flockfield::settings::Rebirth::DEFAULT_CHANCE), ("rebirth.chance = 0", 0.0)] {
        let mut driver = Driver::on(&noop_gpu(), &format!("rule.kind = 'life'\nparticles.count = 100\n{keys}"));
        driver.click("Gallery");
        driver.frames(10);
        driver.click("random");
        assert_eq!(driver.number("rebirth.chance"), chance);
    }
}
