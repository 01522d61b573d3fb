//! Notices work that the GPU dropped without saying so.
//!
//! Metal aborts a command buffer that runs too long or that shares the GPU with a faulty one, and
//! wgpu reports it as finished. So there, each pass ends by adding one to a counter, and the counter
//! is read back and compared with the number of passes. A difference counts as a lost device, after
//! which a run goes on from its latest checkpoint.

use super::{Buffer, Dispatch, Gpu, Shader, wgsl};
use crate::Result;

/// The passes of one recording, as the CPU and the GPU each count them.
#[derive(Debug)]
pub(super) struct Tally {
    increment: Dispatch,
    counter: Buffer,
    recorded: u32,
}

/// A dispatch that adds one to the first word of `counter`.
pub(super) fn increment(gpu: &Gpu, counter: &Buffer) -> Result<Dispatch> {
    gpu.dispatch(&Shader::new().with(wgsl!("gpu/counter.wgsl")), "counter_increment", &[("counter", counter)], 1)
}

impl Tally {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let counter = gpu.buffer("passes run", 4);
        Ok(Self { increment: increment(gpu, &counter)?, counter, recorded: 0 })
    }

    /// Records the last dispatch of `pass`.
    pub(super) fn count(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.increment.record_whole(pass);
        self.recorded += 1;
    }

    /// Records the comparison, which is made when the encoder's work is done.
    pub(super) fn check(self, encoder: &mut wgpu::CommandEncoder) {
        let gpu = self.increment.gpu();
        let staging = gpu.staging_for_reading(wgpu::MAP_ALIGNMENT);
        encoder.copy_buffer_to_buffer(self.counter.raw(), 0, &staging, 0, 4);
        let health = gpu.0.health.clone();
        let mapped = staging.clone();
        let recorded = self.recorded;
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |_| {
            // A buffer that cannot be mapped is on a device whose loss has been reported.
            let Ok(bytes) = mapped.get_mapped_range(..) else { return };
            let ran: u32 = bytemuck::pod_read_unaligned(&bytes[..4]);
            if ran != recorded {
                health.lose(format!("the GPU abandoned part of its work: it ran {ran} of {recorded} passes"));
            }
        });
    }
}
