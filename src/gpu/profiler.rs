//! Times compute passes with GPU timestamp queries.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Dispatch, Gpu, Readback, Recorder, pass_counter};
use crate::Result;

/// The size of a recording's query set. Each pass uses two queries.
const MAX_QUERIES: u32 = 2048;
/// The maximum number of recordings that may wait to be collected. Further recordings are not timed.
const MAX_WAITING: usize = 16;

/// One timed pass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// The pass: `hash`, `sort`, `ranges`, `force`, `beside`, `edit`, `analysis` or `render`.
    pub name: &'static str,
    /// When it began, in milliseconds after the profiler's first pass.
    pub start_ms: f64,
    /// How long the pass took on the GPU, in milliseconds. It is zero if another pass did its work.
    pub duration_ms: f64,
}

/// A pass that writes timestamps.
#[derive(Clone, Copy, Debug)]
struct Pass {
    name: &'static str,
    /// Whether it continues the previous pass, which was split between two submissions.
    continues: bool,
    /// A pass that would have come just before this one, if another had not done its work.
    after_merged: Option<&'static str>,
}

/// The timed passes of one recorder, and the queries that they write to.
#[derive(Debug)]
struct Recording {
    passes: Vec<Pass>,
    queries: wgpu::QuerySet,
}

/// Times the passes that a [`Recorder`] records, up to 1,024 for each recorder. The timings arrive asynchronously, so
/// the CPU never waits for them.
#[derive(Debug)]
pub struct Profiler {
    gpu: Gpu,
    resolved: wgpu::Buffer,
    spare_queries: Vec<wgpu::QuerySet>,
    current: Option<Recording>,
    /// Whether timestamps are resolved only after their submission has completed. Metal usually returns zeros for
    /// timestamps that are resolved in the submission that wrote them, and a browser may be running on Metal.
    resolves_late: bool,
    /// Recordings that wait to be resolved, each with a flag that is set when its submission has completed.
    unresolved: VecDeque<(Recording, Arc<AtomicBool>)>,
    readbacks: VecDeque<(Vec<Pass>, Readback<[u64; 2]>)>,
    first_tick: Option<u64>,
    /// The `after_merged` of the next pass.
    pub(super) merged: Option<&'static str>,
    /// A trivial dispatch, used only on a software adapter. After drawing to a window, Mesa's software driver delays
    /// a timestamp until the next barrier. Recording this twice at the start of a pass forces a barrier.
    pub(super) barrier_dispatch: Option<Dispatch>,
}

impl Profiler {
    /// A profiler, or `None` if the device lacks `TIMESTAMP_QUERY`.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        let device = gpu.device();
        if !device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return None;
        }
        let barrier_dispatch = if gpu.is_software() {
            pass_counter::increment_dispatch(gpu, &gpu.buffer("barrier counter", 4)).ok()
        } else {
            None
        };
        Some(Self {
            gpu: gpu.clone(),
            resolved: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("timestamps"),
                size: u64::from(MAX_QUERIES * wgpu::QUERY_SIZE),
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
            spare_queries: Vec::new(),
            current: None,
            resolves_late: matches!(gpu.backend(), wgpu::Backend::Metal | wgpu::Backend::BrowserWebGpu),
            unresolved: VecDeque::new(),
            readbacks: VecDeque::new(),
            first_tick: None,
            merged: None,
            barrier_dispatch,
        })
    }

    /// Returns the spans of each recording whose timings have arrived since the last call, oldest first.
    ///
    /// On Metal and in a browser, the first call after the work has run only starts the readback, and a later call
    /// returns the timings.
    pub fn collect(&mut self) -> Result<Vec<Vec<Span>>> {
        self.gpu.poll(wgpu::PollType::Poll)?;
        while let Some((recording, _)) = self.unresolved.pop_front_if(|(_, has_run)| has_run.load(Ordering::Relaxed)) {
            self.gpu.clone().submit(|recorder| {
                self.resolve(recorder, recording);
                Ok(())
            })?;
        }
        let mut recordings = Vec::new();
        while let Some((passes, ticks)) = self.readbacks.pop_front_if(|(_, ticks)| ticks.is_ready()) {
            recordings.push(self.spans(&passes, &ticks.take()?));
        }
        Ok(recordings)
    }

    /// Like [`collect`](Self::collect), but first waits for the timings of all submitted work.
    pub fn collect_all(&mut self) -> Result<Vec<Vec<Span>>> {
        self.gpu.wait()?;
        let mut recordings = self.collect()?;
        // Where timestamps are resolved late, the first call only started their readback.
        self.gpu.wait()?;
        recordings.extend(self.collect()?);
        Ok(recordings)
    }

    fn spans(&mut self, passes: &[Pass], ticks: &[[u64; 2]]) -> Vec<Span> {
        let ms_per_tick = f64::from(self.gpu.queue().get_timestamp_period()) * 1e-6;
        let mut spans: Vec<Span> = Vec::new();
        for (pass, &[start, end]) in passes.iter().zip(ticks) {
            // Some drivers return zeros, or an end that is before the start.
            if start == 0 || end < start {
                continue;
            }
            let start_ms = start.saturating_sub(*self.first_tick.get_or_insert(start)) as f64 * ms_per_tick;
            let duration_ms = (end - start) as f64 * ms_per_tick;
            spans.extend(pass.after_merged.map(|name| Span { name, start_ms, duration_ms: 0.0 }));
            match spans.last_mut().filter(|last| pass.continues && last.name == pass.name) {
                Some(last) => last.duration_ms += duration_ms,
                None => spans.push(Span { name: pass.name, start_ms, duration_ms }),
            }
        }
        spans
    }

    /// Allocates the timestamp queries for a new pass. Returns `None` if a limit has been reached.
    pub(super) fn time(&mut self, name: &'static str, continues: bool) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let after_merged = self.merged.take();
        if self.unresolved.len() + self.readbacks.len() >= MAX_WAITING {
            return None;
        }
        let recording = self.current.get_or_insert_with(|| {
            let descriptor = wgpu::QuerySetDescriptor {
                label: Some("timestamps"),
                ty: wgpu::QueryType::Timestamp,
                count: MAX_QUERIES,
            };
            let queries = self.spare_queries.pop().unwrap_or_else(|| self.gpu.device().create_query_set(&descriptor));
            Recording { passes: Vec::new(), queries }
        });
        let first = 2 * recording.passes.len() as u32;
        if first >= MAX_QUERIES {
            return None;
        }
        recording.passes.push(Pass { name, continues, after_merged });
        Some(wgpu::ComputePassTimestampWrites {
            query_set: &recording.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        })
    }

    pub(super) fn end_recording(&mut self, recorder: &mut Recorder<'_>) {
        let Some(recording) = self.current.take() else { return };
        if !self.resolves_late {
            return self.resolve(recorder, recording);
        }
        let has_run = Arc::new(AtomicBool::new(false));
        self.unresolved.push_back((recording, has_run.clone()));
        recorder.commands().on_submitted_work_done(move || has_run.store(true, Ordering::Relaxed));
    }

    fn resolve(&mut self, recorder: &mut Recorder<'_>, Recording { passes, queries }: Recording) {
        recorder.commands().resolve_query_set(&queries, 0..2 * passes.len() as u32, &self.resolved, 0);
        let ticks = Readback::start(&self.gpu, recorder, &self.resolved, passes.len());
        self.readbacks.push_back((passes, ticks));
        self.spare_queries.push(queries);
    }
}
