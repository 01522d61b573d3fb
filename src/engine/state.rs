//! Particles on the device. `wgsl/engine/particle.wgsl` gives the layout.

use crate::gpu::{Buffer, Gpu, Readback, Recorder, Shader, wgsl};
use crate::grid::Points;
use crate::particle::Layout;
use crate::{Particle, Result};

const HEAD_BYTES: u64 = 16;
const EXPORTED_BYTES: u64 = 32;
/// The walk loads a batch of slots at a time, so it may read this far past the last particle.
const SPARE_SLOTS: u32 = crate::rule::LARGEST_BATCH - 1;

/// The buffers of `count` particles. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) layout: Layout,
    pub(crate) count: u32,
    pub(super) heads: Buffer,
    tails: Buffer,
}

/// Every slot of a state, on its way to the host.
#[derive(Debug)]
pub(crate) struct Slots {
    layout: Layout,
    heads: Readback<[u32; 4]>,
    tails: Readback<u32>,
}

pub(super) fn tail_words(layout: Layout) -> usize {
    2 * (layout.axes - 1) + layout.extras().count()
}

impl State {
    pub(crate) fn new(gpu: &Gpu, layout: Layout, count: u32) -> Result<Self> {
        Self::check_fits(gpu, layout, count.into())?;
        let [heads, tails] = Self::bytes(layout, count + SPARE_SLOTS);
        gpu.try_allocate(|| {
            Ok(Self { layout, count, heads: gpu.buffer("heads", heads), tails: gpu.buffer("tails", tails) })
        })
    }

    /// These particles, in this order.
    pub(crate) fn of(gpu: &Gpu, layout: Layout, particles: &[Particle]) -> Result<Self> {
        Self::check_fits(gpu, layout, particles.len() as u64)?;
        let (mut heads, mut tails) = (Vec::with_capacity(particles.len()), Vec::new());
        for particle @ &Particle { id, species, position, velocity, .. } in particles {
            let ([x, y, z], [vx, vy, vz]) = (position.map(f32::to_bits), velocity.map(f32::to_bits));
            if layout.axes == 2 {
                heads.push([x, y, vx, vy]);
                tails.extend([species, id]);
            } else {
                heads.push([x, y, z, species]);
                tails.extend([vx, vy, vz, id]);
            }
            tails.extend(particle.extras(layout).map(f32::to_bits));
        }
        let count = particles.len() as u32;
        Ok(Self { layout, count, heads: gpu.buffer_of("heads", &heads), tails: gpu.buffer_of("tails", &tails) })
    }

    pub(crate) fn check_fits(gpu: &Gpu, layout: Layout, count: u64) -> Result<()> {
        gpu.check_count(count, Self::most(gpu.limits(), layout), "particles")
    }

    /// The most particles that an adapter with these limits can hold, memory allowing.
    pub(crate) fn most(limits: &wgpu::Limits, layout: Layout) -> u64 {
        let [head, tail] = Self::bytes(layout, 1);
        (crate::gpu::largest_binding(limits) / head.max(tail) - u64::from(SPARE_SLOTS)).min(super::MAX_PARTICLES.into())
    }

    fn bytes(layout: Layout, count: u32) -> [u64; 2] {
        [HEAD_BYTES, 4 * tail_words(layout) as u64].map(|each| each * u64::from(count))
    }

    /// A shader that has `Particle` and `particle_at`.
    pub(crate) fn shader(layout: Layout) -> Shader {
        let shader = Shader::in_space(layout.axes).constant("MORTAL", layout.has_lifetime);
        shader.constant("REMEMBERS", layout.has_memory).with(wgsl!("engine/particle.wgsl"))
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

    /// Records a copy into a caller's buffer, in the layout of `wgsl/engine/export.wgsl`.
    pub(crate) fn export(&self, gpu: &Gpu, recorder: &mut Recorder<'_>, buffer: &wgpu::Buffer) -> Result<()> {
        if self.count > 0 {
            gpu.check_fits(self.count.into(), EXPORTED_BYTES, "copied slots")?;
            let slots = Buffer::borrowed(buffer, EXPORTED_BYTES * u64::from(self.count), "slots")?;
            let shader = Self::shader(self.layout).with(wgsl!("engine/export.wgsl"));
            let bindings = [&self.to_read()[..], &[("slots", &slots)]].concat();
            recorder.run("edit", [&gpu.dispatch(&shader, "slots_export", &bindings, self.count)?]);
        }
        Ok(())
    }

    /// Whether both are the same buffers.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.heads.raw() == other.heads.raw()
    }

    /// Starts every slot on its way to the host.
    pub(crate) fn fetch(&self, gpu: &Gpu, recorder: &mut Recorder<'_>) -> Slots {
        let count = self.count as usize;
        Slots {
            layout: self.layout,
            heads: Readback::start(gpu, recorder, self.heads.raw(), count),
            tails: Readback::start(gpu, recorder, self.tails.raw(), count * tail_words(self.layout)),
        }
    }

    /// Every slot in order, the empty ones too.
    pub(crate) async fn read(&self, gpu: &Gpu) -> Result<Vec<Particle>> {
        gpu.submit(|recorder| Ok(self.fetch(gpu, recorder)))?.receive(gpu).await
    }
}

impl Slots {
    pub(crate) fn is_ready(&self) -> bool {
        self.heads.is_ready() && self.tails.is_ready()
    }

    pub(crate) async fn receive(self, gpu: &Gpu) -> Result<Vec<Particle>> {
        let (layout, heads, tails) = (self.layout, self.heads.receive(gpu).await?, self.tails.receive(gpu).await?);
        let particle = |(&[x, y, z, w], tail): (&[u32; 4], &[u32])| {
            let (tail, extras) = tail.split_at(2 * (layout.axes - 1));
            let (position, velocity, species, id) = match *tail {
                [vx, vy, vz, id] => ([x, y, z], [vx, vy, vz], w, id),
                _ => ([x, y, 0], [z, w, 0], tail[0], tail[1]),
            };
            let (position, velocity) = (position.map(f32::from_bits), velocity.map(f32::from_bits));
            let mut particle = Particle { species, velocity, ..Particle::new(id, position) };
            particle.extras_mut(layout).zip(extras).for_each(|(extra, &bits)| *extra = f32::from_bits(bits));
            if particle.is_alive() { particle } else { Particle::EMPTY }
        };
        Ok(heads.iter().zip(tails.chunks(tail_words(layout))).map(particle).collect())
    }
}
