//! Device buffers.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::{Element, Gpu, Recorder, lock};
use crate::{Error, Result};

/// WebGPU has no empty bindings, and a binding must hold one element of its array.
const SMALLEST: u64 = 64;
const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::UNIFORM).union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// A buffer that a kernel can bind. Clones share the memory.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    raw: wgpu::Buffer,
    bound: u64,
    /// The [signature](super::layout) of the structs that it holds, if the host filled it with structs.
    pub(super) signature: Option<&'static str>,
    _account: Option<Arc<Account>>,
}

/// The buffers of one device.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// Of those that are in use.
    pub(super) bytes: AtomicU64,
    /// Those that are no longer in use, but that commands not yet submitted may name. A browser frees
    /// a buffer only when it is destroyed or collected as garbage, so there they are listed and then
    /// destroyed. Elsewhere there is no list, since dropping one frees it.
    retired: Option<Mutex<Vec<wgpu::Buffer>>>,
    /// How many recorders have commands that are not yet submitted.
    recorders: AtomicU32,
}

impl Ledger {
    /// For a device on which all work goes through [`Gpu::submit`].
    pub(super) fn of_own_device() -> Self {
        Self { retired: cfg!(target_family = "wasm").then(Mutex::default), ..Self::default() }
    }

    pub(super) fn retire(&self, buffer: &wgpu::Buffer) {
        if let Some(retired) = &self.retired {
            lock(retired).push(buffer.clone());
        }
    }

    /// Runs `record_and_submit`, and then destroys the retired buffers, unless it is inside another.
    pub(super) fn while_recording<T>(&self, record_and_submit: impl FnOnce() -> T) -> T {
        self.recorders.fetch_add(1, Ordering::Relaxed);
        let result = record_and_submit();
        let was_the_last = self.recorders.fetch_sub(1, Ordering::Relaxed) == 1;
        if let Some(retired) = self.retired.as_ref().filter(|_| was_the_last) {
            lock(retired).drain(..).for_each(|buffer| buffer.destroy());
        }
        result
    }
}

/// Counts a buffer's bytes in [`Gpu::memory`] for as long as it lives.
#[derive(Debug)]
struct Account {
    ledger: Arc<Ledger>,
    buffer: wgpu::Buffer,
}

impl Drop for Account {
    fn drop(&mut self) {
        self.ledger.bytes.fetch_sub(self.buffer.size(), Ordering::Relaxed);
        self.ledger.retire(&self.buffer);
    }
}

impl Buffer {
    /// The first `bytes` of a caller's storage buffer, which errors call `name`.
    pub(crate) fn borrowed(raw: &wgpu::Buffer, bytes: u64, name: &str) -> Result<Self> {
        let bound = bytes.max(4);
        if !raw.usage().contains(BufferUsages::STORAGE) {
            return Err(Error::input(name, "the buffer lacks the STORAGE usage"));
        }
        if raw.size() < bound {
            return Err(Error::input(name, format!("the buffer has {} bytes, and {bound} are needed", raw.size())));
        }
        Ok(Self { raw: raw.clone(), bound, signature: None, _account: None })
    }

    /// Says that it holds structs with this [signature](super::layout).
    pub(crate) fn with_signature(self, signature: Option<&'static str>) -> Self {
        Self { signature, ..self }
    }

    pub(crate) fn raw(&self) -> &wgpu::Buffer {
        &self.raw
    }

    pub(crate) fn binding(&self) -> wgpu::BindingResource<'_> {
        let size = wgpu::BufferSize::new(self.bound);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.raw, offset: 0, size })
    }
}

impl Gpu {
    /// A buffer of zeros.
    pub(crate) fn buffer(&self, label: &str, bytes: u64) -> Buffer {
        let size = bytes.max(SMALLEST);
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage: USAGE, mapped_at_creation: false };
        self.account_for(self.device().create_buffer(&descriptor))
    }

    /// A buffer that starts with `items`.
    pub(crate) fn buffer_of<T: Element>(&self, label: &str, items: &[T]) -> Buffer {
        let contents = &*T::encode(items);
        // A uniform's size is a multiple of 16 bytes.
        let size = (contents.len() as u64).next_multiple_of(16).max(SMALLEST);
        self.account_for(self.filled(label, contents, size, USAGE)).with_signature(T::signature())
    }

    /// A buffer that holds one struct.
    pub(crate) fn shared<T: Element>(&self, value: T) -> Buffer {
        self.buffer_of(std::any::type_name::<T>(), &[value])
    }

    /// Overwrites the start of `buffer`, in order with the commands recorded around this one.
    /// (`Queue::write_buffer` would land before all of them.)
    pub(crate) fn upload<T: Element>(&self, recorder: &mut Recorder<'_>, buffer: &Buffer, items: &[T]) {
        let contents = &*T::encode(items);
        if !contents.is_empty() {
            let usage = BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE;
            let staging = self.filled("upload", contents, contents.len() as u64, usage);
            recorder.commands().copy_buffer_to_buffer(&staging, 0, &buffer.raw, 0, contents.len() as u64);
            self.0.ledger.retire(&staging);
        }
    }

    /// Unlike `create_buffer_init`, it does not panic on a lost device or a full one. The next poll
    /// reports those.
    fn filled(&self, label: &str, contents: &[u8], size: u64, usage: BufferUsages) -> wgpu::Buffer {
        let raw = self.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: true,
        });
        if let Ok(mut view) = raw.get_mapped_range_mut(..) {
            view.slice(..contents.len()).copy_from_slice(contents);
        }
        raw.unmap();
        raw
    }

    fn account_for(&self, raw: wgpu::Buffer) -> Buffer {
        let bytes = raw.size();
        self.0.ledger.bytes.fetch_add(bytes, Ordering::Relaxed);
        let account = Account { ledger: self.0.ledger.clone(), buffer: raw.clone() };
        Buffer { raw, bound: bytes, signature: None, _account: Some(Arc::new(account)) }
    }
}
