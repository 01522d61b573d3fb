//! Runs a trained network's forward pass inside your own shader.

mod common;

use flockfield::{Gpu, NeuralField};

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> points: array<vec2f>;

@compute @workgroup_size(64)
fn fly(@builtin(global_invocation_id) id: vec3u) {
    var point = points[id.x];
    for (var step = 0; step < 30; step++) {
        point += field_velocity(point, f32(step) / 30.0) / 30.0;
    }
    points[id.x] = point;
}";

fn main() -> common::Outcome {
    let gpu = Gpu::open()?;
    let field = NeuralField::train(&gpu, "C")?;
    let starts = field.starts(64);
    let points = common::upload(&gpu, &starts);
    let weights = common::upload(&gpu, &field.weights());

    // The network's WGSL defines `field_velocity`, and reads its weights from binding 32 of the given group.
    let pipeline = common::pipeline(&gpu, &(field.wgsl(1) + SHADER));
    let point_group = common::bind(&gpu, &pipeline.get_bind_group_layout(0), 0, &points);
    let weight_group = common::bind(&gpu, &pipeline.get_bind_group_layout(1), 32, &weights);
    gpu.submit(|recorder| {
        common::dispatch(recorder.encoder(), &pipeline, &[&point_group, &weight_group], 1);
        Ok(())
    })?;

    let landed: Vec<[f32; 2]> = common::download(&gpu, &points)?;
    let on_cpu = (0..30_u8).fold(starts[0], |[x, y], step| {
        let [vx, vy] = field.velocity([x, y], f32::from(step) / 30.0);
        [x + vx / 30.0, y + vy / 30.0]
    });
    println!("{:?} flew to {:?}, and on the CPU to {on_cpu:?}", starts[0], landed[0]);
    assert!((landed[0][0] - on_cpu[0]).hypot(landed[0][1] - on_cpu[1]) < 1e-3);
    Ok(())
}
