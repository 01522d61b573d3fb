//! Brings buffers back to the host, with or without waiting.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::{Buffer, Gpu, Recorder};
use crate::{Error, Result};

/// A copy of a buffer that is on its way to the host.
#[derive(Debug)]
pub(crate) struct Readback<T> {
    staging: wgpu::Buffer,
    count: usize,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
    items: PhantomData<T>,
}

impl<T: bytemuck::Pod> Readback<T> {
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
        let [offset, bytes] = [items.start, count].map(|items| (items * size_of::<T>()) as u64);
        let staging = gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size: bytes.max(wgpu::MAP_ALIGNMENT),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mapped = Arc::new(OnceLock::new());
        let signal = mapped.clone();
        recorder.encoder().copy_buffer_to_buffer(source, offset, &staging, 0, bytes);
        recorder.encoder().map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |outcome| {
            signal.get_or_init(|| outcome);
        });
        Self { staging, count, mapped, items: PhantomData }
    }

    /// Whether a poll of the device has seen the copy arrive.
    pub(crate) fn has_arrived(&self) -> bool {
        self.mapped.get().is_some()
    }

    /// The items, once they have arrived.
    pub(crate) fn take(self) -> Result<Vec<T>> {
        let failed = |cause: &dyn std::fmt::Display| Error::Device(format!("cannot read from the device: {cause}"));
        let mapped = self.mapped.get().ok_or_else(|| failed(&"the copy has not run"))?;
        mapped.as_ref().map_err(|error| failed(error))?;
        let view = self.staging.get_mapped_range(..).map_err(|error| failed(&error))?;
        Ok(bytemuck::pod_collect_to_vec(&view[..self.count * size_of::<T>()]))
    }

    /// Blocks until the items are here. The copy must have been submitted.
    pub(crate) fn wait(self, gpu: &Gpu) -> Result<Vec<T>> {
        // A loop, since another thread's poll may hold our callback after the device is idle.
        while !self.has_arrived() {
            gpu.wait()?;
        }
        self.take()
    }
}

impl Gpu {
    /// The first `count` items of `buffer`, after everything submitted so far. Blocks.
    pub(crate) fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>> {
        self.submit(|recorder| Ok(Readback::start(self, recorder, buffer.raw(), count)))?.wait(self)
    }
}
