//! Opens a device, records work for it, and reads results back.
//!
//! Nothing here knows about particles.
#![cfg_attr(
    target_family = "wasm",
    expect(clippy::arc_with_non_send_sync, reason = "these types cross threads in native code, but not in a browser")
)]

mod adapter;
mod buffer;
mod compile;
mod health;
mod inspect;
mod kernel;
pub(crate) mod layout;
#[cfg(feature = "shaders")]
mod noop;
mod pass_counter;
mod pending;
mod profiler;
mod readback;
mod recorder;
mod shader;
#[cfg(test)]
mod tests;
mod watchdog;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use adapter::MatrixUnits;
pub use adapter::{FastPaths, adapter_name, choose_adapter, instance, max_binding_size};
pub(crate) use buffer::Buffer;
pub(crate) use inspect::{Definition, Inspection};
pub(crate) use kernel::{Bindings, Dispatch};
pub(crate) use layout::{Element, shared_struct};
#[cfg(feature = "shaders")]
pub(crate) use noop::AdapterKind;
pub use pending::Pending;
pub use profiler::{Profiler, Span};
pub(crate) use readback::Readback;
pub use recorder::Recorder;
pub(crate) use shader::{Shader, Source, UserContract, wgsl};
pub use watchdog::longest_slowed_submission;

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
    trains_on_cpu: bool,
    has_software_kernels: bool,
    kernels: Mutex<HashMap<(Shader, &'static str), Arc<kernel::Kernel>>>,
    /// The number of kernels whose compilation has started, and the number whose compilation has finished.
    compiles_started: AtomicU64,
    compiles_finished: AtomicU64,
    /// The `DispatchPart` uniform with `first_group` zero, which all dispatches share.
    first_part_uniform: OnceLock<Buffer>,
    /// The units of work that the adapter does per second, once [`watchdog`] has measured it.
    speed: OnceLock<f64>,
    /// The number of submissions so far. Holding this lock stops other threads from submitting.
    submissions: Mutex<u64>,
    buffers: Arc<buffer::BufferTracker>,
    health: Arc<health::Health>,
}

impl Inner {
    fn new(device: wgpu::Device, queue: wgpu::Queue, info: wgpu::AdapterInfo, fast_paths: FastPaths) -> Self {
        Self {
            fast_paths,
            trains_on_cpu: info.device_type == wgpu::DeviceType::Cpu,
            has_software_kernels: info.device_type == wgpu::DeviceType::Cpu,
            info: wgpu::AdapterInfo { name: adapter_name(&info), ..info },
            limits: device.limits(),
            device,
            queue,
            kernels: Mutex::default(),
            compiles_started: AtomicU64::new(0),
            compiles_finished: AtomicU64::new(0),
            first_part_uniform: OnceLock::new(),
            speed: OnceLock::new(),
            submissions: Mutex::default(),
            buffers: Arc::default(),
            health: Arc::default(),
        }
    }
}

