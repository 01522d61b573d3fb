//! Integrates particles through a field, to find where they land.

use std::f32::consts::TAU;
use std::sync::Arc;

use glam::Vec2;

use crate::engine::{Engine, Setup};
use crate::nn::{Field, Form};
use crate::random::Mulberry32;
use crate::rule::RuleSettings;
use crate::rule::field::{FieldPair, FieldRule};
use crate::{Gpu, Result, Scene};

/// The number of Euler steps from the source to the target. It equals a scene's default.
const STEPS: u32 = 150;

/// Returns where `count` particles land, in the field's coordinates. It uses the same kernel as a scene.
pub(crate) async fn on_device(gpu: &Gpu, field: &Arc<Field>, count: u32) -> Result<Vec<Vec2>> {
    let scene = Scene::parse(&format!("rule = {{ kind = 'field', phase_spread = 0, steps_per_cycle = {STEPS} }}"))?;
    let settings = scene.shared_settings();
    let RuleSettings::Field(flight) = &settings.rule else { unreachable!("the scene above has a field") };
    let rule = Arc::new(FieldRule::new(flight, FieldPair::new(field.clone(), None), &settings.world.size));
    let mut engine = Engine::seeded(gpu, Setup::new(settings, rule.clone()), count)?;
    engine.run(STEPS.into()).await?;
    let particles = engine.state().read(gpu).await?;
    Ok(particles.iter().map(|particle| rule.placement.to_frame(0, particle.position)).collect())
}

/// Returns `count` points that are spread evenly over the source, each with the index of its part.
pub(super) fn starts(field: &Field, count: u32) -> Vec<(Vec2, u32)> {
    let ends = field.ends();
    let mut random = Mulberry32::new(0);
    let start = |index: u32| {
        let quantile = (index as f32 + 0.5) / count as f32;
        let part = ends.partition_point(|&end| end <= quantile).min(ends.len() - 1);
        let ellipse = &field.source[part];
        let begin = part.checked_sub(1).map_or(0.0, |before| ends[before]);
        let radius = if ellipse.filled { random.unit().sqrt() } else { 1.0 };
        (ellipse.point(TAU * (quantile - begin) / (ends[part] - begin), radius), part as u32)
    };
    (0..count).map(start).collect()
}

/// Returns where `count` particles land, computed on the CPU.
pub(crate) fn on_cpu(field: &Field, count: u32) -> Vec<Vec2> {
    // A map's velocity never changes, so one step is as good as many.
    let steps = if field.form == Form::Map { 1 } else { STEPS };
    let integrate = |starts: &[(Vec2, u32)]| {
        let mut positions: Vec<_> = starts.iter().map(|&(start, _)| start).collect();
        for t in (0..steps).map(|step| step as f32 / steps as f32) {
            let raw_inputs = |(&(start, part), &position)| field.form.raw(start, part, position, t);
            let raws: Vec<_> = starts.iter().zip(&positions).map(raw_inputs).collect();
            for (position, velocity) in positions.iter_mut().zip(field.velocities(&raws)) {
                *position += velocity / steps as f32;
            }
        }
        positions
    };
    starts(field, count).chunks(256).flat_map(integrate).collect()
}
