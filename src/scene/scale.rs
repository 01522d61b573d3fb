//! Scales a scene to more or fewer particles.

use super::Scene;
use crate::Result;
use crate::keys::{Unit, Value};
use crate::rule::RuleKind;
use crate::settings::{ORGANISM_PLOT, ZOOM_RANGE};

impl Scene {
    /// The same scene with at most `count` particles, in a world shrunk to keep their density.
    pub fn scaled_down(&self, count: u32) -> Result<Self> {
        if count >= self.settings().particles.count_or_zero() { Ok(self.clone()) } else { self.scaled_to(count) }
    }

    /// Returns the scene with `count` particles at the same density. If it has emitters and its rule sees no
    /// neighbours, the world keeps its size and the births are scaled instead.
    pub fn scaled_to(&self, count: u32) -> Result<Self> {
        let settings = self.settings();
        self.scaled(count, !settings.rule.sees_neighbours() && !settings.emitters.is_empty())
    }

    fn scaled(&self, count: u32, keeps_world: bool) -> Result<Self> {
        let ratio = f64::from(count.max(1)) / f64::from(self.settings().particles.count_or_zero());
        if !ratio.is_finite() {
            return Ok(self.clone());
        }
        let axes = self.settings().world.axes() as f64;
        let mut stretch = if keeps_world { 1.0 } else { ratio.powf(1.0 / axes) };
        if self.settings().rule.kind() == RuleKind::Grow {
            // An organism has a fixed size, so the world is rounded up until it has enough whole plots.
            let sides = &self.settings().world.size;
            let plots =
                |stretch: f64| sides.iter().map(|side| (side * stretch / ORGANISM_PLOT).floor()).product::<f64>();
            while stretch < 1.0 && plots(stretch) < (plots(1.0) * ratio).floor().max(1.0) {
                stretch = (stretch * 1.02).min(1.0);
            }
        }
        let scale = |key: &str, value: &Value| {
            let info = self.keys().iter().find(|info| info.key == key)?;
            match info.unit {
                _ if key == "particles.count" => Some(info.scaled(value, ratio)),
                Unit::Births => Some(info.scaled(value, ratio)),
                Unit::Extent => Some(info.scaled(value, stretch)),
                Unit::Gap if keeps_world => Some(info.scaled(value, ratio.powf(-1.0 / axes))),
                _ => None,
            }
        };
        // The size and the count are scaled even if they are defaults. `particles.counts` follows from the new
        // count.
        let size_and_count =
            self.keys.values.0.iter().filter(|(key, _)| ["world.size", "particles.count"].contains(&key.as_str()));
        let initial = self.keys.given.0.iter().filter(|(key, _)| *key != "particles.counts").chain(size_and_count);
        self.rewritten(initial, scale)
    }

    /// Applies `rewrite` to the keys in `initial`, and to every key that a cue or a button sets.
    fn rewritten<'a>(
        &self,
        initial: impl Iterator<Item = (&'a String, &'a Value)>,
        rewrite: impl Fn(&str, &Value) -> Option<Value>,
    ) -> Result<Self> {
        let change = |key: &String, value: &Value| (key.clone(), rewrite(key, value).unwrap_or_else(|| value.clone()));
        let mut scene = self.clone();
        let cued = scene.cues.iter_mut().map(|cue| &mut cue.set);
        for set in cued.chain(scene.buttons.iter_mut().map(|button| &mut button.set)) {
            *set = set.iter().map(|(key, value)| change(key, value)).collect();
        }
        let changes: Vec<_> = initial.map(|(key, value)| change(key, value)).collect();
        scene.changed(&changes).map_err(|error| self.error(error))
    }

    /// Returns the scene with at most `count` particles, adjusted to look like the full-size scene.
    ///
    /// [`scaled_down`](Self::scaled_down) does not change the rule, so its smaller world appears magnified: trails
    /// look long, and flocks look fast. For boids, this method instead keeps the world's size and increases the
    /// radius. For other rules it shrinks the world, zooms out and shortens the trails. In both cases, a particle
    /// starts with as many neighbours as before.
    pub fn reduced(&self, count: u32) -> Result<Self> {
        if count >= self.settings().particles.count_or_zero() { Ok(self.clone()) } else { self.resized(count) }
    }

    /// As [`reduced`](Self::reduced), but `count` may also be more than the scene has.
    pub(crate) fn resized(&self, count: u32) -> Result<Self> {
        let settings = self.settings();
        let has_neighbours = settings.rule.sees_neighbours();
        let is_boids = settings.rule.kind() == RuleKind::Boids;
        // Density means nothing to particles that do not see each other.
        let scaled = self.scaled(count, is_boids || !has_neighbours)?;
        // The factor by which the distance between particles grows, relative to the size of the world.
        let count_ratio = f64::from(settings.particles.count_or_zero()) / f64::from(count.max(1));
        let spread = count_ratio.powf(1.0 / settings.world.axes() as f64);
        if !has_neighbours || !spread.is_normal() {
            return Ok(scaled);
        }
        // A 2D scene that is zoomed in zooms out to show the same area as before, but no further than the whole
        // world.
        let zoom = settings.view.zoom;
        let zoom_out = if self.settings().world.axes() == 2 { spread.min(zoom.max(1.0)) } else { 1.0 };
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
