//! Plain wgpu helpers that several examples share.

#![allow(dead_code, unreachable_pub)]

use flockfield::wgpu::util::DeviceExt;
use flockfield::{Gpu, wgpu};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Creates a storage buffer that holds `items`.
pub fn upload<T: bytemuck::Pod>(gpu: &Gpu, items: &[T]) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(items),
        usage,
    })
}

/// Waits for the GPU, and returns the contents of `buffer`.
pub fn download<T: bytemuck::Pod + Send>(gpu: &Gpu, buffer: &wgpu::Buffer) -> Outcome<Vec<T>> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu.device(), gpu.queue(), &buffer.slice(..), move |bytes| {
        let _ = sender.send(bytes.map(|bytes| bytemuck::pod_collect_to_vec(&bytes)));
    });
    gpu.wait()?;
    Ok(receiver.recv()??)
}

/// Creates a compute pipeline from a shader that has one entry point.
pub fn pipeline(gpu: &Gpu, wgsl: &str) -> wgpu::ComputePipeline {
    let module = gpu.device().create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(wgsl.into()),
    });
    gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

/// Creates a bind group that has one buffer.
pub fn bind(gpu: &Gpu, layout: &wgpu::BindGroupLayout, binding: u32, buffer: &wgpu::Buffer) -> wgpu::BindGroup {
    let entries = &[wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }];
    gpu.device().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

/// Records a dispatch of `pipeline`. The bind groups are numbered in the order given.
pub fn dispatch(
    encoder: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::ComputePipeline,
    groups: &[&wgpu::BindGroup],
    workgroups: u32,
) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    for (group, index) in groups.iter().zip(0..) {
        pass.set_bind_group(index, *group, &[]);
    }
    pass.dispatch_workgroups(workgroups, 1, 1);
}
