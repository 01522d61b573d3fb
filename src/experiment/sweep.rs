//! Parameter sweeps: runs a scene at several values of one key, with several seeds at each.

use std::fmt::Write;

use serde_json::{Value as Json, json};

use super::shard::{Described, Experiment, Results, Shard};
use crate::analysis::{Statistic, Summariser};
use crate::formats::statistics::cell;
use crate::simulation::AssetCache;
use crate::{Error, Gpu, OnProgress, Picture, Progress, Result, Scene, Simulation};

/// Runs a scene at several values of one key, with several seeds at each, and averages statistics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// The scene that is varied.
    pub scene: Scene,
    /// The key to vary, such as `rule.noise`.
    pub key: String,
    /// Its values.
    pub values: Vec<f64>,
    /// The number of runs at each value. Their seeds count up from the scene's seed. By default, 5.
    pub seeds: u32,
    /// The steps that are discarded. By default, 1,000.
    pub burn_in: u64,
    /// The steps after those, over which the statistics are averaged. By default, 1,000.
    pub steps: u64,
    /// The steps from one sample to the next. By default, 10.
    pub every: u64,
    /// What to measure. By default, the polarisation.
    pub statistics: Vec<Statistic>,
}

/// The result at one value of the key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepPoint {
    /// The key's value.
    pub value: f64,
    /// For each statistic, the mean over the seeds and its standard error.
    pub statistics: Vec<[f64; 2]>,
}

impl Sweep {
    /// Creates a sweep of `key` over `values`. The other fields have their defaults.
    pub fn new(scene: Scene, key: &str, values: Vec<f64>) -> Self {
        let statistics = "polarisation".parse().into_iter().collect();
        Self { scene, key: key.to_owned(), values, seeds: 5, burn_in: 1000, steps: 1000, every: 10, statistics }
    }

    /// Returns an error if the sweep would measure nothing, or if the key does not allow one of the values.
    pub fn check(&self) -> Result<()> {
        if self.key == "seed" {
            return Err(Error::input("seed", "every sweep varies the seed, so it cannot be the key"));
        }
        if self.jobs() == 0 || self.statistics.is_empty() || !(1..=self.steps).contains(&self.every) {
            return Err(Error::input(
                "sweep",
                "it needs at least one value, one seed and one statistic, and enough steps for one sample",
            ));
        }
        if let Some(value) = self.values.iter().find(|value| !value.is_finite()) {
            return Err(Error::input("sweep", format!("its values must be finite, and one is {value}")));
        }
        (0..self.jobs()).step_by(self.seeds as usize).try_for_each(|job| self.scene_of(job).map(drop))
    }

    /// Runs one shard's jobs, and waits for them. A job is one value with one seed.
    pub fn run(&self, gpu: &Gpu, shard: Shard, on_progress: &mut OnProgress<'_>) -> Result<Results> {
        self.check()?;
        let cache = AssetCache::default();
        let jobs = shard.jobs(self.jobs());
        let mut rows = Vec::new();
        for &job in &jobs {
            if !on_progress(Progress::new("runs", rows.len() as u64, jobs.len() as u64)) {
                return Err(Error::Cancelled);
            }
            rows.push(self.run_job(gpu, &cache, job)?);
        }
        Ok(Results::new(self, gpu.name(), &jobs, rows))
    }

    /// The result at each value, from the results of every job.
    pub fn points(&self, results: &Results) -> Result<Vec<SweepPoint>> {
        let rows = self.rows(results)?;
        let point = |(&value, runs): (&f64, &[Vec<f64>])| {
            let statistics =
                (0..self.statistics.len()).map(|column| mean_and_error(runs.iter().map(|run| run[column])));
            SweepPoint { value, statistics: statistics.collect() }
        };
        Ok(self.values.iter().zip(rows.chunks(self.seeds.max(1) as usize)).map(point).collect())
    }

    /// A CSV with a row for each value.
    pub fn points_csv(&self, points: &[SweepPoint]) -> String {
        let mut csv = self.key.clone();
        for name in self.statistics.iter().map(|statistic| statistic.name()) {
            let _ = write!(csv, ",{name},{name}_error");
        }
        for point in points {
            let _ = write!(csv, "\n{},{}", point.value, cells(point.statistics.as_flattened()));
        }
        csv + "\n"
    }

    /// A CSV with a row for each single run.
    pub fn runs_csv(&self, results: &Results) -> Result<String> {
        let mut csv = format!("{},seed,{}\n", self.key, self.statistic_names().join(","));
        for (job, row) in self.rows(results)?.iter().enumerate() {
            let (value, seed) = self.job(job);
            let _ = writeln!(csv, "{value},{seed},{}", cells(row));
        }
        Ok(csv)
    }

