//! The same scene with more or fewer particles.

use super::Scene;
use crate::Result;
use crate::param::{Unit, Value};
use crate::render::ZOOM_RANGE;
use crate::rule::Sight;

/// The keys that are a speed or an acceleration, or that scale one, under the rule `boids`. An
/// emitter's `speed` is one too.
const PACE_KEYS: [&str; 9] = [
    "motion.min_speed",
    "motion.max_speed",
    "rule.separation",
    "rule.cohesion",
    "driver.strength",
    "forces.gravity",
    "forces.wind",
    "forces.curl",
    "forces.curl_drift",
];

impl Scene {
    /// The same scene with at most `count` particles, in a world shrunk to keep their density.
    pub fn scaled_down(&self, count: u32) -> Result<Self> {
        if f64::from(count) >= self.keys.values.number("particles.count") {
            Ok(self.clone())
        } else {
            self.scaled_to(count)
        }
    }

    /// The same scene with `count` particles at the same density. If emitters are all that moves them,
    /// the world stays, and only the births are scaled.
    pub(crate) fn scaled_to(&self, count: u32) -> Result<Self> {
        self.scaled(count, self.keys.rule.sight() == Sight::Nobody && !self.keys.values.tables("emitter").is_empty())
    }

    fn scaled(&self, count: u32, keeps_world: bool) -> Result<Self> {
        let share = f64::from(count.max(1)) / self.keys.values.number("particles.count");
        if !share.is_finite() {
            return Ok(self.clone());
        }
        let stretch = if keeps_world { 1.0 } else { share.powf(1.0 / self.keys.axes() as f64) };
        let params = self.keys.params();
        let scale = |key: &str, value: &Value| {
            let param = params.iter().find(|param| param.key == key)?;
            match param.unit {
                _ if key == "particles.count" => Some(param.scaled(value, share)),
                Unit::Births => Some(param.scaled(value, share)),
                Unit::Extent => Some(param.scaled(value, stretch)),
                Unit::Gap if keeps_world => Some(param.scaled(value, share.powf(-1.0 / self.keys.axes() as f64))),
                _ => None,
            }
        };
        let always =
            self.keys.values.0.iter().filter(|(key, _)| ["world.size", "particles.count"].contains(&key.as_str()));
        let opening = self.keys.given.0.iter().filter(|(key, _)| *key != "particles.counts").chain(always);
        self.rewritten(opening, scale)
    }

    /// The scene with `rewrite` applied to these keys of its opening, and to all that its cues and buttons set.
    fn rewritten<'a>(
        &self,
        opening: impl Iterator<Item = (&'a String, &'a Value)>,
        rewrite: impl Fn(&str, &Value) -> Option<Value>,
    ) -> Result<Self> {
        let change = |key: &String, value: &Value| (key.clone(), rewrite(key, value).unwrap_or_else(|| value.clone()));
        let mut scene = self.clone();
        let cued = scene.cues.iter_mut().map(|cue| &mut cue.set);
        for set in cued.chain(scene.buttons.iter_mut().map(|button| &mut button.set)) {
            *set = set.iter().map(|(key, value)| change(key, value)).collect();
        }
        let changes: Vec<_> = opening.map(|(key, value)| change(key, value)).collect();
        scene.changed(&changes).map_err(|mistake| self.error(mistake))
    }

    /// The same scene with at most `count` particles, made to look like the whole.
    ///
    /// [`scaled_down`](Self::scaled_down) keeps the laws, so its small world is seen close up, where
    /// trails are long and a flock rushes by. This also zooms out, shortens trails and slows boids.
    pub fn reduced(&self, count: u32) -> Result<Self> {
        if f64::from(count) >= self.keys.values.number("particles.count") {
            Ok(self.clone())
        } else {
            self.resized(count)
        }
    }

    /// As [`reduced`](Self::reduced), but `count` may also be more than the scene has.
    pub(crate) fn resized(&self, count: u32) -> Result<Self> {
        // Density means nothing to particles that do not see each other.
        let scaled = self.scaled(count, self.keys.rule.sight() == Sight::Nobody)?;
        let values = &scaled.keys.values;
        let stretch = values.numbers("world.size")[0] / self.keys.values.numbers("world.size")[0];
        if stretch >= 1.0 {
            return Ok(scaled);
        }
        // A flat scene that shows a part of its world shows as much as before, while there is that much.
        let old_zoom = values.number("view.zoom");
        let zoom = if self.keys.axes() == 2 { (old_zoom * stretch).max(old_zoom.min(1.0)) } else { old_zoom };
        // What moves then crosses the picture this many times as fast. Either it is slowed, or its trail is cut.
        let haste = zoom / old_zoom / stretch;
        let is_slowed = |key: &str| match values.text("rule.kind") {
            "boids" => PACE_KEYS.contains(&key) || (key.starts_with("emitter.") && key.ends_with(".speed")),
            _ => key == "view.trails",
        };
        let adapt = |key: &str, value: &Value| match key {
            "view.zoom" => Some(value.map_numbers(&|own| (own / old_zoom * zoom).max(ZOOM_RANGE[0]))),
            _ => is_slowed(key).then(|| value.map_numbers(&|number| number / haste)),
        };
        let differing = values.0.iter().filter(|(key, value)| adapt(key, value).is_some_and(|new| new != **value));
        scaled.rewritten(differing, adapt)
    }
}
