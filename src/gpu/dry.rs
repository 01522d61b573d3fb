//! Devices that compile and validate everything, and run nothing. They stand in for each kind of
//! adapter, so that every kernel can be composed on a machine that has none of them.

use std::sync::{Arc, OnceLock};

use super::{FastPaths, Gpu, Inner, Shader, adapter, lock};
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
    /// A GPU with every fast path.
    Fast,
    /// A GPU whose driver chooses the size of each kernel's subgroups, as Apple's, AMD's and Intel's do.
    VaryingSubgroups,
}

impl AdapterKind {
    pub(crate) const ALL: [Self; 5] = [Self::Plain, Self::Fxc, Self::Software, Self::Fast, Self::VaryingSubgroups];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Fxc => "fxc",
            Self::Software => "software",
            Self::Fast => "fast",
            Self::VaryingSubgroups => "varying-subgroups",
        }
    }
}

impl Gpu {
    /// A device that composes the kernels which an adapter of this kind would get.
    pub(crate) fn dry(kind: AdapterKind) -> Result<Self> {
        let mut descriptor = wgpu::DeviceDescriptor::default();
        let fast_paths = match kind {
            AdapterKind::Plain | AdapterKind::Fxc | AdapterKind::Software => FastPaths::default(),
            AdapterKind::Fast => FastPaths { subgroups: Some([32, 32]), matrix_units: true },
            AdapterKind::VaryingSubgroups => FastPaths { subgroups: Some([4, 64]), matrix_units: false },
        };
        descriptor.required_features = wgpu::Features::TIMESTAMP_QUERY;
        if fast_paths.subgroups.is_some() {
            descriptor.required_limits.max_compute_workgroup_storage_size = 32 << 10;
            descriptor.required_limits.max_storage_buffers_per_shader_stage = 16;
        }
        adapter::ask_for(&mut descriptor, fast_paths);
        let (device, queue) = wgpu::Device::noop(&descriptor);
        let mut info = device.adapter_info();
        info.device_type =
            if kind == AdapterKind::Software { wgpu::DeviceType::Cpu } else { wgpu::DeviceType::DiscreteGpu };
        if kind == AdapterKind::Fxc {
            info.backend = wgpu::Backend::Dx12;
        }
        let gpu = Self(Arc::new(Inner {
            speed: OnceLock::from(f64::INFINITY),
            ..Inner::new(device, queue, info, fast_paths)
        }));
        // A real device compiles these for itself.
        gpu.speed_probe(0)?;
        super::tally::increment(&gpu, &gpu.buffer("counter", 4))?;
        Ok(gpu)
    }

    /// The shader of each kernel that has been compiled and is still kept.
    pub(crate) fn shaders(&self) -> Vec<Shader> {
        lock(&self.0.kernels).keys().map(|(shader, _)| shader.clone()).collect()
    }
}
