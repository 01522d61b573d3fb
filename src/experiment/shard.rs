//! Splits numbered jobs among machines, and joins their results.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::{Value as Json, json};

use crate::io::{self, Output};
use crate::{Error, Result};

const FORMAT: u64 = 1;

/// Every `count`th job, from the `index`th.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    /// `N/N` is `0/N`, so that jobs may be numbered from either 0 or 1.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse::<usize>().ok()?, count.trim().parse().ok()?)));
        let (index, count) = numbers
            .filter(|&(index, count)| count > 0 && index <= count)
            .ok_or("it must be I/N, such as 3/8, with I at most N")?;
        Ok(Self { index: index % count, count })
    }
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    pub(crate) fn jobs(self, total: usize) -> Vec<usize> {
        (self.index..total).step_by(self.count).collect()
    }

    pub(crate) fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("shard-{}-of-{}.json", self.index, self.count))
    }
}

/// `study` describes the whole, and each row is one job's number and its figures.
pub(crate) fn write(output: Output, study: &Json, adapter: &str, jobs: &[usize], rows: &[Vec<f64>]) -> Result<()> {
    let rows: Vec<_> = jobs.iter().zip(rows).collect();
    output.finish_with(
        json!({ "flockfield_shard": FORMAT, "study": study, "adapter": adapter, "rows": rows }).to_string().as_bytes(),
    )
}

/// The shards of one study, from some folders.
#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// What errors call it.
    pub(crate) place: String,
    pub(crate) study: Json,
    pub(crate) adapters: Vec<String>,
    rows: std::collections::BTreeMap<u64, Vec<f64>>,
}

impl Merged {
    pub(crate) fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut paths = Vec::new();
        for folder in folders {
            let entries = folder
                .read_dir()
                .map_err(|error| Error::input(folder.display(), format!("this folder cannot be read: {error}")))?;
            let is_shard = |path: &PathBuf| {
                path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("shard-"))
                    && io::extension(path) == "json"
            };
            let before = paths.len();
            paths.extend(entries.flatten().map(|entry| entry.path()).filter(is_shard));
            if paths.len() == before {
                return Err(Error::input(folder.display(), "there is no shard in this folder; --shard I/N writes one"));
            }
        }
        paths.sort();
        let place = paths.first().map(|path| path.display().to_string()).unwrap_or_default();
        let mut merged = Self { place, ..Self::default() };
        paths.iter().try_for_each(|path| {
            merged
                .add(io::decode(path, &io::read(path)?)?.as_bytes())
                .map_err(|cause| Error::input(path.display(), cause))
        })?;
        Ok(merged)
    }

    pub(crate) fn add(&mut self, bytes: &[u8]) -> Result<(), String> {
        let mut shard: Json =
            serde_json::from_slice(bytes).map_err(|error| format!("this shard is damaged: {error}"))?;
        if shard["flockfield_shard"] != FORMAT {
            return Err(format!("this is not a shard of format {FORMAT}"));
        }
        if !self.study.is_null() && self.study != shard["study"] {
            return Err(format!("this shard is of another study than {}", self.place));
        }
        let rows: Vec<(u64, Vec<Option<f64>>)> =
            serde_json::from_value(shard["rows"].take()).map_err(|error| format!("its rows are damaged: {error}"))?;
        self.rows.extend(
            rows.into_iter()
                .map(|(job, row)| (job, row.into_iter().map(|figure| figure.unwrap_or(f64::NAN)).collect())),
        );
        self.adapters
            .extend(shard["adapter"].as_str().map(str::to_owned).filter(|adapter| !self.adapters.contains(adapter)));
        self.study = shard["study"].take();
        Ok(())
    }

    /// A row of `width` figures for each of `total` jobs.
    pub(crate) fn rows(mut self, total: usize, width: usize) -> Result<Vec<Vec<f64>>> {
        let found = self.rows.len();
        let count =
            self.place.rsplit_once("-of-").and_then(|(_, rest)| rest.strip_suffix(".json")?.parse::<u64>().ok());
        let missing = |job: u64| {
            let shard = count
                .and_then(|count| Some(format!(" (--shard {}/{count})", job.checked_rem(count)?)))
                .unwrap_or_default();
            Error::input(
                &self.place,
                format!("the shards hold {found} of {total} jobs; the shard with job {job} is missing{shard}"),
            )
        };
        (0..total as u64)
            .map(|job| self.rows.remove(&job).filter(|row| row.len() == width).ok_or_else(|| missing(job)))
            .collect()
    }
}
