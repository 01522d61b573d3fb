//! Particles on the device. `wgsl/sim/particle.wgsl` gives the layout.

use crate::gpu::{Buffer, Gpu, Readback, Recorder, Shader, wgsl};
use crate::grid::Points;
use crate::{Particle, Result};

const HEAD_BYTES: u64 = 16;
/// The walk loads four slots at a time, so it may read this far past the last particle.
const SPARE_SLOTS: u32 = 3;

/// The buffers of `count` particles. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) axes: usize,
    pub(crate) count: u32,
    pub(super) heads: Buffer,
    tails: Buffer,
}

impl State {
    pub(crate) fn new(gpu: &Gpu, axes: usize, count: u32) -> Result<Self> {
        Self::check_fits(gpu, count.into())?;
        let [heads, tails] = Self::bytes(axes, count + SPARE_SLOTS);
        Ok(Self { axes, count, heads: gpu.buffer("heads", heads), tails: gpu.buffer("tails", tails) })
    }

    /// These particles, in this order.
    pub(crate) fn of(gpu: &Gpu, axes: usize, particles: &[Particle]) -> Result<Self> {
        Self::check_fits(gpu, particles.len() as u64)?;
        let (mut heads, mut tails) = (Vec::with_capacity(particles.len()), Vec::new());
        for &Particle { id, species, position, velocity } in particles {
            let ([x, y, z], [vx, vy, vz]) = (position.map(f32::to_bits), velocity.map(f32::to_bits));
            if axes == 2 {
                heads.push([x, y, vx, vy]);
                tails.extend([species, id]);
            } else {
                heads.push([x, y, z, species]);
                tails.extend([vx, vy, vz, id]);
            }
        }
        let count = particles.len() as u32;
        Ok(Self { axes, count, heads: gpu.buffer_of("heads", &heads), tails: gpu.buffer_of("tails", &tails) })
    }

    pub(crate) fn check_fits(gpu: &Gpu, count: u64) -> Result<()> {
        gpu.check_count(count, Self::most(gpu.limits()), "particles")
    }

    /// The most particles that an adapter with these limits can hold, memory allowing.
    pub(crate) fn most(limits: &wgpu::Limits) -> u64 {
        (crate::gpu::largest_binding(limits) / HEAD_BYTES - u64::from(SPARE_SLOTS)).min(super::MOST_PARTICLES.into())
    }

    fn bytes(axes: usize, count: u32) -> [u64; 2] {
        [HEAD_BYTES, 8 * (axes as u64 - 1)].map(|each| each * u64::from(count))
    }

    /// A shader that has `Particle` and `particle_at`.
    pub(crate) fn shader(axes: usize) -> Shader {
        Shader::in_space(axes).with(wgsl!("sim/particle.wgsl"))
    }

    /// For `particle_at`.
    pub(crate) fn to_read(&self) -> [(&'static str, &Buffer); 2] {
        [("heads", &self.heads), ("tails", &self.tails)]
    }

    /// For `store_particle`.
    pub(super) fn to_write(&self) -> [(&'static str, &Buffer); 2] {
        [("new_heads", &self.heads), ("new_tails", &self.tails)]
    }

    pub(crate) fn points(&self) -> Points<'_> {
        Points::new(self.heads.raw(), self.count, HEAD_BYTES as u32, 0)
    }

    /// Whether both are the same buffers.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.heads.raw() == other.heads.raw()
    }

    /// Copies every particle to the start of `larger`.
    pub(super) fn copy_into(&self, recorder: &mut Recorder<'_>, larger: &Self) {
        let [heads, tails] = Self::bytes(self.axes, self.count);
        recorder.encoder().copy_buffer_to_buffer(self.heads.raw(), 0, larger.heads.raw(), 0, heads);
        recorder.encoder().copy_buffer_to_buffer(self.tails.raw(), 0, larger.tails.raw(), 0, tails);
    }

    /// Every slot in order, the empty ones too. Blocks.
    pub(crate) fn read(&self, gpu: &Gpu) -> Result<Vec<Particle>> {
        let (count, tail_words) = (self.count as usize, 2 * (self.axes - 1));
        let (heads, tails) = gpu.submit(|recorder| {
            let heads = Readback::<[u32; 4]>::start(gpu, recorder, self.heads.raw(), count);
            Ok((heads, Readback::<u32>::start(gpu, recorder, self.tails.raw(), count * tail_words)))
        })?;
        let (heads, tails) = (heads.wait(gpu)?, tails.wait(gpu)?);
        let particle = |(&[x, y, z, w], tail): (&[u32; 4], &[u32])| {
            let (position, velocity, species, id) = match *tail {
                [vx, vy, vz, id] => ([x, y, z], [vx, vy, vz], w, id),
                _ => ([x, y, 0], [z, w, 0], tail[0], tail[1]),
            };
            Particle { id, species, position: position.map(f32::from_bits), velocity: velocity.map(f32::from_bits) }
        };
        Ok(heads.iter().zip(tails.chunks(tail_words)).map(particle).collect())
    }
}
