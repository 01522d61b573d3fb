//! GPU timestamps at the boundaries of passes.

use std::collections::VecDeque;

use super::{Dispatch, Gpu, Readback, Recorder, Shader, wgsl};
use crate::Result;

const QUERIES: u32 = 2048;
/// Recordings whose timestamps may be waiting to be collected. Later ones go untimed.
const MOST_WAITING: usize = 16;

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

/// Times the passes that go through a [`Recorder`], up to 1,024 of them in each. The timings come
/// back late, and never make the CPU wait.
#[derive(Debug)]
pub struct Profiler {
    gpu: Gpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    names: Vec<&'static str>,
    waiting: VecDeque<(Vec<&'static str>, Readback<[u64; 2]>)>,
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
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("timestamps"),
                ty: wgpu::QueryType::Timestamp,
                count: QUERIES,
            }),
            resolved: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("timestamps"),
                size: u64::from(QUERIES * wgpu::QUERY_SIZE),
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
            names: Vec::new(),
            waiting: VecDeque::new(),
            epoch: None,
            nudge: gpu.is_software().then(|| nudge(gpu).ok()).flatten(),
        })
    }

    /// The passes of each recording whose timings have arrived since the last call, oldest first.
    pub fn collect(&mut self) -> Result<Vec<Vec<Span>>> {
        self.gpu.poll(wgpu::PollType::Poll)?;
        let ms_per_tick = f64::from(self.gpu.queue().get_timestamp_period()) * 1e-6;
        let mut recordings = Vec::new();
        while let Some((names, ticks)) = self.waiting.pop_front_if(|(_, ticks)| ticks.has_arrived()) {
            // Some drivers give zeros, or pairs that run backwards.
            let valid = names.into_iter().zip(ticks.take()?).filter(|&(_, [start, end])| start != 0 && end >= start);
            let spans = valid.map(|(name, [start, end])| Span {
                name,
                start_ms: start.saturating_sub(*self.epoch.get_or_insert(start)) as f64 * ms_per_tick,
                duration_ms: (end - start) as f64 * ms_per_tick,
            });
            recordings.push(spans.collect());
        }
        Ok(recordings)
    }

    pub(super) fn time(&mut self, name: &'static str) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let first = 2 * self.names.len() as u32;
        (first < QUERIES && self.waiting.len() < MOST_WAITING).then(|| {
            self.names.push(name);
            wgpu::ComputePassTimestampWrites {
                query_set: &self.queries,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            }
        })
    }

    pub(super) fn resolve(&mut self, recorder: &mut Recorder<'_>) {
        let names = std::mem::take(&mut self.names);
        if !names.is_empty() {
            recorder.encoder().resolve_query_set(&self.queries, 0..2 * names.len() as u32, &self.resolved, 0);
            let ticks = Readback::start(&self.gpu, recorder, &self.resolved, names.len());
            self.waiting.push_back((names, ticks));
        }
    }
}

fn nudge(gpu: &Gpu) -> Result<Dispatch> {
    gpu.dispatch(&Shader::new().with(wgsl!("gpu/nudge.wgsl")), "word_write", &[("word", &gpu.buffer("nudge", 4))], 1)
}
