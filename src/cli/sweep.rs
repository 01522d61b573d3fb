//! `flockfield sweep`.

use serde_json::{Map, json};

use super::shards::Split;
use super::source::Source;
use super::{at_least_one, print, progress_bar, say, whole};
use crate::analysis::{STATISTICS, Statistic};
use crate::experiment::{self, sweep};
use crate::formats::picture;
use crate::simulation::AssetCache;
use crate::{Error, Gpu, Result, text};

const MAX_VALUES: usize = 10_000;

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required_unless_present("merge")))]
pub(super) struct Sweep {
    #[command(flatten)]
    source: Source,
    /// The key to vary, such as rule.noise
    #[arg(long, required_unless_present = "merge", requires = "values")]
    key: Option<String>,
    /// Its values: a list such as 1,2,5, or FIRST:LAST:COUNT such as 0:6:13
    #[arg(long, value_parser = values, allow_hyphen_values = true)]
    values: Option<std::vec::Vec<f64>>,
    /// The runs at each value, from the scene's seed on
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    seeds: u32,
    /// The steps that are discarded
    #[arg(long, value_name = "N", default_value = "1000", value_parser = whole::<u64>)]
    burn_in: u64,
    /// The steps after those, over which the statistics are averaged
    #[arg(long, value_name = "N", default_value = "1000", value_parser = at_least_one::<u64>)]
    steps: u64,
    /// The steps from one sample to the next
    #[arg(long, value_name = "K", default_value = "10", value_parser = at_least_one::<u64>)]
    every: u64,
    /// The statistics, with commas between them
    #[arg(long, value_name = "NAMES", default_value = "polarisation", value_delimiter = ',', value_parser = statistic)]
    stats: Vec<Statistic>,
    #[command(flatten)]
    split: Split,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn values(text: &str) -> Result<Vec<f64>, String> {
    let number = |text: &str| {
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or(format!("`{text}` is not a number"))
    };
    match text.split(':').collect::<Vec<_>>()[..] {
        [first, last, count] => {
            let (first, last) = (number(first)?, number(last)?);
            let count = whole::<usize>(count)
                .ok()
                .filter(|count| (2..=MAX_VALUES).contains(count))
                .ok_or(format!("COUNT must be from 2 to {MAX_VALUES}"))?;
            // Twelve digits, so that 0.3 is not 0.30000000000000004.
            (0..count)
                .map(|index| number(&format!("{:.11e}", first + (last - first) * index as f64 / (count - 1) as f64)))
                .collect()
        }
        [list] => list.split(',').map(number).collect(),
        _ => Err("it must be a list such as 1,2,5, or FIRST:LAST:COUNT".to_owned()),
    }
}

fn statistic(name: &str) -> Result<Statistic, String> {
    STATISTICS.into_iter().find(|own| own.0 == name).ok_or_else(|| text::choices(name, &STATISTICS.map(|own| own.0)))
}

impl Sweep {
    fn asked(&self) -> Result<Option<sweep::Sweep>> {
        let (Some(name), Some(key), Some(values)) = (&self.source.scene, self.key.clone(), self.values.clone()) else {
            return Ok(None);
        };
        if key == "seed" {
            return Err(Error::input(
                "--key seed",
                "every sweep varies the seed; give --seeds, and runs.csv has each one's result",
            ));
        }
        let Self { seeds, burn_in, steps, every, .. } = *self;
        let sweep = sweep::Sweep {
            scene: self.source.choose(name)?.scene,
            key,
            values,
            seeds,
            burn_in,
            steps,
            every: every.min(steps),
            statistics: self.stats.clone(),
        };
        for job in (0..sweep.jobs()).step_by(seeds as usize) {
            sweep.scene_of(job).map_err(|error| Error::input(format!("--key {} with --values", sweep.key), error))?;
        }
        Ok(Some(sweep))
    }

    pub(super) fn run(self) -> Result<()> {
        let asked = self.asked()?;
        let merged = self.split.merged(asked.as_ref().map(sweep::Sweep::describe), sweep::Sweep::described)?;
        let [points_file, runs_file, plot] =
            [self.split.create("sweep.csv")?, self.split.create("runs.csv")?, self.split.create("sweep.png")?];
        let (sweep, rows) = match (merged, asked) {
            (Some((sweep, merged)), _) => (sweep.clone(), Some(merged.rows(sweep.jobs(), sweep.statistics.len())?)),
            (None, Some(sweep)) => {
                let (gpu, cache) = (Gpu::open()?, AssetCache::default());
                let work = |jobs: &[usize]| {
                    progress_bar(jobs.len() as u64, "runs")
                        .wrap_iter(jobs.iter())
                        .map(|&job| sweep.run(&gpu, &cache, job))
                        .collect()
                };
                (sweep.clone(), self.split.run(&sweep.describe(), gpu.name(), sweep.jobs(), work)?)
            }
            (None, None) => return Err(Error::input("sweep", "give a scene, --key and --values")),
        };
        let Some(rows) = rows else { return if self.json { print(json!({})) } else { Ok(()) } };
        let (points, [table, runs]) = (sweep.points(&rows), sweep.tables(&rows));
        points_file.finish_with(table.as_bytes())?;
        runs_file.finish_with(runs.as_bytes())?;
        picture::write(plot, &experiment::sweep_plot(&sweep, &points), "")?;
        say(format_args!("wrote sweep.csv, runs.csv and sweep.png in {}", self.split.output.display()));
        if !self.json {
            return print(table.trim_end());
        }
        let entry = |point: &sweep::Point| {
            let figures = sweep
                .statistics
                .iter()
                .zip(&point.figures)
                .map(|(own, [mean, error])| (own.0.to_owned(), json!({ "mean": mean, "error": error })));
            [("value".to_owned(), json!(point.value))].into_iter().chain(figures).collect::<Map<_, _>>()
        };
        print(json!({ "key": sweep.key, "points": points.iter().map(entry).collect::<Vec<_>>() }))
    }
}
