//! Brings buffers back to the host, with or without waiting.
//!
//! Long work that waits on the device is written as `async`. Natively its waits block, so
//! `pollster` runs it; in a browser, which cannot block, they give way to the page.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::{Buffer, Element, Gpu, Recorder, lock};
use crate::{Error, Result};

/// A copy of a buffer that is on its way to the host.
#[derive(Debug)]
pub(crate) struct Readback<T> {
    pub(super) gpu: Gpu,
    staging: wgpu::Buffer,
    count: usize,
    pub(super) signal: Signal,
    items: PhantomData<T>,
}

/// Set by wgpu's callback when a staging buffer has been mapped. Clones share it.
#[derive(Clone, Debug, Default)]
pub(super) struct Signal(Arc<Mutex<SignalState>>);

#[derive(Debug, Default)]
struct SignalState {
    mapped: Option<Result<(), wgpu::BufferAsyncError>>,
    waker: Option<Waker>,
}

impl Signal {
    fn set(&self, outcome: Result<(), wgpu::BufferAsyncError>) {
        let before = std::mem::replace(&mut *lock(&self.0), SignalState { mapped: Some(outcome), waker: None });
        if let Some(waker) = before.waker {
            waker.wake();
        }
    }

    pub(super) fn is_set(&self) -> bool {
        lock(&self.0).mapped.is_some()
    }

    pub(super) async fn until_set(&self, gpu: &Gpu) -> Result<()> {
        // This loops because another thread's poll may still hold our callback after the device is idle.
        while !cfg!(target_family = "wasm") && !self.is_set() {
            gpu.wait()?;
        }
        std::future::poll_fn(|context| {
            let mut state = lock(&self.0);
            state.waker = Some(context.waker().clone());
            if state.mapped.is_some() { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }
}

impl<T: Element> Readback<T> {
    /// Copies the first `count` items of `source`, as they are at this point of the recording.
    pub(crate) fn start(gpu: &Gpu, recorder: &mut Recorder<'_>, source: &wgpu::Buffer, count: usize) -> Self {
        Self::of_range(gpu, recorder, source, 0..count)
    }

    pub(crate) fn of_range(
        gpu: &Gpu,
        recorder: &mut Recorder<'_>,
        source: &wgpu::Buffer,
        items: std::ops::Range<usize>,
    ) -> Self {
        let count = items.len();
        let [offset, bytes] = [items.start, count].map(|items| (items * T::SIZE) as u64);
        let staging = gpu.staging_for_reading(bytes.max(wgpu::MAP_ALIGNMENT));
        let signal = Signal::default();
        let shared = signal.clone();
        recorder.commands().copy_buffer_to_buffer(source, offset, &staging, 0, bytes);
        recorder.commands().map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| shared.set(outcome));
        Self { gpu: gpu.clone(), staging, count, signal, items: PhantomData }
    }

    /// Whether a poll of the device has seen the copy arrive.
    pub(crate) fn is_ready(&self) -> bool {
        self.signal.is_set()
    }

    /// The items, once they have arrived.
    pub(crate) fn take(self) -> Result<Vec<T>> {
        let failed = |cause: &dyn std::fmt::Display| Error::Device(format!("cannot read from the device: {cause}"));
        self.gpu.0.health.check()?;
        let mapped = lock(&self.signal.0).mapped.take().ok_or_else(|| failed(&"the copy has not run"))?;
        mapped.map_err(|error| failed(&error))?;
        let view = self.staging.get_mapped_range(..).map_err(|error| failed(&error))?;
        let items = T::decode(&view[..self.count * T::SIZE]);
        drop(view);
        self.gpu.0.ledger.retire(&self.staging);
        Ok(items)
    }

    /// The items, when they come. The copy must have been submitted.
    pub(crate) async fn receive(self, gpu: &Gpu) -> Result<Vec<T>> {
        self.signal.until_set(gpu).await?;
        self.take()
    }

    /// Blocks until the items are here.
    pub(crate) fn wait(self, gpu: &Gpu) -> Result<Vec<T>> {
        pollster::block_on(self.receive(gpu))
    }
}

impl Gpu {
    /// A buffer to copy into and then map.
    pub(super) fn staging_for_reading(&self, size: u64) -> wgpu::Buffer {
        self.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size,
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// The first `count` items of `buffer`, after everything submitted so far.
    pub(crate) async fn fetch<T: Element>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        self.submit(|recorder| Ok(Readback::start(self, recorder, buffer.raw(), count)))?.receive(self).await
    }

    /// As [`fetch`](Self::fetch), but it blocks.
    pub(crate) fn read<T: Element>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        pollster::block_on(self.fetch(buffer, count))
    }

    /// Lets a browser draw a frame, in the middle of long work on the CPU.
    pub(crate) async fn yield_to_browser(&self) -> Result<()> {
        if cfg!(target_family = "wasm") {
            self.fetch::<u32>(&self.buffer("breath", 4), 1).await?;
        }
        Ok(())
    }
}
