//! Searches for Particle Life matrices that are worth a look.
//!
//! Candidates run side by side as separate worlds in one grid, from one opening. Each gives the
//! bits that it would give alone, so a search may be split anywhere, and a find replays exactly.

#[cfg(test)]
mod tests;
mod traits;

use std::sync::Arc;

use serde_json::{Value as Json, json};
pub(crate) use traits::Traits;

use crate::analysis::Summariser;
use crate::engine::{Engine, Setup};
use crate::random::Mulberry32;
use crate::render::{Look, Picture, Renderer};
use crate::rule::life::{GENERATORS, Life, Matrix};
use crate::{Error, Gpu, Result, Scene};

/// The particles of all the worlds that run at once, on a GPU and on a software adapter.
const AT_ONCE: [u32; 2] = [2_000_000, 16_000];
/// How far the entries of a child may lie from its parent's, in each round of refinement.
const MUTATIONS: [f64; 2] = [0.3, 0.15];
/// The first this many candidates in each ten are random. The others come from the generators.
const RANDOM_IN_TEN: usize = 7;

/// The finalists run this many times as long as the other candidates, which by default is two minutes.
const LONG_RUN: u64 = 12;
/// There are this many of them for each find.
const FINALISTS_PER_FIND: usize = 3;

/// The scene that is searched if none is named.
pub(crate) const BASE: &str = "world.size = [0.8, 0.45]
particles.count = 2000
rule = { kind = 'life', radius = 0.05, strength = 7 }
motion = { max_speed = 0.5, friction = 0.85 }
rebirth.chance = 0.0002
view = { palette = 'neon', size = 0.55, exposure = 1.6, trails = 1, bloom = 0.5 }";

#[derive(Clone, Debug)]
pub(crate) struct Search {
    /// What every candidate runs, but for the matrix.
    pub(crate) scene: Scene,
    pub(crate) candidates: usize,
    pub(crate) steps: u64,
    /// Decides the matrices. The scene's own seed decides the opening.
    pub(crate) seed: u32,
}

#[derive(Clone, Debug)]
struct Candidate {
    /// The number of the first candidate that it comes from.
    family: usize,
    matrix: Matrix,
    traits: Traits,
    /// That of its traits, until a long run has lowered it.
    score: f64,
}

