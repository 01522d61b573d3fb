//! Holds learned rules to the one that they imitate. Every force comes from the kernel that runs.

use std::sync::Arc;

use glam::{DVec3, Vec3};
use web_time::Instant;

use crate::analysis::{Summariser, Summary};
use crate::engine::{Engine, Probe, Setup};
use crate::nn::Interaction;
use crate::random::Mulberry32;
use crate::render::{Look, Picture, Renderer};
use crate::rule::learned::Learned;
use crate::train::rule::teacher::{self, Neighbourhood, Teacher};
use crate::{Error, Gpu, Particle, Result};

/// The side of a flock's picture.
pub(super) const PORTRAIT: u32 = 500;
const HUDDLES: usize = 2_000;
const DISTANCES: usize = 250;

/// How a rule's outputs agree with those that were expected.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Agreement {
    /// `|found - expected| / |expected|`, over all particles together.
    pub(crate) error: f64,
    pub(crate) cosine: f64,
    /// `|found| / |expected|`.
    pub(crate) size_ratio: f64,
}

/// What one rule does by itself.
#[derive(Debug)]
pub(crate) struct Flock {
    pub(crate) summary: Summary,
    pub(crate) ms_per_step: f64,
    /// The relative change in the output, turned back, when every input is turned.
    pub(crate) rotation_residual: f64,
    /// The mean output over neighbourhoods and their mirror images, over the typical output.
    pub(crate) drift: f64,
    /// The output toward a lone neighbour that moves alike, at each distance.
    pub(crate) pull: Vec<f64>,
    pub(super) picture: Picture,
}

#[derive(Debug)]
pub(crate) struct Student {
    pub(crate) name: String,
    /// In the order of [`Comparison::SETS`].
    pub(crate) agreements: [Agreement; 3],
    pub(crate) flock: Flock,
}

#[derive(Debug)]
pub(crate) struct Comparison {
    pub(crate) particles: u32,
    /// How many particles the steps were timed with.
    pub(crate) timed_particles: u32,
    /// In radii.
    pub(crate) distances: Vec<f64>,
    pub(crate) written: Flock,
    pub(crate) students: Vec<Student>,
}

type Cell = fn(&Flock) -> String;

/// What every rule is put through.
struct Trial<'a> {
    gpu: &'a Gpu,
    steps: u64,
    count: u32,
    /// The written setup and the count that steps are timed with.
    timed: (Setup, u32),
    neighbourhoods: Vec<Neighbourhood>,
    grain: f32,
    pairs: Vec<Neighbourhood>,
}

impl Agreement {
    fn of(found: &[Vec3], expected: &[Vec3]) -> Self {
        let products = |(a, b): (&Vec3, &Vec3)| {
            glam::vec4(a.distance_squared(*b), a.dot(*b), a.length_squared(), b.length_squared()).as_dvec4()
        };
        let [error, both, found, expected] = found.iter().zip(expected).map(products).sum::<glam::DVec4>().to_array();
        Self {
            error: (error / expected).sqrt(),
            cosine: both / (found * expected).sqrt(),
            size_ratio: (found / expected).sqrt(),
        }
    }
}

impl Comparison {
    pub(crate) const SETS: [&str; 3] = ["scattered", "written_flock", "learned_flock"];

