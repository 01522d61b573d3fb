//! Chooses an adapter, and finds what it can do beyond plain WebGPU.

use crate::{Error, Result};

pub(crate) const NO_ADAPTER: &str = "no Vulkan, Metal or DirectX 12 adapter was found. Install your GPU's driver, \
    or Mesa's software one (Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1)";
const MATRIX_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F16.union(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FastPaths {
    /// The fewest and the most lanes that a subgroup can have, if kernels use subgroups.
    pub(crate) subgroups: Option<[u32; 2]>,
    /// Subgroups of 32 multiply 16x16 matrices of f16, and there is room for our tiles.
    pub(crate) matrix_units: bool,
}

impl FastPaths {
    pub(crate) fn of(adapter: &wgpu::Adapter) -> Self {
        let (info, half) = (adapter.get_info(), wgpu::CooperativeScalarType::F16);
        let suits = |shape: &wgpu::CooperativeMatrixProperties| {
            [shape.m_size, shape.n_size, shape.k_size] == [16; 3] && [shape.ab_type, shape.cr_type] == [half; 2]
        };
        let subgroups = !cfg!(target_family = "wasm")
            && adapter.features().contains(wgpu::Features::SUBGROUP)
            // On a CPU they are so narrow that the plain kernels are faster.
            && info.device_type != wgpu::DeviceType::Cpu
            && adapter.limits().max_compute_workgroup_storage_size >= 32 << 10;
        let subgroups = subgroups.then_some([info.subgroup_min_size, info.subgroup_max_size]);
        Self {
            subgroups,
            matrix_units: subgroups == Some([32; 2])
                && adapter.features().contains(MATRIX_FEATURES)
                && adapter.cooperative_matrix_properties().iter().any(suits),
        }
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        let all = [
            (self.subgroups.is_some(), "the sort in subgroups"),
            (self.matrix_units, "fields in f16 on cooperative matrices"),
        ];
        all.into_iter().filter_map(|(is_on, name)| is_on.then_some(name)).collect()
    }
}

/// Adds the features that `fast_paths` need to the request for a device.
pub(super) fn ask_for(descriptor: &mut wgpu::DeviceDescriptor<'_>, fast_paths: FastPaths) {
    descriptor.required_features.set(wgpu::Features::SUBGROUP, fast_paths.subgroups.is_some());
    if fast_paths.matrix_units {
        descriptor.required_features |= MATRIX_FEATURES;
        // SAFETY: wgpu does not yet check cooperative matrices. Only `wgsl/nn/cooperative.wgsl` uses
        // them, at a size that the adapter lists, and tests hold it to the plain kernel.
        #[allow(unsafe_code)]
        let consent = unsafe { wgpu::ExperimentalFeatures::enabled() };
        descriptor.experimental_features = consent;
    }
}

/// An adapter's name, or a description where it has none. Browsers often withhold it.
pub(crate) fn name_of(info: &wgpu::AdapterInfo) -> String {
    match (info.name.trim(), info.backend) {
        ("", wgpu::Backend::BrowserWebGpu) => "this browser's GPU".to_owned(),
        ("", backend) => format!("an unnamed {backend} adapter"),
        (name, _) => name.to_owned(),
    }
}

/// The most bytes that a shader can see of one buffer.
pub(crate) fn largest_binding(limits: &wgpu::Limits) -> u64 {
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
}

/// Why there is no window, on a machine whose GPU has no way to the display.
pub(crate) fn cannot_present(adapter: &str) -> String {
    format!(
        "{adapter} cannot draw in a window on this display. `flockfield record-viewer SCENE -o FILE` draws the \
         viewer into a video instead, and `flockfield run` needs no window"
    )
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
    // A browser lists one adapter only, which on a laptop with two GPUs is the weaker unless we ask.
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
    let slowness = |adapter: &wgpu::Adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::Cpu => 3,
        _ => 2,
    };
    let mut adapters = instance.enumerate_adapters(wgpu::Backends::PRIMARY).await;
    adapters.retain(is_wanted);
    adapters.sort_by_key(slowness);
    let fastest = adapters.first().map(|adapter| name_of(&adapter.get_info()));
    let can_draw = |adapter: &wgpu::Adapter| surface.is_none_or(|surface| adapter.is_surface_supported(surface));
    adapters.into_iter().find(can_draw).ok_or_else(|| {
        Error::Device(if let Some(name) = fastest {
            cannot_present(&name)
        } else if wanted.is_empty() {
            NO_ADAPTER.to_owned()
        } else {
            format!("no adapter's name contains WGPU_ADAPTER_NAME, `{wanted}`; `flockfield info` lists them")
        })
    })
}
