//! The device, and the plumbing that every pass shares: buffers, kernels, readback and timestamps.
//!
//! Nothing here knows about particles.

mod buffer;
mod kernel;
mod profiler;
mod readback;
mod recorder;
mod shader;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use buffer::{Buffer, Shared, shared_struct};
pub(crate) use kernel::{Bindings, Dispatch};
pub use profiler::{Profiler, Span};
pub(crate) use readback::Readback;
pub use recorder::Recorder;
pub(crate) use shader::{Shader, Source, wgsl};

use crate::{Error, Result};

pub(crate) const NO_ADAPTER: &str = "no Vulkan, Metal or DirectX 12 adapter was found. Install your GPU's driver, \
    or Mesa's software one (Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1)";

const MATRIX_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F16.union(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// A wgpu device and its queue, with the kernels compiled for it. Clones share all three.
#[derive(Clone, Debug)]
pub struct Gpu(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    device: wgpu::Device,
    queue: wgpu::Queue,
    info: wgpu::AdapterInfo,
    limits: wgpu::Limits,
    has_matrix_units: bool,
    kernels: Mutex<HashMap<(Shader, &'static str), Arc<kernel::Kernel>>>,
    memory: Arc<AtomicU64>,
    failure: Arc<Mutex<Option<String>>>,
}

impl Gpu {
    /// Works on a device of the caller's. WebGPU's default limits are enough for a million
    /// particles, and no feature is needed; `TIMESTAMP_QUERY` lets a [`Profiler`] work.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self::with_fast_paths(device, queue, false)
    }

    fn with_fast_paths(device: wgpu::Device, queue: wgpu::Queue, has_matrix_units: bool) -> Self {
        Self(Arc::new(Inner {
            has_matrix_units,
            info: device.adapter_info(),
            limits: device.limits(),
            device,
            queue,
            kernels: Mutex::default(),
            memory: Arc::default(),
            failure: Arc::default(),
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
        let matrix_units = fast_paths && has_matrix_units(adapter);
        let mut descriptor = wgpu::DeviceDescriptor {
            label: Some("flockfield"),
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        if matrix_units {
            descriptor.required_features |= MATRIX_FEATURES;
            // SAFETY: wgpu does not yet check cooperative matrices. Only `wgsl/nn/cooperative.wgsl` uses
            // them, at a size that the adapter lists, and tests hold it to the plain kernel.
            #[allow(unsafe_code)]
            let consent = unsafe { wgpu::ExperimentalFeatures::enabled() };
            descriptor.experimental_features = consent;
        }
        let (device, queue) = adapter
            .request_device(&descriptor)
            .await
            .map_err(|error| Error::Device(format!("cannot open {}: {error}", adapter.get_info().name)))?;
        let gpu = Self::with_fast_paths(device, queue, matrix_units);
        let failure = gpu.0.failure.clone();
        gpu.device().on_uncaptured_error(Arc::new(move |error| {
            lock(&failure).get_or_insert(match error {
                wgpu::Error::OutOfMemory { .. } => "the device is out of memory".to_owned(),
                other => format!("the device refused a command: {other}"),
            });
        }));
        let failure = gpu.0.failure.clone();
        gpu.device().set_device_lost_callback(move |_, message| {
            lock(&failure).get_or_insert(format!("the device was lost: {message}"));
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

    /// Bytes held by this crate's buffers on the device.
    pub fn memory(&self) -> u64 {
        self.0.memory.load(Ordering::Relaxed)
    }

    /// Whether networks run in f16 on cooperative matrices.
    pub(crate) fn has_matrix_units(&self) -> bool {
        self.0.has_matrix_units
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

    /// Records with `work` into a new encoder, and submits it if `work` succeeds.
    pub fn submit<T>(&self, work: impl FnOnce(&mut Recorder<'_>) -> Result<T>) -> Result<T> {
        self.submit_timed(None, work).map(|(result, _)| result)
    }

    pub(crate) fn submit_timed<T>(
        &self,
        profiler: Option<&mut Profiler>,
        work: impl FnOnce(&mut Recorder<'_>) -> Result<T>,
    ) -> Result<(T, wgpu::SubmissionIndex)> {
        let mut encoder = self.device().create_command_encoder(&Default::default());
        let result = work(&mut Recorder::new(&mut encoder, profiler))?;
        Ok((result, self.queue().submit([encoder.finish()])))
    }

    /// Blocks until everything submitted has run.
    pub fn wait(&self) -> Result<()> {
        self.poll(wgpu::PollType::wait_indefinitely())
    }

    /// The one place where the device is polled, and where its failures surface.
    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        let failure = || lock(&self.0.failure).clone().map_or(Ok(()), |cause| Err(Error::Device(cause)));
        failure()?;
        self.device().poll(how).map_err(|error| Error::Device(format!("the device did not answer: {error}")))?;
        failure()
    }
}

/// Whether the adapter multiplies 16x16 matrices of f16 in subgroups of 32, with room for our tiles.
pub(crate) fn has_matrix_units(adapter: &wgpu::Adapter) -> bool {
    let (info, half) = (adapter.get_info(), wgpu::CooperativeScalarType::F16);
    let suits = |shape: &wgpu::CooperativeMatrixProperties| {
        [shape.m_size, shape.n_size, shape.k_size] == [16; 3] && [shape.ab_type, shape.cr_type] == [half; 2]
    };
    adapter.features().contains(MATRIX_FEATURES)
        && [info.subgroup_min_size, info.subgroup_max_size] == [32; 2]
        && adapter.limits().max_compute_workgroup_storage_size >= 32 << 10
        && adapter.cooperative_matrix_properties().iter().any(suits)
}

/// The most bytes that a shader can see of one buffer.
pub(crate) fn largest_binding(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
}

/// An instance of the backends that `WGPU_BACKEND` allows.
pub(crate) fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
}

/// The fastest adapter that can run compute shaders, and draw on `surface` if there is one.
pub(crate) async fn choose_adapter(
    instance: &wgpu::Instance,
    surface: Option<&wgpu::Surface<'_>>,
) -> Result<wgpu::Adapter> {
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default();
    let usable = |adapter: &wgpu::Adapter| {
        adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase())
            && surface.is_none_or(|surface| adapter.is_surface_supported(surface))
    };
    let slowness = |adapter: &wgpu::Adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::Cpu => 3,
        _ => 2,
    };
    let adapters = instance.enumerate_adapters(wgpu::Backends::PRIMARY).await;
    adapters.into_iter().filter(usable).min_by_key(slowness).ok_or_else(|| {
        Error::Device(if wanted.is_empty() {
            NO_ADAPTER.to_owned()
        } else {
            format!("no adapter's name contains WGPU_ADAPTER_NAME, `{wanted}`; `flockfield info` lists them")
        })
    })
}

/// Locks state that stays valid whatever a panicking holder was doing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
