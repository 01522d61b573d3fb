//! What `discover` and `sweep` share: a folder of results, and shards.

use std::path::PathBuf;

use serde_json::Value as Json;

use super::say;
use crate::experiment::shard::{self, Merged, Shard};
use crate::io::Output;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Split {
    /// The folder for the results, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    pub(super) output: PathBuf,
    /// Do one part of N, and write it for --merge. Parts may be numbered from 0 or from 1
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,
    /// Finish from the shards in these folders, with the result that one run would give
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "shard")]
    merge: Vec<PathBuf>,
}

impl Split {
    pub(super) fn create(&self, name: &str) -> Result<Output> {
        self.make_folder()?;
        Output::create(&self.output.join(name))
    }

    fn make_folder(&self) -> Result<()> {
        std::fs::create_dir_all(&self.output)
            .map_err(|error| Error::input(self.output.display(), format!("this folder cannot be made: {error}")))
    }

    /// The shards to merge, if there are any, and their study. If the command line describes a study
    /// too, it must be the same.
    pub(super) fn merged<T>(
        &self,
        asked: Option<Json>,
        described: fn(&Json) -> Option<T>,
    ) -> Result<Option<(T, Merged)>> {
        if self.merge.is_empty() {
            return Ok(None);
        }
        let merged = Merged::read(&self.merge)?;
        let study = described(&merged.study)
            .ok_or_else(|| Error::input(&merged.place, "this shard is not one of this command's"))?;
        let differs = |(key, value): &(&String, &Json)| merged.study[key] != **value;
        if let Some((key, _)) = asked.as_ref().and_then(Json::as_object).and_then(|asked| asked.iter().find(differs)) {
            return Err(Error::input(
                &merged.place,
                format!("this shard differs from the command line in its `{key}`; --merge and -o are enough"),
            ));
        }
        if merged.adapters.len() > 1 {
            say(format_args!(
                "note: the shards ran on {}, so no one run gives these bits",
                merged.adapters.join(" and ")
            ));
        }
        Ok(Some((study, merged)))
    }

    /// Does this command's share of `total` jobs. A shard is written, and gives no rows.
    pub(super) fn run(
        &self,
        study: &Json,
        adapter: &str,
        total: usize,
        work: impl FnOnce(&[usize]) -> Result<Vec<Vec<f64>>>,
    ) -> Result<Option<Vec<Vec<f64>>>> {
        let Some(own) = self.shard else { return work(&Shard::WHOLE.jobs(total)).map(Some) };
        self.make_folder()?;
        let (path, jobs) = (own.path(&self.output), own.jobs(total));
        shard::write(Output::create(&path)?, study, adapter, &jobs, &work(&jobs)?)?;
        say(format_args!("wrote {}", path.display()));
        Ok(None)
    }
}
