//! The device, and the plumbing that every pass shares: buffers, kernels, readback and timestamps.
//!
//! Nothing here knows about particles.

mod adapter;
mod buffer;
mod compile;
#[cfg(feature = "cli")]
mod dry;
mod kernel;
mod profiler;
mod readback;
mod recorder;
mod shader;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

pub(crate) use adapter::{FastPaths, NO_ADAPTER, choose_adapter, instance, largest_binding};
pub(crate) use buffer::{Buffer, Shared, shared_struct};
#[cfg(feature = "cli")]
pub(crate) use dry::AdapterKind;
pub(crate) use kernel::{Bindings, Dispatch};
pub use profiler::{Profiler, Span};
pub(crate) use readback::Readback;
pub use recorder::Recorder;
pub(crate) use shader::{Shader, Source, Terms, wgsl};

use crate::{Error, Result};

/// A wgpu device and its queue, with the kernels compiled for it. Clones share all three.
#[derive(Clone, Debug)]
pub struct Gpu(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    device: wgpu::Device,
    queue: wgpu::Queue,
    info: wgpu::AdapterInfo,
    limits: wgpu::Limits,
    fast_paths: FastPaths,
    kernels: Mutex<HashMap<(Shader, &'static str), Arc<kernel::Kernel>>>,
    memory: Arc<AtomicU64>,
    failure: Arc<Mutex<Option<String>>>,
    lost: Arc<AtomicBool>,
}

impl Gpu {
    /// Works on a device of the caller's. WebGPU's default limits are enough for a million
    /// particles, and no feature is needed; `TIMESTAMP_QUERY` lets a [`Profiler`] work.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let info = device.adapter_info();
        Self::described(device, queue, info, FastPaths::default())
    }

    fn described(device: wgpu::Device, queue: wgpu::Queue, info: wgpu::AdapterInfo, fast_paths: FastPaths) -> Self {
        Self(Arc::new(Inner {
            fast_paths,
            info,
            limits: device.limits(),
            device,
            queue,
            kernels: Mutex::default(),
            memory: Arc::default(),
            failure: Arc::default(),
            lost: Arc::default(),
        }))
    }

    /// Opens the fastest adapter with all of its limits, and waits for it. A software adapter is
    /// taken when there is no other. `WGPU_ADAPTER_NAME` and `WGPU_BACKEND` narrow the choice.
    pub fn open() -> Result<Self> {
        Self::open_with(true)
    }

    /// Without `fast_paths`, only plain WebGPU kernels run.
    pub(crate) fn open_with(fast_paths: bool) -> Result<Self> {
        pollster::block_on(async { Self::request(&choose_adapter(&instance(), None).await?, fast_paths).await })
    }

    /// Opens `adapter` with all of its limits. Device errors become [`Error::Device`], not panics.
    pub(crate) async fn request(adapter: &wgpu::Adapter, fast_paths: bool) -> Result<Self> {
        let fast_paths = if fast_paths { FastPaths::of(adapter) } else { FastPaths::default() };
        let mut descriptor = wgpu::DeviceDescriptor {
            label: Some("flockfield"),
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        adapter::ask_for(&mut descriptor, fast_paths);
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::Device(format!("cannot open {}: {error}", adapter.get_info().name)))?;
        let gpu = Self::described(device, queue, adapter.get_info(), fast_paths);
        let failure = gpu.0.failure.clone();
        gpu.device().on_uncaptured_error(Arc::new(move |error| {
            lock(&failure).get_or_insert(match error {
                wgpu::Error::OutOfMemory { .. } => "the device is out of memory".to_owned(),
                other => format!("the device refused a command: {other}"),
            });
        }));
        let (failure, lost) = (gpu.0.failure.clone(), gpu.0.lost.clone());
        gpu.device().set_device_lost_callback(move |_, message| {
            // It replaces any error before it, which was only a symptom.
            *lock(&failure) = Some(format!("the device was lost: {message}").trim_end_matches([':', ' ']).to_owned());
            lost.store(true, Ordering::Relaxed);
        });
        Ok(gpu)
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    /// The adapter's name.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// Whether the adapter runs on the CPU.
    pub fn is_software(&self) -> bool {
        self.0.info.device_type == wgpu::DeviceType::Cpu
    }

    /// How many pairs of particles one dispatch may look at and still end within about a second.
    pub(crate) fn most_pairs(&self) -> u64 {
        if self.0.info.device_type == wgpu::DeviceType::DiscreteGpu { 100_000_000_000 } else { 10_000_000_000 }
    }

    /// Bytes held by this crate's buffers on the device.
    pub fn memory(&self) -> u64 {
        self.0.memory.load(Ordering::Relaxed)
    }

    /// Whether networks run in f16 on cooperative matrices.
    pub(crate) fn has_matrix_units(&self) -> bool {
        self.0.fast_paths.matrix_units
    }

    /// Whether the sort ranks keys in subgroups.
    pub(crate) fn has_subgroups(&self) -> bool {
        self.0.fast_paths.subgroups
    }

    /// How many pipelines have been made.
    #[cfg(test)]
    pub(crate) fn pipelines(&self) -> usize {
        lock(&self.0.kernels).len()
    }

    pub(crate) fn limits(&self) -> &wgpu::Limits {
        &self.0.limits
    }

    /// Refuses `count` items of `bytes` each if one binding cannot hold them.
    pub(crate) fn check_fits(&self, count: u64, bytes: u64, items: &str) -> Result<()> {
        self.check_count(count, largest_binding(self.limits()) / bytes, items)
    }

    /// Refuses `count` items if that is more than `most`.
    pub(crate) fn check_count(&self, count: u64, most: u64, items: &str) -> Result<()> {
        if count <= most {
            return Ok(());
        }
        let [count, most] = [count, most].map(crate::words::grouped);
        Err(Error::Limit(format!("{count} {items} do not fit on {}: the most is {most}", self.name())))
    }

    /// Runs `allocate`, and gives an error if memory runs out. The device then goes on as before.
    pub(crate) fn guarded<T>(&self, allocate: impl FnOnce() -> Result<T>) -> Result<T> {
        // A browser answers too late.
        if cfg!(target_family = "wasm") {
            return allocate();
        }
        let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory]
            .map(|filter| self.device().push_error_scope(filter));
        let (made, [invalid, full]) = (allocate(), scopes);
        match (pollster::block_on(full.pop()), pollster::block_on(invalid.pop())) {
            (Some(_), _) => Err(Error::Limit(format!("{} has too little free memory for this", self.name()))),
            (_, Some(error)) => Err(Error::Device(format!("the device refused a command: {error}"))),
            _ => made,
        }
    }

    /// Records with `work` into a new encoder, and submits it. So it does if `work` fails, since what
    /// was recorded before that counts as done.
    pub fn submit<T>(&self, work: impl FnOnce(&mut Recorder<'_>) -> Result<T>) -> Result<T> {
        self.submit_timed(None, work).map(|(result, _)| result)
    }

    pub(crate) fn submit_timed<T>(
        &self,
        profiler: Option<&mut Profiler>,
        work: impl FnOnce(&mut Recorder<'_>) -> Result<T>,
    ) -> Result<(T, wgpu::SubmissionIndex)> {
        let mut encoder = self.device().create_command_encoder(&Default::default());
        let result = work(&mut Recorder::new(&mut encoder, profiler));
        let index = self.queue().submit([encoder.finish()]);
        result.map(|result| (result, index))
    }

    /// Blocks until everything submitted has run.
    pub fn wait(&self) -> Result<()> {
        self.poll(wgpu::PollType::wait_indefinitely())
    }

    /// Whether the device is gone for good, so that only a new one can go on.
    pub(crate) fn is_lost(&self) -> bool {
        // A loss is only reported by a poll, and an earlier error keeps `poll` from asking.
        let _ = self.ask(wgpu::PollType::wait_indefinitely());
        self.0.lost.load(Ordering::Relaxed)
    }

    /// Loses the device on purpose, if `FLOCKFIELD_LOSE_DEVICE` names a step that has now been
    /// reached. It lists steps with commas between them, and each counts once.
    pub(crate) fn drill(&self, steps_done: u64) {
        static DUE: LazyLock<Mutex<Vec<u64>>> = LazyLock::new(|| {
            let steps = std::env::var("FLOCKFIELD_LOSE_DEVICE").unwrap_or_default();
            Mutex::new(steps.split(',').filter_map(|step| step.trim().parse().ok()).collect())
        });
        if lock(&DUE).extract_if(.., |step| *step <= steps_done).count() > 0 {
            self.device().destroy();
        }
    }

    /// wgpu may panic if the device is lost during a poll.
    fn ask(&self, how: wgpu::PollType) -> Result<(), String> {
        let polled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.device().poll(how)));
        self.0.lost.fetch_or(polled.is_err(), Ordering::Relaxed);
        polled.map_err(|_| "it was lost".to_owned())?.map(drop).map_err(|error| error.to_string())
    }

    /// The one place where the device is polled, and where its failures surface.
    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        let failure = || lock(&self.0.failure).clone().map_or(Ok(()), |cause| Err(Error::Device(cause)));
        failure()?;
        let polled = self.ask(how).map_err(|cause| Error::Device(format!("the device did not answer: {cause}")));
        failure().and(polled)
    }
}

/// Locks state that stays valid whatever a panicking holder was doing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
