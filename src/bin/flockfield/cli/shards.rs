//! The flags that `discover` and `sweep` share: the output folder, and splitting the work into shards.

use std::path::PathBuf;

use flockfield::experiment::{Experiment, Results, Shard};
use flockfield::io::{Guard, Output};
use flockfield::{Error, Result, Scene};

use super::{guard, print_status};

#[derive(Debug, clap::Args)]
pub(super) struct ShardArgs {
    /// The folder for the results, which is created if it does not exist
    #[arg(short, long, value_name = "DIR")]
    pub(super) output: PathBuf,
    /// Run only part I of N, and write it for --merge. Parts may be numbered from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Combine the shards in these folders, which gives the same result as a single run
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "shard")]
    merge: Vec<PathBuf>,
}

impl ShardArgs {
    /// Creates the output folder, and a guard for the files of `scene`.
    pub(super) fn begin(&self, scene: &Scene) -> Result<Guard> {
        guard::create_folder(&self.output)?;
        Ok(Guard::new(scene.inputs()))
    }

    /// Creates the file `name` in the output folder.
    pub(super) fn create(&self, files: &mut Guard, name: &str) -> Result<Output> {
        files.create(&self.output.join(name))
    }

    /// Returns the experiment to run, with its merged results if `--merge` was given.
    ///
    /// `requested` is the experiment that the command line describes. If there are shards too, it must match theirs.
    pub(super) fn choose<E: Experiment>(&self, requested: Option<E>) -> Result<(E, Option<Results>)> {
        if self.merge.is_empty() {
            let experiment =
                requested.ok_or_else(|| Error::input("--merge", "give shards, or describe an experiment"))?;
            return Ok((experiment, None));
        }
        let results = Results::merge_folders(&self.merge)?;
        let experiment = E::from_results(&results)?;
        if let Some(setting) = requested.and_then(|requested| requested.difference(&results)) {
            let cause =
                format!("this shard differs from the command line in its `{setting}`; --merge and -o are enough");
            return Err(Error::input(results.origin(), cause));
        }
        if results.adapters().len() > 1 {
            log::info!("the shards ran on {}, so no one run gives these bits", results.adapters().join(" and "));
        }
        Ok((experiment, Some(results)))
    }

    /// Runs this command's part of the work. A whole run returns its results. A shard writes them to a file, and
    /// returns `None`.
    pub(super) fn run(
        &self,
        files: &mut Guard,
        work: impl FnOnce(Shard) -> Result<Results>,
    ) -> Result<Option<Results>> {
        let Some(shard) = self.shard else { return work(Shard::WHOLE).map(Some) };
        let output = self.create(files, &shard.file_name())?;
        let path = output.path().to_owned();
        output.finish_with(&work(shard)?.to_bytes())?;
        print_status(format_args!("wrote {}", path.display()));
        Ok(None)
    }
}
