//! The device, and the plumbing that every pass shares: buffers, kernels, readback and timestamps.
//!
//! Nothing here knows about particles.

mod adapter;
mod buffer;
mod compile;
#[cfg(feature = "cli")]
mod dry;
mod health;
mod kernel;
pub(crate) mod layout;
mod pending;
mod profiler;
mod readback;
mod recorder;
mod shader;
mod tally;
#[cfg(test)]
mod tests;
mod watchdog;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use adapter::{FastPaths, NO_ADAPTER, cannot_present, choose_adapter, instance, largest_binding, name_of};
pub(crate) use buffer::Buffer;
#[cfg(feature = "cli")]
pub(crate) use dry::AdapterKind;
pub(crate) use kernel::{Bindings, Dispatch};
pub(crate) use layout::{Element, shared_struct};
pub use pending::Pending;
pub use profiler::{Profiler, Span};
pub(crate) use readback::Readback;
pub use recorder::Recorder;
pub(crate) use shader::{Shader, Source, UserContract, wgsl};
pub(crate) use watchdog::longest_slowed_submission;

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
    /// How many kernels have been handed to the compiler, and how many it is done with.
    compiles_begun: AtomicU64,
    compiles_ended: AtomicU64,
    /// The prelude's uniform, for a dispatch that starts at its first workgroup.
    first_part: OnceLock<Buffer>,
    /// The work that the adapter does in a second, once that is measured.
    speed: OnceLock<f64>,
    /// How many submissions have been made. Holding it keeps other threads from making one.
    submissions: Mutex<u64>,
    ledger: Arc<buffer::Ledger>,
    health: Arc<health::Health>,
}

impl Inner {
    fn new(device: wgpu::Device, queue: wgpu::Queue, info: wgpu::AdapterInfo, fast_paths: FastPaths) -> Self {
        Self {
            fast_paths,
            info: wgpu::AdapterInfo { name: name_of(&info), ..info },
            limits: device.limits(),
            device,
            queue,
            kernels: Mutex::default(),
            compiles_begun: AtomicU64::new(0),
            compiles_ended: AtomicU64::new(0),
            first_part: OnceLock::new(),
            speed: OnceLock::new(),
            submissions: Mutex::default(),
            ledger: Arc::default(),
            health: Arc::default(),
        }
    }
}

impl Gpu {
    /// Works on a device of the caller's. WebGPU's default limits are enough for a million
    /// particles, and no feature is needed; `TIMESTAMP_QUERY` lets a [`Profiler`] work.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let info = device.adapter_info();
        Self(Arc::new(Inner::new(device, queue, info, FastPaths::default())))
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
        adapter::ask_for(&mut descriptor, fast_paths);
        let info = adapter.get_info();
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::Device(format!("cannot open {}: {error}", name_of(&info))))?;
        let inner =
            Inner { ledger: Arc::new(buffer::Ledger::of_own_device()), ..Inner::new(device, queue, info, fast_paths) };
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

    pub(crate) fn backend(&self) -> wgpu::Backend {
        self.0.info.backend
    }

    /// Whether shaders may go through FXC, the old compiler that wgpu takes on DirectX 12 when it has no
    /// DXC. FXC has no subgroups, so a device that uses them is on DXC.
    pub(crate) fn may_use_fxc(&self) -> bool {
        self.backend() == wgpu::Backend::Dx12 && !cfg!(feature = "static-dxc") && self.subgroup_sizes().is_none()
    }

    /// Whether work can fail with no error, which [`tally`] then has to find.
    fn hides_aborts(&self) -> bool {
        self.backend() == wgpu::Backend::Metal
    }

    /// How many pairs of particles a step may look at before the run counts as collapsed. It does not
    /// follow from a timing, so a run stops at the same step every time.
    pub(crate) fn max_pairs(&self) -> u64 {
        if self.0.info.device_type == wgpu::DeviceType::DiscreteGpu { 100_000_000_000 } else { 10_000_000_000 }
    }

    /// Bytes held by this crate's buffers on the device.
    pub fn memory(&self) -> u64 {
        self.0.ledger.bytes.load(Ordering::Relaxed)
    }

    /// Whether networks run in f16 on cooperative matrices.
    pub(crate) fn has_matrix_units(&self) -> bool {
        self.0.fast_paths.matrix_units
    }

    /// The fewest and the most lanes in a subgroup, if the sort ranks keys in subgroups.
    pub(crate) fn subgroup_sizes(&self) -> Option<[u32; 2]> {
        self.0.fast_paths.subgroups
    }

    /// How many kernels have been compiled, or are being compiled.
    pub(crate) fn compiles(&self) -> u64 {
        self.0.compiles_begun.load(Ordering::Relaxed)
    }

    /// Whether some thread is waiting for the shader compiler.
    pub(crate) fn is_compiling(&self) -> bool {
        self.0.compiles_ended.load(Ordering::Relaxed) < self.compiles()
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
        let [count, most] = [count, most].map(crate::text::grouped);
        Err(Error::Limit(format!("{count} {items} do not fit on {}: the most is {most}", self.name())))
    }

    /// Runs `allocate`, and gives an error if memory runs out. The device then goes on as before.
    pub(crate) fn try_allocate<T>(&self, allocate: impl FnOnce() -> Result<T>) -> Result<T> {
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
    ///
    /// Work that could keep this adapter busy for over half a second goes in several submissions,
    /// and the call then waits for all but the last few of them.
    pub fn submit<T>(&self, work: impl FnOnce(&mut Recorder<'_>) -> Result<T>) -> Result<T> {
        self.submit_timed(None, work).map(|(result, _)| result)
    }

    pub(crate) fn submit_timed<T>(
        &self,
        profiler: Option<&mut Profiler>,
        work: impl FnOnce(&mut Recorder<'_>) -> Result<T>,
    ) -> Result<(T, wgpu::SubmissionIndex)> {
        self.0.ledger.while_recording(|| {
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

    /// Keeps other threads from submitting during `work`. wgpu refuses to configure a surface if one does.
    pub(crate) fn without_other_submissions<T>(&self, work: impl FnOnce() -> T) -> T {
        let _held = lock(&self.0.submissions);
        work()
    }

    /// Blocks until everything submitted has run.
    pub fn wait(&self) -> Result<()> {
        self.poll(wgpu::PollType::wait_indefinitely())
    }

    /// Whether the device is gone for good, so that only a new one can go on.
    pub(crate) fn is_lost(&self) -> bool {
        // A loss is only reported by a poll, and an earlier error keeps `poll` from asking.
        let _ = self.ask(wgpu::PollType::wait_indefinitely());
        self.0.health.is_lost()
    }

    /// Loses the device on purpose, if `FLOCKFIELD_LOSE_DEVICE` names a step that has now been
    /// reached. It lists steps with commas between them, and each counts once.
    pub(crate) fn simulate_loss(&self, steps_done: u64) {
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
        if polled.is_err() && !self.0.health.is_lost() {
            self.0.health.lose("the device was lost".to_owned());
        }
        polled.map_err(|_| "it was lost".to_owned())?.map(drop).map_err(|error| error.to_string())
    }

    /// The one place where the device is polled, and where its failures surface.
    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        self.0.health.check()?;
        let polled = self.ask(how).map_err(|cause| Error::Device(format!("the device did not answer: {cause}")));
        self.0.health.check().and(polled)
    }
}

/// Locks state that stays valid whatever a panicking holder was doing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
