//! Devices that compile and validate everything, and run nothing. They stand in for each kind of
//! adapter, so that every kernel can be composed on a machine that has none of them.

use super::{FastPaths, Gpu, Shader, adapter, lock};

/// The kinds of adapter that get different kernels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AdapterKind {
    /// A GPU with WebGPU's default limits and no optional feature, as in a browser.
    Plain,
    /// An adapter that runs on the CPU.
    Software,
    /// A GPU with every fast path.
    Fast,
}

impl AdapterKind {
    pub(crate) const ALL: [Self; 3] = [Self::Plain, Self::Software, Self::Fast];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Software => "software",
            Self::Fast => "fast",
        }
    }
}

impl Gpu {
    /// A device that composes the kernels which an adapter of this kind would get.
    pub(crate) fn dry(kind: AdapterKind) -> Self {
        let mut descriptor = wgpu::DeviceDescriptor::default();
        let mut fast_paths = FastPaths::default();
        descriptor.required_features = wgpu::Features::TIMESTAMP_QUERY;
        if kind == AdapterKind::Fast {
            fast_paths = FastPaths { subgroups: true, matrix_units: true };
            descriptor.required_limits.max_compute_workgroup_storage_size = 32 << 10;
            descriptor.required_limits.max_storage_buffers_per_shader_stage = 16;
        }
        adapter::ask_for(&mut descriptor, fast_paths);
        let (device, queue) = wgpu::Device::noop(&descriptor);
        let mut info = device.adapter_info();
        info.device_type =
            if kind == AdapterKind::Software { wgpu::DeviceType::Cpu } else { wgpu::DeviceType::DiscreteGpu };
        Self::described(device, queue, info, fast_paths)
    }

    /// The shader of each kernel that has been compiled and is still kept.
    pub(crate) fn shaders(&self) -> Vec<Shader> {
        lock(&self.0.kernels).keys().map(|(shader, _)| shader.clone()).collect()
    }
}
