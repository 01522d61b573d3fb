//! `flockfield discover`: searches for interesting Particle Life matrices.

use std::time::Instant;

use serde_json::json;

use super::shards::ShardArgs;
use super::source::Source;
use super::{at_least_one, print, print_status, progress_bar, rounded, with_flag_names};
use flockfield::experiment::{Search, SearchOptions, contact_sheet};
use flockfield::{Gpu, Result, block_on};

/// The size in pixels of each result's picture on the contact sheet.
const THUMBNAIL_SIZE: [u32; 2] = [480, 270];

#[derive(Debug, clap::Args)]
pub(super) struct Discover {
    #[command(flatten)]
    source: Source,
    /// How many matrices to try
    #[arg(long, value_name = "N", value_parser = at_least_one::<usize>, required_unless_present = "merge")]
    candidates: Option<usize>,
    /// The number of particles in each world, which has the scene's density
    #[arg(long, value_name = "N", default_value = "2000", value_parser = at_least_one::<u32>)]
    particles: u32,
    /// How many steps to run each candidate for
    #[arg(long, value_name = "N", default_value = "600", value_parser = at_least_one::<u64>)]
    steps: u64,
    /// The random seed for the matrices
    #[arg(long, default_value = "1")]
    seed: u32,
    /// How many of the best results to write
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u16).range(1..=200))]
    keep: u16,
    #[command(flatten)]
    shard_args: ShardArgs,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Discover {
    fn search(&self, candidates: usize) -> Result<Search> {
        let scene = match &self.source.scene {
            Some(name) => self.source.load(name)?.scene,
            None => Search::default_scene()?
                .with(&self.source.changes()?)
                .map_err(|error| self.source.locate_error(error))?,
        };
        let mut options = SearchOptions::default();
        options.candidates = candidates;
        options.particles = self.particles;
        options.steps = self.steps;
        options.seed = self.seed;
        Search::new(&scene, options).map_err(|error| with_flag_names(error, &[["candidates", "--candidates"]]))
    }

    pub(super) fn run(self) -> Result<()> {
        let requested = self.candidates.map(|candidates| self.search(candidates)).transpose()?;
        let (search, mut survey) = self.shard_args.choose(requested)?;
        let keep = usize::from(self.keep);
        let path_of = |rank: usize| self.shard_args.output.join(format!("find-{rank:02}.toml"));
        let files = &mut self.shard_args.begin(search.scene())?;
        for rank in 1..=keep {
            files.add(&path_of(rank))?;
        }
        let sheet = self.shard_args.create(files, "contact-sheet.png")?;
        let gpu = Gpu::open()?;

        let start_time = Instant::now();
        if survey.is_none() {
            survey = self
                .shard_args
                .run(files, |shard| block_on(search.evaluate(&gpu, shard, &mut progress_bar("candidates"))))?;
        }
        let survey_seconds = rounded(start_time.elapsed().as_secs_f64());
        // A single shard ends here. `--merge` finishes the search later.
        let Some(survey) = survey else {
            return if self.json { print(json!({ "seconds": survey_seconds })) } else { Ok(()) };
        };
        let finds = block_on(search.refine(&gpu, &survey, keep, THUMBNAIL_SIZE, &mut progress_bar("refinements")))?;
        let seconds = rounded(start_time.elapsed().as_secs_f64());

        let mut lines = Vec::new();
        let mut entries = Vec::new();
        for (find, rank) in finds.iter().zip(1..) {
            let path = path_of(rank);
            let link = find.scene.link()?;
            find.scene.save(&path)?;
            lines.push(format!("{:.3}  {}  {link}", find.score, path.display()));
            let traits = serde_json::Value::from_iter(find.traits.named());
            entries.push(json!({ "scene": path, "score": find.score, "traits": traits, "link": link }));
        }
        let next_path = path_of(finds.len() + 1);
        if next_path.exists() {
            log::info!("{} and those after it are from an earlier search", next_path.display());
        }
        let sheet_path = sheet.path().to_owned();
        contact_sheet(&finds).write_png(sheet)?;
        print_status(format_args!("wrote {}, after {seconds:.1} s on {}", sheet_path.display(), gpu.name()));
        let report = json!({
            "candidates": search.candidates(),
            "adapter": gpu.name(),
            "survey_seconds": survey_seconds,
            "seconds": seconds,
            "finds": entries,
        });
        if self.json { print(report) } else { print(lines.join("\n")) }
    }
}
