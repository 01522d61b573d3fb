//! Makes examples of any rule in the engine by asking its kernel. Nothing here knows a formula.

use std::sync::Arc;

use glam::Vec3;

use super::{Dataset, TrainingExample};
use crate::engine::{Boundary, Engine, Probe, Setup, State, reference};
use crate::random::Mulberry32;
use crate::rule::{Rule, RuleOutput};
use crate::scene::Scene;
use crate::{Error, Gpu, Particle, Result};

/// The most particles in the run that examples are taken from.
pub(crate) const FLOCK: u32 = 4_000;
/// The steps at which they are taken. From `SETTLED` on, they count as settled.
const FRAMES: [u64; 14] = [2, 8, 20, 45, 90, 150, 220, 300, 380, 460, 520, 560, 600, 640];
const SETTLED: u64 = 500;
const SAMPLES_IN_A_FRAME: usize = 420;
const SCATTERED: usize = 3_600;
const MAX_SCATTERED_NEIGHBOURS: usize = 70;
/// One example in this many is held out.
const HELD_OUT: usize = 6;

/// A scene, with its rule loaded.
#[derive(Clone, Debug)]
pub(crate) struct Teacher {
    pub(crate) scene: Scene,
    pub(crate) rule: Arc<dyn Rule>,
}

/// A particle, and the neighbours that it alone has. Positions are from its own.
pub(crate) type Neighbourhood = Vec<Particle>;

impl Teacher {
    /// The setup of the scene with at most `count` particles, from `seed`, and that count.
    pub(crate) fn setup(&self, count: u32, seed: u32) -> Result<(Setup, u32)> {
        let scene = self.scene.scaled_down(count)?;
        let mut tuned = scene.settings().setup_with(self.rule.clone()).map_err(|error| scene.error(error))?.rule;
        // Only once the rule is complete, since a matrix that the scene's seed makes is part of it.
        tuned.values.set("seed", seed);
        let setup = Setup::new(tuned);
        if setup.rule.radius().is_none() {
            return Err(Error::input(
                scene.origin(),
                "its rule sees no neighbours, so there is no interaction to learn",
            ));
        }
        Ok((setup, scene.settings().values.number("particles.count") as u32))
    }

    /// Half from a run, frame by frame, and half scattered. Either half alone fails on the other.
    pub(crate) async fn dataset(&self, gpu: &Gpu, seed: u32) -> Result<Dataset> {
        // A seed that no scene is likely to have, so that a scene's own run is always unseen.
        let mut random = Mulberry32::stream(seed, 1, 0);
        let (setup, count) = self.setup(FLOCK, random.bits())?;
        let radius = setup.rule.radius().unwrap_or_default();
        let (mut engine, mut samples, mut speeds) =
            (Engine::seeded(gpu, setup.clone(), count)?, Vec::new(), Vec::new());
        for step in FRAMES {
            engine.run(step - engine.progress().steps).await?;
            let outputs = Probe::new(gpu, &setup, engine.state(), step)?.read(gpu).await?;
            let slots = engine.state().read(gpu).await?;
            let alive: Vec<_> = slots.iter().zip(outputs).filter(|(particle, _)| particle.is_alive()).collect();
            let chosen = (0..SAMPLES_IN_A_FRAME.min(alive.len()))
                .map(|index| alive[index * alive.len() / SAMPLES_IN_A_FRAME.min(alive.len())]);
            let sample = |(me, output): (&Particle, _)| {
                TrainingExample::new(
                    me,
                    &reference::neighbours(&setup.world, radius.into(), me, &slots),
                    radius,
                    output,
                )
            };
            samples.extend(weighed(chosen.map(sample).collect(), if step < SETTLED { "forming" } else { "settled" }));
            speeds.extend(alive.iter().step_by(16).map(|(particle, _)| Vec3::from(particle.velocity).length()));
        }
        let neighbourhoods = scattered(&setup, &speeds, SCATTERED, &mut random);
        let outputs = ask(gpu, &setup, &neighbourhoods).await?;
        let open = crate::engine::World { boundary: Boundary::Open, ..setup.world };
        let sample = |(neighbourhood, output): (&Neighbourhood, _)| {
            TrainingExample::new(
                &neighbourhood[0],
                &reference::neighbours(&open, radius.into(), &neighbourhood[0], neighbourhood),
                radius,
                output,
            )
        };
        samples.splice(..0, weighed(neighbourhoods.iter().zip(outputs).map(sample).collect(), "scattered"));
        Ok(Dataset {
            origin: self.scene.origin().to_owned(),
            axes: setup.world.axes,
            types: setup.rule.species().unwrap_or(1),
            radius,
            sets_velocity: setup.rule.output() == RuleOutput::Velocity,
            samples,
        })
    }
}

