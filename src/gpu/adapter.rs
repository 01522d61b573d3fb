//! Chooses an adapter, and finds what it can do beyond plain WebGPU.

use crate::{Error, Result};

const NO_ADAPTER: &str = "no Vulkan, Metal or DirectX 12 adapter was found. Install your GPU's driver, \
    or Mesa's software one (Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1)";
/// The workgroup memory that the fast kernels need, which is twice WebGPU's default.
const MIN_WORKGROUP_BYTES: u32 = 32 << 10;
const MATRIX_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F16.union(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// The faster kernels that an adapter can run, beyond plain WebGPU. The default has none.
///
/// ```no_run
/// # async fn open(adapter: wgpu::Adapter) -> Result<(), Box<dyn std::error::Error>> {
/// use flockfield::gpu::{FastPaths, Gpu};
///
/// let fast_paths = FastPaths::from_adapter(&adapter);
/// let mut descriptor = wgpu::DeviceDescriptor::default();
/// fast_paths.add_to_descriptor(&mut descriptor);
/// let (device, queue) = adapter.request_device(&descriptor).await?;
/// let gpu = Gpu::with_fast_paths(device, queue, fast_paths)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastPaths {
    /// The minimum and the maximum subgroup size, if kernels use subgroups.
    pub(crate) subgroups: Option<[u32; 2]>,
    /// The cooperative matrices that networks use, if any.
    pub(crate) matrix_units: Option<MatrixUnits>,
}

/// The square matrices of f16 that a subgroup can multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MatrixUnits {
    /// The number of rows and columns, which is 16 or 8.
    pub(crate) tile: usize,
    /// The size of a subgroup.
    pub(crate) lanes: usize,
}

impl MatrixUnits {
    /// The kernel's workgroup is one subgroup, so an adapter whose subgroups vary in size cannot run it. That includes
    /// Metal, where naga also needs pointers to scalars.
    pub(crate) fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        let info = adapter.get_info();
        let lanes = info.subgroup_max_size as usize;
        let has_one_size = info.subgroup_min_size == info.subgroup_max_size && info.backend == wgpu::Backend::Vulkan;
        let shapes = adapter.cooperative_matrix_properties();
        let is_offered = |&tile: &usize| {
            shapes.iter().any(|shape| {
                [shape.m_size, shape.n_size, shape.k_size] == [tile as u32; 3]
                    && [shape.ab_type, shape.cr_type] == [wgpu::CooperativeScalarType::F16; 2]
            })
        };
        // With more lanes, the samples of the widest network would not fit in workgroup memory.
        let tile = [16, 8].into_iter().find(is_offered).filter(|&tile| (tile..=32).contains(&lanes))?;
        (has_one_size && adapter.features().contains(MATRIX_FEATURES)).then_some(Self { tile, lanes })
    }
}

impl FastPaths {
    /// Every fast path that `adapter` supports.
    pub fn from_adapter(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let has_subgroups = !cfg!(target_family = "wasm")
            && adapter.features().contains(wgpu::Features::SUBGROUP)
            // On a CPU, subgroups are so narrow that the plain kernels are faster.
            && info.device_type != wgpu::DeviceType::Cpu
            && adapter.limits().max_compute_workgroup_storage_size >= MIN_WORKGROUP_BYTES;
        let subgroups = has_subgroups.then_some([info.subgroup_min_size, info.subgroup_max_size]);
        Self { subgroups, matrix_units: MatrixUnits::of(adapter).filter(|_| has_subgroups) }
    }

