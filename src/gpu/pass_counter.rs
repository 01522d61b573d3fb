//! Detects work that the GPU dropped without reporting an error.
//!
//! Metal aborts a command buffer that runs too long or that shares the GPU with a faulty one, and wgpu reports it as
//! finished. So on Metal, each pass ends by incrementing a counter, which is read back and compared with the number
//! of recorded passes. A difference is treated as a lost device, and a run then resumes from its latest checkpoint.

use super::{Buffer, Dispatch, Gpu, Shader, wgsl};
use crate::Result;

/// Counts the passes of one recording, both on the CPU and on the GPU.
#[derive(Debug)]
pub(super) struct PassCounter {
    increment_dispatch: Dispatch,
    counter: Buffer,
    recorded: u32,
}

/// A dispatch that adds one to the first word of `counter`.
pub(super) fn increment_dispatch(gpu: &Gpu, counter: &Buffer) -> Result<Dispatch> {
    gpu.dispatch(&Shader::new().with(wgsl!("gpu/counter.wgsl")), "counter_increment", &[("counter", counter)], 1)
}

impl PassCounter {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let counter = gpu.buffer("passes run", 4);
        Ok(Self { increment_dispatch: increment_dispatch(gpu, &counter)?, counter, recorded: 0 })
    }

    /// Counts `pass`. This must be the last dispatch that is recorded in it.
    pub(super) fn count(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.increment_dispatch.record_whole(pass);
        self.recorded += 1;
    }

    /// Reads the counter back, and compares the two counts when the encoder's work has finished.
    pub(super) fn check(self, encoder: &mut wgpu::CommandEncoder) {
        let gpu = self.increment_dispatch.gpu();
        let staging = gpu.readback_buffer(wgpu::MAP_ALIGNMENT);
        encoder.copy_buffer_to_buffer(self.counter.raw(), 0, &staging, 0, 4);
        let health = gpu.0.health.clone();
        let mapped = staging.clone();
        let recorded = self.recorded;
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |_| {
            // Mapping only fails if the device is lost, and that has been reported already.
            let Ok(bytes) = mapped.get_mapped_range(..) else { return };
            let ran: u32 = bytemuck::pod_read_unaligned(&bytes[..4]);
            if ran != recorded {
                health.mark_lost(format!("the GPU abandoned part of its work: it ran {ran} of {recorded} passes"));
            }
        });
    }
}
