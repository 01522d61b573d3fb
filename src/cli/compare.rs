//! `flockfield compare`.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::source::Source;
use super::{at_least_one, print, say, statistics, whole, with};
use crate::experiment::compare::{Comparison, Flock, Student};
use crate::formats::{picture, weights};
use crate::io::Output;
use crate::simulation::AssetCache;
use crate::{Gpu, Result, experiment};

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required(true)))]
pub(super) struct Compare {
    #[command(flatten)]
    source: Source,
    /// A file from `train rule`. Give it again to see several side by side
    #[arg(long, value_name = "FILE", required = true)]
    weights: Vec<PathBuf>,
    /// The most particles in each flock; a larger scene is scaled down at its own density
    #[arg(long, value_name = "N", default_value = "4000", value_parser = at_least_one::<u32>)]
    particles: u32,
    /// The steps in which the flocks settle
    #[arg(long, value_name = "N", default_value = "600", value_parser = whole::<u64>)]
    steps: u64,
    /// Draw the comparison
    #[arg(long, value_name = "FILE.png")]
    png: Option<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub(super) fn run(self) -> Result<()> {
        let scene = self.source.choose("boids")?.scene;
        let read = |path: &PathBuf| {
            Ok((
                path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                Arc::new(weights::rule::read(path)?),
            ))
        };
        let rules = self.weights.iter().map(read).collect::<Result<Vec<_>>>()?;
        let (png, gpu) = (self.png.as_deref().map(Output::create).transpose()?, Gpu::open()?);
        let teacher = AssetCache::default().teacher(&gpu, &scene)?;
        let comparison = pollster::block_on(Comparison::new(&gpu, &teacher, &rules, self.particles, self.steps))?;
        if let Some((output, path)) = png.zip(self.png) {
            picture::write(output, &experiment::comparison_plot(&comparison), "")?;
            say(format_args!("wrote {}", path.display()));
        }
        if self.json {
            let Comparison { particles, timed_particles, distances, written, students } = &comparison;
            let whole = json!({ "adapter": gpu.name(), "particles": particles, "steps": self.steps, "timed_particles": timed_particles, "distances": distances, "written": flock(written) });
            return print(with(
                with(whole, student(&students[0])),
                json!({ "others": students[1..].iter().map(student).collect::<Vec<_>>() }),
            ));
        }
        let names = ["written".to_owned()].into_iter().chain(rules.into_iter().map(|(name, _)| name));
        let rows = [(String::new(), names.collect())].into_iter().chain(comparison.table());
        let line = |(label, cells): (String, Vec<String>)| {
            format!("{label:34}{}", cells.iter().map(|cell| format!(" {cell:>12}")).collect::<String>())
        };
        print(rows.map(line).collect::<Vec<_>>().join("\n"))
    }
}

fn flock(flock: &Flock) -> Json {
    let Flock { summary, ms_per_step, rotation_residual, drift, pull, .. } = flock;
    with(
        statistics(summary),
        json!({ "ms_per_step": ms_per_step, "rotation_residual": rotation_residual, "drift": drift, "pull": pull }),
    )
}

fn student(student: &Student) -> Json {
    let mut json = json!({ "name": student.name, "learned": flock(&student.flock) });
    for (set, own) in Comparison::SETS.into_iter().zip(student.agreements) {
        json[set] = json!({ "error": own.error, "cosine": own.cosine, "size_ratio": own.size_ratio });
    }
    json
}
