//! Forces that combine with any rule.
//!
//! ```text
//! a = gravity + wind * sin(2 pi t / wind_period) - drag * v + curl noise
//!   + SUM over attractors of strength * d / max(|d|, least_distance)^3
//! ```
//!
//! The noise is a sum of plane waves, each of which pushes across its own direction. So it is the
//! curl of a smooth potential, and stirs without gathering.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3};

use super::World;
use crate::gpu::shared_struct;
use crate::grid::LENGTH_RANGE;
use crate::random::Mulberry32;
use crate::settings::{KeyInfo, KeyKind, LARGE, Values};

pub(crate) const MAX_ATTRACTORS: usize = 8;
const EDDIES: usize = 16;
/// A whole turn of a phase.
const TURN: f64 = (1_u64 << 32) as f64;

shared_struct! {
    pub(crate) struct Attractor {
        position: Vec3,
        strength: f32,
        least_distance: f32,
        follows: u32,
    }
}

shared_struct! {
    pub(crate) struct Eddy {
        wave: Vec3,
        phase: u32,
        push: Vec3,
        rate: u32,
    }
}

shared_struct! {
    /// `Forces` in `wgsl/engine/forces.wgsl`.
    pub(crate) struct Forces {
        gravity: Vec3,
        drag: f32,
        wind: Vec3,
        wind_rate: u32,
        wind_phase: u32,
        attractor_count: u32,
        eddy_count: u32,
        is_active: u32,
        attractors: [Attractor; MAX_ATTRACTORS],
        eddies: [Eddy; EDDIES],
    }
}

impl Forces {
    /// The keys of `[forces]`, and of each attractor that `given` names.
    pub(super) fn params(given: &Values) -> Vec<KeyInfo> {
        let (any, positive) = ([-LARGE, LARGE], [0.0, LARGE]);
        let vector = |key, help| KeyInfo::new(key, KeyKind::Point(any), help).or(vec![0.0; given.axes()]);
        let own = [
            vector("forces.gravity", "A constant acceleration. The y axis points up."),
            vector("forces.wind", "The acceleration at the height of a gust."),
            KeyInfo::number(
                "forces.wind_period",
                0.0,
                positive,
                "The time of a gust each way. At 0 the wind is steady.",
            )
            .useful(0.0, 20.0),
            KeyInfo::number("forces.drag", 0.0, positive, "The slowing, for each unit of speed.").useful(0.0, 5.0),
            KeyInfo::number("forces.curl", 0.0, positive, "The typical acceleration from swirling noise.")
                .useful(0.0, 5.0),
            KeyInfo::new(
                "forces.curl_size",
                KeyKind::Number(LENGTH_RANGE),
                "The wavelength of its largest swirls. By default, half the world's shortest side.",
            )
            .extent()
            .useful(0.02, 1.0),
            KeyInfo::number("forces.curl_period", 5.0, [1e-6, LARGE], "About the time in which those change.")
                .useful(0.2, 20.0),
            vector("forces.curl_drift", "The velocity at which the swirls travel."),
        ];
        let attractor = [
            KeyInfo::new("position", KeyKind::Point(any), "By default, the centre of the world.").extent(),
            KeyInfo::number("strength", 1.0, any, "Its pull at a distance of 1. Below zero it repels.")
                .useful(-2.0, 2.0),
            KeyInfo::number(
                "least_distance",
                0.1,
                LENGTH_RANGE,
                "The pull is greatest at this distance, and eases off within it.",
            )
            .useful(0.01, 1.0),
            KeyInfo::new("follow", KeyKind::Flag, "Goes with the pointer, or without one, the driver.").or(false),
        ];
        own.into_iter().chain(given.numbered("attractor", MAX_ATTRACTORS, &attractor)).collect()
    }