    /// Flocks of at most `count` particles settle for `steps` steps.
    pub(crate) async fn new(
        gpu: &Gpu,
        teacher: &Teacher,
        rules: &[(String, Arc<Interaction>)],
        count: u32,
        steps: u64,
    ) -> Result<Self> {
        let seed = teacher.scene.settings().values.number("seed") as u32;
        let timed = if gpu.is_software() { count } else { 1_000_000 };
        let ((setup, count), (large, timed_particles)) = (teacher.setup(count, seed)?, teacher.setup(timed, seed)?);
        let mut written = Engine::seeded(gpu, setup.clone(), count)?;
        written.run(steps).await?;

        let slots = written.state().read(gpu).await?;
        let speeds: Vec<_> =
            slots.iter().filter(|slot| slot.is_alive()).map(|slot| Vec3::from(slot.velocity).length()).collect();
        let neighbourhoods = teacher::scattered(&setup, &speeds, HUDDLES, &mut Mulberry32::stream(seed, 3, 0));
        let (radius, distances) = (
            setup.rule.radius().unwrap_or_default(),
            (0..DISTANCES).map(|index| (index as f64 + 0.5) / DISTANCES as f64),
        );
        let moving = |id, x| Particle {
            velocity: [0.0, speeds.iter().sum::<f32>() / speeds.len().max(1) as f32, 0.0],
            ..Particle::new(id, [x, 0.0, 0.0])
        };
        let pairs = distances.clone().map(|q| vec![moving(0, 0.0), moving(1, q as f32 * radius)]).collect();
        let trial = Trial {
            gpu,
            steps,
            count,
            timed: (large.clone(), timed_particles),
            grain: teacher::grain(&setup, HUDDLES),
            neighbourhoods,
            pairs,
        };

        let mut students = Vec::new();
        for (name, rule) in rules {
            if rule.design.types != setup.rule.species().unwrap_or(1) {
                return Err(Error::input(
                    name,
                    format!(
                        "these weights have {}, and the scene's rule does not",
                        crate::text::counted(rule.design.types, "type")
                    ),
                ));
            }
            let learned = |setup: &Setup| {
                let mut keys =
                    crate::scene::Settings { values: setup.rule.values.clone(), ..teacher.scene.settings().clone() };
                keys.values.0.remove("rule.radius");
                keys.setup_with(Arc::new(Learned(Some(rule.clone())))).map_err(|error| Error::input(name, error.cause))
            };
            students.push(trial.student(name, &written, &learned(&setup)?, &learned(&large)?).await?);
        }
        let written = trial.flock(written, &large).await?;
        Ok(Self { particles: count, timed_particles, distances: distances.collect(), written, students })
    }

    /// Each row's label, and a cell for the written rule and for each learned one.
    pub(crate) fn table(&self) -> Vec<(String, Vec<String>)> {
        let mut rows = Vec::new();
        for (set, place) in ["scattered", "written flock", "own flock"].into_iter().enumerate() {
            let read = |own: Agreement| [own.error, own.cosine, own.size_ratio];
            for (index, measure) in ["relative error", "cosine", "size ratio"].into_iter().enumerate() {
                let cells = self.students.iter().map(|student| format!("{:.4}", read(student.agreements[set])[index]));
                rows.push((format!("{measure}, {place}"), [String::new()].into_iter().chain(cells).collect()));
            }
        }
        let cost = format!("ms a step, {}", crate::text::counted(self.timed_particles, "particle"));
        let figures: [(&str, Cell); 7] = [
            ("polarisation", |flock| format!("{:.3}", flock.summary.polarisation)),
            ("neighbours", |flock| format!("{:.1}", flock.summary.neighbours)),
            ("mean speed", |flock| format!("{:.4}", flock.summary.mean_speed)),
            ("nearest neighbour", |flock| format!("{:.5}", flock.summary.nearest)),
            ("rotation residual", |flock| format!("{:.1e}", flock.rotation_residual)),
            ("drift", |flock| format!("{:.1e}", flock.drift)),
            (&cost, |flock| format!("{:.3}", flock.ms_per_step)),
        ];
        let flocks = || [&self.written].into_iter().chain(self.students.iter().map(|student| &student.flock));
        rows.extend(figures.map(|(label, cell)| (label.to_owned(), flocks().map(cell).collect())));
        rows
    }
}

