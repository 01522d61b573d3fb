//! Makes training examples from any rule, by running the rule's own kernel. Nothing here depends on a rule's
//! formula.

use std::sync::Arc;

use glam::Vec3;

use super::{Dataset, TrainingExample};
use crate::engine::{Engine, Probe, Setup, State, reference};
use crate::particle::ParticleTable;
use crate::random::Mulberry32;
use crate::rule::{Rule, RuleOutput};
use crate::scene::Scene;
use crate::settings::Boundary;
use crate::{Error, Gpu, Particle, Result, Settings};

/// The maximum number of particles in the run that the examples are taken from.
pub(crate) const MAX_PARTICLES: u32 = 4_000;
/// The steps at which examples are taken. From step `SETTLED` on, they are reported as "settled".
const FRAMES: [u64; 14] = [2, 8, 20, 45, 90, 150, 220, 300, 380, 460, 520, 560, 600, 640];
const SETTLED: u64 = 500;
const MAX_SCATTERED_NEIGHBOURS: usize = 70;
/// The number of examples that are more crowded than the teacher's run, and the most neighbours that one gets.
const CROWDED: usize = 300;
const MAX_CROWDED_NEIGHBOURS: usize = 1_500;
/// One example in this many is held out.
const HOLD_OUT_EVERY: usize = 6;

/// Which examples a dataset has.
struct Contents {
    /// The stream of random numbers. Each has its own run of the teacher.
    stream: u32,
    /// The number of examples from each frame of that run.
    per_frame: usize,
    /// The number of examples that have random neighbourhoods.
    scattered: usize,
    has_crowded: bool,
}

const FOR_SPLINE: Contents = Contents { stream: 0, per_frame: 420, scattered: 3_600, has_crowded: false };
/// Perceptrons have many more weights than the spline, so they get more examples. Random neighbourhoods are the hardest
/// for them and cost the least, so most of the examples are those.
const FOR_PERCEPTRONS: Contents = Contents { stream: 5, per_frame: 2_520, scattered: 64_800, has_crowded: true };

/// The rule to imitate, loaded, with the scene that it comes from.
#[derive(Clone, Debug)]
pub(crate) struct Teacher {
    pub(crate) scene: Scene,
    pub(crate) rule: Arc<dyn Rule>,
}

/// A teacher, with what is known of it once it has given examples.
#[derive(Clone, Debug)]
pub(crate) struct AskedTeacher {
    teacher: Teacher,
    seed: u32,
    /// Whether its output for the same particles differs from one step to another.
    pub(super) is_random: bool,
}

impl AskedTeacher {
    pub(super) fn has_memory(&self) -> bool {
        !self.teacher.rule.attributes().is_empty()
    }

    /// Collects several times as many examples, from another run.
    pub(super) async fn larger_dataset(&self, gpu: &Gpu) -> Result<Dataset> {
        self.teacher.collect(gpu, self.seed, FOR_PERCEPTRONS).await
    }
}

/// A particle, followed by its neighbours. Positions are relative to that first particle.
pub(crate) type Neighbourhood = Vec<Particle>;

impl Teacher {
    /// Returns the setup and the particle count of the scene, scaled down to at most `count` particles and seeded
    /// with `seed`.
    pub(crate) fn setup(&self, count: u32, seed: u32) -> Result<(Setup, u32)> {
        let scene = self.scene.scaled_down(count)?;
        // Keep the loaded rule. It may hold a matrix that was generated from the scene's original seed.
        let settings = Settings { seed, ..scene.settings().clone() };
        let setup = Setup::new(Arc::new(settings), self.rule.clone());
        if setup.radius().is_none() {
            return Err(Error::input(
                scene.origin(),
                "its rule sees no neighbours, so there is no interaction to learn",
            ));
        }
        Ok((setup, scene.settings().particles.count_or_zero()))
    }

    /// Collects examples from frames of a run and from random neighbourhoods. Both are needed, because a rule that
    /// is trained on one kind does badly on the other.
    pub(crate) async fn dataset(&self, gpu: &Gpu, seed: u32) -> Result<Dataset> {
        self.collect(gpu, seed, FOR_SPLINE).await
    }

