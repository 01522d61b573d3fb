//! Uses the neighbour grid with your own struct and your own shader.

mod common;

use flockfield::{Domain, Gpu, Grid, Points};

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Star {
    mass: f32,
    /// The total mass near the point half a unit above this star. The shader fills it in.
    overhead: f32,
    position: [f32; 2],
}

const SHADER: &str = "
struct Star { mass: f32, overhead: f32, position: vec2f }
@group(0) @binding(0) var<storage, read_write> stars: array<Star>;

@compute @workgroup_size(64)
fn weigh(@builtin(global_invocation_id) id: vec3u) {
    var mass = 0.0;
    var walk = grid_walk(stars[id.x].position + vec2(0.0, 0.5));
    while grid_next(&walk) {
        mass += stars[walk.index].mass;
    }
    stars[id.x].overhead = mass;
}";

fn main() -> common::Outcome {
    let gpu = Gpu::open()?;
    let star = |index: u16| Star { mass: 2.0, overhead: 0.0, position: [index % 32, index / 32].map(f32::from) };
    let stars = common::upload(&gpu, &(0..1024).map(star).collect::<Vec<_>>());

    let points = Points::new(&stars, 1024, size_of::<Star>() as u32, std::mem::offset_of!(Star, position) as u32);
    let grid = Grid::new(&gpu, points, Domain::plane([0.0, 0.0], [32.0, 32.0]).wrapped(), 1.2)?;
    // Our buffer is in bind group 0, so the grid gets bind group 1.
    let pipeline = common::pipeline(&gpu, &(grid.wgsl(1) + SHADER));
    let star_group = common::bind(&gpu, &pipeline.get_bind_group_layout(0), 0, &stars);
    let grid_group = grid.bind_group(&pipeline.get_bind_group_layout(1), 1.2)?;
    gpu.submit(|recorder| {
        grid.record(recorder);
        common::dispatch(recorder.encoder(), &pipeline, &[&star_group, &grid_group], 1024 / 64);
        Ok(())
    })?;

    // In a square lattice, six stars are within 1.2 of the middle of an edge. The domain wraps, so that
    // also holds at its border.
    assert!(common::download::<Star>(&gpu, &stars)?.iter().all(|star| star.overhead == 12.0));
    println!("every star has a mass of 12 overhead");
    Ok(())
}
