//! Searches for Particle Life matrices that give interesting worlds.
//!
//! Candidates run at the same time as separate worlds in one grid, all from the same initial state. Each gives bit
//! for bit the same result as it would alone. So a search can be split in any way, and a find replays exactly.

#[cfg(test)]
mod tests;
mod traits;

use std::sync::Arc;

use serde_json::{Value as Json, json};
pub use traits::Traits;

use super::shard::{Described, Experiment, Results, Shard};
use crate::analysis::Summariser;
use crate::engine::{Engine, Setup};
use crate::random::Mulberry32;
use crate::render::{Look, Picture, Renderer};
use crate::rule::{Generator, Life, Matrix, RuleSettings};
use crate::{Error, Gpu, OnProgress, Progress, Result, Scene};

/// The total number of particles in one batch of worlds, on a GPU and on a software adapter.
const PARTICLES_PER_BATCH: [u32; 2] = [2_000_000, 16_000];
/// How far the entries of a child may lie from its parent's, in each round of refinement.
const MUTATION_SIZES: [f64; 2] = [0.3, 0.15];
/// This many of every ten candidates are uniformly random. The others come from the structured generators.
const RANDOM_IN_TEN: usize = 7;

/// The finalists run this many times as long as the other candidates. By default that is two minutes of simulated
/// time.
const LONG_RUN_FACTOR: u64 = 12;
/// The number of finalists for each find that is requested.
const FINALISTS_PER_FIND: usize = 3;

const MAX_CANDIDATES: usize = 10_000_000;

/// The scene that is searched if none is named.
const DEFAULT_SCENE: &str = "world.size = [0.8, 0.45]
particles.count = 2000
rule = { kind = 'life', radius = 0.05, strength = 7 }
motion = { max_speed = 0.5, friction = 0.85 }
rebirth.chance = 0.0002
view = { palette = 'neon', size = 0.55, exposure = 1.6, trails = 1, bloom = 0.5 }";

/// The size and the seed of a search.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    /// How many matrices to try. By default, 1,000.
    pub candidates: usize,
    /// The particles in each world, at the scene's density. By default, 2,000.
    pub particles: u32,
    /// The steps that each candidate runs for. By default, 600.
    pub steps: u64,
    /// Decides the matrices. The scene's own seed decides the initial state.
    pub seed: u32,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { candidates: 1000, particles: 2000, steps: 600, seed: 1 }
    }
}

/// A search for Particle Life matrices. [`evaluate`](Self::evaluate) tries the candidates, and
/// [`refine`](Self::refine) refines the best of them.
#[derive(Clone, Debug)]
pub struct Search {
    /// The scene that every candidate runs, each with its own matrix.
    scene: Scene,
    life: Life,
    candidates: usize,
    steps: u64,
    seed: u32,
}

#[derive(Clone, Debug)]
struct Candidate {
    /// The index of the surveyed candidate that it descends from.
    family: usize,
    matrix: Matrix,
    traits: Traits,
    /// The score of its traits. A long run may lower it.
    score: f64,
}

impl Candidate {
    fn new(family: usize, matrix: Matrix, traits: Traits) -> Self {
        Self { family, matrix, traits, score: traits.score() }
    }
}

/// An interesting world that a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Find {
    /// The scene that replays it.
    pub scene: Scene,
    /// From 0 to 1. Higher is better.
    pub score: f64,
    /// The measurements that its score is computed from.
    pub traits: Traits,
    /// How it looks at the end of its run.
    pub picture: Picture,
}

/// Counts the runs of candidates for a caller's progress function.
struct ProgressCounter<'a, 'b> {
    done: usize,
    total: usize,
    on_progress: &'a mut OnProgress<'b>,
}

impl ProgressCounter<'_, '_> {
    fn add(&mut self, runs: usize) -> Result<()> {
        self.done += runs;
        let should_continue = (self.on_progress)(Progress::new("candidates", self.done as u64, self.total as u64));
        if should_continue { Ok(()) } else { Err(Error::Cancelled) }
    }
}

fn life_of(scene: &Scene) -> Option<&Life> {
    if let RuleSettings::Life(life) = &scene.settings().rule { Some(life) } else { None }
}

