//! What the profiler shows. Every figure comes back from the device late, and none is waited for.

use std::collections::VecDeque;
use std::path::Path;

use crate::analysis::{Summariser, Summary, Totals};
use crate::files::trace::Trace;
use crate::gpu::{Profiler, Readback, Recorder, Span};
use crate::sim::{Engine, Faults};
use crate::{Gpu, Result};

/// The passes that are plotted. The first four make a step.
pub(super) const PASSES: [&str; 6] = ["hash", "sort", "ranges", "force", "analysis", "render"];
/// How far back the plots, the percentiles and the trace go.
pub(super) const HISTORY_SECONDS: f64 = 10.0;
const MOST_SAMPLES: usize = 4096;
const MOST_SPANS: usize = 8 * MOST_SAMPLES;
const SUMMARY_SECONDS: f64 = 0.25;

/// The recent values of one figure, each with its time.
#[derive(Debug, Default)]
pub(super) struct Series(pub(super) VecDeque<[f64; 2]>);

impl Series {
    fn push(&mut self, time: f64, value: f64) {
        self.0.push_back([time, value]);
        if self.0.len() > MOST_SAMPLES {
            self.0.pop_front();
        }
    }

    fn forget_before(&mut self, time: f64) {
        while self.0.pop_front_if(|&mut [then, _]| then < time).is_some() {}
    }

    /// The median and the 99th percentile, by nearest rank.
    pub(super) fn percentiles(&self) -> Option<[f64; 2]> {
        let mut values: Vec<_> = self.0.iter().map(|&[_, value]| value).collect();
        values.sort_unstable_by(f64::total_cmp);
        let rank = |share: f64| values[(share * values.len() as f64).ceil() as usize - 1];
        (!values.is_empty()).then(|| [0.5, 0.99].map(rank))
    }
}

/// A summary that is on its way.
#[derive(Debug)]
struct Pending {
    totals: Readback<Totals>,
    faults: Readback<Faults>,
    /// Whether no particle has been added or erased since it was asked for.
    current: bool,
}

#[derive(Debug, Default)]
pub(super) struct Meters {
    pub(super) profiler: Option<Profiler>,
    /// Seconds since the window opened.
    pub(super) now: f64,
    /// GPU milliseconds, in the order of [`PASSES`].
    pub(super) passes: [Series; PASSES.len()],
    pub(super) cpu_ms: Series,
    pub(super) frame_ms: Series,
    pub(super) summary: Option<Summary>,
    spans: VecDeque<Span>,
    summariser: Summariser,
    pending: Option<Pending>,
    next_summary: f64,
    settled_count: Option<u32>,
    /// Whether a step has gone wrong. It is said once, and nothing more is measured.
    faulted: bool,
}

impl Meters {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self { profiler: Profiler::new(gpu), ..Self::default() }
    }

    /// Forgets a simulation that is over.
    pub(super) fn restart(&mut self) {
        let Self { profiler, now, cpu_ms, frame_ms, .. } = std::mem::take(self);
        *self = Self { profiler, now, cpu_ms, frame_ms, ..Self::default() };
    }

    pub(super) fn note_cpu(&mut self, ms: f64) {
        self.cpu_ms.push(self.now, ms);
    }

    /// Says that particles were added or removed, so a count that is on its way is out of date.
    pub(super) fn note_edit(&mut self) {
        self.settled_count = None;
        self.pending.iter_mut().for_each(|pending| pending.current = false);
    }

    /// The number of particles alive, if it has just arrived and nothing has changed it since.
    pub(super) fn take_settled_count(&mut self) -> Option<u32> {
        self.settled_count.take()
    }

    /// Takes in a frame of `seconds`, and whatever has arrived. A step that went wrong is an error.
    pub(super) fn collect(&mut self, seconds: f64) -> Result<()> {
        self.now += seconds;
        self.frame_ms.push(self.now, 1e3 * seconds);
        for recording in self.profiler.as_mut().map(Profiler::collect).transpose()?.unwrap_or_default() {
            for (name, series) in PASSES.iter().zip(&mut self.passes) {
                let spans = || recording.iter().filter(|span| span.name == *name);
                // A step's passes are shown for one step. A frame's are timed in pieces.
                let runs = if PASSES[..4].contains(name) { spans().count() } else { spans().take(1).count() };
                if runs > 0 {
                    series.push(self.now, spans().map(|span| span.duration_ms).sum::<f64>() / runs as f64);
                }
            }
            self.spans.extend(recording);
        }
        self.spans.drain(..self.spans.len().saturating_sub(MOST_SPANS));
        for series in self.passes.iter_mut().chain([&mut self.cpu_ms, &mut self.frame_ms]) {
            series.forget_before(self.now - HISTORY_SECONDS);
        }

        let Some(pending) =
            self.pending.take_if(|pending| pending.totals.has_arrived() && pending.faults.has_arrived())
        else {
            return Ok(());
        };
        let summary = pending.faults.take()?[0].check().and(pending.totals.take()?[0].summary());
        self.faulted = summary.is_err();
        let summary = self.summary.insert(summary?);
        self.settled_count = pending.current.then_some(summary.particles);
        Ok(())
    }

    /// Asks for a summary, if one is due.
    pub(super) fn request(&mut self, recorder: &mut Recorder<'_>, engine: &Engine) -> Result<()> {
        if self.pending.is_none() && self.now >= self.next_summary && !self.faulted {
            let totals = self.summariser.record(recorder, engine)?;
            self.pending = Some(Pending { totals, faults: engine.faults(recorder), current: true });
            self.next_summary = self.now + SUMMARY_SECONDS;
        }
        Ok(())
    }

    /// The GPU time of the latest step that was timed.
    pub(super) fn step_ms(&self) -> Option<f64> {
        self.passes[..4].iter().filter_map(|series| Some(series.0.back()?[1])).reduce(|sum, ms| sum + ms)
    }

    /// Frames a second, over the last second.
    pub(super) fn frame_rate(&self) -> f64 {
        let recent = || self.frame_ms.0.iter().rev().take_while(|&&[then, _]| then > self.now - 1.0);
        recent().count() as f64 * 1e3 / recent().map(|&[_, ms]| ms).sum::<f64>().max(1e-3)
    }

    /// Writes the recent passes as a Chrome trace.
    pub(super) fn export(&self, path: &Path, adapter: &str) -> Result<()> {
        let mut trace = Trace::create(path, adapter)?;
        let since = self.spans.back().map_or(0.0, |last| last.start_ms - 1e3 * HISTORY_SECONDS);
        self.spans.iter().filter(|span| span.start_ms >= since).try_for_each(|span| trace.add(span))?;
        trace.finish()
    }
}