    pub(super) fn new(values: &Values, world: &World) -> Self {
        let point = |key: &str| values.point(key).unwrap_or_default();
        let period = values.number("forces.wind_period");
        let mut forces = Self {
            gravity: point("forces.gravity"),
            drag: values.float("forces.drag"),
            wind: point("forces.wind"),
            wind_rate: if period > 0.0 { phase(values.number("motion.dt") / period) } else { 0 },
            wind_phase: if period > 0.0 { 0 } else { phase(0.25) },
            ..Self::default()
        };
        for (attractor, own) in forces.attractors.iter_mut().zip(values.tables("attractor")) {
            *attractor = Attractor {
                position: own.point("position").unwrap_or_default(),
                strength: own.float("strength"),
                least_distance: own.float("least_distance"),
                follows: own.flag("follow").into(),
                ..Attractor::default()
            };
            forces.attractor_count += 1;
        }
        if values.number("forces.curl") > 0.0 {
            let mut random = Mulberry32::stream(values.number("seed") as u32, 0, 0);
            (forces.eddies, forces.eddy_count) =
                (std::array::from_fn(|index| Eddy::new(values, world, index, &mut random)), EDDIES as u32);
        }
        forces.is_active =
            (forces != Self { wind_rate: forces.wind_rate, wind_phase: forces.wind_phase, ..Self::default() }).into();
        forces
    }

    /// The twin of `weather`. `toward` gives the way from the particle to a point.
    pub(crate) fn reference(
        &self,
        steps_done: u64,
        [x, v, pointer]: [DVec3; 3],
        toward: impl Fn(DVec3) -> DVec3,
    ) -> DVec3 {
        let oscillation = |phase: u32, rate: u32, turns: f64| {
            (TAU * (f64::from(phase.wrapping_add(rate.wrapping_mul(steps_done as u32))) / TURN + turns)).sin()
        };
        let pull = |attractor: &Attractor| {
            let offset = toward(if attractor.follows == 1 { pointer } else { attractor.position.as_dvec3() });
            f64::from(attractor.strength) * offset / offset.length().max(attractor.least_distance.into()).powi(3)
        };
        let stir = |eddy: &Eddy| eddy.push.as_dvec3() * oscillation(eddy.phase, eddy.rate, eddy.wave.as_dvec3().dot(x));
        self.gravity.as_dvec3() + self.wind.as_dvec3() * oscillation(self.wind_phase, self.wind_rate, 0.0)
            - f64::from(self.drag) * v
            + self.attractors[..self.attractor_count as usize].iter().map(pull).sum::<DVec3>()
            + self.eddies.iter().map(stir).sum::<DVec3>()
    }
}

impl Eddy {
    /// The waves span three octaves, and the shorter are the weaker and the quicker.
    fn new(values: &Values, world: &World, index: usize, random: &mut Mulberry32) -> Self {
        let fineness = |index: usize| 8_f32.powf(index as f32 / EDDIES as f32);
        let weight = |index: usize| fineness(index).powf(-1.0 / 3.0);
        let total = (0..EDDIES).map(|index| weight(index).powi(2) / 2.0).sum::<f32>().sqrt();
        // In a plane, steps of the golden angle leave no direction out.
        let flat = glam::Vec2::from_angle(2.399_963 * index as f32 + 0.3 * random.signed()).extend(0.0);
        let mut wave = if world.axes == 2 { flat } else { random.direction(3) } * fineness(index)
            / values.float("forces.curl_size");
        if world.wraps() {
            wave = (wave * world.size).round() / world.size.with_z(if world.axes == 2 { 1.0 } else { world.size.z });
        }
        let across = wave.cross(if world.axes == 2 { Vec3::Z } else { random.direction(3) }).normalize_or_zero();
        let own = random.signed() * fineness(index).powf(2.0 / 3.0) / values.float("forces.curl_period");
        let turns = own - wave.dot(values.point("forces.curl_drift").unwrap_or_default());
        Self {
            wave,
            phase: random.bits(),
            push: across * values.float("forces.curl") * weight(index) / total,
            rate: phase(f64::from(turns) * values.number("motion.dt")),
        }
    }
}

fn phase(turns: f64) -> u32 {
    (turns.rem_euclid(1.0) * TURN).round() as u64 as u32
}
