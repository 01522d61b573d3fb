// Reads a learned rule's radial function directly from `model`.

fn knot_position(knot: u32) -> f32 {
    return model[KNOTS + knot / 4u][knot % 4u];
}

// The function's value at `q`, which is between this knot and the next.
fn radial_function(knot: u32, q: f32) -> vec4f {
    return model[RADIAL + knot] + model[SLOPES + knot] * (q - knot_position(knot));
}
