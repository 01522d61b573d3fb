//! The numbers of a [`Summary`] by name, for tables and plots.

use std::str::FromStr;

use super::Summary;
use crate::{Error, text};

/// One of the numbers in a [`Summary`].
#[derive(Clone, Copy, Debug)]
pub struct Statistic {
    name: &'static str,
    help: &'static str,
    read: fn(&Summary) -> f64,
}

impl Statistic {
    /// Every statistic, in the order of the columns of a CSV.
    pub const ALL: &[Self] = &[
        Self::new("particles", "How many are alive.", |summary| summary.particles.into()),
        Self::new("mean_speed", "The mean length of the velocity.", |summary| summary.mean_speed),
        Self::new("polarisation", "1 if all move the same way.", |summary| summary.polarisation),
        Self::new("neighbours", "The mean number within the rule's radius.", |summary| summary.neighbours),
        Self::new("milling", "1 if all circle the centre of mass the same way.", |summary| summary.milling),
        Self::new("nearest", "The mean distance to the nearest neighbour.", |summary| summary.nearest),
        Self::new("clusters", "The number of large enough groups of linked particles.", |summary| summary.clusters),
        Self::new("clustered", "The fraction of the particles that are in a cluster.", |summary| summary.clustered),
        Self::new("stability", "The fraction of the links that would last.", |summary| summary.stability),
        Self::new("segregation", "The fraction of the links that join two of one type.", |summary| summary.segregation),
    ];

    const fn new(name: &'static str, help: &'static str, read: fn(&Summary) -> f64) -> Self {
        Self { name, help, read }
    }

    /// Its name in files and in JSON, which is also that of its field.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// A one-sentence description.
    pub fn help(self) -> &'static str {
        self.help
    }

    /// Its value in `summary`.
    pub fn of(self, summary: &Summary) -> f64 {
        (self.read)(summary)
    }

    /// Whether measuring it takes a pass over the neighbours.
    pub(crate) fn needs_neighbours(self) -> bool {
        // The first three statistics are those of `Summariser::record_motion_only`.
        !Self::ALL[..3].contains(&self)
    }
}

impl PartialEq for Statistic {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl FromStr for Statistic {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let names: Vec<_> = Self::ALL.iter().map(|statistic| statistic.name).collect();
        let found = Self::ALL.iter().find(|statistic| statistic.name == name);
        found
            .copied()
            .ok_or_else(|| Error::input(name, format!("this is not a statistic; {}", text::choices(name, &names))))
    }
}