impl Search {
    /// Creates a search that uses the settings of `scene`. The scene's rule must be `life`.
    pub fn new(scene: &Scene, options: SearchOptions) -> Result<Self> {
        let SearchOptions { candidates, particles, steps, seed } = options;
        if !(1..=MAX_CANDIDATES).contains(&candidates) {
            return Err(Error::input("candidates", format!("the most is {MAX_CANDIDATES}, and the fewest is 1")));
        }
        let settings = scene.settings();
        if settings.particles.from.is_some() || !settings.emitters.is_empty() || life_of(scene).is_none() {
            let cause = "a search needs the rule `life`, a count of particles and no emitters";
            return Err(Error::input(scene.origin(), cause));
        }
        let is_dropped =
            |key: &str| ["name", "about", "view.zoom", "view.centre"].contains(&key) || key.starts_with("beside.");
        Self::from_parts(scene.scaled_to(particles)?.without_keys(is_dropped)?, candidates, steps, seed)
            .ok_or_else(|| Error::input(scene.origin(), "a search needs the rule `life`"))
    }

    fn from_parts(scene: Scene, candidates: usize, steps: u64, seed: u32) -> Option<Self> {
        Some(Self { life: life_of(&scene)?.clone(), scene, candidates, steps, seed })
    }

    /// The default scene to search: a small world with six types.
    pub fn default_scene() -> Result<Scene> {
        Scene::parse_as(DEFAULT_SCENE, "discover")
    }

    /// The scene that every candidate runs, each with its own matrix.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// How many matrices it tries.
    pub fn candidates(&self) -> usize {
        self.candidates
    }

    /// The work of [`refine`](Self::refine) for `keep` finds, counted in runs of one candidate.
    pub fn refinements(&self, keep: usize) -> usize {
        let finalists = (FINALISTS_PER_FIND * keep).min(self.candidates);
        MUTATION_SIZES.len() * keep.min(self.candidates) * self.children(keep) + finalists * LONG_RUN_FACTOR as usize
    }

    /// The number of mutations of each parent in one round of refinement.
    fn children(&self, keep: usize) -> usize {
        (self.candidates / 4 / keep.max(1)).clamp(1, 16)
    }

    fn matrix(&self, candidate: usize) -> Matrix {
        let types = self.life.types as usize;
        let mut random = Mulberry32::stream(self.seed, candidate as u32, 0);
        if candidate % 10 < RANDOM_IN_TEN {
            return Matrix::generated(Generator::Random, types, &mut random).rounded();
        }
        let structured = &Generator::ALL[1..];
        let generator = structured[random.index(structured.len())];
        Matrix::generated(generator, types, &mut random).mutated(0.35, &mut random).rounded()
    }

    /// An engine with a world for each matrix.
    fn engine(&self, gpu: &Gpu, matrices: &[Matrix]) -> Result<Engine> {
        let rule = Life { worlds: matrices.to_vec(), ..self.life.clone() };
        let setup = Setup::new(self.scene.shared_settings(), Arc::new(rule));
        Engine::seeded(gpu, Setup { worlds: matrices.len() as u32, ..setup }, self.particles() * matrices.len() as u32)
    }

    fn particles(&self) -> u32 {
        self.scene.settings().particles.count_or_zero()
    }

    /// Runs one shard's candidates, and measures their traits.
    pub async fn evaluate(&self, gpu: &Gpu, shard: Shard, on_progress: &mut OnProgress<'_>) -> Result<Results> {
        let jobs = shard.jobs(self.candidates);
        let matrices: Vec<_> = jobs.iter().map(|&candidate| self.matrix(candidate)).collect();
        let traits =
            self.measure(gpu, &matrices, 1, &mut ProgressCounter { done: 0, total: jobs.len(), on_progress }).await?;
        Ok(Results::new(self, gpu.name(), &jobs, traits.iter().map(|traits| traits.0.to_vec()).collect()))
    }

    /// Runs each matrix for `length` times the search's steps, and returns its traits. They are averaged over the
    /// last third of the run, so that early transients do not count.
    async fn measure(
        &self,
        gpu: &Gpu,
        matrices: &[Matrix],
        length: u64,
        counter: &mut ProgressCounter<'_, '_>,
    ) -> Result<Vec<Traits>> {
        // Small worlds count as 1,024 particles, because each may still have a table of up to 4,096 cells.
        let worlds = (PARTICLES_PER_BATCH[usize::from(gpu.is_software())] / self.particles().max(1024)).max(1);
        let mut all = Vec::new();
        for batch in matrices.chunks(worlds as usize) {
            let mut engine = self.engine(gpu, batch)?;
            let mut summariser = Summariser::default();
            let mut samples = Vec::new();
            // Run in parts, so that a long run reports progress and can be cancelled. The samples are at 4/6, 5/6
            // and 6/6 of the run.
            for part in 1..=6 * length {
                engine.run(self.steps * part / 6 - engine.progress().steps).await?;
                if part >= 4 * length && part.is_multiple_of(length) {
                    samples.push(summariser.read(&engine).await?);
                }
                if part.is_multiple_of(6) {
                    counter.add(batch.len())?;
                }
            }
            for world in 0..batch.len() {
                let summaries: Vec<_> = samples.iter().map(|sample| sample[world]).collect();
                all.push(Traits::new(&engine, &summaries));
            }
        }
        Ok(all)
    }

