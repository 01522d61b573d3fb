//! The models of hunar4321's particle-life, which have four types and a constant force within each radius.

use super::{MIN_RADIUS, Preset, STEPS_PER_SECOND, matrix};
use crate::keys::Values;
use crate::rule::ForceProfile;
use crate::settings::Boundary;

const APP: &str = "hunar4321's particle-life";
/// Green, red, white and yellow.
const COLOURS: [&str; 4] = ["#00ff00", "#ff0000", "#ffffff", "#ffff00"];
const NUMBERS: usize = 37;
/// Types that move at once overshoot more than types that take turns. At the full force a creature shakes itself
/// apart. At half of it, the app's `worm` model has its usual shape and about its usual speed.
const FORCE_SCALE: f64 = 0.5;
/// With no friction left, nothing would move whatever the strength.
const MIN_FRICTION: f64 = 1e-8;

/// The numbers in a text that has nothing else.
pub(super) fn numbers(text: &str) -> Option<Vec<f64>> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    let numbers: Option<Vec<_>> = words.map(|word| word.parse().ok()).collect();
    numbers.filter(|numbers| !numbers.is_empty())
}

pub(super) fn preset(numbers: &[f64]) -> Result<Preset, String> {
    let Ok(&[ref rows @ .., green, red, white, yellow, viscosity]) = <&[f64; NUMBERS]>::try_from(numbers) else {
        return Err(format!("it has {} numbers, and a model of {APP} has {NUMBERS}", numbers.len()));
    };
    if !(0.0..=1.0).contains(&viscosity) {
        return Err(format!("its last number, the viscosity, is {viscosity}, but must be from 0 to 1"));
    }
    // Each type has four powers, and then four radii.
    let pairs: Vec<Vec<_>> =
        rows.chunks(8).map(|row| (0..4).map(|other| (row[other], row[4 + other])).collect()).collect();
    let counts = vec![green, red, white, yellow];

    // In each frame, the app damps and moves a particle once for each type that it has. One step here takes the same
    // fraction of the velocity, and `gain` would give the same speed under a steady force.
    let moves = counts.iter().filter(|&&count| count > 0.0).count().max(1) as i32;
    let kept = 1.0 - viscosity;
    let friction = kept.powi(moves).max(MIN_FRICTION);
    let gain = (1..=moves).map(|power| kept.powi(power)).sum::<f64>() / friction;

    let mut keys = Values::default();
    keys.set("world.size", [1600, 900]);
    keys.set("world.boundary", Boundary::Bounce);
    keys.set("particles.counts", counts);
    keys.set("rule.profile", ForceProfile::Constant);
    keys.set("rule.matrix", matrix(&pairs, |&(power, _)| power / 100.0));
    keys.set("rule.radii", matrix(&pairs, |&(_, radius)| radius.abs().max(MIN_RADIUS)));
    keys.set("rule.strength", FORCE_SCALE * gain * STEPS_PER_SECOND.powi(2));
    keys.set("motion.friction", friction);
    keys.set("view.palette", COLOURS);
    let difference = "the app moves the types one after another and its walls push back, but here all types move at \
        once, at half the force, and bounce off the walls";
    Ok(Preset { app: APP, keys, differences: vec![difference.to_owned()] })
}
