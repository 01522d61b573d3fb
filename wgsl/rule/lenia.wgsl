// Particle Lenia. The formulas are in src/rule/lenia.rs. A particle visits itself too, which adds K(0) to its field.

struct Fold {
    // These two sums leave out the factor `w_k`.
    field: f32,
    slope: Vector,
    crowding: Vector,
}

// A bell curve with a peak of 1, and its slope.
fn bell(x: f32, middle: f32, width: f32) -> vec2f {
    let distance = (x - middle) * (1.0 / width);
    return vec2(1.0, distance * (-2.0 / width)) * exp(-distance * distance);
}

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    let distance = other.distance_squared * per_distance(other);
    let direction = other.offset * per_distance(other);
    let ring = bell(distance, params.mu_k, params.sigma_k);
    if is_neighbour {
        (*fold).field += ring.x;
        (*fold).slope += ring.y * direction;
        (*fold).crowding += max(1.0 - distance, 0.0) * direction;
    }
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let field = params.w_k * fold.field;
    set_field(field);
    return -bell(field, params.mu_g, params.sigma_g).y * params.w_k * fold.slope - params.c_rep * fold.crowding;
}
