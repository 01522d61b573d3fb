//! Splits numbered jobs among machines, and joins their results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::{Value as Json, json};

use crate::{Error, Result, io};

const FORMAT: u64 = 1;

/// One part of an experiment: the jobs `index`, `index + count`, `index + 2 * count`, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = String;

    /// Reads `I/N`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        let shard = index.trim().parse().ok().zip(count.trim().parse().ok());
        let shard = shard.and_then(|(index, count)| Self::new(index, count));
        shard.ok_or_else(|| "it must be I/N, such as 3/8, with I at most N".to_owned())
    }
}

impl Shard {
    /// Every job.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Part `index` of `count`. Part `count` is part 0, so that parts may be numbered from either 0 or 1.
    pub fn new(index: usize, count: usize) -> Option<Self> {
        (count > 0 && index <= count).then(|| Self { index: index % count, count })
    }

    /// The name that [`Results::merge_folders`] looks for.
    pub fn file_name(self) -> String {
        format!("shard-{}-of-{}.json", self.index, self.count)
    }

    pub(super) fn jobs(self, total: usize) -> Vec<usize> {
        (self.index..total).step_by(self.count).collect()
    }
}

/// An experiment that can be split: a [`Search`](super::Search) or a [`Sweep`](super::Sweep).
pub trait Experiment: Described {
    /// The experiment that these results are from.
    fn from_results(results: &Results) -> Result<Self> {
        Self::from_description(&results.description)
            .ok_or_else(|| Error::input(&results.place, "this shard is from a different kind of experiment"))
    }

    /// Returns the name of a setting that differs between this experiment and the one that `results` came from, if
    /// there is one.
    fn difference(&self, results: &Results) -> Option<String> {
        // Parse the stored description and write it again, because an older version may have written the same
        // experiment differently.
        let theirs = Self::from_description(&results.description).map(|other| other.description()).unwrap_or_default();
        let ours = self.description();
        ours.as_object()?.iter().find(|(name, value)| theirs[name] != **value).map(|(name, _)| name.clone())
    }
}

pub(super) use sealed::Described;

mod sealed {
    use serde_json::Value as Json;

    /// Converts an experiment to and from its description in a shard file.
    pub trait Described: Sized {
        fn description(&self) -> Json;
        fn from_description(description: &Json) -> Option<Self>;
    }
}

/// The measurements from some or all of an experiment's jobs.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The name that error messages use for these results.
    place: String,
    description: Json,
    adapters: Vec<String>,
    /// Each job's measurements, by the job's number.
    rows: BTreeMap<u64, Vec<f64>>,
}

impl Results {
    pub(super) fn new(experiment: &impl Described, adapter: &str, jobs: &[usize], rows: Vec<Vec<f64>>) -> Self {
        Self {
            place: "the results".to_owned(),
            description: experiment.description(),
            adapters: vec![adapter.to_owned()],
            rows: jobs.iter().map(|&job| job as u64).zip(rows).collect(),
        }
    }

    /// Reads the contents of a shard file. `name` is its name in error messages.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let place = name.as_ref().display().to_string();
        let mut shard: Json = serde_json::from_str(&io::decode(name.as_ref(), bytes)?)
            .map_err(|error| Error::input(&place, format!("this shard is damaged: {error}")))?;
        if shard["flockfield_shard"] != FORMAT {
            return Err(Error::input(&place, format!("this is not a shard of format {FORMAT}")));
        }
        let rows: Vec<(u64, Vec<Option<f64>>)> = serde_json::from_value(shard["rows"].take())
            .map_err(|error| Error::input(&place, format!("its rows are damaged: {error}")))?;
        // JSON has no NaN, so it is written as null.
        let with_nan = |row: Vec<Option<f64>>| row.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect();
        Ok(Self {
            rows: rows.into_iter().map(|(job, row)| (job, with_nan(row))).collect(),
            adapters: shard["adapter"].as_str().map(str::to_owned).into_iter().collect(),
            description: shard["study"].take(),
            place,
        })
    }

    /// The contents of a shard file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let rows = Vec::from_iter(&self.rows);
        let adapter = self.adapters.join(" and ");
        let shard = json!({ "flockfield_shard": FORMAT, "study": self.description, "adapter": adapter, "rows": rows });
        shard.to_string().into_bytes()
    }

    /// Adds the results of other jobs of the same experiment.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if self.description.is_null() {
            *self = other;
            return Ok(());
        }
        if self.description != other.description {
            return Err(Error::input(
                other.place,
                format!("this shard is from a different experiment than {}", self.place),
            ));
        }
        self.rows.extend(other.rows);
        for adapter in other.adapters {
            if !self.adapters.contains(&adapter) {
                self.adapters.push(adapter);
            }
        }
        Ok(())
    }

    /// Reads and merges every shard file in these folders.
    pub fn merge_folders(folders: &[PathBuf]) -> Result<Self> {
        let mut paths = Vec::new();
        for folder in folders {
            paths.extend(shard_files(folder)?);
        }
        paths.sort();
        let mut merged = Self::default();
        for path in paths {
            merged.merge(Self::from_bytes(&path, &io::read(&path)?)?)?;
        }
        Ok(merged)
    }

    /// The first file that they were read from.
    pub fn origin(&self) -> &str {
        &self.place
    }

    /// The adapters that ran the jobs. If there are several, no single run can reproduce the results bit for bit.
    pub fn adapters(&self) -> &[String] {
        &self.adapters
    }

    /// Returns a row of `width` measurements for each of the `total` jobs. It fails if a job is missing, or if
    /// these results are from a different experiment.
    pub(super) fn rows(&self, experiment: &impl Experiment, total: usize, width: usize) -> Result<Vec<Vec<f64>>> {
        let row = |job: u64| {
            self.rows.get(&job).filter(|row| row.len() == width).ok_or_else(|| self.missing_job_error(job, total))
        };
        if let Some(setting) = experiment.difference(self) {
            return Err(Error::input(&self.place, format!("these are from an experiment with another `{setting}`")));
        }
        (0..total as u64).map(|job| row(job).cloned()).collect()
    }

    fn missing_job_error(&self, job: u64, total: usize) -> Error {
        // If the file's name gives the number of shards, name the shard that is missing.
        let count = self.place.rsplit_once("-of-").and_then(|(_, rest)| rest.strip_suffix(".json")?.parse().ok());
        let hint = count.and_then(|count: u64| Some(format!(" (--shard {}/{count})", job.checked_rem(count)?)));
        let cause = format!("the shards hold {} of {total} jobs; the shard with job {job} is missing", self.rows.len());
        Error::input(&self.place, cause + &hint.unwrap_or_default())
    }
}

fn shard_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder
        .read_dir()
        .map_err(|error| Error::input(folder.display(), format!("this folder cannot be read: {error}")))?;
    let is_shard = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("shard-"))
            && io::extension(path) == "json"
    };
    let paths: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_shard).collect();
    if paths.is_empty() {
        return Err(Error::input(folder.display(), "there is no shard in this folder; --shard I/N writes one"));
    }
    Ok(paths)
}
