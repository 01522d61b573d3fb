// Particle Lenia (Mordvintsev, Niklasson and Randazzo, 2022). Every particle adds a ring to a field, and moves toward
// where that field has the value `mu_g`.

struct Fold {
    field: f32,
    // The direction in which the field falls, times its steepness.
    slope: Vector,
    crowding: Vector,
}

// A bell curve with a peak of 1, and its slope.
fn bell(x: f32, middle: f32, width: f32) -> vec2f {
    let distance = (x - middle) / width;
    return vec2(1.0, -2.0 * distance / width) * exp(-distance * distance);
}

fn ring(distance: f32) -> vec2f {
    return params.w_k * bell(distance, params.mu_k, params.sigma_k);
}

fn start(me: Particle) -> Fold {
    return Fold(ring(0.0).x, Vector(), Vector());
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let distance = length(other.offset);
    (*fold).field += ring(distance).x;
    (*fold).slope += ring(distance).y * unit(other.offset);
    (*fold).crowding += max(1.0 - distance, 0.0) * unit(other.offset);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    set_field(fold.field);
    return -bell(fold.field, params.mu_g, params.sigma_g).y * fold.slope - params.c_rep * fold.crowding;
}
