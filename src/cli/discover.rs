//! `flockfield discover`.

use std::time::Instant;

use serde_json::{Map, json};

use super::shards::Split;
use super::source::Source;
use super::timings::rounded;
use super::{at_least_one, print, progress_bar, say};
use crate::experiment::discover::{BASE, Search, Traits};
use crate::formats::picture;
use crate::{Error, Gpu, Result, Scene, experiment};

const PICTURE: [u32; 2] = [480, 270];
const MAX_CANDIDATES: usize = 10_000_000;

#[derive(Debug, clap::Args)]
pub(super) struct Discover {
    #[command(flatten)]
    source: Source,
    /// How many matrices to try
    #[arg(long, value_name = "N", value_parser = at_least_one::<usize>, required_unless_present = "merge")]
    candidates: Option<usize>,
    /// The particles in each world, at the scene's density
    #[arg(long, value_name = "N", default_value = "2000", value_parser = at_least_one::<u32>)]
    particles: u32,
    /// The steps that each runs for
    #[arg(long, value_name = "N", default_value = "600", value_parser = at_least_one::<u64>)]
    steps: u64,
    /// Decides the matrices
    #[arg(long, default_value = "1")]
    seed: u32,
    /// How many finds to write
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u16).range(1..=200))]
    keep: u16,
    #[command(flatten)]
    split: Split,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Discover {
    fn search(&self, candidates: usize) -> Result<Search> {
        if candidates > MAX_CANDIDATES {
            return Err(Error::input("--candidates", format!("the most is {MAX_CANDIDATES}")));
        }
        let base = || {
            Scene::parse_as(BASE, "discover")?
                .changed(&self.source.changes()?)
                .map_err(|error| self.source.blame(error))
        };
        let scene = self.source.scene.as_ref().map_or_else(base, |name| Ok(self.source.choose(name)?.scene))?;
        Search::new(&scene, self.particles, candidates, self.steps, self.seed)
    }

    pub(super) fn run(self) -> Result<()> {
        let asked = self.candidates.map(|candidates| self.search(candidates)).transpose()?;
        let (search, merged) =
            match (self.split.merged(asked.as_ref().map(Search::describe), Search::described)?, asked) {
                (Some((search, merged)), _) => (search, Some(merged)),
                (None, asked) => (asked.ok_or_else(|| Error::input("discover", "give --candidates"))?, None),
            };
        let path_of = |place: usize| self.split.output.join(format!("find-{place:02}.toml"));
        let inputs = self.source.inputs(&search.scene);
        (1..=self.keep.into()).try_for_each(|place| super::guard::spare_inputs(&path_of(place), &inputs))?;
        let (sheet, gpu, keep) = (self.split.create("contact-sheet.png")?, Gpu::open()?, self.keep.into());
        let (began, bar) = (Instant::now(), progress_bar(0, "candidates"));
        let mut watch = |more: usize| {
            bar.inc(more as u64);
            true
        };
        bar.set_length(if self.split.shard.is_some() { 0 } else { search.refinements(keep) as u64 });
        let rows = match merged {
            Some(merged) => Some(merged.rows(search.candidates, Traits::NAMES.len())?),
            None => self.split.run(&search.describe(), gpu.name(), search.candidates, |jobs| {
                bar.inc_length(jobs.len() as u64);
                Ok(pollster::block_on(search.survey(&gpu, jobs, &mut watch))?
                    .iter()
                    .map(|traits| traits.0.to_vec())
                    .collect())
            })?,
        };
        let survey_seconds = rounded(began.elapsed().as_secs_f64());
        let Some(rows) = rows else {
            return if self.json { print(json!({ "seconds": survey_seconds })) } else { Ok(()) };
        };
        let traits: Vec<_> = rows.iter().map(|row| Traits(std::array::from_fn(|index| row[index]))).collect();
        let finds = pollster::block_on(search.conclude(&gpu, &traits, keep, PICTURE, &mut watch))?;
        let seconds = rounded(began.elapsed().as_secs_f64());
        bar.finish_and_clear();

        let (mut lines, mut entries) = (Vec::new(), Vec::new());
        for (find, place) in finds.iter().zip(1..) {
            let (path, link) = (path_of(place), find.scene.link()?);
            find.scene.save(&path)?;
            lines.push(format!("{:.3}  {}  {link}", find.score, path.display()));
            let traits: Map<_, _> = Traits::NAMES
                .into_iter()
                .zip(find.traits.0)
                .map(|(name, number)| (name.to_owned(), json!(number)))
                .collect();
            entries.push(json!({ "scene": path, "score": find.score, "traits": traits, "link": link }));
        }
        if path_of(finds.len() + 1).exists() {
            say(format_args!(
                "note: {} and those after it are from an earlier search",
                path_of(finds.len() + 1).display()
            ));
        }
        let sheet_path = sheet.path().to_owned();
        picture::write(sheet, &experiment::contact_sheet(&finds), "")?;
        say(format_args!("wrote {}, after {seconds:.1} s on {}", sheet_path.display(), gpu.name()));
        let report = json!({ "candidates": search.candidates, "adapter": gpu.name(), "survey_seconds": survey_seconds, "seconds": seconds, "finds": entries });
        if self.json { print(report) } else { print(lines.join("\n")) }
    }
}
