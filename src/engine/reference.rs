//! The step on the CPU, in f64 and over all pairs. Tests and benchmarks compare the GPU's step with it.

use glam::{DVec3, Vec3};

use super::{Setup, World};
use crate::random::Mulberry32;
use crate::rule::{Neighbour, ReferenceStep, RuleOutput};
use crate::settings::Boundary;
use crate::{Error, Particle, Result};

/// The shortest offset from `here` to `there`, which may cross the seam of a wrapped world.
pub(crate) fn offset(world: &World, here: DVec3, there: DVec3) -> DVec3 {
    let mut offset = there - here;
    if world.wraps() {
        for axis in 0..world.axes {
            let size = f64::from(world.size[axis]);
            if offset[axis].abs() > size / 2.0 {
                offset[axis] -= size.copysign(offset[axis]);
            }
        }
    }
    offset
}

pub(crate) fn position(particle: &Particle) -> DVec3 {
    Vec3::from(particle.position).as_dvec3()
}

pub(crate) fn velocity(particle: &Particle) -> DVec3 {
    Vec3::from(particle.velocity).as_dvec3()
}

/// The particles of `all` that are within `radius` of `me`, apart from `me` itself.
pub(crate) fn neighbours(world: &World, radius: f64, me: &Particle, all: &[Particle]) -> Vec<Neighbour> {
    let seen = |other: &Particle| {
        let offset = offset(world, position(me), position(other));
        let near = offset.length_squared() < radius * radius && other.id != me.id;
        near.then(|| Neighbour {
            offset,
            velocity: velocity(other),
            species: other.species,
            id: other.id,
            density: 0.0,
        })
    };
    all.iter().filter_map(seen).collect()
}

/// The driver's position in the step after `steps_done`. This is the CPU reference of `advance` in
/// `wgsl/engine/begin.wgsl`.
pub(crate) fn driver(setup: &Setup, steps_done: u64) -> DVec3 {
    let step_params = &setup.step_params;
    let period = u64::from(setup.step_params.driver_period);
    let mut random = Mulberry32::after(!step_params.seed, ((steps_done / period) as u32).wrapping_mul(3));
    let t = (steps_done % period) as f64 / period as f64;
    let s = 1.0 - t;
    // The basis functions of a uniform cubic B-spline, times 6.
    let weights = [s.powi(3), 4.0 + t * t * (3.0 * t - 6.0), 4.0 + s * s * (3.0 * s - 6.0), t.powi(3)];
    let waypoint = |weight: f64| weight / 6.0 * DVec3::from([(); 3].map(|()| 2.0 * f64::from(random.unit()) - 1.0));
    let path: DVec3 = weights.into_iter().map(waypoint).sum();
    let mut driver = step_params.driver_home.as_dvec3() + f64::from(step_params.driver_wander) * path;
    for axis in 0..3 {
        if axis >= setup.world.axes {
            driver[axis] = 0.0;
        } else if setup.world.wraps() {
            driver[axis] = driver[axis].rem_euclid(step_params.size[axis].into());
        }
    }
    driver
}

