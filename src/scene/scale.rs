//! The same scene with more or fewer particles.

use super::Scene;
use crate::Result;
use crate::render::ZOOM_RANGE;
use crate::rule::NeighbourAttributes;
use crate::settings::{Unit, Value};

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
        self.scaled(
            count,
            self.keys.rule.neighbour_attributes() == NeighbourAttributes::None
                && !self.keys.values.tables("emitter").is_empty(),
        )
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
        scene.changed(&changes).map_err(|error| self.error(error))
    }

    /// The same scene with at most `count` particles, made to look like the whole.
    ///
    /// [`scaled_down`](Self::scaled_down) keeps the laws, so its small world is seen close up, where
    /// trails are long and a flock rushes by. This instead keeps the world of boids and has them see
    /// farther. Under other rules it shrinks the world, zooms out and shortens the trails. Either way,
    /// a particle starts with as many neighbours as before.
    pub fn reduced(&self, count: u32) -> Result<Self> {
        if f64::from(count) >= self.keys.values.number("particles.count") {
            Ok(self.clone())
        } else {
            self.resized(count)
        }
    }

    /// As [`reduced`](Self::reduced), but `count` may also be more than the scene has.
    pub(crate) fn resized(&self, count: u32) -> Result<Self> {
        let values = &self.keys.values;
        let sees = self.keys.rule.neighbour_attributes() != NeighbourAttributes::None;
        let is_boids = values.text("rule.kind") == "boids";
        // Density means nothing to particles that do not see each other.
        let scaled = self.scaled(count, is_boids || !sees)?;
        // How many times as far apart the particles are, measured against their world.
        let spread = (values.number("particles.count") / f64::from(count.max(1))).powf(1.0 / self.keys.axes() as f64);
        if !sees || !spread.is_normal() {
            return Ok(scaled);
        }
        // A flat scene that shows a part of its world shows as much as before, while there is that much.
        let zoom = values.number("view.zoom");
        let zoom_out = if self.keys.axes() == 2 { spread.min(zoom.max(1.0)) } else { 1.0 };
        let factor = |key: &str| match key {
            // Distances grow by `spread`. These weights keep each term's acceleration as it was.
            "rule.radius" | "rule.separation" if is_boids => spread,
            "rule.cohesion" if is_boids => spread.recip(),
            "view.zoom" if !is_boids => zoom_out.recip(),
            "view.trails" if !is_boids => (zoom_out / spread).min(1.0),
            _ => 1.0,
        };
        let adapt = |key: &str, value: &Value| {
            let adapted = value.map_numbers(&|number| number * factor(key));
            Some(if key == "view.zoom" { adapted.map_numbers(&|zoom| zoom.max(ZOOM_RANGE[0])) } else { adapted })
        };
        scaled.rewritten(scaled.keys.values.0.iter().filter(|(key, _)| factor(key) != 1.0), adapt)
    }
}
