//! A scene over several values of one key and several seeds.

use std::fmt::Write;

use serde_json::{Value as Json, json};

use crate::analysis::{STATISTICS, Statistic, Summariser};
use crate::formats::statistics::cell;
use crate::simulation::AssetCache;
use crate::{Gpu, Result, Scene, Simulation};

/// Of [`STATISTICS`], the first this many need no grid.
const AT_A_GLANCE: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub(crate) scene: Scene,
    pub(crate) key: String,
    pub(crate) values: Vec<f64>,
    /// How many, counting on from the scene's own.
    pub(crate) seeds: u32,
    pub(crate) burn_in: u64,
    /// The steps after that, in which a sample is taken once in `every`.
    pub(crate) steps: u64,
    pub(crate) every: u64,
    pub(crate) statistics: Vec<Statistic>,
}

/// One value's result: for each statistic, the mean over the seeds and its standard error.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub(crate) value: f64,
    pub(crate) figures: Vec<[f64; 2]>,
}

impl Sweep {
    pub(crate) fn jobs(&self) -> usize {
        self.values.len() * self.seeds as usize
    }

    /// A job's value and seed.
    fn job(&self, job: usize) -> (f64, u32) {
        let first = self.scene.settings().values.number("seed") as u32;
        (self.values[job / self.seeds as usize], first.wrapping_add((job % self.seeds as usize) as u32))
    }

    pub(crate) fn scene_of(&self, job: usize) -> Result<Scene> {
        let ((value, seed), mut scene) = (self.job(job), self.scene.clone());
        // A key with a number for each axis gets the value on all of them.
        let value = scene.get(&self.key).map_or(value.into(), |own| own.map_numbers(&|_| value));
        let value = if value.numbers().is_empty() { self.job(job).0.into() } else { value };
        scene.set_all([("seed", seed.into()), (&*self.key, value)]).map(|()| scene)
    }

    /// The mean of each statistic over one job's samples.
    pub(crate) fn run(&self, gpu: &Gpu, cache: &AssetCache, job: usize) -> Result<Vec<f64>> {
        let (mut simulation, mut summariser) =
            (Simulation::with_cache(gpu, &self.scene_of(job)?, None, cache)?, Summariser::default());
        simulation.run(self.burn_in)?;
        let is_light = self.statistics.iter().all(|own| STATISTICS[..AT_A_GLANCE].iter().any(|light| light.0 == own.0));
        let (samples, mut sums) = (self.steps / self.every, vec![0.0; self.statistics.len()]);
        for _ in 0..samples {
            simulation.run(self.every)?;
            let engine = simulation.engine();
            let summaries = gpu.submit(|recorder| {
                if is_light {
                    Summariser::record_motion_only(recorder, engine)
                } else {
                    summariser.record(recorder, engine)
                }
            })?;
            let summary = pollster::block_on(summaries.receive(gpu))?[0];
            sums.iter_mut().zip(&self.statistics).for_each(|(sum, (.., read))| *sum += read(&summary));
        }
        Ok(sums.into_iter().map(|sum| sum / samples as f64).collect())
    }

    /// `rows` has one for each job.
    pub(crate) fn points(&self, rows: &[Vec<f64>]) -> Vec<Point> {
        let point = |(&value, rows): (&f64, &[Vec<f64>])| {
            let figure = |column: usize| {
                let count = rows.len() as f64;
                let mean = rows.iter().map(|row| row[column]).sum::<f64>() / count;
                [
                    mean,
                    (rows.iter().map(|row| (row[column] - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt(),
                ]
            };
            Point { value, figures: (0..self.statistics.len()).map(figure).collect() }
        };
        self.values.iter().zip(rows.chunks(self.seeds as usize)).map(point).collect()
    }

    /// The CSV of the points, and that of the single runs.
    pub(crate) fn tables(&self, rows: &[Vec<f64>]) -> [String; 2] {
        let names =
            |pattern: fn(&str) -> String| self.statistics.iter().map(|(name, ..)| pattern(name)).collect::<String>();
        let cells = |figures: &[f64]| figures.iter().map(|&figure| cell(figure)).collect::<Vec<_>>().join(",");
        let mut points = format!("{}{}\n", self.key, names(|name| format!(",{name},{name}_error")));
        for point in self.points(rows) {
            let _ = writeln!(points, "{},{}", point.value, cells(point.figures.as_flattened()));
        }
        let mut runs = format!("{},seed{}\n", self.key, names(|name| format!(",{name}")));
        for ((value, seed), row) in (0..).map(|job| self.job(job)).take(rows.len()).zip(rows) {
            let _ = writeln!(runs, "{value},{seed},{}", cells(row));
        }
        [points, runs]
    }

    pub(crate) fn describe(&self) -> Json {
        let Self { scene, key, values, seeds, burn_in, steps, every, statistics } = self;
        let statistics: Vec<_> = statistics.iter().map(|(name, ..)| name).collect();
        json!({ "sweep": scene.to_string(), "key": key, "values": values, "seeds": seeds, "burn_in": burn_in, "steps": steps, "every": every, "statistics": statistics })
    }

    pub(crate) fn described(study: &Json) -> Option<Self> {
        let is_in_a_key = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_');
        let statistic = |name: &Json| STATISTICS.into_iter().find(|own| name == own.0);
        Some(Self {
            scene: Scene::parse(study["sweep"].as_str()?).ok()?,
            // It heads a column, so it must be no spreadsheet's formula.
            key: study["key"]
                .as_str()
                .filter(|key| key.starts_with(char::is_alphabetic) && key.chars().all(is_in_a_key))?
                .to_owned(),
            values: study["values"].as_array()?.iter().map(Json::as_f64).collect::<Option<_>>()?,
            seeds: u32::try_from(study["seeds"].as_u64()?).ok().filter(|&seeds| seeds > 0)?,
            burn_in: study["burn_in"].as_u64()?,
            steps: study["steps"].as_u64()?,
            every: study["every"].as_u64()?,
            statistics: study["statistics"]
                .as_array()?
                .iter()
                .map(statistic)
                .collect::<Option<Vec<_>>>()
                .filter(|all| !all.is_empty())?,
        })
    }
}
