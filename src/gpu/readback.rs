//! Copies buffers back to the host, with or without blocking.
//!
//! Long work that waits for the device is written as `async`. In native code its waits block, and `pollster` runs it.
//! A browser cannot block, so there the waits yield to the page.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use super::{Buffer, Element, Gpu, Recorder, lock};
use crate::{Error, Result};

/// A copy of a buffer to the host, which may not have finished yet.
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
        // One wait is not always enough: another thread's poll may have taken our callback and not yet run it.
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

    /// Like [`start`](Self::start), for any range of items.
    pub(crate) fn of_range(
        gpu: &Gpu,
        recorder: &mut Recorder<'_>,
        source: &wgpu::Buffer,
        items: std::ops::Range<usize>,
    ) -> Self {
        let count = items.len();
        let offset = (items.start * T::SIZE) as u64;
        let bytes = (count * T::SIZE) as u64;
        let staging = gpu.readback_buffer(bytes.max(wgpu::MAP_ALIGNMENT));
        let signal = Signal::default();
        let shared = signal.clone();
        recorder.commands().copy_buffer_to_buffer(source, offset, &staging, 0, bytes);
        recorder.commands().map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| shared.set(outcome));
        Self { gpu: gpu.clone(), staging, count, signal, items: PhantomData }
    }

    /// Whether the copy has finished. This only changes when the device is polled.
    pub(crate) fn is_ready(&self) -> bool {
        self.signal.is_set()
    }

    /// Returns the items without waiting. It is an error if the copy has not finished.
    pub(crate) fn take(self) -> Result<Vec<T>> {
        self.with_bytes(T::decode)
    }

    /// Like [`take`](Self::take), but lends the bytes to `read` without copying them.
    pub(crate) fn with_bytes<R>(self, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let failed = |cause: &dyn std::fmt::Display| Error::Device(format!("cannot read from the device: {cause}"));
        self.gpu.0.health.check()?;
        let mapped = lock(&self.signal.0).mapped.take().ok_or_else(|| failed(&"the copy has not run"))?;
        // A browser fails to map a lost device's buffers some time before it reports the loss.
        let unmapped = |cause: &dyn std::fmt::Display| {
            if cfg!(target_family = "wasm") {
                self.gpu.0.health.mark_lost("the device was lost".to_owned());
            }
            failed(cause)
        };
        mapped.map_err(|error| unmapped(&error))?;
        let view = self.staging.get_mapped_range(..).map_err(|error| unmapped(&error))?;
        let items = read(&view[..self.count * T::SIZE]);
        drop(view);
        self.gpu.0.buffers.retire(&self.staging);
        Ok(items)
    }

    /// Waits for the copy, which must have been submitted.
    pub(crate) async fn until_ready(&self) -> Result<()> {
        self.signal.until_set(&self.gpu).await
    }

    /// Waits for the copy, and returns the items. The copy must have been submitted.
    pub(crate) async fn receive(self, gpu: &Gpu) -> Result<Vec<T>> {
        self.signal.until_set(gpu).await?;
        self.take()
    }
}

impl Gpu {
    /// Creates a staging buffer that can be copied into and then mapped for reading.
    pub(super) fn readback_buffer(&self, size: u64) -> wgpu::Buffer {
        self.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size,
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// Reads the first `count` items of `buffer`, after all work submitted so far.
    pub(crate) async fn fetch<T: Element>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        let readback = self.submit(|recorder| Ok(Readback::start(self, recorder, buffer.raw(), count)))?;
        readback.receive(self).await
    }

    /// Like [`fetch`](Self::fetch), but blocks.
    pub(crate) fn read<T: Element>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        pollster::block_on(self.fetch(buffer, count))
    }

    /// Lets a browser draw a frame during long work on the CPU, by awaiting a tiny readback. Does nothing in native
    /// code.
    pub(crate) async fn yield_to_browser(&self) -> Result<()> {
        if cfg!(target_family = "wasm") {
            self.fetch::<u32>(&self.buffer("yield", 4), 1).await?;
        }
        Ok(())
    }
}
