//! The neighbour grid, which finds exactly the points within a radius. The positions can be in any storage buffer.
//!
//! The grid only reads that buffer, and keeps the sorted order in its own buffers.

mod counting;
mod lattice;
mod neighbour_list;
mod radix;

pub(crate) use counting::{CountingOrder, Counts};
pub use lattice::Domain;
pub(crate) use lattice::{CELL_RANGE, LENGTH_RANGE, Lattice, default_cell};
pub use neighbour_list::NeighbourList;
use radix::Placement;
pub(crate) use radix::RadixOrder;

use crate::gpu::{Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::{Error, Result};

/// Describes the positions in a caller's buffer. Each record has 2 or 3 adjacent `f32` values.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    buffer: &'a wgpu::Buffer,
    count: u32,
    stride: u32,
    offset: u32,
}

impl<'a> Points<'a> {
    /// Describes `count` records, where the position of record `i` is at byte `i * stride + offset`. `stride` and
    /// `offset` must be multiples of 4, and the buffer must have the `STORAGE` usage.
    pub fn new(buffer: &'a wgpu::Buffer, count: u32, stride: u32, offset: u32) -> Self {
        Self { buffer, count, stride, offset }
    }

    /// Validates the description, and converts it to what the kernels bind.
    fn checked(self, gpu: &Gpu, axes: usize) -> Result<(Buffer, Placement)> {
        let Self { buffer, count, stride, offset } = self;
        let position_bytes = 4 * axes as u32;
        if !stride.is_multiple_of(4) || stride < position_bytes {
            return Err(Error::input("stride", format!("{stride} is not a multiple of 4 from {position_bytes} up")));
        }
        if !offset.is_multiple_of(4) {
            return Err(Error::input("offset", format!("{offset} is not a multiple of 4")));
        }
        gpu.check_fits(u64::from(count) + u64::from(offset / stride), stride.max(16).into(), "points")?;
        let last = count.checked_sub(1).map(u64::from);
        let bytes = last.map_or(0, |last| last * u64::from(stride) + u64::from(offset) + u64::from(position_bytes));
        Ok((Buffer::borrowed(buffer, bytes, "points")?, Placement { stride: stride / 4, offset: offset / 4 }))
    }
}

/// Lets the caller's own shader find every point within a radius of any position.
///
/// [`record`](Self::record) rebuilds the grid from a copy of the current positions. A shader that includes
/// [`wgsl`](Self::wgsl) and binds [`bind_group`](Self::bind_group) can then iterate over them, even while it writes
/// to the original buffer:
///
/// ```wgsl
/// var walk = grid_walk(centre);
/// while grid_next(&walk) {
///     // walk.index is the point's index, walk.offset is the shortest offset to it,
///     // and walk.distance_squared is the squared length of that offset.
/// }
/// ```
///
/// The search is exact, and its order is the same on every run. A point at the centre itself is
/// found too. A point that is not finite is never found. Memory grows with the number of points,
/// by at most 40 bytes each, and not with the size of the domain.
///
/// Mesa's software driver silently ends all loops after 65,535 iterations in one invocation.
#[derive(Debug)]
pub struct Grid {
    gpu: Gpu,
    domain: Domain,
    cells: RadixOrder,
    points: Buffer,
    gather: Dispatch,
}

impl Grid {
    /// The number of storage buffers that [`wgsl`](Self::wgsl) binds. They count against the shader stage's limit.
    pub const STORAGE_BUFFERS: u32 = 2;
    /// The number of uniform buffers that it binds.
    pub const UNIFORM_BUFFERS: u32 = 1;

    /// A grid over `points`, with cells sized for searches of `radius`.
    pub fn new(gpu: &Gpu, points: Points<'_>, domain: Domain, radius: f32) -> Result<Self> {
        Self::on(gpu, points, domain, Lattice::new(domain, radius, None, points.count)?)
    }

    pub(crate) fn on(gpu: &Gpu, points: Points<'_>, domain: Domain, lattice: Lattice) -> Result<Self> {
        let cells = RadixOrder::new(gpu, domain, lattice, points)?;
        let sorted = gpu.buffer("grid points", 16 * u64::from(points.count));
        let gather = cells.gather_into(gpu, &sorted)?;
        Ok(Self { gpu: gpu.clone(), domain, cells, points: sorted, gather })
    }

