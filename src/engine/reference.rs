//! The step on the CPU, in f64 and over all pairs. Tests and benchmarks hold the device to it.

use glam::{DVec3, Vec3};

use super::{Boundary, Setup, World};
use crate::Particle;
use crate::random::Mulberry32;
use crate::rule::{Neighbour, RuleOutput};

/// The shortest way from `here` to `there`.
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

/// Those of `all` that are within `radius` of `me`.
pub(crate) fn neighbours(world: &World, radius: f64, me: &Particle, all: &[Particle]) -> Vec<Neighbour> {
    let seen = |other: &Particle| {
        let offset = offset(world, position(me), position(other));
        let near = offset.length_squared() < radius * radius && other.id != me.id;
        near.then(|| Neighbour { offset, velocity: velocity(other), species: other.species })
    };
    all.iter().filter_map(seen).collect()
}

/// Where the driver is in the step that follows `steps_done` steps.
pub(crate) fn driver(setup: &Setup, steps_done: u64) -> DVec3 {
    let (step_params, period) = (&setup.step_params, u64::from(setup.step_params.driver_period));
    let mut random = Mulberry32::after(!step_params.seed, ((steps_done / period) as u32).wrapping_mul(3));
    let t = (steps_done % period) as f64 / period as f64;
    let s = 1.0 - t;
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

/// The position and the velocity of `me` after one step among `all`.
pub(crate) fn step(setup: &Setup, steps_done: u64, me: &Particle, all: &[Particle]) -> (DVec3, DVec3) {
    let Setup { world, rule, step_params, .. } = setup;
    let near = rule.radius().map(|radius| neighbours(world, radius.into(), me, all)).unwrap_or_default();
    let seen = rule.radius().map(|_| near.len());
    if let Some(reborn) =
        setup.rebirth.and_then(|rebirth| rebirth.reference(step_params, world.axes, steps_done, me, seen))
    {
        return reborn;
    }
    let output = rule.rule.reference(&rule.values, steps_done, me, &near);
    let (dt, mut x) = (f64::from(step_params.dt), position(me));

    let to_centre = offset(world, x, step_params.containment_centre.as_dvec3());
    let beyond = (to_centre.length() - f64::from(step_params.containment_radius)).max(0.0);
    let to_driver = offset(world, x, driver(setup, steps_done));
    let softness = f64::from(step_params.driver_radius).powi(2);
    let outside = to_centre.normalize_or_zero() * f64::from(step_params.containment_strength) * beyond
        + to_driver.normalize_or_zero() * f64::from(step_params.driver_strength) * softness
            / (to_driver.length_squared() + softness);

    let step_state = [x, velocity(me), driver(setup, steps_done)];
    let outside = outside + setup.forces.reference(steps_done, step_state, |goal| offset(world, x, goal));
    let mut v = match rule.rule.output(&rule.values) {
        RuleOutput::Acceleration => velocity(me) + (output + outside) * dt,
        RuleOutput::Velocity => output + outside * dt,
    };
    v = v.normalize_or_zero() * v.length().clamp(step_params.min_speed.into(), step_params.max_speed.into());
    v *= f64::from(*setup.frictions.get(me.species as usize).unwrap_or(&step_params.friction));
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
                    (x[axis], v[axis]) = (2.0 * size - x[axis], -v[axis]);
                }
            }
        }
    }
    (x, v)
}

/// How far a step on the device is from the twin's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deviation {
    /// The largest error in a velocity, over the largest speed.
    pub(crate) velocity: f64,
    /// The largest error in a position, over the world's width.
    pub(crate) position: f64,
}

/// Compares every `stride`th particle of a step. Both lists are in id order. One that died is left out.
pub(crate) fn compare(
    setup: &Setup,
    steps_done: u64,
    before: &[Particle],
    after: &[Particle],
    stride: usize,
) -> Deviation {
    let fastest = after.iter().map(|particle| velocity(particle).length()).fold(f64::MIN_POSITIVE, f64::max);
    let mut worst = Deviation::default();
    let later =
        |me: &Particle| after.binary_search_by_key(&me.id, |particle| particle.id).ok().map(|index| &after[index]);
    for (me, found) in before.iter().step_by(stride).filter_map(|me| Some((me, later(me)?))) {
        let (x, v) = step(setup, steps_done, me, before);
        let misplaced = offset(&setup.world, x, position(found)).length();
        worst.velocity = worst.velocity.max(v.distance(velocity(found)) / fastest);
        worst.position = worst.position.max(misplaced / f64::from(setup.world.size.x));
    }
    worst
}
