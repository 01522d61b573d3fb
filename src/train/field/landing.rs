//! Flies particles through a field, to see where they land.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::Vec2;

use crate::engine::Engine;
use crate::nn::{Field, Form};
use crate::random::Mulberry32;
use crate::rule::field::{FieldPair, FieldRule, Placement};
use crate::scene::Settings;
use crate::settings::Values;
use crate::{Error, Gpu, Result};

/// The default of `rule.steps_per_cycle`.
const STEPS: u32 = 150;

/// Where `count` particles land under the kernel that scenes run, in the field's own coordinates.
pub(crate) async fn on_device(gpu: &Gpu, field: &Arc<Field>, count: u32) -> Result<Vec<Vec2>> {
    let mut given = Values::default();
    given.set("rule.kind", FieldRule::NAME);
    given.set("rule.phase_spread", 0);
    let blame = |error: crate::settings::SettingsError| Error::input("the landing's scene", error.cause);
    let keys = Settings::new(given).map_err(blame)?;
    let cast = FieldPair::new(field.clone(), None);
    let placement = Placement::new(&cast, &keys.values);
    let mut engine = Engine::seeded(gpu, keys.setup_with(FieldRule::of(cast)).map_err(blame)?, count)?;
    engine.run(STEPS.into()).await?;
    Ok(engine.state().read(gpu).await?.iter().map(|particle| placement.to_frame(0, particle.position)).collect())
}

/// Points spread evenly through the source, each with its part.
pub(super) fn starts(field: &Field, count: u32) -> Vec<(Vec2, u32)> {
    let (ends, mut random) = (field.ends(), Mulberry32::new(0));
    let start = |index: u32| {
        let place = (index as f32 + 0.5) / count as f32;
        let part = ends.partition_point(|&end| end <= place).min(ends.len() - 1);
        let (ellipse, begin) = (&field.source[part], part.checked_sub(1).map_or(0.0, |before| ends[before]));
        let radius = if ellipse.filled { random.unit().sqrt() } else { 1.0 };
        (ellipse.point(TAU * (place - begin) / (ends[part] - begin), radius), part as u32)
    };
    (0..count).map(start).collect()
}

/// Where `count` particles land, worked out on the CPU.
pub(crate) fn on_cpu(field: &Field, count: u32) -> Vec<Vec2> {
    // A map's velocity never changes, so one step is as good as many.
    let steps = if field.form == Form::Map { 1 } else { STEPS };
    let fly = |starts: &[(Vec2, u32)]| {
        let mut positions: Vec<_> = starts.iter().map(|&(start, _)| start).collect();
        for t in (0..steps).map(|step| step as f32 / steps as f32) {
            let raws = starts
                .iter()
                .zip(&positions)
                .map(|(&(start, part), &position)| field.form.raw(start, part, position, t));
            let velocities = field.velocities(&raws.collect::<Vec<_>>());
            positions.iter_mut().zip(velocities).for_each(|(position, velocity)| *position += velocity / steps as f32);
        }
        positions
    };
    starts(field, count).chunks(256).flat_map(fly).collect()
}
