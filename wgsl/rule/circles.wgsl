// The circles benchmark. The formula is in src/rule/circles.rs.

struct Fold {
    sum: Vector,
    count: f32,
    frequency: f32,
}

fn start(me: Particle) -> Fold {
    return Fold(Vector(), 0.0, 2.0 * 3.141 / params.radius);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    let inverse = per_distance(other);
    let distance = other.distance_squared * inverse;
    // sin(-a) = sin(a - pi), which keeps the angle where `sin` is accurate.
    let force = sin(distance * (*fold).frequency - PI);
    (*fold).sum = select((*fold).sum, (*fold).sum + other.offset * (force * inverse), is_neighbour);
    // This adds 1, or 0 for a neighbour at the same position.
    (*fold).count = select((*fold).count, (*fold).count + distance * inverse, is_neighbour);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    return 0.05 * fold.sum / max(fold.count, 1.0);
}
