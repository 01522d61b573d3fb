//! The tables `[[emitter]]`.

use super::World;
use crate::keys::{
    ANY, LARGE, MAX_SPECIES, NON_NEGATIVE, Unit, choice, choices, interval, number, point, settings, whole,
};

/// The maximum number of emitters in a scene.
pub const MAX_EMITTERS: usize = 16;
const MAX_STEP: u32 = 4_000_000_000;

// The order of the choices in these two enums gives their numbers in `wgsl/engine/births.wgsl`.
choices! {
    /// Where an emitter's particles are born.
    pub enum EmitterShape {
        /// At its position.
        Point = "point",
        /// Along its span.
        Line = "line",
        /// In a disc, or in 3D a ball.
        Disc = "disc",
        /// At the edges of the world, or in 3D its faces.
        Edges = "edges",
    }
}

choices! {
    /// What an emitter moves with.
    pub enum Follow {
        /// It stays at its position.
        Nothing = "nothing",
        /// It follows the pointer.
        Pointer = "pointer",
        /// It follows the pointer, and only emits while that is pressed.
        Press = "press",
    }
}

settings! {
    /// A source of particles that age and die.
    pub struct Emitter(keys, world: &World) {
        /// Where particles are born. In 3D a disc is a ball, and the edges are faces.
        pub shape: EmitterShape = choice(EmitterShape::Point),
        /// The emitter's centre. By default, the centre of the world.
        pub position: [f64; 3] = point(ANY).or(world.centre()).extent(),
        /// The vector from one end of a line to the other. By default, the world's width.
        pub span: [f64; 3] = point(ANY).or([world.size[0], 0.0, 0.0]).extent(),
        /// A disc's radius, or how far from a line or an edge particles are born.
        pub radius: f64 = number(NON_NEGATIVE).or(0.0).extent().slider_range(0.0, 0.25),
        /// The number of births per unit of time.
        pub rate: f64 = number(NON_NEGATIVE).or(0.0).unit(Unit::Births).slider_range(0.0, 10_000.0),
        /// The number of births in a burst.
        pub burst: u32 = whole([0, Self::MAX_BIRTHS]).or(0).unit(Unit::Births).slider_range(0.0, 10_000.0),
        /// The emitter begins once this many steps are done.
        pub start: u32 = whole([0, MAX_STEP]).or(0).slider_range(0.0, 600.0),
        /// The number of steps from one burst to the next. At 0 there is only one burst.
        pub every: u32 = whole([0, MAX_STEP]).or(0).slider_range(0.0, 300.0),
        /// How far each burst may be from the position.
        pub scatter: f64 = number(NON_NEGATIVE).or(0.0).extent().slider_range(0.0, 0.5),
        /// The direction in which particles leave, in degrees: 0 is right and 90 is up.
        pub direction: f64 = number([-360.0, 360.0]).or(90.0).slider_range(-180.0, 180.0),
        /// How many degrees to each side of that direction they may go. At 180, every direction is equally likely.
        pub spread: f64 = number([0.0, 180.0]).or(180.0),
        /// The minimum and the maximum speed at birth.
        pub speed: [f64; 2] = interval(NON_NEGATIVE).or([0.0, 0.5]),
        /// How long a particle lives.
        pub life: [f64; 2] = interval([1e-6, LARGE]).or([1.0, 2.0]),
        /// Scales a particle in pictures. It shrinks and fades as it ages.
        pub size: [f64; 2] = interval([0.0, 100.0]).or([1.0, 1.0]),
        /// A particle's hue in degrees: 0 is red, 120 green and 240 blue. -1 is white.
        pub hue: [f64; 2] = interval([-1.0, 720.0]).or([0.0, 360.0]),
        /// The hues of each burst are shifted by up to this many degrees.
        pub hue_scatter: f64 = number([0.0, 360.0]).or(0.0),
        /// The first and the last type that is emitted, among those that the rule has.
        pub r#type: [f64; 2] = interval([0.0, (MAX_SPECIES - 1).into()]).or([0.0, 255.0]),
        /// Follow the pointer, always or only while it is pressed. Without a pointer, follow the driver.
        pub follow: Follow = choice(Follow::Nothing),
        /// The fraction of the pointer's velocity that a particle inherits.
        pub inherit: f64 = number(ANY).or(0.0).slider_range(0.0, 1.0),
    }
}

impl Emitter {
    /// The limit on the births in one step from the rate, and on those in a burst. Their sum over all emitters fits
    /// in a `u32`.
    pub(crate) const MAX_BIRTHS: u32 = 100_000_000;
}