    /// A short description of each fast path that is turned on.
    pub fn names(self) -> Vec<&'static str> {
        let all = [
            (self.subgroups.is_some(), "the sort in subgroups"),
            (self.uses_f16(), "fields in f16 on cooperative matrices"),
        ];
        all.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect()
    }

    /// Whether neural fields run in `f16`, which is faster but less precise.
    pub fn uses_f16(self) -> bool {
        self.matrix_units.is_some()
    }

    /// Adds the features and the limits that these fast paths need to a device request. This may enable wgpu's
    /// experimental features, because cooperative matrices are one of them.
    pub fn add_to_descriptor(self, descriptor: &mut wgpu::DeviceDescriptor<'_>) {
        descriptor.required_features |= self.features();
        if self.subgroups.is_some() {
            let bytes = &mut descriptor.required_limits.max_compute_workgroup_storage_size;
            *bytes = MIN_WORKGROUP_BYTES.max(*bytes);
        }
        if self.matrix_units.is_some() {
            // SAFETY: wgpu does not validate cooperative matrices yet. Only `wgsl/nn/cooperative.wgsl` uses them, at
            // a size that the adapter reports, and tests compare it with the plain kernel.
            #[allow(unsafe_code)]
            let experimental = unsafe { wgpu::ExperimentalFeatures::enabled() };
            descriptor.experimental_features = experimental;
        }
    }

    /// Returns an error if `device` lacks a feature or a limit that these fast paths need.
    pub(super) fn check(self, device: &wgpu::Device) -> Result<()> {
        let has_memory =
            self.subgroups.is_none() || device.limits().max_compute_workgroup_storage_size >= MIN_WORKGROUP_BYTES;
        if has_memory && device.features().contains(self.features()) {
            return Ok(());
        }
        Err(Error::input("device", "it lacks what the fast paths need; request it with `FastPaths::add_to_descriptor`"))
    }

    fn features(self) -> wgpu::Features {
        let mut features = wgpu::Features::empty();
        features.set(wgpu::Features::SUBGROUP, self.subgroups.is_some());
        features.set(MATRIX_FEATURES, self.matrix_units.is_some());
        features
    }
}

/// Returns an adapter's name, or a description if it has none. Browsers often hide the name.
pub fn adapter_name(info: &wgpu::AdapterInfo) -> String {
    match (info.name.trim(), info.backend) {
        ("", wgpu::Backend::BrowserWebGpu) => "this browser's GPU".to_owned(),
        ("", backend) => format!("an unnamed {backend} adapter"),
        (name, _) => name.to_owned(),
    }
}

/// The maximum size of one storage buffer binding, in bytes.
pub fn max_binding_size(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
}

/// The error for a machine whose GPU cannot present to the display.
fn cannot_present_message(adapter: &str) -> String {
    format!(
        "{adapter} cannot draw in a window on this display. `flockfield record-viewer SCENE -o FILE` draws the \
         viewer into a video instead, and `flockfield run` needs no window"
    )
}

/// Creates an instance with the backends that `WGPU_BACKEND` allows.
pub fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
}

/// Chooses the fastest adapter that can run compute shaders, and that can present to `surface` if one is given.
pub async fn choose_adapter(instance: &wgpu::Instance, surface: Option<&wgpu::Surface<'_>>) -> Result<wgpu::Adapter> {
    // A browser offers only one adapter. On a laptop with two GPUs, that is the slower one by default.
    if cfg!(target_family = "wasm") {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            compatible_surface: surface,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&options).await;
        return adapter.map_err(|_| Error::Device("this browser offers no GPU for WebGPU".to_owned()));
    }
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default();
    let is_wanted = |adapter: &wgpu::Adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase());
    let rank = |adapter: &wgpu::Adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::Cpu => 3,
        _ => 2,
    };
    let mut adapters = instance.enumerate_adapters(wgpu::Backends::PRIMARY).await;
    adapters.retain(is_wanted);
    adapters.sort_by_key(rank);
    let fastest = adapters.first().map(|adapter| adapter_name(&adapter.get_info()));
    let can_present = |adapter: &wgpu::Adapter| surface.is_none_or(|surface| adapter.is_surface_supported(surface));
    if let Some(adapter) = adapters.into_iter().find(can_present) {
        return Ok(adapter);
    }
    let message = if let Some(name) = fastest {
        cannot_present_message(&name)
    } else if wanted.is_empty() {
        NO_ADAPTER.to_owned()
    } else {
        format!("no adapter's name contains WGPU_ADAPTER_NAME, `{wanted}`; `flockfield info` lists them")
    };
    Err(Error::Device(message))
}