    async fn collect(&self, gpu: &Gpu, seed: u32, contents: Contents) -> Result<Dataset> {
        // Derive a seed that no scene is likely to have, so that the scene's own run is not in the training data.
        let mut random = Mulberry32::stream(seed, 1, contents.stream);
        let (setup, count) = self.setup(MAX_PARTICLES, random.bits())?;
        let radius = setup.radius().unwrap_or_default();
        let mut engine = Engine::seeded(gpu, setup.clone(), count)?;
        let mut samples = Vec::new();
        let mut speeds = Vec::new();
        for step in FRAMES {
            engine.run(step - engine.progress().steps).await?;
            let outputs = Probe::new(gpu, &setup, engine.state(), step)?.read(gpu).await?;
            let slots = engine.state().read(gpu).await?;
            let alive: Vec<_> = slots.iter().zip(outputs).filter(|(particle, _)| particle.is_alive()).collect();
            let sample_count = contents.per_frame.min(alive.len());
            let chosen = (0..sample_count).map(|index| alive[index * alive.len() / sample_count]);
            let sample = |(me, output): (&Particle, _)| {
                let neighbours = reference::neighbours(&setup.world, radius.into(), me, &slots);
                TrainingExample::new(me, &neighbours, radius, output)
            };
            let kind = if step < SETTLED { "forming" } else { "settled" };
            samples.extend(weight_and_hold_out(chosen.map(sample).collect(), kind));
            speeds.extend(alive.iter().step_by(16).map(|(particle, _)| Vec3::from(particle.velocity).length()));
        }
        let outputs_at = async |step| Probe::new(gpu, &setup, engine.state(), step)?.read(gpu).await;
        let is_random = outputs_at(0).await? != outputs_at(1).await?;
        let neighbourhoods = scattered(&setup, &speeds, contents.scattered, &mut random);
        let scattered = examples_of(gpu, &setup, &neighbourhoods).await?;
        if contents.has_crowded && !samples.is_empty() {
            let neighbourhoods = crowded(&setup, &samples[samples.len() / 2..], &mut random);
            samples.extend(weight_and_hold_out(examples_of(gpu, &setup, &neighbourhoods).await?, "crowded"));
        }
        samples.splice(..0, weight_and_hold_out(scattered, "scattered"));
        Ok(Dataset {
            origin: self.scene.origin().to_owned(),
            axes: setup.world.axes,
            types: setup.rule.species().unwrap_or(1),
            radius,
            sets_velocity: setup.rule.output() == RuleOutput::Velocity,
            has_wall: false,
            samples,
            teacher: Some(AskedTeacher { teacher: self.clone(), seed, is_random }),
        })
    }
}

/// Returns an example for the first particle of each neighbourhood.
async fn examples_of(gpu: &Gpu, setup: &Setup, neighbourhoods: &[Neighbourhood]) -> Result<Vec<TrainingExample>> {
    let radius = setup.radius().unwrap_or_default();
    let open = crate::engine::World { boundary: Boundary::Open, ..setup.world };
    let example = |(neighbourhood, output): (&Neighbourhood, _)| {
        let me = &neighbourhood[0];
        let neighbours = reference::neighbours(&open, radius.into(), me, neighbourhood);
        TrainingExample::new(me, &neighbours, radius, output)
    };
    Ok(neighbourhoods.iter().zip(ask(gpu, setup, neighbourhoods).await?).map(example).collect())
}

/// Returns the neighbourhoods of some `examples`, with each neighbour repeated up to eight times. A learned flock may
/// grow denser than the teacher's did, and perceptrons would otherwise be free to do anything there.
fn crowded(setup: &Setup, examples: &[TrainingExample], random: &mut Mulberry32) -> Vec<Neighbourhood> {
    let radius = setup.radius().unwrap_or(1.0);
    let unit = grain(setup, CROWDED);
    let allowed = setup.settings.grid.max_neighbours.map_or(usize::MAX, |limit| limit as usize / 4);
    let neighbourhood = |_| {
        let example = &examples[random.index(examples.len())];
        let count = (example.others.len() * (2 + random.index(7))).min(MAX_CROWDED_NEIGHBOURS).min(allowed);
        let particle = |id, position: Vec3, velocity: Vec3, species| Particle {
            species,
            velocity: velocity.into(),
            ..Particle::new(id, ((position / unit).trunc() * unit).into())
        };
        let others = example.others.iter().cycle().take(count).zip(1..).map(|(other, id)| {
            particle(id, other.offset * radius, example.velocity + other.relative_velocity, other.species)
        });
        std::iter::once(particle(0, Vec3::ZERO, example.velocity, example.species)).chain(others).collect()
    };
    (0..CROWDED).map(neighbourhood).collect()
}