    /// Runs the finalists for longer, and lowers the scores of those that collapse or fade.
    async fn rescore(
        &self,
        gpu: &Gpu,
        finalists: &mut [Candidate],
        counter: &mut ProgressCounter<'_, '_>,
    ) -> Result<()> {
        let matrices: Vec<_> = finalists.iter().map(|finalist| finalist.matrix.clone()).collect();
        let later = self.measure(gpu, &matrices, LONG_RUN_FACTOR, counter).await?;
        for (finalist, later) in finalists.iter_mut().zip(later) {
            finalist.score = finalist.traits.lasting_score(&later);
        }
        Ok(())
    }

    /// Refines the best candidates of a complete survey, and returns up to `keep` finds that differ from each other
    /// and stay interesting in a long run. `size` is the size of their pictures in pixels.
    pub async fn refine(
        &self,
        gpu: &Gpu,
        survey: &Results,
        keep: usize,
        size: [u32; 2],
        on_progress: &mut OnProgress<'_>,
    ) -> Result<Vec<Find>> {
        let counter = &mut ProgressCounter { done: 0, total: self.refinements(keep), on_progress };
        let mut all = Vec::new();
        for (family, row) in survey.rows(self, self.candidates, Traits::NAMES.len())?.iter().enumerate() {
            all.push(Candidate::new(family, self.matrix(family), Traits(std::array::from_fn(|index| row[index]))));
        }
        for (amount, round) in MUTATION_SIZES.into_iter().zip(1..) {
            let mut children = Vec::new();
            for parent in select_diverse(&all, keep) {
                let mut random = Mulberry32::stream(self.seed, parent.family as u32, round);
                for _ in 0..self.children(keep) {
                    children.push((parent.family, parent.matrix.mutated(amount, &mut random).rounded()));
                }
            }
            let matrices: Vec<_> = children.iter().map(|(_, matrix)| matrix.clone()).collect();
            let traits = self.measure(gpu, &matrices, 1, counter).await?;
            for ((family, matrix), traits) in children.into_iter().zip(traits) {
                all.push(Candidate::new(family, matrix, traits));
            }
        }
        let mut finalists: Vec<_> = select_diverse(&all, FINALISTS_PER_FIND * keep).into_iter().cloned().collect();
        self.rescore(gpu, &mut finalists, counter).await?;

        let mut finds = Vec::new();
        let mut renderer = Renderer::new(gpu, size)?;
        for (Candidate { matrix, traits, score, .. }, rank) in select_diverse(&finalists, keep).into_iter().zip(1..) {
            let mut engine = self.engine(gpu, std::slice::from_ref(matrix))?;
            let mut scene = self.scene.clone();
            engine.run(self.steps).await?;
            let name = format!("Find {rank}");
            scene.set_all([("name", name.as_str().into()), ("rule.matrix", matrix.clone().into())])?;
            let picture =
                super::render_with_trails(&mut engine, &mut renderer, &Look::new(&scene.settings().view)).await?;
            finds.push(Find { scene, score: *score, traits: *traits, picture });
        }
        Ok(finds)
    }
}

impl Experiment for Search {}

impl Described for Search {
    fn description(&self) -> Json {
        json!({ "discover": self.scene.to_string(), "candidates": self.candidates, "steps": self.steps, "seed": self.seed })
    }

    fn from_description(description: &Json) -> Option<Self> {
        Self::from_parts(
            Scene::parse(description["discover"].as_str()?).ok()?,
            description["candidates"].as_u64()?.try_into().ok()?,
            description["steps"].as_u64()?,
            description["seed"].as_u64()?.try_into().ok()?,
        )
    }
}

/// Greedily selects up to `count` candidates, at most one from each family. Each score is reduced by the
/// candidate's similarity to those already selected.
fn select_diverse(all: &[Candidate], count: usize) -> Vec<&Candidate> {
    let mut selected: Vec<&Candidate> = Vec::new();
    while selected.len() < count {
        let adjusted_score = |candidate: &Candidate| {
            let distances = selected.iter().map(|other| candidate.traits.dissimilarity(&other.traits));
            candidate.score * distances.fold(1.0, f64::min)
        };
        let eligible = all.iter().filter(|candidate| selected.iter().all(|other| other.family != candidate.family));
        let Some(best) = eligible.max_by(|a, b| adjusted_score(a).total_cmp(&adjusted_score(b))) else { break };
        selected.push(best);
    }
    selected
}
