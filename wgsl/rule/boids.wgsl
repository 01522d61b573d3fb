// Reynolds' boids. The formula is in src/rule/boids.rs.

struct Fold {
    count: f32,
    offsets: Vector,
    velocities: Vector,
    crowding: Vector,
    // Squared distances, computed once in `start`.
    too_near: f32,
    nearest: f32,
}

fn start(me: Particle) -> Fold {
    var fold = Fold();
    let too_near = params.separation_fraction * params.radius;
    let nearest = params.min_distance_fraction * params.radius;
    fold.too_near = too_near * too_near;
    fold.nearest = nearest * nearest;
    return fold;
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    // An inverse square root and a multiplication take fewer instructions than a division.
    let root = inverseSqrt(max(other.distance_squared, (*fold).nearest));
    let push = root * root;
    (*fold).count += 1.0;
    (*fold).offsets += other.offset;
    (*fold).velocities += other.velocity;
    (*fold).crowding += other.offset * select(0.0, push, other.distance_squared < (*fold).too_near);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    if fold.count == 0.0 {
        return Vector();
    }
    return params.alignment * (fold.velocities / fold.count - me.velocity)
        + params.cohesion * fold.offsets / fold.count
        - params.separation * fold.crowding;
}
