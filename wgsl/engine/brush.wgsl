// A disc under the pointer. In 3D it is a cylinder along the line of sight.

struct BrushInput {
    centre: vec3f,
    radius: f32,
    // A unit vector, which in 2D points out of the plane.
    axis: vec3f,
    // The strength of the pull toward it.
    strength: f32,
}

@group(0) @binding(25) var<uniform> brush: BrushInput;

// The shortest offset from a position to the brush's axis.
fn toward_brush(position: Vector) -> Vector {
    let offset = toward(position, brush.centre);
    return offset - narrow(brush.axis) * dot(offset, narrow(brush.axis));
}