/// The position and the velocity of `me` after one step among `all`, or `None` if the rule has no CPU reference.
pub(crate) fn step(setup: &Setup, steps_done: u64, me: &Particle, all: &[Particle]) -> Option<(DVec3, DVec3)> {
    let Setup { world, rule, step_params, .. } = setup;
    let mut near = setup.radius().map(|radius| neighbours(world, radius.into(), me, all)).unwrap_or_default();
    if let Some(radius) = setup.radius().map(f64::from).filter(|_| rule.reference_density(&[]).is_some()) {
        let is_within_reach = |other: &&Particle| offset(world, position(me), position(other)).length() < 2.0 * radius;
        let within_reach: Vec<_> = all.iter().filter(is_within_reach).copied().collect();
        for neighbour in &mut near {
            let other = within_reach.iter().find(|other| other.id == neighbour.id)?;
            neighbour.density = rule.reference_density(&neighbours(world, radius, other, &within_reach))?;
        }
    }
    let neighbour_count = rule.radius().map(|_| near.len());
    if let Some(rebirth) = setup.rebirth
        && let Some(reborn) = rebirth.reference(step_params, world.axes, steps_done, me, neighbour_count)
    {
        return Some(reborn);
    }
    let step = ReferenceStep {
        seed: step_params.seed,
        steps_done,
        dt: step_params.dt,
        world_size: setup.world.size.as_dvec3(),
        has_walls: world.boundary == Boundary::Bounce,
    };
    let output = rule.reference(&step, me, &near)?;
    let dt = f64::from(step_params.dt);
    let mut x = position(me);

    let to_centre = offset(world, x, step_params.containment_centre.as_dvec3());
    let beyond = (to_centre.length() - f64::from(step_params.containment_radius)).max(0.0);
    let to_driver = offset(world, x, driver(setup, steps_done));
    let softness = f64::from(step_params.driver_radius).powi(2);
    let containment = to_centre.normalize_or_zero() * f64::from(step_params.containment_strength) * beyond;
    let driver_pull = to_driver.normalize_or_zero() * f64::from(step_params.driver_strength) * softness
        / (to_driver.length_squared() + softness);
    // The reference has no pointer, so attractors that follow it follow the driver.
    let pointer = driver(setup, steps_done);
    let forces = setup.forces.reference(steps_done, [x, velocity(me), pointer], |goal| offset(world, x, goal));
    let outside = containment + driver_pull + forces;

    let mut v = match rule.output() {
        RuleOutput::Acceleration => velocity(me) + (output + outside) * dt,
        RuleOutput::Velocity => output + outside * dt,
    };
    v = v.normalize_or_zero() * v.length().clamp(step_params.min_speed.into(), step_params.max_speed.into());
    v *= f64::from(setup.friction(me.species));
    x += v * dt;
    for axis in 0..world.axes {
        let size = f64::from(world.size[axis]);
        match world.boundary {
            Boundary::Wrap => x[axis] = x[axis].rem_euclid(size),
            Boundary::Open => {}
            Boundary::Clamp => x[axis] = x[axis].clamp(0.0, size),
            Boundary::Bounce => {
                x[axis] = x[axis].rem_euclid(2.0 * size);
                if x[axis] >= size {
                    x[axis] = 2.0 * size - x[axis];
                    v[axis] = -v[axis];
                }
            }
        }
    }
    Some((x, v))
}

/// How far a step on the device is from the CPU reference.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deviation {
    /// The largest velocity error, divided by the largest speed.
    pub(crate) velocity: f64,
    /// The largest position error, divided by the world's width.
    pub(crate) position: f64,
}

/// Compares every `stride`th particle of a step with the CPU reference. Both lists are in id order.
///
/// A particle that died in the step is left out. It is an error if the rule has no reference, if
/// either side is not finite, or if there were particles and none could be compared.
pub(crate) fn compare(
    setup: &Setup,
    steps_done: u64,
    before: &[Particle],
    after: &[Particle],
    stride: usize,
) -> Result<Deviation> {
    let failure = |cause: String| Error::Device(format!("step {} cannot be checked: {cause}", steps_done + 1));
    let top_speed = after.iter().map(|particle| velocity(particle).length()).fold(f64::MIN_POSITIVE, f64::max);
    let mut worst = Deviation::default();
    let mut compared = 0;
    for me in before.iter().step_by(stride) {
        let Ok(index) = after.binary_search_by_key(&me.id, |particle| particle.id) else { continue };
        let found = &after[index];
        let (expected_position, expected_velocity) = step(setup, steps_done, me, before)
            .ok_or_else(|| failure("this rule has no CPU reference to compare with".to_owned()))?;
        let velocity_error = expected_velocity.distance(velocity(found)) / top_speed;
        let misplaced = offset(&setup.world, expected_position, position(found)).length();
        // `f64::max` ignores a NaN, so one would pass unnoticed below.
        if !(velocity_error + misplaced).is_finite() {
            return Err(failure(format!("particle {} is not finite on the GPU or in the CPU reference", me.id)));
        }
        worst.velocity = worst.velocity.max(velocity_error);
        worst.position = worst.position.max(misplaced / f64::from(setup.world.size.x));
        compared += 1;
    }
    if compared == 0 && !before.is_empty() {
        return Err(failure("none of the sampled particles is still there to compare".to_owned()));
    }
    Ok(worst)
}
