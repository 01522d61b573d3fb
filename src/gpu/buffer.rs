//! Creates and fills device buffers, and tracks the memory that they use.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::{Element, Gpu, Recorder, lock};
use crate::{Error, Result};

/// The minimum size of a buffer. WebGPU has no empty bindings, and a binding must hold at least one array element.
const MIN_SIZE: u64 = 64;
const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::UNIFORM).union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// A buffer that a kernel can bind. Clones share the memory.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    raw: wgpu::Buffer,
    binding_size: u64,
    /// The [signature](super::layout) of the structs that it holds, if the host filled it with structs.
    pub(super) signature: Option<&'static str>,
    _allocation: Option<Arc<Allocation>>,
}

/// Tracks the buffers of one device.
#[derive(Debug, Default)]
pub(super) struct BufferTracker {
    /// The total size of the buffers that are in use.
    pub(super) bytes: AtomicU64,
    /// Buffers that have been dropped, but that unsubmitted commands may still use. A browser only frees a buffer
    /// when it is destroyed or garbage collected, so there they are collected here and destroyed after the next
    /// submission. In native code this is `None`, because dropping a buffer frees it.
    retired: Option<Mutex<Vec<wgpu::Buffer>>>,
    /// How many recorders have commands that are not yet submitted.
    recorders: AtomicU32,
}

impl BufferTracker {
    /// A tracker for a device on which all work goes through [`Gpu::submit`]. Only then is it known when a buffer can
    /// be destroyed.
    pub(super) fn for_owned_device() -> Self {
        Self { retired: cfg!(target_family = "wasm").then(Mutex::default), ..Self::default() }
    }

    pub(super) fn retire(&self, buffer: &wgpu::Buffer) {
        if let Some(retired) = &self.retired {
            lock(retired).push(buffer.clone());
        }
    }

    /// Runs `record_and_submit`, and then destroys the retired buffers, unless another recording is still open.
    pub(super) fn while_recording<T>(&self, record_and_submit: impl FnOnce() -> T) -> T {
        self.recorders.fetch_add(1, Ordering::Relaxed);
        let result = record_and_submit();
        let is_last_recorder = self.recorders.fetch_sub(1, Ordering::Relaxed) == 1;
        if let Some(retired) = self.retired.as_ref().filter(|_| is_last_recorder) {
            lock(retired).drain(..).for_each(|buffer| buffer.destroy());
        }
        result
    }
}

/// Counts a buffer's bytes in [`Gpu::memory`] for as long as it lives.
#[derive(Debug)]
struct Allocation {
    tracker: Arc<BufferTracker>,
    buffer: wgpu::Buffer,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.tracker.bytes.fetch_sub(self.buffer.size(), Ordering::Relaxed);
        self.tracker.retire(&self.buffer);
    }
}

impl Buffer {
    /// Wraps the first `bytes` of a caller's storage buffer. `name` identifies it in errors.
    pub(crate) fn borrowed(raw: &wgpu::Buffer, bytes: u64, name: &str) -> Result<Self> {
        let binding_size = bytes.max(4);
        if !raw.usage().contains(BufferUsages::STORAGE) {
            return Err(Error::input(name, "the buffer lacks the STORAGE usage"));
        }
        if raw.size() < binding_size {
            return Err(Error::input(
                name,
                format!("the buffer has {} bytes, and {binding_size} are needed", raw.size()),
            ));
        }
        Ok(Self { raw: raw.clone(), binding_size, signature: None, _allocation: None })
    }

    /// Marks the buffer as holding structs with this [signature](super::layout).
    pub(crate) fn with_signature(self, signature: Option<&'static str>) -> Self {
        Self { signature, ..self }
    }

    pub(crate) fn raw(&self) -> &wgpu::Buffer {
        &self.raw
    }

    pub(crate) fn binding(&self) -> wgpu::BindingResource<'_> {
        let size = wgpu::BufferSize::new(self.binding_size);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.raw, offset: 0, size })
    }
}

impl Gpu {
    /// Creates a buffer that is filled with zeros.
    pub(crate) fn buffer(&self, label: &str, bytes: u64) -> Buffer {
        let size = bytes.max(MIN_SIZE);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage: USAGE, mapped_at_creation: false };
        self.track(self.device().create_buffer(&descriptor))
    }

    /// Creates a buffer that starts with `items`.
    pub(crate) fn buffer_of<T: Element>(&self, label: &str, items: &[T]) -> Buffer {
        let contents = &*T::encode(items);
        // A uniform's size is a multiple of 16 bytes.
        let size = (contents.len() as u64).next_multiple_of(16).max(MIN_SIZE);
        self.track(self.create_filled(label, contents, size, USAGE)).with_signature(T::signature())
    }

    /// Like [`buffer_of`](Self::buffer_of), for items that are not in memory yet. It saves a copy of them all.
    pub(crate) fn buffer_from<T: bytemuck::Pod>(&self, label: &str, items: impl ExactSizeIterator<Item = T>) -> Buffer {
        let size = ((items.len() * size_of::<T>()) as u64).next_multiple_of(16).max(MIN_SIZE);
        self.track(self.create_written(label, size, USAGE, |view| {
            for (index, item) in items.enumerate() {
                view.slice(index * size_of::<T>()..(index + 1) * size_of::<T>())
                    .copy_from_slice(bytemuck::bytes_of(&item));
            }
        }))
    }

    /// Creates a buffer that holds one struct.
    pub(crate) fn shared<T: Element>(&self, value: T) -> Buffer {
        self.buffer_of(std::any::type_name::<T>(), &[value])
    }

    /// Records a write to the start of `buffer`, which happens in order with the other recorded commands.
    /// `Queue::write_buffer` would take effect before all of them.
    pub(crate) fn upload<T: Element>(&self, recorder: &mut Recorder<'_>, buffer: &Buffer, items: &[T]) {
        let contents = &*T::encode(items);
        if !contents.is_empty() {
            let usage = BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE;
            let staging = self.create_filled("upload", contents, contents.len() as u64, usage);
            recorder.commands().copy_buffer_to_buffer(&staging, 0, &buffer.raw, 0, contents.len() as u64);
            self.0.buffers.retire(&staging);
        }
    }

    fn create_filled(&self, label: &str, contents: &[u8], size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.create_written(label, size, usage, |view| view.slice(..contents.len()).copy_from_slice(contents))
    }

    /// Creates a buffer whose contents `write` sets. Unlike `create_buffer_init`, this does not panic if the device is
    /// lost or out of memory. The next poll reports those errors.
    fn create_written(
        &self,
        label: &str,
        size: u64,
        usage: BufferUsages,
        write: impl FnOnce(&mut wgpu::BufferViewMut),
    ) -> wgpu::Buffer {
        let raw = self.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: true,
        });
        if let Ok(mut view) = raw.get_mapped_range_mut(..) {
            write(&mut view);
        }
        raw.unmap();
        raw
    }

    fn track(&self, raw: wgpu::Buffer) -> Buffer {
        let bytes = raw.size();
        self.0.buffers.bytes.fetch_add(bytes, Ordering::Relaxed);
        let allocation = Allocation { tracker: self.0.buffers.clone(), buffer: raw.clone() };
        Buffer { raw, binding_size: bytes, signature: None, _allocation: Some(Arc::new(allocation)) }
    }
}
