//! Gathers the GPU's timings of a run.

use serde_json::{Map, Value};

use crate::Result;
use crate::formats::trace::Trace;
use crate::gpu::{Gpu, Profiler, Span};

/// The mean time of each pass, and perhaps a trace of them all.
#[derive(Debug, Default)]
pub(super) struct Timings {
    pub(super) profiler: Option<Profiler>,
    trace: Option<Trace>,
    /// Each pass's name, its total milliseconds and the times that it ran.
    totals: Vec<(&'static str, f64, f64)>,
}

impl Timings {
    pub(super) fn new(gpu: &Gpu, trace: Option<Trace>) -> Self {
        let profiler = Profiler::new(gpu);
        if profiler.is_none() {
            super::say(format_args!("note: {} has no timestamps, so its passes cannot be timed", gpu.name()));
        }
        Self { profiler, trace, totals: Vec::new() }
    }

    /// Goes on timing on another device.
    pub(super) fn move_to(&mut self, gpu: &Gpu) {
        self.profiler = self.profiler.as_ref().and_then(|_| Profiler::new(gpu));
    }

    /// Takes in the timings that have arrived.
    pub(super) fn collect(&mut self) -> Result<()> {
        self.add(Profiler::collect)
    }

    fn add(&mut self, collect: fn(&mut Profiler) -> Result<Vec<Vec<Span>>>) -> Result<()> {
        let Some(profiler) = &mut self.profiler else { return Ok(()) };
        for span in collect(profiler)?.into_iter().flatten() {
            match self.totals.iter_mut().find(|(name, ..)| *name == span.name) {
                Some((_, total, runs)) => (*total, *runs) = (*total + span.duration_ms, *runs + 1.0),
                None => self.totals.push((span.name, span.duration_ms, 1.0)),
            }
            self.trace.as_mut().map_or(Ok(()), |trace| trace.add(&span))?;
        }
        Ok(())
    }

    /// Closes the trace, and gives the mean milliseconds of each pass.
    pub(super) fn finish(mut self) -> Result<Map<String, Value>> {
        self.add(Profiler::collect_all)?;
        self.trace.map_or(Ok(()), Trace::finish)?;
        Ok(self.totals.into_iter().map(|(name, total, runs)| (name.to_owned(), rounded(total / runs).into())).collect())
    }
}

/// Milliseconds, to the nanosecond.
pub(super) fn rounded(ms: f64) -> f64 {
    (ms * 1e6).round() / 1e6
}
