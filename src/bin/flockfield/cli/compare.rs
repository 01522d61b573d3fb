//! `flockfield compare`: compares learned rules with a scene's written rule.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::source::Source;
use super::{at_least_one, guard, merge_json, print, print_status, progress_bar, statistics, whole_number};
use flockfield::experiment::{CompareOptions, Comparison, FlockReport, LearnedReport};
use flockfield::io::{Guard, Output};
use flockfield::train::RuleWeights;
use flockfield::{Gpu, Result, block_on};

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required(true)))]
pub(super) struct Compare {
    #[command(flatten)]
    source: Source,
    /// A weight file from `train rule`. Repeat the flag to compare several side by side
    #[arg(long, value_name = "FILE", required = true)]
    weights: Vec<PathBuf>,
    /// The maximum number of particles in each flock; a larger scene is scaled down at the same density
    #[arg(long, value_name = "N", default_value = "4000", value_parser = at_least_one::<u32>)]
    particles: u32,
    /// How many steps to run so that the flocks settle
    #[arg(long, value_name = "N", default_value = "600", value_parser = whole_number::<u64>)]
    steps: u64,
    /// Write a figure of the comparison
    #[arg(long, value_name = "FILE.png")]
    png: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub(super) fn run(self) -> Result<()> {
        let scene = self.source.load("boids")?.scene;
        let mut rules = Vec::new();
        for path in &self.weights {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            rules.push((name, RuleWeights::open(path)?));
        }
        let mut files = Guard::new(scene.inputs().chain(self.weights.clone()));
        let create = |path| {
            files.add(path).and_then(|()| guard::check_file_type(path, "png")).and_then(|()| Output::create(path))
        };
        let png = self.png.as_deref().map(create).transpose()?;
        let gpu = Gpu::open()?;
        let mut options = CompareOptions::default();
        options.particles = self.particles;
        options.steps = self.steps;
        let comparison = block_on(Comparison::run(&gpu, &scene, &rules, options, &mut progress_bar("rules")))?;
        if let Some((output, path)) = png.zip(self.png) {
            comparison.figure().write_png(output)?;
            print_status(format_args!("wrote {}", path.display()));
        }
        if self.json {
            return print(to_json(&gpu, &comparison, self.steps));
        }
        let names = ["written".to_owned()].into_iter().chain(rules.into_iter().map(|(name, _)| name));
        let rows = [(String::new(), names.collect())].into_iter().chain(comparison.table());
        let line = |(label, cells): (String, Vec<String>)| {
            format!("{label:34}{}", cells.iter().map(|cell| format!(" {cell:>12}")).collect::<String>())
        };
        print(rows.map(line).collect::<Vec<_>>().join("\n"))
    }
}

pub(crate) fn to_json(gpu: &Gpu, comparison: &Comparison, steps: u64) -> Json {
    let report = json!({
        "adapter": gpu.name(),
        "particles": comparison.particles,
        "steps": steps,
        "timed_particles": comparison.timed_particles,
        "distances": comparison.distances,
        "written": flock_json(&comparison.written),
    });
    let others: Vec<_> = comparison.learned[1..].iter().map(learned_json).collect();
    merge_json(merge_json(report, learned_json(&comparison.learned[0])), json!({ "others": others }))
}

fn flock_json(flock: &FlockReport) -> Json {
    let FlockReport { summary, ms_per_step, rotation_residual, drift, pull, .. } = flock;
    merge_json(
        statistics(summary),
        json!({ "ms_per_step": ms_per_step, "rotation_residual": rotation_residual, "drift": drift, "pull": pull }),
    )
}

fn learned_json(report: &LearnedReport) -> Json {
    let mut json = json!({ "name": report.name, "learned": flock_json(&report.flock) });
    for (set, agreement) in Comparison::SETS.into_iter().zip(report.agreements) {
        json[set] = json!({ "error": agreement.error, "cosine": agreement.cosine, "size_ratio": agreement.size_ratio });
    }
    json
}
