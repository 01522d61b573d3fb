//! Tests of training in the background, and of reloading weight files.

use super::*;

fn field(weights: &str) -> Driver {
    Driver::on(
        gpu(),
        &format!("particles.count = 300\nrule = {{ kind = 'field', weights = '{weights}', form = 'map' }}"),
    )
}

fn network(driver: &Driver) -> Vec<u8> {
    driver.viewer().simulation.weights().unwrap()
}

fn contents(path: &str) -> Vec<u8> {
    flockfield::train::FieldWeights::open(path).unwrap().to_bytes()
}

#[test]
fn typed_text_is_trained_while_frames_keep_coming() {
    let folder = tempfile::tempdir().unwrap();
    let mut driver = field(&small_field_file(folder.path(), 1));
    driver.frames(2);
    driver.harness.get_by_role_and_label(Role::MultilineTextInput, "text").focus();
    for letter in ["h", "i"] {
        driver.frames(1);
        driver.harness.event(Event::Text(letter.to_owned()));
    }
    driver.frames(1);
    assert!(driver.viewer().simulation.get("rule.text").is_none() && !driver.viewer().panels.hidden);
    let steps = driver.viewer().simulation.steps();
    let mut frames = 0;
    while driver.viewer().training.waiting().is_some() {
        assert!(frames == 0 || driver.harness.query_by_role(Role::ProgressIndicator).is_some());
        driver.frames(1);
        frames += 1;
    }
    assert!(frames > 0 && driver.viewer().simulation.steps() == steps + frames);
    assert_eq!(driver.viewer().simulation.get("rule.text"), Some(&"hi".into()));
    driver.frames(2);
    assert!(driver.harness.query_by_label_contains("\"hi\" is a map").is_some());
    assert_eq!(driver.viewer().training.curve.as_ref().unwrap().losses.len(), 4000);
}

#[test]
fn a_weight_file_is_watched_or_dropped_and_a_bad_one_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let [watched, second, third] = [1, 2, 3].map(|seed| small_field_file(folder.path(), seed));
    let mut driver = field(&watched);
    let bytes = std::fs::read(&second).unwrap();
    let [first, second] = [&watched, &second].map(|path| contents(path));
    driver.frames(20);
    for (length, expected, notice) in [(100, first, "half written"), (bytes.len(), second, "")] {
        std::fs::write(&watched, &bytes[..length]).unwrap();
        driver.frames(20);
        assert!(network(&driver) == expected);
        assert!(driver.notices().contains(notice) && driver.notices().is_empty() == notice.is_empty());
    }
    driver.drop_file(&third);
    assert!(network(&driver) == contents(&third) && driver.viewer().simulation.steps() > 60);
}

#[test]
fn the_analysis_panel_draws_the_force_map_when_it_is_opened() {
    let mut driver = Driver::paused("particles.count = 200\nrule.kind = 'life'");
    driver.click("Analysis");
    assert!(driver.viewer().force_maps.texture.is_none());
    driver.click("Force from one neighbour");
    while driver.viewer().force_maps.texture.is_none() {
        driver.frames(1);
        assert_eq!(driver.notices(), "");
    }
    driver.frames(1);
    assert!(driver.harness.query_by_label("force map").is_some());
}
