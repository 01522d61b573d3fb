//! A time series of statistics, as CSV.

use std::io::Write;

use crate::Result;
use crate::analysis::{Statistic, Summary};
use crate::io::Output;

/// A CSV file of statistics that is written one row at a time.
#[derive(Debug)]
pub(crate) struct Series {
    output: Output,
    /// The columns of attributes whose means follow the statistics.
    attributes: Vec<String>,
    pub(crate) rows: u64,
}

impl Series {
    pub(crate) fn begin(mut output: Output, attributes: Vec<String>) -> Result<Self> {
        let names: Vec<_> = Statistic::ALL.iter().map(|statistic| statistic.name()).collect();
        let means: String = attributes.iter().map(|name| format!(",{name}_mean")).collect();
        output.write(|file| writeln!(file, "step,time,{}{means}", names.join(",")))?;
        Ok(Self { output, attributes, rows: 0 })
    }

    pub(crate) fn add(&mut self, step: u64, time: f64, summary: &Summary, means: &[(String, f64)]) -> Result<()> {
        self.rows += 1;
        // A cue may have switched to a rule that lacks an attribute.
        let mean = |wanted: &String| means.iter().find(|(name, _)| name == wanted).map_or(f64::NAN, |&(_, mean)| mean);
        let numbers =
            Statistic::ALL.iter().map(|statistic| statistic.of(summary)).chain(self.attributes.iter().map(mean));
        let cells = numbers.map(cell).collect::<Vec<_>>().join(",");
        self.output.write(|file| writeln!(file, "{step},{},{cells}", cell(time)))
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.output.finish()
    }
}

/// Formats a number for a CSV cell. A whole number is exact, NaN is empty, and any other has the precision of an f32.
pub(crate) fn cell(number: f64) -> String {
    match number {
        _ if number.is_nan() => String::new(),
        _ if number.fract() == 0.0 => number.to_string(),
        _ => (number as f32).to_string(),
    }
}