impl Candidate {
    fn new(family: usize, matrix: Matrix, traits: Traits) -> Self {
        Self { family, matrix, traits, score: traits.score() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Find {
    pub(crate) scene: Scene,
    pub(crate) score: f64,
    pub(crate) traits: Traits,
    pub(crate) picture: Picture,
}

/// Is told how many more candidates have run, and says whether to go on.
pub(crate) type Watch<'a> = dyn FnMut(usize) -> bool + 'a;

impl Search {
    /// Each world has `particles` particles, at the scene's density.
    pub(crate) fn new(scene: &Scene, particles: u32, candidates: usize, steps: u64, seed: u32) -> Result<Self> {
        let values = &scene.settings().values;
        if values.text("rule.kind") != Life::NAME
            || values.get("particles.from").is_some()
            || !values.tables("emitter").is_empty()
        {
            return Err(Error::input(
                scene.origin(),
                "a search needs the rule `life`, a count of particles and no emitters",
            ));
        }
        let mut keys = scene.scaled_to(particles)?.settings().clone();
        keys.given.0.retain(|key, _| {
            !["name", "about", "view.zoom", "view.centre"].contains(&key.as_str()) && !key.starts_with("beside.")
        });
        let keys = crate::scene::Settings::new(keys.given).map_err(|error| scene.error(error))?;
        Ok(Self { scene: Scene::of(keys), candidates, steps, seed })
    }

    pub(crate) fn describe(&self) -> Json {
        json!({ "discover": self.scene.to_string(), "candidates": self.candidates, "steps": self.steps, "seed": self.seed })
    }

    pub(crate) fn described(study: &Json) -> Option<Self> {
        let scene = Scene::parse(study["discover"].as_str()?)
            .ok()
            .filter(|scene| scene.settings().rule.name() == Life::NAME)?;
        Some(Self {
            scene,
            candidates: study["candidates"].as_u64()?.try_into().ok()?,
            steps: study["steps"].as_u64()?,
            seed: study["seed"].as_u64()?.try_into().ok()?,
        })
    }

    /// The runs that it takes to refine `keep` finds and try them for longer, counted in runs of a candidate.
    pub(crate) fn refinements(&self, keep: usize) -> usize {
        let finalists = (FINALISTS_PER_FIND * keep).min(self.candidates);
        MUTATIONS.len() * keep.min(self.candidates) * self.children(keep) + finalists * LONG_RUN as usize
    }

    fn children(&self, keep: usize) -> usize {
        (self.candidates / 4 / keep.max(1)).clamp(1, 16)
    }

    fn matrix(&self, candidate: usize) -> Matrix {
        let (types, mut random) = (
            self.scene.settings().values.number("rule.types") as usize,
            Mulberry32::stream(self.seed, candidate as u32, 0),
        );
        match candidate % 10 < RANDOM_IN_TEN {
            true => Matrix::generated(GENERATORS[0], types, &mut random),
            false => Matrix::generated(GENERATORS[1 + random.index(GENERATORS.len() - 1)], types, &mut random)
                .mutated(0.35, &mut random),
        }
        .rounded()
    }

    /// An engine with a world for each matrix.
    fn engine(&self, gpu: &Gpu, matrices: &[Matrix]) -> Result<Engine> {
        let keys = self.scene.settings();
        let setup =
            keys.setup_with(Arc::new(Life { worlds: matrices.to_vec() })).map_err(|error| self.scene.error(error))?;
        Engine::seeded(gpu, Setup { worlds: matrices.len() as u32, ..setup }, self.particles() * matrices.len() as u32)
    }

    fn particles(&self) -> u32 {
        self.scene.settings().values.number("particles.count") as u32
    }

    /// The traits of these candidates.
    pub(crate) async fn survey(&self, gpu: &Gpu, candidates: &[usize], watch: &mut Watch<'_>) -> Result<Vec<Traits>> {
        let matrices: Vec<_> = candidates.iter().map(|&candidate| self.matrix(candidate)).collect();
        self.measure(gpu, &matrices, 1, watch).await
    }

    /// Traits are means over the last third of the run, so that only what lasts counts. The run is
    /// `length` times the search's steps.
    async fn measure(&self, gpu: &Gpu, matrices: &[Matrix], length: u64, watch: &mut Watch<'_>) -> Result<Vec<Traits>> {
        // A small world has a table of up to 4,096 cells all the same.
        let worlds = (AT_ONCE[usize::from(gpu.is_software())] / self.particles().max(1024)).max(1);
        let mut all = Vec::new();
        for batch in matrices.chunks(worlds as usize) {
            let (mut engine, mut summariser, mut samples) =
                (self.engine(gpu, batch)?, Summariser::default(), Vec::new());
            // A long run goes in parts, so that it shows its progress and can be stopped.
            for part in 1..=6 * length {
                engine.run(self.steps * part / 6 - engine.progress().steps).await?;
                if part >= 4 * length && part.is_multiple_of(length) {
                    samples.push(summariser.read(&engine).await?);
                }
                if part.is_multiple_of(6) && !watch(batch.len()) {
                    return Err(Error::Cancelled);
                }
            }
            all.extend(
                (0..batch.len())
                    .map(|world| Traits::new(&engine, &samples.iter().map(|sample| sample[world]).collect::<Vec<_>>())),
            );
        }
        Ok(all)
    }

    /// Runs the finalists for longer, and marks down those that collapse or die away.
    async fn rescore(&self, gpu: &Gpu, finalists: &mut [Candidate], watch: &mut Watch<'_>) -> Result<()> {
        let matrices: Vec<_> = finalists.iter().map(|finalist| finalist.matrix.clone()).collect();
        let later = self.measure(gpu, &matrices, LONG_RUN, watch).await?;
        for (finalist, later) in finalists.iter_mut().zip(later) {
            finalist.score = finalist.traits.lasting_score(&later);
        }
        Ok(())
    }

    /// From the traits of every candidate: refines the best, and gives `keep` that differ and last.
    pub(crate) async fn conclude(
        &self,
        gpu: &Gpu,
        traits: &[Traits],
        keep: usize,
        size: [u32; 2],
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Find>> {
        let mut all: Vec<_> = traits
            .iter()
            .enumerate()
            .map(|(family, &traits)| Candidate::new(family, self.matrix(family), traits))
            .collect();
        for (amount, round) in MUTATIONS.into_iter().zip(1..) {
            let mut children = Vec::new();
            for parent in varied(&all, keep) {
                let mut random = Mulberry32::stream(self.seed, parent.family as u32, round);
                children.extend(
                    (0..self.children(keep))
                        .map(|_| (parent.family, parent.matrix.mutated(amount, &mut random).rounded())),
                );
            }
            let traits = self
                .measure(gpu, &children.iter().map(|(_, matrix)| matrix.clone()).collect::<Vec<_>>(), 1, watch)
                .await?;
            all.extend(
                children
                    .into_iter()
                    .zip(traits)
                    .map(|((family, matrix), traits)| Candidate::new(family, matrix, traits)),
            );
        }
        let mut finalists: Vec<_> = varied(&all, FINALISTS_PER_FIND * keep).into_iter().cloned().collect();
        self.rescore(gpu, &mut finalists, watch).await?;

        let (mut finds, mut renderer) = (Vec::new(), Renderer::new(gpu, size)?);
        for (Candidate { matrix, traits, score, .. }, place) in varied(&finalists, keep).into_iter().zip(1..) {
            let (mut engine, mut scene) = (self.engine(gpu, std::slice::from_ref(matrix))?, self.scene.clone());
            engine.run(self.steps).await?;
            scene
                .set_all([("name", format!("Find {place}").as_str().into()), ("rule.matrix", matrix.clone().into())])?;
            let picture = super::portrait(&mut engine, &mut renderer, &Look::new(&scene.settings().values)).await?;
            finds.push(Find { scene, score: *score, traits: *traits, picture });
        }
        Ok(finds)
    }
}

/// Takes the best over and over, marking each down for its likeness to those already taken. No two
/// are of one family.
fn varied(all: &[Candidate], count: usize) -> Vec<&Candidate> {
    let mut taken: Vec<&Candidate> = Vec::new();
    while taken.len() < count {
        let merit = |own: &Candidate| {
            own.score * taken.iter().map(|other| own.traits.unlikeness(&other.traits)).fold(1.0, f64::min)
        };
        let open = all.iter().filter(|own| taken.iter().all(|other| other.family != own.family));
        let Some(best) = open.max_by(|a, b| merit(a).total_cmp(&merit(b))) else { break };
        taken.push(best);
    }
    taken
}
