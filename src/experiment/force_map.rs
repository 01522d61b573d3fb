//! The force that one neighbour exerts, by where it is around the particle. It comes from the kernel of a real step,
//! so it works for any rule.

use glam::{Vec2, Vec3};

use crate::engine::Setup;
use crate::render::Picture;
use crate::train::rule::teacher;
use crate::{Error, Gpu, Particle, Result, Simulation};

/// The number of places along each side of a map.
pub(super) const SIDE: usize = 121;

/// The particle and the neighbour that a [`ForceMap`] is made for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Encounter {
    /// The particle's type, and the neighbour's.
    pub types: [u32; 2],
    /// The speed of both. The particle moves along y.
    pub speed: f32,
    /// The angle from the particle's heading to the neighbour's, counterclockwise in radians.
    pub turn: f32,
}

/// The change in a rule's output that a single neighbour causes, over a square of two radii around the particle. In 3D
/// it is the plane through the particle in which z is constant.
#[derive(Clone, Debug)]
pub struct ForceMap(Vec<Vec2>);

impl ForceMap {
    /// Measures the rule of `simulation`, and the learned rule beside it if there is one. The future does not borrow
    /// the simulation, so that can run on meanwhile.
    pub fn measure(simulation: &Simulation, encounter: Encounter) -> impl Future<Output = Result<Vec<Self>>> + use<> {
        let gpu = simulation.gpu().clone();
        let setups: Vec<_> = simulation.engines().into_iter().map(|engine| engine.setup().clone()).collect();
        async move {
            let mut maps = Vec::new();
            for setup in setups.iter().filter(|setup| setup.radius().is_some()) {
                maps.push(Self::of_rule(&gpu, setup, encounter).await?);
            }
            Ok(maps)
        }
    }

    pub(super) async fn of_rule(gpu: &Gpu, setup: &Setup, encounter: Encounter) -> Result<Self> {
        let Encounter { types, speed, turn } = encounter;
        let count = setup.step_params.species;
        if types.iter().any(|&species| species >= count) || !speed.is_finite() || !turn.is_finite() {
            return Err(Error::input("encounter", format!("its numbers must be finite, and its types below {count}")));
        }
        let radius = setup.radius().unwrap_or_default();
        let moving = |id: u32, position: Vec2, heading: Vec2| Particle {
            species: types[id as usize],
            velocity: (speed * heading).extend(0.0).into(),
            ..Particle::new(id, position.extend(0.0).into())
        };
        let me = moving(0, Vec2::ZERO, Vec2::Y);
        let heading = Vec2::from_angle(turn).rotate(Vec2::Y);
        // A neighbour outside the radius is left out, because it could be near the next pair.
        let pair = |place: Vec2| match place.length() < 1.0 {
            true => vec![me, moving(1, radius * place, heading)],
            false => vec![me],
        };
        let pairs: Vec<_> = (0..SIDE * SIDE).map(|index| pair(Self::place(index))).collect();
        let outputs = teacher::ask(gpu, &setup.without_surroundings(), &pairs).await?;
        // The corner has no neighbour.
        let alone = outputs[0];
        let change = |(output, pair): (&Vec3, &Vec<Particle>)| (output - alone).truncate() * f32::from(pair.len() > 1);
        Ok(Self(outputs.iter().zip(&pairs).map(change).collect()))
    }

    /// The neighbour's offset in radii. The rows run from ahead of the particle to behind it.
    pub(super) fn place(index: usize) -> Vec2 {
        let from_corner = Vec2::new((index % SIDE) as f32, (index / SIDE) as f32);
        (2.0 * (from_corner + 0.5) / SIDE as f32 - 1.0) * Vec2::new(1.0, -1.0)
    }

    /// Each offset of the neighbour in radii, with the force on the particle.
    pub fn forces(&self) -> impl Iterator<Item = [[f32; 2]; 2]> {
        self.0.iter().enumerate().map(|(index, &force)| [Self::place(index).into(), force.into()])
    }

    /// Draws the maps side by side with one scale, each `side` pixels wide. The particle is in the middle, and moves
    /// up. Blue is a pull toward the neighbour and orange is a push. An arrow shows the whole force.
    pub fn picture(maps: &[Self], side: u32) -> Picture {
        super::plots::force_plot(maps, side.clamp(1, 4096))
    }
}