    /// Uses only the first `count` points from now on. `count` may not exceed the count that the grid was created
    /// with. Bind groups stay valid, and no large buffer is allocated.
    pub fn set_count(&mut self, count: u32) -> Result<()> {
        self.cells.set_count(&self.gpu, count)?;
        self.gather = self.cells.gather_into(&self.gpu, &self.points)?;
        Ok(())
    }

    /// Records a rebuild from the positions that the buffer has when the commands run.
    pub fn record(&self, recorder: &mut Recorder<'_>) {
        self.record_as(recorder, ["hash", "sort", "ranges"]);
    }

    pub(crate) fn record_as(&self, recorder: &mut Recorder<'_>, passes: [&'static str; 3]) {
        self.cells.record(recorder, passes);
        recorder.run(passes[2], [&self.gather]);
    }

    /// The WGSL of `grid_walk` and `grid_next`, with its bindings in bind group `group`. All the
    /// names that it declares start with `grid`, `Grid` or `GRID`.
    pub fn wgsl(&self, group: u32) -> String {
        let shader = Shader::default().with_space(self.domain.axes).with(wgsl!("grid/exported.wgsl"));
        Self::with_walk(shader, self.domain).exported("grid", group)
    }

    /// The layout of the grid's bind group, for a pipeline with an explicit layout.
    pub fn bind_group_layout(&self, visibility: wgpu::ShaderStages) -> wgpu::BindGroupLayout {
        let storage = wgpu::BufferBindingType::Storage { read_only: true };
        let entries = [(10, wgpu::BufferBindingType::Uniform), (11, storage), (12, storage)].map(|(binding, ty)| {
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        });
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some("grid"), entries: &entries };
        self.gpu.device().create_bind_group_layout(&descriptor)
    }

    /// A bind group for walks of `radius`, which may not be larger than the grid was sized for.
    /// `layout` is [`bind_group_layout`](Self::bind_group_layout), or a pipeline's own.
    pub fn bind_group(&self, layout: &wgpu::BindGroupLayout, radius: f32) -> Result<wgpu::BindGroup> {
        let largest = self.cells.lattice.radius;
        if !(0.0..=largest).contains(&radius) {
            let cause = format!("{radius} is not from 0 to {largest}, the radius that this grid was sized for");
            return Err(Error::input("query radius", cause));
        }
        let uniform = self.gpu.shared(self.cells.lattice.with_radius(radius));
        let entries = [(10, &uniform), (11, &self.cells.starts), (12, &self.points)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.binding() });
        let descriptor = wgpu::BindGroupDescriptor { label: Some("grid"), layout, entries: &entries };
        Ok(self.gpu.device().create_bind_group(&descriptor))
    }

    /// The maximum number of points that one search can test.
    pub(crate) fn max_candidates(&self) -> f64 {
        self.cells.lattice.max_candidates()
    }

    /// Adds `grid_walk` and `grid_next` to one of this crate's shaders.
    pub(crate) fn with_walk(shader: Shader, domain: Domain) -> Shader {
        with_spans(shader, domain).with(wgsl!("grid/walk.wgsl"))
    }

    /// The buffers that a shader from [`with_walk`](Self::with_walk) needs.
    pub(crate) fn bindings(&self) -> [(&'static str, &Buffer); 3] {
        [("grid", &self.cells.uniform), ("grid_starts", &self.cells.starts), ("grid_points", &self.points)]
    }
}

/// Adds `grid_key` to a shader.
pub(crate) fn with_lattice(shader: Shader, domain: Domain) -> Shader {
    shader.constant("GRID_WRAPS", domain.wraps).with(wgsl!("grid/lattice.wgsl"))
}

/// Adds `grid_key` and `grid_spans` to a shader.
pub(crate) fn with_spans(shader: Shader, domain: Domain) -> Shader {
    with_lattice(shader, domain).with(wgsl!("grid/spans.wgsl"))
}
