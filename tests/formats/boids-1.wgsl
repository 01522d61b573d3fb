// The built-in boids, as a user would write them.

struct Fold {
    count: f32,
    offsets: Vector,
    velocities: Vector,
    crowding: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let too_near = 0.25 * params.radius;
    let nearest = 0.05 * params.radius;
    let inverse = inverseSqrt(max(other.distance_squared, nearest * nearest));
    (*fold).count += 1.0;
    (*fold).offsets += other.offset;
    (*fold).velocities += other.velocity;
    (*fold).crowding += other.offset * select(0.0, inverse * inverse, other.distance_squared < too_near * too_near);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let follow = params.alignment * (fold.velocities - fold.count * me.velocity) + params.cohesion * fold.offsets;
    return follow / max(fold.count, 1.0) - params.separation * fold.crowding;
}