/// Weights a group of examples by the reciprocal of their RMS output, so that frames with small forces count as
/// much as frames with large ones. It also holds some of them out, under the category `kind`.
fn weight_and_hold_out(mut samples: Vec<TrainingExample>, kind: &'static str) -> Vec<TrainingExample> {
    let sum_of_squares: f32 = samples.iter().map(|sample| sample.output.length_squared()).sum();
    let rms = (sum_of_squares / samples.len() as f32).sqrt();
    for (index, sample) in samples.iter_mut().enumerate() {
        sample.weight = if rms > 1e-18 { rms.recip() } else { 0.0 };
        sample.held_out = (index % HOLD_OUT_EVERY == 0).then_some(kind);
    }
    samples
}

/// Returns the number of sites along each axis, and their spacing, for the lattice on which [`ask`] places `count`
/// neighbourhoods. The spacing is a power of two, and keeps the neighbourhoods out of each other's range.
fn lattice(setup: &Setup, count: usize) -> (usize, f32) {
    let side = (1_usize..).find(|side| side.pow(setup.world.axes as u32) >= count).unwrap_or(1);
    (side, (2.5 * setup.radius().unwrap_or(1.0)).log2().ceil().exp2())
}

/// Returns the precision of positions in [`ask`]. An offset that is a whole multiple of it is represented exactly
/// there.
pub(crate) fn grain(setup: &Setup, count: usize) -> f32 {
    let (side, spacing) = lattice(setup, count);
    (side + 1).next_power_of_two() as f32 * spacing * f32::EPSILON
}

/// Generates random neighbourhoods of 1 to 70 neighbours. Positions are uniform within the radius, headings are
/// random, and speeds are drawn from `speeds`.
///
/// Offsets are multiples of 25 times [`grain`], so that rotating them by the angle of a 3-4-5 triangle is exact.
pub(crate) fn scattered(setup: &Setup, speeds: &[f32], count: usize, random: &mut Mulberry32) -> Vec<Neighbourhood> {
    let axes = setup.world.axes;
    let radius = setup.radius().unwrap_or(1.0);
    let unit = 25.0 * grain(setup, count);
    let neighbourhood = |_| {
        let size = 2 + random.index(MAX_SCATTERED_NEIGHBOURS);
        let particle = |id: usize| {
            let offset = random.direction(axes) * radius * random.unit().powf(1.0 / axes as f32) * f32::from(id > 0);
            let heading = random.direction(axes);
            let speed = speeds.get(random.index(speeds.len())).copied().unwrap_or_default();
            let velocity = (heading * speed).into();
            let species = random.index(setup.rule.species().unwrap_or(1) as usize) as u32;
            Particle { species, velocity, ..Particle::new(id as u32, ((offset / unit).trunc() * unit).into()) }
        };
        (0..size).map(particle).collect()
    };
    (0..count).map(neighbourhood).collect()
}

/// Runs the rule's kernel on all the neighbourhoods at once, and returns its output for the first particle of each.
pub(crate) async fn ask(gpu: &Gpu, setup: &Setup, neighbourhoods: &[Neighbourhood]) -> Result<Vec<Vec3>> {
    let (side, spacing) = lattice(setup, neighbourhoods.len());
    let axes = setup.world.axes;
    let mask = Vec3::ONE.with_z(f32::from(axes == 3));
    let mut particles = Vec::new();
    let mut firsts = Vec::new();
    for (index, neighbourhood) in neighbourhoods.iter().enumerate() {
        let site = Vec3::from([1, side, side * side].map(|stride| (index / stride % side) as f32));
        let centre = (site + 1.0) * spacing * mask;
        firsts.push(particles.len());
        let placed = |(particle, id): (&Particle, u32)| Particle {
            id,
            position: (centre + Vec3::from(particle.position)).into(),
            ..*particle
        };
        particles.extend(neighbourhood.iter().zip(particles.len() as u32..).map(placed));
    }
    // Keep the scene's kind of boundary, so that this is the same kernel that the scene runs. No neighbourhood
    // reaches the boundary.
    let mut setup = setup.clone();
    setup.world.size = (side + 1) as f32 * spacing * mask;
    setup.step_params.size = setup.world.size;
    let state = State::from_table(gpu, &ParticleTable::new(&setup.layout, particles))?;
    let outputs = Probe::new(gpu, &setup, &state, 0)?.read(gpu).await?;
    Ok(firsts.into_iter().map(|first| outputs[first]).collect())
}