    /// A plot of each statistic against the key.
    pub fn plot(&self, points: &[SweepPoint]) -> Picture {
        super::plots::sweep_plot(self, points)
    }

    fn rows(&self, results: &Results) -> Result<Vec<Vec<f64>>> {
        results.rows(self, self.jobs(), self.statistics.len())
    }

    fn statistic_names(&self) -> Vec<&'static str> {
        self.statistics.iter().map(|statistic| statistic.name()).collect()
    }

    fn jobs(&self) -> usize {
        self.values.len() * self.seeds as usize
    }

    /// A job's value and seed.
    fn job(&self, job: usize) -> (f64, u32) {
        let first = self.scene.settings().seed;
        (self.values[job / self.seeds as usize], first.wrapping_add((job % self.seeds as usize) as u32))
    }

    fn scene_of(&self, job: usize) -> Result<Scene> {
        let (number, seed) = self.job(job);
        // A key with a number for each axis gets the value on all of them.
        let current = self.scene.get(&self.key).filter(|current| !current.numbers().is_empty());
        let value = current.map_or(number.into(), |current| current.map_numbers(&|_| number));
        self.scene.with(&[("seed".to_owned(), seed.into()), (self.key.clone(), value)])
    }

    /// The mean of each statistic over one job's samples.
    fn run_job(&self, gpu: &Gpu, cache: &AssetCache, job: usize) -> Result<Vec<f64>> {
        let mut simulation = Simulation::with_cache(gpu, &self.scene_of(job)?, cache)?;
        simulation.run(self.burn_in)?;
        let needs_neighbours = self.statistics.iter().any(|statistic| statistic.needs_neighbours());
        let samples = self.steps / self.every;
        let mut summariser = Summariser::default();
        let mut sums = vec![0.0; self.statistics.len()];
        for _ in 0..samples {
            simulation.run(self.every)?;
            let summaries = gpu.submit(|recorder| match needs_neighbours {
                true => summariser.record(recorder, simulation.engine()),
                false => Summariser::record_motion_only(recorder, simulation.engine()),
            })?;
            let summary = summaries.wait()?[0];
            for (sum, statistic) in sums.iter_mut().zip(&self.statistics) {
                *sum += statistic.of(&summary);
            }
        }
        Ok(sums.into_iter().map(|sum| sum / samples as f64).collect())
    }
}

/// Returns the mean of some values, and its standard error.
fn mean_and_error(numbers: impl ExactSizeIterator<Item = f64> + Clone) -> [f64; 2] {
    let count = numbers.len() as f64;
    let mean = numbers.clone().sum::<f64>() / count;
    let variance = numbers.map(|number| (number - mean).powi(2)).sum::<f64>() / (count - 1.0);
    [mean, (variance / count).sqrt()]
}

fn cells(numbers: &[f64]) -> String {
    numbers.iter().map(|&number| cell(number)).collect::<Vec<_>>().join(",")
}

impl Experiment for Sweep {}

impl Described for Sweep {
    fn description(&self) -> Json {
        json!({
            "sweep": self.scene.to_string(),
            "key": self.key,
            "values": self.values,
            "seeds": self.seeds,
            "burn_in": self.burn_in,
            "steps": self.steps,
            "every": self.every,
            "statistics": self.statistic_names(),
        })
    }

    fn from_description(description: &Json) -> Option<Self> {
        let is_key_character = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_');
        // The key becomes a CSV header, so reject anything that a spreadsheet could run as a formula.
        let is_key = |key: &&str| key.starts_with(char::is_alphabetic) && key.chars().all(is_key_character);
        let statistic = |name: &Json| name.as_str()?.parse().ok();
        let statistics: Vec<_> = description["statistics"].as_array()?.iter().map(statistic).collect::<Option<_>>()?;
        if statistics.is_empty() {
            return None;
        }
        Some(Self {
            scene: Scene::parse(description["sweep"].as_str()?).ok()?,
            key: description["key"].as_str().filter(is_key)?.to_owned(),
            values: description["values"].as_array()?.iter().map(Json::as_f64).collect::<Option<_>>()?,
            seeds: u32::try_from(description["seeds"].as_u64()?).ok().filter(|&seeds| seeds > 0)?,
            burn_in: description["burn_in"].as_u64()?,
            steps: description["steps"].as_u64()?,
            every: description["every"].as_u64()?,
            statistics,
        })
    }
}
