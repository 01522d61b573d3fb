//! The same scene with more or fewer particles.

use super::Scene;
use crate::param::{Unit, Value};
use crate::rule::Sight;
use crate::{Result, words};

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
        let share = f64::from(count.max(1)) / self.keys.values.number("particles.count");
        if !share.is_finite() {
            return Ok(self.clone());
        }
        let keeps_world = self.keys.rule.sight() == Sight::Nobody && !self.keys.values.tables("emitter").is_empty();
        let stretch = if keeps_world { 1.0 } else { share.powf(1.0 / self.keys.axes() as f64) };
        let params = self.keys.params();
        let scale = |(key, value): (&String, &Value)| {
            let scaled = params.iter().find(|param| param.key == *key).and_then(|param| match param.unit {
                _ if key == "particles.count" => Some(param.scaled(value, share)),
                Unit::Births => Some(param.scaled(value, share)),
                Unit::Extent => Some(param.scaled(value, stretch)),
                Unit::Gap if keeps_world => Some(param.scaled(value, share.powf(-1.0 / self.keys.axes() as f64))),
                _ => None,
            });
            (key.clone(), scaled.unwrap_or_else(|| value.clone()))
        };
        let mut scaled = self.clone();
        for set in scaled
            .cues
            .iter_mut()
            .map(|cue| &mut cue.set)
            .chain(scaled.buttons.iter_mut().map(|button| &mut button.set))
        {
            *set = set.iter().map(|(key, value)| scale((key, value))).collect();
        }
        let always =
            self.keys.values.0.iter().filter(|(key, _)| ["world.size", "particles.count"].contains(&key.as_str()));
        let changes: Vec<_> =
            self.keys.given.0.iter().filter(|(key, _)| *key != "particles.counts").chain(always).map(scale).collect();
        scaled.changed(&changes).map_err(|mistake| self.error(mistake))
    }

    /// Scales down to `count` on a software adapter, with a sentence that says so.
    pub(crate) fn suited_to(&self, software: bool, count: u32) -> Result<(Self, Option<String>)> {
        let full = self.keys.values.number("particles.count") as u32;
        if !software || full <= count {
            return Ok((self.clone(), None));
        }
        let (name, [fewer, full]) = (&self.origin, [count, full].map(words::grouped));
        let note = format!(
            "this is a software adapter, so `{name}` is scaled down from {full} particles to {fewer}, at the same density."
        );
        Ok((self.scaled_down(count)?, Some(note)))
    }
}