impl Trial<'_> {
    /// The opening of `setup`'s scene under the written rule, to run under `setup`.
    fn opening(&self, written: &Setup, setup: &Setup, count: u32) -> Result<Engine> {
        let opening = Engine::seeded(self.gpu, written.clone(), count)?;
        self.gpu.submit(|recorder| opening.fork(recorder, setup.clone(), count))
    }

    async fn student(&self, name: &str, written: &Engine, setup: &Setup, large: &Setup) -> Result<Student> {
        let (gpu, teacher) = (self.gpu, written.setup());
        let mut own = self.opening(teacher, setup, self.count)?;
        own.run(self.steps).await?;
        let on = async |engine: &Engine| {
            let ask = async |setup| Probe::new(gpu, setup, engine.state(), self.steps)?.read(gpu).await;
            Ok::<_, Error>(Agreement::of(&ask(setup).await?, &ask(teacher).await?))
        };
        let scattered = Agreement::of(
            &teacher::ask(gpu, setup, &self.neighbourhoods).await?,
            &teacher::ask(gpu, teacher, &self.neighbourhoods).await?,
        );
        let agreements = [scattered, on(written).await?, on(&own).await?];
        Ok(Student { name: name.to_owned(), agreements, flock: self.flock(own, large).await? })
    }

    async fn flock(&self, mut settled: Engine, large: &Setup) -> Result<Flock> {
        let (gpu, setup) = (self.gpu, settled.setup().clone());
        let moved = async |by: &dyn Fn(DVec3) -> DVec3| {
            let each = |vector: [f32; 3]| by(Vec3::from(vector).as_dvec3()).as_vec3();
            let on_grain = |position: Vec3| (position / self.grain).round() * self.grain;
            let particle = |own: &Particle| Particle {
                position: on_grain(each(own.position)).into(),
                velocity: each(own.velocity).into(),
                ..*own
            };
            teacher::ask(
                gpu,
                &setup,
                &self
                    .neighbourhoods
                    .iter()
                    .map(|neighbourhood| neighbourhood.iter().map(particle).collect())
                    .collect::<Vec<_>>(),
            )
            .await
        };
        let turn = |v: DVec3| {
            let flat = glam::dvec3(0.6 * v.x - 0.8 * v.y, 0.8 * v.x + 0.6 * v.y, v.z);
            if setup.world.axes == 2 {
                flat
            } else {
                glam::dvec3(flat.x, 0.6 * flat.y - 0.8 * flat.z, 0.8 * flat.y + 0.6 * flat.z)
            }
        };
        let (outputs, turned, mirrored) = (moved(&|v| v).await?, moved(&turn).await?, moved(&|v| -v).await?);
        let expected: Vec<_> = outputs.iter().map(|output| turn(output.as_dvec3()).as_vec3()).collect();
        let typical = (outputs.iter().map(|output| f64::from(output.length_squared())).sum::<f64>()
            / outputs.len() as f64)
            .sqrt();
        let bias =
            outputs.iter().zip(&mirrored).map(|(a, b)| (a + b).as_dvec3()).sum::<DVec3>() / (2 * outputs.len()) as f64;

        let (mut timed, steps) =
            (self.opening(&self.timed.0, large, self.timed.1)?, if gpu.is_software() { 20 } else { 200 });
        timed.run(1).await?;
        let began = Instant::now();
        timed.run(steps).await?;
        let ms_per_step = 1e3 * began.elapsed().as_secs_f64() / steps as f64;

        let mut look = Look::new(&setup.rule.values);
        look.pose.zoom = 1.0;
        Ok(Flock {
            summary: Summariser::default().read(&settled).await?[0],
            ms_per_step,
            rotation_residual: Agreement::of(&turned, &expected).error,
            drift: bias.length() / typical,
            pull: teacher::ask(gpu, &setup, &self.pairs).await?.into_iter().map(|output| output.x.into()).collect(),
            picture: super::portrait(&mut settled, &mut Renderer::new(gpu, [PORTRAIT; 2])?, &look).await?,
        })
    }
}
