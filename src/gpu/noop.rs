//! No-op devices, which compile and validate everything but run nothing. Each imitates one kind of adapter, so that
//! every variant of every kernel can be composed on any machine.

use std::sync::{Arc, OnceLock};

use super::{FastPaths, Gpu, Inner, MatrixUnits, Shader, lock};
use crate::Result;

/// The kinds of adapter that get different kernels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AdapterKind {
    /// A GPU with WebGPU's default limits and no optional feature, as in a browser.
    Plain,
    /// The same on DirectX 12 without DXC.
    Fxc,
    /// An adapter that runs on the CPU.
    Software,
    /// The same on DirectX 12 without DXC.
    SoftwareFxc,
    /// A GPU with every fast path.
    Fast,
    /// A GPU whose driver chooses the size of each kernel's subgroups, as Apple's, AMD's and Intel's do.
    VaryingSubgroups,
}

impl AdapterKind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Plain, Self::Fxc, Self::Software, Self::SoftwareFxc, Self::Fast, Self::VaryingSubgroups];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Fxc => "fxc",
            Self::Software => "software",
            Self::SoftwareFxc => "software-fxc",
            Self::Fast => "fast",
            Self::VaryingSubgroups => "varying-subgroups",
        }
    }
}

impl Gpu {
    /// Creates a no-op device that gets the same kernels as an adapter of this kind.
    pub(crate) fn noop(kind: AdapterKind) -> Result<Self> {
        let mut descriptor = wgpu::DeviceDescriptor::default();
        let fast_paths = match kind {
            AdapterKind::Plain | AdapterKind::Fxc | AdapterKind::Software | AdapterKind::SoftwareFxc => {
                FastPaths::default()
            }
            AdapterKind::Fast => {
                FastPaths { subgroups: Some([32, 32]), matrix_units: Some(MatrixUnits { tile: 16, lanes: 32 }) }
            }
            AdapterKind::VaryingSubgroups => FastPaths { subgroups: Some([4, 64]), matrix_units: None },
        };
        descriptor.required_features = wgpu::Features::TIMESTAMP_QUERY;
        if fast_paths.subgroups.is_some() {
            descriptor.required_limits.max_compute_workgroup_storage_size = 32 << 10;
            descriptor.required_limits.max_storage_buffers_per_shader_stage = 16;
        }
        fast_paths.add_to_descriptor(&mut descriptor);
        let (device, queue) = wgpu::Device::noop(&descriptor);
        let mut info = device.adapter_info();
        let is_software = matches!(kind, AdapterKind::Software | AdapterKind::SoftwareFxc);
        info.device_type = if is_software { wgpu::DeviceType::Cpu } else { wgpu::DeviceType::DiscreteGpu };
        if matches!(kind, AdapterKind::Fxc | AdapterKind::SoftwareFxc) {
            info.backend = wgpu::Backend::Dx12;
        }
        let gpu = Self(Arc::new(Inner {
            speed: OnceLock::from(f64::INFINITY),
            ..Inner::new(device, queue, info, fast_paths)
        }));
        // A real device compiles these two kernels internally, so they belong in the list of shaders.
        gpu.speed_probe(0)?;
        super::pass_counter::increment_dispatch(&gpu, &gpu.buffer("counter", 4))?;
        Ok(gpu)
    }

    /// The shader of each kernel in the cache.
    pub(crate) fn shaders(&self) -> Vec<Shader> {
        lock(&self.0.kernels).keys().map(|(shader, _)| shader.clone()).collect()
    }
}
