//! A time series of statistics, as CSV.

use std::io::Write;

use crate::Result;
use crate::analysis::{Statistic, Summary};
use crate::io::Output;

/// A CSV file of statistics that is written one row at a time.
#[derive(Debug)]
pub(crate) struct Series {
    output: Output,
    pub(crate) rows: u64,
}

impl Series {
    pub(crate) fn begin(mut output: Output) -> Result<Self> {
        let names: Vec<_> = Statistic::ALL.iter().map(|statistic| statistic.name()).collect();
        output.write(|file| writeln!(file, "step,time,{}", names.join(",")))?;
        Ok(Self { output, rows: 0 })
    }

    pub(crate) fn add(&mut self, step: u64, time: f64, summary: &Summary) -> Result<()> {
        self.rows += 1;
        let cells = Statistic::ALL.iter().map(|statistic| cell(statistic.of(summary))).collect::<Vec<_>>().join(",");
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
