//! `flockfield bench`: times a standard workload.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use flockfield::Result;
use flockfield::bench::{self, Workload};
use serde_json::Value as Json;

use super::{at_least_one, open_gpu, print, with_flag_names};

#[derive(Debug, clap::Args)]
pub(super) struct Bench {
    #[arg(value_parser = workload())]
    workload: Workload,

    /// How many particles, keys or samples [default: 1M, or 1024 for train-field]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u32>)]
    particles: Option<u32>,

    /// How many steps, sorts or frames to time [default: 600, or 200 for circles and 20 for perceptrons]
    #[arg(long, value_name = "N", value_parser = at_least_one::<u64>)]
    steps: Option<u64>,

    /// The mean number of neighbours per particle at the start, which sets the size of the square world
    #[arg(long, value_name = "N", default_value = "57", value_parser = at_least_one::<u32>)]
    neighbours: u32,

    /// Use none of the device's optional features
    #[arg(long)]
    portable: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn workload() -> impl TypedValueParser<Value = Workload> {
    let describe =
        |workload: &Workload| PossibleValue::new(workload.name()).help(workload.help().trim_end_matches('.'));
    let find =
        |name: String| Workload::ALL.iter().copied().find(|workload| workload.name() == name).ok_or("no such workload");
    PossibleValuesParser::new(Workload::ALL.iter().map(describe)).try_map(find)
}

impl Bench {
    pub(super) fn run(self) -> Result<()> {
        let mut bench = bench::Bench::new(self.workload);
        bench.particles = self.particles.unwrap_or(bench.particles);
        bench.steps = self.steps.unwrap_or(bench.steps);
        bench.neighbours = self.neighbours;
        let gpu = open_gpu(self.portable)?;
        let flags = [["particles", "--particles"], ["steps", "--steps"]];
        let report = bench.run(&gpu).map_err(|error| with_flag_names(error, &flags))?;
        let json = report.to_json();
        if self.json {
            return print(json);
        }
        let fields: serde_json::Map<_, _> = serde_json::from_str(&json).unwrap_or_default();
        let lines: Vec<_> = fields.iter().map(|(name, value)| format!("{name:29}{}", plain(value))).collect();
        print(lines.join("\n"))
    }
}

/// Formats a JSON value for people to read, without quotes and braces.
fn plain(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        other => other.to_string().replace(['"', '{', '}'], "").replace(',', ", ").replace(':', " "),
    }
}
