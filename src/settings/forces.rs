//! The tables of the forces that combine with any rule.

use super::World;
use crate::grid::LENGTH_RANGE;
use crate::keys::{ANY, LARGE, NON_NEGATIVE, flag, number, point, settings, whole};

/// The maximum number of attractors in a scene.
pub const MAX_ATTRACTORS: usize = 8;

settings! {
    /// A spring that pulls particles back when they stray from the centre.
    pub struct Containment(keys, world: &World) {
        /// The acceleration toward the centre, per unit of distance beyond the radius.
        pub strength: f64 = number(ANY).or(0.0).slider_range(0.0, 5.0),
        /// Particles within this distance of the centre are not pulled. By default, half the world's shortest side.
        pub radius: f64 = number(NON_NEGATIVE).or(world.shortest_side() / 2.0).extent().slider_range(0.0, 0.5),
        /// The point that particles are pulled back to. By default, the centre of the world.
        pub centre: [f64; 3] = point(ANY).or(world.centre()).extent(),
    }
}

settings! {
    /// A point that wanders through the world, and attracts or repels the particles.
    pub struct Driver(keys, world: &World) {
        /// The pull toward the driver. If it is negative, particles flee the driver.
        pub strength: f64 = number(ANY).or(0.0).slider_range(-5.0, 5.0),
        /// The pull is halved at this distance. By default, an eighth of the world's shortest side.
        pub radius: f64 = number(LENGTH_RANGE).or(world.shortest_side() / 8.0).extent().slider_range(0.002, 0.25),
        /// The point that the driver stays at, or wanders around. By default, the centre of the world.
        pub position: [f64; 3] = point(ANY).or(world.centre()).extent(),
        /// How far the driver may stray on each axis. It follows a smooth path that the seed decides.
        pub wander: f64 = number(NON_NEGATIVE).or(0.0).extent().slider_range(0.0, 0.5),
        /// The number of steps between two waypoints of its path.
        pub period: u32 = whole([1, 1_000_000_000]).or(240).slider_range(30.0, 1200.0),
    }
}

settings! {
    /// Gravity, wind, drag and curl noise.
    pub struct Forces(keys, world: &World) {
        /// A constant acceleration. The y axis points up.
        pub gravity: [f64; 3] = point(ANY).or([0.0; 3]),
        /// The acceleration at the peak of a gust.
        pub wind: [f64; 3] = point(ANY).or([0.0; 3]),
        /// The time in which the wind blows one way and then the other. At 0 the wind is steady.
        pub wind_period: f64 = number(NON_NEGATIVE).or(0.0).slider_range(0.0, 20.0),
        /// The deceleration per unit of speed.
        pub drag: f64 = number(NON_NEGATIVE).or(0.0).slider_range(0.0, 5.0),
        /// The typical acceleration from curl noise, which stirs the particles.
        pub curl: f64 = number(NON_NEGATIVE).or(0.0).slider_range(0.0, 5.0),
        /// The wavelength of the largest swirls. By default, half the world's shortest side.
        pub curl_size: f64 = number(LENGTH_RANGE).or(world.shortest_side() / 2.0).extent().slider_range(0.02, 1.0),
        /// About how long the largest swirls take to change.
        pub curl_period: f64 = number([1e-6, LARGE]).or(5.0).slider_range(0.2, 20.0),
        /// The velocity at which the swirls travel.
        pub curl_drift: [f64; 3] = point(ANY).or([0.0; 3]),
    }
}

settings! {
    /// A point that pulls particles with an inverse-square force.
    pub struct Attractor(keys, world: &World) {
        /// Where the attractor is. By default, the centre of the world.
        pub position: [f64; 3] = point(ANY).or(world.centre()).extent(),
        /// The pull at a distance of 1. If it is negative, the attractor repels.
        pub strength: f64 = number(ANY).or(1.0).slider_range(-2.0, 2.0),
        /// The pull is greatest at this distance, and is weaker closer to the attractor.
        pub min_distance: f64 = number(LENGTH_RANGE).or(0.1).slider_range(0.01, 1.0),
        /// Follow the pointer, or the driver if there is no pointer.
        pub follow: bool = flag(false),
    }
}