impl Gpu {
    /// Uses the caller's device. WebGPU's default limits are enough for a million particles, and no features are
    /// required. A [`Profiler`] needs `TIMESTAMP_QUERY`.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let info = device.adapter_info();
        Self(Arc::new(Inner::new(device, queue, info, FastPaths::default())))
    }

    /// Like [`new`](Self::new), on a device that was requested with [`FastPaths::add_to_descriptor`].
    pub fn with_fast_paths(device: wgpu::Device, queue: wgpu::Queue, fast_paths: FastPaths) -> Result<Self> {
        fast_paths.check(&device)?;
        let info = device.adapter_info();
        Ok(Self(Arc::new(Inner::new(device, queue, info, fast_paths))))
    }

    /// Opens the fastest adapter with its full limits, and blocks until the device is ready. A software adapter is
    /// used if there is no other. `WGPU_ADAPTER_NAME` and `WGPU_BACKEND` restrict the choice.
    pub fn open() -> Result<Self> {
        Self::open_with(FastPaths::from_adapter)
    }

    /// Like [`open`](Self::open), but without fast paths, so that only plain WebGPU kernels run.
    pub fn open_portable() -> Result<Self> {
        Self::open_with(|_| FastPaths::default())
    }

    fn open_with(fast_paths: fn(&wgpu::Adapter) -> FastPaths) -> Result<Self> {
        let adapter = pollster::block_on(choose_adapter(&instance(), None))?;
        pollster::block_on(Self::request(&adapter, fast_paths(&adapter)))
    }

    /// Opens `adapter` with its full limits. Device errors are returned as [`Error::Device`] and do not panic.
    pub async fn request(adapter: &wgpu::Adapter, fast_paths: FastPaths) -> Result<Self> {
        let gpu = Self(Arc::new(Self::request_inner(adapter, fast_paths).await?));
        gpu.measure_speed().await?;
        Ok(gpu)
    }

    async fn request_inner(adapter: &wgpu::Adapter, fast_paths: FastPaths) -> Result<Inner> {
        let mut descriptor = wgpu::DeviceDescriptor {
            label: Some("flockfield"),
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        fast_paths.add_to_descriptor(&mut descriptor);
        let info = adapter.get_info();
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::Device(format!("cannot open {}: {error}", adapter_name(&info))))?;
        let inner = Inner {
            buffers: Arc::new(buffer::BufferTracker::for_owned_device()),
            ..Inner::new(device, queue, info, fast_paths)
        };
        inner.health.watch(&inner.device);
        Ok(inner)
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

    /// Whether networks are trained on the CPU, which is faster than a software adapter.
    pub(crate) fn trains_on_cpu(&self) -> bool {
        self.0.trains_on_cpu
    }

    /// Opens the default adapter. Even if it is a software adapter, it trains networks and has a GPU's neighbour loop.
    #[cfg(test)]
    pub(crate) fn open_as_hardware() -> Self {
        let adapter = pollster::block_on(choose_adapter(&instance(), None)).unwrap();
        let inner = pollster::block_on(Self::request_inner(&adapter, FastPaths::from_adapter(&adapter))).unwrap();
        Self(Arc::new(Inner { trains_on_cpu: false, has_software_kernels: false, ..inner }))
    }

    pub(crate) fn backend(&self) -> wgpu::Backend {
        self.0.info.backend
    }

    /// Whether shaders may be compiled by FXC, the old compiler that wgpu uses on DirectX 12 when DXC is missing. FXC
    /// does not support subgroups, so a device that uses them must have DXC.
    pub(crate) fn may_use_fxc(&self) -> bool {
        self.backend() == wgpu::Backend::Dx12 && !cfg!(feature = "static-dxc") && self.subgroup_sizes().is_none()
    }

    /// Whether the neighbour loop should have as few copies of `visit` as it can. FXC takes long to compile them, and
    /// Mesa's software driver runs the body of every loop at least once.
    pub(crate) fn wants_small_kernels(&self) -> bool {
        self.may_use_fxc() || self.0.has_software_kernels
    }

    /// Whether the backend can abort work without reporting an error. [`pass_counter`] detects that.
    fn may_abort_silently(&self) -> bool {
        self.backend() == wgpu::Backend::Metal
    }

    /// The number of particle pairs that one step may test before the run stops as too crowded. The limit does not
    /// depend on a timing, so a run stops at the same step every time.
    pub(crate) fn max_pairs(&self) -> u64 {
        if self.0.info.device_type == wgpu::DeviceType::DiscreteGpu { 100_000_000_000 } else { 10_000_000_000 }
    }

    /// Bytes held by this crate's buffers on the device.
    pub fn memory(&self) -> u64 {
        self.0.buffers.bytes.load(Ordering::Relaxed)
    }

    /// The fast paths that are in use.
    pub fn fast_paths(&self) -> FastPaths {
        self.0.fast_paths
    }

    /// Whether networks run in f16 on cooperative matrices.
    pub(crate) fn has_matrix_units(&self) -> bool {
        self.0.fast_paths.uses_f16()
    }

    /// The minimum and the maximum subgroup size, if the sort uses subgroups.
    pub(crate) fn subgroup_sizes(&self) -> Option<[u32; 2]> {
        self.0.fast_paths.subgroups
    }

    /// How many kernels have been compiled, or are being compiled.
    pub fn compiles(&self) -> u64 {
        self.0.compiles_started.load(Ordering::Relaxed)
    }

    /// Whether some thread is waiting for the shader compiler.
    pub fn is_compiling(&self) -> bool {
        self.0.compiles_finished.load(Ordering::Relaxed) < self.compiles()
    }

    /// How many pipelines have been made.
    #[cfg(test)]
    pub(crate) fn pipelines(&self) -> usize {
        lock(&self.0.kernels).len()
    }

    /// The device's limits.
    pub fn limits(&self) -> &wgpu::Limits {
        &self.0.limits
    }

    /// Returns an error if `count` items of `bytes` each do not fit in one binding. `items` names them in the error.
    pub(crate) fn check_fits(&self, count: u64, bytes: u64, items: &str) -> Result<()> {
        self.check_count(count, max_binding_size(self.limits()) / bytes, items)
    }

    /// Returns an error if `count` is more than `max`. `items` names what is counted in the error.
    pub(crate) fn check_count(&self, count: u64, max: u64, items: &str) -> Result<()> {
        if count <= max {
            return Ok(());
        }
        let count = crate::text::grouped(count);
        let max = crate::text::grouped(max);
        Err(Error::Limit(format!("{count} {items} do not fit on {}: the most is {max}", self.name())))
    }

    /// Runs `allocate`, and returns an error if the device runs out of memory. The device stays usable.
    pub(crate) fn try_allocate<T>(&self, allocate: impl FnOnce() -> Result<T>) -> Result<T> {
        // In a browser, error scopes resolve asynchronously, and this function cannot wait for them.
        if cfg!(target_family = "wasm") {
            return allocate();
        }
        let validation_scope = self.device().push_error_scope(wgpu::ErrorFilter::Validation);
        let memory_scope = self.device().push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let result = allocate();
        // Scopes must be popped in the reverse order of their pushes.
        let memory_error = pollster::block_on(memory_scope.pop());
        let validation_error = pollster::block_on(validation_scope.pop());
        match (memory_error, validation_error) {
            (Some(_), _) => Err(Error::Limit(format!("{} has too little free memory for this", self.name()))),
            (_, Some(error)) => Err(Error::Device(format!("the device refused a command: {error}"))),
            _ => result,
        }
    }

    /// Calls `work` to record into a new encoder, and submits the encoder. It is submitted even if `work` fails,
    /// because a simulation counts recorded steps as done.
    ///
    /// Work that could keep this adapter busy for over half a second is split into several submissions. The call then
    /// waits for all but the last few of them.
    pub fn submit<T>(&self, work: impl FnOnce(&mut Recorder<'_>) -> Result<T>) -> Result<T> {
        self.submit_timed(None, work)
    }

    /// Like [`submit`](Self::submit). With a `profiler`, each named pass is timed.
    pub fn submit_timed<T>(
        &self,
        profiler: Option<&mut Profiler>,
        work: impl FnOnce(&mut Recorder<'_>) -> Result<T>,
    ) -> Result<T> {
        self.submit_indexed(profiler, work).map(|(result, _)| result)
    }

    /// Like [`submit_timed`](Self::submit_timed), but also returns the index of the last submission, so that the
    /// caller can wait for it.
    pub(crate) fn submit_indexed<T>(
        &self,
        profiler: Option<&mut Profiler>,
        work: impl FnOnce(&mut Recorder<'_>) -> Result<T>,
    ) -> Result<(T, wgpu::SubmissionIndex)> {
        self.0.buffers.while_recording(|| {
            let mut encoder = self.device().create_command_encoder(&Default::default());
            let result = work(&mut Recorder::splitting(self, &mut encoder, profiler));
            let index = self.submit_bounded(encoder.finish());
            result.map(|result| (result, index))
        })
    }

    fn submit_commands(&self, commands: wgpu::CommandBuffer) -> wgpu::SubmissionIndex {
        let mut submissions = lock(&self.0.submissions);
        *submissions += 1;
        self.queue().submit([commands])
    }

    /// Runs `work` while other threads are blocked from submitting. wgpu refuses to configure a surface while another
    /// thread submits.
    pub fn without_other_submissions<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guard = lock(&self.0.submissions);
        work()
    }

    /// Blocks until everything submitted has run.
    pub fn wait(&self) -> Result<()> {
        self.poll(wgpu::PollType::wait_indefinitely())
    }

    /// Whether the device has been lost. If it has, work can only continue on a new device.
    pub fn is_lost(&self) -> bool {
        // Only a poll reports a loss. `Self::poll` cannot be used, because it returns early after any error.
        let _ = self.poll_catching_panics(wgpu::PollType::wait_indefinitely());
        self.0.health.is_lost()
    }

    /// Destroys the device if `steps_done` has reached a step listed in `FLOCKFIELD_LOSE_DEVICE`, to test a program's
    /// recovery. The variable is a comma-separated list of steps, and each step triggers once.
    pub fn simulate_loss(&self, steps_done: u64) {
        static PENDING_STEPS: LazyLock<Mutex<Vec<u64>>> = LazyLock::new(|| {
            let steps = std::env::var("FLOCKFIELD_LOSE_DEVICE").unwrap_or_default();
            Mutex::new(steps.split(',').filter_map(|step| step.trim().parse().ok()).collect())
        });
        if lock(&PENDING_STEPS).extract_if(.., |step| *step <= steps_done).count() > 0 {
            self.device().destroy();
        }
    }

    /// Polls the device. wgpu may panic if the device is lost during a poll, so a panic counts as a lost device.
    fn poll_catching_panics(&self, poll_type: wgpu::PollType) -> Result<(), String> {
        let polled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.device().poll(poll_type)));
        if polled.is_err() && !self.0.health.is_lost() {
            self.0.health.mark_lost("the device was lost".to_owned());
        }
        match polled {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("it was lost".to_owned()),
        }
    }

    /// Polls the device, so that [`Pending`] results can arrive, and reports any failure of the device.
    pub fn poll(&self, poll_type: wgpu::PollType) -> Result<()> {
        self.0.health.check()?;
        let polled = self
            .poll_catching_panics(poll_type)
            .map_err(|cause| Error::Device(format!("the device did not respond: {cause}")));
        // An error that a callback reported during the poll is more specific than the poll's own error.
        self.0.health.check().and(polled)
    }
}

/// Locks a mutex and ignores poisoning. Use it only for state that a panic cannot leave invalid.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
