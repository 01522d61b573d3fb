//! Particles on the device. `wgsl/engine/particle.wgsl` gives the layout.

use super::packing::{self, tail_words};
use crate::gpu::{Buffer, Gpu, Pending, Readback, Recorder, Shader, wgsl};
use crate::grid::Points;
use crate::particle::{Layout, ParticleTable};
use crate::{Particle, Result};

const HEAD_BYTES: u64 = 16;
const EXPORTED_BYTES: u64 = 32;
/// The neighbour loop loads a batch of slots at a time, so it may read this far past the last particle.
const SPARE_SLOTS: u32 = crate::rule::MAX_BATCH - 1;

/// The buffers of `count` particles. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) layout: Layout,
    pub(crate) count: u32,
    pub(super) heads: Buffer,
    tails: Buffer,
}

impl State {
    pub(crate) fn new(gpu: &Gpu, layout: &Layout, count: u32) -> Result<Self> {
        Self::check_fits(gpu, layout, count.into())?;
        let [heads, tails] = Self::bytes(layout, count + SPARE_SLOTS);
        gpu.try_allocate(|| {
            Ok(Self {
                layout: layout.clone(),
                count,
                heads: gpu.buffer("heads", heads),
                tails: gpu.buffer("tails", tails),
            })
        })
    }

    /// Uploads these particles, in this order.
    pub(crate) fn from_table(gpu: &Gpu, table: &ParticleTable) -> Result<Self> {
        let layout = table.layout().clone();
        Self::check_fits(gpu, &layout, table.particles().len() as u64)?;
        let (heads, tails) = packing::pack(table);
        let count = heads.len() as u32;
        Ok(Self { layout, count, heads: gpu.buffer_of("heads", &heads), tails: gpu.buffer_of("tails", &tails) })
    }

    pub(crate) fn check_fits(gpu: &Gpu, layout: &Layout, count: u64) -> Result<()> {
        gpu.check_count(count, Self::max_count(gpu.limits(), layout), "particles")
    }

    /// The most particles that an adapter with these limits can hold, memory allowing.
    pub(crate) fn max_count(limits: &wgpu::Limits, layout: &Layout) -> u64 {
        let [head, tail] = Self::bytes(layout, 1);
        let bindable = crate::gpu::max_binding_size(limits) / head.max(tail) - u64::from(SPARE_SLOTS);
        bindable.min(crate::settings::MAX_PARTICLES.into())
    }

    /// The sizes of the head buffer and the tail buffer.
    fn bytes(layout: &Layout, count: u32) -> [u64; 2] {
        [HEAD_BYTES, 4 * tail_words(layout) as u64].map(|each| each * u64::from(count))
    }

    /// The start of a shader that reads particles. It defines `Particle` and `particle_at`.
    pub(crate) fn shader(layout: &Layout) -> Shader {
        packing::reading_shader(layout)
    }

    /// The bindings that `particle_at` reads.
    pub(crate) fn to_read(&self) -> [(&'static str, &Buffer); 2] {
        [("heads", &self.heads), ("tails", &self.tails)]
    }

    /// The bindings that `store_particle` writes.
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
            let shader = Self::shader(&self.layout).with(wgsl!("engine/export.wgsl"));
            let bindings = [&self.to_read()[..], &[("slots", &slots)]].concat();
            recorder.run("edit", [&gpu.dispatch(&shader, "slots_export", &bindings, self.count)?]);
        }
        Ok(())
    }

    /// Whether both states share the same buffers.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.heads.raw() == other.heads.raw()
    }

    /// Requests a readback of every slot in order, including the empty ones.
    pub(crate) fn request(&self, gpu: &Gpu, recorder: &mut Recorder<'_>) -> Pending<ParticleTable> {
        let layout = self.layout.clone();
        let count = self.count as usize;
        let heads = Readback::<[u32; 4]>::start(gpu, recorder, self.heads.raw(), count).pending();
        let tails = Readback::<u32>::start(gpu, recorder, self.tails.raw(), count * tail_words(&layout)).pending();
        heads.zip(tails).map(move |(heads, tails)| packing::unpack(&layout, &heads, &tails))
    }

    /// Reads every slot in order, after all submitted work has finished.
    pub(crate) async fn read(&self, gpu: &Gpu) -> Result<Vec<Particle>> {
        let pending = gpu.submit(|recorder| Ok(self.request(gpu, recorder)))?;
        Ok(pending.receive().await?.into_particles())
    }
}
