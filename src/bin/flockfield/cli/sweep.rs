//! `flockfield sweep`: measures statistics over a range of values of one key.

use serde_json::json;

use super::shards::ShardArgs;
use super::source::Source;
use super::{at_least_one, print, print_status, progress_bar, whole_number};
use flockfield::analysis::Statistic;
use flockfield::experiment::{self, SweepPoint};
use flockfield::{Error, Gpu, Result};

const MAX_VALUES: usize = 10_000;

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required_unless_present("merge")))]
pub(super) struct Sweep {
    #[command(flatten)]
    source: Source,
    /// The key to vary, such as rule.noise
    #[arg(long, required_unless_present = "merge", requires = "values")]
    key: Option<String>,
    /// The key's values: a list such as 1,2,5, or FIRST:LAST:COUNT such as 0:6:13
    #[arg(long, value_parser = parse_values, allow_hyphen_values = true)]
    values: Option<std::vec::Vec<f64>>,
    /// The number of runs for each value; their seeds count up from the scene's seed
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    seeds: u32,
    /// The number of steps to run before measuring starts
    #[arg(long, value_name = "N", default_value = "1000", value_parser = whole_number::<u64>)]
    burn_in: u64,
    /// The number of steps after the burn-in, over which the statistics are averaged
    #[arg(long, value_name = "N", default_value = "1000", value_parser = at_least_one::<u64>)]
    steps: u64,
    /// The number of steps between samples
    #[arg(long, value_name = "K", default_value = "10", value_parser = at_least_one::<u64>)]
    every: u64,
    /// The statistics to measure, separated by commas
    #[arg(long, value_name = "NAMES", default_value = "polarisation", value_delimiter = ',')]
    stats: Vec<Statistic>,
    #[command(flatten)]
    shard_args: ShardArgs,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// Parses `--values`, which is either a list or `FIRST:LAST:COUNT`.
fn parse_values(text: &str) -> Result<Vec<f64>, String> {
    let number = |text: &str| {
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or(format!("`{text}` is not a number"))
    };
    match text.split(':').collect::<Vec<_>>()[..] {
        [first, last, count] => {
            let first = number(first)?;
            let last = number(last)?;
            let count = whole_number::<usize>(count)
                .ok()
                .filter(|count| (2..=MAX_VALUES).contains(count))
                .ok_or(format!("COUNT must be from 2 to {MAX_VALUES}"))?;
            let value = |index: usize| first + (last - first) * index as f64 / (count - 1) as f64;
            // Round to twelve significant digits, so that 0.3 does not come out as 0.30000000000000004.
            (0..count).map(|index| number(&format!("{:.11e}", value(index)))).collect()
        }
        [list] if list.split(',').count() > MAX_VALUES => {
            Err(format!("the list is over the limit of {MAX_VALUES} values"))
        }
        [list] => list.split(',').map(number).collect(),
        _ => Err("it must be a list such as 1,2,5, or FIRST:LAST:COUNT".to_owned()),
    }
}

impl Sweep {
    /// The sweep that the command line describes, if any. With `--merge` it need not describe one.
    fn requested(&self) -> Result<Option<experiment::Sweep>> {
        let (Some(name), Some(key), Some(values)) = (&self.source.scene, self.key.clone(), self.values.clone()) else {
            return Ok(None);
        };
        if key == "seed" {
            return Err(Error::input(
                "--key seed",
                "every sweep varies the seed; give --seeds, and runs.csv has each one's result",
            ));
        }
        let mut sweep = experiment::Sweep::new(self.source.load(name)?.scene, &key, values);
        sweep.seeds = self.seeds;
        sweep.burn_in = self.burn_in;
        sweep.steps = self.steps;
        sweep.every = self.every.min(self.steps);
        sweep.statistics = self.stats.clone();
        sweep.check().map_err(|error| Error::input(format!("--key {key} with --values"), error))?;
        Ok(Some(sweep))
    }

    pub(super) fn run(self) -> Result<()> {
        let (sweep, mut results) = self.shard_args.choose(self.requested()?)?;
        let files = &mut self.shard_args.begin(&sweep.scene)?;
        let points_file = self.shard_args.create(files, "sweep.csv")?;
        let runs_file = self.shard_args.create(files, "runs.csv")?;
        let plot_file = self.shard_args.create(files, "sweep.png")?;
        if results.is_none() {
            results = self.shard_args.run(files, |shard| sweep.run(&Gpu::open()?, shard, &mut progress_bar("runs")))?;
        }
        let Some(results) = results else { return if self.json { print(json!({})) } else { Ok(()) } };

        let points = sweep.points(&results)?;
        let table = sweep.points_csv(&points);
        points_file.finish_with(table.as_bytes())?;
        runs_file.finish_with(sweep.runs_csv(&results)?.as_bytes())?;
        sweep.plot(&points).write_png(plot_file)?;
        print_status(format_args!("wrote sweep.csv, runs.csv and sweep.png in {}", self.shard_args.output.display()));
        if !self.json {
            return print(table.trim_end());
        }
        let entry = |point: &SweepPoint| {
            let mut entry = json!({ "value": point.value });
            for (statistic, [mean, error]) in sweep.statistics.iter().zip(&point.statistics) {
                entry[statistic.name()] = json!({ "mean": mean, "error": error });
            }
            entry
        };
        print(json!({ "key": sweep.key, "points": points.iter().map(entry).collect::<Vec<_>>() }))
    }
}
