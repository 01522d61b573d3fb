// Reads a learned rule's radial function directly from `model`.

fn knot_position(knot: u32) -> f32 {
    return model[KNOTS + knot / 4u][knot % 4u];
}

// The function's value at a knot, and its slope from there to the next.
fn knot_line(knot: u32) -> mat2x4f {
    return mat2x4f(model[RADIAL + knot], model[SLOPES + knot]);
}