/// Weighs examples by one over their typical output, so that a calm frame counts as a wild one does.
fn weighed(mut samples: Vec<TrainingExample>, kind: &'static str) -> Vec<TrainingExample> {
    let typical =
        (samples.iter().map(|sample| sample.output.length_squared()).sum::<f32>() / samples.len() as f32).sqrt();
    for (index, sample) in samples.iter_mut().enumerate() {
        (sample.weight, sample.held_out) =
            (if typical > 1e-18 { typical.recip() } else { 0.0 }, (index % HELD_OUT == 0).then_some(kind));
    }
    samples
}

/// The side of the square or cube of places that [`ask`] gives to `count` huddles, and their spacing.
fn places(setup: &Setup, count: usize) -> (usize, f32) {
    let side = (1_usize..).find(|side| side.pow(setup.world.axes as u32) >= count).unwrap_or(1);
    (side, (2.5 * setup.rule.radius().unwrap_or(1.0)).log2().ceil().exp2())
}

/// Offsets that are whole multiples of this lose no bits in [`ask`].
pub(crate) fn grain(setup: &Setup, count: usize) -> f32 {
    let (side, spacing) = places(setup, count);
    (side + 1).next_power_of_two() as f32 * spacing * f32::EPSILON
}

/// Huddles of 1 to 70 neighbours, uniform in the radius, that head every way at some of `speeds`.
/// Offsets are multiples of 25 grains, so that a turn by the angle of a 3-4-5 triangle is exact.
pub(crate) fn scattered(setup: &Setup, speeds: &[f32], count: usize, random: &mut Mulberry32) -> Vec<Neighbourhood> {
    let (axes, radius, unit) = (setup.world.axes, setup.rule.radius().unwrap_or(1.0), 25.0 * grain(setup, count));
    let neighbourhood = |_| {
        let size = 2 + random.index(MAX_SCATTERED_NEIGHBOURS);
        let particle = |id: usize| {
            let offset = random.direction(axes) * radius * random.unit().powf(1.0 / axes as f32) * f32::from(id > 0);
            let velocity =
                (random.direction(axes) * speeds.get(random.index(speeds.len())).copied().unwrap_or_default()).into();
            let species = random.index(setup.rule.species().unwrap_or(1) as usize) as u32;
            Particle { species, velocity, ..Particle::new(id as u32, ((offset / unit).trunc() * unit).into()) }
        };
        (0..size).map(particle).collect()
    };
    (0..count).map(neighbourhood).collect()
}

/// What the rule's own kernel gives the first particle of each huddle.
pub(crate) async fn ask(gpu: &Gpu, setup: &Setup, neighbourhoods: &[Neighbourhood]) -> Result<Vec<Vec3>> {
    let ((side, spacing), axes) = (places(setup, neighbourhoods.len()), setup.world.axes);
    let mask = Vec3::ONE.with_z(f32::from(axes == 3));
    let (mut particles, mut firsts) = (Vec::new(), Vec::new());
    for (index, neighbourhood) in neighbourhoods.iter().enumerate() {
        let centre =
            (Vec3::from([1, side, side * side].map(|stride| (index / stride % side) as f32)) + 1.0) * spacing * mask;
        firsts.push(particles.len());
        let placed = |(particle, id): (&Particle, u32)| Particle {
            id,
            position: (centre + Vec3::from(particle.position)).into(),
            ..*particle
        };
        particles.extend(neighbourhood.iter().zip(particles.len() as u32..).map(placed));
    }
    // The boundary stays, so that the kernel is the one that the scene runs. No huddle reaches it.
    let mut setup = setup.clone();
    setup.world.size = (side + 1) as f32 * spacing * mask;
    setup.step_params.size = setup.world.size;
    let outputs = Probe::new(gpu, &setup, &State::of(gpu, setup.layout(), &particles)?, 0)?.read(gpu).await?;
    Ok(firsts.into_iter().map(|first| outputs[first]).collect())
}
