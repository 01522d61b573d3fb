//! A time series of statistics, as CSV.

use std::io::Write;

use crate::Result;
use crate::analysis::{STATISTICS, Summary};
use crate::io::Output;

#[derive(Debug)]
pub(crate) struct Series {
    output: Output,
    pub(crate) rows: u64,
}

impl Series {
    pub(crate) fn begin(mut output: Output) -> Result<Self> {
        output.write(|file| writeln!(file, "step,time,{}", STATISTICS.map(|(name, ..)| name).join(",")))?;
        Ok(Self { output, rows: 0 })
    }

    pub(crate) fn add(&mut self, step: u64, time: f64, summary: &Summary) -> Result<()> {
        self.rows += 1;
        let cells = STATISTICS.map(|(.., read)| cell(read(summary))).join(",");
        self.output.write(|file| writeln!(file, "{step},{},{cells}", cell(time)))
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.output.finish()
    }
}

/// A whole number exactly, any other to the digits of an f32, and NaN as nothing.
pub(crate) fn cell(number: f64) -> String {
    match number {
        _ if number.is_nan() => String::new(),
        _ if number.fract() == 0.0 => number.to_string(),
        _ => (number as f32).to_string(),
    }
}
