//! The timings that the profiler panel shows. GPU timings are read back asynchronously, so they arrive a few frames
//! late.

use std::collections::VecDeque;
use std::path::Path;

use flockfield::formats::Trace;
use flockfield::gpu::{Profiler, Span};
use flockfield::{Gpu, Result};

/// The passes that are plotted. The first four make up a step. The last is one step of the simulation shown beside it.
pub(super) const PASSES: [&str; 7] = ["hash", "sort", "ranges", "force", "analysis", "render", "beside"];
/// How far back the plots, the percentiles and the trace go.
pub(super) const HISTORY_SECONDS: f64 = 10.0;
const MAX_SAMPLES: usize = 4096;
const MAX_SPANS: usize = 8 * MAX_SAMPLES;

/// The recent samples of one quantity, as `[time, value]`.
#[derive(Debug, Default)]
pub(super) struct Series(pub(super) VecDeque<[f64; 2]>);

impl Series {
    pub(super) fn push(&mut self, time: f64, value: f64) {
        self.0.push_back([time, value]);
        if self.0.len() > MAX_SAMPLES {
            self.0.pop_front();
        }
    }

    pub(super) fn forget_before(&mut self, time: f64) {
        while self.0.pop_front_if(|&mut [sample_time, _]| sample_time < time).is_some() {}
    }

    /// The median and the 99th percentile, by nearest rank.
    pub(super) fn percentiles(&self) -> Option<[f64; 2]> {
        let mut values: Vec<_> = self.0.iter().map(|&[_, value]| value).collect();
        values.sort_unstable_by(f64::total_cmp);
        let rank = |fraction: f64| values[(fraction * values.len() as f64).ceil() as usize - 1];
        (!values.is_empty()).then(|| [0.5, 0.99].map(rank))
    }
}

#[derive(Debug, Default)]
pub(super) struct Timings {
    pub(super) profiler: Option<Profiler>,
    /// Seconds since the window opened.
    pub(super) now: f64,
    /// GPU milliseconds, in the order of [`PASSES`].
    pub(super) passes: [Series; PASSES.len()],
    /// The same for the other passes of a step: the rule's own, and those of births, a target and obstacles.
    pub(super) other_passes: Vec<(&'static str, Series)>,
    pub(super) cpu_ms: Series,
    pub(super) frame_ms: Series,
    /// GPU milliseconds of one whole step.
    pub(super) step: Series,
    /// Limits analysis to a tenth of the GPU's time. Analysis subtracts ten times its milliseconds, and other passes
    /// add theirs back, up to zero. A full analysis waits while this is negative.
    pub(super) analysis_credit: f64,
    spans: VecDeque<Span>,
}

impl Timings {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self { profiler: Profiler::new(gpu), ..Self::default() }
    }

    /// Discards the previous simulation's GPU timings.
    pub(super) fn restart(&mut self) {
        let Self { profiler, now, cpu_ms, frame_ms, .. } = std::mem::take(self);
        *self = Self { profiler, now, cpu_ms, frame_ms, ..Self::default() };
    }

    pub(super) fn note_cpu(&mut self, ms: f64) {
        self.cpu_ms.push(self.now, ms);
    }

    /// Records a frame of `seconds`, and any GPU timings that have arrived.
    pub(super) fn collect(&mut self, seconds: f64) -> Result<()> {
        self.now += seconds;
        self.frame_ms.push(self.now, 1e3 * seconds);
        let recordings = self.profiler.as_mut().map(Profiler::collect).transpose()?.unwrap_or_default();
        for recording in recordings {
            if recording.iter().any(|span| span.name == "force") {
                self.other_passes.retain(|(name, _)| recording.iter().any(|span| span.name == *name));
            }
            for span in recording.iter().filter(|span| span.name != "edit" && !PASSES.contains(&span.name)) {
                if self.other_passes.iter().all(|(name, _)| *name != span.name) {
                    self.other_passes.push((span.name, Series::default()));
                }
            }
            let others = self.other_passes.iter_mut().map(|(name, series)| (&*name, series));
            for (name, series) in PASSES.iter().zip(&mut self.passes).chain(others) {
                let spans = || recording.iter().filter(|span| span.name == *name);
                // A step's passes are averaged over the steps. Analysis and rendering run once, in several spans.
                let runs_once = ["analysis", "render"].contains(name);
                let runs = if runs_once { spans().take(1).count() } else { spans().count() };
                if runs > 0 {
                    series.push(self.now, spans().map(|span| span.duration_ms).sum::<f64>() / runs as f64);
                }
            }
            if recording.iter().any(|span| span.name == "force") {
                self.step.push(self.now, self.step_ms().unwrap_or_default());
            }
            let credit = |span: &Span| span.duration_ms * if span.name == "analysis" { -10.0 } else { 1.0 };
            self.analysis_credit = (self.analysis_credit + recording.iter().map(credit).sum::<f64>()).min(0.0);
            self.spans.extend(recording);
        }
        self.spans.drain(..self.spans.len().saturating_sub(MAX_SPANS));
        let others = self.other_passes.iter_mut().map(|(_, series)| series);
        for series in self.passes.iter_mut().chain(others).chain([&mut self.cpu_ms, &mut self.frame_ms, &mut self.step])
        {
            series.forget_before(self.now - HISTORY_SECONDS);
        }

        Ok(())
    }

    /// The GPU time of the latest step that was timed.
    pub(super) fn step_ms(&self) -> Option<f64> {
        let others = self.other_passes.iter().map(|(_, series)| series);
        self.passes[..4].iter().chain(others).filter_map(|series| Some(series.0.back()?[1])).reduce(|sum, ms| sum + ms)
    }

    /// The frame rate over the last second.
    pub(super) fn frame_rate(&self) -> f64 {
        let recent = || self.frame_ms.0.iter().rev().take_while(|&&[time, _]| time > self.now - 1.0);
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
