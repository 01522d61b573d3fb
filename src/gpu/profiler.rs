//! GPU timestamps at the boundaries of passes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Dispatch, Gpu, Readback, Recorder, tally};
use crate::Result;

const QUERIES: u32 = 2048;
/// Recordings whose timestamps may be waiting to be collected. Later ones go untimed.
const MAX_WAITING: usize = 16;

/// One timed pass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// The pass: `hash`, `sort`, `ranges`, `force`, `beside`, `edit`, `analysis` or `render`.
    pub name: &'static str,
    /// When it began, in milliseconds after the profiler's first pass.
    pub start_ms: f64,
    /// How long the GPU took over it.
    pub duration_ms: f64,
}

/// A pass whose timestamps were asked for.
#[derive(Clone, Copy, Debug)]
struct Pass {
    name: &'static str,
    /// Whether it is the rest of the pass before it, which was split between two submissions.
    continues: bool,
}

/// The timed passes of one recorder, and the queries that they write to.
#[derive(Debug)]
struct Recording {
    passes: Vec<Pass>,
    queries: wgpu::QuerySet,
}

/// Times the passes that go through a [`Recorder`], up to 1,024 of them in each. The timings come
/// back late, and never make the CPU wait.
#[derive(Debug)]
pub struct Profiler {
    gpu: Gpu,
    resolved: wgpu::Buffer,
    spare_queries: Vec<wgpu::QuerySet>,
    open: Option<Recording>,
    /// Metal mostly gives zeros for timestamps that are resolved in the submission that wrote them.
    /// There, and in a browser, which may be on Metal, they are resolved after it has completed.
    resolves_late: bool,
    /// Recordings that wait for that, each with whether its submission has completed.
    unresolved: VecDeque<(Recording, Arc<AtomicBool>)>,
    arriving: VecDeque<(Vec<Pass>, Readback<[u64; 2]>)>,
    epoch: Option<u64>,
    /// Once it has drawn to a window, Mesa's software driver holds a timestamp back until the next
    /// barrier. Two of these at the start of a pass make one.
    pub(super) nudge: Option<Dispatch>,
}

impl Profiler {
    /// A profiler, or `None` if the device lacks `TIMESTAMP_QUERY`.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        let device = gpu.device();
        device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            gpu: gpu.clone(),
            resolved: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("timestamps"),
                size: u64::from(QUERIES * wgpu::QUERY_SIZE),
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
            spare_queries: Vec::new(),
            open: None,
            resolves_late: matches!(gpu.backend(), wgpu::Backend::Metal | wgpu::Backend::BrowserWebGpu),
            unresolved: VecDeque::new(),
            arriving: VecDeque::new(),
            epoch: None,
            nudge: gpu.is_software().then(|| tally::increment(gpu, &gpu.buffer("nudge", 4)).ok()).flatten(),
        })
    }

    /// The passes of each recording whose timings have arrived since the last call, oldest first.
    ///
    /// On Metal and in a browser, timings only start back in the first call after their work has run.
    pub fn collect(&mut self) -> Result<Vec<Vec<Span>>> {
        self.gpu.poll(wgpu::PollType::Poll)?;
        while let Some((recording, _)) = self.unresolved.pop_front_if(|(_, has_run)| has_run.load(Ordering::Relaxed)) {
            self.gpu.clone().submit(|recorder| {
                self.resolve(recorder, recording);
                Ok(())
            })?;
        }
        let mut recordings = Vec::new();
        while let Some((passes, ticks)) = self.arriving.pop_front_if(|(_, ticks)| ticks.is_ready()) {
            recordings.push(self.spans(&passes, &ticks.take()?));
        }
        Ok(recordings)
    }

    /// As [`collect`](Self::collect), but it first waits for the timings of all that was submitted.
    pub fn collect_all(&mut self) -> Result<Vec<Vec<Span>>> {
        self.gpu.wait()?;
        let mut recordings = self.collect()?;
        self.gpu.wait()?;
        recordings.extend(self.collect()?);
        Ok(recordings)
    }

    fn spans(&mut self, passes: &[Pass], ticks: &[[u64; 2]]) -> Vec<Span> {
        let ms_per_tick = f64::from(self.gpu.queue().get_timestamp_period()) * 1e-6;
        let mut spans: Vec<Span> = Vec::new();
        for (pass, &[start, end]) in passes.iter().zip(ticks) {
            // Some drivers give zeros, or pairs that run backwards.
            if start == 0 || end < start {
                continue;
            }
            let start_ms = start.saturating_sub(*self.epoch.get_or_insert(start)) as f64 * ms_per_tick;
            let duration_ms = (end - start) as f64 * ms_per_tick;
            match spans.last_mut().filter(|last| pass.continues && last.name == pass.name) {
                Some(last) => last.duration_ms += duration_ms,
                None => spans.push(Span { name: pass.name, start_ms, duration_ms }),
            }
        }
        spans
    }

    /// Where a new pass is to write its timestamps, unless there is no room for them.
    pub(super) fn time(&mut self, name: &'static str, continues: bool) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        if self.unresolved.len() + self.arriving.len() >= MAX_WAITING {
            return None;
        }
        let recording = self.open.get_or_insert_with(|| {
            let descriptor =
                wgpu::QuerySetDescriptor { label: Some("timestamps"), ty: wgpu::QueryType::Timestamp, count: QUERIES };
            let queries = self.spare_queries.pop().unwrap_or_else(|| self.gpu.device().create_query_set(&descriptor));
            Recording { passes: Vec::new(), queries }
        });
        let first = 2 * recording.passes.len() as u32;
        if first >= QUERIES {
            return None;
        }
        recording.passes.push(Pass { name, continues });
        Some(wgpu::ComputePassTimestampWrites {
            query_set: &recording.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        })
    }

    pub(super) fn end_recording(&mut self, recorder: &mut Recorder<'_>) {
        let Some(recording) = self.open.take() else { return };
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
        self.arriving.push_back((passes, ticks));
        self.spare_queries.push(queries);
    }
}
