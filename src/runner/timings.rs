//! Collects the GPU timings of a run.

use crate::Result;
use crate::formats::Trace;
use crate::gpu::{Gpu, Profiler, Span};

/// The mean time of each pass, and optionally a trace of every pass.
#[derive(Debug, Default)]
pub(crate) struct Timings {
    pub(crate) profiler: Option<Profiler>,
    trace: Option<Trace>,
    /// Each pass's name, its total milliseconds, and the number of times that it ran.
    totals: Vec<(&'static str, f64, f64)>,
}

impl Timings {
    pub(crate) fn new(gpu: &Gpu, trace: Option<Trace>) -> Self {
        let profiler = Profiler::new(gpu);
        if profiler.is_none() {
            log::info!("{} has no timestamps, so its passes cannot be timed", gpu.name());
        }
        Self { profiler, trace, totals: Vec::new() }
    }

    /// Continues timing on another device.
    pub(crate) fn move_to(&mut self, gpu: &Gpu) {
        self.profiler = self.profiler.as_ref().and_then(|_| Profiler::new(gpu));
    }

    /// Adds the timings that have arrived, without waiting.
    pub(crate) fn collect(&mut self) -> Result<()> {
        self.add(Profiler::collect)
    }

    fn add(&mut self, collect: fn(&mut Profiler) -> Result<Vec<Vec<Span>>>) -> Result<()> {
        let Some(profiler) = &mut self.profiler else { return Ok(()) };
        for span in collect(profiler)?.into_iter().flatten() {
            match self.totals.iter_mut().find(|(name, ..)| *name == span.name) {
                Some((_, total, runs)) => {
                    *total += span.duration_ms;
                    *runs += 1.0;
                }
                None => self.totals.push((span.name, span.duration_ms, 1.0)),
            }
            if let Some(trace) = &mut self.trace {
                trace.add(&span)?;
            }
        }
        Ok(())
    }

    /// Closes the trace, and returns the mean milliseconds of each pass.
    pub(crate) fn finish(mut self) -> Result<Vec<(&'static str, f64)>> {
        self.add(Profiler::collect_all)?;
        if let Some(trace) = self.trace {
            trace.finish()?;
        }
        Ok(self.totals.into_iter().map(|(name, total, runs)| (name, total / runs)).collect())
    }
}
